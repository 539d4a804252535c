/* Answers each request with a run, or with a record of why there is none. */

#include <inttypes.h>

#include "rules/rules.h"

/* How many runs of a handler, or of a job under `overlap: allow`, may wait to start. */
#define MOST_WAITING 1000

RotaRecord request_new_record(const Request *request)
{
    Job *job = request->job;

    return (RotaRecord){
        .id = effects_of(job)->new_run_id(job->context),
        .job = job->name,
        .status = ROTA_STATUS_RUNNING,
        .cause = request->cause,
        .attempt = 1,
        .due = request->slot,
        .started = ROTA_NEVER,
        .finished = ROTA_NEVER,
        .count = 1,
        .values = request->values,
    };
}

static void keep_copy(RotaRecord **place, const RotaRecord *record)
{
    rota_record_free(*place);
    *place = record ? rota_record_copy(record) : NULL;
}

/* Slots that are skipped one after another share a record. */
static void decline(Job *job, const RotaRecord *asked, RotaStatus status, const char *reason)
{
    bool may_grow = record_is_for_slot(asked) && status == ROTA_STATUS_SKIPPED;
    RotaRecord record = *asked;

    record.status = status;
    record.message = reason;
    record.finished = job_now(job);
    if (may_grow && job->skipped) {
        record.id = job->skipped->id;
        record.due = job->skipped->due;
        record.count += job->skipped->count;
    }
    if (record_is_for_slot(asked))
        keep_copy(&job->skipped, may_grow ? &record : NULL);

    effects_of(job)->announce_end(
        job, &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = &record, .added = asked->count });
    dependents_conclude(job, &record, NULL);
}

void request_decline(const Request *request, int64_t count, RotaStatus status, const char *reason)
{
    RotaRecord record = request_new_record(request);

    record.count = count;
    decline(request->job, &record, status, reason);
}

static char *explain_overlap(const Job *job)
{
    const Run *first = job->runs.head->data;
    const char *doing = first->phase == PHASE_DELAYED ? "waiting to retry"
                        : first->phase == PHASE_HELD  ? "held back"
                                                      : "still going";

    return g_strdup_printf("run %" PRId64 " is %s", first->record.id, doing);
}

/* Runs start in about the order that they were asked for, so those that wait are the newest. A
 * handler always has room for a job that it has no run about, or one job could hide the rest. */
static bool has_too_many_waiting(const Job *job, const char *failed_job)
{
    unsigned waiting = 0;

    if (job->runs.length < MOST_WAITING || (failed_job && job_count_notices(job, failed_job) == 0))
        return false;
    for (const GList *link = job->runs.tail; link && waiting < MOST_WAITING; link = link->prev) {
        if (((const Run *)link->data)->record.started != ROTA_NEVER)
            return false;
        waiting++;
    }
    return true;
}

static char *explain_backlog(const RotaRecord *record)
{
    static const char reason[] = G_STRINGIFY(MOST_WAITING) " runs are waiting already";
    Failure failure = failure_from_values(record->values);

    if (!failure.job)
        return g_strdup(reason);
    return g_strdup_printf("not told of run %" PRId64 " of %s: %s", failure.run, failure.job,
                           reason);
}

/* Why the job takes no such run now; NULL if it does. The caller frees the result. */
static char *find_refusal(const Job *job, const RotaRecord *record, RequestOutcome outcome)
{
    if (record->cause != ROTA_CAUSE_TRIGGER && (job->state.paused || job->state.disabled))
        return g_strdup(job->state.paused ? "the job is paused" : "the job is disabled");
    if (outcome == REQUEST_SKIPPED)
        return explain_overlap(job);
    if (outcome == REQUEST_STARTS && has_too_many_waiting(job, record_failed_job(record)))
        return explain_backlog(record);
    return NULL;
}

void job_cancel(Job *job, const char *reason, RunFilter filter)
{
    /* From the newest, so that the end of one lets none of the others start. */
    for (GList *link = job->runs.tail, *previous; link; link = previous) {
        previous = link->prev;
        if (!filter || filter(link->data))
            run_stop(link->data, ROTA_STATUS_CANCELLED, reason);
    }
}

static bool is_replaceable(const Run *run)
{
    return !record_failed_job(&run->record);
}

static void replace(Job *job, RunFilter filter, int64_t by)
{
    g_autofree char *reason = g_strdup_printf("replaced by run %" PRId64, by);

    job_cancel(job, reason, filter);
}

static bool is_held_in_the_way(const Run *run)
{
    return is_replaceable(run) && run_is_waiting(run) &&
           job_state_holds(&run->job->state, &run->record);
}

void job_replace_held(Job *job, int64_t trigger)
{
    if (!job_is_ticking(job) && job->spec->policy.overlap != OVERLAP_ALLOW)
        replace(job, is_held_in_the_way, trigger);
}

const Run *job_queued_trigger(const Job *job)
{
    const Run *last = job->runs.tail ? job->runs.tail->data : NULL;

    return last && last->record.cause == ROTA_CAUSE_TRIGGER && !run_has_its_turn(last) ? last
                                                                                       : NULL;
}

static void open_run(Job *job, const RotaRecord *record, RequestOutcome outcome)
{
    if (outcome == REQUEST_REPLACES)
        replace(job, is_replaceable, record->id);
    if (record_is_for_slot(record))
        keep_copy(&job->skipped, NULL);
    job->state.started = job_new_stamp(job);

    Run *run = effects_of(job)->open(job, record, NULL);
    run->takes_turn = outcome != REQUEST_STARTS;
    effects_of(job)->submit(run, 0);
}

ActionResult request_submit(const Request *request)
{
    Job *job = request->job;
    RotaRecord record = request_new_record(request);

    if (request->cause == ROTA_CAUSE_TRIGGER)
        job_replace_held(job, record.id);

    /* Each failure gets its own run of a handler. */
    RequestOutcome outcome = record_failed_job(&record)
                                 ? REQUEST_STARTS
                                 : policy_admit(&job->spec->policy, job->runs.length);
    g_autofree char *refusal = find_refusal(job, &record, outcome);

    if (refusal)
        decline(job, &record, ROTA_STATUS_SKIPPED, refusal);
    else
        open_run(job, &record, outcome);
    return (ActionResult){ .outcome = refusal ? REQUEST_SKIPPED : outcome, .run = record.id };
}
