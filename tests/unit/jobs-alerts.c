/* Tests that the news of a failure reaches its handlers. */

#include "jobs-rig.h"

#define WATCHED                                                                                    \
    "a: {every: 10s, notify: change, on-failure: [mail, page], with: {fails-if: broken}}\n"
#define SOUND "{with: {fails-if: never}}"
#define FAULTY "{with: {fails: 1}}"

TEST(notify_change_calls_a_handler_that_failed_until_it_succeeds_and_no_other)
{
    rig_keep_state(rig);
    rig_start(rig, WATCHED "mail: " FAULTY "\npage: " SOUND);
    rig_break(rig, true);
    rig_pass(rig, "25s");
    rig_restart(rig, "0", WATCHED "mail: " SOUND "\npage: " SOUND);
    rig_pass(rig, "30s");
    ASSERT_TIMES("mail", "10s-10s failed, 20s-20s failed, 30s-30s ok");
    ASSERT_TIMES("page", "10s-10s ok");
}

TEST(the_same_goes_for_the_news_of_a_recovery)
{
    rig_start(rig, WATCHED "mail: " SOUND "\npage: " SOUND);
    rig_break(rig, true);
    rig_pass(rig, "15s");
    rig_break(rig, false);
    rig_reload(rig, WATCHED "mail: " FAULTY "\npage: " SOUND);
    rig_pass(rig, "10s");
    rig_reload(rig, WATCHED "mail: " SOUND "\npage: " SOUND);
    rig_pass(rig, "30s");
    ASSERT_TIMES("mail", "10s-10s ok, 20s-20s failed, 30s-30s ok");
    ASSERT_CAUSES("mail", "failure of a failed, recovery of a ok, recovery of a ok");
}

TEST(a_handler_that_was_paused_or_cancelled_is_called_again)
{
    rig_start(rig, WATCHED "mail: " SOUND "\npage: {with: {takes: 1s, fails-if: never}}");
    rig_act(rig, ACTION_PAUSE, "mail");
    rig_break(rig, true);
    rig_pass(rig, "10s");
    rig_act(rig, ACTION_CANCEL, "page");
    rig_pass(rig, "15s");
    rig_act(rig, ACTION_RESUME, "mail");
    rig_pass(rig, "30s");
    ASSERT_TIMES("mail", "10s skipped, 30s-30s ok");
    ASSERT_TIMES("page", "10s-10s cancelled, 20s-21s ok");
}

TEST(a_handler_that_is_still_at_it_is_not_called_again)
{
    rig_start(rig, WATCHED
              "mail: {with: {takes: 25s, fails-if: never}}\n"
              "page: {retry: {attempts: 2, delay: 25s}, with: {fails: 1, fails-if: never}}");
    rig_break(rig, true);
    rig_pass(rig, "1m");
    ASSERT_TIMES("mail", "10s-35s ok");
    ASSERT_TIMES("page", "10s-10s failed, 35s-35s ok");
}

TEST(handlers_run_during_a_drain_and_the_daemon_waits_for_them)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {at: startup, on-failure: [page], with: {takes: 5s, fails: 1}}\n"
                   "page: {with: {takes: 5s, saves: yes}}");
    rig_begin_stop(rig, "1m");
    rig_pass(rig, "9s");
    g_assert_false(rig->has_stopped);
    rig_pass(rig, "1s");
    g_assert_true(rig->has_stopped);
    ASSERT_TIMES("page", "5s-10s ok");
}

TEST(so_do_their_retries_while_the_drain_lasts)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {at: startup, on-failure: [page], with: {fails: 1}}\n"
                   "long: {at: startup, with: {takes: 15s}}\n"
                   "page: {retry: 3, with: {fails: 2}}");
    rig_begin_stop(rig, "1m");
    rig_pass(rig, "15s");
    g_assert_true(rig->has_stopped);
    rig_restart(rig, "0", "page: {retry: 3, with: {fails: 2}}");
    rig_pass(rig, "20s");
    ASSERT_TIMES("page", "0s-0s failed, 10s-10s failed, 30s-30s ok");
}

TEST(a_handler_that_a_stop_cuts_off_gets_one_more_attempt)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {on-failure: [page], with: {fails: 1}}\npage: {with: {takes: 1h}}");
    rig_trigger(rig, "a");
    for (int i = 0; i < 3; i++) {
        rig_restart(rig, "0", NULL);
        rig_pass(rig, "15s");
    }
    ASSERT_TIMES("page", "0s-0s interrupted, 10s-15s interrupted");
    ASSERT_CAUSES("page", "failure of a failed, retry of a failed");
}

TEST(a_retry_of_news_that_is_out_of_date_is_dropped)
{
    rig_start(rig, WATCHED
              "mail: {retry: {attempts: 2, delay: 15s}, with: {fails: 1, fails-if: never}}\n"
              "page: " SOUND);
    rig_break(rig, true);
    rig_pass(rig, "15s");
    rig_break(rig, false);
    rig_pass(rig, "45s");
    ASSERT_TIMES("mail", "10s-10s failed, 20s cancelled, 20s-20s failed, 35s-35s ok");
    ASSERT_CAUSES("mail",
                  "failure of a failed, retry of a failed, recovery of a ok, retry of a ok");
}

TEST(news_that_arrives_after_newer_news_is_corrected)
{
    rig_start(rig, WATCHED "mail: {with: {takes: 15s, fails-if: never}}\npage: " SOUND);
    rig_break(rig, true);
    rig_pass(rig, "15s");
    rig_break(rig, false);
    rig_reload(rig, WATCHED "mail: " SOUND "\npage: " SOUND);
    rig_pass(rig, "45s");
    ASSERT_TIMES("mail", "10s-25s ok, 20s-20s ok, 30s-30s ok");
    ASSERT_CAUSES("mail", "failure of a failed, recovery of a ok, recovery of a ok");
}

TEST(a_failure_whose_retry_is_replaced_is_told)
{
    rig_start(rig,
              "a: {every: 5s, overlap: replace, retry: 2, on-failure: [page], with: {fails: 9}}\n"
              "page: {}");
    rig_pass(rig, "16s");
    ASSERT_STARTS("page", "10s, 15s");
    ASSERT_CAUSES("page", "failure of a failed, failure of a failed");
}

TEST(a_handler_that_is_added_to_a_failing_job_is_told_once)
{
    rig_start(rig, "a: {every: 10s}");
    rig_break(rig, true);
    rig_pass(rig, "15s");
    rig_reload(rig, WATCHED "mail: " SOUND "\npage: " SOUND);
    rig_pass(rig, "45s");
    ASSERT_TIMES("mail", "20s-20s ok");
}

#define HALF_HOURLY(keys) "a: {schedule: '*/30 * * * *', on-failure: page, " keys "}\npage: " SOUND

TEST(a_run_does_not_hang_before_three_times_the_longest_success)
{
    rig_start(rig, HALF_HOURLY("with: {takes: 29m}"));
    rig_pass(rig, "59m30s");
    rig_reload(rig, HALF_HOURLY("with: {takes: 2h}"));
    rig_pass(rig, "1h45m");
    ASSERT_SLOTS("a", "00:30 ok, 01:00 running, 01:30 skipped x2, 02:30 missed");
}

TEST(warn_after_none_lets_a_run_last)
{
    rig_start(rig, HALF_HOURLY("warn-after: none, with: {takes: 3h}"));
    rig_pass(rig, "2h5m");
    ASSERT_SLOTS("a", "00:30 running, 01:00 skipped x3");
    ASSERT_CAUSES("page", "");
}

TEST(a_hung_run_that_holds_up_slots_which_keep_makes_its_job_late)
{
    rig_start(rig, HALF_HOURLY("catch-up: all, with: {takes: 3h}"));
    rig_pass(rig, "2h5m");
    ASSERT_CAUSES("page", "late of a late");
    ASSERT_SLOTS("page", "01:30 ok");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("alerts", notify_change_calls_a_handler_that_failed_until_it_succeeds_and_no_other);
    ADD("alerts", the_same_goes_for_the_news_of_a_recovery);
    ADD("alerts", a_handler_that_was_paused_or_cancelled_is_called_again);
    ADD("alerts", a_handler_that_is_still_at_it_is_not_called_again);
    ADD("alerts", handlers_run_during_a_drain_and_the_daemon_waits_for_them);
    ADD("alerts", so_do_their_retries_while_the_drain_lasts);
    ADD("alerts", a_handler_that_a_stop_cuts_off_gets_one_more_attempt);
    ADD("alerts", a_retry_of_news_that_is_out_of_date_is_dropped);
    ADD("alerts", news_that_arrives_after_newer_news_is_corrected);
    ADD("alerts", a_failure_whose_retry_is_replaced_is_told);
    ADD("alerts", a_handler_that_is_added_to_a_failing_job_is_told_once);
    ADD("hung", a_run_does_not_hang_before_three_times_the_longest_success);
    ADD("hung", warn_after_none_lets_a_run_last);
    ADD("hung", a_hung_run_that_holds_up_slots_which_keep_makes_its_job_late);
    return g_test_run();
}
