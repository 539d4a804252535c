/* libev's side of the benchmark: idle watchers and timers. */

#include <ev.h>

#include "side.h"

static void on_idle(struct ev_loop *loop, ev_idle *idle, int events G_GNUC_UNUSED)
{
    Pass *pass = ev_userdata(loop);

    pass->work += GPOINTER_TO_SIZE(idle->data);
    ev_idle_stop(loop, idle);
}

/* The watchers' memory is there, and has been touched, before the watch starts. */
static void run_tasks(Pass *pass)
{
    struct ev_loop *loop = EV_DEFAULT;
    g_autofree uint32_t *ranks = draw_each(pass, 0, PRIORITY_COUNT - 1);
    g_autofree ev_idle *idles = g_new(ev_idle, pass->count);

    ev_set_userdata(loop, pass);
    for (size_t i = 0; i < pass->count; i++)
        idles[i].data = GSIZE_TO_POINTER(i);

    Watch watch = watch_start();
    for (size_t i = 0; i < pass->count; i++) {
        ev_idle_init(&idles[i], on_idle);
        ev_set_priority(&idles[i], EV_MAXPRI - (int)ranks[i]);
        ev_idle_start(loop, &idles[i]);
    }
    ev_run(loop, 0);
    watch_report(watch, "time", pass->count);
}

static void on_timer(struct ev_loop *loop G_GNUC_UNUSED, ev_timer *timer G_GNUC_UNUSED,
                     int events G_GNUC_UNUSED)
{
    g_error("a timer fired, though the loop never ran");
}

/* ev(3) recommends ev_timer_again() over a stop and a start. It also starts a stopped timer. */
static void start_all(const Pass *pass, ev_timer *timers, const uint32_t *timeouts)
{
    struct ev_loop *loop = EV_DEFAULT;

    for (size_t i = 0; i < pass->count; i++) {
        timers[i].repeat = timeouts[i] * 1e-3;
        ev_timer_again(loop, &timers[i]);
    }
}

static void add_time_left(Pass *pass, ev_timer *timers)
{
    for (size_t i = 0; i < pass->count; i++)
        pass->work += (uint64_t)(ev_timer_remaining(EV_DEFAULT, &timers[i]) * 1e3 + 0.25);
}

static void churn_timers(Pass *pass)
{
    struct ev_loop *loop = EV_DEFAULT;
    g_autofree uint32_t *first = draw_long_timeouts(pass), *second = draw_long_timeouts(pass);
    g_autofree ev_timer *timers = g_new(ev_timer, pass->count);

    for (size_t i = 0; i < pass->count; i++)
        ev_timer_init(&timers[i], on_timer, 0, 0);

    Watch watch = watch_start();
    start_all(pass, timers, first);
    watch_report(watch, "start", pass->count);
    add_time_left(pass, timers);

    watch = watch_start();
    start_all(pass, timers, second);
    watch_report(watch, "restart", pass->count);
    add_time_left(pass, timers);

    watch = watch_start();
    for (size_t i = 0; i < pass->count; i++)
        ev_timer_stop(loop, &timers[i]);
    watch_report(watch, "stop", pass->count);
    pass->work += ev_run(loop, EVRUN_NOWAIT) != 0;
}

int main(int argc, char **argv)
{
    static const Workload workloads[] = { { "tasks", run_tasks },
                                          { "timers", churn_timers },
                                          { 0 } };

    return side_main(argc, argv, workloads);
}
