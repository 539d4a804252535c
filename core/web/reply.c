/* Gives replies their turns on the main loop. */

#include "web/reply.h"

#include <string.h>

#include "lib/sched/host.h"

/* After a turn the loop rests for as long as the turn took, within these bounds. */
#define SHORTEST_REST ROTA_MILLISECOND
#define LONGEST_REST (50 * ROTA_MILLISECOND)

enum { STATUS_OK = 200 };

struct ReplyQueue {
    RotaScheduler *loop, *server;
    RotaTaskId task;
    RotaUptime turn_began;

    GMutex lock;    /* guards the rest */
    GQueue replies; /* whoever has waited longest for a turn comes first */
    bool is_awake;  /* the task is there, or on its way */
};

struct Reply {
    ReplyQueue *queue;
    const ReplyKind *kind;
    gpointer state;
    RotaFunc func;
    gpointer data;

    /* The queue's lock guards these. */
    GList link;
    GString *text;
    unsigned status;
    bool has_begun, wants_turn, is_over, is_dropped;
};

#define LOCK(queue)                                                                                \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(queue)->lock)

static void reply_free(Reply *reply)
{
    if (reply->kind->free)
        reply->kind->free(reply->state);
    g_string_free(reply->text, TRUE);
    g_free(reply);
}

static bool needs_loop(const Reply *reply)
{
    return reply->is_dropped ||
           (reply->wants_turn && !reply->is_over && reply->text->len < TURN_SIZE);
}

/* The next reply for the loop. One that was dropped has left the queue, and is to be freed. */
static Reply *pick(ReplyQueue *queue, bool *is_dropped)
{
    LOCK(queue);
    GList *link = queue->replies.head;

    while (link && !needs_loop(link->data))
        link = link->next;
    queue->is_awake = link != NULL;
    if (!link)
        return NULL;

    Reply *reply = link->data;
    reply->has_begun = true;
    reply->wants_turn = false;
    *is_dropped = reply->is_dropped;
    g_queue_unlink(&queue->replies, link);
    if (!reply->is_dropped)
        g_queue_push_tail_link(&queue->replies, link);
    return reply;
}

static void hand_over(Reply *reply, const ReplyPart *part, NextTurn next)
{
    const GString *text = part->text;
    LOCK(reply->queue);

    g_string_append_len(reply->text, text->str, (gssize)text->len);
    reply->status = part->status;
    reply->wants_turn |= next == TURN_AGAIN;
    reply->is_over = next == TURN_WAS_LAST;
    if (!reply->is_dropped && (text->len > 0 || reply->is_over))
        rota_scheduler_post(reply->queue->server, reply->func, reply->data);
}

static void give_turn(Reply *reply)
{
    g_autoptr(GString) text = g_string_new(NULL);
    ReplyPart part = { text, STATUS_OK };
    NextTurn next = reply->kind->turn(reply, reply->state, &part);

    hand_over(reply, &part, next);
}

static void schedule(ReplyQueue *queue, RotaDuration delay);

/* The task's priority is below that of operations, so the time includes what a turn has set off. */
static RotaNext rest(RotaScheduler *loop, gpointer data)
{
    ReplyQueue *queue = data;
    RotaDuration spent = rota_scheduler_now(loop) - queue->turn_began;

    schedule(queue, CLAMP(spent, SHORTEST_REST, LONGEST_REST));
    return rota_task_done();
}

static RotaNext work(RotaScheduler *loop, gpointer data)
{
    ReplyQueue *queue = data;
    bool is_dropped = false;
    Reply *reply;

    while ((reply = pick(queue, &is_dropped)) && is_dropped)
        reply_free(reply);
    if (!reply)
        return rota_task_done();
    queue->turn_began = rota_scheduler_now(loop);
    give_turn(reply);

    /* A continuation would count among the yields. */
    queue->task = rota_task_add(loop, ROTA_PRIORITY_HIGH, rest, queue);
    return rota_task_done();
}

static void schedule(ReplyQueue *queue, RotaDuration delay)
{
    queue->task = rota_task_add_full(queue->loop, ROTA_PRIORITY_HIGH, delay, ROTA_TIMEOUT_DEFAULT,
                                     ROTA_TASK_DEFAULT, work, queue, NULL);
}

static void on_loop_woken(RotaScheduler *loop G_GNUC_UNUSED, gpointer queue)
{
    schedule(queue, 0);
}

/* With the lock held. */
static void wake_loop_for(const Reply *reply)
{
    ReplyQueue *queue = reply->queue;

    if (queue->is_awake || !needs_loop(reply))
        return;
    queue->is_awake = true;
    rota_scheduler_post(queue->loop, on_loop_woken, queue);
}

ReplyQueue *reply_queue_new(RotaScheduler *loop, RotaScheduler *server)
{
    ReplyQueue *queue = g_new(ReplyQueue, 1);

    *queue = (ReplyQueue){ .loop = loop, .server = server };
    g_mutex_init(&queue->lock);
    return queue;
}

void reply_queue_free(ReplyQueue *queue)
{
    for (GList *link; (link = g_queue_pop_head_link(&queue->replies));)
        reply_free(link->data);
    rota_scheduler_unpost(queue->loop, on_loop_woken, queue);
    rota_task_cancel(queue->loop, queue->task);
    g_mutex_clear(&queue->lock);
    g_free(queue);
}

/* Only the loop's thread frees a reply that has begun, so the result needs no lock. */
static Reply *find_unfinished(ReplyQueue *queue)
{
    LOCK(queue);

    for (GList *link = queue->replies.head; link; link = link->next) {
        Reply *reply = link->data;

        if (reply->kind->finish && reply->has_begun && !reply->is_over && !reply->is_dropped)
            return reply;
    }
    return NULL;
}

void reply_queue_finish(ReplyQueue *queue)
{
    for (Reply *reply; (reply = find_unfinished(queue));) {
        g_autoptr(GString) text = g_string_new(NULL);
        ReplyPart part = { text, STATUS_OK };

        reply->kind->finish(reply->state, &part);
        hand_over(reply, &part, TURN_WAS_LAST);
    }
}

void reply_wake(gpointer data)
{
    Reply *reply = data;
    LOCK(reply->queue);

    reply->wants_turn = true;
    wake_loop_for(reply);
}

Reply *reply_new(ReplyQueue *queue, const ReplyKind *kind, gpointer state, RotaFunc func,
                 gpointer data)
{
    Reply *reply = g_new(Reply, 1);
    LOCK(queue);

    *reply = (Reply){ queue, kind, state, func, data, .link.data = reply };
    reply->text = g_string_new(NULL);
    reply->wants_turn = true;
    g_queue_push_tail_link(&queue->replies, &reply->link);
    wake_loop_for(reply);
    return reply;
}

bool reply_withdraw(Reply *reply)
{
    LOCK(reply->queue);

    if (reply->has_begun)
        return false;
    g_queue_unlink(&reply->queue->replies, &reply->link);
    reply_free(reply);
    return true;
}

void reply_drop(Reply *reply)
{
    if (reply_withdraw(reply))
        return;

    LOCK(reply->queue);
    reply->is_dropped = true;
    rota_scheduler_unpost(reply->queue->server, reply->func, reply->data);
    wake_loop_for(reply);
}

ReplyProgress reply_progress(Reply *reply)
{
    LOCK(reply->queue);

    return (ReplyProgress){ reply->text->len, reply->status, reply->is_over };
}

void reply_take(Reply *reply, char *buffer, size_t size)
{
    LOCK(reply->queue);

    memcpy(buffer, reply->text->str, size);
    g_string_erase(reply->text, 0, (gssize)size);
    wake_loop_for(reply);
}
