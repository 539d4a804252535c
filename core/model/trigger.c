/* Finds a job's slots at any time, whatever it has run. */

#include "model/trigger.h"

#include "lib/base/time.h"
#include "model/filter.h"

void slots_pass(JobState *state, RotaInstant instant)
{
    state->cursor = MAX(state->cursor, instant);
    state->newest_slot = MAX(state->newest_slot, instant);
    if (state->every && instant > state->last_tick)
        state->last_tick = instant - (instant - state->last_tick) % state->every;
}

/* A state that has dealt with the series up to the instant. */
static JobState series_state(const SlotSeries *series, RotaInstant instant)
{
    JobState state = {
        .cursor = instant, .newest_slot = instant, .every = series->every, .last_tick = instant
    };

    if (series->every)
        state.last_tick =
            series->tick + rota_floor_div(instant - series->tick, series->every) * series->every;
    return state;
}

static RotaInstant next_unfiltered(const Triggers *when, const JobState *state)
{
    RotaInstant next = ROTA_NEVER;

    for (unsigned i = 0; i < when->count; i++) {
        const Trigger *trigger = &when->items[i];
        RotaInstant slot = trigger->kind->next ? trigger->kind->next(trigger, when, state) : next;

        next = MIN(next, slot);
    }
    return next;
}

typedef struct {
    const Triggers *when;
    const JobState *state;
} PendingSlots;

static RotaInstant next_after_passing(RotaInstant instant, const void *data)
{
    const PendingSlots *pending = data;
    JobState later = *pending->state;

    slots_pass(&later, instant);
    return next_unfiltered(pending->when, &later);
}

static RotaInstant next_in_series(RotaInstant instant, const void *data)
{
    const SlotSeries *series = data;
    JobState state = series_state(series, instant);

    return next_unfiltered(series->when, &state);
}

/* A slot that is moved may come from before the time that is dealt with. */
static RotaInstant next_filtered(const Triggers *when, const JobState *state, GError **error)
{
    g_autoptr(GError) failure = NULL;
    RotaInstant slot =
        filter_next_kept(when->filter, when->zone,
                         (SlotSource){ next_after_passing, &(PendingSlots){ when, state } },
                         next_unfiltered(when, state), &failure);

    if (when->filter->shift && !failure) {
        SlotSeries series = { when, state->every, state->last_tick };
        RotaInstant handled = MAX(MAX(state->cursor, state->newest_slot),
                                  MAX(state->zone_resume, state->every ? state->last_tick : 0));
        RotaInstant moved =
            filter_next_moved(when->filter, when->zone, (SlotSource){ next_in_series, &series },
                              handled, slot, &failure);

        slot = MIN(slot, moved);
    }
    if (!failure)
        return slot;
    g_propagate_error(error, g_steal_pointer(&failure));
    return ROTA_NEVER;
}

RotaInstant slots_next(const Triggers *when, const JobState *state)
{
    return when->filter ? next_filtered(when, state, NULL) : next_unfiltered(when, state);
}

bool slots_are_known(const Triggers *when, const JobState *state, GError **error)
{
    for (unsigned i = 0; i < when->count; i++) {
        const Trigger *trigger = &when->items[i];

        if (trigger->kind->can_tell && !trigger->kind->can_tell(trigger, when, state, error))
            return false;
    }
    if (!when->filter || !triggers_ask_plugin(when))
        return true;

    GError *failure = NULL;
    next_filtered(when, state, &failure);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

bool triggers_ask_plugin(const Triggers *when)
{
    ScheduleList schedules = triggers_schedules(when);

    for (size_t i = 0; i < schedules.count; i++) {
        if (rota_schedule_kind(schedules.items[i]) == ROTA_SCHEDULE_PLUGIN)
            return true;
    }
    return when->filter && when->filter->day_set_count > 0;
}

const JobSpec *job_spec_clock(const JobSpec *job)
{
    for (unsigned i = 0; !job->chain.clock && i < job->when.count; i++) {
        if (job->when.items[i].kind->next)
            return job;
    }
    return job->chain.clock;
}

SlotSeries series_of(const JobSpec *clock, const JobState *state)
{
    return (SlotSeries){ &clock->when, state->every, state->last_tick };
}

RotaInstant series_after(const SlotSeries *series, RotaInstant instant)
{
    JobState state = series_state(series, instant);

    return slots_next(series->when, &state);
}

bool series_has_ended(const SlotSeries *series, RotaInstant instant)
{
    JobState state = series_state(series, instant);

    return slots_next(series->when, &state) == ROTA_NEVER &&
           slots_are_known(series->when, &state, NULL);
}

/* A schedule only tells what comes after an instant, so this is a search by halves. */
RotaInstant series_until(const SlotSeries *series, RotaInstant instant)
{
    RotaInstant low = 0, high = instant;

    if (instant <= 0 || series_after(series, low) > instant)
        return 0;
    while (high - low > 1) {
        RotaInstant middle = low + (high - low) / 2;

        if (series_after(series, middle) <= instant)
            low = middle;
        else
            high = middle;
    }
    return high;
}

RotaInstant series_nearest(const SlotSeries *series, RotaInstant instant, bool prefers_later)
{
    RotaInstant later = series_after(series, instant - 1);
    RotaInstant earlier = later == instant ? instant : series_until(series, instant);

    if (!earlier || later == ROTA_NEVER)
        return earlier ? earlier : later == ROTA_NEVER ? instant : later;
    return later - instant < instant - earlier + prefers_later ? later : earlier;
}

Pairing pairing_of(const JobSpec *follower, SlotSeries rounds, const JobSpec *clock,
                   SlotSeries slots)
{
    for (size_t i = 0; follower->chain.offsets && i < follower->when.after.count; i++) {
        if (job_spec_clock(follower->when.after.items[i]) == clock)
            return (Pairing){ rounds, slots, follower->chain.offsets[i] };
    }
    return (Pairing){ rounds, slots, 0 };
}
