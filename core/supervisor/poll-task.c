/* Does on the main loop the waiting that a RotaPause describes. */

#include "supervisor/poll-task.h"

#include "lib/sched/host.h"

/* A run that waits for a descriptor this soon after its first turn keeps its place in the queue. In
 * a burst, short commands then finish before more start, so each spawn has few descriptors to copy.
 */
#define EARLY_PERIOD (50 * ROTA_MILLISECOND)

/* It is kept from one wait to the next for the same descriptors, since GLib wakes its loop for each
 * that it is given or loses. */
typedef struct {
    GSource source;
    size_t count;
    struct pollfd fds[];
} FdSource;

static RotaNext take_turn(RotaScheduler *scheduler, gpointer data);

static void drop_source(PollTask *task)
{
    if (task->source)
        g_source_destroy(task->source);
    g_clear_pointer(&task->source, g_source_unref);
}

static void cancel_turn(PollTask *task)
{
    rota_timer_stop(&task->timer);
    if (task->id)
        rota_task_cancel(task->scheduler, task->id);
    task->id = 0;
}

static void queue_turn(PollTask *task, RotaPriority priority, RotaDuration timeout)
{
    cancel_turn(task);
    task->is_usual = priority == task->priority && timeout == ROTA_TIMEOUT_DEFAULT;
    task->id = rota_task_add_full(task->scheduler, priority, 0, timeout, ROTA_TASK_FAIR, take_turn,
                                  task, NULL);
}

static gboolean on_ready(gpointer data)
{
    PollTask *task = data;

    if (task->id)
        return G_SOURCE_CONTINUE;

    /* The cached time is from before the loop slept, and the task's expiration counts from it. */
    RotaUptime now = rota_scheduler_update_now(task->scheduler);
    RotaDuration kept = task->made + rota_priority_timeout(task->priority) - now;

    queue_turn(task, task->priority, now < task->early_until ? kept : ROTA_TIMEOUT_DEFAULT);
    return G_SOURCE_CONTINUE;
}

static void on_deadline(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    poll_task_wake(data, ((PollTask *)data)->priority);
}

static gboolean dispatch(GSource *source G_GNUC_UNUSED, GSourceFunc callback, gpointer data)
{
    return callback(data);
}

static bool watches(const FdSource *source, const RotaPause *pause)
{
    for (size_t i = 0; source->count == pause->count && i < pause->count; i++) {
        if (source->fds[i].fd != pause->fds[i].fd || source->fds[i].events != pause->fds[i].events)
            return false;
    }
    return source->count == pause->count;
}

static void begin_waiting(PollTask *task, const RotaPause *pause)
{
    static const GSourceFuncs funcs = { .dispatch = dispatch };
    RotaDuration left = pause->deadline - rota_scheduler_now(task->scheduler);

    rota_timer_start(&task->timer, pause->deadline == ROTA_NEVER ? ROTA_NEVER : MAX(left, 0), 0);
    if (task->source && !watches((FdSource *)task->source, pause))
        drop_source(task);
    if (task->source || !pause->count)
        return;

    task->source = g_source_new((GSourceFuncs *)&funcs,
                                (guint)(sizeof(FdSource) + pause->count * sizeof *pause->fds));

    FdSource *source = (FdSource *)task->source;
    source->count = pause->count;
    for (size_t i = 0; i < pause->count; i++) {
        source->fds[i] = pause->fds[i];
        if (pause->fds[i].fd >= 0)
            g_source_add_unix_fd(task->source, pause->fds[i].fd,
                                 (GIOCondition)pause->fds[i].events);
    }
    g_source_set_callback(task->source, on_ready, task, NULL);
    g_source_attach(task->source, rota_scheduler_context(task->scheduler));
}

static RotaNext take_turn(RotaScheduler *scheduler, gpointer data)
{
    PollTask *task = data;
    RotaTaskId id = task->id;

    if (!task->early_until)
        task->early_until = rota_scheduler_now(scheduler) + EARLY_PERIOD;

    RotaPause pause = task->func(task->data);

    /* A turn that called poll_task_wake() has queued another task in the place of this one. */
    if (pause.kind == ROTA_PAUSE_END || task->id != id)
        return rota_task_done();
    if (pause.kind == ROTA_PAUSE_YIELD && task->is_usual)
        return rota_task_continue(take_turn);

    task->id = 0;
    if (pause.kind == ROTA_PAUSE_YIELD)
        poll_task_wake(task, task->priority);
    else
        begin_waiting(task, &pause);
    return rota_task_done();
}

void poll_task_init(PollTask *task, RotaScheduler *scheduler, RotaPriority priority, TurnFunc func,
                    gpointer data)
{
    *task = (PollTask){ .scheduler = scheduler, .priority = priority, .func = func, .data = data };
    task->made = rota_scheduler_now(scheduler);
    rota_timer_init(&task->timer, scheduler, on_deadline, task);
}

void poll_task_clear(PollTask *task)
{
    cancel_turn(task);
    drop_source(task);
}

void poll_task_wake(PollTask *task, RotaPriority priority)
{
    queue_turn(task, priority, ROTA_TIMEOUT_DEFAULT);
}
