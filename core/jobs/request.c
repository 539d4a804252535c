/* Answers each wish for a run with a run, or with a record of why there is none. */

#include <inttypes.h>

#include "jobs/job.h"

RotaRecord job_new_record(Job *job, RotaCause cause, RotaInstant due)
{
    return (RotaRecord){
        .id = store_new_run_id(job->jobs->setup.store),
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

static bool is_for_slot(const RotaRecord *record)
{
    return record->cause == ROTA_CAUSE_SCHEDULE || record->cause == ROTA_CAUSE_CATCH_UP;
}

void job_announce_end(Job *job, const RotaEvent *event)
{
    if (event->run->status != ROTA_STATUS_SKIPPED)
        keep_copy(&job->last, event->run);
    jobs_announce(job->jobs, event);
}

void job_pass_over(Job *job, const RotaRecord *wish, RotaStatus status, const char *reason)
{
    bool may_grow = is_for_slot(wish) && status == ROTA_STATUS_SKIPPED;
    RotaRecord record = *wish;

    record.status = status;
    record.message = reason;
    record.finished = jobs_now(job->jobs);
    if (may_grow && job->skipped) {
        record.id = job->skipped->id;
        record.due = job->skipped->due;
        record.count += job->skipped->count;
    }
    if (is_for_slot(wish))
        keep_copy(&job->skipped, may_grow ? &record : NULL);

    job_announce_end(
        job, &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = &record, .added = wish->count });
    sequel_conclude(job, &record, NULL);
}

static void skip_for_overlap(Job *job, const RotaRecord *record)
{
    const Run *first = job->runs.head->data;
    const char *doing = first->phase == PHASE_DELAYED ? "waiting to retry" : "still going";
    g_autofree char *reason = g_strdup_printf("run %" PRId64 " is %s", first->record.id, doing);

    job_pass_over(job, record, ROTA_STATUS_SKIPPED, reason);
}

void job_cancel_runs(Job *job, const char *reason, RunFilter filter)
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

Admission job_request(Job *job, const RotaRecord *record)
{
    /* Each failure gets its own run of a handler. */
    Admission admission =
        record->failure ? ADMIT_START : policy_admit(&job->spec->policy, job->runs.length);

    if (admission == ADMIT_SKIP) {
        skip_for_overlap(job, record);
        return admission;
    }
    if (admission == ADMIT_STOP_OTHERS) {
        g_autofree char *reason = g_strdup_printf("replaced by run %" PRId64, record->id);
        job_cancel_runs(job, reason, is_replaceable);
    }
    if (is_for_slot(record))
        keep_copy(&job->skipped, NULL);
    job->state.started = jobs_new_stamp(job->jobs);

    Run *run = run_new(job, record, NULL);
    run->takes_turn = admission != ADMIT_START;
    run_submit(run, 0);
    return admission;
}
