/* What the nodes of a cluster decide, on the virtual clock. */

#include "cluster-rig.h"
#include "jobs/live.h"

static unsigned count_logged(const Rig *rig, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(rig->log->str, text, 0);

    return g_strv_length(parts) - 1;
}

/* Node a starts a run of "work" at 0s. Node b joins at 1s, so its upkeep is at 8.5s, 16s, 23.5s,
 * 31s and so on. */
static TestNode *start_work_on_a(Rig *rig, const char *jobs, TestNode **b)
{
    TestNode *a = node_start(rig, "a", jobs);

    node_act(a, ACTION_TRIGGER, "work");
    rig_pass(rig, "1s");
    *b = node_start(rig, "b", NULL);
    return a;
}

#define ASSERT_USAGE(text)                                                                         \
    g_assert_cmpstr(                                                                               \
        cluster_sql(rig, "SELECT cpu || ' ' || peak_memory FROM rota_runs ORDER BY id"), ==, text)

/* For the node's one run. The virtual clock has no processes that could use anything. */
static void give_usage(const TestNode *node)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(node_jobs(node));
    RotaRecord *record = &((LiveRun *)runs->pdata[0])->base.record;

    record->cpu = 7 * ROTA_SECOND;
    record->peak_memory = 5000000001;
}

/* Two nodes with 100 jobs that are due at each minute. Both know of the other from the first. */
static TestNode *start_crowd(Rig *rig, const char *more)
{
    g_autoptr(GString) jobs = g_string_new(more);

    for (int i = 0; i < 100; i++)
        g_string_append_printf(jobs, "\njob%d: {schedule: '* * * * *'}", i);
    node_start(rig, "a", g_string_append(jobs, "\n/pools: {p: 1}\n/max-running: 200")->str);

    TestNode *b = node_start(rig, "b", NULL);
    rig_pass(rig, "119s");
    return b;
}

#define ASSERT_SECOND_MINUTE(text)                                                                 \
    g_assert_cmpstr(                                                                               \
        cluster_sql(                                                                               \
            rig,                                                                                   \
            "SELECT concat_ws(' ', node, count(*), max(started - due) / 1000000) FROM rota_runs"   \
            " WHERE job LIKE 'job%' AND due / 1000000000 % 3600 = 120 GROUP BY node, started "     \
            "ORDER BY node, started"),                                                             \
        ==, text)

TEST(each_node_starts_its_share_of_a_crowd)
{
    start_crowd(rig, "x: {}");
    rig_pass(rig, "2s");
    ASSERT_SECOND_MINUTE("a 50 0, b 50 0");
}

TEST(jobs_that_catch_up_spread_to_a_node_that_joins)
{
    g_autoptr(GString) jobs = g_string_new(NULL);

    for (int i = 0; i < 10; i++)
        g_string_append_printf(jobs, "job%d: {every: 1s, catch-up: all, with: {takes: 3s}}\n", i);
    node_start(rig, "a", jobs->str);
    rig_pass(rig, "10s");
    node_start(rig, "b", NULL);
    rig_pass(rig, "10s");
    g_assert_cmpstr(
        cluster_sql(rig,
                    "SELECT node FROM rota_queue GROUP BY node HAVING count(*) >= 3 ORDER BY 1"),
        ==, "a, b");
}

TEST(labels_and_pools_hold_in_a_crowd)
{
    start_crowd(rig, "only-b: {schedule: '* * * * *', nodes: [b]}\n"
                     "p1: {schedule: '* * * * *', pool: p, with: {takes: 2s}}\n"
                     "p2: {schedule: '* * * * *', pool: p, with: {takes: 2s}}");
    rig_pass(rig, "9s");
    ASSERT_HISTORY("only-b", "b 1m-1m ok, b 2m-2m ok");
    g_assert_cmpstr(cluster_sql(rig, "SELECT (started - due) / 1000000000 FROM rota_runs WHERE job "
                                     "LIKE 'p_' ORDER BY started"),
                    ==, "0, 2, 0, 2");
}

TEST(the_share_of_a_node_that_is_silent_is_started_a_moment_later)
{
    node_cut_off(start_crowd(rig, "x: {}"), true);
    rig_pass(rig, "2s");
    ASSERT_SECOND_MINUTE("a 50 0, a 50 250");
}

TEST(a_slot_of_a_crowd_that_is_claimed_already_is_not_granted)
{
    start_crowd(rig, "x: {}");
    cluster_sql(rig, "UPDATE rota_runs SET slot = slot + 60000000000 WHERE job = 'job7'");
    rig_pass(rig, "2s");

    g_autoptr(GPtrArray) claimed = rig_seen(rig, "job7");
    g_autoptr(GPtrArray) other = rig_seen(rig, "job8");
    g_assert_cmpuint(claimed->len, ==, 1);
    g_assert_cmpuint(other->len, ==, 2);
}

TEST(each_slot_runs_once_on_one_grid)
{
    node_start(rig, "a", "tick: {every: 10s}");
    rig_pass(rig, "3s");
    node_start(rig, "b", NULL);
    rig_pass(rig, "30s");
    g_assert_cmpstr(cluster_sql(rig, "SELECT started / 1000000000 % 60 FROM rota_runs ORDER BY id"),
                    ==, "10, 20, 30");
}

TEST(slots_follow_a_database_clock_that_is_set_back)
{
    node_start(rig, "a", "tick: {schedule: '* * * * *'}");
    rig_pass(rig, "61s");
    rig_set_clock(rig, "2027-01-04 12:00:50");
    rig_pass(rig, "11s");
    ASSERT_LOGGED("earlier than was thought");
    g_assert_cmpstr(cluster_sql(rig, "SELECT due / 60000000000 % 1440 FROM rota_runs ORDER BY id"),
                    ==, "1, 721");
}

TEST(ready_runs_are_shared_out)
{
    node_start(rig, "a",
               "j1: &job {schedule: '* * * * *', with: {takes: 10s}}\n"
               "j2: *job\nj3: *job\nj4: *job\nj5: *job\nj6: *job");
    node_start(rig, "b", NULL);
    node_start(rig, "c", NULL);
    rig_pass(rig, "61s");
    g_assert_cmpstr(
        cluster_sql(rig, "SELECT node || count(*) FROM rota_queue GROUP BY node ORDER BY 1"), ==,
        "a2, b2, c2");
}

TEST(a_busier_node_leaves_a_run_to_the_others_for_50ms)
{
    TestNode *b,
        *a = start_work_on_a(rig, "work: {with: {takes: 1h}}\nany: {}\nown: {nodes: [a]}", &b);

    node_act(a, ACTION_TRIGGER, "any");
    node_act(a, ACTION_TRIGGER, "own");
    rig_pass(rig, "1s");
    ASSERT_HISTORY("any", "b 1s-1s ok");
    ASSERT_HISTORY("own", "a 1s50ms-1s50ms ok");
}

TEST(a_run_is_stored_with_its_usage_and_its_retry_without)
{
    TestNode *a = node_start(
        rig, "a", "work: {timeout: 5s, retry: {attempts: 2, delay: 1s}, with: {takes: 10s}}");

    node_act(a, ACTION_TRIGGER, "work");
    give_usage(a);
    rig_pass(rig, "20s");
    ASSERT_USAGE("7000000000 5000000001, 0 0");
}

TEST(a_pool_limits_all_nodes_together)
{
    TestNode *b, *a = start_work_on_a(rig,
                                      "work: {pool: disk, with: {takes: 10s}}\n"
                                      "other: {pool: disk, nodes: [b], with: {takes: 1s}}\n"
                                      "/pools: {disk: 1}",
                                      &b);

    node_act(a, ACTION_TRIGGER, "other");
    rig_pass(rig, "11s");
    ASSERT_HISTORY("other", "b 10s-11s ok");
}

TEST(one_job_leaves_the_reserve_of_each_node_to_the_others)
{
    TestNode *a = node_start(
        rig, "a",
        "x: {overlap: allow, with: {takes: 1h}}\ny: {with: {takes: 1h}}\n/max-running: 4");
    TestNode *b = node_start(rig, "b", NULL);

    for (int i = 0; i < 8; i++)
        node_act(a, ACTION_TRIGGER, "x");
    rig_pass(rig, "1s");
    ASSERT_EXECUTING(a, "x x x");
    ASSERT_EXECUTING(b, "x x x");
    node_act(b, ACTION_TRIGGER, "y");
    ASSERT_EXECUTING(b, "x x x y");
}

TEST(overlap_and_cancel_reach_across_nodes)
{
    TestNode *b, *a = start_work_on_a(rig, "work: {with: {takes: 1h}}", &b);

    g_assert_cmpint(node_act(b, ACTION_TRIGGER, "work").outcome, ==, REQUEST_SKIPPED);
    g_assert_cmpuint(node_act(b, ACTION_CANCEL, "work").cancelled, ==, 1);
    ASSERT_EXECUTING(a, "");
    ASSERT_HISTORY("work", "a 0s-1s cancelled, skipped");
}

TEST(a_job_for_all_nodes_is_followed_on_each)
{
    TestNode *a = node_start(
        rig, "a", "first: {nodes: all, with: {takes: 1s}}\nthen: {nodes: all, after: [first]}");

    node_start(rig, "b", NULL);
    node_act(a, ACTION_TRIGGER, "first");
    rig_pass(rig, "2s");
    ASSERT_HISTORY("then", "a 1s-1s ok, b 1s-1s ok");
}

TEST(a_stopping_node_hands_over_a_checkpoint_and_drains_the_rest)
{
    TestNode *a = node_start(
        rig, "a", "work: {with: {takes: 10s, saves: true}}\nplain: {with: {takes: 10s}}");

    node_act(a, ACTION_TRIGGER, "work");
    node_act(a, ACTION_TRIGGER, "plain");
    node_start(rig, "b", NULL);
    rig_pass(rig, "2s");
    node_begin_stop(a, "1m");
    rig_pass(rig, "10s");
    ASSERT_HISTORY("work", "a 0s-2s interrupted, b 2s-12s ok");
    ASSERT_HISTORY("plain", "a 0s-10s ok");
}

TEST(a_node_is_lost_at_the_first_upkeep_after_its_lease)
{
    TestNode *b,
        *a = start_work_on_a(rig, "work: {retry: {attempts: 2, delay: 2s}, with: {takes: 1h}}", &b);

    rig_pass(rig, "5s");
    node_cut_off(a, true);
    rig_pass(rig, "32s");
    ASSERT_NODES("a up, b up");
    rig_pass(rig, "1s");
    ASSERT_NODES("a lost, b up");
    ASSERT_HISTORY("work", "a 0s-5s interrupted");
    rig_pass(rig, "3s");
    ASSERT_EXECUTING(b, "work");
}

TEST(a_lost_run_resumes_from_its_checkpoint_under_a_higher_fence)
{
    TestNode *b, *a = start_work_on_a(rig, "work: {with: {takes: 1h, saves: true}}", &b);
    g_autofree char *is_higher = g_strdup_printf("SELECT fence > %s FROM rota_queue",
                                                 cluster_sql(rig, "SELECT fence FROM rota_queue"));

    node_kill(a);
    rig_pass(rig, "30s");
    ASSERT_HISTORY("work", "a 0s-0s interrupted, b 31s- running");
    ASSERT_CAUSES("work", "trigger, resume");
    g_assert_cmpstr(cluster_sql(rig, is_higher), ==, "t");
}

TEST(a_node_that_cannot_renew_stops_its_runs_at_two_thirds_of_the_lease)
{
    TestNode *b, *a = start_work_on_a(rig, "work: {retry: 2, with: {takes: 1h}}", &b);

    node_cut_off(a, true);
    rig_pass(rig, "18799ms");
    ASSERT_EXECUTING(a, "work");
    rig_pass(rig, "1ms");
    ASSERT_EXECUTING(a, "");
}

TEST(it_kills_them_at_nine_tenths_whatever_their_grace)
{
    TestNode *b, *a = start_work_on_a(
                     rig, "work: {retry: 2, grace: 1h, with: {takes: 1h, stop-takes: 1h}}", &b);

    node_cut_off(a, true);
    rig_pass(rig, "25999ms");
    ASSERT_EXECUTING(a, "work");
    rig_pass(rig, "1ms");
    ASSERT_EXECUTING(a, "");
}

TEST(the_outcome_of_a_run_that_the_others_have_ended_is_refused)
{
    TestNode *b,
        *a =
            start_work_on_a(rig, "work: {retry: {attempts: 2, delay: 1h}, with: {takes: 10s}}", &b);

    node_cut_off(a, true);
    rig_pass(rig, "30s");
    node_cut_off(a, false);
    rig_pass(rig, "6s");
    ASSERT_LOGGED("its outcome (ok) is refused");
    ASSERT_HISTORY("work", "a 0s-0s interrupted");
    ASSERT_NODES("a up, b up");
}

TEST(a_report_under_an_older_fence_is_refused_and_stops_the_run)
{
    TestNode *a = node_start(rig, "a", "work: {with: {takes: 1h, saves: true}}");

    node_act(a, ACTION_TRIGGER, "work");
    cluster_sql(rig, "UPDATE rota_queue SET fence = fence + 1");
    rig_pass(rig, "600ms");
    ASSERT_LOGGED("its outcome (interrupted) is refused");
    g_assert_cmpstr(cluster_sql(rig, "SELECT count(*) FROM rota_checkpoints"), ==, "0");
    ASSERT_EXECUTING(a, "");
}

TEST(a_second_node_of_one_name_waits_for_the_lease_of_the_first)
{
    node_kill(node_start(rig, "a", "work: {}"));

    TestNode *second = node_start(rig, "a", NULL);
    rig_pass(rig, "30s");
    g_assert_nonnull(strstr(node_trouble(second), "another node is named \"a\""));
    rig_pass(rig, "5s");
    g_assert_null(node_trouble(second));
}

TEST(a_node_backs_off_from_100ms_to_5s_and_says_so_once)
{
    TestNode *a = node_start(rig, "a", "work: {}");

    node_cut_off(a, true);
    rig_pass(rig, "17s");
    g_assert_cmpstr(node_tries(a), ==,
                    "0s 100ms 300ms 700ms 1s500ms 3s100ms 6s300ms 11s300ms 16s300ms");
    g_assert_cmpuint(count_logged(rig, "cannot use the database"), ==, 1);
    node_cut_off(a, false);
    rig_pass(rig, "5s");
    ASSERT_LOGGED("the database is back");
}

TEST(nothing_starts_during_an_outage_and_then_catch_up_applies)
{
    TestNode *a = node_start(rig, "a", "tick: {schedule: '* * * * *', catch-up: all}");

    rig_pass(rig, "55s");
    node_cut_off(a, true);
    rig_pass(rig, "70s");
    ASSERT_HISTORY("tick", "");
    node_cut_off(a, false);
    rig_pass(rig, "5s");
    ASSERT_HISTORY("tick", "a 2m6s300ms-2m6s300ms ok, a 2m6s300ms-2m6s300ms ok");
}

TEST(after_an_outage_no_node_is_called_lost_for_half_a_lease)
{
    TestNode *a = node_start(rig, "a", "work: {}");

    node_kill(node_start(rig, "b", NULL));
    node_cut_off(a, true);
    rig_pass(rig, "40s");
    node_cut_off(a, false);
    rig_pass(rig, "15s");
    ASSERT_NODES("a up, b up");
    rig_pass(rig, "10s");
    ASSERT_NODES("a up, b lost");
}

TEST(a_run_with_no_retry_goes_on_and_is_recorded_afterwards)
{
    TestNode *a = node_start(rig, "a", "work: {with: {takes: 40s}}");

    node_act(a, ACTION_TRIGGER, "work");
    node_cut_off(a, true);
    rig_pass(rig, "45s");
    node_cut_off(a, false);
    rig_pass(rig, "5s");
    ASSERT_HISTORY("work", "a 0s-40s ok");
}

TEST(such_a_run_is_gone_before_the_others_start_the_next_slot)
{
    TestNode *b, *a = start_work_on_a(
                     rig, "work: {schedule: '* * * * *', with: {takes: 1h, stop-takes: 1h}}", &b);

    node_cut_off(a, true);
    rig_pass(rig, "57999ms");
    ASSERT_EXECUTING(a, "work");
    rig_pass(rig, "1ms");
    ASSERT_EXECUTING(a, "");
    rig_pass(rig, "1s");
    ASSERT_HISTORY("work", "a 0s-0s interrupted, b 1m- running");
}

TEST(its_place_is_held_and_its_node_gets_it_back)
{
    TestNode *b,
        *a = start_work_on_a(rig, "work: {on-failure: [alert], with: {takes: 50s}}\nalert: {}", &b);

    node_cut_off(a, true);
    rig_pass(rig, "39s");
    ASSERT_CAUSES("alert", "failure of work interrupted");
    g_assert_cmpint(node_act(b, ACTION_TRIGGER, "work").outcome, ==, REQUEST_SKIPPED);
    node_cut_off(a, false);
    rig_pass(rig, "10s");
    ASSERT_HISTORY("work", "a 0s-50s ok, skipped");
    ASSERT_HISTORY("alert", "b 31s-31s ok");
}

TEST(an_outcome_that_comes_after_its_place_was_freed_is_recorded)
{
    TestNode *b, *a = start_work_on_a(rig, "work: {timeout: 15s, with: {takes: 10s}}", &b);

    give_usage(a);
    node_cut_off(a, true);
    rig_pass(rig, "30s");
    ASSERT_HISTORY("work", "a 0s-0s interrupted");
    node_cut_off(a, false);
    rig_pass(rig, "6s");
    ASSERT_HISTORY("work", "a 0s-10s ok");
    ASSERT_USAGE("7000000000 5000000001");
}

TEST(a_cancel_frees_a_held_place)
{
    TestNode *b, *a = start_work_on_a(rig, "work: {with: {takes: 10s}}", &b);

    node_cut_off(a, true);
    rig_pass(rig, "30s");
    ASSERT_HISTORY("work", "a 0s- running");
    node_act(b, ACTION_CANCEL, "work");
    ASSERT_HISTORY("work", "a 0s-0s cancelled");
}

TEST(the_file_that_was_read_last_sets_the_slots_while_its_node_is_up)
{
    node_start(rig, "a", "tick: {every: 4s, nodes: [a]}");
    rig_pass(rig, "5s");

    TestNode *b = node_start(rig, "b", "tick: {every: 1h, nodes: [a]}");
    rig_pass(rig, "15s");
    ASSERT_HISTORY("tick", "a 4s-4s ok");
    node_stop(b);
    rig_pass(rig, "7s");
    ASSERT_HISTORY("tick", "a 4s-4s ok, a 26s500ms-26s500ms ok");
}

TEST(a_job_is_retired_when_no_node_has_it)
{
    TestNode *a = node_start(rig, "a", "old: {nodes: [gpu]}\nwork: {}");
    TestNode *b = node_start(rig, "b", NULL);

    node_act(a, ACTION_TRIGGER, "old");
    node_reload(a, "work: {}");
    ASSERT_HISTORY("old", "");
    node_reload(b, NULL);
    ASSERT_HISTORY("old", "cancelled");
}

TEST(a_pause_holds_on_a_node_that_joins_later)
{
    TestNode *a = node_start(rig, "a", "tick: {every: 10s, nodes: all}");

    node_act(a, ACTION_PAUSE, "tick");
    node_start(rig, "b", NULL);
    rig_pass(rig, "15s");
    ASSERT_STARTS("tick", "");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_CLUSTER("sharing", each_slot_runs_once_on_one_grid);
    ADD_CLUSTER("sharing", slots_follow_a_database_clock_that_is_set_back);
    ADD_CLUSTER("sharing", ready_runs_are_shared_out);
    ADD_CLUSTER("sharing", a_busier_node_leaves_a_run_to_the_others_for_50ms);
    ADD_CLUSTER("sharing", a_run_is_stored_with_its_usage_and_its_retry_without);
    ADD_CLUSTER("sharing", each_node_starts_its_share_of_a_crowd);
    ADD_CLUSTER("sharing", jobs_that_catch_up_spread_to_a_node_that_joins);
    ADD_CLUSTER("sharing", labels_and_pools_hold_in_a_crowd);
    ADD_CLUSTER("sharing", the_share_of_a_node_that_is_silent_is_started_a_moment_later);
    ADD_CLUSTER("sharing", a_slot_of_a_crowd_that_is_claimed_already_is_not_granted);
    ADD_CLUSTER("sharing", a_pool_limits_all_nodes_together);
    ADD_CLUSTER("sharing", one_job_leaves_the_reserve_of_each_node_to_the_others);
    ADD_CLUSTER("sharing", overlap_and_cancel_reach_across_nodes);
    ADD_CLUSTER("sharing", a_job_for_all_nodes_is_followed_on_each);
    ADD_CLUSTER("sharing", a_stopping_node_hands_over_a_checkpoint_and_drains_the_rest);
    ADD_CLUSTER("lease", a_node_is_lost_at_the_first_upkeep_after_its_lease);
    ADD_CLUSTER("lease", a_lost_run_resumes_from_its_checkpoint_under_a_higher_fence);
    ADD_CLUSTER("lease", a_node_that_cannot_renew_stops_its_runs_at_two_thirds_of_the_lease);
    ADD_CLUSTER("lease", it_kills_them_at_nine_tenths_whatever_their_grace);
    ADD_CLUSTER("lease", the_outcome_of_a_run_that_the_others_have_ended_is_refused);
    ADD_CLUSTER("lease", a_report_under_an_older_fence_is_refused_and_stops_the_run);
    ADD_CLUSTER("lease", a_second_node_of_one_name_waits_for_the_lease_of_the_first);
    ADD_CLUSTER("outage", a_node_backs_off_from_100ms_to_5s_and_says_so_once);
    ADD_CLUSTER("outage", nothing_starts_during_an_outage_and_then_catch_up_applies);
    ADD_CLUSTER("outage", after_an_outage_no_node_is_called_lost_for_half_a_lease);
    ADD_CLUSTER("outage", a_run_with_no_retry_goes_on_and_is_recorded_afterwards);
    ADD_CLUSTER("outage", such_a_run_is_gone_before_the_others_start_the_next_slot);
    ADD_CLUSTER("outage", its_place_is_held_and_its_node_gets_it_back);
    ADD_CLUSTER("outage", an_outcome_that_comes_after_its_place_was_freed_is_recorded);
    ADD_CLUSTER("outage", a_cancel_frees_a_held_place);
    ADD_CLUSTER("files", the_file_that_was_read_last_sets_the_slots_while_its_node_is_up);
    ADD_CLUSTER("files", a_job_is_retired_when_no_node_has_it);
    ADD_CLUSTER("files", a_pause_holds_on_a_node_that_joins_later);
    return g_test_run();
}
