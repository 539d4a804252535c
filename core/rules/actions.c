/* Does to a job what an operator asks. */

#include "lib/base/log.h"
#include "lib/base/time.h"
#include "rules/rules.h"

static ActionResult cancel_one(Job *job, int64_t id, const char *reason)
{
    for (GList *link = job->runs.head; link; link = link->next) {
        if (((const Run *)link->data)->record.id == id) {
            run_stop(link->data, ROTA_STATUS_CANCELLED, reason);
            return (ActionResult){ .cancelled = 1 };
        }
    }
    return (ActionResult){ .cancelled = 0 };
}

static ActionResult cancel_all(Job *job, const char *reason)
{
    ActionResult result = { .cancelled = job->runs.length, .backfill = backfill_cancel(job) };

    /* The slots that `catch-up: all` has yet to get to are waiting too. */
    if (job->is_behind && job_follows_spec(job))
        job_skip_to_now(job, reason);
    job_cancel(job, reason, NULL);
    return result;
}

static ActionResult cancel(Job *job, const ActionRequest *asked)
{
    const char *by = values_get(asked->values, VALUE_BY);
    g_autofree char *reason = g_strconcat("cancelled on request", by ? " by " : NULL, by, NULL);

    return asked->run ? cancel_one(job, asked->run, reason) : cancel_all(job, reason);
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

/* Takes `note`, which may be NULL. */
static void set_pause(Job *job, RotaInstant until, Values *note)
{
    job->state.paused_until = until;
    effects_of(job)->save(job);
    if (!note && !job->chain)
        return;
    values_unref(job_chain(job)->pause);
    job->chain->pause = note;
    effects_of(job)->save_chain(job);
}

/* A pause of all jobs neither cuts a longer one short, nor silences the alerts. */
static bool is_spared(const Job *job, RotaInstant end)
{
    RotaInstant until = job->state.paused_until;

    if (job->state.paused)
        return !until || (end && end <= until);
    return job->spec->is_handler && job->spec->when.count == 0;
}

/* A job that is paused already takes the new end and reason. */
static ActionResult pause_job(Job *job, const ActionRequest *asked)
{
    bool was_paused = job->state.paused;
    RotaInstant end = asked->period ? rota_time_add(job_now(job), asked->period) : 0;

    if (asked->is_for_all ? is_spared(job, end)
                          : was_paused && !end && !asked->reason && !job->state.paused_until)
        return (ActionResult){ .is_paused = was_paused, .due = job->state.paused_until };

    ValuesBuilder *note = values_builder_new();
    values_builder_add(note, was_paused && job->chain ? job->chain->pause : NULL);
    values_builder_add(note, asked->values);
    if (asked->reason)
        values_builder_set(note, "", VALUE_REASON, asked->reason);
    job->state.paused = true;
    if (!was_paused)
        job_hold(job);
    set_pause(job, end, values_builder_end(note));
    return (ActionResult){ .changed = true, .is_paused = true, .due = end };
}

static ActionResult resume_job(Job *job, RotaInstant end)
{
    if (!job->state.paused)
        return (ActionResult){ .changed = false };
    job->state.paused = false;
    if (!job->state.retired)
        job_release(job, end, "the job was paused");
    set_pause(job, 0, NULL);
    return (ActionResult){ .changed = true };
}

/* Slots since that end are not the pause's, even if no daemon ran then. */
void job_review_pause(Job *job)
{
    RotaInstant end = job->state.paused_until;

    if (!end || end > job_now(job))
        return;
    rota_log_about(ROTA_LOG_INFO, job->name, 0, "resumed, as its pause has ended");
    resume_job(job, end);
    effects_of(job)->wake(job);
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
        *result = cancel(job, asked);
    else if (action == ACTION_PAUSE || action == ACTION_RESUME)
        *result = action == ACTION_PAUSE ? pause_job(job, asked) : resume_job(job, job_now(job));
    else
        *result = checkpoint_decide(job, action == ACTION_KEEP_CHECKPOINT);
    return true;
}
