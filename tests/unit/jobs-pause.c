/* Tests what a pause, or `enabled: false`, holds back. */

#include "jobs-rig.h"

#define HOG "hog: {at: startup, pool: p, with: {takes: 10s}}\n/pools: {p: 1}"

TEST(a_pause_holds_back_a_retry_until_the_job_is_resumed)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {retry: 2, with: {fails: 1}}\nb: {retry: 2, with: {fails: 1}}");
    rig_trigger(rig, "a");
    rig_trigger(rig, "b");
    rig_act(rig, ACTION_PAUSE, "a");
    rig_act(rig, ACTION_PAUSE, "b");
    rig_pass(rig, "5s");
    rig_act(rig, ACTION_RESUME, "b");
    rig_pass(rig, "10s");
    rig_restart(rig, "1h", NULL);
    rig_pass(rig, "5s");
    rig_act(rig, ACTION_RESUME, "a");
    ASSERT_STARTS("a", "0s, 1h20s");
    ASSERT_STARTS("b", "0s, 10s");
}

TEST(it_holds_the_retry_of_a_run_that_was_going)
{
    rig_start(rig, "a: {at: startup, retry: 2, with: {takes: 5s, fails: 1}}");
    rig_act(rig, ACTION_PAUSE, "a");
    rig_pass(rig, "1m");
    ASSERT_TIMES("a", "0s-5s failed");
}

TEST(it_holds_a_run_that_waits_for_its_pool_and_no_restart_makes_that_missed)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {every: 1d, delay: 1s, pool: p}\n" HOG);
    rig_pass(rig, "2s");
    rig_act(rig, ACTION_PAUSE, "a");
    rig_pass(rig, "10s");
    rig_restart(rig, "1h", "a: {every: 1d, delay: 1s}");
    ASSERT_STARTS("a", "");
    rig_act(rig, ACTION_RESUME, "a");
    ASSERT_SLOTS("a", "00:00:01 ok");
}

TEST(disabling_holds_them_too)
{
#define QUEUED "a: {every: 4s, overlap: queue, with: {takes: 10s}"
    rig_start(rig, QUEUED "}");
    rig_pass(rig, "9s");
    rig_reload(rig, QUEUED ", enabled: no}");
    rig_pass(rig, "20s");
    rig_reload(rig, QUEUED "}");
    ASSERT_STARTS("a", "4s, 29s");
}

TEST(a_triggered_run_that_waits_is_not_held)
{
    rig_start(rig, "a: {pool: p}\n" HOG);
    rig_trigger(rig, "a");
    rig_act(rig, ACTION_PAUSE, "a");
    rig_pass(rig, "1m");
    ASSERT_STARTS("a", "10s");
}

TEST(a_trigger_of_a_paused_job_has_its_retries)
{
    rig_start(rig, "a: {retry: 2, with: {fails: 1}}");
    rig_act(rig, ACTION_PAUSE, "a");
    rig_trigger(rig, "a");
    rig_pass(rig, "1m");
    ASSERT_TIMES("a", "0s-0s failed, 10s-10s ok");
}

TEST(a_trigger_replaces_a_held_run_that_is_in_its_way)
{
    rig_start(rig, "a: {at: startup, retry: 2, with: {fails: 1}}");
    rig_act(rig, ACTION_PAUSE, "a");
    rig_pass(rig, "1m");
    g_assert_cmpint(rig_trigger(rig, "a"), ==, REQUEST_STARTS);
    ASSERT_TIMES("a", "0s-0s failed, 1m cancelled, 1m-1m failed");
    ASSERT_MESSAGES("a", "as rehearsed, replaced by run 3, as rehearsed");
}

TEST(a_queued_trigger_does_not_wait_behind_a_held_retry)
{
    rig_start(rig,
              "early: &job {at: startup, overlap: queue, retry: 2, with: {takes: 2s, fails: 1}}\n"
              "late: *job");
    rig_trigger(rig, "early");
    rig_trigger(rig, "late");
    rig_act(rig, ACTION_PAUSE, "early");
    rig_pass(rig, "3s");
    rig_act(rig, ACTION_PAUSE, "late");
    ASSERT_STARTS("early", "0s, 2s");
    ASSERT_STARTS("late", "0s, 3s");
}

TEST(a_cancel_drops_the_slots_that_are_yet_to_be_caught_up)
{
    rig_start(rig, "a: {every: 1h, catch-up: all, with: {takes: 1m}}");
    rig_suspend(rig, "4h10m");
    rig_act(rig, ACTION_CANCEL, "a");
    rig_pass(rig, "55m");
    ASSERT_SLOTS("a", "01:00 cancelled, 02:00 skipped x3, 05:00 ok");
}

TEST(a_pause_keeps_the_slots_that_were_owed_before_it_and_skips_its_own)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {every: 1h, catch-up: all, with: {takes: 5s}}");
    rig_suspend(rig, "4h10m");
    rig_act(rig, ACTION_PAUSE, "a");
    rig_act(rig, ACTION_RESUME, "a");
    rig_act(rig, ACTION_PAUSE, "a");
    rig_suspend(rig, "2h");
    rig_act(rig, ACTION_RESUME, "a");
    rig_restart(rig, "1h", NULL);
    rig_pass(rig, "30s");
    ASSERT_SLOTS("a",
                 "01:00 ok, 02:00 interrupted, 03:00 ok, 04:00 ok, 05:00 skipped x2, 07:00 ok");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("pause", a_pause_holds_back_a_retry_until_the_job_is_resumed);
    ADD("pause", it_holds_the_retry_of_a_run_that_was_going);
    ADD("pause", it_holds_a_run_that_waits_for_its_pool_and_no_restart_makes_that_missed);
    ADD("pause", disabling_holds_them_too);
    ADD("pause", a_triggered_run_that_waits_is_not_held);
    ADD("pause", a_trigger_of_a_paused_job_has_its_retries);
    ADD("pause", a_trigger_replaces_a_held_run_that_is_in_its_way);
    ADD("pause", a_queued_trigger_does_not_wait_behind_a_held_retry);
    ADD("pause", a_cancel_drops_the_slots_that_are_yet_to_be_caught_up);
    ADD("pause", a_pause_keeps_the_slots_that_were_owed_before_it_and_skips_its_own);
    return g_test_run();
}
