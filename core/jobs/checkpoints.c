/* Decides which run gets a job's checkpoint, and when it is discarded. */

#include "config/spec.h"
#include "jobs/job.h"

static bool is_cursor(const JobSpec *spec)
{
    return spec->plugin->flags & ROTA_PLUGIN_KEEPS_CHECKPOINT;
}

static void replace(Job *job, const Checkpoint *checkpoint)
{
    g_autoptr(GBytes) old = job->checkpoint.bytes;

    if (!old && !checkpoint->bytes)
        return;
    job->checkpoint = *checkpoint;
    if (checkpoint->bytes)
        g_bytes_ref(checkpoint->bytes);
    store_save_checkpoint(job->jobs->setup.store, job->name, checkpoint);
}

static void discard(Job *job)
{
    replace(job, &(Checkpoint){ 0 });
}

void checkpoint_review(Job *job)
{
    if (job->checkpoint.bytes && job->checkpoint.work_digest != job_spec_work_digest(job->spec))
        discard(job);
}

void checkpoint_lend(Run *run)
{
    Job *job = run->job;

    /* A run from before a reload may have saved one since. */
    checkpoint_review(job);
    if (!job->checkpoint_holder)
        job->checkpoint_holder = run;

    /* Two runs must not both go on with the same half-done work, but both may read a cursor. */
    if (job->checkpoint.bytes && (job->checkpoint_holder == run || is_cursor(job->spec))) {
        run->first_checkpoint = job->checkpoint;
        g_bytes_ref(job->checkpoint.bytes);
    }
}

void checkpoint_save(Run *run, GBytes *bytes)
{
    Job *job = run->job;

    if (!job->checkpoint_holder)
        job->checkpoint_holder = run;
    if (job->checkpoint_holder != run && !is_cursor(run->spec))
        return;
    if (!run->first_checkpoint.work_digest)
        run->first_checkpoint.work_digest = job_spec_work_digest(run->spec);
    replace(job, &(Checkpoint){ bytes, run->first_checkpoint.work_digest, run->record.id });
}

bool checkpoint_resumes(const Run *run)
{
    const Job *job = run->job;
    const Checkpoint *checkpoint = &job->checkpoint;

    if (!checkpoint->bytes || checkpoint->work_digest != job_spec_work_digest(job->spec))
        return false;
    if (checkpoint->run == run->record.id)
        return true;

    /* A cursor that an earlier run left says nothing of how far this one is. */
    return job->checkpoint_holder == run &&
           (!is_cursor(job->spec) || run->record.cause == ROTA_CAUSE_RESUME);
}

void checkpoint_settle(Run *run)
{
    Job *job = run->job;
    RotaStatus status = run->record.status;
    bool was_holder = job->checkpoint_holder == run;

    if (was_holder)
        job->checkpoint_holder = NULL;
    if (job->checkpoint_holder || (status != ROTA_STATUS_OK && status != ROTA_STATUS_CANCELLED))
        return;

    /* A cancel undoes what this run did to a cursor, and not the work of all the runs before it. */
    if (!is_cursor(run->spec ? run->spec : job->spec)) {
        if (was_holder || run->record.attempt > 1)
            discard(job);
    } else if (status == ROTA_STATUS_CANCELLED && run->spec) {
        replace(job, &run->first_checkpoint);
    }
}
