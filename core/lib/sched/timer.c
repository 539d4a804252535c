/* Timers: callbacks on a wheel, of which the scheduler has one for each clock. */

#include "lib/sched/scheduler.h"

/* What a RotaTimer holds. */
typedef struct {
    WheelNode node;
    RotaDuration repeat;
    RotaScheduler *scheduler;
    RotaTimerFunc func;
    gpointer data;
} Timer;

G_STATIC_ASSERT(sizeof(Timer) <= sizeof(RotaTimer));

/* A timer has no other room for these than the low bits of its order, where they decide no tie. */
enum { ON_WALL_CLOCK = 1, UNREFERENCED = 2, ORDER_STEP = 4 };

static Timer *unwrap(const RotaTimer *timer)
{
    return (Timer *)timer;
}

static bool has(const Timer *timer, uint64_t flag)
{
    return (timer->node.order & flag) != 0;
}

static bool keeps_alive(const Timer *timer)
{
    return wheel_node_is_set(&timer->node) && !has(timer, UNREFERENCED);
}

static inline void disarm(Timer *timer)
{
    if (!wheel_node_is_set(&timer->node))
        return;

    Timers *timers = &timer->scheduler->timers;
    timers->referenced -= !has(timer, UNREFERENCED);
    wheel_remove(has(timer, ON_WALL_CLOCK) ? &timers->wall : &timers->uptime, &timer->node);
}

static inline void arm(Timer *timer, bool on_wall_clock, int64_t deadline)
{
    Timers *timers = &timer->scheduler->timers;
    uint64_t flags = (timer->node.order & UNREFERENCED) | (on_wall_clock ? ON_WALL_CLOCK : 0);

    if (has(timer, ON_WALL_CLOCK) != on_wall_clock)
        disarm(timer);
    timers->referenced += !wheel_node_is_set(&timer->node) && !has(timer, UNREFERENCED);
    timers->last_order += ORDER_STEP;
    wheel_set(on_wall_clock ? &timers->wall : &timers->uptime, &timer->node, deadline,
              timers->last_order | flags);
}

void rota_timer_init(RotaTimer *timer, RotaScheduler *scheduler, RotaTimerFunc func, gpointer data)
{
    g_return_if_fail(timer && scheduler && func);

    *unwrap(timer) = (Timer){ .scheduler = scheduler, .func = func, .data = data };
}

static inline void start(Timer *timer, RotaDuration timeout)
{
    arm(timer, false, rota_time_add(timer->scheduler->now, MAX(timeout, 0)));
}

/* Out of line, so that the common start has no registers to save. */
G_GNUC_NO_INLINE static void start_afresh(Timer *timer, RotaDuration timeout)
{
    scheduler_now(timer->scheduler);
    start(timer, timeout);
}

void rota_timer_start(RotaTimer *timer, RotaDuration timeout, RotaDuration repeat)
{
    Timer *self = unwrap(timer);
    g_return_if_fail(self->scheduler);

    self->repeat = MAX(repeat, 0);
    if (G_UNLIKELY(self->scheduler->now_is_stale || has(self, ON_WALL_CLOCK)))
        start_afresh(self, timeout);
    else
        start(self, timeout);
}

void rota_timer_start_at(RotaTimer *timer, RotaInstant instant)
{
    Timer *self = unwrap(timer);
    g_return_if_fail(self->scheduler);

    self->repeat = 0;
    arm(self, true, instant);
}

void rota_timer_stop(RotaTimer *timer)
{
    disarm(unwrap(timer));
}

bool rota_timer_again(RotaTimer *timer)
{
    RotaDuration repeat = unwrap(timer)->repeat;

    if (repeat == 0)
        return false;
    rota_timer_start(timer, repeat, repeat);
    return true;
}

void rota_timer_set_repeat(RotaTimer *timer, RotaDuration repeat)
{
    unwrap(timer)->repeat = MAX(repeat, 0);
}

RotaDuration rota_timer_repeat(const RotaTimer *timer)
{
    return unwrap(timer)->repeat;
}

RotaDuration rota_timer_time_left(const RotaTimer *timer)
{
    const Timer *self = unwrap(timer);

    if (!wheel_node_is_set(&self->node))
        return 0;
    if (self->node.deadline == ROTA_NEVER)
        return ROTA_NEVER;

    int64_t now = has(self, ON_WALL_CLOCK) ? rota_scheduler_wall_time(self->scheduler)
                                           : scheduler_now(self->scheduler);
    return self->node.deadline > now ? rota_time_add(self->node.deadline, -now) : 0;
}

bool rota_timer_is_active(const RotaTimer *timer)
{
    return wheel_node_is_set(&unwrap(timer)->node);
}

void rota_timer_unref(RotaTimer *timer)
{
    Timer *self = unwrap(timer);

    if (keeps_alive(self))
        self->scheduler->timers.referenced--;
    self->node.order |= UNREFERENCED;
}

void rota_timer_ref(RotaTimer *timer)
{
    Timer *self = unwrap(timer);

    if (wheel_node_is_set(&self->node) && !keeps_alive(self))
        self->scheduler->timers.referenced++;
    self->node.order &= ~(uint64_t)UNREFERENCED;
}

int64_t timer_deadline(const RotaTimer *timer)
{
    return unwrap(timer)->node.deadline;
}

RotaScheduler *timer_scheduler(const RotaTimer *timer)
{
    return unwrap(timer)->scheduler;
}

/* Firing */

/* The due timer that comes first, of either clock. */
static Timer *first_due(const Timers *timers, RotaUptime now, RotaInstant wall)
{
    WheelNode *by_uptime = wheel_first_due(&timers->uptime, now);
    WheelNode *by_wall = wall == INT64_MIN ? NULL : wheel_first_due(&timers->wall, wall);

    if (!by_uptime || !by_wall)
        return (Timer *)(by_uptime ? by_uptime : by_wall);

    WheelNode converted = { .deadline = rota_time_add(by_wall->deadline, -timers->wall_offset),
                            .order = by_wall->order };
    return (Timer *)(wheel_node_precedes(&converted, by_uptime) ? by_wall : by_uptime);
}

/* The first time after `now` that is a whole number of periods past the timer's deadline. */
static RotaUptime next_period(const Timer *timer, RotaUptime now)
{
    RotaDuration late = has(timer, ON_WALL_CLOCK) ? 0 : now - timer->node.deadline;

    return rota_time_add(now, timer->repeat - late % timer->repeat);
}

void timers_fire(RotaScheduler *scheduler, RotaInstant wall)
{
    Timers *timers = &scheduler->timers;
    RotaUptime now = scheduler->now;
    Timer *timer;

    wheel_advance(&timers->uptime, now);
    if (wall != INT64_MIN)
        wheel_advance(&timers->wall, wall);
    while ((timer = first_due(timers, now, wall))) {
        if (timer->repeat > 0)
            arm(timer, false, next_period(timer, scheduler->now));
        else
            disarm(timer);
        timer->func((RotaTimer *)timer, timer->data);
    }
}
