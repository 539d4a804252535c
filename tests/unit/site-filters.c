/* `except`, `shift`, `from` and `until` under a daemon: with catch-up, backfills, chains and
 * reloads. The first day is a Tuesday. */

#include <string.h>

#include "lib/base/time.h"
#include "site.h"

#define DAILY(keys) "a: {schedule: '0 6 * * *', " keys "}\n"

/* The job's history by the slots' days of the month and hours: "05T06 ok, 06T06 missed x2". */
static const char *tell_days(Rig *rig, const char *job)
{
    g_autoptr(GPtrArray) runs = site_history(rig, job);
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < runs->len; i++) {
        const RotaRecord *run = runs->pdata[i];

        g_string_append_printf(text, "%s%.5s %s", i ? ", " : "",
                               rota_instant_format(run->due).text + strlen("2027-01-"),
                               rota_status_name(run->status));
        if (run->count > 1)
            g_string_append_printf(text, " x%d", (int)run->count);
    }
    return g_string_chunk_insert(rig->texts, text->str);
}

#define ASSERT_DAYS(job, text) g_assert_cmpstr(tell_days(rig, job), ==, text)

TEST(a_slot_that_is_left_out_has_no_record_and_no_round)
{
    site_start(rig, "a: {schedule: '10 * * * * *', except: '00:01..00:03'}\nb: {after: a}");
    rig_pass(rig, "4m");
    ASSERT_ROUNDS("a", "0:10 ok, 3:10 ok");
    ASSERT_ROUNDS("b", "0:10 ok <0:10>, 3:10 ok <3:10>");
}

TEST(only_the_slots_that_are_left_are_missed)
{
    site_start(rig, DAILY("except: [sat, sun, 2027-01-07]"));
    site_restart(rig, "7d");
    rig_pass(rig, "5s");
    ASSERT_DAYS("a", "05T06 missed x4");
}

TEST(catch_up_runs_slots_that_have_met_once)
{
    site_start(rig,
               "a: {schedule: '0 6 * * thu-sun', except: [sat, sun], shift: later, catch-up: all}");
    site_restart(rig, "8d");
    rig_pass(rig, "5s");
    ASSERT_DAYS("a", "07T06 ok, 08T06 ok, 11T06 ok");
}

TEST(a_slot_that_has_moved_earlier_does_not_come_again)
{
    site_start(rig, "a: {schedule: '1 0 10 * *', except: [2027-01-06..2027-01-10], shift: earlier, "
                    "catch-up: all}");
    rig_pass(rig, "2m");
    site_restart(rig, "8d");
    rig_pass(rig, "5s");
    ASSERT_DAYS("a", "05T00 ok");
}

TEST(a_backfill_has_the_same_slots)
{
    site_start(rig, "a: {schedule: '0 6 * * thu-sun', except: [fri..sun], shift: later}");
    site_backfill(rig, "a", "2026-12-31T06:00:00Z", "2027-01-04T06:00:00Z");
    rig_pass(rig, "10s");
    ASSERT_DAYS("a", "31T06 ok, 04T06 ok");
}

TEST(the_slots_of_a_freeze_that_is_lifted_were_not_missed)
{
    site_start(rig,
               "a: {schedule: '10 * * * * *', except: 2027-01-05}\nb: {every: 1m, except: tue}");
    rig_pass(rig, "5m30s");
    site_reload(rig, "a: {schedule: '10 * * * * *'}\nb: {every: 1m}");
    rig_pass(rig, "1m");

    /* A slot of the last minute is still on time. */
    ASSERT_ROUNDS("a", "5:10 ok, 6:10 ok");
    ASSERT_ROUNDS("b", "5:00 ok, 6:00 ok");
}

TEST(an_interval_counts_from_from_and_ends_at_until)
{
    site_start(rig, "a: {every: 90s, from: '2027-01-04 23:59:50', until: '2027-01-05 00:04:20'}");
    rig_pass(rig, "2m");
    site_restart(rig, "10s");
    rig_pass(rig, "5m");
    ASSERT_ROUNDS("a", "1:20 ok, 2:50 ok, 4:20 ok");
}

void add_filters(void)
{
    ADD_SITE("filters", a_slot_that_is_left_out_has_no_record_and_no_round);
    ADD_SITE("filters", only_the_slots_that_are_left_are_missed);
    ADD_SITE("filters", catch_up_runs_slots_that_have_met_once);
    ADD_SITE("filters", a_slot_that_has_moved_earlier_does_not_come_again);
    ADD_SITE("filters", a_backfill_has_the_same_slots);
    ADD_SITE("filters", the_slots_of_a_freeze_that_is_lifted_were_not_missed);
    ADD_SITE("filters", an_interval_counts_from_from_and_ends_at_until);
}
