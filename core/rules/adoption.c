/* Keeps a job's state true when its spec, or the clock, has changed. */

#include "lib/base/log.h"
#include "lib/base/time.h"
#include "model/filter.h"
#include "rules/rules.h"
#include "rules/slots.h"

bool job_follows_spec(const Job *job)
{
    const Triggers *when = &job->spec->when;
    JobState trial = job->state;

    return !trial.retired && trial.disabled != when->enabled &&
           trial.filter_digest == filter_digest(when->filter) && !slots_reset(when, &trial, 0);
}

/* The slots of an interval that is new, or has moved with the clock, cannot come twice. */
static void forget_rewind_unless_scheduled(Job *job)
{
    if (triggers_schedules(&job->spec->when).count == 0)
        job->state.rewound_from = 0;
}

static void take_up_spec(Job *job, RotaInstant now)
{
    bool is_enabled = job->spec->when.enabled;

    if (job->state.retired)
        job->state.format_1_started = 0;
    if (slots_reset(&job->spec->when, &job->state, now))
        forget_rewind_unless_scheduled(job);
    job->state.retired = false;
    job->state.filter_digest = filter_digest(job->spec->when.filter);
    job_rewind(job);
    if (job->state.disabled && is_enabled)
        job_release(job, now, "the job was disabled");

    bool was_disabled = job->state.disabled;
    job->state.disabled = !is_enabled;
    if (!is_enabled && !was_disabled)
        job_hold(job);
    effects_of(job)->save(job);
}

/* A slot that was waiting out more jitter than the job has now is not late for that. */
static void take_up_jitter(Job *job, RotaInstant now)
{
    JobState *state = &job->state;

    if (state->jitter == job->jitter ||
        (state->jitter > job->jitter && slots_next(&job->spec->when, state) <= now))
        return;
    state->jitter = job->jitter;
    effects_of(job)->save(job);
}

/* There may be past slots that there were not before, as when a calendar has gained an event of
 * yesterday, or a freeze is lifted. They were not missed. */
static void pass_new_slots(Job *job, RotaInstant now)
{
    JobState *state = &job->state;
    RotaInstant settled = rota_time_add(now - SLOT_TOLERANCE, -MAX(job->jitter, state->jitter));

    if (job->is_behind || state->paused || state->disabled || state->gap_until ||
        state->cursor >= settled)
        return;
    slots_pass(state, settled);
    effects_of(job)->save(job);
}

void job_adopt(Job *job, bool at_startup)
{
    const Triggers *when = &job->spec->when;
    RotaInstant now = job_now(job);
    bool may_have_new_slots = job->state.filter_digest != filter_digest(when->filter) ||
                              (!at_startup && triggers_ask_plugin(when));

    job->jitter = policy_jitter(job->spec, job->context->id);
    job_follow_zone(job);
    if (job_follows_spec(job))
        job_rewind(job);
    else
        take_up_spec(job, now);
    take_up_jitter(job, now);
    if (may_have_new_slots)
        pass_new_slots(job, now);
    if (triggers_start(job, at_startup, now))
        effects_of(job)->save(job);
    checkpoint_review(job);
    rounds_want_review(job);
    events_adopt(job);
    lateness_adopt(job);
}

static bool has_not_started(const Run *run)
{
    return run->record.started == ROTA_NEVER;
}

void job_retire(Job *job)
{
    for (const TriggerKind *const *kind = trigger_kinds; *kind; kind++) {
        if ((*kind)->stop)
            (*kind)->stop(job);
    }
    job->state.retired = true;
    job->state.expected_since = 0;
    job->recalls = 0;
    effects_of(job)->save(job);
    job_cancel(job, "the job was removed", has_not_started);
    if (job->chain) {
        g_clear_pointer(&job->chain, chain_free);
        effects_of(job)->save_chain(job);
    }
}

void job_rewind(Job *job)
{
    JobState *state = &job->state;
    JobState before = *state;

    rounds_rewind(job, job_now(job));
    if (slots_rewind(&job->spec->when, state, job_now(job)))
        rota_log_about(
            ROTA_LOG_WARNING, job->name, 0,
            "it is on record for %s, so the clock was wrong or is now; starting again from now",
            rota_instant_format(MAX(before.cursor, before.newest_slot)).text);
    if (state->cursor != before.cursor || state->newest_slot != before.newest_slot ||
        state->last_tick != before.last_tick || state->rewound_from != before.rewound_from)
        effects_of(job)->save(job);
}

void job_follow_clock(Job *job, RotaDuration step)
{
    JobState *state = &job->state;

    state->last_tick = rota_time_add(state->last_tick, step);
    if (job->startup != ROTA_NEVER)
        job->startup = rota_time_add(job->startup, step);
    if (step < -ROTA_CLOCK_CORRECTION_LIMIT) {
        slots_remember(state, job_now(job));
        slots_restart_schedules(state, job_now(job));
    }
    job_rewind(job);
    forget_rewind_unless_scheduled(job);
    effects_of(job)->save(job);
}
