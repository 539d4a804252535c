/* Walks over a job's slots. */

#include "rules/slots.h"

#include "lib/base/time.h"

/* About 5 ms of walking. A clock that jumps from 1970 leaves a billion slots behind. */
enum { MOST_COUNTED = 100000 };

/* Each of a plugin's slots is a question to another process. */
enum { MOST_ASKED = 1000 };

#define NO_SLOT INT64_MIN

typedef struct {
    int64_t count;
    RotaInstant first;
    RotaInstant newest[MOST_CAUGHT_UP]; /* a ring: slot n is at n % MOST_CAUGHT_UP */
} SlotWalk;

/* Walks from `state` to `now`. False if it gave up on the way. */
static bool walk_slots(SlotWalk *walk, const Triggers *when, JobState state, RotaInstant now)
{
    int64_t most = triggers_ask_plugin(when) ? MOST_ASKED : MOST_COUNTED;

    walk->count = 0;
    walk->first = slots_next(when, &state);
    for (RotaInstant slot = walk->first; slot <= now; slot = slots_next(when, &state)) {
        if (walk->count == most)
            return false;
        walk->newest[walk->count++ % MOST_CAUGHT_UP] = slot;
        slots_pass(&state, slot);
    }
    return true;
}

/* The slot that lies `back` before the newest of a walk. */
static RotaInstant walked_slot(const SlotWalk *walk, int64_t back)
{
    return walk->newest[(walk->count - 1 - back) % MOST_CAUGHT_UP];
}

/* Finds the newest slots of a long stretch. It looks back over `reach`, then further until the walk
 * holds enough of them, and less far again if they were too many to finish. A plugin's answers
 * may not fit together, so it may find no such stretch. */
static bool walk_newest(SlotWalk *walk, const Triggers *when, const JobState *state,
                        RotaInstant now, RotaDuration reach)
{
    RotaDuration too_short = 0;
    RotaDuration too_long = now - walk->first + 1;

    while (too_long - too_short > 1) {
        JobState later = *state;

        reach = MIN(reach, too_short + (too_long - too_short) / 2);
        slots_pass(&later, now - reach);
        if (!walk_slots(walk, when, later, now))
            too_long = reach;
        else if (walk->count < MOST_CAUGHT_UP)
            too_short = reach;
        else
            return true;
        reach = rota_time_add(reach, reach);
    }
    return false;
}

/* Walks every due slot. If they are too many it walks the newest, and estimates the count. */
static PassedSlots walk_due_slots(SlotWalk *walk, const Triggers *when, const JobState *state,
                                  RotaInstant now)
{
    if (walk_slots(walk, when, *state, now))
        return (PassedSlots){ .count = walk->count, .first = walk->first };

    RotaInstant first = walk->first;
    double gap = (double)(walked_slot(walk, 0) - first) / (double)(walk->count - 1);
    SlotWalk newest = *walk;

    if (walk_newest(&newest, when, state, now, (RotaDuration)(2 * MOST_CAUGHT_UP * gap)))
        *walk = newest;
    return (PassedSlots){
        .count = (int64_t)((double)(walked_slot(walk, 0) - first) / gap + 1.5),
        .first = first,
        .estimated = triggers_schedules(when).count > 0 || when->filter,
    };
}

PassedSlots slots_due(const Triggers *when, const JobState *state, RotaInstant now)
{
    SlotWalk walk;

    return walk_due_slots(&walk, when, state, now);
}

SlotPlan slots_plan(const Triggers *when, CatchUp catch_up, const JobState *state, RotaInstant now,
                    RotaDuration tolerance)
{
    SlotWalk walk;
    SlotPlan plan = { .passed = walk_due_slots(&walk, when, state, now), .slot = ROTA_NEVER };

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

void slots_restart_schedules(JobState *state, RotaInstant now)
{
    state->cursor = now;
    state->newest_slot = NO_SLOT;
    state->zone_resume = 0;
}

bool slots_reset(const Triggers *when, JobState *state, RotaInstant now)
{
    bool has_changed = false;

    for (const TriggerKind *const *kind = trigger_kinds; *kind; kind++) {
        if ((*kind)->reset)
            has_changed |= (*kind)->reset(triggers_find(when, *kind), when, state, now);
    }
    return has_changed;
}

bool triggers_start(Job *job, bool at_startup, RotaInstant now)
{
    bool has_changed = false;

    for (const TriggerKind *const *kind = trigger_kinds; *kind; kind++) {
        const Trigger *trigger = triggers_find(&job->spec->when, *kind);

        if (trigger && (*kind)->start)
            has_changed |= (*kind)->start(trigger, job, at_startup, now);
        else if (!trigger && (*kind)->stop)
            (*kind)->stop(job);
    }
    return has_changed;
}

static bool is_far_ahead(const JobState *state, RotaInstant now)
{
    return MAX(state->cursor, state->newest_slot) > rota_time_add(now, ROTA_CLOCK_CORRECTION_LIMIT);
}

/* An earlier `rewound_from` may itself come from a wrong clock. So it is replaced if a slot has run
 * since, and the clock has now gone far back from that slot. */
void slots_remember(JobState *state, RotaInstant now)
{
    RotaInstant newest = MAX(state->cursor, state->newest_slot);
    bool starts_anew = is_far_ahead(state, now) && state->newest_slot != NO_SLOT;

    if (state->cursor > now)
        state->rewound_from = starts_anew ? newest : MAX(state->rewound_from, newest);
}

/* A clock that got here tick by tick has passed those slots already. One that jumped was wrong
 * before, and the slots that it jumped over were dealt with before it went back. */
static void restore(JobState *state, RotaInstant now)
{
    if (state->rewound_from && state->rewound_from <= now) {
        slots_pass(state, state->rewound_from);
        state->rewound_from = 0;
    }
}

bool slots_rewind(const Triggers *when, JobState *state, RotaInstant now)
{
    bool was_wrong = is_far_ahead(state, now);

    restore(state, now);
    slots_remember(state, now);
    state->cursor = MIN(state->cursor, now);
    if (was_wrong)
        slots_restart_schedules(state, state->cursor);
    for (unsigned i = 0; i < when->count; i++) {
        if (when->items[i].kind->rewind)
            when->items[i].kind->rewind(&when->items[i], when, state, now);
    }
    return was_wrong;
}

static void find_next(Forecast *forecast)
{
    RotaInstant slot = slots_next(&forecast->spec->when, &forecast->state);

    forecast->next = MIN(slot, forecast->startup);
}

Forecast forecast_begin(const JobSpec *spec, RotaInstant start)
{
    Forecast forecast = { spec, ROTA_NEVER, ROTA_NEVER, { .retired = true } };

    if (!spec->when.enabled)
        return forecast;
    slots_reset(&spec->when, &forecast.state, start);
    forecast.state.retired = false;

    RuleContext new_boot = { .boot = 1 };
    Job job = {
        .context = &new_boot, .spec = spec, .state = forecast.state, .startup = ROTA_NEVER
    };
    triggers_start(&job, true, start);
    forecast.startup = job.startup;
    find_next(&forecast);
    return forecast;
}

void forecast_advance(Forecast *forecast)
{
    if (forecast->startup <= forecast->next)
        forecast->startup = ROTA_NEVER;
    slots_pass(&forecast->state, forecast->next);
    find_next(forecast);
}
