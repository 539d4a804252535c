/* Builds a zone from its offset changes. */

#include "lib/calendar/spans.h"

#include "lib/base/digest.h"

static Span *last_span(GArray *spans)
{
    return &g_array_index(spans, Span, spans->len - 1);
}

GArray *spans_new(int offset)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(Span));
    Span all_time = { SPANS_START, offset };

    return g_array_append_val(spans, all_time);
}

void spans_change(GArray *spans, UtcSeconds start, int offset)
{
    Span span = { MAX(start, SPANS_START), offset };

    if (start >= SPANS_END)
        return;
    while (spans->len > 0 && last_span(spans)->start >= span.start)
        g_array_set_size(spans, spans->len - 1);
    if (spans->len == 0 || last_span(spans)->offset != offset)
        g_array_append_val(spans, span);
}

static uint64_t digest_spans(const Span *span)
{
    uint64_t digest = ROTA_DIGEST_START;

    for (; span->start < SPANS_END; span++) {
        digest = rota_digest_number(digest, (uint64_t)span->start);
        digest = rota_digest_number(digest, (uint64_t)span->offset);
    }
    return digest;
}

RotaZone *zone_new(const char *name, GArray *spans)
{
    RotaZone *zone = g_new(RotaZone, 1);
    Span end = { SPANS_END, last_span(spans)->offset };
    uint16_t span = 0;

    zone->references = 1;
    zone->name = g_strdup(name);
    zone->spans = (Span *)g_array_free(g_array_append_val(spans, end), FALSE);
    zone->digest = digest_spans(zone->spans);
    for (int64_t page = 0; page < PAGE_COUNT; page++) {
        while (zone->spans[span + 1].start <= SPANS_START + (page << PAGE_BITS))
            span++;
        zone->pages[page] = span;
    }
    return zone;
}

RotaZone *rota_zone_ref(RotaZone *zone)
{
    g_atomic_int_inc(&zone->references);
    return zone;
}

void rota_zone_unref(RotaZone *zone)
{
    if (!g_atomic_int_dec_and_test(&zone->references))
        return;
    g_free(zone->name);
    g_free(zone->spans);
    g_free(zone);
}

const char *rota_zone_name(const RotaZone *zone)
{
    return zone->name;
}

bool rota_zone_equal(const RotaZone *a, const RotaZone *b)
{
    return a->digest == b->digest;
}

int rota_zone_offset(const RotaZone *zone, RotaInstant instant)
{
    return zone_span_at(zone, rota_floor_div(instant, ROTA_SECOND))->offset;
}

RotaInstant rota_zone_from_local(const RotaZone *zone, RotaInstant local)
{
    LocalSeconds seconds = rota_floor_div(local, ROTA_SECOND);
    UtcSeconds reached = zone_first_reaching(zone, seconds);
    bool is_skipped = reached + zone_span_at(zone, reached)->offset != seconds;

    return instant_from_seconds(reached) + (is_skipped ? 0 : local - seconds * ROTA_SECOND);
}

RotaInstant rota_zone_same_local_time(const RotaZone *from, RotaInstant instant, const RotaZone *to)
{
    LocalSeconds shown = zone_latest_shown(from, rota_floor_div(instant, ROTA_SECOND));

    return instant_from_seconds(zone_first_reaching(to, shown + 1)) - 1;
}
