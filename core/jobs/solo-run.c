/* Moves a run from phase to phase until it starts, in a daemon that is on its own. */

#include "base/log.h"
#include "base/time.h"
#include "jobs/solo.h"
#include "sched/host.h"

static Jobs *jobs_of(const OpenRun *run)
{
    return solo_of(run->account)->jobs;
}

static void set_phase(OpenRun *run, Phase phase)
{
    SoloJob *job = (SoloJob *)run->account;

    job->queued += (unsigned)(phase == PHASE_QUEUED) - (run->phase == PHASE_QUEUED);
    job->orphans += (unsigned)(phase == PHASE_ORPHANED) - (run->phase == PHASE_ORPHANED);
    run->phase = phase;
}

OpenRun *solo_open(Account *account, const RotaRecord *record, OpenRun *previous)
{
    SoloRun *self = g_new0(SoloRun, 1);

    run_init(&self->run, (Job *)account, record, previous);
    self->ticket = (Ticket){ .owner = self, .order = record->id };
    return &self->run.open;
}

/* Lets go on whatever of the job was waiting for a run that has gone. */
static void make_way(SoloJob *self)
{
    Job *job = &self->job;

    for (GList *link = job->account.runs.head; link && self->queued > 0; link = link->next) {
        OpenRun *run = link->data;

        if (run->phase == PHASE_QUEUED && !job->jobs->is_stopping)
            solo_proceed(run);
    }
    if (!rota_timer_is_active(&job->timer))
        solo_arm(job);
}

void solo_close(OpenRun *run)
{
    SoloRun *self = (SoloRun *)run;
    SoloJob *job = (SoloJob *)run->account;

    set_phase(run, PHASE_DELAYED);
    gate_leave(solo_of(run->account)->gate, &self->ticket);
    g_clear_pointer(&self->saved_output, g_bytes_unref);
    run_clear(&self->run);
    g_free(self);
    make_way(job);
}

static void claim(OpenRun *run)
{
    set_phase(run, PHASE_CLAIMING);
    claims_add(run);
}

static void on_delay_over(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    claim(run);
}

static void save_as_parked(OpenRun *run)
{
    Jobs *jobs = jobs_of(run);
    RotaInstant not_before = rota_time_add(((SoloRun *)run)->not_before, jobs->wall_offset);
    RotaInstant now = jobs_now(jobs);

    store_park(jobs->setup.store, &run->record, MAX(not_before, now));
}

void solo_submit(OpenRun *run, RotaDuration delay)
{
    SoloRun *self = (SoloRun *)run;
    Jobs *jobs = jobs_of(run);

    self->not_before = rota_time_add(rota_scheduler_now(jobs->setup.scheduler), delay);
    if (jobs->is_stopping) {
        solo_park(run);
    } else if (delay > 0) {
        save_as_parked(run);
        run_set_timer(&self->run, delay, on_delay_over);
    } else {
        claim(run);
    }
}

void solo_park(OpenRun *run)
{
    if (!store_is_durable(jobs_of(run)->setup.store)) {
        run_end(run, ROTA_STATUS_CANCELLED, "the daemon stopped before it could start", NULL);
        return;
    }
    rota_log_about(ROTA_LOG_INFO, run->record.job, run->record.id, "left for the next start");
    save_as_parked(run);
    solo_ledger.save(run->account);
    solo_close(run);
}

void solo_proceed(OpenRun *run)
{
    SoloRun *self = (SoloRun *)run;
    const Policy *policy = &run->account->spec->policy;

    if (((SoloJob *)run->account)->orphans > 0 || !open_run_has_its_turn(run)) {
        set_phase(run, PHASE_QUEUED);
        return;
    }
    set_phase(run, PHASE_WAITING);
    self->ticket.expiration = self->not_before + rota_priority_timeout(policy->priority);
    gate_wait(solo_of(run->account)->gate, &self->ticket, policy->pool);
    jobs_wake(jobs_of(run));
}

void solo_orphan(OpenRun *run)
{
    set_phase(run, PHASE_ORPHANED);
    gate_occupy(solo_of(run->account)->gate, &((SoloRun *)run)->ticket,
                run->account->spec->policy.pool);
}
