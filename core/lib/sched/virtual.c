/* The virtual host: clocks that move only when a test says so. */

#include "lib/sched/scheduler.h"

/* The clocks stop here, so that what is due at ROTA_NEVER never is. */
#define END_OF_TIME (ROTA_NEVER - 1)

/* The scheduler's thread alone writes these, but any thread may read a clock. */
typedef struct {
    _Atomic RotaUptime uptime;
    _Atomic RotaInstant wall;
    bool was_set;
} Clocks;

static RotaUptime read_uptime(gpointer host)
{
    return ((Clocks *)host)->uptime;
}

static RotaInstant read_wall(gpointer host)
{
    return ((Clocks *)host)->wall;
}

static bool take_clock_change(gpointer host)
{
    Clocks *clocks = host;
    bool was_set = clocks->was_set;

    clocks->was_set = false;
    return was_set;
}

static const HostFuncs host_funcs = { .read_uptime = read_uptime,
                                      .read_wall = read_wall,
                                      .glance = read_uptime,
                                      .take_clock_change = take_clock_change,
                                      .free = g_free };

static bool is_virtual(const RotaScheduler *scheduler)
{
    return scheduler->host_funcs == &host_funcs;
}

static int64_t later_by(int64_t time, RotaDuration duration)
{
    return MIN(rota_time_add(time, duration), END_OF_TIME);
}

RotaScheduler *rota_virtual_new(RotaInstant wall_time)
{
    Clocks *clocks = g_new0(Clocks, 1);

    clocks->wall = MIN(wall_time, END_OF_TIME);
    return scheduler_new(&host_funcs, clocks, NULL);
}

void rota_virtual_spend(RotaScheduler *scheduler, RotaDuration time)
{
    g_return_if_fail(is_virtual(scheduler) && time >= 0);

    Clocks *clocks = scheduler->host;
    clocks->uptime = later_by(clocks->uptime, time);
    clocks->wall = later_by(clocks->wall, time);

    /* Outside a callback, this is time that a real loop would have slept. */
    if (!scheduler->is_dispatching)
        scheduler->now_is_stale = true;
}

void rota_virtual_set_wall_time(RotaScheduler *scheduler, RotaInstant wall_time)
{
    g_return_if_fail(is_virtual(scheduler));

    Clocks *clocks = scheduler->host;
    clocks->wall = MIN(wall_time, END_OF_TIME);
    clocks->was_set = scheduler->wall_needs_reading = true;
}

/* How long a real loop would sleep now. */
static RotaDuration idle_time(RotaScheduler *scheduler)
{
    RotaUptime now = read_uptime(scheduler->host);
    RotaUptime deadline = timers_next_deadline(&scheduler->timers);

    if (scheduler_has_work(scheduler) || deadline <= now)
        return 0;
    return deadline == ROTA_NEVER ? ROTA_NEVER : deadline - now;
}

void rota_virtual_flush(RotaScheduler *scheduler)
{
    g_return_if_fail(is_virtual(scheduler) && !scheduler->is_dispatching);

    while (idle_time(scheduler) == 0)
        scheduler_dispatch(scheduler, ROTA_NEVER);
}

void rota_virtual_advance(RotaScheduler *scheduler, RotaDuration time)
{
    g_return_if_fail(is_virtual(scheduler) && !scheduler->is_dispatching && time >= 0);

    const Clocks *clocks = scheduler->host;
    RotaUptime end = later_by(clocks->uptime, time);

    /* What is due at the very end still runs, until it spends time that is not there. */
    while (clocks->uptime <= end) {
        RotaDuration idle = idle_time(scheduler), left = end - clocks->uptime;

        rota_virtual_spend(scheduler, MIN(idle, left));
        if (idle > left)
            return;
        scheduler_dispatch(scheduler, end + 1);
    }
}
