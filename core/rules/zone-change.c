/* Takes a job through a change of the machine's zone, as through one of summer time: a time of day
 * that the clock jumps over runs at once, and one that it shows again does not run again. */

#include "config/spec.h"
#include "rules/rules.h"
#include "rules/slots.h"

static RotaInstant next_time_of_day(const Triggers *when, RotaInstant after)
{
    ScheduleList schedules = triggers_schedules(when);
    RotaInstant next = ROTA_NEVER;

    for (size_t i = 0; i < schedules.count; i++) {
        if (rota_schedule_is_fixed_in(schedules.items[i], when->zone))
            next = MIN(next, rota_schedule_next(schedules.items[i], after));
    }
    return next;
}

static bool has_only_times_of_day(const Triggers *when)
{
    ScheduleList schedules = triggers_schedules(when);

    for (size_t i = 0; i < schedules.count; i++) {
        if (!rota_schedule_is_fixed_in(schedules.items[i], when->zone))
            return false;
    }
    return true;
}

/* Makes the job's times of day go on from what the former zone's clock showed at `instant`. */
static void resume_from(const Triggers *when, JobState *state, RotaInstant instant)
{
    state->zone_resume =
        rota_zone_same_local_time(when->former->zone, MAX(instant, state->zone_resume), when->zone);
}

/* `catch-up: all` goes on working off the same times of day. */
static void move_backlog(const Triggers *when, JobState *state, RotaInstant now)
{
    resume_from(when, state, MAX(state->cursor, state->newest_slot));
    if (has_only_times_of_day(when))
        state->cursor = state->newest_slot = MIN(state->zone_resume, now);
}

/* As slots_next(), of the schedules alone. */
static RotaInstant next_scheduled_slot(const Triggers *when, const JobState *state)
{
    const Trigger *trigger = triggers_find_scheduled(when);
    Triggers alone = *when;

    alone.items = (Trigger *)trigger;
    alone.count = trigger != NULL;
    return slots_next(&alone, state);
}

static bool is_kept(const Triggers *when, RotaInstant slot)
{
    SlotSeries series = { .when = when };

    return !when->filter || series_after(&series, slot - 1) == slot;
}

/* Starts the job's slots afresh from now. Returns the slot of the one run that is owed, which may
 * also be one that was waiting out its jitter; or ROTA_NEVER. */
static RotaInstant move_to_now(const Triggers *when, JobState *state, RotaInstant now)
{
    RotaInstant pending = next_scheduled_slot(when->former, state);

    resume_from(when, state, now);
    state->cursor = now;
    state->newest_slot = MAX(state->newest_slot, now);
    if (pending <= now)
        return pending;

    RotaInstant jumped = next_time_of_day(when, state->zone_resume);
    return jumped <= now && is_kept(when, jumped) ? now : ROTA_NEVER;
}

void job_follow_zone(Job *job)
{
    const Triggers *when = &job->spec->when;
    JobState *state = &job->state;

    /* In a cluster, only the first node to change finds the state in the former zone. */
    if (!when->former || state->retired ||
        state->schedule_digest != triggers_schedule_digest(when->former) ||
        state->schedule_digest == triggers_schedule_digest(when))
        return;

    RotaInstant owed = ROTA_NEVER;
    if (job->is_behind)
        move_backlog(when, state, job_now(job));
    else
        owed = move_to_now(when, state, job_now(job));
    state->schedule_digest = triggers_schedule_digest(when);
    effects_of(job)->save(job);

    if (owed != ROTA_NEVER && when->enabled && job_is_ticking(job))
        request_submit(
            &(Request){ job, ROTA_CAUSE_SCHEDULE, owed, .slot_kind = job_own_slot_kind(job) });
}
