/* Tests which slots are missed, and which are caught up, once their time has passed. */

#include "jobs-rig.h"

#define EACH_CATCH_UP(when)                                                                        \
    "none: {" when "}\n"                                                                           \
    "latest: {" when ", catch-up: latest}\n"                                                       \
    "all: {" when ", catch-up: all}"

#define HOURLY "schedule: '0 * * * *'"

/* Missed slots */

TEST(no_run_starts_before_it_is_due)
{
    rig_start(rig, "a: {" HOURLY "}");
    rig_pass(rig, "59m59s");
    rig_set_clock(rig, "00:59:57");
    rig_pass(rig, "2.999999s");
    ASSERT_SLOTS("a", "");
    rig_pass(rig, "0.001ms");
    ASSERT_SLOTS("a", "01:00 ok");
}

TEST(a_small_step_forward_brings_a_slot_nearer)
{
    rig_start(rig, "a: {" HOURLY "}");
    rig_set_clock(rig, "00:00:20");
    rig_pass(rig, "1h");
    ASSERT_STARTS("a", "59m40s");
    ASSERT_LOGGED("the clock was set forward by 20");
}

TEST(a_slot_is_missed_after_a_minute)
{
    rig_start(rig, "a: {" HOURLY "}");
    rig_set_clock(rig, "01:01");
    rig_set_clock(rig, "02:01:00.001");
    ASSERT_SLOTS("a", "01:00 ok, 02:00 missed");
}

TEST(that_minute_begins_after_the_jitter)
{
    rig_start(rig, "a: {" HOURLY ", jitter: 30m}");
    rig_pass(rig, "90m");

    g_autoptr(GPtrArray) runs = rig_seen(rig, "a");
    RotaUptime first = ((Seen *)runs->pdata[0])->began;
    rota_virtual_spend(rig->scheduler, first - 30 * ROTA_MINUTE);
    rig_suspend(rig, "1m");
    rig_suspend(rig, "1h1ms");
    ASSERT_SLOTS("a", "01:00 ok, 02:00 ok, 03:00 missed");
}

TEST(a_quick_restart_across_a_slot_loses_nothing_and_doubles_nothing)
{
    rig_keep_state(rig);
    rig_set_clock(rig, "02:59:50");
    rig_start(rig, "a: {schedule: '0 3 * * *'}");
    rig_restart(rig, "30s", NULL);
    rig_restart(rig, "1s", NULL);
    ASSERT_SLOTS("a", "03:00 ok");
    ASSERT_CAUSES("a", "schedule");
}

static void assert_caught_up_at_half_past_three(Rig *rig)
{
    rig_pass(rig, "30m");
    ASSERT_SLOTS("none", "01:00 missed x3, 04:00 ok");
    ASSERT_SLOTS("latest", "01:00 missed x2, 03:00 ok, 04:00 ok");
    ASSERT_SLOTS("all", "01:00 ok, 02:00 ok, 03:00 ok, 04:00 ok");
    ASSERT_CAUSES("all", "catch-up, catch-up, catch-up, schedule");
}

TEST(catch_up_decides_after_a_step_forward)
{
    rig_start(rig, EACH_CATCH_UP(HOURLY));
    rig_set_clock(rig, "03:30");
    assert_caught_up_at_half_past_three(rig);
}

TEST(catch_up_decides_after_a_suspend)
{
    rig_start(rig, EACH_CATCH_UP(HOURLY));
    rig_suspend(rig, "3h30m");
    assert_caught_up_at_half_past_three(rig);
    g_assert_cmpstr(rig->log->str, ==, "");
}

TEST(catch_up_decides_after_downtime)
{
    rig_keep_state(rig);
    rig_start(rig, EACH_CATCH_UP(HOURLY));
    rig_restart(rig, "3h30m", NULL);
    assert_caught_up_at_half_past_three(rig);
}

TEST(catch_up_decides_for_an_interval_too)
{
    rig_start(rig, EACH_CATCH_UP("every: 1h"));
    rig_suspend(rig, "3h30m");
    assert_caught_up_at_half_past_three(rig);
}

TEST(several_due_slots_make_one_run_for_the_newest_except_under_all)
{
    rig_start(rig, EACH_CATCH_UP("every: 10s"));
    rig_suspend(rig, "35s");
    ASSERT_SLOTS("none", "00:00:10 skipped x2, 00:00:30 ok");
    ASSERT_SLOTS("latest", "00:00:10 skipped x2, 00:00:30 ok");
    ASSERT_SLOTS("all", "00:00:10 ok, 00:00:20 ok, 00:00:30 ok");
}

TEST(all_runs_one_slot_at_a_time_whatever_the_overlap)
{
    static const char *const names[] = { "skip", "queue", "replace", "allow" };

    rig_start(rig, "skip: &job {every: 1m, catch-up: all, with: {takes: 20s}}\n"
                   "queue: {<<: *job, overlap: queue}\n"
                   "replace: {<<: *job, overlap: replace}\n"
                   "allow: {<<: *job, overlap: allow}");
    rig_suspend(rig, "3m30s");
    rig_pass(rig, "90s");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        ASSERT_TIMES(names[i], "3m30s-3m50s ok, 3m50s-4m10s ok, 4m10s-4m30s ok, 4m30s-4m50s ok, "
                               "5m- running");
}

static void assert_only_newest_100_ran(Rig *rig, const char *job, const char *first,
                                       const char *last)
{
    g_autoptr(GPtrArray) runs = rig_seen(rig, job);
    const char *slots = rig_tell(rig, job, TELL_SLOTS);
    g_autofree char *head = g_strndup(slots, strlen(first));

    g_assert_cmpuint(runs->len, ==, 101);
    g_assert_cmpstr(head, ==, first);
    g_assert_cmpstr(slots + strlen(slots) - strlen(last), ==, last);
}

TEST(all_runs_at_most_the_newest_100)
{
    rig_start(rig, "a: {schedule: '* * * * *', catch-up: all}");
    rig_suspend(rig, "101m");
    assert_only_newest_100_ran(rig, "a", "00:01 missed, 00:02 ok", "01:41 ok");
}

TEST(a_job_too_slow_to_catch_up_is_told_so)
{
    rig_start(rig, "a: {every: 1s, catch-up: all, with: {takes: 200s}}");
    rig_pass(rig, "201s");
    ASSERT_SLOTS("a", "00:00:01 ok, 00:00:02 missed x100, 00:01:42 running");
    ASSERT_MESSAGES("a", "-, the job is more than 100 slots behind, -");
}

TEST(a_jump_from_1970_is_one_record_and_the_newest_slots)
{
    rig_set_clock(rig, "1970-01-01");
    rig_start(rig, EACH_CATCH_UP("schedule: '* * * * * *'") "\ndaily: {schedule: '@daily'}");
    rig_set_clock(rig, "12:00");
    ASSERT_SLOTS("none", "1970-01-01T00:00:01 missed x1799150399, 12:00 ok");
    ASSERT_SLOTS("latest", "1970-01-01T00:00:01 missed x1799150399, 12:00 ok");
    ASSERT_SLOTS("daily", "1970-01-02T00:00 missed x20823");
    assert_only_newest_100_ran(rig, "all", "1970-01-01T00:00:01 missed x1799150300, 11:58:21 ok",
                               "12:00 ok");
}

/* Jobs that have no past */

TEST(a_new_job_or_a_changed_schedule_has_no_past_slots)
{
    rig_keep_state(rig);
    rig_start(rig, "changed: {" HOURLY ", catch-up: all}\n"
                   "paced: {every: 1h, catch-up: all}");
    rig_restart(rig, "3h59m",
                "changed: {schedule: '0,30 * * * *', catch-up: all}\n"
                "paced: {every: 50s, catch-up: all}\n"
                "new: {" HOURLY ", catch-up: all}");
    rig_pass(rig, "1m");
    ASSERT_SLOTS("changed", "04:00 ok");
    ASSERT_SLOTS("paced", "03:59:50 ok");
    ASSERT_SLOTS("new", "04:00 ok");
}

TEST(a_job_that_returns_to_the_file_has_no_past_slots)
{
    rig_start(rig, "a: {" HOURLY ", catch-up: all}");
    rig_reload(rig, "b: {}");
    rig_pass(rig, "150m");
    rig_reload(rig, "a: {" HOURLY ", catch-up: all}");
    rig_pass(rig, "30m");
    ASSERT_SLOTS("a", "03:00 ok");
}

TEST(slots_that_pass_in_a_pause_are_never_caught_up)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {" HOURLY ", catch-up: all}");
    rig_act(rig, ACTION_PAUSE, "a");
    rig_restart(rig, "3h", NULL);
    rig_act(rig, ACTION_RESUME, "a");
    rig_restart(rig, "1h", NULL);
    ASSERT_SLOTS("a", "01:00 skipped x3, 04:00 ok");
}

TEST(slots_that_pass_while_disabled_are_never_caught_up)
{
    rig_start(rig, "a: {every: 1h, catch-up: all, enabled: no}");
    rig_pass(rig, "3h10s");
    rig_reload(rig, "a: {every: 1h, catch-up: all}");
    rig_pass(rig, "1h");
    ASSERT_SLOTS("a", "01:00 skipped x3, 04:00 ok");
}

TEST(nor_is_a_boot_run_whose_time_passed_in_a_pause)
{
    rig_keep_state(rig);
    rig_start(rig, "a: {at: boot, delay: 5s}");
    rig_act(rig, ACTION_PAUSE, "a");
    rig_pass(rig, "10s");
    rig_act(rig, ACTION_RESUME, "a");
    rig_restart(rig, "0", NULL);
    rig_pass(rig, "10s");
    ASSERT_STARTS("a", "");
    rig->boot++;
    rig_restart(rig, "0", NULL);
    rig_pass(rig, "10s");
    ASSERT_STARTS("a", "25s");
}

/* A clock that is behind for a while */

#define DAILY "schedule: '30 2 * * *'"

static void assert_no_slot_came_twice(Rig *rig)
{
    rig_suspend(rig, "1d");
    ASSERT_SLOTS("none", "02:30 ok, 2027-01-06T02:30 ok");
    ASSERT_SLOTS("latest", "02:30 ok, 2027-01-06T02:30 ok");
    ASSERT_SLOTS("all", "02:30 ok, 2027-01-06T02:30 ok");
}

static void run_one_slot(Rig *rig)
{
    rig_keep_state(rig);
    rig_set_clock(rig, "02:29:59");
    rig_start(rig, EACH_CATCH_UP(DAILY));
    rig_pass(rig, "2s");
}

TEST(a_start_with_the_clock_a_month_behind_repeats_nothing_once_it_is_corrected)
{
    run_one_slot(rig);
    rig_stop(rig);
    rig_set_clock(rig, "2026-12-05 12:00");
    rig_start(rig, NULL);
    rig_set_clock(rig, "02:30:10");
    assert_no_slot_came_twice(rig);
}

TEST(nor_if_it_is_corrected_while_the_daemon_is_down)
{
    run_one_slot(rig);
    rig_set_clock(rig, "2026-12-05 12:00");
    rig_set_clock(rig, "1970-01-01 12:00");
    rig_stop(rig);
    rig_set_clock(rig, "02:30:10");
    rig_start(rig, NULL);
    assert_no_slot_came_twice(rig);
}

TEST(slots_that_came_while_it_was_behind_are_still_caught_up)
{
    run_one_slot(rig);
    rig_set_clock(rig, "2026-12-05 12:00");
    rig_set_clock(rig, "2027-01-07 12:00");
    ASSERT_SLOTS("all", "02:30 ok, 2027-01-06T02:30 ok, 2027-01-07T02:30 ok");
    ASSERT_SLOTS("none", "02:30 ok, 2027-01-06T02:30 missed x2");
}

TEST(a_wild_schedule_is_not_caught_up_over_a_small_step_back_and_forth)
{
    rig_set_clock(rig, "01:59:59");
    rig_start(rig, "a: {schedule: '*/10 * * * *', catch-up: all}");
    rig_pass(rig, "2s");
    rig_set_clock(rig, "00:01");
    rig_set_clock(rig, "02:01");
    ASSERT_SLOTS("a", "02:00 ok");
}

/* Jitter that changes */

TEST(a_slot_that_waits_out_its_jitter_runs_when_the_jitter_is_taken_away)
{
    rig_keep_state(rig);
    rig_start(rig, "reloaded: {" HOURLY ", jitter: 1000w}\nrestarted: {" HOURLY ", jitter: 1000w}");
    rig_suspend(rig, "90m");
    rig_reload(rig, "reloaded: {" HOURLY "}\nrestarted: {" HOURLY ", jitter: 1000w}");
    rig_restart(rig, "1s", "reloaded: {" HOURLY "}\nrestarted: {" HOURLY "}");
    rig_suspend(rig, "1h");
    ASSERT_SLOTS("reloaded", "01:00 ok, 02:00 missed");
    ASSERT_SLOTS("restarted", "01:00 ok, 02:00 missed");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD("catch-up", no_run_starts_before_it_is_due);
    ADD("catch-up", a_small_step_forward_brings_a_slot_nearer);
    ADD("catch-up", a_slot_is_missed_after_a_minute);
    ADD("catch-up", that_minute_begins_after_the_jitter);
    ADD("catch-up", a_quick_restart_across_a_slot_loses_nothing_and_doubles_nothing);
    ADD("catch-up", catch_up_decides_after_a_step_forward);
    ADD("catch-up", catch_up_decides_after_a_suspend);
    ADD("catch-up", catch_up_decides_after_downtime);
    ADD("catch-up", catch_up_decides_for_an_interval_too);
    ADD("catch-up", several_due_slots_make_one_run_for_the_newest_except_under_all);
    ADD("catch-up", all_runs_one_slot_at_a_time_whatever_the_overlap);
    ADD("catch-up", all_runs_at_most_the_newest_100);
    ADD("catch-up", a_job_too_slow_to_catch_up_is_told_so);
    ADD("catch-up", a_jump_from_1970_is_one_record_and_the_newest_slots);
    ADD("catch-up", a_new_job_or_a_changed_schedule_has_no_past_slots);
    ADD("catch-up", a_job_that_returns_to_the_file_has_no_past_slots);
    ADD("catch-up", slots_that_pass_in_a_pause_are_never_caught_up);
    ADD("catch-up", slots_that_pass_while_disabled_are_never_caught_up);
    ADD("catch-up", nor_is_a_boot_run_whose_time_passed_in_a_pause);
    ADD("catch-up", a_start_with_the_clock_a_month_behind_repeats_nothing_once_it_is_corrected);
    ADD("catch-up", nor_if_it_is_corrected_while_the_daemon_is_down);
    ADD("catch-up", slots_that_came_while_it_was_behind_are_still_caught_up);
    ADD("catch-up", a_wild_schedule_is_not_caught_up_over_a_small_step_back_and_forth);
    ADD("catch-up", a_slot_that_waits_out_its_jitter_runs_when_the_jitter_is_taken_away);
    return g_test_run();
}
