/* Tests how jobs share the main loop, and the places in pools. */

#include "jobs-rig.h"

#define SLICE (5 * ROTA_MILLISECOND)

static RotaDuration computed_by(Rig *rig, const char *job)
{
    g_autoptr(GPtrArray) runs = rig_seen(rig, job);

    g_assert_cmpuint(runs->len, ==, 1);
    return ((Seen *)runs->pdata[0])->computed;
}

/* For longer than any timeout, past which a task that kept its expiration would outrank all. */
static void assert_beat_keeps_time(Rig *rig)
{
    rig_pass(rig, "20.01s");

    g_autoptr(GPtrArray) beats = rig_seen(rig, "beat");
    g_assert_cmpuint(beats->len, ==, 400);
    for (unsigned i = 0; i < beats->len; i++) {
        const Seen *beat = beats->pdata[i];
        RotaDuration delay = beat->stepped - 50 * ROTA_MILLISECOND * (i + 1);

        g_assert_cmpint(beat->record->status, ==, ROTA_STATUS_OK);
        g_assert_cmpint(delay, >=, 0);
        g_assert_cmpint(delay, <=, SLICE);
    }
}

TEST(a_high_job_starts_within_a_slice_beside_one_that_computes_without_end)
{
    rig_start(rig, "long: {at: startup, with: {computes: yes}}\n"
                   "beat: {every: 50ms, priority: high}");
    assert_beat_keeps_time(rig);
    g_assert_cmpint(computed_by(rig, "long"), >=, 20 * ROTA_SECOND);
}

TEST(two_long_jobs_of_one_priority_share_the_processor_evenly)
{
    rig_start(rig, "one: {at: startup, with: {computes: yes}}\n"
                   "two: {at: startup, with: {computes: yes}}");
    for (int i = 0; i < 20; i++) {
        rig_pass(rig, "1s");

        RotaDuration lead = computed_by(rig, "one") - computed_by(rig, "two");
        g_assert_cmpint(ABS(lead), <=, 2 * SLICE);
    }
    g_assert_cmpint(computed_by(rig, "one"), >, 9 * ROTA_SECOND);
}

TEST(they_still_do_while_a_high_job_keeps_its_time_between_them)
{
    rig_start(rig, "one: {at: startup, with: {computes: yes}}\n"
                   "two: {at: startup, with: {computes: yes}}\n"
                   "beat: {every: 50ms, priority: high}");
    assert_beat_keeps_time(rig);
    g_assert_cmpfloat_with_epsilon((double)computed_by(rig, "one") / ROTA_SECOND, 10, 0.2);
    g_assert_cmpfloat_with_epsilon((double)computed_by(rig, "two") / ROTA_SECOND, 10, 0.2);
}

TEST(a_timeout_stops_a_job_that_computes_without_end)
{
    rig_start(rig, "long: {at: startup, timeout: 1s, priority: idle, with: {computes: yes}}");
    rig_pass(rig, "2s");
    ASSERT_SLOTS("long", "00:00 timeout");
    g_assert_cmpint(computed_by(rig, "long"), <=, ROTA_SECOND + SLICE);
}

TEST(a_pool_holds_back_its_own_jobs_and_no_others)
{
    rig_start(rig, "a: {at: startup, pool: db, with: {takes: 10s}}\n"
                   "b: {at: startup, pool: db, with: {takes: 20s}}\n"
                   "c: {at: startup, pool: db, with: {takes: 20s}}\n"
                   "free: {at: startup}\n"
                   "/pools: {db: 2}");
    rig_pass(rig, "1m");
    ASSERT_TIMES("a", "0s-10s ok");
    ASSERT_TIMES("b", "0s-20s ok");
    ASSERT_TIMES("c", "10s-30s ok");
    ASSERT_TIMES("free", "0s-0s ok");
}

TEST(max_running_admits_the_most_urgent_first)
{
    rig_start(rig, "low: {at: startup, priority: low, with: {takes: 1s}}\n"
                   "normal: {at: startup, with: {takes: 1s}}\n"
                   "high: {at: startup, priority: high, with: {takes: 1s}}\n"
                   "/max-running: 1");
    rig_pass(rig, "1m");
    ASSERT_STARTS("high", "0s");
    ASSERT_STARTS("normal", "1s");
    ASSERT_STARTS("low", "2s");
}

TEST(a_file_without_max_running_gets_the_daemons_own)
{
    rig_start(rig, "a: &job {at: startup, with: {takes: 5s}}\n"
                   "b: *job\nc: *job\nd: *job\ne: *job\nf: *job\ng: *job\nh: *job\ni: *job");
    rig_pass(rig, "1m");
    ASSERT_STARTS("h", "0s");
    ASSERT_STARTS("i", "5s");
}

/* It expires at 10s, and the flood's run of 10s is the first to expire later. */
TEST(a_low_job_gets_into_a_pool_that_a_high_one_floods)
{
    rig_start(rig, "flood: {every: 1s, delay: 0, priority: high, overlap: allow, pool: p,\n"
                   "        with: {takes: 2s}}\n"
                   "low: {at: startup, priority: low, pool: p}\n"
                   "/pools: {p: 1}");
    rig_pass(rig, "1m");
    ASSERT_TIMES("low", "20s-20s ok");
}

TEST(a_place_that_a_cancelled_run_waited_for_goes_to_the_next)
{
    rig_start(rig, "a: {at: startup, pool: p, with: {takes: 10s}}\n"
                   "b: {at: startup, pool: p}\n"
                   "c: {at: startup, pool: p}\n"
                   "/pools: {p: 1}");
    rig_pass(rig, "3s");
    g_assert_cmpuint(rig_act(rig, ACTION_CANCEL, "b").cancelled, ==, 1);
    rig_pass(rig, "1m");
    ASSERT_TIMES("b", "3s cancelled");
    ASSERT_TIMES("c", "10s-10s ok");
}

TEST(a_job_that_waits_to_retry_leaves_its_place)
{
    rig_start(rig, "a: {at: startup, pool: p, retry: 2, with: {takes: 1s, fails: 1}}\n"
                   "b: {at: startup, pool: p, with: {takes: 15s}}\n"
                   "/pools: {p: 1}");
    rig_pass(rig, "1m");
    ASSERT_TIMES("b", "1s-16s ok");
    ASSERT_TIMES("a", "0s-1s failed, 16s-17s ok");
}

TEST(a_reload_that_changes_a_limit_counts_the_runs_that_are_going)
{
#define CROWD "a: {overlap: allow, pool: p, with: {takes: 10s}}\n"
    rig_start(rig, CROWD "/pools: {p: 1}");
    for (int i = 0; i < 4; i++)
        rig_trigger(rig, "a");
    rig_pass(rig, "2s");
    rig_reload(rig, CROWD "/pools: {p: 2}");
    rig_pass(rig, "2s");
    rig_reload(rig, CROWD "/pools: {p: 1}");
    rig_pass(rig, "1m");
    ASSERT_STARTS("a", "0s, 2s, 12s, 22s");
}

/* The last quarter of max-running */

TEST(a_handler_that_hangs_leaves_a_quarter_to_the_other_jobs)
{
    rig_start(rig, "probe: {every: 1s, on-failure: [page], with: {fails: 1}}\n"
                   "page: {with: {takes: 1h}}\n"
                   "backup: {every: 20s, with: {takes: 5s}}");
    rig_pass(rig, "50s");
    ASSERT_STARTS("page", "1s, 2s, 3s, 4s, 5s, 6s");
    ASSERT_TIMES("backup", "20s-25s ok, 40s-45s ok");
}

TEST(so_do_runs_that_overlap)
{
    rig_start(rig, "crowd: {every: 1s, overlap: allow, priority: high, with: {takes: 1h}}\n"
                   "backup: {every: 20s}\n"
                   "/max-running: 2");
    rig_pass(rig, "50s");
    ASSERT_STARTS("crowd", "1s");
    ASSERT_STARTS("backup", "20s, 40s");
}

TEST(a_job_whose_runs_have_ended_may_use_that_quarter_again)
{
    rig_start(rig, "hog: {overlap: allow, with: {takes: 1h}}\n"
                   "a: {overlap: allow, with: {takes: 5s}}\n"
                   "/max-running: 8");
    for (int i = 0; i < 7; i++)
        rig_trigger(rig, "hog");
    for (int i = 0; i < 3; i++)
        rig_trigger(rig, "a");
    rig_pass(rig, "1m");
    ASSERT_STARTS("a", "0s, 5s, 10s");
}

TEST(a_run_that_the_quarter_keeps_out_leaves_its_pool_to_the_next)
{
    rig_start(rig, "short: {pool: p, with: {takes: 5s}}\n"
                   "crowd: {pool: p, overlap: allow, with: {takes: 1h}}\n"
                   "last: {pool: p}\n"
                   "/pools: {p: 2}\n/max-running: 2");
    rig_trigger(rig, "short");
    rig_trigger(rig, "crowd");
    rig_trigger(rig, "crowd");
    rig_trigger(rig, "last");
    rig_pass(rig, "1m");
    ASSERT_STARTS("last", "5s");
}

static void count_open(const JobView *view, gpointer count)
{
    *(size_t *)count = view->run_count;
}

static size_t open_runs(Rig *rig, const char *job)
{
    size_t count = 0;

    g_assert_true(jobs_view(rig->jobs, job, count_open, &count, NULL));
    return count;
}

TEST(no_more_than_1000_runs_wait_and_the_rest_are_on_record)
{
    rig_start(rig, "a: {every: 1s, overlap: allow, with: {takes: 1d}}");
    rig_pass(rig, "1100s");
    g_assert_cmpuint(open_runs(rig, "a"), ==, 6 + 1000);
    g_assert_true(g_str_has_suffix(rig_tell(rig, "a", TELL_SLOTS), "00:16:47 skipped x94"));
    g_assert_true(
        g_str_has_suffix(rig_tell(rig, "a", TELL_MESSAGES), "1000 runs are waiting already"));
}

TEST(a_handler_that_one_job_floods_still_hears_of_another)
{
    rig_start(rig, "probe: {every: 1s, on-failure: [page], with: {fails: 1}}\n"
                   "backup: {on-failure: [page], with: {fails: 1}}\n"
                   "page: {with: {takes: 1d}}");
    rig_pass(rig, "1100s");
    g_assert_cmpuint(open_runs(rig, "page"), ==, 6 + 1000);
    g_assert_true(g_str_has_suffix(rig_tell(rig, "page", TELL_MESSAGES),
                                   "not told of run 2199 of probe: 1000 runs are waiting already"));
    rig_trigger(rig, "backup");
    g_assert_cmpuint(open_runs(rig, "page"), ==, 6 + 1000 + 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("sharing", a_high_job_starts_within_a_slice_beside_one_that_computes_without_end);
    ADD("sharing", two_long_jobs_of_one_priority_share_the_processor_evenly);
    ADD("sharing", they_still_do_while_a_high_job_keeps_its_time_between_them);
    ADD("sharing", a_timeout_stops_a_job_that_computes_without_end);
    ADD("sharing", a_pool_holds_back_its_own_jobs_and_no_others);
    ADD("sharing", max_running_admits_the_most_urgent_first);
    ADD("sharing", a_file_without_max_running_gets_the_daemons_own);
    ADD("sharing", a_low_job_gets_into_a_pool_that_a_high_one_floods);
    ADD("sharing", a_place_that_a_cancelled_run_waited_for_goes_to_the_next);
    ADD("sharing", a_job_that_waits_to_retry_leaves_its_place);
    ADD("sharing", a_reload_that_changes_a_limit_counts_the_runs_that_are_going);
    ADD("sharing", a_handler_that_hangs_leaves_a_quarter_to_the_other_jobs);
    ADD("sharing", so_do_runs_that_overlap);
    ADD("sharing", a_job_whose_runs_have_ended_may_use_that_quarter_again);
    ADD("sharing", a_run_that_the_quarter_keeps_out_leaves_its_pool_to_the_next);
    ADD("sharing", no_more_than_1000_runs_wait_and_the_rest_are_on_record);
    ADD("sharing", a_handler_that_one_job_floods_still_hears_of_another);
    return g_test_run();
}
