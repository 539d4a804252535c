/* Tests what becomes of runs when the daemon reloads, stops or loses its store. */

#include <sqlite3.h>

#include "jobs-rig.h"

/* Reload */

TEST(a_reload_says_what_changed_and_leaves_the_rest_their_timers_and_runs)
{
#define KEPT "kept: {every: 10s, retry: {attempts: 2, delay: 3s}, with: {takes: 2s, fails: 1}}\n"
    rig_start(rig, KEPT "edited: {}\ngone: {}");
    rig_pass(rig, "1s");
    g_assert_cmpstr(rig_reload(rig, "new: {}\nedited: {grace: 1s}\n" KEPT), ==,
                    "+new ~edited -gone");
    for (int i = 0; i < 20; i++) {
        rig_pass(rig, "1s");
        g_assert_cmpstr(rig_reload(rig, NULL), ==, "");
    }
    ASSERT_TIMES("kept", "10s-12s failed, 15s-17s ok, 20s- running");
}

TEST(a_changed_job_finishes_its_run_as_it_began_it)
{
    rig_start(rig, "a: {every: 10s, timeout: 20s, with: {takes: 15s}}");
    rig_pass(rig, "11s");
    rig_reload(rig, "a: {every: 10s, timeout: 2s, with: {takes: 5s}}");
    rig_pass(rig, "25s");
    ASSERT_TIMES("a", "10s-25s ok, 20s skipped, 30s-32s timeout");
}

TEST(a_removed_job_finishes_its_run_and_starts_no_other)
{
    rig_start(rig, "a: {every: 10s, overlap: queue, retry: 3, on-failure: [page],\n"
                   "    with: {takes: 15s, fails: 1}}\n"
                   "page: {}");
    rig_pass(rig, "21s");
    rig_reload(rig, "page: {}");
    rig_pass(rig, "1m");
    ASSERT_TIMES("a", "10s-25s failed, 21s cancelled");
    ASSERT_STARTS("page", "25s");
    g_assert_false(jobs_view(rig->jobs, "a", NULL, NULL, NULL));
}

TEST(a_job_that_returns_does_not_overlap_the_run_it_left)
{
    rig_start(rig, "a: {at: startup, with: {takes: 15s}}");
    rig_reload(rig, "b: {}");
    rig_reload(rig, "a: {every: 10s}");
    rig_pass(rig, "20s");
    ASSERT_TIMES("a", "0s-15s ok, 10s skipped, 20s-20s ok");
}

TEST(a_waiting_run_moves_to_its_jobs_new_pool)
{
#define HOG "hog: {at: startup, pool: p, with: {takes: 1h}}\n"
    rig_start(rig, HOG "a: {at: startup, pool: p}\n/pools: {p: 1}");
    rig_pass(rig, "5s");
    rig_reload(rig, HOG "a: {at: startup, pool: q}\n/pools: {p: 1, q: 1}");
    ASSERT_TIMES("a", "5s-5s ok");
}

static char *many_jobs(const char *first, unsigned from)
{
    GString *jobs = g_string_new(first);

    for (unsigned i = from; i < 3000; i++)
        g_string_append_printf(jobs, "\njob%u: {schedule: '* * * * *'}", i);
    return g_string_free(jobs, FALSE);
}

static void assert_spec_is_in_force(const JobView *view, gpointer config)
{
    g_assert_true(view->spec == config_find_job(config, view->spec->name, NULL));
}

TEST(a_large_file_changes_at_once_and_the_rest_follows_even_through_a_second_reload)
{
    g_autofree char *first = many_jobs("a: {}", 0);
    g_autofree char *second = many_jobs("b: {after: job2999}", 1);
    g_autofree char *third = many_jobs("c: {after: job2998}\nb: {after: job2999}", 2);

    rig_start(rig, first);
    rig_pass(rig, "30s");
    rig_load(rig, second);
    job_changes_free(jobs_apply(rig->jobs, rig->config, NULL));
    g_assert_true(jobs_view(rig->jobs, "job2999", assert_spec_is_in_force, rig->config, NULL));
    g_assert_cmpstr(rig_reload(rig, third), ==, "+c -job1");
    rig_view_jobs(rig, assert_spec_is_in_force, rig->config);
    rig_pass(rig, "31s");
    ASSERT_STARTS("job0", "");
    ASSERT_STARTS("job1", "");
    ASSERT_STARTS("job2000", "1m");
    ASSERT_STARTS("b", "1m");
    ASSERT_STARTS("c", "1m");
}

TEST(startup_runs_with_each_daemon_and_boot_with_the_first_and_neither_with_a_reload)
{
#define AT_START "startup: {at: startup}\nboot: {at: boot}\n"
    rig_keep_state(rig);
    rig_start(rig, AT_START);
    rig_reload(rig, AT_START "added: {at: boot}");
    rig_restart(rig, "1m", NULL);
    rig->boot++;
    rig_restart(rig, "1m", NULL);
    ASSERT_STARTS("startup", "0s, 1m, 2m");
    ASSERT_STARTS("boot", "0s, 2m");
    ASSERT_STARTS("added", "2m");
}

TEST(a_boot_run_that_a_stop_interrupts_starts_again_until_it_has_ended)
{
    rig_keep_state(rig);
    rig_start(rig, "server: {at: boot, with: {takes: 1h}}\n"
                   "retried: {at: boot, retry: {attempts: 5, delay: 1s}, with: {takes: 1h}}");
    rig_pass(rig, "1m");
    rig_restart(rig, "1m", NULL);
    rig_pass(rig, "1m");
    rig_restart(rig, "1m", NULL);
    rig_pass(rig, "2h");
    rig_restart(rig, "1m", NULL);
    rig_pass(rig, "1m");
    ASSERT_STARTS("server", "0s, 2m, 4m");
    ASSERT_STARTS("retried", "0s, 2m, 4m");
}

/* Stopping */

TEST(a_drain_starts_nothing_and_ends_with_the_last_run)
{
    rig_start(rig, "a: {at: startup, with: {takes: 20s}}\n"
                   "f: {after: [a]}\n"
                   "tick: {every: 4s}");
    rig_pass(rig, "5s");
    rig_begin_stop(rig, "1m");
    rig_pass(rig, "14.999s");
    g_assert_false(rig->has_stopped);
    rig_pass(rig, "1ms");
    g_assert_true(rig->has_stopped);
    ASSERT_TIMES("a", "0s-20s ok");
    ASSERT_TIMES("f", "20s cancelled");
    ASSERT_STARTS("tick", "4s");
}

TEST(after_the_drain_runs_are_stopped_within_their_grace)
{
    rig_start(rig, "a: {at: startup, retry: 3, with: {takes: 1h, stop-takes: 1h}}\n"
                   "b: {at: startup, timeout: 30s, with: {takes: 1h}}");
    rig_begin_stop(rig, "1m");
    rig_pass(rig, "70s");
    g_assert_true(rig->has_stopped);
    ASSERT_TIMES("a", "0s-1m10s interrupted");
    ASSERT_TIMES("b", "0s-30s timeout");
}

TEST(a_second_request_can_shorten_the_drain_but_not_lengthen_it)
{
    rig_start(rig, "a: {at: startup, with: {takes: 1h}}");
    rig_begin_stop(rig, "1m");
    rig_begin_stop(rig, "20s");
    rig_begin_stop(rig, "40s");
    rig_pass(rig, "1m");
    ASSERT_TIMES("a", "0s-20s interrupted");
}

TEST(what_waits_at_a_stop_starts_with_the_next_daemon)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {pool: p, with: {takes: 5s}}\n"
                   "b: {pool: p}\n"
                   "f: {after: [a]}\n"
                   "stale: {every: 1h, delay: 1s, pool: p}\n"
                   "/pools: {p: 1}");
    rig_trigger(rig, "a");
    rig_trigger(rig, "b");
    rig_pass(rig, "1s");
    rig_begin_stop(rig, "1m");
    rig_pass(rig, "4s");
    rig_restart(rig, "10m", NULL);
    ASSERT_TIMES("b", "10m5s-10m5s ok");
    ASSERT_TIMES("f", "10m5s-10m5s ok");
    ASSERT_SLOTS("stale", "00:00:01 missed");
}

TEST(a_run_with_a_checkpoint_is_not_kept_through_the_drain_and_goes_on_later)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {with: {takes: 20s, saves: yes}}");
    rig_trigger(rig, "a");
    rig_pass(rig, "5s");
    rig_begin_stop(rig, "1m");
    g_assert_true(rig->has_stopped);
    rig_restart(rig, "5s", NULL);
    rig_pass(rig, "20s");
    ASSERT_TIMES("a", "0s-5s interrupted, 10s-30s ok");
    ASSERT_CAUSES("a", "trigger, resume");
}

/* The store */

/* Returns the first value of the last statement, or 0. */
static int run_sql(const Rig *rig, const char *sql)
{
    g_autofree char *path = g_build_filename(rig->folder, "state.db", NULL);
    sqlite3 *database;
    char **table;
    int rows;

    sqlite3_open(path, &database);
    sqlite3_busy_timeout(database, 60000);
    g_assert_cmpint(sqlite3_get_table(database, sql, &table, &rows, NULL, NULL), ==, SQLITE_OK);

    int value = rows ? (int)g_ascii_strtoll(table[1], NULL, 10) : 0;
    sqlite3_free_table(table);
    sqlite3_close(database);
    return value;
}

/* Has the end of a run take as long as a large output can. */
static void dawdle(const RotaEvent *event, gpointer rig)
{
    if (event->kind == ROTA_EVENT_PRINTED)
        rota_virtual_spend(((Rig *)rig)->scheduler, 50 * ROTA_MILLISECOND);
}

static void ignore_history(GPtrArray *runs G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED,
                           gpointer is_answered)
{
    *(bool *)is_answered = true;
}

/* Reading the history writes all that came before. */
static void await_disk(Rig *rig)
{
    int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    bool is_answered = false;

    store_read(rig->store, &(HistoryQuery){ .limit = 1 }, ignore_history, &is_answered);
    for (; !is_answered; g_usleep(100)) {
        g_assert_cmpint(g_get_monotonic_time(), <, deadline);
        rig_settle(rig);
    }
}

/* The database refuses the handler's claim, so whatever shares its transaction is not on disk. The
 * run ends just as the store means to write, 100 ms after the start that it has yet to record. */
TEST(the_end_of_a_run_lands_with_the_claims_that_it_sets_off_or_not_at_all)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {priority: immediate, on-failure: [page], with: {takes: 100ms, fails: 1}}\n"
                   "page: {with: {takes: 1h}}");
    rig_pass(rig, "1s");
    await_disk(rig);
    run_sql(rig, "CREATE TRIGGER refuse BEFORE INSERT ON open_runs WHEN new.job = 'page' "
                 "BEGIN SELECT raise(FAIL, 'refused'); END");
    rota_events_listen(rig->events, dawdle, rig);
    rig_trigger(rig, "a");
    rig_pass(rig, "150ms");
    ASSERT_CAUSES("page", "failure of a failed");
    g_assert_nonnull(store_trouble(rig->store));
    g_assert_cmpint(run_sql(rig, "SELECT count(*) FROM runs WHERE job = 'a'"), ==, 0);

    run_sql(rig, "DROP TRIGGER refuse");
    rig_stop(rig);
    g_assert_cmpint(run_sql(rig, "SELECT count(*) FROM runs"), ==, 2);
}

/* A long drain */

#define LONG_RUN "vacuum: {at: startup, pool: p, with: {takes: 5m}}\n/pools: {p: 1}"

TEST(a_drain_is_no_downtime_for_a_run_that_waits)
{
    rig_keep_state(rig);
    rig_start(rig, "dump: {every: 1d, delay: 2s, pool: p}\n" LONG_RUN);
    rig_pass(rig, "3s");
    rig_begin_stop(rig, "1h");
    rig_pass(rig, "297s");
    rig_restart(rig, "42ms", "dump: {every: 1d, delay: 2s}");
    ASSERT_SLOTS("dump", "00:00:02 ok");
}

TEST(nor_for_a_slot_that_comes_during_it)
{
    rig_keep_state(rig);
    rig_start(rig, "dump: {schedule: '1 0 * * *'}\n" LONG_RUN);
    rig_begin_stop(rig, "1h");
    rig_pass(rig, "5m");
    ASSERT_STARTS("dump", "");
    rig_restart(rig, "42ms", NULL);
    ASSERT_SLOTS("dump", "00:01 ok");
}

TEST(a_frequent_job_misses_nothing_either_and_raises_no_alert)
{
    rig_keep_state(rig);
    rig_start(rig, "tick: {every: 1m, on-failure: [page]}\npage: {}\n" LONG_RUN);
    rig_begin_stop(rig, "1h");
    rig_pass(rig, "5m");
    rig_restart(rig, "42ms", NULL);
    ASSERT_SLOTS("tick", "00:01 ok, 00:02 skipped x4");
    ASSERT_TIMES("page", "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("lifetime", a_reload_says_what_changed_and_leaves_the_rest_their_timers_and_runs);
    ADD("lifetime", a_large_file_changes_at_once_and_the_rest_follows_even_through_a_second_reload);
    ADD("lifetime", a_changed_job_finishes_its_run_as_it_began_it);
    ADD("lifetime", a_removed_job_finishes_its_run_and_starts_no_other);
    ADD("lifetime", a_job_that_returns_does_not_overlap_the_run_it_left);
    ADD("lifetime", a_waiting_run_moves_to_its_jobs_new_pool);
    ADD("lifetime",
        startup_runs_with_each_daemon_and_boot_with_the_first_and_neither_with_a_reload);
    ADD("lifetime", a_boot_run_that_a_stop_interrupts_starts_again_until_it_has_ended);
    ADD("lifetime", a_drain_starts_nothing_and_ends_with_the_last_run);
    ADD("lifetime", after_the_drain_runs_are_stopped_within_their_grace);
    ADD("lifetime", a_second_request_can_shorten_the_drain_but_not_lengthen_it);
    ADD("lifetime", what_waits_at_a_stop_starts_with_the_next_daemon);
    ADD("lifetime", a_run_with_a_checkpoint_is_not_kept_through_the_drain_and_goes_on_later);
    ADD("lifetime", the_end_of_a_run_lands_with_the_claims_that_it_sets_off_or_not_at_all);
    ADD("lifetime", a_drain_is_no_downtime_for_a_run_that_waits);
    ADD("lifetime", nor_for_a_slot_that_comes_during_it);
    ADD("lifetime", a_frequent_job_misses_nothing_either_and_raises_no_alert);
    return g_test_run();
}
