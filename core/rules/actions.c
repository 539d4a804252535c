/* Does to a job what an operator asks. */

#include "rules/rules.h"

static ActionResult cancel_one(Job *job, int64_t id)
{
    for (GList *link = job->runs.head; link; link = link->next) {
        if (((const Run *)link->data)->record.id == id) {
            run_stop(link->data, ROTA_STATUS_CANCELLED, "cancelled on request");
            return (ActionResult){ .cancelled = 1 };
        }
    }
    return (ActionResult){ .cancelled = 0 };
}

static ActionResult cancel_all(Job *job)
{
    ActionResult result = { .cancelled = job->runs.length, .backfill = backfill_cancel(job) };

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

    /* Past the asking of every run, whatever has happened to the clock. */
    state->held_since = job_now(job);
    for (const GList *link = job->runs.head; link; link = link->next)
        state->held_since =
            MAX(state->held_since, record_asked(&((const Run *)link->data)->record) + 1);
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

static bool trigger(Job *job, const ActionRequest *asked, const GPtrArray *history,
                    ActionResult *result, GError **error)
{
    RotaInstant failed = job->chain && job->chain->failed ? job->chain->failed->due : 0;
    Request request;
    bool is_fit = reruns_make_trigger(job, asked, history, &request, error);

    if (is_fit) {
        *result = request_submit(&request);
        result->repairs = !asked->slot && failed == request.slot;
    }
    values_unref(request.values);
    return is_fit;
}

bool job_act(Job *job, const ActionRequest *asked, const GPtrArray *history, ActionResult *result,
             GError **error)
{
    Action action = asked->action;

    if (action == ACTION_TRIGGER)
        return trigger(job, asked, history, result, error);
    if (action == ACTION_BACKFILL)
        return backfill_begin(job, asked, result, error);
    if (action >= ACTION_FIRE)
        *result = events_act(job, asked);
    else if (action == ACTION_CANCEL)
        *result = asked->run ? cancel_one(job, asked->run) : cancel_all(job);
    else if (action == ACTION_PAUSE || action == ACTION_RESUME)
        *result = set_paused(job, action == ACTION_PAUSE);
    else
        *result = checkpoint_decide(job, action == ACTION_KEEP_CHECKPOINT);
    return true;
}
