/* A job's `except`, `shift`, `from` and `until`: which of its triggers' slots exist, and when.
 *
 * A "local" time is what the clock of the job's zone shows, read as if in UTC. Any thread may call
 * these. */

#pragma once

#include "lib/calendar/zone.h"
#include "model/spec.h"

/* The days on which a plugin's schedule has a slot. It keeps what it has asked. */
typedef struct DaySet DaySet;

/* The schedule must outlast it. */
DaySet *day_set_new(RotaSchedule *schedule);
void day_set_free(DaySet *days);
RotaSchedule *day_set_schedule(const DaySet *days);

typedef struct {
    RotaInstant first, last; /* both are included */
} LocalRange;

/* In order. None touches the next. */
typedef struct {
    LocalRange *items;
    size_t count;
} LocalRanges;

/* Sorts the ranges, and joins those that touch. */
void local_ranges_tidy(LocalRanges *ranges);

typedef struct {
    RotaInstant time;
    bool is_local;
} Bound;

typedef enum { SHIFT_EARLIER = -1, SHIFT_NONE, SHIFT_LATER } Shift;

struct SlotFilter {
    unsigned weekdays;   /* a bit for each that is left out, from Sunday */
    LocalRanges periods; /* that are left out */
    LocalRanges times;   /* of every day, from its midnight */
    DaySet **day_sets;
    size_t day_set_count;
    Shift shift;
    Bound from, until; /* the ends of time where they are not given */
    const char *words; /* such as ", except on Saturday" */
    uint64_t digest;   /* by filter_compute_digest() */
};

/* Of what it means in that zone, but not of what its plugins say. It is stored. */
uint64_t filter_compute_digest(const SlotFilter *filter, const RotaZone *zone);

/* 0 for NULL. */
static inline uint64_t filter_digest(const SlotFilter *filter)
{
    return filter ? filter->digest : 0;
}

/* Either may be NULL. */
bool filter_equal(const SlotFilter *a, const SlotFilter *b);

RotaInstant bound_instant(Bound bound, const RotaZone *zone);

/* The slots of a job's triggers, before the filter. */
typedef struct {
    /* The first after an instant, or ROTA_NEVER. */
    RotaInstant (*after)(RotaInstant instant, const void *data);
    const void *data;
} SlotSource;

/* The first of the slots from `slot` on that the filter leaves where it is; or ROTA_NEVER, with an
 * error if a plugin could not tell. */
RotaInstant filter_next_kept(const SlotFilter *filter, const RotaZone *zone, SlotSource source,
                             RotaInstant slot, GError **error);

/* The first time after `after` to which `shift` moves a slot, if that is before `before`; otherwise
 * as above. */
RotaInstant filter_next_moved(const SlotFilter *filter, const RotaZone *zone, SlotSource source,
                              RotaInstant after, RotaInstant before, GError **error);
