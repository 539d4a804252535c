/* Which expressions are the same, and what is said of those that are refused. */

#include "schedules.h"

static uint64_t digest_of(const char *expression)
{
    g_autoptr(RotaSchedule) schedule = schedule_of(expression, "UTC");

    return rota_schedule_digest(schedule);
}

static void test_spellings_mean_the_same(void)
{
    static const char *const pairs[][2] = {
        { "@yearly", "0 0 1 1 *" },
        { "@annually", "0 0 1 1 *" },
        { "@monthly", "0 0 1 * *" },
        { "@weekly", "0 0 * * 0" },
        { "@Daily", "0 0 * * *" },
        { "@midnight", "0 0 * * *" },
        { "@hourly", "0 * * * *" },
        { "@every 1.5h", "@EVERY  1 hour 30 minutes\n" },
        { " 05\t002  * * *\r\n", "5 2 * * *" },
        { "0 5 2 * * *", "5 2 * * *" },
        { "0 5 2 * * * *", "5 2 * * *" },
        { "0 0 * January-MAR Monday,fRi", "0 0 * 1-3 1,5" },
        { "0 0 ? * 7", "0 0 * * 0" },
        { "0 0 1 * ?", "0 0 1 * *" },
        { "0 0 * * 0-7", "0 0 * * *" },
        { "0 0 * * 5-7", "0 0 * * 0,5,6" },
        { "0 0 * * 1/2", "0 0 * * 1,3,5" },
        { "0 0 * * 7/3", "0 0 * * 0,3,6" },
        { "0 0 * * sat-tue/2", "0 0 * * 6,1" },
        { "0 22-3/2 * * *", "0 22,0,2 * * *" },
        { "0 0 30-2 nov-feb *", "0 0 30,31,1,2 11,12,1,2 *" },
        { "0 0 29-L * *", "0 0 29,30,31 * *" },
        { "0 0 1-l/8,4 * *", "0 0 1,4,9,17,25 * *" },
        { "50/4 0 * * *", "50,54,58 0 * * *" },
        { "*/60 * * * *", "0 * * * *" },
        { "0 0 l,lw,3w * *", "0 0 L-0,LW,3W * *" },
        { "0 0 * * fridayl,SUN#2", "0 0 * * 5L,7#2" },
        { "0 0 0 1 1 * 2190/4", "0 0 0 1 1 * 2190,2194,2198" },
        { "cron_tz=Asia/Tokyo @daily", "TZ=Asia/Tokyo 0 0 * * *" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
        if (digest_of(pairs[i][0]) != digest_of(pairs[i][1]))
            g_test_fail_printf("<%s> differs from <%s>", pairs[i][0], pairs[i][1]);
    }
}

static void test_meanings_have_different_digests(void)
{
    static const char *const all[] = {
        "0 0 * * *",        "1 0 0 * * *",      "1 0 * * *",
        "0 1 * * *",        "0 0 1 * *",        "0 0 1W * *",
        "0 0 L * *",        "0 0 31 * *",       "0 0 * 1 *",
        "0 0 * * 1",        "0 0 * * 1#1",      "0 0 * * 1L",
        "0 0 */2 * 1",      "0 * * * *",        "0 0 1-31/2 * 1",
        "0 0-23 * * *",     "@every 1h",        "@every 2h",
        "0 0 0 * * * 2030", "0 0 0 * * * 2199", "TZ=Asia/Tokyo 0 0 * * *",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        for (size_t j = 0; j < i; j++)
            g_assert_cmphex(digest_of(all[i]), !=, digest_of(all[j]));
    }
}

static void test_the_digest_never_changes(void)
{
    g_assert_cmphex(digest_of("30 2 L * fri#2"), ==, 0xf58f04d2374f87f8);
    g_assert_cmphex(digest_of("@every 1h"), ==, 0xcfb828df490f781f);
}

static void assert_refused(const char *expression, const char *cause)
{
    g_autoptr(GError) error = NULL;

    g_assert_null(rota_schedule_parse(expression, "UTC", NULL));
    g_assert_null(rota_schedule_parse(expression, "UTC", &error));
    g_assert_true(error->domain == ROTA_ERROR);
    assert_holds(error->message, cause);
}

static void test_refusals_name_their_cause(void)
{
    static const char *const cases[][2] = {
        { "", "no fields" },
        { "CRON_TZ=UTC ", "no fields" },
        { "nightly", "has 1 field;" },
        { "Daily", "write \"@daily\"" },
        { "1 2 3 4 5 6 7 8 9 10", "has 10 fields" },
        { "61 0 0 * * *", "second 61 is out of range; use 0 to 59" },
        { "0 5-25 * * *", "hour 25 is out of range" },
        { "0 0 * * 9", "weekday 9 is out of range; use 0 to 7" },
        { "0 0 0 * * * 1969", "year 1969 is out of range; use 1970 to 2199" },
        { "4294967297 * * * *", "minute 4294967297 is out of range" },
        { "0 1-5/0 * * *", "a step of zero" },
        { "*/61 * * * * *", "`every: 61s`" },
        { "0 0 */45 * *", "`every: 45d`" },
        { "0 0 1 */18 *", "larger than the field's 12 values" },
        { "0 0 * * */8", "larger than the field's 7 values" },
        { "*/ * * * *", "no number after its /" },
        { "/5 * * * *", "write it as */N" },
        { "0 1, 2 * * *", "an empty list item" },
        { "0 0 * * mon-", "a range with no end" },
        { "0 -3 * * *", "a range with no start" },
        { "0 1--3 * * *", "two hyphens" },
        { "*-5 * * * *", "a range that starts with *" },
        { "0 1-9/2/2 * * *", "two steps" },
        { "0 0 jan * *", "the day field \"jan\" has a month in it" },
        { "0 0 fri * *", "has a weekday in it" },
        { "0 0 * sept *", "\"sept\" is not a month; did you mean \"sep\"?" },
        { "0 0 * * firday", "did you mean \"Friday\"?" },
        { "0 0 * * mo", "\"mo\" is not a weekday" },
        { "X * * * *", "\"X\" is not a minute; use 0 to 59" },
        { "0 0 * * L", "write 5L or friL" },
        { "0 0 28-LW * *", "an LW at the end of a range" },
        { "0 0 20-L-2 * *", "two hyphens" },
        { "0 9-L * * *", "an L, which only the day and weekday fields take" },
        { "0 0 L- * *", "no number after its L-" },
        { "0 0 L-40 * *", "no month is that long" },
        { "0 0 1-5W * *", "a stray \"W\"" },
        { "0 0 * * mon#0", "at most five Mondays" },
        { "0 0 1#2 * *", "a # out of place" },
        { "? 0 * * *", "a ? out of place" },
        { "10~40 * * * *", "use jitter" },
        { "2:30 * * * *", "the minute comes first" },
        { "'0 0 * * *'", "a quotation mark" },
        { "0 0 31W 2 *", "none of its months has such a day" },
        { "0 0 */30 * fri#2", "never matches" },
        { "0 0 31 sep *", "September has no day 31" },
        { "0 0 31 2,11 *", "none of these months has a day 31" },
        { "0 0 0 29 2 * 2100", "2100 has no February 29" },
        { "0 0 0 * 2 mon#5 2027", "2027 has no such date" },
        { "5 4 * * * root run-parts /etc/cron.daily", "a command, \"root run-parts" },
        { "0 5 4 * * * ./backup", "a command, \"./backup\"" },
        { "@daily backup", "\"backup\" follows @daily" },
        { "0\u00a00 * * *", "a non-breaking space" },
        { "\u201c0 0 * * *\u201d", "a curly quote" },
        { "@dialy", "did you mean \"@daily\"?" },
        { "@sometimes", "@hourly, @every and @reboot" },
        { "@reboot", "`at: boot`" },
        { "@every ", "no duration" },
        { "@every 0", "above zero" },
        { "@every 5", "no unit" },
        { "TZ=Asia/Tokio @daily", "did you mean \"Asia/Tokyo\"?" },
        { "TZ=/etc/localtime @daily", "unknown time zone" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

/* Most causes stand in the message word for word. These are rota's words for the others. */
static const char *wording_of(const char *cause)
{
    static const char *const wordings[][2] = {
        { "four fields", "has 4 fields" },
        { "eight fields", "has 8 fields" },
        { "the step is larger than the field; use every: 90m",
          "step larger than the field's 60 values; for an interval, use `every: 90m`" },
        { "the step is larger than the field; use every: 36h",
          "step larger than the field's 24 values; for an interval, use `every: 36h`" },
        { "the minute is out of range", "minute 99999999999999999999 is out of range" },
        { "a weekday in the month field", "the month field \"mon\" has a weekday" },
        { "L outside the day fields", "L, which only the day and weekday fields take" },
        { "a command after the schedule", "a command, \"/usr/bin/backup\", follows the schedule" },
        { "an en dash where a hyphen belongs", "an en dash where a hyphen (-) belongs" },
        { "an unknown name, with the known ones", "name \"@fortnightly\"; the names are @yearly" },
        { "an unknown zone", "unknown time zone" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(wordings); i++) {
        if (g_str_equal(wordings[i][0], cause))
            return wordings[i][1];
    }
    return cause;
}

static void test_shared_refusals_name_their_cause(void)
{
    g_autoptr(GPtrArray) rows = read_shared_cases("rejected.tsv");

    for (unsigned i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        assert_refused(row[0], wording_of(row[1]));
    }
}

static void test_mangled_text_is_refused_or_has_slots(void)
{
    static const char marks[] = "0123456789*?,-/#LW@= \tfrijan\xe2";
    static const char *const seeds[] = { "*/5 1-3 L-2,15W jan-mar fri#2,1L", "@every 1h",
                                         "TZ=UTC 0 0 0 29 2 ? 2028/4" };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (unsigned round = 0; round < 30000; round++) {
        g_autofree char *text = g_strdup(seeds[round % G_N_ELEMENTS(seeds)]);
        g_autoptr(GError) error = NULL;

        for (int length = (int)strlen(text), n = 0; n < 2; n++)
            text[g_rand_int_range(random, 7, length)] =
                marks[g_rand_int_range(random, 0, sizeof marks)];

        g_autoptr(RotaSchedule) schedule = rota_schedule_parse(text, "UTC", &error);
        g_assert_true(!schedule != !error);
        if (schedule)
            g_assert_cmpint(rota_schedule_next(schedule, -1), <, ROTA_NEVER);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/expression/spellings-mean-the-same", test_spellings_mean_the_same);
    g_test_add_func("/expression/meanings-have-different-digests",
                    test_meanings_have_different_digests);
    g_test_add_func("/expression/the-digest-never-changes", test_the_digest_never_changes);
    g_test_add_func("/expression/refusals-name-their-cause", test_refusals_name_their_cause);
    g_test_add_func("/expression/shared-refusals-name-their-cause",
                    test_shared_refusals_name_their_cause);
    g_test_add_func("/expression/mangled-text-is-refused-or-has-slots",
                    test_mangled_text_is_refused_or_has_slots);
    return g_test_run();
}
