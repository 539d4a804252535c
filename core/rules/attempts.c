/* Starts and ends a run, which may be followed by another attempt. */

#include "rules/rules.h"

#define STALLED_MESSAGE "; its last resumes made no progress, so it is not resumed again"

void run_start(Run *run)
{
    Job *job = run->job;

    run->phase = PHASE_RUNNING;
    run->spec = job->spec;
    run->record.started = job_now(job);
    if (run->record.attempt == 1)
        job->state.started = job_new_stamp(job);
    run->isolation = crashes_isolation(&job->state, job->spec);
    checkpoint_lend(run);
}

void run_stop(Run *run, RotaStatus status, const char *reason)
{
    if (run_is_waiting(run)) {
        run_end(run, status, reason, NULL);
        return;
    }
    run_condemn(run, status, reason);
    effects_of(run->job)->halt(run);
}

/* A triggered run would have to wait for that attempt until the job is resumed. */
static bool retry_would_hold_trigger(const Run *run)
{
    RotaRecord retry = { .cause = ROTA_CAUSE_RETRY, .due = run->record.due };
    const Run *trigger = job_queued_trigger(run->job);

    return trigger && trigger != run && job_state_holds(&run->job->state, &retry);
}

static NextAttempt decide_next_attempt(const Run *run, bool may_resume)
{
    const Job *job = run->job;

    if (job->state.retired || job->context->has_no_future || retry_would_hold_trigger(run))
        return (NextAttempt){ .again = false };
    return policy_next_attempt(&job->spec->policy, &run->record,
                               may_resume && checkpoint_resumes(run));
}

static Run *open_attempt(Run *ended, RotaCause cause)
{
    Request again = { ended->job, cause, ended->record.due, ended->record.values };
    RotaRecord record = request_new_record(&again);

    record.attempt = ended->record.attempt + 1;
    record.resumes = ended->record.resumes + (cause == ROTA_CAUSE_RESUME);

    Run *next = effects_of(ended->job)->open(ended->job, &record, ended);
    next->takes_turn = ended->takes_turn;
    return next;
}

static void conclude(Run *run, bool may_resume, GBytes *output)
{
    const Effects *context = effects_of(run->job);
    NextAttempt next = decide_next_attempt(run, may_resume);
    Run *successor = next.again ? open_attempt(run, next.cause) : NULL;
    RotaEvent event = {
        .kind = ROTA_EVENT_ENDED,
        .run = &run->record,
        .output = output,
        .added = 1,
        .successor = successor ? &successor->record : NULL,
        .successor_delay = next.delay,
    };

    context->announce_end(run->job, &event);
    checkpoint_settle(run);
    if (successor)
        context->submit(successor, next.delay);
    else if (!run->is_reported_lost || run->record.status != ROTA_STATUS_INTERRUPTED)
        dependents_conclude(run->job, &run->record, output);
}

void run_end(Run *run, RotaStatus status, const char *message, GBytes *output)
{
    /* A cancel that crossed with a failure must still rule out another attempt. */
    bool has_crossed = run->verdict == ROTA_STATUS_CANCELLED && rota_status_is_failure(status);
    g_autofree char *both = has_crossed ? g_strjoin("; ", run->reason, message, NULL) : NULL;

    run->record.status = has_crossed ? ROTA_STATUS_CANCELLED : status;
    run->record.message = has_crossed ? both : message;
    if (run->record.finished == ROTA_NEVER)
        run->record.finished = job_now(run->job);

    bool is_stalled = crashes_note_end(run);
    g_autofree char *explained = is_stalled ? g_strconcat(message, STALLED_MESSAGE, NULL) : NULL;
    if (is_stalled)
        run->record.message = explained;
    conclude(run, !is_stalled, output);
    effects_of(run->job)->close(run);
}
