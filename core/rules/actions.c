/* Does to a job what an operator asks. */

#include "rules/rules.h"

static ActionResult cancel(Job *job)
{
    ActionResult result = { .cancelled = job->runs.length };

    /* The slots that `catch-up: all` has yet to get to are waiting too. */
    if (job->is_behind && job_follows_spec(job))
        job_skip_to_now(job, "cancelled on request");
    job_cancel(job, "cancelled on request", NULL);
    return result;
}

void job_hold(Job *job)
{
    JobState *state = &job->state;
    const Run *trigger = job_queued_trigger(job);

    /* Past every run's `due`, whatever has happened to the clock. */
    state->held_since = job_now(job);
    for (const GList *link = job->runs.head; link; link = link->next)
        state->held_since = MAX(state->held_since, ((const Run *)link->data)->record.due + 1);
    if (trigger)
        job_replace_held(job, trigger->record.id);
}

static ActionResult set_paused(Job *job, bool paused)
{
    if (job->state.paused == paused)
        return (ActionResult){ .changed = false };

    job->state.paused = paused;
    if (paused)
        job_hold(job);
    else if (!job->state.retired)
        job_release(job, "the job was paused");
    effects_of(job)->save(job);
    return (ActionResult){ .changed = true };
}

ActionResult job_act(Job *job, Action action)
{
    if (action == ACTION_TRIGGER)
        return request_submit(&(Request){ job, ROTA_CAUSE_TRIGGER, job_now(job), NULL });
    if (action == ACTION_KEEP_CHECKPOINT || action == ACTION_CLEAR_CHECKPOINT)
        return checkpoint_decide(job, action == ACTION_KEEP_CHECKPOINT);
    return action == ACTION_CANCEL ? cancel(job) : set_paused(job, action == ACTION_PAUSE);
}
