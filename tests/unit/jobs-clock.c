/* Tests how intervals and schedules keep time when the clock is set or a zone shifts. */

#include "jobs-rig.h"

#define FIXED_AND_WILD                                                                             \
    "fixed: {schedule: '30 2 * * *'}\n"                                                            \
    "wild: {schedule: '30 * * * *'}\n"

/* Intervals */

TEST(an_interval_first_runs_after_one_interval_or_after_its_delay)
{
    rig_pass(rig, "3s");
    rig_start(rig, "plain: {every: 10s}\n"
                   "soon: {every: 10s, delay: 0}\n"
                   "late: {every: 10s, delay: 25s}");
    rig_pass(rig, "35s");
    ASSERT_STARTS("plain", "13s, 23s, 33s");
    ASSERT_STARTS("soon", "3s, 13s, 23s, 33s");
    ASSERT_STARTS("late", "28s, 38s");
}

TEST(an_interval_keeps_its_grid_whatever_a_run_took)
{
    rig_start(rig, "slow: {every: 10s, with: {takes: 13s}}");
    rig_pass(rig, "50s");
    ASSERT_TIMES("slow", "10s-23s ok, 20s skipped, 30s-43s ok, 40s skipped, 50s- running");
}

TEST(an_interval_does_not_drift_though_every_waking_is_late)
{
    rig_start(rig, "a: {every: 1s}");
    rig_suspend(rig, "7ms");
    for (int i = 0; i < 1000; i++)
        rig_suspend(rig, "1s");
    rig_pass(rig, "993ms");

    g_autoptr(GPtrArray) runs = rig_seen(rig, "a");
    g_assert_cmpuint(runs->len, ==, 1001);
    g_assert_cmpint(((Seen *)runs->pdata[1000])->began, ==, 1001 * ROTA_SECOND);
}

TEST(an_interval_ignores_clock_steps_of_any_size)
{
    static const char *const steps[] = { "00:10:30",   "00:19:50",   "02:00",     "01:00",
                                         "2031-01-01", "1970-01-01", "2027-01-05" };

    rig_start(rig, "a: {every: 25m, catch-up: all}\n"
                   "b: {at: startup, delay: 65m}");
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        rig_pass(rig, "10m");
        rig_set_clock(rig, steps[i]);
    }
    rig_pass(rig, "10m");
    ASSERT_TIMES("a", "25m-25m ok, 50m-50m ok, 1h15m-1h15m ok");
    ASSERT_STARTS("b", "1h5m");
}

TEST(an_interval_counts_a_suspend)
{
    rig_start(rig, "a: {every: 1h}");
    rig_suspend(rig, "40m");
    rig_pass(rig, "30m");
    rig_suspend(rig, "2h");
    rig_pass(rig, "1h");
    ASSERT_TIMES("a", "1h-1h ok, 3h10m missed x2, 4h-4h ok");
}

TEST(the_grid_survives_reloads_clock_steps_and_restarts)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {every: 100s}");
    rig_pass(rig, "30s");
    rig_reload(rig, "a: {every: 100s, timeout: 1h}");
    rig_set_clock(rig, "05:00");
    rig_restart(rig, "20s", NULL);
    rig_pass(rig, "60s");
    rig_restart(rig, "265s", NULL);
    rig_pass(rig, "25s");
    ASSERT_TIMES("a", "1m40s-1m40s ok, 6m15s missed x2, 6m40s-6m40s ok");
}

/* Steps back */

TEST(after_a_small_step_back_only_a_wild_schedule_repeats)
{
    rig_set_clock(rig, "02:29");
    rig_start(rig, FIXED_AND_WILD "once: {at: '2027-01-05 02:30'}");
    rig_pass(rig, "61s");
    rig_set_clock(rig, "02:29:59");
    rig_pass(rig, "1m");
    ASSERT_SLOTS("fixed", "02:30 ok");
    ASSERT_SLOTS("once", "02:30 ok");
    ASSERT_SLOTS("wild", "02:30 ok, 02:30 ok");
}

TEST(the_same_holds_for_three_hours_and_across_a_restart)
{
    rig_keep_state(rig);
    rig_set_clock(rig, "02:29:59");
    rig_start(rig, FIXED_AND_WILD);
    rig_pass(rig, "1s");
    rig_set_clock(rig, "2027-01-04 23:30");
    rig_restart(rig, "1h", NULL);
    rig_suspend(rig, "2h");
    ASSERT_SLOTS("wild", "02:30 ok, 00:30 ok, 01:30 missed, 02:30 ok");
    rig_suspend(rig, "1d");
    ASSERT_SLOTS("fixed", "02:30 ok, 2027-01-06T02:30 ok");
}

TEST(a_fixed_slot_that_has_not_run_does_after_a_step_back)
{
    rig_set_clock(rig, "03:00");
    rig_start(rig, FIXED_AND_WILD);
    rig_set_clock(rig, "02:00");
    rig_pass(rig, "1h");
    ASSERT_SLOTS("fixed", "02:30 ok");
}

TEST(after_more_than_three_hours_back_all_starts_again)
{
    rig_set_clock(rig, "02:00");
    rig_start(rig, FIXED_AND_WILD);
    rig_pass(rig, "1h");
    rig_set_clock(rig, "2027-01-04 23:59:59");
    rig_pass(rig, "3h");
    ASSERT_LOGGED("schedules start again from now");
    ASSERT_SLOTS("fixed", "02:30 ok, 02:30 ok");
    ASSERT_SLOTS("wild", "02:30 ok, 00:30 ok, 01:30 ok, 02:30 ok");
}

TEST(smaller_steps_back_add_up_to_a_clock_that_was_wrong)
{
    rig_set_clock(rig, "02:29");
    rig_start(rig, FIXED_AND_WILD);
    rig_pass(rig, "1m");
    rig_set_clock(rig, "00:30");
    rig_set_clock(rig, "2027-01-04 22:30");
    rig_pass(rig, "4h");
    ASSERT_LOGGED("so the clock was wrong");
    ASSERT_SLOTS("fixed", "02:30 ok, 02:30 ok");
}

TEST(an_interval_that_replaces_a_schedule_after_a_step_back_loses_no_slot)
{
    rig_keep_state(rig);
    rig_set_clock(rig, "01:59");
    rig_start(rig, "a: {schedule: '0 2 * * *'}");
    rig_pass(rig, "2m");
    rig_set_clock(rig, "01:30");
    rig_reload(rig, "a: {every: 20m, catch-up: all}");
    rig_restart(rig, "45m", NULL);
    rig_pass(rig, "5s");
    ASSERT_SLOTS("a", "02:00 ok, 01:50 ok, 02:10 ok");
}

TEST(a_stored_time_far_in_the_future_leaves_no_job_dead)
{
    rig_keep_state(rig);
    rig_set_clock(rig, "2090-01-01 02:29:59");
    rig_start(rig,
              FIXED_AND_WILD "paced: {every: 50s}\n"
                             "retrying: {retry: {attempts: 2, max-delay: 30s}, with: {fails: 1}}");
    rig_trigger(rig, "retrying");
    rig_pass(rig, "1s");
    rig_stop(rig);
    rig_set_clock(rig, "02:29");
    rig_start(rig, NULL);
    rig_pass(rig, "1m");
    ASSERT_LOGGED("on record for 2090-01-01T02:30:00Z, so the clock was wrong");
    ASSERT_SLOTS("fixed", "2090-01-01T02:30 ok, 02:30 ok");
    ASSERT_SLOTS("wild", "2090-01-01T02:30 ok, 02:30 ok");
    ASSERT_SLOTS("paced", "02:29:50 ok");
    ASSERT_STARTS("retrying", "0s, 31s");
}

TEST(timeouts_and_retries_ignore_clock_steps)
{
    rig_start(rig, "a: {at: startup, timeout: 10s, retry: 2, with: {takes: 1h}}");
    rig_pass(rig, "5s");
    rig_set_clock(rig, "2030-01-01");
    rig_pass(rig, "10s");
    rig_set_clock(rig, "2020-01-01");
    rig_pass(rig, "1m");
    ASSERT_TIMES("a", "0s-10s timeout, 20s-30s timeout");
}

/* Zones */

#define IN_BERLIN                                                                                  \
    "fixed: {schedule: '10,30 2 * * *', timezone: Europe/Berlin}\n"                                \
    "wild: {schedule: '*/30 2 * * *', timezone: Europe/Berlin}\n"                                  \
    "paced: {every: 2h, timezone: Europe/Berlin}\n"                                                \
    "utc: {schedule: '30 2 * * *'}"

TEST(a_skipped_hour_runs_a_fixed_job_once_and_a_wild_one_never)
{
    rig_set_clock(rig, "2027-03-27 23:00");
    rig_start(rig, IN_BERLIN);
    rig_pass(rig, "6h");
    ASSERT_SLOTS("fixed", "2027-03-28T01:00 ok");
    ASSERT_SLOTS("wild", "");
    ASSERT_SLOTS("utc", "2027-03-28T02:30 ok");
    ASSERT_STARTS("paced", "2h, 4h, 6h");
}

TEST(a_repeated_hour_runs_a_fixed_job_in_the_first_pass_and_a_wild_one_in_both)
{
    rig_set_clock(rig, "2027-10-30 23:00");
    rig_start(rig, IN_BERLIN);
    rig_pass(rig, "6h");
    ASSERT_SLOTS("fixed", "2027-10-31T00:10 ok, 2027-10-31T00:30 ok");
    ASSERT_STARTS("wild", "1h, 1h30m, 2h, 2h30m");
    ASSERT_SLOTS("utc", "2027-10-31T02:30 ok");
    ASSERT_STARTS("paced", "2h, 4h, 6h");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("clock", an_interval_first_runs_after_one_interval_or_after_its_delay);
    ADD("clock", an_interval_keeps_its_grid_whatever_a_run_took);
    ADD("clock", an_interval_does_not_drift_though_every_waking_is_late);
    ADD("clock", an_interval_ignores_clock_steps_of_any_size);
    ADD("clock", an_interval_counts_a_suspend);
    ADD("clock", the_grid_survives_reloads_clock_steps_and_restarts);
    ADD("clock", after_a_small_step_back_only_a_wild_schedule_repeats);
    ADD("clock", the_same_holds_for_three_hours_and_across_a_restart);
    ADD("clock", a_fixed_slot_that_has_not_run_does_after_a_step_back);
    ADD("clock", after_more_than_three_hours_back_all_starts_again);
    ADD("clock", smaller_steps_back_add_up_to_a_clock_that_was_wrong);
    ADD("clock", an_interval_that_replaces_a_schedule_after_a_step_back_loses_no_slot);
    ADD("clock", a_stored_time_far_in_the_future_leaves_no_job_dead);
    ADD("clock", timeouts_and_retries_ignore_clock_steps);
    ADD("clock", a_skipped_hour_runs_a_fixed_job_once_and_a_wild_one_never);
    ADD("clock", a_repeated_hour_runs_a_fixed_job_in_the_first_pass_and_a_wild_one_in_both);
    return g_test_run();
}
