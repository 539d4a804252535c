/* Tests each policy of a job: timeout, overlap, retry, jitter, after and on-failure. */

#include "jobs-rig.h"

/* Timeout and grace */

TEST(a_timeout_counts_for_each_attempt_from_its_start)
{
    rig_start(rig, "first: {at: startup, pool: p, with: {takes: 1m}}\n"
                   "a: {at: startup, pool: p, timeout: 5s, retry: 2, with: {takes: 6s}}\n"
                   "quick: {at: startup, timeout: 5s, with: {takes: 4s}}\n"
                   "/pools: {p: 1}");
    rig_pass(rig, "1h");
    ASSERT_TIMES("a", "1m-1m5s timeout, 1m15s-1m20s timeout");
    ASSERT_MESSAGES("a", "timed out after 5s, timed out after 5s");
    ASSERT_TIMES("quick", "0s-4s ok");
}

TEST(a_run_that_is_stopped_has_its_grace_and_no_more)
{
    rig_start(rig,
              "tidy: {at: startup, timeout: 5s, with: {takes: 1h, stop-takes: 3s}}\n"
              "slow: {at: startup, timeout: 5s, with: {takes: 1h, stop-takes: 1h}}\n"
              "short: {at: startup, timeout: 5s, grace: 2s, with: {takes: 1h, stop-takes: 3s}}");
    rig_pass(rig, "1m");
    ASSERT_TIMES("tidy", "0s-8s timeout");
    ASSERT_TIMES("slow", "0s-15s timeout");
    ASSERT_TIMES("short", "0s-7s timeout");
}

/* Overlap */

TEST(overlap_skips_by_default_and_consecutive_skips_are_one_record)
{
    rig_start(rig, "a: {every: 10s, with: {takes: 25s}}");
    rig_pass(rig, "50s");
    ASSERT_TIMES("a", "10s-35s ok, 20s skipped x2, 40s- running, 50s skipped");
}

TEST(under_queue_at_most_one_waits)
{
    rig_start(rig, "a: {every: 10s, overlap: queue, with: {takes: 24s}}");
    rig_pass(rig, "59s");
    ASSERT_STARTS("a", "10s, 34s, 58s");
    ASSERT_SLOTS("a", "00:00:10 ok, 00:00:20 ok, 00:00:30 skipped, 00:00:40 running, "
                      "00:00:50 skipped");
}

TEST(under_replace_the_new_run_starts_when_the_old_has_stopped)
{
    rig_start(rig,
              "a: {every: 10s, overlap: replace, retry: 5, with: {takes: 1h, stop-takes: 2s}}");
    rig_pass(rig, "35s");
    ASSERT_TIMES("a", "10s-22s cancelled, 22s-32s cancelled, 32s- running");
}

TEST(under_replace_a_run_that_still_waits_is_replaced_too)
{
    rig_start(rig, "a: {overlap: replace, with: {takes: 1m, stop-takes: 5s}}");
    for (int i = 0; i < 3; i++) {
        rig_trigger(rig, "a");
        rig_pass(rig, "1s");
    }
    rig_pass(rig, "2m");
    ASSERT_TIMES("a", "0s-6s cancelled, 2s cancelled, 6s-1m6s ok");
}

TEST(under_allow_runs_go_side_by_side)
{
    rig_start(rig, "a: {every: 10s, overlap: allow, with: {takes: 25s}}");
    rig_pass(rig, "36s");
    ASSERT_TIMES("a", "10s-35s ok, 20s- running, 30s- running");
}

TEST(a_trigger_obeys_overlap_and_says_how)
{
    static const struct {
        const char *job;
        RequestOutcome second, third;
        const char *times;
    } cases[] = {
        { "skip", REQUEST_SKIPPED, REQUEST_SKIPPED, "0s-5s ok, 0s skipped, 0s skipped" },
        { "queue", REQUEST_QUEUED, REQUEST_SKIPPED, "0s-5s ok, 5s-10s ok, 0s skipped" },
        { "replace", REQUEST_REPLACES, REQUEST_REPLACES,
          "0s-0s cancelled, 0s-0s cancelled, 0s-5s ok" },
        { "allow", REQUEST_STARTS, REQUEST_STARTS, "0s-5s ok, 0s-5s ok, 0s-5s ok" },
    };

    rig_start(rig, "skip: &job {with: {takes: 5s}}\n"
                   "queue: {<<: *job, overlap: queue}\n"
                   "replace: {<<: *job, overlap: replace}\n"
                   "allow: {<<: *job, overlap: allow}");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_assert_cmpint(rig_trigger(rig, cases[i].job), ==, REQUEST_STARTS);
        g_assert_cmpint(rig_trigger(rig, cases[i].job), ==, cases[i].second);
        g_assert_cmpint(rig_trigger(rig, cases[i].job), ==, cases[i].third);
    }
    rig_pass(rig, "1m");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        ASSERT_TIMES(cases[i].job, cases[i].times);
}

/* Retry */

TEST(there_is_one_attempt_by_default_and_then_waits_of_ten_seconds_doubled_up_to_an_hour)
{
    rig_start(rig, "once: {at: startup, with: {fails: 99}}\n"
                   "often: {at: startup, retry: 12, with: {fails: 99}}");
    rig_pass(rig, "1d");
    ASSERT_TIMES("once", "0s-0s failed");
    ASSERT_STARTS("often", "0s, 10s, 30s, 1m10s, 2m30s, 5m10s, 10m30s, 21m10s, 42m30s, 1h25m10s, "
                           "2h25m10s, 3h25m10s");
}

TEST(a_retry_waits_from_the_end_of_an_attempt_and_stops_at_success)
{
    rig_start(rig, "a: {every: 1h, retry: {attempts: 9, delay: 2s, backoff: 1.5, max-delay: 4s},\n"
                   "    delay: 0, with: {takes: 1s, fails: 3}}");
    rig_pass(rig, "1m");
    ASSERT_TIMES("a", "0s-1s failed, 3s-4s failed, 7s-8s failed, 12s-13s ok");
    ASSERT_CAUSES("a", "schedule, retry, retry, retry");
    ASSERT_SLOTS("a", "00:00 failed, 00:00 failed, 00:00 failed, 00:00 ok");
}

TEST(a_job_that_waits_to_retry_counts_as_running)
{
    rig_start(rig, "skip: &job {at: startup, retry: 2, with: {fails: 1}}\n"
                   "queue: {<<: *job, overlap: queue}\n"
                   "replace: {<<: *job, overlap: replace}");
    rig_pass(rig, "3s");
    rig_trigger(rig, "skip");
    rig_trigger(rig, "queue");
    rig_trigger(rig, "replace");
    rig_pass(rig, "1m");
    ASSERT_TIMES("skip", "0s-0s failed, 10s-10s ok, 3s skipped");
    ASSERT_MESSAGES("skip", "as rehearsed, -, run 4 is waiting to retry");
    ASSERT_TIMES("queue", "0s-0s failed, 10s-10s ok, 10s-10s failed, 20s-20s ok");
    ASSERT_TIMES("replace", "0s-0s failed, 3s cancelled, 3s-3s failed, 13s-13s ok");
}

TEST(a_queued_run_stays_behind_the_retries_of_the_one_before)
{
    rig_start(rig, "a: {at: startup, overlap: queue, retry: 2, with: {takes: 1s, fails: 1}}");
    rig_trigger(rig, "a");
    rig_pass(rig, "12.5s");
    ASSERT_TIMES("a", "0s-1s failed, 12s- running, 11s-12s ok");
}

TEST(a_retry_keeps_its_time_and_its_count_across_a_restart)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {retry: 3, with: {fails: 9}}");
    rig_trigger(rig, "a");
    rig_restart(rig, "4s", NULL);
    rig_pass(rig, "10s");
    rig_restart(rig, "1h", NULL);
    rig_pass(rig, "2m");
    ASSERT_STARTS("a", "0s, 10s, 1h14s");
}

TEST(a_cancel_rules_out_a_retry_even_during_the_grace_of_a_timeout)
{
    rig_start(rig, "a: {at: startup, timeout: 5s, retry: 3, on-failure: [page],\n"
                   "    with: {takes: 1h, stop-takes: 4s}}\n"
                   "page: {}");
    rig_pass(rig, "6s");
    rig_act(rig, ACTION_CANCEL, "a");
    rig_pass(rig, "1h");
    ASSERT_TIMES("a", "0s-9s cancelled");
    ASSERT_TIMES("page", "");
}

/* Jitter */

/* Checks that the job's `count` runs each began equally long after their hour. */
static RotaDuration steady_jitter(Rig *rig, const char *job, unsigned count)
{
    g_autoptr(GPtrArray) runs = rig_seen(rig, job);

    g_assert_cmpuint(runs->len, ==, count);
    RotaDuration jitter = ((Seen *)runs->pdata[0])->began % ROTA_HOUR;
    for (unsigned i = 0; i < count; i++)
        g_assert_cmpint(((Seen *)runs->pdata[i])->began % ROTA_HOUR, ==, jitter);
    return jitter;
}

TEST(jitter_spreads_jobs_over_its_range_and_each_keeps_its_own)
{
    enum { JOBS = 200, PARTS = 5 };
    g_autoptr(GString) file = g_string_new(NULL);
    unsigned in_part[PARTS] = { 0 };
    RotaDuration jitters[JOBS];

    for (int i = 0; i < JOBS; i++)
        g_string_append_printf(file, "job%d: {schedule: '@hourly', jitter: 5m}\n", i);
    rig_start(rig, file->str);
    rig_pass(rig, "90m");
    rig_reload(rig, g_string_prepend(file, "first: {}\n")->str);
    rig_pass(rig, "1h");
    for (size_t i = 0; i < JOBS; i++) {
        jitters[i] = steady_jitter(rig, rig->config->jobs[i + 1].name, 2);
        g_assert_cmpint(jitters[i], <, PARTS * ROTA_MINUTE);
        in_part[jitters[i] / ROTA_MINUTE]++;
    }
    for (int i = 0; i < PARTS; i++)
        g_assert_cmpuint(in_part[i], >, 0);

    rig_restart(rig, "0", NULL);
    rig_pass(rig, "1h");
    for (size_t i = 0; i < JOBS; i++)
        g_assert_cmpint(steady_jitter(rig, rig->config->jobs[i + 1].name, 1), ==, jitters[i]);
}

static void keep_jitter(const JobView *view, gpointer place)
{
    *(RotaDuration *)place = view->jitter;
}

TEST(jitter_belongs_to_the_store)
{
    RotaDuration first = 0, again = 0, elsewhere = 0;

    rig_keep_state(rig);
    rig_start(rig, "a: {every: 200w, jitter: 100w}");
    rig_view_jobs(rig, keep_jitter, &first);
    rig_restart(rig, "0", NULL);
    rig_view_jobs(rig, keep_jitter, &again);
    rig->folder[strlen(rig->folder) - 1] = '2';
    rig_restart(rig, "0", NULL);
    rig_view_jobs(rig, keep_jitter, &elsewhere);
    g_assert_cmpint(again, ==, first);
    g_assert_cmpint(elsewhere, !=, first);
}

/* After */

static void trigger_each_second(Rig *rig, const char *letters)
{
    for (; *letters; letters++) {
        rig_pass(rig, "1s");
        rig_trigger(rig, (char[]){ *letters, 0 });
    }
}

#define TWO_LEADERS "a: {}\nb: {}\nf: {after: [a, b]}"

TEST(leaders_without_slots_pair_by_their_newest_successes)
{
    rig_start(rig, TWO_LEADERS);
    trigger_each_second(rig, "aabbbaafba");
    ASSERT_STARTS("f", "3s, 6s, 8s, 9s");
    ASSERT_CAUSES("f", "after, after, trigger, after");
}

TEST(after_takes_no_failure_for_a_success_and_remembers_across_a_restart)
{
    rig_keep_state(rig);
    rig_start(rig, TWO_LEADERS);
    trigger_each_second(rig, "a");
    rig_break(rig, true);
    trigger_each_second(rig, "b");
    rig_break(rig, false);
    rig_restart(rig, "0", NULL);
    trigger_each_second(rig, "b");
    rig_restart(rig, "0", NULL);
    trigger_each_second(rig, "b");
    ASSERT_STARTS("f", "3s");
}

TEST(leaders_that_end_together_call_a_follower_once)
{
    rig_start(rig, "a: {every: 10s}\nb: {every: 10s}\nf: {after: [a, b], overlap: allow}");
    rig_pass(rig, "30s");
    ASSERT_TIMES("f", "10s-10s ok, 20s-20s ok, 30s-30s ok");
}

TEST(a_follower_obeys_its_overlap_and_its_pause)
{
    rig_start(rig, "a: {}\nf: {after: [a], overlap: skip, with: {takes: 1.5s}}");
    trigger_each_second(rig, "aa");
    rig_act(rig, ACTION_PAUSE, "f");
    trigger_each_second(rig, "af");
    ASSERT_TIMES("f", "1s-2s500ms ok, 2s skipped, 3s skipped, 4s- running");
}

/* On failure */

TEST(a_handler_is_called_for_each_kind_of_failure_and_for_nothing_else)
{
    rig_keep_state(rig);
    rig_start(rig, "fails: &job {on-failure: [page], with: {fails: 1}}\n"
                   "hangs: {<<: *job, timeout: 1s, with: {takes: 1h}}\n"
                   "long: {<<: *job, with: {takes: 1h}}\n"
                   "nightly: {<<: *job, schedule: '@daily'}\n"
                   "fine: {<<: *job, with: {}}\n"
                   "page: {}");
    rig_trigger(rig, "fails");
    rig_trigger(rig, "hangs");
    rig_trigger(rig, "fine");
    rig_trigger(rig, "long");
    rig_act(rig, ACTION_CANCEL, "long");
    rig_trigger(rig, "long");
    rig_trigger(rig, "long");
    rig_pass(rig, "2s");
    rig_restart(rig, "3d1h", NULL);
    ASSERT_CAUSES("page", "failure of fails failed, failure of hangs timeout, "
                          "failure of long interrupted, failure of nightly missed");
}

TEST(a_handler_is_told_of_the_last_attempt_alone)
{
    rig_start(rig, "a: {at: startup, retry: 2, on-failure: [page, mail], with: {fails: 2}}\n"
                   "b: {at: startup, retry: 2, on-failure: [page], with: {fails: 1}}\n"
                   "page: {}\nmail: {}");
    rig_pass(rig, "1m");
    ASSERT_STARTS("page", "10s");
    ASSERT_STARTS("mail", "10s");

    g_autoptr(GPtrArray) attempts = rig_seen(rig, "a");
    g_autoptr(GPtrArray) pages = rig_seen(rig, "page");
    News told = news_from_values(((Seen *)pages->pdata[0])->record->values);
    g_assert_cmpint(told.run, ==, ((Seen *)attempts->pdata[1])->record->id);
    g_assert_cmpstr(told.message, ==, "as rehearsed");
    g_assert_cmpstr(told.output, ==, "last words");
}

TEST(each_failure_gets_its_own_run_whatever_the_handlers_overlap)
{
    static const char *const handlers[] = { "skip", "queue", "replace" };

    rig_start(rig, "a: {on-failure: [skip, queue, replace], with: {fails: 1}}\n"
                   "skip: &job {with: {takes: 9s}}\n"
                   "queue: {<<: *job, overlap: queue}\n"
                   "replace: {<<: *job, overlap: replace}\n"
                   "/max-running: 12");
    trigger_each_second(rig, "aaa");
    rig_pass(rig, "1m");
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++)
        ASSERT_TIMES(handlers[i], "1s-10s ok, 2s-11s ok, 3s-12s ok");
}

TEST(a_trigger_does_not_replace_a_handlers_run)
{
    rig_start(rig, "a: {on-failure: [p], with: {fails: 1}}\n"
                   "p: {overlap: replace, with: {takes: 9s}}");
    trigger_each_second(rig, "ap");
    rig_pass(rig, "1m");
    ASSERT_TIMES("p", "1s-10s ok, 10s-19s ok");
}

TEST(notify_change_tells_of_the_first_failure_and_of_recovery)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {notify: change, on-failure: [page]}\n"
                   "page: {with: {fails-if: never}}");
    trigger_each_second(rig, "a");
    rig_break(rig, true);
    trigger_each_second(rig, "aa");
    rig_restart(rig, "0", NULL);
    trigger_each_second(rig, "a");
    rig_break(rig, false);
    trigger_each_second(rig, "aa");
    rig_break(rig, true);
    trigger_each_second(rig, "a");
    ASSERT_STARTS("page", "2s, 5s, 7s");
    ASSERT_CAUSES("page", "failure of a failed, recovery of a ok, failure of a failed");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("policies", a_timeout_counts_for_each_attempt_from_its_start);
    ADD("policies", a_run_that_is_stopped_has_its_grace_and_no_more);
    ADD("policies", overlap_skips_by_default_and_consecutive_skips_are_one_record);
    ADD("policies", under_queue_at_most_one_waits);
    ADD("policies", under_replace_the_new_run_starts_when_the_old_has_stopped);
    ADD("policies", under_replace_a_run_that_still_waits_is_replaced_too);
    ADD("policies", under_allow_runs_go_side_by_side);
    ADD("policies", a_trigger_obeys_overlap_and_says_how);
    ADD("policies",
        there_is_one_attempt_by_default_and_then_waits_of_ten_seconds_doubled_up_to_an_hour);
    ADD("policies", a_retry_waits_from_the_end_of_an_attempt_and_stops_at_success);
    ADD("policies", a_job_that_waits_to_retry_counts_as_running);
    ADD("policies", a_queued_run_stays_behind_the_retries_of_the_one_before);
    ADD("policies", a_retry_keeps_its_time_and_its_count_across_a_restart);
    ADD("policies", a_cancel_rules_out_a_retry_even_during_the_grace_of_a_timeout);
    ADD("policies", jitter_spreads_jobs_over_its_range_and_each_keeps_its_own);
    ADD("policies", jitter_belongs_to_the_store);
    ADD("policies", leaders_without_slots_pair_by_their_newest_successes);
    ADD("policies", after_takes_no_failure_for_a_success_and_remembers_across_a_restart);
    ADD("policies", leaders_that_end_together_call_a_follower_once);
    ADD("policies", a_follower_obeys_its_overlap_and_its_pause);
    ADD("policies", a_handler_is_called_for_each_kind_of_failure_and_for_nothing_else);
    ADD("policies", a_handler_is_told_of_the_last_attempt_alone);
    ADD("policies", each_failure_gets_its_own_run_whatever_the_handlers_overlap);
    ADD("policies", a_trigger_does_not_replace_a_handlers_run);
    ADD("policies", notify_change_tells_of_the_first_failure_and_of_recovery);
    return g_test_run();
}
