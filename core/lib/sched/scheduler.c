/* The scheduler's loop: rounds of posts and timers, and slices of steps. */

#include "lib/sched/scheduler.h"

#define DEFAULT_SLICE (5 * ROTA_MILLISECOND)

/* Reads the wall clock, and notes how far it is from the cached time. As that was read earlier,
 * the offset errs towards looking at the wall clock too soon, which corrects it. */
static RotaInstant read_wall(RotaScheduler *scheduler)
{
    RotaUptime now = scheduler_update_now(scheduler);
    RotaInstant wall = rota_scheduler_wall_time(scheduler);

    scheduler->timers.wall_offset = rota_time_add(wall, -now);
    return wall;
}

RotaScheduler *scheduler_new(const HostFuncs *funcs, gpointer host, GMainContext *context)
{
    RotaScheduler *scheduler = g_new0(RotaScheduler, 1);

    scheduler->host_funcs = funcs;
    scheduler->host = host;
    scheduler->context = g_main_context_ref(context ? context : g_main_context_default());
    scheduler->slice = DEFAULT_SLICE;
    ready_init(&scheduler->ready);
    inbox_init(&scheduler->inbox);
    g_hook_list_init(&scheduler->clock_watchers, sizeof(GHook));
    wheel_init(&scheduler->timers.wall, read_wall(scheduler));
    wheel_init(&scheduler->timers.uptime, scheduler->now);
    scheduler->now_is_stale = true;
    return scheduler;
}

void rota_scheduler_free(RotaScheduler *scheduler)
{
    if (!scheduler)
        return;
    g_return_if_fail(!scheduler->is_dispatching);

    tasks_cancel_all(scheduler);
    wheel_clear(&scheduler->timers.uptime);
    wheel_clear(&scheduler->timers.wall);
    g_hook_list_clear(&scheduler->clock_watchers);
    inbox_clear(&scheduler->inbox);
    ready_clear(&scheduler->ready);
    scheduler->host_funcs->free(scheduler->host);
    g_main_context_unref(scheduler->context);
    g_free(scheduler);
}

/* Rounds and slices */

static void call_watcher(GHook *hook, gpointer scheduler)
{
    ((RotaFunc)hook->func)(scheduler, hook->data);
}

/* The wall time for a round: one that the watchers know of, or INT64_MIN if none is needed. */
static RotaInstant wall_for_round(RotaScheduler *scheduler)
{
    if (!scheduler->wall_needs_reading &&
        scheduler->now < timers_next_wall_deadline(&scheduler->timers))
        return INT64_MIN;

    for (;;) {
        scheduler->wall_needs_reading = false;
        RotaInstant wall = read_wall(scheduler);
        if (!scheduler->host_funcs->take_clock_change(scheduler->host))
            return wall;
        g_hook_list_marshal(&scheduler->clock_watchers, false, call_watcher, scheduler);
    }
}

static inline void fire_due_timers(RotaScheduler *scheduler)
{
    if (!scheduler->wall_needs_reading && scheduler->now < timers_next_deadline(&scheduler->timers))
        return;
    timers_fire(scheduler, wall_for_round(scheduler));
    scheduler_update_now(scheduler);
}

static bool can_step(const RotaScheduler *scheduler)
{
    return scheduler->ready.length > 0 && !scheduler->is_paused;
}

static void trace_slice(RotaScheduler *scheduler, RotaTraceKind kind)
{
    if (scheduler->trace)
        scheduler->trace(&(RotaTrace){ .kind = kind, .time = scheduler->now },
                         scheduler->trace_data);
}

/* At least one step runs, however short the slice. */
static void run_slice(RotaScheduler *scheduler, RotaUptime limit)
{
    scheduler->slice_end = MIN(rota_time_add(scheduler->now, scheduler->slice), limit);
    scheduler->yield_is_requested = false;
    trace_slice(scheduler, ROTA_TRACE_SLICE_BEGUN);
    while (can_step(scheduler)) {
        tasks_run_step(scheduler);
        if (scheduler_slice_is_over(scheduler, scheduler->now))
            break;
        fire_due_timers(scheduler);
        if (scheduler_slice_is_over(scheduler, scheduler->now))
            break;
    }
    trace_slice(scheduler, ROTA_TRACE_SLICE_ENDED);
}

bool scheduler_has_work(RotaScheduler *scheduler)
{
    return can_step(scheduler) || scheduler->wall_needs_reading ||
           inbox_has_posts(&scheduler->inbox);
}

void scheduler_dispatch(RotaScheduler *scheduler, RotaUptime limit)
{
    RotaUptime began = scheduler_refresh_now(scheduler);

    scheduler->is_dispatching = true;
    if (inbox_has_posts(&scheduler->inbox)) {
        inbox_deliver(&scheduler->inbox, scheduler);
        scheduler_update_now(scheduler);
    }
    fire_due_timers(scheduler);
    if (can_step(scheduler))
        run_slice(scheduler, limit);
    scheduler->is_dispatching = false;
    if (G_UNLIKELY(scheduler->now - began >= ROTA_STALL)) {
        scheduler->load.stalls++;
        scheduler->load.stalled += scheduler->now - began;
    }
}

RotaLoad rota_scheduler_load(RotaScheduler *scheduler)
{
    RotaLoad load = scheduler->load;

    load.ready = scheduler->ready.length;
    return load;
}

/* Steering the loop */

bool rota_scheduler_is_alive(RotaScheduler *scheduler)
{
    return scheduler->task_count > 0 || scheduler->timers.referenced > 0 ||
           inbox_has_posts(&scheduler->inbox);
}

void rota_scheduler_set_slice(RotaScheduler *scheduler, RotaDuration slice)
{
    scheduler->slice = MAX(slice, 0);
}

void rota_scheduler_pause(RotaScheduler *scheduler)
{
    scheduler->is_paused = true;
}

void rota_scheduler_continue(RotaScheduler *scheduler)
{
    scheduler->is_paused = false;
}

void rota_scheduler_request_yield(RotaScheduler *scheduler)
{
    scheduler->yield_is_requested = true;
}

void rota_scheduler_set_trace(RotaScheduler *scheduler, RotaTraceFunc func, gpointer data)
{
    scheduler->trace = func;
    scheduler->trace_data = data;
}

GMainContext *rota_scheduler_context(RotaScheduler *scheduler)
{
    return scheduler->context;
}

void rota_scheduler_post(RotaScheduler *scheduler, RotaFunc func, gpointer data)
{
    inbox_add(&scheduler->inbox, func, data, scheduler->context);
}

void rota_scheduler_unpost(RotaScheduler *scheduler, RotaFunc func, gpointer data)
{
    inbox_remove(&scheduler->inbox, func, data);
}

/* The clocks */

RotaUptime rota_scheduler_now(RotaScheduler *scheduler)
{
    return scheduler_now(scheduler);
}

RotaUptime rota_scheduler_update_now(RotaScheduler *scheduler)
{
    return scheduler_update_now(scheduler);
}

RotaUptime rota_scheduler_uptime(RotaScheduler *scheduler)
{
    return scheduler->host_funcs->read_uptime(scheduler->host);
}

RotaInstant rota_scheduler_wall_time(RotaScheduler *scheduler)
{
    return scheduler->host_funcs->read_wall(scheduler->host);
}

void rota_scheduler_watch_clock(RotaScheduler *scheduler, RotaFunc func, gpointer data)
{
    GHook *hook = g_hook_alloc(&scheduler->clock_watchers);

    hook->func = (gpointer)func;
    hook->data = data;
    g_hook_append(&scheduler->clock_watchers, hook);
}

void rota_scheduler_unwatch_clock(RotaScheduler *scheduler, RotaFunc func, gpointer data)
{
    GHook *hook = g_hook_find_func_data(&scheduler->clock_watchers, true, (gpointer)func, data);

    if (hook)
        g_hook_destroy_link(&scheduler->clock_watchers, hook);
}
