/* What handlers hear of jobs that hang, are late, succeed or print; and pauses with an end. */

#include "site.h"

#define PAGE "page: {with: {fails-if: never}}\n"
#define EACH_MINUTE(keys) "a: {schedule: '10 * * * * *', " keys "}\n" PAGE

/* What the handler was told in each of its runs: "late of a, recovery of a". */
static const char *tell_news(Rig *rig, const char *handler)
{
    g_autoptr(GPtrArray) runs = site_history(rig, handler);
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < runs->len; i++) {
        News news = news_from_values(((const RotaRecord *)runs->pdata[i])->values);

        g_string_append_printf(text, "%s%s of %s %s", i ? ", " : "", rota_cause_name(news.cause),
                               news.job, news.status);
    }
    return g_string_chunk_insert(rig->texts, text->str);
}

#define ASSERT_NEWS(handler, text) g_assert_cmpstr(tell_news(rig, handler), ==, text)

static void pause_for(Rig *rig, const char *job, const char *period)
{
    ActionRequest asked = { .action = ACTION_PAUSE, .period = duration_of(period) };

    g_assert_cmpstr(site_ask(rig, job, asked, NULL), ==, NULL);
}

/* An hour takes a cluster thousands of steps, so jobs-alerts.c has the rest about hung runs. */
TEST(the_slots_that_a_hung_run_blocks_are_missed_and_told_of_once)
{
    site_start(rig,
               "a: {schedule: '1,31,2,3 * * * *', on-failure: page, with: {takes: 2h}}\n" PAGE);
    rig_pass(rig, "63m30s");
    ASSERT_ROUNDS("a", "1:00 running, 2:00 skipped, 61:00 missed");
    ASSERT_NEWS("page", "failure of a missed");
    ASSERT_BEGAN("page", "61:00");
}

/* Lateness */

TEST(a_run_that_outlasts_warn_after_is_told_of_and_goes_on)
{
    site_start(rig, EACH_MINUTE("warn-after: 20s, on-failure: page, with: {takes: 30s}"));
    rig_pass(rig, "2m");
    ASSERT_ROUNDS("a", "0:10 ok, 1:10 ok");
    ASSERT_NEWS("page", "late of a late, late of a late");
    ASSERT_BEGAN("page", "0:30, 1:30");
}

TEST(on_late_takes_the_place_of_on_failure)
{
    site_start(rig, "mail: {with: {fails-if: never}}\n" EACH_MINUTE(
                        "warn-after: 20s, on-failure: page, on-late: mail, with: {takes: 30s}"));
    rig_pass(rig, "1m");
    ASSERT_NEWS("mail", "late of a late");
    ASSERT_NEWS("page", "");
}

TEST(a_paused_job_is_late_once_and_recovers)
{
    site_start(rig, EACH_MINUTE("expect-success: 90s, on-late: page, notify: change"));
    rig_pass(rig, "20s");
    site_act(rig, ACTION_PAUSE, "a");
    rig_pass(rig, "3m");
    site_restart(rig, "10s");
    rig_pass(rig, "1m");
    site_act(rig, ACTION_RESUME, "a");
    rig_pass(rig, "1m");
    ASSERT_NEWS("page", "late of a late, recovery of a ok");
    ASSERT_BEGAN("page", "1:40, 5:10");
}

TEST(a_job_that_is_never_called_is_late_by_when_it_was_first_expected)
{
    site_start(rig, "a: {expect-success: 2m, on-failure: page}\n" PAGE);
    rig_pass(rig, "1m");
    site_restart(rig, "0");
    rig_pass(rig, "5m");
    ASSERT_BEGAN("page", "2:00");
}

TEST(lateness_that_came_while_no_daemon_ran_is_told_of)
{
    site_start(rig, "a: {expect-success: 2m, on-failure: page}\n" PAGE);
    rig_pass(rig, "1m");
    site_restart(rig, "10m");
    rig_pass(rig, "5m");
    ASSERT_NEWS("page", "late of a late");
}

TEST(a_job_that_keeps_failing_is_late_from_its_last_success)
{
    site_start(rig, EACH_MINUTE("expect-success: 150s, on-late: page, with: {fails-if: a.broken}"));
    rig_pass(rig, "5m");
    site_break(rig, "a", true);
    rig_pass(rig, "5m");
    ASSERT_BEGAN("page", "6:40");
}

TEST(no_success_is_expected_before_from_or_after_until)
{
    site_start(rig, EACH_MINUTE("expect-success: 90s, on-late: page, from: '2027-01-05 00:03', "
                                "until: '2027-01-05 00:05'"));
    rig_pass(rig, "10m");
    ASSERT_BEGAN("a", "3:10, 4:10");
    ASSERT_NEWS("page", "");
}

/* Other handlers */

TEST(on_success_and_on_output_hear_of_their_own_runs)
{
    site_start(rig, "mail: {with: {fails-if: never}}\n" EACH_MINUTE(
                        "on-success: page, on-output: mail, with: {fails-if: a.broken}"));
    rig_pass(rig, "1m");
    site_break(rig, "a", true);
    rig_pass(rig, "1m");
    ASSERT_NEWS("page", "success of a ok");
    ASSERT_NEWS("mail", "output of a failed");
}

/* Pauses */

TEST(a_pause_ends_by_itself_even_after_a_restart)
{
    site_start(rig, EACH_MINUTE(""));
    pause_for(rig, "a", "2m");
    rig_pass(rig, "30s");
    site_restart(rig, "10s");
    rig_pass(rig, "2m");
    ASSERT_BEGAN("a", "2:10");
}

TEST(slots_after_a_pauses_end_are_missed_if_no_daemon_ran)
{
    site_start(rig, EACH_MINUTE(""));
    pause_for(rig, "a", "30s");
    site_restart(rig, "5m50s");
    rig_pass(rig, "5s");
    ASSERT_ROUNDS("a", "0:10 skipped, 1:10 missed, 5:10 ok");
}

TEST(a_second_pause_replaces_the_end_of_the_first)
{
    site_start(rig, EACH_MINUTE(""));
    pause_for(rig, "a", "1m");
    site_act(rig, ACTION_PAUSE, "a");
    rig_pass(rig, "3m");
    ASSERT_BEGAN("a", "");
    pause_for(rig, "a", "30s");
    rig_pass(rig, "90s");
    ASSERT_BEGAN("a", "4:10");
}

void add_alerts(void)
{
    ADD_SITE("hung", the_slots_that_a_hung_run_blocks_are_missed_and_told_of_once);
    ADD_SITE("late", a_run_that_outlasts_warn_after_is_told_of_and_goes_on);
    ADD_SITE("late", on_late_takes_the_place_of_on_failure);
    ADD_SITE("late", a_paused_job_is_late_once_and_recovers);
    ADD_SITE("late", a_job_that_is_never_called_is_late_by_when_it_was_first_expected);
    ADD_SITE("late", lateness_that_came_while_no_daemon_ran_is_told_of);
    ADD_SITE("late", a_job_that_keeps_failing_is_late_from_its_last_success);
    ADD_SITE("late", no_success_is_expected_before_from_or_after_until);
    ADD_SITE("handlers", on_success_and_on_output_hear_of_their_own_runs);
    ADD_SITE("pauses", a_pause_ends_by_itself_even_after_a_restart);
    ADD_SITE("pauses", slots_after_a_pauses_end_are_missed_if_no_daemon_ran);
    ADD_SITE("pauses", a_second_pause_replaces_the_end_of_the_first);
}
