/* Sets off the other jobs that wait for a job's outcome. */

#include "jobs/job.h"

/* How much of the end of its output a handler is told. It must fit an environment variable. */
enum { FAILURE_OUTPUT_SIZE = 4096 };

static void call(Job *job, RotaCause cause, RotaFailure *failure)
{
    RotaRecord record = job_new_record(job, cause, jobs_now(job->jobs));

    record.failure = failure;
    if (job->state.paused)
        job_pass_over(job, &record, ROTA_STATUS_SKIPPED, "the job is paused");
    else if (job->state.disabled)
        job_pass_over(job, &record, ROTA_STATUS_SKIPPED, "the job is disabled");
    else
        job_request(job, &record);
}

static bool has_all_it_waits_for(const Job *follower)
{
    const JobList *after = &follower->spec->when.after;

    for (size_t i = 0; i < after->count; i++) {
        const Job *leader = follower->jobs->listed->pdata[after->items[i]->index];

        if (leader->state.succeeded < follower->state.started)
            return false;
    }
    return true;
}

static void call_followers(Job *job)
{
    for (unsigned i = 0; job->followers && i < job->followers->len; i++) {
        if (has_all_it_waits_for(job->followers->pdata[i]))
            call(job->followers->pdata[i], ROTA_CAUSE_AFTER, NULL);
    }
}

static char *tail_as_text(GBytes *output)
{
    size_t size = 0;
    const char *bytes = output ? g_bytes_get_data(output, &size) : NULL;
    size_t kept = MIN(size, FAILURE_OUTPUT_SIZE);

    return kept ? g_utf8_make_valid(bytes + size - kept, (gssize)kept) : NULL;
}

static void call_handlers(Job *job, const RotaRecord *record, GBytes *output)
{
    const JobList *handlers = &job->spec->policy.on_failure;
    RotaCause cause = record->status == ROTA_STATUS_OK ? ROTA_CAUSE_RECOVERY : ROTA_CAUSE_FAILURE;
    g_autofree char *tail = tail_as_text(output);
    g_autoptr(RotaFailure) failure =
        rota_failure_new(job->name, record->id, record->status, record->message, tail);

    /* By name, since a removed job's spec belongs to an earlier file. */
    for (size_t i = 0; i < handlers->count; i++) {
        Job *handler = roster_find(job->jobs, handlers->items[i]->name);

        if (handler)
            call(handler, cause, failure);
    }
}

void sequel_conclude(Job *job, const RotaRecord *record, GBytes *output)
{
    bool succeeded = record->status == ROTA_STATUS_OK;
    bool notifies = policy_notifies(&job->spec->policy, record->status, job->state.failing);

    if (succeeded) {
        job->state.succeeded = jobs_new_stamp(job->jobs);
        job->state.last_success = record->finished;
    }
    if (succeeded || rota_status_is_failure(record->status))
        job->state.failing = !succeeded;
    job_save(job);

    if (succeeded)
        call_followers(job);
    if (notifies)
        call_handlers(job, record, output);
}
