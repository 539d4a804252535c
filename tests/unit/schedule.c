/* The slots that schedules name. */

#include "schedules.h"

typedef struct {
    const char *expression, *zone, *after;
    const char *slots; /* separated by spaces, in any form of an instant; "never" ends them */
} Case;

static void assert_slots(const Case *one)
{
    g_autoptr(RotaSchedule) schedule = schedule_of(one->expression, one->zone);
    g_auto(GStrv) slots = g_strsplit(one->slots, " ", -1);
    RotaInstant time = instant_of(one->after);

    for (char **slot = slots; *slot; slot++) {
        time = rota_schedule_next(schedule, time);
        if (time != (g_str_equal(*slot, "never") ? ROTA_NEVER : instant_of(*slot)))
            g_test_fail_printf("<%s> in %s gives %s for %s", one->expression, one->zone,
                               rota_instant_format(time).text, *slot);
    }
}

static void assert_cases(gconstpointer cases)
{
    for (const Case *one = cases; one->expression; one++)
        assert_slots(one);
}

static const Case strictly_after[] = {
    { "0 0 * * *", "UTC", "2027-01-01", "2027-01-02" },
    { "0 0 * * *", "UTC", "2026-12-31T23:59:59.999999999", "2027-01-01" },
    { "* * * * * *", "UTC", "1969-12-31T23:59:58.5", "1969-12-31T23:59:59 1970-01-01" },
    { "0 0 29 2 *", "UTC", "2096-02-29", "2104-02-29 2108-02-29" },
    { "0 0 */28 2 mon", "UTC", "2027-02-01", "2038-02-01 2044-02-01 2044-02-29" },
    { "@every 90m", "UTC", "2027-01-01T00:00:00.5", "2027-01-01T01:30:00.5" },
    { 0 },
};

static const Case special_days[] = {
    { "0 0 L * *", "UTC", "2028-01-30", "2028-01-31 2028-02-29 2028-03-31 2028-04-30" },
    { "0 0 L-3 * *", "UTC", "2027-01-01", "2027-01-28 2027-02-25" },
    { "0 0 L-30 * *", "UTC", "2027-01-01", "2027-03-01 2027-05-01" },
    { "0 0 L-27 2 *", "UTC", "2027-01-01", "2027-02-01 2028-02-02" },
    { "0 0 15W * *", "UTC", "2027-05-01", "2027-05-14 2027-06-15 2027-07-15 2027-08-16" },
    { "0 0 1W * *", "UTC", "2027-04-02", "2027-05-03" },
    { "0 0 31W * *", "UTC", "2027-01-01", "2027-01-29 2027-03-31 2027-05-31 2027-07-30" },
    { "0 0 LW * *", "UTC", "2027-01-01", "2027-01-29 2027-02-26 2027-03-31" },
    { "0 0 * * friL", "UTC", "2027-01-01", "2027-01-29 2027-02-26" },
    { "0 0 * * 5#2", "UTC", "2027-01-01", "2027-01-08 2027-02-12" },
    { "0 0 * * 5#5", "UTC", "2027-01-01", "2027-01-29 2027-04-30" },
    { 0 },
};

static const Case day_fields[] = {
    { "0 0 13 * fri", "UTC", "2027-01-01", "2027-01-08 2027-01-13 2027-01-15" },
    { "0 0 */2 * fri", "UTC", "2027-01-01", "2027-01-15 2027-01-29 2027-02-05" },
    { "0 0 1-31/2 * fri", "UTC", "2027-01-06", "2027-01-07 2027-01-08 2027-01-09" },
    { "0 0 13 * */5", "UTC", "2027-01-01", "2027-06-13 2027-08-13" },
    { "0 0 30 2 mon", "UTC", "2027-01-01", "2027-02-01" },
    { 0 },
};

static const Case years[] = {
    { "0 0 0 1 1 * 2030,2199", "UTC", "1900-01-01", "2030-01-01 2199-01-01 never" },
    { "0 0 0 1 1 * 2020", "Europe/Berlin", "2027-01-01", "never" },
    { "0 0 * 1 1 * 2199", "Europe/Berlin", "2027-01-01", "2199-01-01T00:00+01" },
    { "0 * * * * * 2020", "Europe/Berlin", "2027-01-01", "never" },
    { "0 0 1 5 *", "Europe/Berlin", "2261-06-01", "never" },
    { 0 },
};

static const Case skipped_times[] = {
    { "30 2 * * *", "Europe/Berlin", "2027-03-27T12:00",
      "2027-03-28T03:00+02 2027-03-29T02:30+02" },
    { "0,30 2,3 * * *", "Europe/Berlin", "2027-03-27T12:00",
      "2027-03-28T03:00+02 2027-03-28T03:30+02" },
    { "*/20 2 * * *", "Europe/Berlin", "2027-03-27T12:00", "2027-03-29T02:00+02" },
    { "15 2 * * *", "Australia/Lord_Howe", "2023-09-30", "2023-10-01T02:30+11" },
    { "0 0 * * *", "America/Sao_Paulo", "2017-10-14T12:00", "2017-10-15T01:00-02" },
    { "0 12 * * *", "Pacific/Apia", "2011-12-29T13:00-10",
      "2011-12-31T00:00+14 2011-12-31T12:00+14" },
    { "* 12 30 12 *", "Pacific/Apia", "2011-12-01", "2012-12-30T12:00+14" },
    { 0 },
};

static const Case repeated_times[] = {
    { "30 2 * * *", "Europe/Berlin", "2027-10-30T12:00",
      "2027-10-31T02:30+02 2027-11-01T02:30+01" },
    { "30 2 * * *", "Europe/Berlin", "2027-10-31T02:10+01", "2027-11-01T02:30+01" },
    { "*/30 2 * * *", "Europe/Berlin", "2027-10-31T02:10+02",
      "2027-10-31T02:30+02 2027-10-31T02:00+01 2027-10-31T02:30+01" },
    { "0 0 * * *", "America/Havana", "2023-11-04T12:00",
      "2023-11-05T00:00-04 2023-11-06T00:00-05" },
    { "0 */30 2 31 10 * 2027", "Europe/Berlin", "2027-10-31T02:40+02",
      "2027-10-31T02:00+01 2027-10-31T02:30+01 never" },
    { 0 },
};

static const Case own_zones[] = {
    { "TZ=Asia/Tokyo 0 9 * * *", "Europe/Berlin", "2027-01-01T12:00", "2027-01-02" },
    { "CRON_TZ=UTC @daily", "Europe/Berlin", "2027-01-01T12:00", "2027-01-02" },
    { 0 },
};

static void test_shared_cases_give_their_slots(void)
{
    g_autoptr(GPtrArray) rows = read_shared_cases("next.tsv");

    for (unsigned i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        assert_slots(&(Case){ row[0], row[1], row[2], row[3] });
    }
}

static void test_the_ends_of_time_are_safe(void)
{
    static const char *const expressions[] = { "* * * * * *", "0 0 * * *", "0 0 L * *",
                                               "@every 1s" };

    for (size_t i = 0; i < G_N_ELEMENTS(expressions); i++) {
        g_autoptr(RotaSchedule) schedule = schedule_of(expressions[i], "America/New_York");
        RotaInstant first = rota_schedule_next(schedule, INT64_MIN);

        g_assert_cmpint(first, >, INT64_MIN);
        g_assert_cmpint(first, <, INT64_MIN + 31 * ROTA_DAY);
        g_assert_cmpint(rota_schedule_next(schedule, ROTA_NEVER - 1), ==, ROTA_NEVER);
        g_assert_cmpint(rota_schedule_next(schedule, ROTA_NEVER), ==, ROTA_NEVER);
    }
}

static void test_an_instant_is_due_once(void)
{
    g_autoptr(RotaSchedule) schedule = rota_schedule_new_instant(100);

    g_assert_cmpint(rota_schedule_next(schedule, 99), ==, 100);
    g_assert_cmpint(rota_schedule_next(schedule, 100), ==, ROTA_NEVER);
    g_assert_null(rota_schedule_zone(schedule));
    g_assert_cmpint(rota_schedule_interval(schedule), ==, 0);
}

static RotaInstant twice(RotaInstant after, gpointer data G_GNUC_UNUSED)
{
    return 2 * after;
}

static void count_call(gpointer calls)
{
    ++*(int *)calls;
}

static void test_a_custom_schedule_is_asked_and_destroyed_once(void)
{
    int destroyed = 0;
    RotaSchedule *schedule = rota_schedule_new_custom(twice, &destroyed, count_call);

    g_assert_cmpint(rota_schedule_next(schedule, 21), ==, 42);
    g_assert_cmpint(rota_schedule_next(schedule, 0), ==, ROTA_NEVER);
    rota_schedule_unref(rota_schedule_ref(schedule));
    g_assert_cmpint(destroyed, ==, 0);
    rota_schedule_unref(schedule);
    g_assert_cmpint(destroyed, ==, 1);
}

static void test_only_a_small_step_back_spares_fixed_slots(void)
{
    g_autoptr(RotaSchedule) fixed = schedule_of("30 2 * * *", "UTC");
    g_autoptr(RotaSchedule) wild = schedule_of("30 * * * *", "UTC");
    RotaInstant handled = instant_of("2027-01-01 02:30");
    RotaInstant at_limit = handled - 3 * ROTA_HOUR;

    g_assert_cmpint(rota_schedule_resume_point(wild, handled, handled + ROTA_DAY), ==, handled);
    g_assert_cmpint(rota_schedule_resume_point(wild, handled, handled - 1), ==, handled - 1);
    g_assert_cmpint(rota_schedule_resume_point(fixed, handled, at_limit), ==, handled);
    g_assert_cmpint(rota_schedule_resume_point(fixed, handled, at_limit - 1), ==, at_limit - 1);
    g_assert_cmpint(rota_schedule_resume_point(fixed, ROTA_NEVER, handled), ==, handled);
}

static void test_instants_are_read_in_their_zone(void)
{
    static const char *const cases[][2] = {
        { "2027-03-01T09:00:00Z", "2027-03-01T09:00:00Z" },
        { "2027-03-01t09:00:00.25z", "2027-03-01T09:00:00.250Z" },
        { "2027-03-01T09:00:00-05:30", "2027-03-01T14:30:00Z" },
        { "2027-03-01 09:00:00 +0545", "2027-03-01T03:15:00Z" },
        { "2027-03-01 09:00 UTC", "2027-03-01T09:00:00Z" },
        { "2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z" },
        { " 2027-3-1  9:00\n", "2027-03-01T08:00:00Z" },
        { "2027-07-01", "2027-06-30T22:00:00Z" },
        { "2027-03-28 02:30:00.5", "2027-03-28T01:00:00Z" },
        { "2027-10-31 02:30", "2027-10-31T00:30:00Z" },
    };
    g_autoptr(RotaZone) berlin = rota_zone_get("Europe/Berlin", NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RotaInstant instant = 0;

        g_assert_true(rota_instant_parse(cases[i][0], berlin, &instant, NULL));

        RotaInstantText read = rota_instant_format(instant);
        g_assert_cmpstr(read.text, ==, cases[i][1]);
    }
}

static void test_bad_instants_name_their_cause(void)
{
    static const char *const cases[][2] = {
        { "", "write the year first" },
        { "01/02/2027", "write the year first" },
        { "2027-03-01T", "write the year first" },
        { "2027-03-01 9:00 pm", "is not an instant" },
        { "2027-03-01 09:00+1", "is not an instant" },
        { "2027-13-01", "no such month" },
        { "2027-02-29", "no such day" },
        { "2027-03-01 24:00", "no such time of day" },
        { "2027-03-01 09:00+24:00", "no such offset" },
        { "9999-01-01", "use a year from 1678 to 2261" },
    };
    g_autoptr(RotaZone) utc = rota_zone_get("UTC", NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        RotaInstant instant;

        g_assert_false(rota_instant_parse(cases[i][0], utc, &instant, &error));
        assert_holds(error->message, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/schedule/next-is-strictly-later-however-far", strictly_after,
                         assert_cases);
    g_test_add_data_func("/schedule/special-days-stay-in-their-month", special_days, assert_cases);
    g_test_add_data_func("/schedule/a-leading-star-makes-both-day-fields-count", day_fields,
                         assert_cases);
    g_test_add_data_func("/schedule/years-run-out", years, assert_cases);
    g_test_add_data_func("/schedule/a-skipped-time-runs-once-only-if-fixed", skipped_times,
                         assert_cases);
    g_test_add_data_func("/schedule/a-repeated-time-runs-twice-only-if-wild", repeated_times,
                         assert_cases);
    g_test_add_data_func("/schedule/its-own-zone-goes-first", own_zones, assert_cases);
    g_test_add_func("/schedule/shared-cases-give-their-slots", test_shared_cases_give_their_slots);
    g_test_add_func("/schedule/the-ends-of-time-are-safe", test_the_ends_of_time_are_safe);
    g_test_add_func("/schedule/an-instant-is-due-once", test_an_instant_is_due_once);
    g_test_add_func("/schedule/a-custom-schedule-is-asked-and-destroyed-once",
                    test_a_custom_schedule_is_asked_and_destroyed_once);
    g_test_add_func("/schedule/only-a-small-step-back-spares-fixed-slots",
                    test_only_a_small_step_back_spares_fixed_slots);
    g_test_add_func("/schedule/instants-are-read-in-their-zone",
                    test_instants_are_read_in_their_zone);
    g_test_add_func("/schedule/bad-instants-name-their-cause", test_bad_instants_name_their_cause);
    return g_test_run();
}
