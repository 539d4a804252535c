/* The calls that other threads have posted to a scheduler, oldest first. */

#pragma once

#include <pthread.h>
#include <rota/rota.h>
#include <stdatomic.h>

#include "lib/sched/list.h"

typedef struct {
    pthread_mutex_t lock;
    Link posts;
    uint64_t last_number;
    atomic_bool has_posts; /* written under the lock, read without it */
} Inbox;

void inbox_init(Inbox *inbox);

/* Drops the posts that are left. */
void inbox_clear(Inbox *inbox);

/* From any thread. Wakes `context`, if the inbox was empty. */
void inbox_add(Inbox *inbox, RotaFunc func, gpointer data, GMainContext *context);
void inbox_remove(Inbox *inbox, RotaFunc func, gpointer data);

/* Makes the calls that were posted before this one began. */
void inbox_deliver(Inbox *inbox, RotaScheduler *scheduler);

static inline bool inbox_has_posts(Inbox *inbox)
{
    return atomic_load_explicit(&inbox->has_posts, memory_order_acquire);
}
