/* libuv's side of the benchmark: timers. */

#include <uv.h>

#include "side.h"

static void on_timer(uv_timer_t *timer)
{
    Pass *pass = timer->loop->data;

    pass->work += GPOINTER_TO_SIZE(timer->data);
}

static uv_timer_t *make_timers(Pass *pass)
{
    uv_timer_t *timers = g_new(uv_timer_t, pass->count);

    uv_default_loop()->data = pass;
    for (size_t i = 0; i < pass->count; i++) {
        uv_timer_init(uv_default_loop(), &timers[i]);
        timers[i].data = GSIZE_TO_POINTER(i);
    }
    uv_update_time(uv_default_loop());
    return timers;
}

static void free_timers(const Pass *pass, uv_timer_t *timers)
{
    for (size_t i = 0; i < pass->count; i++)
        uv_close((uv_handle_t *)&timers[i], NULL);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    g_free(timers);
}

static void start_all(const Pass *pass, uv_timer_t *timers, const uint32_t *timeouts)
{
    for (size_t i = 0; i < pass->count; i++)
        uv_timer_start(&timers[i], on_timer, timeouts[i], 0);
}

static void add_time_left(Pass *pass, const uv_timer_t *timers)
{
    for (size_t i = 0; i < pass->count; i++)
        pass->work += uv_timer_get_due_in(&timers[i]);
}

static void churn_timers(Pass *pass)
{
    g_autofree uint32_t *first = draw_long_timeouts(pass), *second = draw_long_timeouts(pass);
    uv_timer_t *timers = make_timers(pass);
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
        uv_timer_stop(&timers[i]);
    watch_report(watch, "stop", pass->count);
    pass->work += uv_loop_alive(uv_default_loop()) != 0;
    free_timers(pass, timers);
}

static void expire_timers(Pass *pass)
{
    g_autofree uint32_t *timeouts = draw_short_timeouts(pass);
    uv_timer_t *timers = make_timers(pass);

    start_all(pass, timers, timeouts);

    Watch watch = watch_start();
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    watch_report(watch, "time", pass->count);
    free_timers(pass, timers);
}

static void weigh_timers(Pass *pass)
{
    g_autofree uint32_t *timeouts = draw_long_timeouts(pass);
    uv_timer_t *timers = make_timers(pass);
    double before = heap_bytes();

    start_all(pass, timers, timeouts);
    report("bytes", sizeof *timers + (heap_bytes() - before) / (double)pass->count);
    add_time_left(pass, timers);
    free_timers(pass, timers);
}

int main(int argc, char **argv)
{
    static const Workload workloads[] = {
        { "timers", churn_timers },
        { "expire", expire_timers },
        { "timer-memory", weigh_timers },
        { 0 },
    };

    return side_main(argc, argv, workloads);
}
