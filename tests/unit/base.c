/* Quantities, instants, suggestions and printable text. */

#include <string.h>

#include "lib/base/digest.h"
#include "lib/base/quantity.h"
#include "lib/base/suggest.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

typedef bool (*Parser)(const char *text, int64_t *result, GError **error);

static void test_quantities_are_read(void)
{
    static const struct {
        Parser parse;
        const char *text;
        int64_t value;
    } cases[] = {
        { rota_duration_parse, "0", 0 },
        { rota_duration_parse, "90s", 90 * ROTA_SECOND },
        { rota_duration_parse, "1h30m", 90 * ROTA_MINUTE },
        { rota_duration_parse, "1.5h", 90 * ROTA_MINUTE },
        { rota_duration_parse, " 1 Hour 30 minutes ", 90 * ROTA_MINUTE },
        { rota_duration_parse, "0.1s", 100 * ROTA_MILLISECOND },
        { rota_duration_parse, ".25ms", ROTA_MILLISECOND / 4 },
        { rota_duration_parse, "2w1d", 15 * ROTA_DAY },
        { rota_duration_parse, "2 Min", 2 * ROTA_MINUTE },
        { rota_size_parse, "512", 512 },
        { rota_size_parse, "6M", 6 << 20 },
        { rota_size_parse, "10MB", 10000000 },
        { rota_size_parse, "64KiB", 65536 },
        { rota_size_parse, "1.5 g", 3 << 29 },
        { rota_int_parse, "010", 10 },
        { rota_int_parse, "-5", -5 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t value = -1;
        g_assert_true(cases[i].parse(cases[i].text, &value, NULL));
        g_assert_cmpint(value, ==, cases[i].value);
    }
}

static void test_bad_quantities_name_their_cause(void)
{
    static const struct {
        Parser parse;
        const char *text, *cause;
    } cases[] = {
        { rota_duration_parse, "10", "no unit" },
        { rota_duration_parse, "1h30", "no unit" },
        { rota_duration_parse, "", "not a duration" },
        { rota_duration_parse, "-5s", "not a duration" },
        { rota_duration_parse, "6M", "months or minutes" },
        { rota_duration_parse, "3 months", "unknown unit" },
        { rota_duration_parse, "99999999999999999999s", "too large" },
        { rota_duration_parse, "15000w15000w", "too large" },
        { rota_size_parse, "big", "not a size" },
        { rota_int_parse, "1e3", "not a whole number" },
        { rota_int_parse, "99999999999999999999", "too large" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        int64_t value;
        g_assert_false(cases[i].parse(cases[i].text, &value, &error));
        g_assert_nonnull(strstr(error->message, cases[i].cause));
    }
}

static void test_truth_has_many_spellings(void)
{
    bool truth = false;

    g_assert_true(rota_bool_parse("Yes", &truth, NULL) && truth);
    g_assert_true(rota_bool_parse("OFF", &truth, NULL) && !truth);
    g_assert_false(rota_bool_parse("maybe", &truth, NULL));
    g_assert_false(rota_bool_parse("", &truth, NULL));
}

static void test_durations_are_printed(void)
{
    static const struct {
        RotaDuration duration;
        const char *exact, *rough;
    } cases[] = {
        { 0, "0s", "0s" },
        { 1, "0.000001ms", "0s" },
        { 100 * ROTA_MILLISECOND + 100, "100.0001ms", "100ms" },
        { 430000, "0.43ms", "0.4ms" },
        { 250 * ROTA_MILLISECOND, "250ms", "250ms" },
        { 3240 * ROTA_MILLISECOND, "3s240ms", "3.2s" },
        { 90 * ROTA_MINUTE + ROTA_SECOND, "1h30m1s", "1h30m" },
        { 10 * ROTA_DAY + 170 * ROTA_MINUTE, "10d2h50m", "10d3h" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        RotaDurationText exact = rota_duration_format(cases[i].duration);
        RotaDurationText rough = rota_duration_format_rough(cases[i].duration);
        g_assert_cmpstr(exact.text, ==, cases[i].exact);
        g_assert_cmpstr(rough.text, ==, cases[i].rough);
    }
}

static void test_instants_are_printed(void)
{
    RotaInstant new_year = 1798761600 * ROTA_SECOND;
    RotaInstantText utc = rota_instant_format(new_year);
    RotaInstantText west = rota_instant_format_at(new_year + 5 * ROTA_MILLISECOND, -12600);

    g_assert_cmpstr(utc.text, ==, "2027-01-01T00:00:00Z");
    g_assert_cmpstr(west.text, ==, "2026-12-31T20:30:00.005-03:30");
}

static const char *suggest(const char *typed)
{
    static const char *const names[] = { "schedule", "shell", "catch-up", "run", "at" };
    RotaSuggestion suggestion = { .typed = typed };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        rota_suggestion_offer(&suggestion, names[i]);
    return suggestion.nearest;
}

static void test_only_near_names_are_suggested(void)
{
    g_assert_cmpstr(suggest("shedule"), ==, "schedule");
    g_assert_cmpstr(suggest("Catch_Up"), ==, "catch-up");
    g_assert_cmpstr(suggest("rnu"), ==, "run");
    g_assert_null(suggest("banana"));
    g_assert_null(suggest("x"));
}

static void test_untrusted_bytes_are_spelt_out(void)
{
    static const char bytes[] = "caf\xc3\xa9\t\x1b[2J\n\0\xff\xc2\x9b\xe2\x80\xae\xc3";
    g_autoptr(GString) out = g_string_new(NULL);

    rota_text_append_printable(out, bytes, sizeof bytes - 1);
    g_assert_cmpstr(out->str, ==, "café\t\\x1b[2J\\n\\x00\\xff\\xc2\\x9b\\xe2\\x80\\xae\\xc3");
}

static void test_the_digest_never_changes(void)
{
    g_assert_cmphex(rota_digest_byte(ROTA_DIGEST_START, 'a'), ==, 0xaf63dc4c8601ec8c);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/base/quantities-are-read", test_quantities_are_read);
    g_test_add_func("/base/bad-quantities-name-their-cause", test_bad_quantities_name_their_cause);
    g_test_add_func("/base/truth-has-many-spellings", test_truth_has_many_spellings);
    g_test_add_func("/base/durations-are-printed", test_durations_are_printed);
    g_test_add_func("/base/instants-are-printed", test_instants_are_printed);
    g_test_add_func("/base/only-near-names-are-suggested", test_only_near_names_are_suggested);
    g_test_add_func("/base/untrusted-bytes-are-spelt-out", test_untrusted_bytes_are_spelt_out);
    g_test_add_func("/base/the-digest-never-changes", test_the_digest_never_changes);
    return g_test_run();
}
