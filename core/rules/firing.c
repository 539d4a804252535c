/* Turns a job's due slots into runs. */

#include "lib/base/time.h"
#include "rules/rules.h"
#include "rules/slots.h"

/* How long a job whose schedule has failed waits before it asks again. */
#define SCHEDULE_RETRY (10 * ROTA_MINUTE)

RotaInstant job_next(const Job *job)
{
    if (!job_is_ticking(job))
        return ROTA_NEVER;

    RotaInstant slot = slots_next(&job->spec->when, &job->state);
    return rota_time_add(MIN(slot, job->startup), job->jitter);
}

/* When a failure of the job's schedule is next to be recorded; ROTA_NEVER if it has none. */
static RotaInstant failure_due(const Job *job, GError **error)
{
    if (!job_is_ticking(job) || job->is_behind ||
        slots_are_known(&job->spec->when, &job->state, error))
        return ROTA_NEVER;
    return job->state.failing ? rota_time_add(job->state.cursor + SCHEDULE_RETRY, job->jitter)
                              : job_now(job);
}

static RotaInstant next_work(const Job *job)
{
    if (job->chain && job->chain->needs_review && !job->recalls)
        return job_now(job);
    if (!job->is_behind || job->spec->policy.catch_up != CATCH_UP_ALL || !job_is_ticking(job))
        return job->chain ? MIN(job_next(job), backfill_wakeup(job)) : job_next(job);
    return job->runs.length > 0 ? ROTA_NEVER : job->recheck ? job->recheck : job_next(job);
}

RotaInstant job_wakeup(const Job *job)
{
    RotaInstant work = next_work(job);
    RotaInstant failure = failure_due(job, NULL);
    RotaInstant events = events_wakeup(job);
    RotaInstant lateness = lateness_wakeup(job);
    RotaInstant resumption = job->state.paused_until ? job->state.paused_until : ROTA_NEVER;

    return MIN(MIN(MIN(work, failure), MIN(events, lateness)), resumption);
}

static void record_passed(Job *job, const PassedSlots *passed, RotaStatus status,
                          const char *reason)
{
    Request first = { job, ROTA_CAUSE_SCHEDULE, passed->first,
                      .slot_kind = job_own_slot_kind(job) };
    g_autofree char *message =
        g_strconcat(reason, passed->estimated ? " (the count is an estimate)" : "", NULL);

    request_decline(&first, passed->count, status, message);
}

static void settle_startup(Job *job)
{
    job->startup = ROTA_NEVER;
    job->state.boot = job->context->boot;
}

static void skip_up_to(Job *job, RotaInstant instant, const char *reason)
{
    PassedSlots passed = slots_due(&job->spec->when, &job->state, instant);

    if (passed.count > 0) {
        slots_pass(&job->state, instant);
        record_passed(job, &passed, ROTA_STATUS_SKIPPED, reason);
    }
    job->state.gap_from = job->state.gap_until = 0;
    job->is_behind = false;
}

void job_skip_to_now(Job *job, const char *reason)
{
    skip_up_to(job, job_now(job) - job->jitter, reason);
}

void job_release(Job *job, RotaInstant end, const char *reason)
{
    const Triggers *when = &job->spec->when;
    JobState *state = &job->state;
    JobState caught_up = *state;
    RotaInstant now = end - job->jitter;
    RotaInstant held = state->held_since - job->jitter;

    if (job->startup <= now)
        settle_startup(job);
    slots_pass(&caught_up, held);
    if (job->spec->policy.catch_up != CATCH_UP_ALL || slots_next(when, state) > held) {
        skip_up_to(job, now, reason);
    } else if (state->gap_until && state->gap_until >= held) {
        /* The gap reaches into this pause, as that of a pause from format 1 does. */
        state->gap_until = now;
    } else if (!state->gap_until && slots_next(when, &caught_up) <= now) {
        state->gap_from = held;
        state->gap_until = now;
    }
}

/* The slots before a gap come first, and then the gap is skipped. */
static SlotPlan plan_slots(Job *job, RotaInstant now, RotaDuration tolerance)
{
    const JobSpec *spec = job->spec;
    JobState *state = &job->state;

    if (state->gap_until && slots_next(&spec->when, state) > state->gap_from)
        skip_up_to(job, MIN(state->gap_until, now), "the job was paused or disabled");

    RotaInstant horizon = state->gap_until ? MIN(state->gap_from, now) : now;
    return slots_plan(&spec->when, spec->policy.catch_up, state, horizon, tolerance);
}

/* Whether a due slot is left for when the job's runs have ended, and their followers. `catch-up:
 * all` wants every slot, so it holds one back that `overlap` would skip. */
static bool must_hold(Job *job, const SlotPlan *plan)
{
    if (job->spec->policy.catch_up != CATCH_UP_ALL || plan->slot == ROTA_NEVER)
        return false;
    if (job->runs.length == 0)
        return job->is_behind && job_awaits_followers(job, false);
    return job->is_behind || plan->more ||
           policy_admit(job, &(RotaRecord){ .cause = ROTA_CAUSE_SCHEDULE }) == REQUEST_SKIPPED;
}

/* The newest of the slots that were missed is the job's latest, and has failed. */
static void remember_missed(Job *job, RotaInstant now)
{
    SlotSeries slots = series_of(job->spec, &job->state);

    reruns_remember(job, &(RotaRecord){ .job = job->name,
                                        .status = ROTA_STATUS_MISSED,
                                        .due = series_until(&slots, now),
                                        .slot_kind = job_own_slot_kind(job) });
}

static const char *why_missed(const Job *job)
{
    if (job->is_behind && job->spec->policy.catch_up == CATCH_UP_ALL)
        return "the job is more than " G_STRINGIFY(MOST_CAUGHT_UP) " slots behind";
    return "the daemon was down or could start nothing, the machine slept or the clock jumped";
}

static RotaDuration tolerance(const Job *job)
{
    return rota_time_add(SLOT_TOLERANCE, MAX(job->state.jitter - job->jitter, 0));
}

/* `now` is less the job's jitter. The state moves first, because a claim stores it. */
static void carry_out(Job *job, const SlotPlan *plan, RotaInstant now)
{
    RotaInstant earliest = rota_time_add(now, -tolerance(job));

    if (plan->slot == ROTA_NEVER && plan->passed.count == 0)
        return;
    job->state.jitter = job->jitter;

    SlotKind kind = job_own_slot_kind(job);
    bool is_one_of_many =
        job->spec->policy.catch_up == CATCH_UP_ALL && (job->is_behind || plan->more);

    slots_pass(&job->state, MIN(plan->slot, now));
    if (plan->passed.count > 0 && plan->passed.first < earliest)
        record_passed(job, &plan->passed, ROTA_STATUS_MISSED, why_missed(job));
    else if (plan->passed.count > 0)
        record_passed(job, &plan->passed, ROTA_STATUS_SKIPPED, "a newer slot was already due");
    job->is_behind = plan->more;
    if (plan->slot == ROTA_NEVER) {
        remember_missed(job, now);
        return;
    }

    RotaCause cause = plan->slot < earliest ? ROTA_CAUSE_CATCH_UP : ROTA_CAUSE_SCHEDULE;
    request_submit(&(Request){ job, cause, plan->slot,
                               .slot_kind = kind && is_one_of_many ? SLOT_CAUGHT_UP : kind });
}

static RotaCause startup_cause(const Job *job)
{
    const Triggers *when = &job->spec->when;

    for (unsigned i = 0; i < when->count; i++) {
        if (when->items[i].kind->startup_cause)
            return when->items[i].kind->startup_cause(&when->items[i], job);
    }
    return ROTA_CAUSE_STARTUP;
}

/* A slot that runs at the same moment serves as the startup run too. */
static void fire_startup(Job *job, bool slot_runs)
{
    RotaCause cause = startup_cause(job);
    RotaInstant due = job->startup;

    settle_startup(job);
    if (!slot_runs)
        request_submit(&(Request){ job, cause, due, .slot_kind = SLOT_NONE });
}

void job_note_interruption(Job *job, const RotaRecord *run, bool may_start)
{
    const Triggers *when = &job->spec->when;

    for (const Trigger *trigger = when->items; trigger < when->items + when->count; trigger++) {
        if (trigger->kind->interrupted && trigger->kind->interrupted(trigger, job, run, may_start))
            effects_of(job)->save(job);
    }
}

/* The schedule goes on from now, in case it fails only when it is asked about one instant. The
 * slots of the job's other triggers have just been dealt with, up to `handled`. */
static void record_schedule_failure(Job *job, RotaInstant handled)
{
    g_autoptr(GError) error = NULL;
    RotaInstant due = failure_due(job, &error);

    if (!error || due > job_now(job))
        return;
    slots_pass(&job->state, handled);
    request_decline(&(Request){ job, ROTA_CAUSE_SCHEDULE, handled, .slot_kind = SLOT_NONE }, 1,
                    ROTA_STATUS_FAILED, error->message);
}

static void fire_slots(Job *job)
{
    RotaInstant now = job_now(job) - job->jitter;
    SlotPlan plan = plan_slots(job, now, tolerance(job));

    if (must_hold(job, &plan)) {
        job->is_behind = true;
        return;
    }
    if (job->startup <= now)
        fire_startup(job, plan.slot != ROTA_NEVER);
    carry_out(job, &plan, now);
    record_schedule_failure(job, now);
}

/* `slot` is 0 if nothing is needed. */
static void recall(Job *job, RotaInstant slot)
{
    if (!slot)
        return;

    g_autoptr(GArray) lookups = rounds_list_lookups(job, slot);
    job->recalls++;
    effects_of(job)->recall(job, slot, lookups);
}

static void review_rounds(Job *job)
{
    if (job->chain && job->chain->needs_review && !job->recalls)
        recall(job, rounds_review(job));
    requests_answer(job->context);
}

/* The jobs at the top wait for the answer too, and no run of this job's may come to wake them. */
static void wake_origins(Job *job, const GPtrArray *runs)
{
    for (unsigned i = 0; i < runs->len; i++) {
        const RotaRecord *run = runs->pdata[i];

        if (run->status == ROTA_STATUS_OK && run->slot_kind >= SLOT_CAUGHT_UP &&
            !g_str_equal(run->job, job->name))
            dependents_tell_origins(job, run);
    }
}

void job_recalled(Job *job, RotaInstant slot, const GPtrArray *runs)
{
    job->recalls--;
    rounds_add_history(job, slot, runs);
    review_rounds(job);
    backfill_add_history(job, slot, runs);
    requests_answer(job->context);
    wake_origins(job, runs);
}

void job_fire(Job *job)
{
    job->recheck = 0;
    job_review_pause(job);
    review_rounds(job);
    events_review_runs(job);
    events_review_failure(job);
    if (job_is_ticking(job))
        fire_slots(job);
    if (job->chain)
        recall(job, backfill_advance(job));
    lateness_review(job);
    requests_answer(job->context);
}
