/* Fuzzes durations, instants, sizes and integers. An input is text, and is read as each. */

#include <inttypes.h>

#include "fuzz.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/calendar/instant.h"

static void check_duration(const char *text)
{
    RotaDuration duration, again;
    GError *error = NULL;

    if (!check_verdict(rota_duration_parse(text, &duration, &error), &error))
        return;
    g_assert_cmpint(duration, >=, 0);
    rota_duration_parse(rota_duration_format(duration).text, &again, &error);
    g_assert_no_error(error);
    g_assert_cmpint(again, ==, duration);
    check_printable(rota_duration_format_rough(duration).text);
}

/* An instant is printed to the millisecond. GLib is the second opinion on what that text means. */
static void check_printed_instant(const char *printed, RotaInstant instant, const RotaZone *zone)
{
    g_autoptr(GDateTime) theirs = g_date_time_new_from_iso8601(printed, NULL);
    g_autoptr(GError) error = NULL;
    RotaInstant again;

    g_assert_nonnull(theirs);
    g_assert_cmpint(g_date_time_to_unix(theirs), ==, rota_floor_div(instant, ROTA_SECOND));

    /* In another offset, the first and last days that may be written fall in another year. */
    if (!rota_instant_parse(printed, zone, &again, &error))
        g_assert_nonnull(strstr(error->message, "out of range"));
    else
        g_assert_cmpint(again, ==, rota_floor_div(instant, ROTA_MILLISECOND) * ROTA_MILLISECOND);
}

static void check_instant(const char *text, const char *zone_name)
{
    g_autoptr(RotaZone) zone = rota_zone_get(zone_name, NULL);
    GError *error = NULL;
    RotaInstant instant;

    if (!check_verdict(rota_instant_parse(text, zone, &instant, &error), &error))
        return;
    check_printed_instant(rota_instant_format(instant).text, instant, zone);
    check_printed_instant(rota_instant_format_at(instant, rota_zone_offset(zone, instant)).text,
                          instant, zone);
}

static void check_number(const char *text, bool (*parse)(const char *, int64_t *, GError **),
                         int64_t least)
{
    int64_t number, again;
    GError *error = NULL;

    if (!check_verdict(parse(text, &number, &error), &error))
        return;

    g_autofree char *printed = g_strdup_printf("%" PRId64, number);
    g_assert_cmpint(number, >=, least);
    g_assert_true(parse(printed, &again, NULL));
    g_assert_cmpint(again, ==, number);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autofree char *text = g_strndup((const char *)bytes, size);

    scratch_folder();
    check_duration(text);
    check_instant(text, "Europe/Berlin");
    check_instant(text, "Pacific/Apia");
    check_number(text, rota_size_parse, 0);
    check_number(text, rota_int_parse, INT64_MIN);
    return 0;
}
