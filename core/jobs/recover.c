/* Takes up the runs that the last daemon did not see to their end. */

#include "jobs/rules/slots.h"
#include "jobs/solo.h"

static void on_leftovers_gone(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    OpenRun *run = data;

    run_end(run, run->verdict, run->reason, ((SoloRun *)run)->saved_output);
}

static void sweep_for(Jobs *jobs, const SavedRun *saved, RotaDuration grace, OpenRun *owner)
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
static void recover_orphan(OpenRun *run, const SavedRun *saved)
{
    Account *account = run->account;
    g_autofree char *cause =
        jobs_explain_crash(solo_of(account)->jobs, account->name, run->record.id);

    solo_orphan(run);
    if (saved->cancelled)
        run_stop(run, ROTA_STATUS_CANCELLED, saved->cancelled);
    else
        run_stop(run, ROTA_STATUS_INTERRUPTED, cause);
    if (saved->output)
        ((SoloRun *)run)->saved_output = g_bytes_ref(saved->output);

    /* It had the checkpoint if it saved it, or may have begun with it. */
    bool began = run->record.started != ROTA_NEVER || run->record.attempt > 1;
    if (account->checkpoint.run == run->record.id || (began && !account->checkpoint_holder))
        account->checkpoint_holder = run->record.id;
    sweep_for(solo_of(account)->jobs, saved, account->spec->policy.grace, run);
}

static void recover_parked(OpenRun *run, const SavedRun *saved)
{
    const Policy *policy = &run->account->spec->policy;
    RotaInstant now = account_now(run->account);
    RotaDuration downtime = now - MAX(saved->not_before, saved->last_alive);

    if (run->record.cause == ROTA_CAUSE_SCHEDULE && policy->catch_up == CATCH_UP_NONE &&
        downtime > SLOT_TOLERANCE && !job_state_holds(&run->account->state, &run->record)) {
        run_end(run, ROTA_STATUS_MISSED, "the daemon stopped before it could start", NULL);
        return;
    }

    /* No wait is longer than max-delay, whatever has happened to the clock. */
    solo_submit(run, CLAMP(saved->not_before - now, 0, policy->retry.max_delay));
}

static void recover_run(Account *account, const SavedRun *saved)
{
    OpenRun *run = solo_open(account, saved->record, NULL);

    run->takes_turn = account->spec->policy.overlap != OVERLAP_ALLOW && !saved->record->failure;
    if (saved->parked)
        recover_parked(run, saved);
    else
        recover_orphan(run, saved);
}

static void recover_some(Jobs *jobs, GPtrArray *saved_runs, bool parked)
{
    for (unsigned i = 0; i < saved_runs->len; i++) {
        const SavedRun *saved = saved_runs->pdata[i];
        Job *job = roster_find(jobs, saved->record->job);

        if (saved->parked != parked)
            continue;
        if (job)
            recover_run(&job->account, saved);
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
    sweep_start(jobs->sweep);
}
