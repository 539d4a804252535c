/* Moves a run from phase to phase until it starts, in a daemon that is on its own. */

#include "base/log.h"
#include "base/time.h"
#include "jobs/solo.h"
#include "sched/host.h"

/* How long a run that was claimed ahead may wait for room, before the claim is taken back. */
#define LONGEST_CLAIM (500 * ROTA_MILLISECOND)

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
    self->ticket =
        (Ticket){ .owner = self, .job = &((SoloJob *)account)->places, .order = record->id };
    return &self->run.open;
}

/* Lets go on whatever of the job was waiting for a run that has gone. */
static void make_way(SoloJob *self)
{
    Job *job = &self->job;

    for (GList *link = job->account.runs.head; link && self->queued > 0; link = link->next) {
        OpenRun *run = link->data;

        if (run->phase == PHASE_QUEUED)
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

static void park(OpenRun *run)
{
    Jobs *jobs = jobs_of(run);
    RotaInstant not_before = rota_time_add(((SoloRun *)run)->not_before, jobs->wall_offset);
    RotaInstant now = jobs_now(jobs);

    ((SoloRun *)run)->is_claimed = false;
    store_park(jobs->setup.store, &run->record, MAX(not_before, now));
    solo_ledger.save(run->account);
}

static void on_claim_too_old(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    park(run);
}

static void on_delay_over(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    solo_proceed(run);
}

static RotaDuration delay_left(const OpenRun *run)
{
    return ((const SoloRun *)run)->not_before - rota_scheduler_now(jobs_of(run)->setup.scheduler);
}

/* During a drain only handlers start: the next daemon may be a long time coming. */
static bool is_held(const OpenRun *run)
{
    const Jobs *jobs = jobs_of(run);

    return job_state_holds(&run->account->state, &run->record) || jobs->is_drained ||
           (jobs->is_stopping && !run->record.failure);
}

static Phase waiting_phase(const OpenRun *run)
{
    if (is_held(run))
        return PHASE_HELD;
    if (delay_left(run) > 0)
        return PHASE_DELAYED;
    if (((const SoloJob *)run->account)->orphans > 0 || !open_run_has_its_turn(run))
        return PHASE_QUEUED;
    return PHASE_WAITING;
}

/* Slots that come due together share one claim, however many of them `max-running` lets in at once.
 * Any other run is claimed only when it has its place. */
static bool may_claim_ahead(const OpenRun *run)
{
    return record_is_for_slot(&run->record) && !run->account->spec->policy.pool &&
           waiting_phase(run) == PHASE_WAITING;
}

void solo_submit(OpenRun *run, RotaDuration delay)
{
    RotaUptime now = rota_scheduler_now(jobs_of(run)->setup.scheduler);

    ((SoloRun *)run)->not_before = rota_time_add(now, delay);
    if (may_claim_ahead(run)) {
        claim(run);
        return;
    }
    park(run);
    solo_proceed(run);
}

void solo_proceed(OpenRun *run)
{
    SoloRun *self = (SoloRun *)run;
    const Policy *policy = &run->account->spec->policy;
    Gate *gate = solo_of(run->account)->gate;

    rota_timer_stop(&self->run.timer);
    gate_leave(gate, &self->ticket);
    set_phase(run, waiting_phase(run));
    if (run->phase == PHASE_DELAYED)
        run_set_timer(&self->run, delay_left(run), on_delay_over);
    if (run->phase == PHASE_WAITING) {
        self->ticket.expiration = self->not_before + rota_priority_timeout(policy->priority);
        gate_wait(gate, &self->ticket, policy->pool);
    }
    if (self->is_claimed && may_claim_ahead(run))
        run_set_timer(&self->run, LONGEST_CLAIM, on_claim_too_old);
    else if (self->is_claimed)
        park(run);
    jobs_wake(jobs_of(run));
}

void solo_review(Job *job)
{
    for (GList *link = job->account.runs.head; link; link = link->next) {
        if (open_run_is_waiting(link->data))
            solo_proceed(link->data);
    }
}

static void start(OpenRun *run)
{
    rota_timer_stop(&((Run *)run)->timer);
    run_start(run);
    run_execute((Run *)run, run->record.id);
}

void solo_admitted(OpenRun *run)
{
    if (((SoloRun *)run)->is_claimed)
        start(run);
    else
        claim(run);
}

void solo_claimed(OpenRun *run)
{
    SoloRun *self = (SoloRun *)run;

    self->is_claimed = true;
    if (run->verdict != ROTA_STATUS_RUNNING)
        run_end(run, run->verdict, run->reason, NULL);
    else if (self->ticket.is_inside && !is_held(run))
        start(run);
    else
        solo_proceed(run);
}

void solo_leave(OpenRun *run)
{
    if (!store_is_durable(jobs_of(run)->setup.store)) {
        run_end(run, ROTA_STATUS_CANCELLED, "the daemon stopped before it could start", NULL);
        return;
    }
    rota_log_about(ROTA_LOG_INFO, run->record.job, run->record.id, "left for the next start");
    park(run);
    solo_close(run);
}

void solo_orphan(OpenRun *run)
{
    set_phase(run, PHASE_ORPHANED);
    gate_occupy(solo_of(run->account)->gate, &((SoloRun *)run)->ticket,
                run->account->spec->policy.pool);
}
