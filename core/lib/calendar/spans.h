/* A zone's table: all of time, cut into spans that each have one offset. */

#pragma once

#include "lib/base/civil.h"
#include "lib/calendar/zone.h"

/* A span ends where the next one starts, and the next has another offset. */
typedef struct {
    UtcSeconds start;
    int offset; /* seconds east of UTC */
} Span;

/* No offset is this far from UTC. */
enum { OFFSET_BOUND = 26 * SECONDS_AN_HOUR };

/* The index cuts time into pages of about a year, which reach past both ends of RotaInstant. */
enum { PAGE_BITS = 25, PAGE_COUNT = 600 };
#define SPANS_END ((UtcSeconds)PAGE_COUNT / 2 << PAGE_BITS)
#define SPANS_START (-SPANS_END)

struct RotaZone {
    int references; /* atomic; a gatomicrefcount would cost a call each time */
    char *name;
    uint64_t digest;            /* of the spans */
    Span *spans;                /* from SPANS_START; a last one at SPANS_END only marks the end */
    uint16_t pages[PAGE_COUNT]; /* the span in which each page begins */
};

/* A table under construction, which so far has one offset for all time. */
GArray *spans_new(int offset);

/* Makes `offset` hold from `start` on, in place of whatever did. */
void spans_change(GArray *spans, UtcSeconds start, int offset);

/* Takes the table, of fewer than 65,536 spans. The caller owns a reference to the result. */
RotaZone *zone_new(const char *name, GArray *spans);

static inline const Span *zone_span_at(const RotaZone *zone, UtcSeconds time)
{
    const Span *span = &zone->spans[zone->pages[(time - SPANS_START) >> PAGE_BITS]];

    while (span[1].start <= time)
        span++;
    return span;
}

/* The latest time that the zone's clock has shown by `time`. It stands still in a repeated hour. */
static inline LocalSeconds zone_latest_shown(const RotaZone *zone, UtcSeconds time)
{
    const Span *span = zone_span_at(zone, time);
    LocalSeconds latest = time + span->offset;

    for (; span->start + OFFSET_BOUND > latest; span--)
        latest = MAX(latest, span->start - 1 + span[-1].offset);
    return latest;
}

/* When the zone's clock first shows `local` or more: in the first pass of a repeated hour, and at
 * the end of a skipped one. */
static inline UtcSeconds zone_first_reaching(const RotaZone *zone, LocalSeconds local)
{
    const Span *span = zone_span_at(zone, local - OFFSET_BOUND);

    while (local - span->offset >= span[1].start)
        span++;
    return MAX(local - span->offset, span->start);
}
