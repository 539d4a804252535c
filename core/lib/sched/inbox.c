/* The inbox of posts. */

#include "lib/sched/inbox.h"

typedef struct {
    Link link;
    uint64_t number;
    RotaFunc func;
    gpointer data;
} Post;

void inbox_init(Inbox *inbox)
{
    pthread_mutex_init(&inbox->lock, NULL);
    list_init(&inbox->posts);
    inbox->last_number = 0;
    atomic_init(&inbox->has_posts, false);
}

void inbox_clear(Inbox *inbox)
{
    /* A thread whose post has been seen may not have left inbox_add() yet. */
    pthread_mutex_lock(&inbox->lock);
    for (Link *link = inbox->posts.next, *next; link != &inbox->posts; link = next) {
        next = link->next;
        g_free(link);
    }
    pthread_mutex_unlock(&inbox->lock);
    pthread_mutex_destroy(&inbox->lock);
}

void inbox_add(Inbox *inbox, RotaFunc func, gpointer data, GMainContext *context)
{
    Post *post = g_new(Post, 1);

    pthread_mutex_lock(&inbox->lock);
    *post = (Post){ .number = ++inbox->last_number, .func = func, .data = data };
    list_insert_before(&inbox->posts, &post->link);
    if (!atomic_exchange(&inbox->has_posts, true))
        g_main_context_wakeup(context);
    pthread_mutex_unlock(&inbox->lock);
}

static void drop(Inbox *inbox, Post *post)
{
    list_unlink(&post->link);
    g_free(post);
    if (list_is_empty(&inbox->posts))
        atomic_store(&inbox->has_posts, false);
}

void inbox_remove(Inbox *inbox, RotaFunc func, gpointer data)
{
    pthread_mutex_lock(&inbox->lock);
    for (Link *link = inbox->posts.next, *next; link != &inbox->posts; link = next) {
        Post *post = (Post *)link;

        next = link->next;
        if (post->func == func && post->data == data)
            drop(inbox, post);
    }
    pthread_mutex_unlock(&inbox->lock);
}

/* Copies out the oldest post and drops it, unless it came after the one numbered `last`. */
static bool take(Inbox *inbox, uint64_t last, Post *post)
{
    Post *oldest = (Post *)inbox->posts.next;

    if (list_is_empty(&inbox->posts) || oldest->number > last)
        return false;
    *post = *oldest;
    drop(inbox, oldest);
    return true;
}

void inbox_deliver(Inbox *inbox, RotaScheduler *scheduler)
{
    Post post;

    pthread_mutex_lock(&inbox->lock);
    for (uint64_t last = inbox->last_number; take(inbox, last, &post);) {
        pthread_mutex_unlock(&inbox->lock);
        post.func(scheduler, post.data);
        pthread_mutex_lock(&inbox->lock);
    }
    pthread_mutex_unlock(&inbox->lock);
}
