/* Which runs a follower has, and of which of its leaders' runs. A "night" here is a minute. */

#include "site.h"

/* A job at that second of each minute, which site_break() can break. */
#define AT(job, second)                                                                            \
    job ": {schedule: '" second " * * * * *', with: {fails-if: " job ".broken}}\n"
#define AFTER(job, leaders, keys)                                                                  \
    job ": {after: [" leaders "], with: {fails-if: " job ".broken, " keys "}}\n"

#define TOGETHER AT("a", "10") AT("b", "10") AFTER("f", "a, b", "")
#define STAGGERED AT("a", "10") AT("b", "20") AFTER("f", "a, b", "")
#define DIAMOND                                                                                    \
    AT("top", "10")                                                                                \
    AFTER("a", "top", "")                                                                          \
    AFTER("half", "top", "takes: 2s") AFTER("b", "half", "takes: 2s") AFTER("f", "a, b", "")

/* Leaves the clock at 2:00. */
static void fail_on_night_two(Rig *rig, const char *job)
{
    rig_pass(rig, "1m");
    site_break(rig, job, true);
    rig_pass(rig, "1m");
    site_break(rig, job, false);
}

static const char *message_of(Rig *rig, const char *job, unsigned place)
{
    g_autoptr(GPtrArray) runs = site_history(rig, job);

    g_assert_cmpuint(place, <, runs->len);
    return g_string_chunk_insert(rig->texts, ((RotaRecord *)runs->pdata[place])->message);
}

#define ASSERT_SAYS(job, place, start)                                                             \
    g_assert_true(g_str_has_prefix(message_of(rig, job, place), start))

/* Rounds */

TEST(leaders_that_share_a_schedule_pair_each_nights_own_runs)
{
    site_start(rig, TOGETHER);
    fail_on_night_two(rig, "a");
    rig_pass(rig, "2m");
    ASSERT_ROUNDS("f",
                  "0:10 ok <0:10 0:10>, 1:10 skipped, 2:10 ok <2:10 2:10>, 3:10 ok <3:10 3:10>");
    ASSERT_SAYS("f", 1, "a did not succeed");
}

TEST(leaders_that_descend_from_one_job_pair_likewise)
{
    site_start(rig, DIAMOND);
    fail_on_night_two(rig, "a");
    rig_pass(rig, "1m");
    ASSERT_ROUNDS("f", "0:10 ok <0:10 0:10>, 1:10 skipped, 2:10 ok <2:10 2:10>");
    ASSERT_BEGAN("f", "0:14, 2:14");
}

TEST(a_skipped_round_is_recorded_all_the_way_down)
{
    site_start(rig, AT("a", "10") AFTER("b", "a", "") AFTER("c", "b", "") AFTER("d", "c", ""));
    fail_on_night_two(rig, "a");
    rig_pass(rig, "1m");
    ASSERT_ROUNDS("d", "0:10 ok <0:10>, 1:10 skipped, 2:10 ok <2:10>");
}

TEST(the_round_of_staggered_leaders_has_the_later_slot)
{
    site_start(rig, AT("a", "10") AT("b", "20") AFTER("f", "a, b", "") AFTER("g", "b, a", ""));
    fail_on_night_two(rig, "a");
    rig_pass(rig, "1m");
    ASSERT_ROUNDS("f", "0:20 ok <0:10 0:20>, 1:20 skipped, 2:20 ok <2:10 2:20>");
    ASSERT_ROUNDS("g", "0:20 ok <0:20 0:10>, 1:20 skipped, 2:20 ok <2:20 2:10>");
}

TEST(a_start_between_two_leaders_does_not_put_them_out_of_step)
{
    rig_pass(rig, "15s");
    site_start(rig, STAGGERED);
    rig_pass(rig, "2m30s");
    ASSERT_ROUNDS("f", "0:20 skipped, 1:20 ok <1:10 1:20>, 2:20 ok <2:10 2:20>");
    ASSERT_SAYS("f", 0, "a has not run");
}

TEST(intervals_pair_by_their_grids)
{
    site_start(rig, "a: {every: 1m, delay: 5s, with: {fails-if: a.broken}}\n"
                    "b: {every: 1m, delay: 25s}\n" AFTER("f", "a, b", ""));
    fail_on_night_two(rig, "a");
    rig_pass(rig, "1m");
    ASSERT_ROUNDS("f", "0:25 ok <0:05 0:25>, 1:25 skipped, 2:25 ok <2:05 2:25>");
}

TEST(a_frequent_leader_serves_a_rare_one_with_its_newest_success)
{
    site_start(rig, AT("a", "*/5") "b: {schedule: '20 * * * * *', with: {takes: 7s}}\n" AFTER(
                        "f", "a, b", ""));
    rig_pass(rig, "2m");
    ASSERT_ROUNDS("f", "0:20 ok <0:25 0:20>, 1:20 ok <1:25 1:20>");
}

TEST(a_frequent_leaders_failure_holds_the_round_until_its_next_success)
{
    site_start(rig, AT("a", "*/5") AT("b", "21") AFTER("f", "a, b", ""));
    rig_pass(rig, "18s");
    site_break(rig, "a", true);
    rig_pass(rig, "10s");
    site_break(rig, "a", false);
    rig_pass(rig, "30s");
    ASSERT_ROUNDS("f", "0:21 ok <0:30 0:21>");
}

TEST(a_join_that_waits_does_not_start_beside_a_leaders_next_run_in_the_round)
{
    site_start(rig, "a: {schedule: '*/10 * * * * *', with: {takes: 4s}}\n" AT(
                        "b", "20") "hog: {schedule: '20 * * * * *', pool: p, with: {takes: 11s}}\n"
                                   "f: {after: [a, b], pool: p}\n/pools: {p: 1}");
    rig_pass(rig, "50s");
    ASSERT_BEGAN("f", "0:34");
}

TEST(a_leader_without_slots_serves_each_round_with_a_success_of_its_own)
{
    site_start(rig, AT("a", "10") "b: {}\n" AFTER("f", "a, b", ""));
    site_act(rig, ACTION_TRIGGER, "b");
    rig_pass(rig, "2m30s");
    site_act(rig, ACTION_TRIGGER, "b");
    ASSERT_ROUNDS("f", "0:10 ok <0:10 0:00>, 1:10 skipped, 2:10 ok <2:10 2:30>");
}

TEST(leaders_without_slots_are_waited_for_while_they_run)
{
    site_start(rig, "a: {with: {takes: 5s}}\nb: {}\n" AFTER("f", "a, b", ""));
    site_act(rig, ACTION_TRIGGER, "a");
    rig_pass(rig, "10s");
    site_act(rig, ACTION_TRIGGER, "a");
    rig_pass(rig, "1s");
    site_act(rig, ACTION_TRIGGER, "b");
    rig_pass(rig, "10s");
    ASSERT_ROUNDS("f", "0:11 ok <0:10 0:11>");
    ASSERT_BEGAN("f", "0:15");
}

TEST(leaders_without_slots_pair_exactly_by_due)
{
    site_start(rig, "a: {}\nb: {}\n" AFTER("f", "a, b", ""));
    site_rerun(rig, "a", "00:01:01");
    site_rerun(rig, "a", "00:02:02");
    site_rerun(rig, "b", "00:02:02");
    site_rerun(rig, "b", "00:01:01");
    ASSERT_ROUNDS("f", "1:01 skipped, 2:02 ok <2:02 2:02>, 1:01 ok <1:01 1:01>");
}

TEST(scheduled_leaders_that_are_both_triggered_pair_but_not_across_a_slot)
{
    site_start(rig, STAGGERED);
    site_act(rig, ACTION_TRIGGER, "a");
    rig_pass(rig, "1s");
    site_act(rig, ACTION_TRIGGER, "b");
    rig_pass(rig, "1s");
    site_act(rig, ACTION_TRIGGER, "a");
    rig_pass(rig, "30s");
    site_act(rig, ACTION_TRIGGER, "b");
    ASSERT_ROUNDS("f", "0:01 ok <0:00 0:01>, 0:02 skipped, 0:20 ok <0:10 0:20>");
}

TEST(a_followers_own_schedule_belongs_to_no_round)
{
    site_start(rig, AT("a", "10") AT("b", "10") "m: {after: [a], schedule: '12 * * * * *'}\n" AFTER(
                        "f", "m, b", ""));
    rig_pass(rig, "30s");
    ASSERT_ROUNDS("m", "0:10 ok <0:10>, 0:12 ok");
    ASSERT_ROUNDS("f", "0:10 ok <0:10 0:10>");
}

TEST(a_follower_runs_again_for_the_newest_success_that_came_meanwhile)
{
    site_start(rig, AT("a", "*/10") AFTER("f", "a", "takes: 25s"));
    rig_pass(rig, "36s");
    ASSERT_ROUNDS("f", "0:10 ok <0:10>, 0:20 skipped <0:20>, 0:30 running <0:30>");
}

TEST(a_paused_follower_has_a_record_of_each_round)
{
    site_start(rig, STAGGERED);
    site_act(rig, ACTION_PAUSE, "f");
    rig_pass(rig, "2m");
    ASSERT_ROUNDS("f", "0:20 skipped <0:10 0:20>, 1:20 skipped <1:10 1:20>");
    ASSERT_SAYS("f", 1, "the job is paused");
}

TEST(a_round_outlasts_a_reload_a_restart_and_a_crash)
{
    site_start(rig, AT("a", "1") AT("b", "29") "c: {}\n" AFTER("f", "a, b", ""));
    rig_pass(rig, "5s");
    site_reload(rig, AT("a", "1") AT("b", "29") AFTER("f", "a, b", "takes: 1s"));
    site_restart(rig, "5s");
    site_crash(rig);
    rig_pass(rig, "30s");
    ASSERT_ROUNDS("f", "0:29 ok <0:01 0:29>");
}

TEST(a_round_is_complete_once_the_leader_that_it_lacks_is_dropped)
{
    site_start(rig, AT("a", "10") AT("b", "10") AT("c", "10") AFTER("f", "a, b, c", ""));
    site_break(rig, "c", true);
    rig_pass(rig, "20s");
    site_reload(rig, TOGETHER);
    ASSERT_ROUNDS("f", "0:10 ok <0:10 0:10>");
}

TEST(a_retry_has_its_slot_and_its_follower_waits_for_it)
{
    site_start(
        rig,
        "a: {schedule: '10 * * * * *', retry: {attempts: 2, delay: 5s}, with: {fails: 1}}\n" AT(
            "b", "10") AFTER("f", "a, b", ""));
    rig_pass(rig, "30s");
    ASSERT_ROUNDS("f", "0:10 ok <0:10 0:10>");
    ASSERT_BEGAN("f", "0:15");
}

TEST(leaders_half_a_day_apart_keep_their_pairing_through_summer_time)
{
    rig_set_clock(rig, "2027-04-01 00:00");
    site_start(rig,
               "a: {schedule: '0 6 * * *', timezone: Europe/Berlin}\n"
               "b: {schedule: '0 18 * * *', timezone: Europe/Berlin}\n" AFTER("f", "a, b", ""));
    site_backfill(rig, "a", "2027-03-26 00:00", "2027-03-30 00:00");
    site_backfill(rig, "b", "2027-03-26 00:00", "2027-03-30 00:00");
    rig_pass(rig, "1s");

    g_autoptr(GPtrArray) a = site_history(rig, "a");
    g_autoptr(GPtrArray) f = site_history(rig, "f");
    g_assert_cmpuint(f->len, ==, 4);
    for (unsigned i = 0; i < f->len; i++) {
        g_autofree int64_t *leaders = record_leaders(f->pdata[i]);
        g_assert_cmpint(leaders[0], ==, ((RotaRecord *)a->pdata[i])->id);
    }
}

TEST(a_round_follows_a_leader_whose_schedule_is_moved)
{
    site_start(rig, STAGGERED);
    rig_pass(rig, "15s");
    site_reload(rig, AT("a", "10") AT("b", "25") AFTER("f", "a, b", ""));
    rig_pass(rig, "15s");
    ASSERT_ROUNDS("f", "0:25 ok <0:10 0:25>");
}

TEST(a_join_that_waits_for_a_leader_goes_on_waiting_through_a_reload)
{
#define HOGGED                                                                                     \
    "a: {schedule: '*/10 * * * * *', with: {takes: 4s}}\nb: {schedule: '20 * * * * *'}\n"          \
    "hog: {schedule: '20 * * * * *', pool: p, with: {takes: 11s}}\n"
    site_start(rig, HOGGED "f: {after: [a, b], pool: p}\n/pools: {p: 1}");
    rig_pass(rig, "32s");
    site_reload(rig, HOGGED "f: {after: [a, b], pool: p, timeout: 1h}\n/pools: {p: 1}");
    rig_pass(rig, "10s");
    ASSERT_BEGAN("f", "0:34");
}

/* Repairs */

TEST(a_plain_trigger_takes_the_slot_that_has_failed)
{
    site_start(rig, STAGGERED);
    fail_on_night_two(rig, "a");
    site_restart(rig, "1s");
    site_act(rig, ACTION_TRIGGER, "a");
    rig_pass(rig, "1s");
    site_act(rig, ACTION_TRIGGER, "a");
    ASSERT_ROUNDS("a", "0:10 ok, 1:10 failed, 1:10 ok, 2:02 ok");
    ASSERT_ROUNDS("b", "0:20 ok, 1:20 ok");
    ASSERT_ROUNDS("f", "0:20 ok <0:10 0:20>, 1:20 ok <1:10 1:20>");
}

TEST(a_plain_trigger_leaves_a_failed_slot_once_the_next_has_come)
{
    site_start(rig, AT("a", "10"));
    site_break(rig, "a", true);
    rig_pass(rig, "20s");
    site_break(rig, "a", false);
    site_act(rig, ACTION_PAUSE, "a");
    rig_pass(rig, "1m");
    site_act(rig, ACTION_TRIGGER, "a");
    ASSERT_ROUNDS("a", "0:10 failed, 1:20 ok");
}

TEST(a_chain_goes_on_from_the_step_that_is_repaired)
{
    site_start(rig, DIAMOND);
    fail_on_night_two(rig, "half");
    site_act(rig, ACTION_TRIGGER, "half");
    rig_pass(rig, "5s");
    ASSERT_ROUNDS("half", "0:10 ok <0:10>, 1:10 failed <1:10>, 1:10 ok <1:10>");
    ASSERT_ROUNDS("a", "0:10 ok <0:10>, 1:10 ok <1:10>");
    ASSERT_ROUNDS("f", "0:10 ok <0:10 0:10>, 1:10 ok <1:10 1:10>");
}

TEST(a_round_that_was_skipped_is_completed_from_the_history)
{
    site_start(rig, STAGGERED);
    fail_on_night_two(rig, "a");
    rig_pass(rig, "1m");
    site_rerun(rig, "a", "00:01:10");
    ASSERT_ROUNDS("f",
                  "0:20 ok <0:10 0:20>, 1:20 skipped, 2:20 ok <2:10 2:20>, 1:20 ok <1:10 1:20>");
}

TEST(a_rerun_at_the_top_runs_a_join_once_after_all_its_branches)
{
    site_start(rig, DIAMOND);
    rig_pass(rig, "1m30s");
    site_rerun(rig, "top", "00:00:10");
    rig_pass(rig, "10s");
    ASSERT_BEGAN("f", "0:14, 1:14, 1:34");
    ASSERT_ROUNDS("f", "0:10 ok <0:10 0:10>, 1:10 ok <1:10 1:10>, 0:10 ok <0:10 0:10>");
}

TEST(a_followers_rerun_follows_that_rounds_runs)
{
    site_start(rig, STAGGERED);
    rig_pass(rig, "2m");
    site_rerun(rig, "f", "00:00:20");
    ASSERT_ROUNDS("f", "0:20 ok <0:10 0:20>, 1:20 ok <1:10 1:20>, 0:20 ok <0:10 0:20>");
}

TEST(a_waiting_follower_gives_way_to_its_leaders_rerun)
{
    site_start(rig, "a: {schedule: '10 * * * * *', with: {takes: 10s}}\n"
                    "hog: {schedule: '10 * * * * *', pool: p, with: {takes: 15s}}\n"
                    "f: {after: [a], pool: p}\n/pools: {p: 1}");
    rig_pass(rig, "22s");
    site_rerun(rig, "a", "00:00:10");
    rig_pass(rig, "20s");
    ASSERT_BEGAN("f", "0:32");
}

TEST(a_rerun_ahead_of_its_time_leaves_tonights_round_alone)
{
    site_start(rig, STAGGERED);
    rig_pass(rig, "15s");
    site_rerun(rig, "b", "00:01:20");
    rig_pass(rig, "15s");
    ASSERT_ROUNDS("f", "0:20 ok <0:10 0:20>");
}

TEST(a_join_takes_no_branch_that_began_before_a_rerun_in_the_middle)
{
    site_start(rig, "top: {schedule: '10 * * * * *'}\nm: {after: [top]}\na: {after: [m]}\n"
                    "x: {after: [m], with: {takes: 10s}}\ny: {after: [x], with: {takes: 6s}}\n"
                    "b: {after: [y]}\nf: {after: [a, b]}");
    rig_pass(rig, "21s");
    site_rerun(rig, "m", "00:00:10");
    rig_pass(rig, "30s");
    ASSERT_BEGAN("b", "0:26, 0:37");
    ASSERT_BEGAN("f", "0:37");
}

TEST(a_follower_is_not_run_for_a_slot_that_a_leader_has_failed_or_waits_for)
{
    ActionRequest asked = { ACTION_TRIGGER, .slot = instant_of("00:01:20") };

    site_start(rig, STAGGERED AFTER("g", "f", ""));
    fail_on_night_two(rig, "a");
    g_assert_nonnull(strstr(site_ask(rig, "f", asked, NULL), "follows \"a\", which has yet to"));
    g_assert_nonnull(strstr(site_ask(rig, "g", asked, NULL), "follows \"f\", which has yet to"));
    rig_pass(rig, "1m");
    g_assert_nonnull(strstr(site_ask(rig, "g", asked, NULL), "follows \"f\", which has yet to"));
}

TEST(a_rare_followers_rerun_has_the_frequent_leaders_run_that_it_had)
{
    site_start(rig, AT("a", "*/5") "b: {schedule: '20 * * * * *', with: {takes: 7s}}\n" AFTER(
                        "f", "a, b", ""));
    rig_pass(rig, "1m");
    site_rerun(rig, "f", "00:00:20");
    ASSERT_ROUNDS("f", "0:20 ok <0:25 0:20>, 0:20 ok <0:25 0:20>");
}

/* Catching up, and backfills */

TEST(each_slot_that_is_caught_up_goes_down_the_chain_before_the_next)
{
    site_start(rig, "a: {schedule: '0 * * * * *', catch-up: all}\n" AFTER("b", "a", "takes: 1s")
                        AFTER("c", "b", "takes: 1s"));
    site_restart(rig, "8m10s");
    rig_pass(rig, "20s");
    ASSERT_ROUNDS("c", "1:00 ok <1:00>, 2:00 ok <2:00>, 3:00 ok <3:00>, 4:00 ok <4:00>, "
                       "5:00 ok <5:00>, 6:00 ok <6:00>, 7:00 ok <7:00>, 8:00 ok <8:00>");
    ASSERT_BEGAN("a", "8:10, 8:12, 8:14, 8:16, 8:18, 8:20, 8:22, 8:24");
}

TEST(a_leader_that_allows_overlap_does_not_wait_and_no_slot_is_lost)
{
    site_start(rig, "a: {schedule: '0 * * * * *', catch-up: all, overlap: allow}\n" AFTER(
                        "b", "a", "takes: 2s"));
    site_restart(rig, "4m10s");
    rig_pass(rig, "20s");
    ASSERT_BEGAN("a", "4:10, 4:10, 4:10, 4:10");
    ASSERT_ROUNDS("b", "1:00 ok <1:00>, 2:00 ok <2:00>, 3:00 ok <3:00>, 4:00 ok <4:00>");
}

TEST(a_backfill_delays_a_slot_by_one_run_at_most)
{
    rig_pass(rig, "5m");
    site_start(rig,
               "a: {schedule: '10 * * * * *', with: {takes: 4s}}\n" AFTER("f", "a", "takes: 3s"));
    site_backfill(rig, "a", "00:00", "00:03");
    rig_pass(rig, "40s");
    ASSERT_ROUNDS("a", "0:10 ok, 1:10 ok, 5:10 ok, 2:10 ok");
    ASSERT_BEGAN("a", "5:00, 5:07, 5:11, 5:15");
    ASSERT_ROUNDS("f", "0:10 ok <0:10>, 1:10 ok <1:10>, 5:10 ok <5:10>, 2:10 ok <2:10>");
}

TEST(a_slot_goes_ahead_of_a_backfills_retry)
{
    rig_pass(rig, "5m");
    site_start(rig,
               "a: {schedule: '10 * * * * *', retry: {attempts: 2, delay: 30s}, with: {fails: 1}}");
    site_backfill(rig, "a", "00:00", "00:01");
    rig_pass(rig, "45s");
    ASSERT_ROUNDS("a", "0:10 failed, 0:10 ok, 5:10 failed, 5:10 ok");
    ASSERT_BEGAN("a", "5:00, 5:40, 5:10, 5:40");
}

TEST(leaders_that_are_backfilled_one_after_the_other_run_their_join_once_a_slot)
{
    rig_pass(rig, "5m30s");
    site_start(rig, STAGGERED);
    site_backfill(rig, "b", "00:00", "00:03");
    site_backfill(rig, "a", "00:00", "00:03");
    rig_pass(rig, "1s");
    ASSERT_ROUNDS("f", "0:20 ok <0:10 0:20>, 1:20 ok <1:10 1:20>, 2:20 ok <2:10 2:20>");
}

TEST(a_frequent_leaders_backfill_runs_a_rare_join_once_a_round)
{
    site_start(rig, AT("a", "*/10") AT("b", "20") AFTER("f", "a, b", ""));
    rig_pass(rig, "1m");
    site_backfill(rig, "a", "00:00", "00:00:50");
    rig_pass(rig, "1s");
    ASSERT_ROUNDS("f", "0:20 ok <0:20 0:20>, 0:20 ok <0:20 0:20>");
}

TEST(a_followers_backfill_leaves_out_the_rounds_that_a_leader_lacks)
{
    site_start(rig, AT("a", "10") AT("b", "20"));
    fail_on_night_two(rig, "a");
    rig_pass(rig, "1m");
    site_reload(rig, STAGGERED);
    site_backfill(rig, "f", "00:00", "00:03");
    rig_pass(rig, "1s");
    ASSERT_ROUNDS("f", "0:20 ok <0:10 0:20>, 1:20 skipped <1:20>, 2:20 ok <2:10 2:20>");
    ASSERT_SAYS("f", 1, "the history has no success of a");
}

TEST(a_backfill_and_the_slot_that_it_is_at_outlast_a_restart)
{
    rig_pass(rig, "5m");
    site_start(rig, AT("a", "59") AFTER("f", "a", "takes: 4s"));
    site_backfill(rig, "a", "00:00", "00:03");
    rig_pass(rig, "6s");
    site_restart(rig, "1s");
    rig_pass(rig, "20s");
    ASSERT_ROUNDS("a", "0:59 ok, 1:59 ok, 2:59 ok");
    ASSERT_ROUNDS("f", "0:59 ok <0:59>, 1:59 interrupted <1:59>, 1:59 ok <1:59>, 2:59 ok <2:59>");
}

TEST(a_pause_holds_a_backfill_and_a_cancel_ends_it)
{
    rig_pass(rig, "5m");
    site_start(rig, "a: {schedule: '59 * * * * *', with: {takes: 2s}}");
    site_backfill(rig, "a", "00:00", "00:05");
    rig_pass(rig, "1s");
    site_act(rig, ACTION_PAUSE, "a");
    rig_pass(rig, "9s");
    site_act(rig, ACTION_RESUME, "a");
    rig_pass(rig, "1s");
    site_act(rig, ACTION_CANCEL, "a");
    rig_pass(rig, "20s");
    ASSERT_ROUNDS("a", "0:59 ok, 1:59 cancelled");
    ASSERT_BEGAN("a", "5:00, 5:10");
}

TEST(a_join_runs_for_more_slots_than_it_can_keep_open)
{
    rig_pass(rig, "140m30s");
    site_start(rig, STAGGERED);
    site_backfill(rig, "a", "00:00", "02:15");
    site_backfill(rig, "b", "00:00", "02:15");
    rig_pass(rig, "1s");

    g_autoptr(GPtrArray) runs = site_history(rig, "f");
    unsigned successes = 0;
    for (unsigned i = 0; i < runs->len; i++)
        successes += ((RotaRecord *)runs->pdata[i])->status == ROTA_STATUS_OK;
    g_assert_cmpuint(successes, ==, 135);
}

TEST(a_backfill_ends_when_its_schedule_is_moved)
{
    rig_pass(rig, "5m");
    site_start(rig, "a: {schedule: '40 * * * * *', with: {takes: 2s}}");
    site_backfill(rig, "a", "00:00", "00:03");
    rig_pass(rig, "1s");
    site_reload(rig, "a: {schedule: '50 * * * * *', with: {takes: 2s}}");
    rig_pass(rig, "10s");
    ASSERT_ROUNDS("a", "0:40 ok");
    ASSERT_LOGGED("its backfill ends here, as its schedule has changed");
}

TEST(a_backfill_waits_for_a_followers_retry_that_a_pause_holds)
{
    rig_pass(rig, "5m");
    site_start(rig,
               AT("a", "59") "f: {after: [a], retry: {attempts: 2, delay: 5s}, with: {fails: 1}}");
    site_backfill(rig, "a", "00:00", "00:02");
    site_act(rig, ACTION_PAUSE, "f");
    rig_pass(rig, "20s");
    site_act(rig, ACTION_RESUME, "f");
    rig_pass(rig, "10s");
    ASSERT_BEGAN("a", "5:00, 5:20");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_SITE("rounds", leaders_that_share_a_schedule_pair_each_nights_own_runs);
    ADD_SITE("rounds", leaders_that_descend_from_one_job_pair_likewise);
    ADD_SITE("rounds", a_skipped_round_is_recorded_all_the_way_down);
    ADD_SITE("rounds", the_round_of_staggered_leaders_has_the_later_slot);
    ADD_SITE("rounds", a_start_between_two_leaders_does_not_put_them_out_of_step);
    ADD_SITE("rounds", intervals_pair_by_their_grids);
    ADD_SITE("rounds", a_frequent_leader_serves_a_rare_one_with_its_newest_success);
    ADD_SITE("rounds", a_frequent_leaders_failure_holds_the_round_until_its_next_success);
    ADD_SITE("rounds", a_join_that_waits_does_not_start_beside_a_leaders_next_run_in_the_round);
    ADD_SITE("rounds", a_leader_without_slots_serves_each_round_with_a_success_of_its_own);
    ADD_SITE("rounds", leaders_without_slots_are_waited_for_while_they_run);
    ADD_SITE("rounds", leaders_without_slots_pair_exactly_by_due);
    ADD_SITE("rounds", scheduled_leaders_that_are_both_triggered_pair_but_not_across_a_slot);
    ADD_SITE("rounds", a_followers_own_schedule_belongs_to_no_round);
    ADD_SITE("rounds", a_follower_runs_again_for_the_newest_success_that_came_meanwhile);
    ADD_SITE("rounds", a_paused_follower_has_a_record_of_each_round);
    ADD_SITE("rounds", a_round_outlasts_a_reload_a_restart_and_a_crash);
    ADD_SITE("rounds", a_round_is_complete_once_the_leader_that_it_lacks_is_dropped);
    ADD_SITE("rounds", a_retry_has_its_slot_and_its_follower_waits_for_it);
    ADD_SITE("rounds", leaders_half_a_day_apart_keep_their_pairing_through_summer_time);
    ADD_SITE("rounds", a_round_follows_a_leader_whose_schedule_is_moved);
    ADD_SITE("rounds", a_join_that_waits_for_a_leader_goes_on_waiting_through_a_reload);
    ADD_SITE("repairs", a_plain_trigger_takes_the_slot_that_has_failed);
    ADD_SITE("repairs", a_plain_trigger_leaves_a_failed_slot_once_the_next_has_come);
    ADD_SITE("repairs", a_chain_goes_on_from_the_step_that_is_repaired);
    ADD_SITE("repairs", a_round_that_was_skipped_is_completed_from_the_history);
    ADD_SITE("repairs", a_rerun_at_the_top_runs_a_join_once_after_all_its_branches);
    ADD_SITE("repairs", a_followers_rerun_follows_that_rounds_runs);
    ADD_SITE("repairs", a_waiting_follower_gives_way_to_its_leaders_rerun);
    ADD_SITE("repairs", a_rerun_ahead_of_its_time_leaves_tonights_round_alone);
    ADD_SITE("repairs", a_join_takes_no_branch_that_began_before_a_rerun_in_the_middle);
    ADD_SITE("repairs", a_follower_is_not_run_for_a_slot_that_a_leader_has_failed_or_waits_for);
    ADD_SITE("repairs", a_rare_followers_rerun_has_the_frequent_leaders_run_that_it_had);
    ADD_SITE("backlogs", each_slot_that_is_caught_up_goes_down_the_chain_before_the_next);
    ADD_SITE("backlogs", a_leader_that_allows_overlap_does_not_wait_and_no_slot_is_lost);
    ADD_SITE("backlogs", a_backfill_delays_a_slot_by_one_run_at_most);
    ADD_SITE("backlogs", a_slot_goes_ahead_of_a_backfills_retry);
    ADD_SITE("backlogs",
             leaders_that_are_backfilled_one_after_the_other_run_their_join_once_a_slot);
    ADD_SITE("backlogs", a_frequent_leaders_backfill_runs_a_rare_join_once_a_round);
    ADD_SITE("backlogs", a_followers_backfill_leaves_out_the_rounds_that_a_leader_lacks);
    ADD_SITE("backlogs", a_backfill_and_the_slot_that_it_is_at_outlast_a_restart);
    ADD_SITE("backlogs", a_pause_holds_a_backfill_and_a_cancel_ends_it);
    ADD_SITE("backlogs", a_join_runs_for_more_slots_than_it_can_keep_open);
    ADD_SITE("backlogs", a_backfill_ends_when_its_schedule_is_moved);
    ADD_SITE("backlogs", a_backfill_waits_for_a_followers_retry_that_a_pause_holds);
    add_random_chains();
    add_alerts();
    add_filters();
    return g_test_run();
}
