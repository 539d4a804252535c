/* Fuzzes the reader of zone files, and then the search for slots in whatever zone comes of it. */

#include <stdlib.h>

#include "fuzz.h"
#include "lib/base/time.h"
#include "lib/calendar/schedule.h"
#include "lib/calendar/tzif.h"
#include "lib/calendar/words.h"

/* A footer yields hundreds of changes that are alike, so only the first are walked. */
enum { MOST_CHANGES_WALKED = 6 };

static void check_spans(const RotaZone *zone)
{
    g_assert_cmpint(zone->spans[0].start, ==, SPANS_START);
    for (const Span *span = zone->spans; span->start < SPANS_END; span++) {
        g_assert_cmpint(abs(span->offset), <, OFFSET_BOUND);
        g_assert_cmpint(span[1].start, >, span->start);
        g_assert_true(span[1].offset != span->offset || span[1].start == SPANS_END);
        g_assert_true(zone_span_at(zone, span->start) == span);
        g_assert_true(zone_span_at(zone, span[1].start - 1) == span);
    }
}

static void check_schedule(RotaZone *zone, const char *expression)
{
    g_autoptr(RotaSchedule) schedule = rota_schedule_parse_in(expression, zone, NULL);
    const Span *change = zone->spans + 1;

    check_walk(schedule, INT64_MIN);
    check_walk(schedule, ROTA_NEVER - 48 * ROTA_HOUR);
    for (int i = 0; i < MOST_CHANGES_WALKED && change[i].start < SPANS_END; i++) {
        RotaInstant before;

        if (__builtin_mul_overflow(change[i].start - SECONDS_AN_HOUR, ROTA_SECOND, &before))
            continue;
        check_walk(schedule, before);
        if (i == 0)
            g_strfreev(rota_schedule_warnings(schedule, before));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    GError *error = NULL;

    scratch_folder();

    g_autoptr(RotaZone) zone = rota_zone_from_tzif("Fuzz", bytes, size, &error);
    if (!check_verdict(zone, &error))
        return 0;
    check_spans(zone);
    check_schedule(zone, "30 2 * * *");
    check_schedule(zone, "*/40 * * * *");
    return 0;
}
