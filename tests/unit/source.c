/* The scheduler on the real clocks, in a main context that is not the default one. */

#include <pthread.h>
#include <sys/resource.h>

#include "journal.h"
#include "lib/base/time.h"

static GMainContext *context;
static int polls;

static int count_polls(GPollFD *fds, guint count, int timeout)
{
    polls++;
    return g_poll(fds, count, timeout);
}

/* Replaces the virtual scheduler. The real one holds the only reference to the context. */
static void use_real_clocks(void)
{
    context = g_main_context_new();
    g_main_context_set_poll_func(context, count_polls);
    rota_scheduler_free(sched);
    sched = rota_scheduler_new(context, NULL);
    g_main_context_unref(context);

    /* Attaching a source may leave a wake-up pending. */
    g_main_context_iteration(context, false);
    polls = 0;
}

static void attach(GSource *source, GSourceFunc func, gpointer data)
{
    g_source_set_priority(source, G_PRIORITY_DEFAULT);
    g_source_set_callback(source, func, data, NULL);
    g_source_attach(source, context);
    g_source_unref(source);
}

static void record_uptime(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    *(RotaUptime *)data = rota_clock_uptime();
}

static void record_wall(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    *(RotaInstant *)data = rota_clock_wall();
}

static void test_tasks_run_on_their_own_context_alone(void)
{
    use_real_clocks();
    rota_task_add(sched, ROTA_PRIORITY_LOW, note_step, "low");
    rota_task_add(sched, ROTA_PRIORITY_HIGH, note_step, "high");
    g_assert_false(g_main_context_iteration(NULL, false));
    assert_journal("");
    rota_scheduler_run(sched);
    assert_journal("high low");
}

static void test_no_timer_fires_early_and_run_ends_with_the_last(void)
{
    RotaTimer interval, wall, unreferenced;
    RotaUptime uptime = 0, unused = 0;
    RotaInstant instant = 0, due = rota_clock_wall() + 30 * MS;

    use_real_clocks();
    RotaUptime began = rota_scheduler_now(sched);
    rota_timer_init(&interval, sched, record_uptime, &uptime);
    rota_timer_init(&wall, sched, record_wall, &instant);
    rota_timer_init(&unreferenced, sched, record_uptime, &unused);
    rota_timer_start(&interval, 10 * MS, 0);
    rota_timer_start_at(&wall, due);
    rota_timer_start(&unreferenced, ROTA_HOUR, 0);
    rota_timer_unref(&unreferenced);
    rota_scheduler_run(sched);
    rota_timer_stop(&unreferenced);
    g_assert_cmpint(uptime, >=, began + 10 * MS);
    g_assert_cmpint(instant, >=, due);
}

/* The deadlines lie beyond the wheel's first level, and the early ones are taken away. */
static void test_the_loop_wakes_only_when_something_is_due(void)
{
    RotaTimer postponed, stopped, wall;
    int64_t time;

    use_real_clocks();
    rota_timer_init(&postponed, sched, record_uptime, &time);
    rota_timer_init(&stopped, sched, record_uptime, &time);
    rota_timer_init(&wall, sched, record_wall, &time);
    rota_timer_start(&postponed, 20 * MS, 0);
    rota_timer_start(&stopped, 100 * MS, 0);
    rota_timer_start(&postponed, 200 * MS, 0);
    rota_timer_stop(&stopped);
    rota_scheduler_run(sched);
    g_assert_cmpint(polls, ==, 1);

    rota_timer_start_at(&wall, rota_clock_wall() + 200 * MS);
    rota_scheduler_run(sched);
    g_assert_cmpint(polls, ==, 2);
}

static RotaNext spin_for_ever(RotaScheduler *scheduler, gpointer data G_GNUC_UNUSED)
{
    note("slice");
    while (!rota_task_should_yield(scheduler))
        continue;
    return rota_task_continue(spin_for_ever);
}

static gboolean note_source(gpointer data G_GNUC_UNUSED)
{
    note("other");
    return G_SOURCE_CONTINUE;
}

static void test_other_sources_run_after_every_slice(void)
{
    use_real_clocks();
    rota_task_add(sched, ROTA_PRIORITY_IMMEDIATE, spin_for_ever, NULL);
    attach(g_idle_source_new(), note_source, NULL);
    for (int i = 0; i < 3; i++)
        g_main_context_iteration(context, true);
    assert_journal("slice other slice other slice other");
}

static gboolean check_cached_time(gpointer data)
{
    RotaUptime *asleep_until = data;

    g_assert_cmpint(rota_scheduler_now(sched), >=, *asleep_until);
    *asleep_until = 0;
    return G_SOURCE_REMOVE;
}

static void test_another_source_never_sees_a_time_from_before_the_sleep(void)
{
    use_real_clocks();
    RotaUptime asleep_until = rota_scheduler_now(sched) + 15 * MS;
    GSource *timeout = g_timeout_source_new(20);

    attach(g_source_ref(timeout), check_cached_time, &asleep_until);
    g_source_set_priority(timeout, G_PRIORITY_HIGH);
    g_source_unref(timeout);
    while (asleep_until)
        g_main_context_iteration(context, true);
}

static gboolean set_flag(gpointer flag)
{
    *(bool *)flag = true;
    return G_SOURCE_REMOVE;
}

static RotaNext iterate_inside(RotaScheduler *scheduler, gpointer word)
{
    bool has_waited = false;

    polls = 0;
    rota_task_add(scheduler, ROTA_PRIORITY_IMMEDIATE, note_step, "inner");
    attach(g_timeout_source_new(30), set_flag, &has_waited);
    while (!has_waited)
        g_main_context_iteration(context, true);
    g_assert_cmpint(polls, <, 10);
    return note_step(scheduler, word);
}

/* The delay leaves the scheduler's descriptor readable during the step. */
static void test_a_step_that_iterates_the_context_neither_reenters_nor_spins(void)
{
    use_real_clocks();
    rota_task_add_full(sched, ROTA_PRIORITY_NORMAL, MS, ROTA_TIMEOUT_DEFAULT, ROTA_TASK_DEFAULT,
                       iterate_inside, "outer", NULL);
    rota_scheduler_run(sched);
    assert_journal("outer inner");
}

static gboolean stay_ready(gpointer data G_GNUC_UNUSED)
{
    return G_SOURCE_CONTINUE;
}

static void test_timers_of_both_clocks_fire_in_a_loop_that_never_sleeps(void)
{
    RotaTimer by_uptime, by_wall;
    int64_t uptime = 0, wall = 0;

    use_real_clocks();
    attach(g_idle_source_new(), stay_ready, NULL);
    rota_timer_init(&by_uptime, sched, record_uptime, &uptime);
    rota_timer_init(&by_wall, sched, record_wall, &wall);

    RotaUptime uptime_due = rota_scheduler_now(sched) + 5 * MS;
    RotaInstant wall_due = rota_clock_wall() + 10 * MS;
    rota_timer_start(&by_uptime, 5 * MS, 0);
    rota_timer_start_at(&by_wall, wall_due);
    rota_scheduler_run(sched);
    g_assert_cmpint(uptime, >=, uptime_due);
    g_assert_cmpint(wall, >=, wall_due);
}

/* Its data is the time just before its last step returned. */
static RotaNext check_time_after_work(RotaScheduler *scheduler, gpointer data)
{
    RotaUptime *returned = data;
    bool is_first = *returned == 0;

    g_assert_cmpint(rota_scheduler_now(scheduler), >=, *returned - 1000);
    g_assert_cmpint(rota_scheduler_now(scheduler), <=, rota_clock_uptime());
    for (RotaUptime until = rota_clock_uptime() + 3000; *returned < until;)
        *returned = rota_clock_uptime();
    return is_first ? rota_task_continue(check_time_after_work) : rota_task_done();
}

static void test_the_cached_time_follows_steps_to_a_microsecond(void)
{
    RotaUptime returned = 0;

    use_real_clocks();
    for (int i = 0; i < 100; i++)
        rota_task_add(sched, ROTA_PRIORITY_NORMAL, check_time_after_work, &returned);
    rota_scheduler_run(sched);
}

enum { POSTS = 20000 };

static int received;

static void receive(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer number)
{
    g_assert_cmpint(GPOINTER_TO_INT(number), ==, received++);
}

static gpointer post_many(gpointer scheduler)
{
    for (int i = 0; i < POSTS; i++)
        rota_scheduler_post(scheduler, receive, GINT_TO_POINTER(i));
    return NULL;
}

static void test_posts_from_a_thread_wake_the_loop_and_keep_their_order(void)
{
    pthread_t thread;

    use_real_clocks();
    g_assert_cmpint(pthread_create(&thread, NULL, post_many, sched), ==, 0);
    while (received < POSTS)
        g_main_context_iteration(context, true);
    pthread_join(thread, NULL);
}

static void test_a_lack_of_descriptors_is_an_error(void)
{
    g_autoptr(GError) error = NULL;
    struct rlimit limit;

    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
    RotaScheduler *scheduler = rota_scheduler_new(NULL, &error);
    setrlimit(RLIMIT_NOFILE, &limit);
    g_assert_null(scheduler);
    g_assert_error(error, ROTA_ERROR, ROTA_ERROR_FAILED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST("source", tasks_run_on_their_own_context_alone);
    ADD_TEST("source", no_timer_fires_early_and_run_ends_with_the_last);
    ADD_TEST("source", the_loop_wakes_only_when_something_is_due);
    ADD_TEST("source", other_sources_run_after_every_slice);
    ADD_TEST("source", another_source_never_sees_a_time_from_before_the_sleep);
    ADD_TEST("source", a_step_that_iterates_the_context_neither_reenters_nor_spins);
    ADD_TEST("source", timers_of_both_clocks_fire_in_a_loop_that_never_sleeps);
    ADD_TEST("source", the_cached_time_follows_steps_to_a_microsecond);
    ADD_TEST("source", posts_from_a_thread_wake_the_loop_and_keep_their_order);
    ADD_TEST("source", a_lack_of_descriptors_is_an_error);
    return g_test_run();
}
