/* rota's side of the benchmark, through the public header alone. */

#include <rota/rota.h>

#include "side.h"

/* The current pass's. A callback's own argument is taken by its index. */
static uint64_t *work;

/* One for all passes, as a program has. */
static RotaScheduler *scheduler;

/* Tasks */

static RotaNext add_index(RotaScheduler *self G_GNUC_UNUSED, gpointer index)
{
    *work += GPOINTER_TO_SIZE(index);
    return rota_task_done();
}

static void run_tasks(Pass *pass)
{
    g_autofree uint32_t *ranks = draw_each(pass, 0, PRIORITY_COUNT - 1);
    Watch watch = watch_start();

    work = &pass->work;
    for (size_t i = 0; i < pass->count; i++)
        rota_task_add(scheduler, (RotaPriority)(ROTA_PRIORITY_IMMEDIATE + (int)ranks[i]), add_index,
                      GSIZE_TO_POINTER(i));
    rota_scheduler_run(scheduler);
    watch_report(watch, "time", pass->count);
}

static void weigh_tasks(Pass *pass)
{
    double before = heap_bytes();

    work = &pass->work;
    for (size_t i = 0; i < pass->count; i++)
        rota_task_add(scheduler, ROTA_PRIORITY_NORMAL, add_index, GSIZE_TO_POINTER(i));
    report("bytes", (heap_bytes() - before) / (double)pass->count);
    rota_scheduler_run(scheduler);
}

static RotaNext count_on(RotaScheduler *self G_GNUC_UNUSED, gpointer data)
{
    Pass *pass = data;

    return ++pass->work < pass->count ? rota_task_continue(count_on) : rota_task_done();
}

static RotaNext count_on_after_loop(RotaScheduler *self, gpointer data)
{
    Pass *pass = data;

    rota_scheduler_request_yield(self);
    return ++pass->work < pass->count ? rota_task_continue(count_on_after_loop) : rota_task_done();
}

static void time_steps(Pass *pass, RotaTaskFunc step)
{
    Watch watch = watch_start();

    rota_task_add(scheduler, ROTA_PRIORITY_NORMAL, step, pass);
    rota_scheduler_run(scheduler);
    watch_report(watch, "time", pass->count);
}

static void resume_in_slice(Pass *pass)
{
    time_steps(pass, count_on);
}

static void resume_through_loop(Pass *pass)
{
    time_steps(pass, count_on_after_loop);
}

/* Timers */

static void on_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer index)
{
    *work += GPOINTER_TO_SIZE(index);
}

static RotaTimer *make_timers(Pass *pass)
{
    RotaTimer *timers = g_new(RotaTimer, pass->count);

    work = &pass->work;
    for (size_t i = 0; i < pass->count; i++)
        rota_timer_init(&timers[i], scheduler, on_timer, GSIZE_TO_POINTER(i));
    rota_scheduler_update_now(scheduler);
    return timers;
}

static void start_all(const Pass *pass, RotaTimer *timers, const uint32_t *timeouts)
{
    for (size_t i = 0; i < pass->count; i++)
        rota_timer_start(&timers[i], timeouts[i] * ROTA_MILLISECOND, 0);
}

static void stop_all(const Pass *pass, RotaTimer *timers)
{
    for (size_t i = 0; i < pass->count; i++)
        rota_timer_stop(&timers[i]);
}

static void add_time_left(Pass *pass, const RotaTimer *timers)
{
    for (size_t i = 0; i < pass->count; i++)
        pass->work += (uint64_t)(rota_timer_time_left(&timers[i]) / ROTA_MILLISECOND);
}

static void churn_timers(Pass *pass)
{
    g_autofree uint32_t *first = draw_long_timeouts(pass), *second = draw_long_timeouts(pass);
    g_autofree RotaTimer *timers = make_timers(pass);
    Watch watch = watch_start();

    start_all(pass, timers, first);
    watch_report(watch, "start", pass->count);
    add_time_left(pass, timers);

    watch = watch_start();
    start_all(pass, timers, second);
    watch_report(watch, "restart", pass->count);
    add_time_left(pass, timers);

    watch = watch_start();
    stop_all(pass, timers);
    watch_report(watch, "stop", pass->count);
    pass->work += rota_scheduler_is_alive(scheduler);
}

static void expire_timers(Pass *pass)
{
    g_autofree uint32_t *timeouts = draw_short_timeouts(pass);
    g_autofree RotaTimer *timers = make_timers(pass);

    start_all(pass, timers, timeouts);

    Watch watch = watch_start();
    rota_scheduler_run(scheduler);
    watch_report(watch, "time", pass->count);
}

static void weigh_timers(Pass *pass)
{
    g_autofree uint32_t *timeouts = draw_long_timeouts(pass);
    g_autofree RotaTimer *timers = make_timers(pass);
    double before = heap_bytes();

    start_all(pass, timers, timeouts);
    report("bytes", sizeof *timers + (heap_bytes() - before) / (double)pass->count);
    add_time_left(pass, timers);
    stop_all(pass, timers);
}

static void on_tick(RotaTimer *timer G_GNUC_UNUSED, gpointer ticks)
{
    ticks_note(ticks);
}

static void tick(Pass *pass)
{
    Ticks ticks = ticks_start(rota_scheduler_update_now(scheduler));
    RotaTimer timer;

    rota_timer_init(&timer, scheduler, on_tick, &ticks);
    rota_timer_start(&timer, TICK_PERIOD, TICK_PERIOD);
    while (ticks.lateness->len < pass->count)
        g_main_context_iteration(NULL, true);
    rota_timer_stop(&timer);
    ticks_report(&ticks, pass);
}

/* Cron expressions. The arguments are a zone, then the expressions. */

enum { START_OF_2027 = 1798761600, SECONDS_A_YEAR = 365 * 86400 };

static RotaSchedule *parse(const char *expression, const char *zone)
{
    g_autoptr(GError) error = NULL;
    RotaSchedule *schedule = rota_schedule_parse(expression, zone, &error);

    if (!schedule)
        g_error("%s: %s", expression, error->message);
    return schedule;
}

static void time_parsing(const Pass *pass, const char *zone, char **expressions)
{
    Watch watch = watch_start();

    for (size_t done = 0; done < pass->count;)
        for (char **next = expressions; *next && done < pass->count; next++, done++)
            rota_schedule_unref(parse(*next, zone));
    watch_report(watch, "parse", pass->count);
}

static void time_next(Pass *pass, const GPtrArray *schedules)
{
    g_autofree uint32_t *after = draw_each(pass, START_OF_2027, START_OF_2027 + SECONDS_A_YEAR - 1);
    Watch watch = watch_start();

    for (size_t done = 0; done < pass->count;) {
        for (size_t i = 0; i < schedules->len && done < pass->count; i++, done++) {
            RotaInstant next = rota_schedule_next(schedules->pdata[i], after[done] * ROTA_SECOND);
            pass->work += (uint64_t)(next / ROTA_SECOND);
        }
    }
    watch_report(watch, "next", pass->count);
}

static void read_cron(Pass *pass)
{
    g_autoptr(GPtrArray) schedules =
        g_ptr_array_new_with_free_func((GDestroyNotify)rota_schedule_unref);
    const char *zone = pass->arguments[0];
    char **expressions = pass->arguments + 1;

    for (char **next = expressions; *next; next++)
        g_ptr_array_add(schedules, parse(*next, zone));
    time_parsing(pass, zone, expressions);
    time_next(pass, schedules);
}

/* Entries that are due every second. The argument is how often each is to fire. */

enum { LATENESS_STEP = 50000, LATENESS_STEPS = 10 * SECOND / LATENESS_STEP };

static struct {
    uint32_t wanted;
    uint32_t *by_entry;
    uint32_t by_lateness[LATENESS_STEPS];
} firings;

static void on_entry(RotaEntryId id G_GNUC_UNUSED, RotaInstant due, gpointer index)
{
    int64_t step = (read_clock(CLOCK_REALTIME) - due) / LATENESS_STEP;

    if (firings.by_entry[GPOINTER_TO_SIZE(index)]++ >= firings.wanted)
        return;
    firings.by_lateness[CLAMP(step, 0, LATENESS_STEPS - 1)]++;
    ++*work;
}

static double p99_of_firings(uint64_t total)
{
    size_t step = 0;

    for (uint64_t seen = 0; seen * 100 < total * 99; step++)
        seen += firings.by_lateness[step];
    return (double)step * LATENESS_STEP;
}

static RotaCalendar *fill_calendar(const Pass *pass)
{
    RotaCalendar *calendar = rota_calendar_new(scheduler, "UTC", NULL);
    double before = heap_bytes();
    Watch watch = watch_start();

    for (size_t i = 0; i < pass->count; i++)
        rota_calendar_add(calendar, "* * * * * *", ROTA_ENTRY_DEFAULT, on_entry,
                          GSIZE_TO_POINTER(i), NULL, NULL);
    watch_report(watch, "add", pass->count);
    report("bytes", (heap_bytes() - before) / (double)pass->count);
    return calendar;
}

static void fire_entries(Pass *pass)
{
    g_autofree uint32_t *by_entry = g_new0(uint32_t, pass->count);
    g_autoptr(RotaCalendar) calendar = fill_calendar(pass);
    int64_t processor = read_clock(CLOCK_PROCESS_CPUTIME_ID);

    work = &pass->work;
    firings.wanted = (uint32_t)g_ascii_strtoull(pass->arguments[0], NULL, 10);
    firings.by_entry = by_entry;
    rota_calendar_start(calendar);
    while (pass->work < pass->count * firings.wanted)
        g_main_context_iteration(NULL, true);
    report("cpu", (double)(read_clock(CLOCK_PROCESS_CPUTIME_ID) - processor) / (double)pass->work);
    report("p99", p99_of_firings(pass->work));
    report("resident", peak_resident_bytes());
}

int main(int argc, char **argv)
{
    static const Workload workloads[] = {
        { "tasks", run_tasks },
        { "task-memory", weigh_tasks },
        { "resume", resume_in_slice },
        { "resume-loop", resume_through_loop },
        { "timers", churn_timers },
        { "expire", expire_timers },
        { "timer-memory", weigh_timers },
        { "tick", tick },
        { "cron", read_cron },
        { "entries", fire_entries },
        { 0 },
    };
    g_autoptr(RotaScheduler) owned = scheduler = rota_scheduler_new(NULL, NULL);

    return side_main(argc, argv, workloads);
}
