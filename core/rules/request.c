/* Answers each wish for a run with a run, or with a record of why there is none. */

#include <inttypes.h>

#include "rules/rules.h"

/* How many runs of a handler, or of a job under `overlap: allow`, may wait to start. */
#define MOST_WAITING 1000

RotaRecord job_new_record(Job *job, RotaCause cause, RotaInstant due)
{
    return (RotaRecord){
        .id = effects_of(job)->new_run_id(job->context),
        .job = job->name,
        .status = ROTA_STATUS_RUNNING,
        .cause = cause,
        .attempt = 1,
        .due = due,
        .started = ROTA_NEVER,
        .finished = ROTA_NEVER,
        .count = 1,
    };
}

static void keep_copy(RotaRecord **place, const RotaRecord *record)
{
    rota_record_free(*place);
    *place = record ? rota_record_copy(record) : NULL;
}

void job_pass_over(Job *job, const RotaRecord *wish, RotaStatus status, const char *reason)
{
    bool may_grow = record_is_for_slot(wish) && status == ROTA_STATUS_SKIPPED;
    RotaRecord record = *wish;

    record.status = status;
    record.message = reason;
    record.finished = job_now(job);
    if (may_grow && job->skipped) {
        record.id = job->skipped->id;
        record.due = job->skipped->due;
        record.count += job->skipped->count;
    }
    if (record_is_for_slot(wish))
        keep_copy(&job->skipped, may_grow ? &record : NULL);

    effects_of(job)->announce_end(
        job, &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = &record, .added = wish->count });
    dependents_conclude(job, &record, NULL);
}

static void skip_for_overlap(Job *job, const RotaRecord *record)
{
    const Run *first = job->runs.head->data;
    const char *doing = first->phase == PHASE_DELAYED ? "waiting to retry"
                        : first->phase == PHASE_HELD  ? "held back"
                                                      : "still going";
    g_autofree char *reason = g_strdup_printf("run %" PRId64 " is %s", first->record.id, doing);

    job_pass_over(job, record, ROTA_STATUS_SKIPPED, reason);
}

/* Runs start in about the order that they were asked for, so those that wait are the newest. A
 * handler always has room for a job that it has no run about, or one job could hide the rest. */
static bool has_too_many_waiting(const Job *job, const RotaFailure *failure)
{
    unsigned waiting = 0;

    if (job->runs.length < MOST_WAITING || (failure && job_count_notices(job, failure->job) == 0))
        return false;
    for (const GList *link = job->runs.tail; link && waiting < MOST_WAITING; link = link->prev) {
        if (((const Run *)link->data)->record.started != ROTA_NEVER)
            return false;
        waiting++;
    }
    return true;
}

static void skip_for_backlog(Job *job, const RotaRecord *record)
{
    const RotaFailure *failure = record->failure;
    g_autofree char *about =
        failure ? g_strdup_printf("not told of run %" PRId64 " of %s: ", failure->run, failure->job)
                : NULL;
    g_autofree char *reason =
        g_strdup_printf("%s%d runs are waiting already", about ? about : "", MOST_WAITING);

    job_pass_over(job, record, ROTA_STATUS_SKIPPED, reason);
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
    return run->record.failure == NULL;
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

Admission job_request(Job *job, const RotaRecord *record)
{
    /* Each failure gets its own run of a handler. */
    Admission admission =
        record->failure ? ADMIT_START : policy_admit(&job->spec->policy, job->runs.length);

    if (admission == ADMIT_SKIP) {
        skip_for_overlap(job, record);
        return admission;
    }
    if (admission == ADMIT_START && has_too_many_waiting(job, record->failure)) {
        skip_for_backlog(job, record);
        return ADMIT_SKIP;
    }
    if (admission == ADMIT_STOP_OTHERS)
        replace(job, is_replaceable, record->id);
    if (record_is_for_slot(record))
        keep_copy(&job->skipped, NULL);
    job->state.started = job_new_stamp(job);

    Run *run = effects_of(job)->open(job, record, NULL);
    run->takes_turn = admission != ADMIT_START;
    effects_of(job)->submit(run, 0);
    return admission;
}
