/* What is said of other schedulers' expressions, and that what is offered in their place is right.
 */

#include "lib/calendar/words.h"
#include "schedules.h"

static char *refusal_of(const char *expression)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(rota_schedule_parse(expression, "UTC", NULL));
    g_assert_null(rota_schedule_parse(expression, "UTC", &error));
    return g_strdup(error->message);
}

/* The first thing that a message has between two of that mark. */
static char *quoted_in(const char *message, const char *mark)
{
    g_auto(GStrv) parts = g_strsplit(message, mark, -1);

    g_assert_cmpuint(g_strv_length(parts), >=, 3);
    return g_strdup(parts[1]);
}

/* The first three slots of 2027, which begins on a Friday, as "01-04T09:00" in UTC. */
static char *slots_of(const char *expression)
{
    g_autoptr(RotaSchedule) schedule = schedule_of(expression, "UTC");
    RotaInstant slot = instant_of("2027-01-01") - 1;
    GString *out = g_string_new(NULL);

    for (int i = 0; i < 3 && (slot = rota_schedule_next(schedule, slot)) != ROTA_NEVER; i++)
        g_string_append_printf(out, "%s%.11s", i ? " " : "", rota_instant_format(slot).text + 5);
    return g_string_free(out, FALSE);
}

typedef struct {
    const char *foreign, *equivalent, *slots;
    const char *jitter; /* NULL for none */
} Case;

static void assert_translated(const Case *row, const char *dialect)
{
    g_autofree char *message = refusal_of(row->foreign);
    g_autofree char *offered = quoted_in(message, "\"");
    g_autofree char *slots = slots_of(offered);
    g_autofree char *jitter = row->jitter ? g_strdup_printf("`jitter: %s`", row->jitter) : NULL;

    assert_holds(message, dialect);
    g_assert_cmpstr(offered, ==, row->equivalent);
    g_assert_cmpstr(slots, ==, row->slots);
    if (jitter)
        assert_holds(message, jitter);
    else
        g_assert_null(strstr(message, "jitter"));
}

static void test_aws(void)
{
    static const Case cases[] = {
        { "0 12 * * ? *", "0 12 * * *", "01-01T12:00 01-02T12:00 01-03T12:00", NULL },
        { "cron(0 12 * * ? *)", "0 12 * * *", "01-01T12:00 01-02T12:00 01-03T12:00", NULL },
        { "0 9 ? * 2-6 *", "0 9 * * mon-fri", "01-01T09:00 01-04T09:00 01-05T09:00", NULL },
        { "0 9 * * MON-FRI *", "0 9 * * MON-FRI", "01-01T09:00 01-04T09:00 01-05T09:00", NULL },
        { "0 9 ? * 7,1 *", "0 9 * * sat,sun", "01-02T09:00 01-03T09:00 01-09T09:00", NULL },
        { "0 9 ? * 1/2 *", "0 9 * * sun/2", "01-02T09:00 01-03T09:00 01-05T09:00", NULL },
        { "0 9 ? * 3#2 *", "0 9 * * tue#2", "01-12T09:00 02-09T09:00 03-09T09:00", NULL },
        { "0 9 ? * L *", "0 9 * * sat", "01-02T09:00 01-09T09:00 01-16T09:00", NULL },
        { "0 9 1/10 * ? *", "0 9 1/10 * *", "01-01T09:00 01-11T09:00 01-21T09:00", NULL },
        { "0/20 8 L * ? *", "0/20 8 L * *", "01-31T08:00 01-31T08:20 01-31T08:40", NULL },
        { "CRON( 15 10 ? * 6L 2027-2030 )", "0 15 10 * * friL 2027-2030",
          "01-29T10:15 02-26T10:15 03-26T10:15", NULL },
        { "0 8 5 3 * 2027", "0 0 8 5 3 * 2027", "03-05T08:00", NULL },
        { "cron(0 0 9 ? * 3 *)", "0 0 9 * * tue", "01-05T09:00 01-12T09:00 01-19T09:00", NULL },
        { "TZ=Asia/Tokyo 0 12 * * ? *", "TZ=Asia/Tokyo 0 12 * * *",
          "01-01T03:00 01-02T03:00 01-03T03:00", NULL },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_translated(&cases[i], "AWS");
}

static void test_jenkins(void)
{
    static const Case cases[] = {
        { "H * * * *", "0 * * * *", "01-01T00:00 01-01T01:00 01-01T02:00", "59m" },
        { "H/15 * * * *", "*/15 * * * *", "01-01T00:00 01-01T00:15 01-01T00:30", "14m" },
        { "H(0-25)/10 3 * * *", "0-25/10 3 * * *", "01-01T03:00 01-01T03:10 01-01T03:20", "5m" },
        { "H H(1-7) * * 1-5", "0 1 * * 1-5", "01-01T01:00 01-04T01:00 01-05T01:00", "6h59m" },
        { "H H/8 * * *", "0 */8 * * *", "01-01T00:00 01-01T08:00 01-01T16:00", "7h59m" },
        { "H/30 H(2-5) * * *", "*/30 2 * * *", "01-01T02:00 01-01T02:30 01-02T02:00", "29m" },
        { "H H H/14 * *", "0 0 1-28/14 * *", "01-01T00:00 01-15T00:00 02-01T00:00", "23h59m" },
        { "30 H * * H", "30 0 * * 0", "01-03T00:30 01-10T00:30 01-17T00:30", NULL },
        { "H(5-9),30 4 * * *", "5,30 4 * * *", "01-01T04:05 01-01T04:30 01-02T04:05", NULL },
        { "H 9 8-14 * 1", "0 9 * * mon#2", "01-11T09:00 02-08T09:00 03-08T09:00", "59m" },
        { "H 9 1-31 * 1", "0 9 * * 1", "01-04T09:00 01-11T09:00 01-18T09:00", "59m" },
        { "H 9 1-5 * 1", "0 9 */31,1-5 * 1", "01-04T09:00 02-01T09:00 03-01T09:00", "59m" },
        { "H 9 13 * 6,7", "0 9 13 * */7,6,7", "02-13T09:00 03-13T09:00 06-13T09:00", "59m" },
        { "cron('H 4 * * *')", "0 4 * * *", "01-01T04:00 01-02T04:00 01-03T04:00", "59m" },
        { "cron('0 4 1-7 * 1')", "0 4 * * mon#1", "01-04T04:00 02-01T04:00 03-01T04:00", NULL },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_translated(&cases[i], "Jenkins");
}

static void test_vixie(void)
{
    static const Case cases[] = {
        { "0 0 */100,1-7 * MON", "0 0 * * mon#1", "01-04T00:00 02-01T00:00 03-01T00:00", NULL },
        { "0 0 */32,1-7,15-21 * 2", "0 0 * * tue#1,tue#3", "01-05T00:00 01-19T00:00 02-02T00:00",
          NULL },
        /* The star brings in the 1st, as it does in cron. */
        { "0 0 */100,8-14 * MON", "0 0 */31,8-14 * MON", "01-11T00:00 02-01T00:00 02-08T00:00",
          NULL },
        { "0 0 1-7 * */8,1", "0 0 * * sun#1,mon#1", "01-03T00:00 01-04T00:00 02-01T00:00", NULL },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_translated(&cases[i], "Vixie cron");
}

static void test_aws_rate_and_at(void)
{
    static const char *const cases[][2] = {
        { "rate(1 minute)", "every: 1m" },
        { "rate(36 hours)", "every: 1d12h" },
        { "rate(7 days)", "every: 7d" },
        { "at(2027-03-01T09:30:00)", "at: 2027-03-01T09:30:00" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = refusal_of(cases[i][0]);
        g_autofree char *offered = quoted_in(message, "`");

        assert_holds(message, "AWS");
        g_assert_cmpstr(offered, ==, cases[i][1]);
    }
}

static void test_no_equivalent_is_made_up(void)
{
    static const char *const cases[][2] = {
        { "0 9 ? * 0 *", "not sound there either" },
        { "cron(0 9 1 * MON *)", "not sound there either" },
        { "cron(61 9 * * ? *)", "not sound there either" },
        { "cron(0 9 ? * 2)", "write five fields without it" },
        { "cron()", "write five fields without it" },
        { "rate(soon)", "write an interval" },
        { "at(noon)", "write an instant" },
        { "H 9 13 * 5", "test the other in the command" },
        { "H(9-99) * * * *", "is not a minute" },
        { "0 0 25 * * *", "hour 25 is out of range" },
        { "0 0 */100 * *", "`every: 100d`" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = refusal_of(cases[i][0]);
        assert_holds(message, cases[i][1]);
    }
}

static char *warnings_of(const char *expression)
{
    g_autoptr(RotaSchedule) schedule = schedule_of(expression, "UTC");
    g_auto(GStrv) warnings = rota_schedule_warnings(schedule, instant_of("2027-01-01"));

    return g_strjoinv("\n", warnings);
}

static void test_quartz_weekday_numbers(void)
{
    static const char *const cases[][4] = {
        { "0 0 9 ? * 2-6", "Tuesday to Saturday;", "means Monday to Friday", "\"mon-fri\"" },
        { "0 0 9 ? * 1 2030", "Monday;", "means Sunday", "\"sun\"" },
        { "0 0 9 ? * 7,MON", "Sunday and Monday;", "means Monday and Saturday", "\"sat,MON\"" },
        { "0 0 9 ? * 6L", "the last Saturday;", "means the last Friday", "\"friL\"" },
        { "0 0 9 ? * 6#3", "the third Saturday;", "means the third Friday", "\"fri#3\"" },
    };
    static const char *const plain[] = {
        "0 0 9 ? * MON-FRI", "0 0 9 ? * fri#3", "0 0 9 ? * 0-4", "0 0 9 ? * 1-7",
        "0 0 9 * * 1-5",     "0 0 9 1 * ?",     "0 9 ? * 1-5",   "0 0 9 ? * *",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *warnings = warnings_of(cases[i][0]);

        assert_holds(warnings, "Quartz");
        for (size_t j = 1; j < G_N_ELEMENTS(cases[i]); j++)
            assert_holds(warnings, cases[i][j]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
        g_autofree char *warnings = warnings_of(plain[i]);
        g_assert_cmpstr(warnings, ==, "");
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/dialects/aws-gets-an-equivalent-with-its-slots", test_aws);
    g_test_add_func("/dialects/aws-rate-and-at-become-every-and-at", test_aws_rate_and_at);
    g_test_add_func("/dialects/jenkins-gets-an-equivalent-within-its-ranges", test_jenkins);
    g_test_add_func("/dialects/the-vixie-idiom-gets-an-equivalent-with-its-slots", test_vixie);
    g_test_add_func("/dialects/no-equivalent-is-made-up", test_no_equivalent_is_made_up);
    g_test_add_func("/dialects/quartz-weekday-numbers-are-warned-of-with-the-days-named",
                    test_quartz_weekday_numbers);
    return g_test_run();
}
