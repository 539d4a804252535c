/* The state that the scheduler's own files share.
 *
 * A host (source.c or virtual.c) reads the clocks and calls scheduler_dispatch() when something is
 * due. A dispatch is a round of posts and timers, then one slice of steps, with another round
 * between two steps whenever a timer has come due. */

#pragma once

#include "lib/base/time.h"
#include "lib/sched/host.h"
#include "lib/sched/inbox.h"
#include "lib/sched/ready.h"
#include "lib/sched/wheel.h"

typedef struct {
    /* Any thread may read the clocks. */
    RotaUptime (*read_uptime)(gpointer host);
    RotaInstant (*read_wall)(gpointer host);
    /* For the scheduler's thread: an uptime that is cheaper, and up to a microsecond old. */
    RotaUptime (*glance)(gpointer host);
    /* Whether the wall clock has been set since the last call. */
    bool (*take_clock_change)(gpointer host);
    GDestroyNotify free;
} HostFuncs;

typedef struct {
    Wheel uptime, wall;
    RotaDuration wall_offset; /* wall time less uptime, never too small while the clock runs on */
    uint64_t last_order;
    size_t referenced; /* how many active timers keep the scheduler alive */
} Timers;

/* The step that is running. */
typedef struct {
    Task *task; /* NULL between steps */
    RotaTaskId id;
    RotaUptime began;
    bool is_cancelled;
    bool was_told_to_yield;
    char *failure;
} Step;

/* How much of its slice's worth of time a fair task had used when it was interrupted. */
typedef struct {
    RotaTaskId task;
    RotaDuration used;
} Turn;

struct RotaScheduler {
    const HostFuncs *host_funcs;
    gpointer host;
    GMainContext *context;

    RotaUptime now;
    bool now_is_stale;       /* the loop may have slept since it was read */
    bool wall_needs_reading; /* the host has a sign that it was set, or reached a deadline */
    bool is_dispatching;
    bool is_paused;
    bool yield_is_requested;
    RotaDuration slice;
    RotaUptime slice_end;
    RotaPriority priority;

    Step step;
    Turn turns[LANE_COUNT];
    size_t task_count; /* delayed, ready or running */
    uint64_t last_task_order;
    ReadyQueue ready;

    RotaLoad load; /* but for `ready` */
    RotaTraceFunc trace;
    gpointer trace_data;
    GHookList clock_watchers;
    Inbox inbox;
    Timers timers;
};

/* scheduler.c */

/* The scheduler owns `host`. */
RotaScheduler *scheduler_new(const HostFuncs *funcs, gpointer host, GMainContext *context);

/* Whether there is something to dispatch, timers aside. */
bool scheduler_has_work(RotaScheduler *scheduler);

/* Runs one round and one slice, which ends by `limit` at the latest. */
void scheduler_dispatch(RotaScheduler *scheduler, RotaUptime limit);

static inline RotaUptime scheduler_update_now(RotaScheduler *scheduler)
{
    scheduler->now_is_stale = false;
    return scheduler->now = scheduler->host_funcs->read_uptime(scheduler->host);
}

/* The time, near enough to judge a slice by. It is never before the cached time. */
static inline RotaUptime scheduler_glance(RotaScheduler *scheduler)
{
    RotaUptime recent = scheduler->host_funcs->glance(scheduler->host);

    return MAX(recent, scheduler->now);
}

static inline RotaUptime scheduler_refresh_now(RotaScheduler *scheduler)
{
    scheduler->now_is_stale = false;
    return scheduler->now = scheduler_glance(scheduler);
}

static inline RotaUptime scheduler_now(RotaScheduler *scheduler)
{
    return G_UNLIKELY(scheduler->now_is_stale) ? scheduler_update_now(scheduler) : scheduler->now;
}

static inline bool scheduler_slice_is_over(RotaScheduler *scheduler, RotaUptime now)
{
    return now >= scheduler->slice_end || scheduler->yield_is_requested || scheduler->is_paused ||
           scheduler->wall_needs_reading || inbox_has_posts(&scheduler->inbox);
}

/* task.c */

/* Runs the first ready task for at least one step, and updates the cached time after it. */
void tasks_run_step(RotaScheduler *scheduler);
void tasks_cancel_all(RotaScheduler *scheduler);

/* timer.c */

/* Fires the timers that are due at the cached time and at `wall`, but none that they start. For
 * INT64_MIN, the wall clock's timers are left alone. */
void timers_fire(RotaScheduler *scheduler, RotaInstant wall);

/* The deadline that a timer was last started for, and the scheduler that it belongs to. */
int64_t timer_deadline(const RotaTimer *timer);
RotaScheduler *timer_scheduler(const RotaTimer *timer);

/* The uptime at which the wall clock's first timer is due, unless the clock is set meanwhile. */
static inline RotaUptime timers_next_wall_deadline(Timers *timers)
{
    RotaInstant deadline = wheel_next_deadline(&timers->wall);

    return deadline == ROTA_NEVER ? ROTA_NEVER : rota_time_add(deadline, -timers->wall_offset);
}

/* The same for the first timer of either clock. */
static inline RotaUptime timers_next_deadline(Timers *timers)
{
    RotaUptime by_uptime = wheel_next_deadline(&timers->uptime);
    RotaUptime by_wall = timers_next_wall_deadline(timers);

    return MIN(by_uptime, by_wall);
}
