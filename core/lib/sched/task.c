/* A task's life: added, perhaps delayed, ready, stepped, ended. */

#include "lib/base/log.h"
#include "lib/sched/scheduler.h"

/* By lane, most urgent first. */
static const RotaDuration timeouts[LANE_COUNT] = {
    -ROTA_MILLISECOND,
    250 * ROTA_MILLISECOND,
    5 * ROTA_SECOND,
    10 * ROTA_SECOND,
    ((INT64_C(1) << 30) - 1) * ROTA_MILLISECOND,
};

static unsigned lane_of(RotaPriority priority)
{
    return (unsigned)priority - (unsigned)ROTA_PRIORITY_IMMEDIATE;
}

static RotaPriority priority_of(const Task *task)
{
    return (RotaPriority)(task->lane + ROTA_PRIORITY_IMMEDIATE);
}

RotaDuration rota_priority_timeout(RotaPriority priority)
{
    g_return_val_if_fail(lane_of(priority) < LANE_COUNT, 0);

    return timeouts[lane_of(priority)];
}

static inline void trace(RotaScheduler *scheduler, RotaTraceKind kind, RotaTaskId id,
                         const Task *task, const char *message)
{
    if (G_LIKELY(!scheduler->trace))
        return;

    RotaTrace event = { .kind = kind,
                        .priority = priority_of(task),
                        .time = scheduler_now(scheduler),
                        .task = id,
                        .task_data = task->data,
                        .message = message };
    scheduler->trace(&event, scheduler->trace_data);
}

/* Adding */

static void end_delay(RotaTimer *timer, gpointer data)
{
    ReadyQueue *queue = &timer_scheduler(timer)->ready;
    uint32_t index = GPOINTER_TO_UINT(data);
    Task *task = ready_task(queue, index);

    task->is_delayed = false;
    task->expiration = rota_time_add(timer_deadline(timer), task->timeout);
    g_free(timer);
    ready_push(queue, index);
}

static void begin_delay(RotaScheduler *scheduler, uint32_t index, RotaDuration delay)
{
    Task *task = ready_task(&scheduler->ready, index);

    task->is_delayed = true;
    task->delay = g_new(RotaTimer, 1);
    rota_timer_init(task->delay, scheduler, end_delay, GUINT_TO_POINTER(index));
    rota_timer_start(task->delay, delay, 0);
}

RotaTaskId rota_task_add_full(RotaScheduler *scheduler, RotaPriority priority, RotaDuration delay,
                              RotaDuration timeout, RotaTaskFlags flags, RotaTaskFunc step,
                              gpointer data, GDestroyNotify destroy)
{
    unsigned lane = lane_of(priority);
    g_return_val_if_fail(scheduler && step && lane < LANE_COUNT, 0);

    uint32_t index = pool_alloc(&scheduler->ready.pool);
    RotaTaskId id = pool_id(&scheduler->ready.pool, index);
    Task *task = ready_task(&scheduler->ready, index);

    *task = (Task){ .item.serial = task->item.serial,
                    .order = ++scheduler->last_task_order & TASK_ORDER_MASK,
                    .lane = lane & 7,
                    .is_fair = (flags & ROTA_TASK_FAIR) != 0,
                    .timeout = timeout == ROTA_TIMEOUT_DEFAULT ? timeouts[lane] : timeout,
                    .step = step,
                    .data = data,
                    .destroy = destroy };
    scheduler->task_count++;
    if (delay > 0) {
        begin_delay(scheduler, index, delay);
    } else {
        task->expiration = rota_time_add(scheduler_now(scheduler), task->timeout);
        ready_push(&scheduler->ready, index);
    }
    trace(scheduler, ROTA_TRACE_SCHEDULED, id, task, NULL);
    return id;
}

RotaTaskId rota_task_add(RotaScheduler *scheduler, RotaPriority priority, RotaTaskFunc step,
                         gpointer data)
{
    return rota_task_add_full(scheduler, priority, 0, ROTA_TIMEOUT_DEFAULT, ROTA_TASK_DEFAULT, step,
                              data, NULL);
}

/* Ending */

/* Tells of a task's end. `task` is a copy: the task is gone, so these calls may do anything. */
static inline void announce_end(RotaScheduler *scheduler, RotaTraceKind kind, RotaTaskId id,
                                const Task *task, const char *message)
{
    scheduler->task_count--;
    trace(scheduler, kind, id, task, message);
    if (task->destroy)
        task->destroy(task->data);
}

bool rota_task_cancel(RotaScheduler *scheduler, RotaTaskId id)
{
    uint32_t index = pool_find(&scheduler->ready.pool, id);
    if (index == 0)
        return false;

    Step *step = &scheduler->step;
    if (step->task && step->id == id) {
        bool was_cancelled = step->is_cancelled;
        step->is_cancelled = true;
        return !was_cancelled;
    }

    Task task = *ready_task(&scheduler->ready, index);
    if (task.is_delayed) {
        rota_timer_stop(task.delay);
        g_free(task.delay);
        pool_free(&scheduler->ready.pool, index);
    } else {
        ready_discard(&scheduler->ready, index);
    }
    announce_end(scheduler, ROTA_TRACE_CANCELLED, id, &task, NULL);
    return true;
}

void tasks_cancel_all(RotaScheduler *scheduler)
{
    const Pool *pool = &scheduler->ready.pool;

    /* A destroy function may add a task at an index that has been passed. */
    while (scheduler->task_count > 0)
        for (uint32_t index = 1; index <= pool->last_index; index++)
            rota_task_cancel(scheduler, pool_id(pool, index));
}

RotaNext rota_task_fail(RotaScheduler *scheduler, const char *format, ...)
{
    g_return_val_if_fail(scheduler->step.task, rota_task_done());

    va_list arguments;
    va_start(arguments, format);
    g_free(scheduler->step.failure);
    scheduler->step.failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return rota_task_done();
}

static void end_after_step(RotaScheduler *scheduler, uint32_t index)
{
    Step *step = &scheduler->step;
    Task task = *ready_task(&scheduler->ready, index);
    RotaTraceKind kind = step->is_cancelled ? ROTA_TRACE_CANCELLED : ROTA_TRACE_DONE;

    pool_free(&scheduler->ready.pool, index);
    if (G_LIKELY(!step->failure)) {
        announce_end(scheduler, kind, step->id, &task, NULL);
        return;
    }
    rota_log_about(ROTA_LOG_ERROR, NULL, 0, "a task failed: %s", step->failure);
    announce_end(scheduler, ROTA_TRACE_FAILED, step->id, &task, step->failure);
    g_free(step->failure);
}

/* Fair tasks take turns of one slice's worth of their own time. If an interruption ended a turn, a
 * timer that kept time with the slices would always cut the same task short. */

static void resume_turn(RotaScheduler *scheduler, const Task *task)
{
    const Turn *turn = &scheduler->turns[task->lane];

    if (turn->task != scheduler->step.id)
        return;

    RotaUptime turn_end = rota_time_add(scheduler->now, scheduler->slice - turn->used);
    scheduler->slice_end = MIN(scheduler->slice_end, turn_end);
}

/* Charges a fair task for the step that has returned. False if that ends its turn. */
static bool keeps_turn(RotaScheduler *scheduler, const Task *task)
{
    const Step *step = &scheduler->step;
    Turn *turn = &scheduler->turns[task->lane];

    if (turn->task != step->id) {
        /* Only a shorter timeout of its own brings a task into the middle of an equal's turn. */
        if (pool_find(&scheduler->ready.pool, turn->task))
            return false;
        *turn = (Turn){ .task = step->id };
    }
    turn->used += scheduler->now - step->began;
    if (step->was_told_to_yield && !scheduler->yield_is_requested && turn->used < scheduler->slice)
        return true;
    *turn = (Turn){ 0 };
    return false;
}

/* Stepping */

static void continue_after_step(RotaScheduler *scheduler, uint32_t index, RotaTaskFunc next)
{
    Task *task = ready_task(&scheduler->ready, index);

    task->step = next;
    scheduler->load.yields++;
    if (task->is_fair && !keeps_turn(scheduler, task)) {
        task->expiration = rota_time_add(scheduler->now, task->timeout);
        task->order = ++scheduler->last_task_order & TASK_ORDER_MASK;
    }
    ready_push(&scheduler->ready, index);
    trace(scheduler, ROTA_TRACE_YIELDED, scheduler->step.id, task, NULL);
}

static bool is_outranked(RotaScheduler *scheduler)
{
    uint32_t first = ready_first(&scheduler->ready);

    return first && task_precedes(ready_task(&scheduler->ready, first), scheduler->step.task);
}

/* Any timer counts: only its callback knows how urgent its work is. */
static inline bool must_give_way(RotaScheduler *scheduler, RotaUptime now)
{
    return scheduler_slice_is_over(scheduler, now) ||
           now >= timers_next_deadline(&scheduler->timers) || is_outranked(scheduler);
}

static bool goes_on(const Step *step, RotaNext next)
{
    return next.step && !step->is_cancelled && !step->failure;
}

/* Calls the task's step. A continuation that would come next anyway, with nothing to note in
 * between, is spared the way through the queue. */
static inline RotaNext call_steps(RotaScheduler *scheduler, Task *task)
{
    for (RotaNext next = { task->step };;) {
        next = next.step(scheduler, task->data);
        scheduler_refresh_now(scheduler);
        if (!goes_on(&scheduler->step, next) || task->is_fair || scheduler->trace ||
            must_give_way(scheduler, scheduler->now))
            return next;
        scheduler->step.began = scheduler->now;
        scheduler->load.yields++;
    }
}

void tasks_run_step(RotaScheduler *scheduler)
{
    uint32_t index = ready_pop(&scheduler->ready);
    Task *task = ready_task(&scheduler->ready, index);
    Step *step = &scheduler->step;
    RotaPriority outer_priority = scheduler->priority;

    *step = (Step){ .task = task,
                    .id = pool_id(&scheduler->ready.pool, index),
                    .began = scheduler->now };
    if (task->is_fair)
        resume_turn(scheduler, task);
    scheduler->priority = priority_of(task);
    trace(scheduler, ROTA_TRACE_RUN, step->id, task, NULL);
    RotaNext next = call_steps(scheduler, task);
    scheduler->priority = outer_priority;
    step->task = NULL;

    if (goes_on(step, next))
        continue_after_step(scheduler, index, next.step);
    else
        end_after_step(scheduler, index);
}

/* What a step may ask */

bool rota_task_should_yield(RotaScheduler *scheduler)
{
    if (!scheduler->step.task)
        return false;

    scheduler->step.was_told_to_yield = must_give_way(scheduler, scheduler_glance(scheduler));
    return scheduler->step.was_told_to_yield;
}

bool rota_task_is_overdue(RotaScheduler *scheduler)
{
    return scheduler->step.task && scheduler->step.task->expiration <= scheduler->step.began;
}

RotaTaskId rota_scheduler_first_task(RotaScheduler *scheduler)
{
    uint32_t first = ready_first(&scheduler->ready);

    return first ? pool_id(&scheduler->ready.pool, first) : 0;
}

RotaPriority rota_scheduler_priority(RotaScheduler *scheduler)
{
    return scheduler->priority;
}

void rota_scheduler_with_priority(RotaScheduler *scheduler, RotaPriority priority, RotaFunc func,
                                  gpointer data)
{
    g_return_if_fail(func && lane_of(priority) < LANE_COUNT);

    RotaPriority outer_priority = scheduler->priority;
    scheduler->priority = priority;
    func(scheduler, data);
    scheduler->priority = outer_priority;
}
