/* Walks over a job's slots. */

#include "rules/slots.h"

#include "lib/base/time.h"

/* About 5 ms of walking. A clock that jumps from 1970 leaves a billion slots behind. */
enum { MOST_COUNTED = 100000 };

#define NO_SLOT INT64_MIN

typedef struct {
    int64_t count;
    RotaInstant first;
    RotaInstant newest[MOST_CAUGHT_UP]; /* a ring: slot n is at n % MOST_CAUGHT_UP */
} Walk;

RotaInstant slots_next(const Triggers *when, const JobState *marks)
{
    RotaInstant next = when->every ? rota_time_add(marks->last_tick, when->every) : ROTA_NEVER;
    RotaInstant handled = MAX(marks->newest_slot, marks->cursor);

    for (size_t i = 0; i < when->schedule_count; i++) {
        const RotaSchedule *schedule = when->schedules[i];
        RotaInstant after = rota_schedule_resume_point(schedule, handled, marks->cursor);

        if (marks->zone_resume && rota_schedule_is_fixed_in(schedule, when->zone))
            after = MAX(after, marks->zone_resume);

        RotaInstant slot = rota_schedule_next(schedule, after);
        next = MIN(next, slot);
    }
    return next;
}

void slots_pass(JobState *marks, RotaInstant instant)
{
    marks->cursor = MAX(marks->cursor, instant);
    marks->newest_slot = MAX(marks->newest_slot, instant);
    if (marks->every && instant > marks->last_tick)
        marks->last_tick = instant - (instant - marks->last_tick) % marks->every;
}

/* Walks from `marks` to `now`. False if it gave up on the way. */
static bool walk_slots(Walk *walk, const Triggers *when, JobState marks, RotaInstant now)
{
    walk->count = 0;
    walk->first = slots_next(when, &marks);
    for (RotaInstant slot = walk->first; slot <= now; slot = slots_next(when, &marks)) {
        if (walk->count == MOST_COUNTED)
            return false;
        walk->newest[walk->count++ % MOST_CAUGHT_UP] = slot;
        slots_pass(&marks, slot);
    }
    return true;
}

/* The slot that lies `back` before the newest of a walk. */
static RotaInstant walked_slot(const Walk *walk, int64_t back)
{
    return walk->newest[(walk->count - 1 - back) % MOST_CAUGHT_UP];
}

/* Finds the newest slots of a long stretch. It looks back over `reach`, then further until the walk
 * holds enough of them, and less far again if they were too many to finish. */
static void walk_newest(Walk *walk, const Triggers *when, const JobState *marks, RotaInstant now,
                        RotaDuration reach)
{
    RotaDuration too_short = 0;
    RotaDuration too_long = now - walk->first + 1;

    for (;;) {
        JobState later = *marks;

        reach = MIN(reach, too_short + (too_long - too_short) / 2);
        slots_pass(&later, now - reach);
        if (!walk_slots(walk, when, later, now))
            too_long = reach;
        else if (walk->count < MOST_CAUGHT_UP)
            too_short = reach;
        else
            return;
        reach = rota_time_add(reach, reach);
    }
}

/* Walks every due slot or, if they are too many, the newest; the rest are reckoned from their pace.
 */
static PassedSlots survey(Walk *walk, const Triggers *when, const JobState *marks, RotaInstant now)
{
    if (walk_slots(walk, when, *marks, now))
        return (PassedSlots){ .count = walk->count, .first = walk->first };

    RotaInstant first = walk->first;
    double gap = (double)(walked_slot(walk, 0) - first) / (MOST_COUNTED - 1);

    walk_newest(walk, when, marks, now, (RotaDuration)(2 * MOST_CAUGHT_UP * gap));
    return (PassedSlots){
        .count = (int64_t)((double)(walked_slot(walk, 0) - first) / gap + 1.5),
        .first = first,
        .estimated = when->schedule_count > 0,
    };
}

PassedSlots slots_due(const Triggers *when, const JobState *marks, RotaInstant now)
{
    Walk walk;

    return survey(&walk, when, marks, now);
}

SlotPlan slots_plan(const Triggers *when, CatchUp catch_up, const JobState *marks, RotaInstant now,
                    RotaDuration tolerance)
{
    Walk walk;
    SlotPlan plan = { .passed = survey(&walk, when, marks, now), .slot = ROTA_NEVER };

    if (walk.count == 0)
        return plan;
    if (catch_up == CATCH_UP_NONE && now - walked_slot(&walk, 0) > tolerance)
        return plan;

    int64_t kept = catch_up == CATCH_UP_ALL ? MIN(walk.count, MOST_CAUGHT_UP) : 1;
    plan.passed.count -= kept;
    plan.slot = walked_slot(&walk, kept - 1);
    plan.more = kept > 1;
    return plan;
}

void slots_restart_schedules(JobState *marks, RotaInstant now)
{
    marks->cursor = now;
    marks->newest_slot = NO_SLOT;
    marks->zone_resume = 0;
}

/* Where the grid of an interval that begins now has its tick before the first. It lies on a whole
 * millisecond, as an instant does once it is printed. */
static RotaInstant tick_before_first(const Triggers *when, RotaInstant now)
{
    RotaInstant start = (now + ROTA_MILLISECOND - 1) / ROTA_MILLISECOND * ROTA_MILLISECOND;

    return when->delay < 0 ? start : rota_time_add(start, when->delay - when->every);
}

void slots_restart_interval(const Triggers *when, JobState *marks, RotaInstant now)
{
    marks->every = when->every;
    marks->last_tick = tick_before_first(when, now);
}

static bool are_far_ahead(const JobState *marks, RotaInstant now)
{
    return MAX(marks->cursor, marks->newest_slot) > rota_time_add(now, ROTA_CLOCK_CORRECTION_LIMIT);
}

/* What was kept before may itself be from a wrong clock, so it gives way to a slot that was dealt
 * with since, if the clock has gone far back from that. */
void slots_remember(JobState *marks, RotaInstant now)
{
    RotaInstant newest = MAX(marks->cursor, marks->newest_slot);
    bool starts_anew = are_far_ahead(marks, now) && marks->newest_slot != NO_SLOT;

    if (marks->cursor > now)
        marks->rewound_from = starts_anew ? newest : MAX(marks->rewound_from, newest);
}

/* A clock that got here tick by tick has passed those slots already. One that jumped was wrong
 * before, and the slots that it jumped over were dealt with before it went back. */
static void restore(JobState *marks, RotaInstant now)
{
    if (marks->rewound_from && marks->rewound_from <= now) {
        slots_pass(marks, marks->rewound_from);
        marks->rewound_from = 0;
    }
}

bool slots_rewind(const Triggers *when, JobState *marks, RotaInstant now)
{
    bool was_wrong = are_far_ahead(marks, now);

    restore(marks, now);
    slots_remember(marks, now);
    marks->cursor = MIN(marks->cursor, now);
    if (was_wrong)
        slots_restart_schedules(marks, marks->cursor);
    if (when->every && marks->last_tick > MAX(now + ROTA_MILLISECOND, tick_before_first(when, now)))
        slots_restart_interval(when, marks, now);
    return was_wrong;
}

bool slots_are_rare(const Triggers *when, RotaInstant slot)
{
    JobState after = { .cursor = slot, .newest_slot = slot, .last_tick = slot };

    return slots_next(when, &after) > rota_time_add(slot, SLOT_TOLERANCE);
}
