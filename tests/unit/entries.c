/* The calendar's entry table, on the virtual clock. */

#include "journal.h"
#include "lib/base/time.h"

static RotaCalendar *calendar;

/* "hh:mm:ss" in UTC, or "never". */
static RotaInstantText time_of_day(RotaInstant instant)
{
    RotaInstantText out = { "never" };

    if (instant != ROTA_NEVER)
        g_strlcpy(out.text, rota_instant_format(instant).text + 11, 9);
    return out;
}

static void note_firing(RotaEntryId id G_GNUC_UNUSED, RotaInstant due, gpointer word)
{
    g_assert_cmpint(due, <=, rota_scheduler_wall_time(sched));
    note("%s@%s", (const char *)word, time_of_day(due).text);
}

static void note_destroy(gpointer word)
{
    note("~%s", (const char *)word);
}

static RotaCalendar *start_calendar(void)
{
    calendar = rota_calendar_new(sched, "UTC", NULL);
    rota_calendar_start(calendar);
    return calendar;
}

#define WITH_CALENDAR G_GNUC_UNUSED g_autoptr(RotaCalendar) owner = start_calendar()

static RotaEntryId add_func(const char *expression, RotaEntryFunc func, const char *word)
{
    return rota_calendar_add(calendar, expression, ROTA_ENTRY_DEFAULT, func, (gpointer)word,
                             note_destroy, NULL);
}

static RotaEntryId add(const char *expression, const char *word)
{
    return add_func(expression, note_firing, word);
}

static RotaEntryId add_schedule(RotaSchedule *schedule, const char *word)
{
    RotaEntryId id = rota_calendar_add_schedule(calendar, schedule, ROTA_ENTRY_DEFAULT, note_firing,
                                                (gpointer)word, NULL);
    rota_schedule_unref(schedule);
    return id;
}

static void set_clock_by(RotaDuration change)
{
    rota_virtual_set_wall_time(sched, rota_scheduler_wall_time(sched) + change);
    rota_virtual_flush(sched);
}

static RotaInstant at_45s_only(RotaInstant after, gpointer data G_GNUC_UNUSED)
{
    return after < NEW_YEAR + 45 * ROTA_SECOND ? NEW_YEAR + 45 * ROTA_SECOND : ROTA_NEVER;
}

static void test_every_kind_of_schedule_fires_and_ties_go_by_age(void)
{
    WITH_CALENDAR;

    add_schedule(rota_schedule_new_instant(NEW_YEAR + ROTA_MINUTE), "instant");
    add("@every 30s", "interval");
    add("* * * * *", "cron");
    add_schedule(rota_schedule_new_custom(at_45s_only, NULL, NULL), "custom");
    rota_virtual_advance(sched, 90 * ROTA_SECOND);
    assert_journal("interval@00:00:30 custom@00:00:45 instant@00:01:00 interval@00:01:00 "
                   "cron@00:01:00 interval@00:01:30");
}

static void test_expressions_are_read_in_the_zone_of_the_calendar(void)
{
    g_autoptr(RotaCalendar) owner = rota_calendar_new(sched, "Asia/Kolkata", NULL);

    calendar = owner;
    add("0 9 * * *", "a");
    rota_calendar_start(calendar);
    rota_virtual_advance(sched, ROTA_DAY);
    assert_journal("a@03:30:00");
}

static void test_a_bad_expression_or_zone_is_refused(void)
{
    g_autoptr(GError) expression_error = NULL;
    g_autoptr(GError) zone_error = NULL;
    WITH_CALENDAR;

    g_assert_cmpuint(rota_calendar_add(calendar, "61 * * * *", ROTA_ENTRY_DEFAULT, note_firing, "a",
                                       note_destroy, &expression_error),
                     ==, 0);
    g_assert_error(expression_error, ROTA_ERROR, ROTA_ERROR_INVALID);
    g_assert_null(rota_calendar_new(sched, "Mars/Olympus", &zone_error));
    g_assert_nonnull(zone_error);
    assert_journal("");
}

static void test_a_removed_entry_is_destroyed_and_its_id_harmless(void)
{
    WITH_CALENDAR;
    RotaEntryId id = add("* * * * *", "a");

    g_assert_true(rota_calendar_remove(calendar, id));
    add("* * * * *", "b");
    g_assert_false(rota_calendar_remove(calendar, id));
    rota_virtual_advance(sched, ROTA_MINUTE);
    assert_journal("~a b@00:01:00");
}

static void remove_self(RotaEntryId id, RotaInstant due, gpointer word)
{
    g_assert_true(rota_calendar_remove(calendar, id));
    note_firing(id, due, word);
}

static void test_an_entry_that_removes_itself_is_destroyed_after_its_firing(void)
{
    WITH_CALENDAR;

    add_func("* * * * *", remove_self, "a");
    rota_virtual_advance(sched, ROTA_HOUR);
    assert_journal("a@00:01:00 ~a");
}

static void test_a_stopped_calendar_fires_nothing_and_catches_nothing_up(void)
{
    WITH_CALENDAR;

    add("* * * * *", "cron");
    add("@every 45s", "interval");
    rota_virtual_advance(sched, 30 * ROTA_SECOND);
    g_assert_true(rota_scheduler_is_alive(sched));
    rota_calendar_stop(calendar);
    rota_virtual_advance(sched, 10 * ROTA_MINUTE);
    g_assert_false(rota_scheduler_is_alive(sched));
    rota_calendar_start(calendar);
    rota_virtual_advance(sched, 20 * ROTA_SECOND);
    rota_calendar_start(calendar);
    rota_virtual_advance(sched, 30 * ROTA_SECOND);
    assert_journal("cron@00:11:00 interval@00:11:15");
}

static void test_a_snapshot_is_soonest_first_and_never_due_last(void)
{
    WITH_CALENDAR;
    RotaEntryId past = add_schedule(rota_schedule_new_instant(NEW_YEAR - 1), "past");
    size_t count;

    add("@hourly", "a");
    add("@every 50s", "b");
    rota_virtual_advance(sched, ROTA_MINUTE);
    assert_journal("b@00:00:50");

    g_autofree RotaEntry *entries = rota_calendar_entries(calendar, &count);
    for (size_t i = 0; i < count; i++)
        note("%s<%s", time_of_day(entries[i].previous).text, time_of_day(entries[i].next).text);
    assert_journal("00:00:50<00:01:40 never<01:00:00 never<never");
    g_assert_cmpuint(entries[2].id, ==, past);
}

static void add_urgent_task(RotaEntryId id, RotaInstant due, gpointer word)
{
    note_firing(id, due, word);
    rota_task_add(sched, ROTA_PRIORITY_HIGH, note_step, "urgent");
}

static void test_each_firing_is_a_task_of_its_own(void)
{
    WITH_CALENDAR;

    add_func("* * * * *", add_urgent_task, "a");
    add("* * * * *", "b");
    rota_virtual_advance(sched, ROTA_MINUTE);
    assert_journal("a@00:01:00 urgent b@00:01:00");
}

static RotaNext work_for_ever(RotaScheduler *scheduler, gpointer data G_GNUC_UNUSED)
{
    rota_virtual_spend(scheduler, 5 * MS);
    return rota_task_continue(work_for_ever);
}

static void test_firings_expire_from_their_slot_beside_urgent_work(void)
{
    WITH_CALENDAR;

    add("10 * * * * *", "a");
    add("10 * * * * *", "b");
    rota_task_add_full(sched, ROTA_PRIORITY_HIGH, 0, ROTA_TIMEOUT_DEFAULT, ROTA_TASK_FAIR,
                       work_for_ever, NULL, NULL);
    rota_virtual_advance(sched, 15 * ROTA_SECOND);
    assert_journal("a@00:00:10 b@00:00:10");
}

static void test_several_due_slots_fire_once_for_the_newest_and_the_grid_holds(void)
{
    WITH_CALENDAR;

    add("@every 7s", "interval");
    add("*/10 * * * * *", "cron");
    rota_virtual_spend(sched, 65 * ROTA_SECOND);
    rota_virtual_advance(sched, 5 * ROTA_SECOND);
    assert_journal("interval@00:01:03 cron@00:01:00 interval@00:01:10 cron@00:01:10");
}

static void test_a_jump_of_a_century_fires_once(void)
{
    WITH_CALENDAR;

    add("* * * * * *", "a");
    add("0 30 2 * * *", "b");
    set_clock_by(36500 * ROTA_DAY + 3 * ROTA_HOUR + 1500 * MS);
    assert_journal("a@03:00:01 b@02:30:00");
}

static void test_an_interval_ignores_a_set_clock(void)
{
    WITH_CALENDAR;

    add("@every 10s", "a");
    set_clock_by(ROTA_HOUR);
    rota_virtual_advance(sched, 10 * ROTA_SECOND);
    set_clock_by(-30 * ROTA_MINUTE);
    rota_virtual_advance(sched, 10 * ROTA_SECOND);
    assert_journal("a@01:00:10 a@00:30:20");
}

static void test_a_clock_set_back_repeats_wild_slots_but_no_fixed_ones(void)
{
    WITH_CALENDAR;

    add("30 0 * * *", "fixed");
    add("0 * * * *", "wild");
    rota_virtual_advance(sched, 70 * ROTA_MINUTE);
    assert_journal("fixed@00:30:00 wild@01:00:00");
    set_clock_by(-50 * ROTA_MINUTE);
    set_clock_by(-10 * ROTA_MINUTE);
    rota_virtual_advance(sched, 10 * ROTA_MINUTE);
    rota_calendar_stop(calendar);
    rota_calendar_start(calendar);
    rota_virtual_advance(sched, 15 * ROTA_MINUTE);
    assert_journal("");
    rota_virtual_advance(sched, 30 * ROTA_MINUTE);
    set_clock_by(-ROTA_HOUR);
    rota_virtual_advance(sched, ROTA_HOUR);
    assert_journal("wild@01:00:00 wild@01:00:00");
}

static void test_a_clock_set_far_back_starts_every_entry_again(void)
{
    WITH_CALENDAR;

    add("30 0 * * *", "fixed");
    rota_virtual_advance(sched, 4 * ROTA_HOUR);
    set_clock_by(-4 * ROTA_HOUR);
    rota_virtual_advance(sched, ROTA_HOUR);
    assert_journal("fixed@00:30:00 fixed@00:30:00");
    set_clock_by(-ROTA_HOUR);
    rota_virtual_advance(sched, ROTA_HOUR);
    assert_journal("");
}

static void test_freeing_leaves_nothing_on_the_scheduler(void)
{
    start_calendar();
    add("* * * * *", "a");
    rota_scheduler_pause(sched);
    rota_virtual_advance(sched, ROTA_MINUTE);
    add("* * * * *", "b");
    rota_calendar_free(calendar);
    g_assert_false(rota_scheduler_is_alive(sched));
    set_clock_by(ROTA_HOUR);
    assert_journal("~a ~b");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST("entries", every_kind_of_schedule_fires_and_ties_go_by_age);
    ADD_TEST("entries", expressions_are_read_in_the_zone_of_the_calendar);
    ADD_TEST("entries", a_bad_expression_or_zone_is_refused);
    ADD_TEST("entries", a_removed_entry_is_destroyed_and_its_id_harmless);
    ADD_TEST("entries", an_entry_that_removes_itself_is_destroyed_after_its_firing);
    ADD_TEST("entries", a_stopped_calendar_fires_nothing_and_catches_nothing_up);
    ADD_TEST("entries", a_snapshot_is_soonest_first_and_never_due_last);
    ADD_TEST("entries", each_firing_is_a_task_of_its_own);
    ADD_TEST("entries", firings_expire_from_their_slot_beside_urgent_work);
    ADD_TEST("entries", several_due_slots_fire_once_for_the_newest_and_the_grid_holds);
    ADD_TEST("entries", a_jump_of_a_century_fires_once);
    ADD_TEST("entries", an_interval_ignores_a_set_clock);
    ADD_TEST("entries", a_clock_set_back_repeats_wild_slots_but_no_fixed_ones);
    ADD_TEST("entries", a_clock_set_far_back_starts_every_entry_again);
    ADD_TEST("entries", freeing_leaves_nothing_on_the_scheduler);
    return g_test_run();
}
