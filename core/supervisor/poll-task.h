/* Calls a function again and again, as a fair task, whenever what it last asked for has come. */

#pragma once

#include "lib/plugin/run.h"

/* After ROTA_PAUSE_END the task is not touched again: the function has cleared it, or freed it. */
typedef RotaPause (*TurnFunc)(gpointer data);

typedef struct {
    RotaScheduler *scheduler;
    RotaPriority priority;
    TurnFunc func;
    gpointer data;

    RotaUptime made;
    RotaUptime early_until; /* 0 before the first turn */

    RotaTaskId id;   /* 0 while it waits */
    bool is_usual;   /* the task has the priority above, and that priority's timeout */
    RotaTimer timer; /* active while it waits, which keeps the scheduler alive */
    GSource *source; /* for the descriptors of its last wait; NULL for none */
} PollTask;

/* No turn is taken until the first poll_task_wake(). */
void poll_task_init(PollTask *task, RotaScheduler *scheduler, RotaPriority priority, TurnFunc func,
                    gpointer data);

/* No further turn is taken. */
void poll_task_clear(PollTask *task);

/* Has a turn taken without waiting any longer, at a priority for this one turn. */
void poll_task_wake(PollTask *task, RotaPriority priority);

static inline RotaPause pause_for(struct pollfd *fds, size_t count, RotaUptime deadline)
{
    return (RotaPause){ ROTA_PAUSE_WAIT, fds, count, deadline };
}

#define PAUSE_YIELD ((RotaPause){ .kind = ROTA_PAUSE_YIELD })
#define PAUSE_END ((RotaPause){ .kind = ROTA_PAUSE_END })
