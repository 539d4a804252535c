/* Leaves slots out, and moves them. Both searches step over whole stretches of local time in which
 * nothing changes, so a slot in every second costs no more than one in every day. */

#include "model/filter.h"

#include <stdlib.h>

#include "lib/base/civil.h"
#include "lib/base/digest.h"
#include "lib/calendar/schedule.h"

enum {
    FURTHEST_SHIFT = 366,   /* days */
    MOST_STRETCHES = 15000, /* that one search looks at: 40 years of days */
    DAYS_A_BLOCK = 32,
};

/* No slot is sought in the last years of time, so that no sum below can pass its end. */
#define HORIZON (ROTA_NEVER - ROTA_DAY * FURTHEST_SHIFT * 3)

/* The days of a plugin */

struct DaySet {
    RotaSchedule *schedule;
    GMutex lock;
    GHashTable *blocks; /* a bit for each of so many days, by the number of their block */
};

DaySet *day_set_new(RotaSchedule *schedule)
{
    DaySet *days = g_new0(DaySet, 1);

    days->schedule = schedule;
    g_mutex_init(&days->lock);
    days->blocks = g_hash_table_new(NULL, NULL);
    return days;
}

void day_set_free(DaySet *days)
{
    g_hash_table_unref(days->blocks);
    g_mutex_clear(&days->lock);
    g_free(days);
}

RotaSchedule *day_set_schedule(const DaySet *days)
{
    return days->schedule;
}

static int64_t day_of(RotaInstant local)
{
    return rota_floor_div(local, ROTA_DAY);
}

static bool ask_block(const RotaSchedule *schedule, int64_t first, unsigned *bits, GError **error)
{
    const RotaZone *zone = rota_schedule_zone(schedule);

    *bits = 0;
    for (int64_t day = first; day < first + DAYS_A_BLOCK; day++) {
        RotaInstant after = rota_zone_from_local(zone, day * ROTA_DAY) - 1;
        RotaInstant slot = rota_schedule_next(schedule, after);

        if (slot == ROTA_NEVER)
            return rota_schedule_can_tell(schedule, after, error);
        day = MAX(day, day_of(rota_zone_to_local(zone, slot)));
        if (day < first + DAYS_A_BLOCK)
            *bits |= 1U << (day - first);
    }
    return true;
}

/* False with an error if the plugin could not tell. */
static bool day_set_has(DaySet *days, int64_t day, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&days->lock);
    int block = (int)rota_floor_div(day, DAYS_A_BLOCK);
    int64_t first = (int64_t)block * DAYS_A_BLOCK;
    gpointer known;

    if (!g_hash_table_lookup_extended(days->blocks, GINT_TO_POINTER(block), NULL, &known)) {
        unsigned bits;

        if (!ask_block(days->schedule, first, &bits, error))
            return false;
        known = GUINT_TO_POINTER(bits);
        g_hash_table_insert(days->blocks, GINT_TO_POINTER(block), known);
    }
    return GPOINTER_TO_UINT(known) >> (day - first) & 1;
}

/* A filter's parts */

static int compare_ranges(const void *first, const void *second)
{
    const LocalRange *a = first, *b = second;

    return (a->first > b->first) - (a->first < b->first);
}

void local_ranges_tidy(LocalRanges *ranges)
{
    LocalRange *items = ranges->items;
    size_t count = 0;

    if (ranges->count > 1)
        qsort(items, ranges->count, sizeof *items, compare_ranges);
    for (size_t i = 0; i < ranges->count; i++) {
        if (count > 0 && items[i].first <= items[count - 1].last + 1)
            items[count - 1].last = MAX(items[count - 1].last, items[i].last);
        else
            items[count++] = items[i];
    }
    ranges->count = count;
}

static uint64_t digest_pair(uint64_t digest, int64_t first, int64_t second)
{
    return rota_digest_number(rota_digest_number(digest, (uint64_t)first), (uint64_t)second);
}

static uint64_t digest_ranges(uint64_t digest, const LocalRanges *ranges)
{
    for (size_t i = 0; i < ranges->count; i++)
        digest = digest_pair(digest, ranges->items[i].first, ranges->items[i].last);
    return rota_digest_number(digest, ranges->count);
}

uint64_t filter_compute_digest(const SlotFilter *filter, const RotaZone *zone)
{
    uint64_t digest = rota_digest_text(ROTA_DIGEST_START, rota_zone_name(zone));

    digest = digest_pair(digest, filter->weekdays, filter->shift);
    digest =
        digest_pair(digest, bound_instant(filter->from, zone), bound_instant(filter->until, zone));
    for (size_t i = 0; i < filter->day_set_count; i++)
        digest = rota_digest_number(digest, rota_schedule_digest(filter->day_sets[i]->schedule));
    return digest_ranges(digest_ranges(digest, &filter->periods), &filter->times);
}

bool filter_equal(const SlotFilter *a, const SlotFilter *b)
{
    if (!a || !b || a->digest != b->digest)
        return a == b;
    for (size_t i = 0; i < a->day_set_count; i++) {
        if (rota_schedule_edition(a->day_sets[i]->schedule) !=
            rota_schedule_edition(b->day_sets[i]->schedule))
            return false;
    }
    return g_str_equal(a->words, b->words);
}

RotaInstant bound_instant(Bound bound, const RotaZone *zone)
{
    return bound.is_local ? rota_zone_from_local(zone, bound.time) : bound.time;
}

/* Stretches */

typedef struct {
    const SlotFilter *filter;
    const RotaZone *zone;
    SlotSource source;
    RotaInstant from, until;
    RotaInstant asked, answer; /* the source's last, which holds for any instant between them */
    int stretches_left;        /* 0 after an error too */
    GError **error;
} Search;

/* Local time that is either all left out, or all kept. */
typedef struct {
    bool is_left_out;
    RotaInstant last;
} Stretch;

/* The stretch from `time` on, by the ranges alone. */
static Stretch find_in_ranges(const LocalRanges *ranges, RotaInstant time)
{
    size_t low = 0, high = ranges->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (ranges->items[middle].last < time)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == ranges->count)
        return (Stretch){ false, ROTA_NEVER };

    const LocalRange *range = &ranges->items[low];
    return range->first <= time ? (Stretch){ true, range->last }
                                : (Stretch){ false, range->first - 1 };
}

static bool is_day_left_out(Search *search, int64_t day)
{
    const SlotFilter *filter = search->filter;
    bool is_left_out = filter->weekdays >> weekday_from_days(day) & 1;
    g_autoptr(GError) failure = NULL;

    for (size_t i = 0; !is_left_out && !failure && i < filter->day_set_count; i++)
        is_left_out = day_set_has(filter->day_sets[i], day, &failure);
    if (!failure)
        return is_left_out;
    if (search->stretches_left >= 0)
        g_propagate_prefixed_error(search->error, g_steal_pointer(&failure), "except: ");
    search->stretches_left = -1;
    return true;
}

static Stretch find_stretch(Search *search, RotaInstant local)
{
    Stretch period = find_in_ranges(&search->filter->periods, local);

    if (period.is_left_out)
        return period;

    int64_t day = day_of(local);
    RotaInstant midnight = day * ROTA_DAY;
    if (is_day_left_out(search, day))
        return (Stretch){ true, rota_time_add(midnight, ROTA_DAY - 1) };

    Stretch time = find_in_ranges(&search->filter->times, local - midnight);
    time.last = rota_time_add(midnight, MIN(time.last, ROTA_DAY - 1));
    return (Stretch){ time.is_left_out,
                      time.is_left_out ? time.last : MIN(time.last, period.last) };
}

/* Searches */

static Search begin_search(const SlotFilter *filter, const RotaZone *zone, SlotSource source,
                           GError **error)
{
    return (Search){ filter,
                     zone,
                     source,
                     bound_instant(filter->from, zone),
                     MIN(bound_instant(filter->until, zone), HORIZON),
                     .asked = ROTA_NEVER,
                     .stretches_left = MOST_STRETCHES,
                     .error = error };
}

/* The source's first slot after the instant, within the bounds. */
static RotaInstant ask_source(Search *search, RotaInstant after)
{
    after = MAX(after, rota_time_add(search->from, -1));
    if (after < search->asked || after >= search->answer) {
        search->asked = after;
        search->answer =
            after >= search->until ? ROTA_NEVER : search->source.after(after, search->source.data);
    }
    return search->answer <= search->until ? search->answer : ROTA_NEVER;
}

/* An instant up to which the zone's clock runs on from `slot` without passing `last`. If it is set
 * back meanwhile, that is the moment before, for it may then show a time that is kept. */
static RotaInstant find_end(const RotaZone *zone, RotaInstant slot, RotaInstant last)
{
    int offset = rota_zone_offset(zone, slot);
    RotaInstant end = rota_time_add(last, -offset * ROTA_SECOND);

    if (end - slot > 2 * ROTA_DAY && rota_zone_offset(zone, slot + ROTA_DAY) == offset)
        return end - ROTA_DAY;
    end = MIN(end, slot + 2 * ROTA_DAY);
    for (RotaInstant other = end; rota_zone_offset(zone, end) != offset || other - end > 1;) {
        if (rota_zone_offset(zone, end) != offset)
            other = end;
        else
            slot = end;
        end = slot + (other - slot) / 2;
    }
    return end;
}

RotaInstant filter_next_kept(const SlotFilter *filter, const RotaZone *zone, SlotSource source,
                             RotaInstant slot, GError **error)
{
    Search search = begin_search(filter, zone, source, error);

    if (slot < search.from)
        slot = ask_source(&search, slot);
    while (slot != ROTA_NEVER && slot <= search.until && search.stretches_left-- > 0) {
        Stretch stretch = find_stretch(&search, rota_zone_to_local(zone, slot));

        if (!stretch.is_left_out)
            return slot;
        slot = ask_source(&search, find_end(zone, slot, stretch.last));
    }
    return ROTA_NEVER;
}

/* The least local time from `local` on that a slot has. If the clock is soon set back, a later slot
 * may have it. */
static RotaInstant find_local_slot(Search *search, RotaInstant local)
{
    const RotaZone *zone = search->zone;
    RotaInstant start = rota_zone_from_local(zone, local);
    RotaInstant first = rota_zone_to_local(zone, ask_source(search, start - 1));
    int next_offset = rota_zone_offset(zone, start + ROTA_DAY);

    if (next_offset >= rota_zone_offset(zone, start))
        return first;

    RotaInstant change = find_end(zone, start, local + ROTA_DAY);
    RotaInstant second = rota_zone_to_local(
        zone, ask_source(search, MAX(change, local - next_offset * ROTA_SECOND - 1)));
    return first < local ? second : MIN(first, second);
}

/* The first local time from `local` on that a slot moves to, which is true only up to `last`. This
 * brings `last` in to where one of the days next to it changes. */
static RotaInstant find_arrival(Search *search, RotaInstant local, RotaInstant *last)
{
    RotaInstant first = ROTA_NEVER;

    for (int days = 1; days <= FURTHEST_SHIFT && search->stretches_left >= 0; days++) {
        RotaDuration distance = (RotaDuration)search->filter->shift * days * ROTA_DAY;
        Stretch origin = find_stretch(search, local - distance);

        *last = MIN(*last, rota_time_add(origin.last, distance));
        if (!origin.is_left_out)
            break;

        RotaInstant slot = find_local_slot(search, local - distance);
        if (slot != ROTA_NEVER)
            first = MIN(first, slot + distance);
    }
    return first;
}

/* Whether the source is known to have no slot that could move as far as that. */
static bool has_run_out(const Search *search, RotaInstant local)
{
    return search->asked < local - (FURTHEST_SHIFT + 2) * ROTA_DAY &&
           (search->answer == ROTA_NEVER || search->answer > search->until);
}

RotaInstant filter_next_moved(const SlotFilter *filter, const RotaZone *zone, SlotSource source,
                              RotaInstant after, RotaInstant before, GError **error)
{
    Search search = begin_search(filter, zone, source, error);
    RotaInstant latest = MIN(before - 1, search.until);

    after = MAX(after, rota_time_add(search.from, -1));
    if (after >= latest)
        return ROTA_NEVER;
    ask_source(&search, after);

    /* The clock may have shown later times already, or be set back before `latest`. */
    RotaInstant end = latest + 2 * ROTA_DAY;
    RotaInstant local = rota_zone_to_local(zone, after) + 1;

    /* Nothing arrives long before the source's next slot, unless from before `after`. */
    if (filter->shift == SHIFT_EARLIER && search.answer != ROTA_NEVER)
        local = MAX(local, search.answer - (FURTHEST_SHIFT + 2) * ROTA_DAY);
    while (local <= end && search.stretches_left-- > 0 && !has_run_out(&search, local)) {
        Stretch stretch = find_stretch(&search, local);
        RotaInstant arrival =
            stretch.is_left_out ? ROTA_NEVER : find_arrival(&search, local, &stretch.last);

        if (arrival > stretch.last) {
            local = rota_time_add(stretch.last, 1);
        } else if (rota_zone_from_local(zone, arrival) <= after) {
            local = arrival + 1;
        } else {
            arrival = rota_zone_from_local(zone, arrival);
            return arrival <= latest && search.stretches_left >= 0 ? arrival : ROTA_NEVER;
        }
    }
    return ROTA_NEVER;
}
