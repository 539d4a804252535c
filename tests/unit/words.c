/* Schedules in words, and the warnings about them. */

#include "lib/calendar/words.h"
#include "schedules.h"

static void test_every_form_is_described(void)
{
    static const char *const cases[][2] = {
        { "TZ=Europe/Berlin 30 2 * * 1-5", "at 02:30, Monday to Friday (Europe/Berlin)" },
        { "@daily", "at 00:00, every day (UTC)" },
        { "@weekly", "at 00:00, on Sunday (UTC)" },
        { "@monthly", "at 00:00, on the 1st of every month (UTC)" },
        { "@yearly", "at 00:00, on the 1st of January (UTC)" },
        { "@hourly", "every hour (UTC)" },
        { "* * * * *", "every minute" },
        { "* * * * * *", "every second" },
        { "*/10 * * * * *", "every 10 seconds" },
        { "*/15 * * * *", "every 15 minutes" },
        { "0 */6 * * *", "every 6 hours (UTC)" },
        { "17 * * * *", "at minute 17 of every hour (UTC)" },
        { "30 * * * * *", "at second 30 of every minute" },
        { "5-55/10 * * * *", "at minutes 5, 15, 25, 35, 45 and 55 of every hour (UTC)" },
        { "*/7 * * * *", "at minutes 0 to 56 in steps of 7 of every hour (UTC)" },
        { "*/15 9-17 * * *", "every 15 minutes from 09:00 to 17:45 (UTC)" },
        { "30 */2 * * *", "every 2 hours from 00:30 to 22:30 (UTC)" },
        { "* 3 * * *", "every minute from 03:00 to 03:59 (UTC)" },
        { "*/5 22-2 * * *", "every 5 minutes of hours 0 to 2, 22 and 23 (UTC)" },
        { "*/20 0 * * * *", "every 20 seconds of minute 0 of every hour (UTC)" },
        { "15 0 9,17 * * *", "at 09:00:15 and 17:00:15, every day (UTC)" },
        { "0 9 * * 0,6", "at 09:00, on Saturday and Sunday (UTC)" },
        { "0 9 * * 0-4", "at 09:00, Sunday to Thursday (UTC)" },
        { "0 9 2,11,23 * *", "at 09:00, on the 2nd, the 11th and the 23rd of every month (UTC)" },
        { "0 9 15,L * *", "at 09:00, on the 15th and the last day of every month (UTC)" },
        { "0 9 L-3 * *", "at 09:00, on the 3rd day before the last day of every month (UTC)" },
        { "0 9 15W * *", "at 09:00, on the weekday nearest the 15th of every month (UTC)" },
        { "0 9 LW 3,9 *", "at 09:00, on the last weekday of March and September (UTC)" },
        { "0 9 * * fri#2", "at 09:00, on the second Friday of every month (UTC)" },
        { "0 9 * 11 4L", "at 09:00, on the last Thursday of November (UTC)" },
        { "0 9 * 6-8 1", "at 09:00, on Monday, in June to August (UTC)" },
        { "0 9 13 * 5", "at 09:00, on the 13th and also on Friday (UTC)" },
        { "0 9 */15 * 5", "at 09:00, on the 1st, the 16th and the 31st but only on Friday (UTC)" },
        { "0 9 1-31 * 5", "at 09:00, every day (UTC)" },
        { "0 0 9 1 3 * 2027-2030", "at 09:00, on the 1st of March, in 2027 to 2030 (UTC)" },
        { "@every 1h", "every hour" },
        { "@every 1d", "every 24 hours" },
        { "@every 90m", "every 1 hour 30 minutes" },
        { "@every 50ms", "every 50 milliseconds" },
        { "@every 0.5ms", "every 0.5ms" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RotaSchedule) schedule = schedule_of(cases[i][0], "UTC");
        g_autofree char *words = rota_schedule_describe(schedule);

        g_assert_cmpstr(words, ==, cases[i][1]);
    }
}

static void test_an_instant_is_described(void)
{
    g_autoptr(RotaSchedule) schedule = rota_schedule_new_instant(instant_of("2027-03-01 09:00"));
    g_autofree char *words = rota_schedule_describe(schedule);

    g_assert_cmpstr(words, ==, "once, at 2027-03-01T09:00:00Z");
}

static char *warnings_of(const char *expression)
{
    g_autoptr(RotaSchedule) schedule = schedule_of(expression, "Europe/Berlin");
    g_auto(GStrv) warnings = rota_schedule_warnings(schedule, instant_of("2027-01-01"));

    return g_strjoinv("\n", warnings);
}

static void test_misleading_schedules_are_warned_of(void)
{
    static const char *const cases[][2] = {
        { "0 9 13 * 5", "on the 13th whatever the weekday, and also on Friday whatever the date" },
        { "0 9 */2 * 5", "but only where that falls on Friday" },
        { "0 9 1-31 * 5", "the day field matches all, so it runs every day" },
        { "* 3 * * *", "sixty minutes from 03:00 to 03:59" },
        { "* */6 * * *", "sixty minutes from 00:00 to 00:59" },
        { "* 5 * * * *", "sixty seconds of minute 5" },
        { "*/7 * * * *", "an uneven gap of 4 minutes; for even gaps, use `every: 7m`" },
        { "*/45 * * * * *", "an uneven gap of 15 seconds" },
        { "0 */5 * * *", "an uneven gap of 4 hours" },
        { "0 9 */2 * *", "starts again each month" },
        { "0 9 1 */5 *", "an uneven gap of 2 months" },
        { "0 9 * * */2", "an uneven gap of 1 day;" },
        { "30 2 * * *", "Europe/Berlin skips 02:30 on 2027-03-28, so it runs at 03:00 instead" },
        { "30 2 * * *", "repeats 02:30 on 2027-10-31, so it runs the first time only" },
        { "0 */2 * * *", "skips 02:00 on 2027-03-28, so that run does not happen" },
        { "0 */2 * * *", "repeats 02:00 on 2027-10-31, so it runs both times" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *warnings = warnings_of(cases[i][0]);
        assert_holds(warnings, cases[i][1]);
    }
}

static void test_plain_schedules_are_not_warned_of(void)
{
    static const char *const expressions[] = {
        "* * * * *",     "* * * * * *", "*/15 * * * *",      "5-55/10 * * * *",   "0,45 * * * *",
        "* 9-17 * * *",  "0 3 * * *",   "30 2 * * 1-5",      "0 9-17/2 * * *",    "0 9 1 */3 *",
        "0 9 * * mon#1", "@every 7m",   "TZ=UTC 30 2 * * *", "0 30 2 * * * 2029",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(expressions); i++) {
        g_autofree char *warnings = warnings_of(expressions[i]);
        g_assert_cmpstr(warnings, ==, "");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/words/every-form-is-described", test_every_form_is_described);
    g_test_add_func("/words/an-instant-is-described", test_an_instant_is_described);
    g_test_add_func("/words/misleading-schedules-are-warned-of",
                    test_misleading_schedules_are_warned_of);
    g_test_add_func("/words/plain-schedules-are-not-warned-of",
                    test_plain_schedules_are_not_warned_of);
    return g_test_run();
}
