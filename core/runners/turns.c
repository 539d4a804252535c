/* Does on the main loop the waiting that a RotaPause describes. */

#include "runners/turns.h"

#include "lib/sched/host.h"

/* A run that waits for a descriptor this soon after its first turn keeps its place in the queue. In
 * a burst, short commands then finish before more start, so each spawn has few descriptors to copy.
 */
#define EARLY_PERIOD (50 * ROTA_MILLISECOND)

static RotaNext take_turn(RotaScheduler *scheduler, gpointer data);

static void queue_turn(Turns *turns, RotaPriority priority, RotaDuration timeout)
{
    turns_clear(turns);
    turns->is_usual = priority == turns->priority && timeout == ROTA_TIMEOUT_DEFAULT;
    turns->task = rota_task_add_full(turns->scheduler, priority, 0, timeout, ROTA_TASK_FAIR,
                                     take_turn, turns, NULL);
}

static gboolean on_ready(gpointer data)
{
    Turns *turns = data;

    /* The cached time is from before the loop slept, and the task's expiration counts from it. */
    RotaUptime now = rota_scheduler_update_now(turns->scheduler);
    RotaDuration kept = turns->made + rota_priority_timeout(turns->priority) - now;

    queue_turn(turns, turns->priority, now < turns->early_until ? kept : ROTA_TIMEOUT_DEFAULT);
    return G_SOURCE_REMOVE;
}

static void on_deadline(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    turns_wake(data, ((Turns *)data)->priority);
}

static gboolean dispatch(GSource *source G_GNUC_UNUSED, GSourceFunc callback, gpointer data)
{
    return callback(data);
}

static void begin_waiting(Turns *turns, const RotaPause *pause)
{
    static const GSourceFuncs funcs = { .dispatch = dispatch };
    RotaDuration left = pause->deadline - rota_scheduler_now(turns->scheduler);

    rota_timer_start(&turns->timer, pause->deadline == ROTA_NEVER ? ROTA_NEVER : MAX(left, 0), 0);
    if (!pause->count)
        return;

    turns->source = g_source_new((GSourceFuncs *)&funcs, sizeof(GSource));
    for (size_t i = 0; i < pause->count; i++) {
        if (pause->fds[i].fd >= 0)
            g_source_add_unix_fd(turns->source, pause->fds[i].fd,
                                 (GIOCondition)pause->fds[i].events);
    }
    g_source_set_callback(turns->source, on_ready, turns, NULL);
    g_source_attach(turns->source, rota_scheduler_context(turns->scheduler));
}

static RotaNext take_turn(RotaScheduler *scheduler, gpointer data)
{
    Turns *turns = data;
    RotaTaskId task = turns->task;

    if (!turns->early_until)
        turns->early_until = rota_scheduler_now(scheduler) + EARLY_PERIOD;

    RotaPause pause = turns->func(turns->data);

    /* A turn that called turns_wake() has put another task in the place of this one. */
    if (pause.kind == ROTA_PAUSE_END || turns->task != task)
        return rota_task_done();
    if (pause.kind == ROTA_PAUSE_YIELD && turns->is_usual)
        return rota_task_continue(take_turn);

    turns->task = 0;
    if (pause.kind == ROTA_PAUSE_YIELD)
        turns_wake(turns, turns->priority);
    else
        begin_waiting(turns, &pause);
    return rota_task_done();
}

void turns_init(Turns *turns, RotaScheduler *scheduler, RotaPriority priority, TurnFunc func,
                gpointer data)
{
    *turns = (Turns){ .scheduler = scheduler, .priority = priority, .func = func, .data = data };
    turns->made = rota_scheduler_now(scheduler);
    rota_timer_init(&turns->timer, scheduler, on_deadline, turns);
}

void turns_clear(Turns *turns)
{
    rota_timer_stop(&turns->timer);
    if (turns->source)
        g_source_destroy(turns->source);
    g_clear_pointer(&turns->source, g_source_unref);
    if (turns->task)
        rota_task_cancel(turns->scheduler, turns->task);
    turns->task = 0;
}

void turns_wake(Turns *turns, RotaPriority priority)
{
    queue_turn(turns, priority, ROTA_TIMEOUT_DEFAULT);
}
