/* Takes up the runs that the last daemon did not see to their end. */

#include "jobs/local/local.h"
#include "rules/slots.h"

static void on_leftovers_gone(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Run *run = data;

    run_end(run, run->verdict, run->reason, ((LocalRun *)run)->saved_output);
}

static void sweep_for(Jobs *jobs, const SavedRun *saved, RotaDuration grace, Run *owner)
{
    RunTag tag = run_tag(jobs, saved->record->id);

    sweep_add(jobs->sweep, tag.text, saved->processes, grace, owner);
}

static void end_stray(Jobs *jobs, const SavedRun *saved)
{
    RotaRecord record = *saved->record;

    record.status = saved->parked ? ROTA_STATUS_CANCELLED : ROTA_STATUS_INTERRUPTED;
    record.message = saved->parked ? "the job was removed" : CRASH_MESSAGE;
    if (saved->cancelled) {
        record.status = ROTA_STATUS_CANCELLED;
        record.message = saved->cancelled;
    }
    if (saved->parked)
        record.finished = jobs_now(jobs);
    jobs_announce(jobs, &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = &record, .added = 1 });
    if (!saved->parked)
        sweep_for(jobs, saved, STRAY_GRACE, NULL);
}

/* It ends only when its processes have, so that another crash cannot make them forgotten. */
static void recover_orphan(Run *run, const SavedRun *saved)
{
    Job *job = run->job;
    g_autofree char *cause = jobs_explain_crash(local_of(job)->jobs, job->name, run->record.id);

    local_orphan(run);
    if (saved->cancelled)
        run_stop(run, ROTA_STATUS_CANCELLED, saved->cancelled);
    else
        run_stop(run, ROTA_STATUS_INTERRUPTED, cause);
    if (saved->output)
        ((LocalRun *)run)->saved_output = g_bytes_ref(saved->output);
    checkpoint_recover(run);
    sweep_for(local_of(job)->jobs, saved, job->spec->policy.grace, run);
}

static void recover_parked(Run *run, const SavedRun *saved)
{
    const Policy *policy = &run->job->spec->policy;
    RotaInstant now = job_now(run->job);
    RotaDuration downtime = now - MAX(saved->not_before, saved->last_alive);

    if (run->record.cause == ROTA_CAUSE_SCHEDULE && policy->catch_up == CATCH_UP_NONE &&
        downtime > SLOT_TOLERANCE && !job_state_holds(&run->job->state, &run->record)) {
        run_end(run, ROTA_STATUS_MISSED, "the daemon stopped before it could start", NULL);
        return;
    }

    /* No wait is longer than max-delay, whatever has happened to the clock. */
    local_submit(run, CLAMP(saved->not_before - now, 0, policy->retry.max_delay));
}

static void recover_run(Job *job, const SavedRun *saved)
{
    Run *run = local_open(job, saved->record, NULL);

    checkpoint_copy(&run->checkpoint, &saved->checkpoint);
    run->takes_turn =
        job->spec->policy.overlap != OVERLAP_ALLOW && !record_failed_job(saved->record);
    if (saved->parked)
        recover_parked(run, saved);
    else
        recover_orphan(run, saved);
}

static void recover_some(Jobs *jobs, GPtrArray *saved_runs, bool parked)
{
    for (unsigned i = 0; i < saved_runs->len; i++) {
        const SavedRun *saved = saved_runs->pdata[i];
        LiveJob *job = jobs_find(jobs, saved->record->job);

        if (saved->parked != parked)
            continue;
        if (job)
            recover_run(&job->base, saved);
        else
            end_stray(jobs, saved);
    }
}

/* Orphans come first, whatever their ids, since the others have to wait for them. */
void recover_runs(Jobs *jobs, GPtrArray *saved_runs)
{
    jobs->sweep = sweep_new(jobs->setup.scheduler, on_leftovers_gone);
    recover_some(jobs, saved_runs, false);
    recover_some(jobs, saved_runs, true);
    for (unsigned i = 0; i < jobs->listed->len; i++)
        rounds_review_runs(jobs->listed->pdata[i]);
    sweep_start(jobs->sweep);
}
