/* Answers what a job's watcher asks, and keeps its events from outrunning the job's followers. */

#include "lib/base/time.h"
#include "rules/rules.h"

static unsigned count_backlog_below(Job *job)
{
    g_autofree const char **below = chain_list_jobs(job->spec, CHAIN_BELOW);

    return effects_of(job)->count_backlog(job, below, false);
}

/* Under `overlap: allow` no run waits for the followers of the last, so the watcher does. */
static bool is_full(Job *job)
{
    unsigned waiting = job_count_waiting(job);

    if (job->spec->policy.overlap == OVERLAP_ALLOW && job->spec->followers.count > 0)
        return job->runs.length + count_backlog_below(job) >= MOST_AHEAD;
    return waiting >= MOST_WAITING;
}

/* Each event has a millisecond of its own, since its round and `--due` know it by that. */
static RotaInstant take_due(Job *job)
{
    RotaInstant now = job_now(job) / ROTA_MILLISECOND * ROTA_MILLISECOND;
    RotaInstant next = job->state.last_event + ROTA_MILLISECOND;
    bool clock_went_back = next - now > ROTA_MINUTE;

    job->state.last_event = clock_went_back ? now : MAX(now, next);
    effects_of(job)->save(job);
    return job->state.last_event;
}

static ActionResult fire(Job *job, const ActionRequest *asked)
{
    ActionResult result;

    if (!repeat_answer(job, asked, &result, NULL)) {
        result = request_submit(&(Request){ job, ROTA_CAUSE_EVENT, take_due(job), asked->values,
                                            .slot_kind = SLOT_NONE });
        repeat_remember(job, asked, &result);
        events_review_runs(job);
    }
    result.is_full = is_full(job);
    return result;
}

/* Only the first of a series of failures is recorded, and told to the handlers. */
static ActionResult take_failure(Job *job, const ActionRequest *asked)
{
    RotaInstant until = rota_time_add(job_now(job), asked->period);
    bool was_failing = job_state_is_failing(&job->state);
    bool is_first = !job->state.watcher_fails_until;

    job->state.watcher_fails_until = MAX(job->state.watcher_fails_until, until);
    effects_of(job)->save(job);
    if (is_first) {
        RotaRecord record =
            request_record(&(Request){ job, ROTA_CAUSE_EVENT, .slot = job_now(job) });

        record.status = ROTA_STATUS_FAILED;
        record.message = asked->reason;
        record.finished = job_now(job);
        effects_of(job)->announce_end(
            job, &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = &record, .added = 1 });
        handlers_tell_outcome(job, &record, NULL, !was_failing);
        requests_answer(job->context);
    }
    return (ActionResult){ .changed = true };
}

ActionResult events_act(Job *job, const ActionRequest *asked)
{
    ActionResult result = { 0 };

    if (asked->cursor.bytes)
        effects_of(job)->save_cursor(job, &asked->cursor);
    if (asked->action == ACTION_FIRE)
        return fire(job, asked);
    if (asked->action == ACTION_REPORT_FAILURE)
        return take_failure(job, asked);
    if (asked->action == ACTION_LOAD_CURSOR)
        effects_of(job)->load_cursor(job, &result.cursor);
    return result;
}

/* The oldest run for one of the job's own events that has not ended; or NULL. */
static Run *find_first_event(const Job *job)
{
    for (const GList *link = job->runs.head; link; link = link->next) {
        const RotaRecord *record = &((const Run *)link->data)->record;

        if (record->status == ROTA_STATUS_RUNNING && record_is_for_event(record) &&
            !record_follows(record))
            return link->data;
    }
    return NULL;
}

static bool waits_for_followers(const JobSpec *job)
{
    return job->when.watcher && job->followers.count > 0 && job->policy.overlap != OVERLAP_ALLOW;
}

void events_review_runs(Job *job)
{
    Run *first = waits_for_followers(job->spec) ? find_first_event(job) : NULL;

    if (!first || first->record.cause != ROTA_CAUSE_EVENT || first->record.started != ROTA_NEVER)
        return;

    bool awaits = job_awaits_followers(job, false);
    if (!awaits && !first->awaits_others)
        return;
    first->awaits_others = awaits;
    effects_of(job)->save(job);
    effects_of(job)->wake(job);
}

void events_adopt(Job *job)
{
    Run *first = find_first_event(job);

    if (first && first->awaits_others && !waits_for_followers(job->spec)) {
        first->awaits_others = false;
        effects_of(job)->wake(job);
    }
}

RotaInstant events_wakeup(const Job *job)
{
    RotaInstant recovery =
        job->state.watcher_fails_until ? job->state.watcher_fails_until : ROTA_NEVER;
    const Run *first = waits_for_followers(job->spec) ? find_first_event(job) : NULL;

    if (!first || !first->awaits_others)
        return recovery;
    return MIN(recovery, job->recheck ? job->recheck : job_now(job));
}

void events_review_failure(Job *job)
{
    JobState *state = &job->state;

    if (!state->watcher_fails_until || state->watcher_fails_until > job_now(job))
        return;
    state->watcher_fails_until = 0;
    effects_of(job)->save(job);
    if (!state->failing)
        handlers_tell_outcome(job,
                              &(RotaRecord){ .job = job->name,
                                             .status = ROTA_STATUS_OK,
                                             .due = job_now(job),
                                             .message = "its watcher is working again" },
                              NULL, true);
}
