/* Takes a run from its request to its start, in a daemon that is on its own.
 *
 * A run waits for its delay, its turn and its place (admission.c), is claimed in the store, and is
 * then executed. While it waits, the store has it as parked, so that a crash does not lose it. */

#include "jobs/local/local.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/sched/host.h"

/* How long a run that was claimed ahead may wait for room, before the claim is taken back. */
#define LONGEST_CLAIM (500 * ROTA_MILLISECOND)

/* As many runs are claimed ahead as have been let in during this time. */
#define PACE_PERIOD (50 * ROTA_MILLISECOND)

static void proceed(Run *run);

static Jobs *jobs_of(const Run *run)
{
    return local_of(run->job)->jobs;
}

void local_arm(LiveJob *job)
{
    timetable_set(job, job_wakeup(&job->base));
}

static void set_phase(Run *run, Phase phase)
{
    LocalJob *job = (LocalJob *)run->job;

    job->queued += (unsigned)(phase == PHASE_QUEUED) - (run->phase == PHASE_QUEUED);
    job->orphans += (unsigned)(phase == PHASE_ORPHANED) - (run->phase == PHASE_ORPHANED);
    run->phase = phase;
}

Run *local_open(Job *job, const RotaRecord *record, Run *previous)
{
    LocalRun *self = g_new0(LocalRun, 1);

    live_run_init(&self->run, (LiveJob *)job, record, previous);
    self->ticket =
        (Ticket){ .owner = self, .job = &((LocalJob *)job)->places, .order = record->id };
    return &self->run.base;
}

/* Lets go on whatever of the job was waiting for a run that has gone. */
static void make_way(LocalJob *self)
{
    LiveJob *job = &self->job;

    for (GList *link = job->base.runs.head; link && self->queued > 0; link = link->next) {
        Run *run = link->data;

        if (run->phase == PHASE_QUEUED)
            proceed(run);
    }
    if (job->base.chain || job->base.is_behind || !rota_timer_is_active(&job->timer))
        local_arm(job);
}

static void close_run(Run *run)
{
    LocalRun *self = (LocalRun *)run;
    LocalJob *job = (LocalJob *)run->job;

    set_phase(run, PHASE_DELAYED);
    admission_leave(local_of(run->job)->admission, &self->ticket);
    if (self->syncing)
        *self->syncing = NULL;
    g_clear_pointer(&self->saved_output, g_bytes_unref);
    live_run_clear(&self->run);
    g_free(self);
    make_way(job);
}

static void claim(Run *run)
{
    set_phase(run, PHASE_CLAIMING);
    g_ptr_array_add(local_of(run->job)->unclaimed, run);
    jobs_wake(jobs_of(run));
}

static void park(Run *run)
{
    Jobs *jobs = jobs_of(run);
    RotaInstant not_before = rota_time_add(((LocalRun *)run)->not_before, jobs->wall_offset);
    RotaInstant now = jobs_now(jobs);

    ((LocalRun *)run)->is_claimed = false;
    store_park(jobs->setup.store, &run->record, MAX(not_before, now));
    local_effects.save(run->job);
}

static void take_claim_back(gpointer run)
{
    if (((LocalRun *)run)->is_claimed && run_is_waiting(run))
        park(run);
}

void local_take_claims_back(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Local *local = data;

    local->has_early_claims = false;
    admission_preview(local->admission, UINT_MAX, take_claim_back);
}

static void on_delay_over(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    proceed(run);
}

static RotaDuration delay_left(const Run *run)
{
    return ((const LocalRun *)run)->not_before - rota_scheduler_now(jobs_of(run)->setup.scheduler);
}

/* During a drain only handlers start: the next daemon may be a long time coming. */
static bool is_held(const Run *run)
{
    const Jobs *jobs = jobs_of(run);

    return job_state_holds(&run->job->state, &run->record) || jobs->is_drained ||
           (jobs->is_stopping && !record_about(&run->record));
}

static Phase waiting_phase(const Run *run)
{
    if (is_held(run))
        return PHASE_HELD;
    if (delay_left(run) > 0)
        return PHASE_DELAYED;
    if (((const LocalJob *)run->job)->orphans > 0 || !run_has_its_turn(run))
        return PHASE_QUEUED;
    return PHASE_WAITING;
}

/* A crash makes a run that was claimed ahead read as interrupted. So only runs that will come again
 * share a claim with others: a slot, or a startup run. Any other is claimed when it has its place.
 */
static bool may_claim_ahead(const Run *run)
{
    return (record_is_for_slot(&run->record) || run->record.cause == ROTA_CAUSE_STARTUP) &&
           !run->job->spec->policy.pool && waiting_phase(run) == PHASE_WAITING;
}

/* A run of a backfill or an event that had the turn, and still waits for a place, loses it to this
 * one. */
static void put_backlog_behind(const Run *run)
{
    for (GList *link = run->link.prev; link; link = link->prev) {
        Run *earlier = link->data;

        if (earlier->phase == PHASE_WAITING && !run_has_its_turn(earlier))
            proceed(earlier);
    }
}

void local_go_on_waiting(Run *run, RotaDuration delay)
{
    ((LocalRun *)run)->not_before =
        rota_time_add(rota_scheduler_now(jobs_of(run)->setup.scheduler), delay);
    proceed(run);
}

void local_submit(Run *run, RotaDuration delay)
{
    RotaUptime now = rota_scheduler_now(jobs_of(run)->setup.scheduler);

    ((LocalRun *)run)->not_before = rota_time_add(now, delay);
    if (run->takes_turn)
        put_backlog_behind(run);
    if (record_is_for_slot(&run->record) && may_claim_ahead(run)) {
        claim(run);
        return;
    }
    park(run);
    proceed(run);
}

/* Takes a run that has not started as far towards its start as it can go. */
static void proceed(Run *run)
{
    LocalRun *self = (LocalRun *)run;
    const Policy *policy = &run->job->spec->policy;
    AdmissionQueue *admission = local_of(run->job)->admission;

    rota_timer_stop(&self->run.timer);
    admission_leave(admission, &self->ticket);
    set_phase(run, waiting_phase(run));
    if (run->phase == PHASE_DELAYED)
        run_set_timer(&self->run, delay_left(run), on_delay_over);
    if (run->phase == PHASE_WAITING) {
        self->ticket.expiration = self->not_before + rota_priority_timeout(policy->priority);
        admission_wait(admission, &self->ticket, policy->pool);
    }
    if (self->is_claimed && may_claim_ahead(run))
        local_of(run->job)->has_early_claims = true;
    else if (self->is_claimed)
        park(run);
    jobs_wake(jobs_of(run));
}

void local_review(LiveJob *job)
{
    for (GList *link = job->base.runs.head; link; link = link->next) {
        if (run_is_waiting(link->data))
            proceed(link->data);
    }
}

/* For a run that is claimed. While it waited for that, it may have been stopped or held. */
static void go_on(Run *run)
{
    if (run->verdict != ROTA_STATUS_RUNNING) {
        run_end(run, run->verdict, run->reason, NULL);
    } else if (((LocalRun *)run)->ticket.is_inside && !is_held(run) && !run->awaits_others) {
        run_start(run);
        if (lateness_wakeup(run->job) < ((LiveJob *)run->job)->next)
            local_arm((LiveJob *)run->job);
        run_execute((LiveRun *)run, run->record.id);
    } else {
        proceed(run);
    }
}

/* Runs start in the order that they were let in, whichever was claimed first. */
static void start_admitted(Local *local)
{
    while (local->admitted.head && ((LocalRun *)local->admitted.head->data)->is_claimed)
        go_on(g_queue_pop_head(&local->admitted));
}

static void on_claimed(gpointer data)
{
    Local *local = data;
    g_autoptr(GPtrArray) batch = g_queue_pop_head(&local->claiming);

    for (unsigned i = 0; i < batch->len; i++) {
        LocalRun *run = batch->pdata[i];

        run->is_claimed = true;
        if (!run->ticket.is_inside)
            go_on(&run->run.base);
    }
    start_admitted(local);
}

static void send_claims(Local *local)
{
    GPtrArray *batch = local->unclaimed;
    g_autoptr(GArray) claims = g_array_sized_new(FALSE, FALSE, sizeof(Claim), batch->len);

    for (unsigned i = 0; i < batch->len; i++) {
        const Run *run = batch->pdata[i];
        g_array_append_vals(claims, &(Claim){ &run->record, &run->job->state }, 1);
    }
    local->unclaimed = g_ptr_array_new();
    g_queue_push_tail(&local->claiming, batch);
    store_claim(local->jobs->setup.store, &g_array_index(claims, Claim, 0), claims->len, on_claimed,
                local);
}

static void leave_run(Run *run)
{
    if (!store_is_durable(jobs_of(run)->setup.store)) {
        run_end(run, ROTA_STATUS_CANCELLED, "the daemon stopped before it could start", NULL);
        return;
    }
    rota_log_about(ROTA_LOG_INFO, run->record.job, run->record.id, "left for the next start");
    park(run);
    close_run(run);
}

/* It comes last, so that the drain does not count as time for which the daemon was down. */
void local_leave(Jobs *jobs)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);

    for (unsigned i = 0; i < runs->len; i++) {
        if (run_is_waiting(runs->pdata[i]))
            leave_run(runs->pdata[i]);
    }
}

static void claim_ahead(gpointer data)
{
    Run *run = data;

    if (run->phase == PHASE_WAITING && !((LocalRun *)run)->is_claimed && may_claim_ahead(run))
        claim(run);
}

/* Short runs that wait for `max-running` would each wait for a disk sync too, so the claim of one
 * takes the next few along.  */
static void let_in(Local *local, Run *run)
{
    RotaUptime now = rota_scheduler_now(local->jobs->setup.scheduler);

    if (now - local->pace_since > PACE_PERIOD) {
        local->pace_since = now;
        local->pace = 0;
    }
    local->pace++;
    if (!((LocalRun *)run)->is_claimed && run->phase == PHASE_WAITING) {
        claim(run);
        local->ahead = local->pace - 1;
    }
    set_phase(run, PHASE_CLAIMING);
    g_queue_push_tail(&local->admitted, run);
    start_admitted(local);
}

/* One timer serves them all, and only if they have not all started by now. */
static void watch_early_claims(Local *local)
{
    local->has_early_claims &= admission_has_waiting(local->admission);
    if (!local->has_early_claims)
        rota_timer_stop(&local->claim_timer);
    else if (!rota_timer_is_active(&local->claim_timer))
        rota_timer_start(&local->claim_timer, LONGEST_CLAIM, 0);
}

/* Admitting comes first, so that all who get in share one claim. */
bool local_work(Jobs *jobs)
{
    Local *local = jobs->kept;
    Run *admitted = admission_admit(local->admission);

    if (admitted) {
        let_in(local, admitted);
    } else if (local->unclaimed->len > 0) {
        admission_preview(local->admission, local->ahead, claim_ahead);
        local->ahead = 0;
        send_claims(local);
    } else {
        if (jobs->is_stopping && (jobs->is_restarting || admission_is_empty(local->admission)))
            local_leave(jobs);
        watch_early_claims(local);
        return false;
    }
    return true;
}

void local_occupy(Run *run, const PoolSpec *pool)
{
    admission_occupy(local_of(run->job)->admission, &((LocalRun *)run)->ticket, pool);
}

void local_orphan(Run *run)
{
    set_phase(run, PHASE_ORPHANED);
    local_occupy(run, run->job->spec->policy.pool);
}

/* What the rules ask for */

static RotaInstant now(RuleContext *context)
{
    return jobs_now(((Local *)context)->jobs);
}

static int64_t new_run_id(RuleContext *context)
{
    return store_new_run_id(((Local *)context)->jobs->setup.store);
}

static GSList *find(Job *near, const char *name)
{
    LiveJob *job = jobs_find(local_of(near)->jobs, name);

    return job ? g_slist_prepend(NULL, &job->base) : NULL;
}

/* What cannot be read counts as not having run, which the round's record will say. */
static void on_recalled(LiveJob *job, RotaInstant slot, const GPtrArray *runs,
                        const GError *error G_GNUC_UNUSED, gpointer unused G_GNUC_UNUSED)
{
    if (!job || job->base.recalls == 0)
        return;
    job_recalled(&job->base, slot, runs);
    local_arm(job);
}

static void recall(Job *job, RotaInstant slot, const GArray *lookups)
{
    local_recall((LiveJob *)job, slot, lookups, on_recalled, NULL);
}

static unsigned count_backlog(Job *near, const char *const *names, bool with_held)
{
    unsigned count = 0;

    for (; *names; names++) {
        const LiveJob *job = jobs_find(local_of(near)->jobs, *names);
        count += job ? job_count_backlog(&job->base, with_held) : 0;
    }
    return count;
}

static void wake(Job *job)
{
    local_review((LiveJob *)job);
    local_arm((LiveJob *)job);
}

static void save_chain(Job *job)
{
    Store *store = local_of(job)->jobs->setup.store;
    g_autofree char *chain = store_is_durable(store) ? chain_to_json(job->chain) : NULL;

    store_save_chain(store, job->name, chain);
}

static void save(Job *job)
{
    store_save_state(local_of(job)->jobs->setup.store, job->name, &job->state);
}

static void save_checkpoint(Job *job, bool has_new_bytes G_GNUC_UNUSED)
{
    store_save_checkpoint(local_of(job)->jobs->setup.store, job->name, &job->checkpoint);
}

static void save_run_checkpoint(Run *run)
{
    store_save_run_checkpoint(jobs_of(run)->setup.store, &run->record, &run->checkpoint);
}

static void load_cursor(Job *job, Checkpoint *cursor)
{
    checkpoint_copy(cursor, &((LocalJob *)job)->cursor);
}

static void save_cursor(Job *job, const Checkpoint *cursor)
{
    checkpoint_copy(&((LocalJob *)job)->cursor, cursor);
    store_save_cursor(local_of(job)->jobs->setup.store, job->name, cursor);
}

static void announce_end(Job *base, const RotaEvent *event)
{
    LocalJob *job = (LocalJob *)base;

    if (!record_was_passed_over(event->run))
        job->last = rota_record_replace(job->last, event->run);
    if (event->run->status == ROTA_STATUS_INTERRUPTED && !event->successor) {
        job_note_interruption(base, event->run, !job->job.jobs->is_stopping);
        local_arm(&job->job);
    }
    jobs_announce(job->job.jobs, event);
}

static void halt(Run *run)
{
    if (run->verdict == ROTA_STATUS_CANCELLED)
        store_save_cancel(local_of(run->job)->jobs->setup.store, &run->record, run->reason);
    run_carry_out_verdict((LiveRun *)run);
}

const Effects local_effects = {
    .now = now,
    .new_run_id = new_run_id,

    .find = find,
    .recall = recall,
    .count_backlog = count_backlog,
    .wake = wake,
    .save = save,
    .save_chain = save_chain,
    .save_checkpoint = save_checkpoint,
    .save_run_checkpoint = save_run_checkpoint,
    .load_cursor = load_cursor,
    .save_cursor = save_cursor,
    .find_key = used_keys_find,
    .save_key = used_keys_save,
    .announce_end = announce_end,
    .open = local_open,
    .submit = local_submit,
    .halt = halt,
    .close = close_run,
};
