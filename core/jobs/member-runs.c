/* Executes the runs that a member is granted, for as long as its lease allows. */

#include "jobs/member.h"
#include "jobs/rules/rules.h"

/* How often the store is told how far the runs are. A checkpoint is due on disk within a second. */
#define REPORT_PERIOD (500 * ROTA_MILLISECOND)

typedef struct {
    Run run;
    bool can_resume, keeps_checkpoint; /* as in Grant */
    GBytes *checkpoint;                /* that the store has not been told of */
    char *processes;                   /* as in Note */
    bool outlives_lease;               /* as in Note */
    JobState marks;                    /* as in Grant */
    bool must_report;                  /* it has a new process, or the node has joined again */
    int64_t told_end, told_done, told_total;
    bool is_reporting; /* a note on its progress is on its way */
} MemberRun;

static Member *member_of(const Run *run)
{
    return job_of(run)->jobs->kept;
}

/* How long until this share of the lease has passed without a renewal. */
static RotaDuration lease_left(const Member *member, int percent)
{
    const Jobs *jobs = member->jobs;
    RotaUptime renewed = member->cluster->renewed(jobs->setup.store);
    RotaUptime end = renewed + jobs->config->cluster.lease / 100 * percent;

    return renewed ? end - rota_scheduler_update_now(jobs->setup.scheduler) : 0;
}

static void interrupt(Run *run, RotaDuration kill_in)
{
    run_halt(run, ROTA_STATUS_INTERRUPTED, "its node could not renew its lease");
    execution_hurry(run->execution, MAX(kill_in, 0));
}

/* How long until a run that outlives the lease has to be gone: just before the other nodes start
 * its job's first slot after the lease. */
static RotaDuration time_to_next_slot(const Member *member, const MemberRun *self)
{
    const Jobs *jobs = member->jobs;
    RotaDuration lease = jobs->config->cluster.lease;
    RotaDuration margin = MIN(lease / 100 * (100 - LEASE_KILL_PERCENT), ROTA_SECOND);
    RotaInstant lease_end = member->renewed + lease + jobs->wall_offset;
    RotaInstant slot = job_slot_after(self->run.open.spec, &self->marks, lease_end);

    return slot == ROTA_NEVER ? ROTA_NEVER : slot - margin - jobs_now(jobs);
}

/* For a lease that has run low. Returns how long the run may still go on, or ROTA_NEVER. */
static RotaDuration enforce_lease(const Member *member, MemberRun *self)
{
    RotaDuration lease = member->jobs->config->cluster.lease;
    RotaDuration longest_grace = lease / 100 * (LEASE_KILL_PERCENT - LEASE_STOP_PERCENT);
    RotaDuration grace = MIN(self->run.open.spec->policy.grace, longest_grace);
    RotaDuration kill_in = self->outlives_lease ? time_to_next_slot(member, self)
                                                : lease_left(member, LEASE_KILL_PERCENT);

    if (self->outlives_lease && kill_in > grace)
        return kill_in == ROTA_NEVER ? ROTA_NEVER : kill_in - grace;
    interrupt(&self->run, kill_in);
    return ROTA_NEVER;
}

static RotaDuration enforce_lease_on_all(const Member *member)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(member->jobs);
    RotaDuration soonest = ROTA_NEVER;

    for (unsigned i = 0; i < runs->len; i++) {
        MemberRun *self = runs->pdata[i];
        RotaDuration left = self->run.execution ? enforce_lease(member, self) : ROTA_NEVER;

        soonest = MIN(soonest, left);
    }
    return soonest;
}

static void watch_lease(RotaTimer *timer, gpointer data)
{
    Member *member = data;
    RotaUptime renewed = member->cluster->renewed(member->jobs->setup.store);
    RotaDuration left = lease_left(member, LEASE_STOP_PERCENT);

    member->renewed = MAX(member->renewed, renewed);
    if (left <= 0)
        left = member->executing > 0 ? enforce_lease_on_all(member) : ROTA_NEVER;
    if (left != ROTA_NEVER)
        rota_timer_start(timer, left, 0);
}

unsigned member_room(Member *member)
{
    unsigned most = jobs_max_running(member->jobs);
    bool may_start = !member->jobs->is_drained && member->has_swept && member->sweeping == 0 &&
                     lease_left(member, LEASE_STOP_PERCENT) > 0;

    return may_start && member->executing < most ? most - member->executing : 0;
}

unsigned member_unreserved_room(const Member *member)
{
    unsigned most = policy_unreserved(jobs_max_running(member->jobs));

    return member->executing < most ? most - member->executing : 0;
}

static bool has_news(const MemberRun *self)
{
    const Run *run = &self->run;

    if (!run->execution || self->is_reporting)
        return false;
    return self->checkpoint || self->must_report || self->told_end != (int64_t)run->capture.total ||
           self->told_done != run->done || self->told_total != run->total;
}

static Note *note_on(MemberRun *self, NoteKind kind)
{
    const Run *run = &self->run;
    Note *note = note_new(kind, run->open.record.job);
    bool has_printed = self->told_end != (int64_t)run->capture.total;

    note->run = run->open.record.id;
    note->fence = run->fence;
    note->config = config_ref(run->config);
    note->spec = run->open.spec;
    note->outlives_lease = self->outlives_lease;
    note->started = run->open.record.started;
    note->checkpoint = g_steal_pointer(&self->checkpoint);
    note->processes = g_strdup(self->processes);
    note->failure = rota_failure_ref(run->open.record.failure);

    note->progress.output = has_printed || kind == NOTE_END ? capture_bytes(&run->capture) : NULL;
    note->progress.output_end = self->told_end = (int64_t)run->capture.total;
    note->progress.done = self->told_done = run->done;
    note->progress.total = self->told_total = run->total;
    self->must_report = false;
    self->is_reporting = true;
    return note;
}

void member_report_progress(Member *member)
{
    GHashTableIter each;

    if (rota_timer_is_active(&member->report_timer) || member->executing == 0)
        return;
    rota_timer_start(&member->report_timer, REPORT_PERIOD, 0);

    g_hash_table_iter_init(&each, member->runs);
    for (gpointer run; g_hash_table_iter_next(&each, NULL, &run);) {
        if (has_news(run))
            g_ptr_array_add(member->notes, note_on(run, NOTE_PROGRESS));
    }
}

void member_settle_report(Member *member, const Note *note)
{
    MemberRun *self = g_hash_table_lookup(member->runs, &note->run);

    if (!self)
        return;
    self->is_reporting = false;
    if (note->is_refused && self->run.execution)
        interrupt(&self->run, 0);
}

static void hear(const RotaEvent *event, gpointer data)
{
    Member *member = data;
    MemberRun *self = event->kind == ROTA_EVENT_SPAWNED
                          ? g_hash_table_lookup(member->runs, &event->run->id)
                          : NULL;

    if (self) {
        self->processes = member_add_process(member, self->processes, event->pid);
        self->must_report = true;
    }
}

static gboolean is_one_with_news(gpointer id G_GNUC_UNUSED, gpointer run,
                                 gpointer unused G_GNUC_UNUSED)
{
    return has_news(run);
}

/* While the timer is stopped, the next exchange carries the reports. */
static void on_report_timer(RotaTimer *timer, gpointer data)
{
    Member *member = data;

    if (g_hash_table_find(member->runs, is_one_with_news, NULL))
        member_tell(member, NULL);
    else if (member->executing > 0)
        rota_timer_start(timer, REPORT_PERIOD, 0);
}

void member_checkpoint(Run *run, GBytes *bytes)
{
    MemberRun *self = (MemberRun *)run;

    g_clear_pointer(&self->checkpoint, g_bytes_unref);
    self->checkpoint = g_bytes_ref(bytes);
    self->can_resume |= self->keeps_checkpoint;
    if (self->outlives_lease)
        rota_timer_start(&member_of(run)->lease_timer, 0, 0);
    self->outlives_lease = false;
}

bool member_can_resume(const Run *run)
{
    return ((const MemberRun *)run)->can_resume;
}

void member_finish(Run *run, RotaStatus status, const char *message)
{
    Member *member = member_of(run);
    Note *note = note_on((MemberRun *)run, NOTE_END);

    note->status = status;
    note->message = g_strdup(message);
    note->finished = jobs_now(member->jobs);
    run->open.phase = PHASE_CLAIMING;
    member->executing--;
    member_tell(member, note);
}

static void free_run(gpointer data)
{
    MemberRun *self = data;

    g_clear_pointer(&self->checkpoint, g_bytes_unref);
    g_free(self->processes);
    run_clear(&self->run);
    g_free(self);
}

void member_forget_run(Member *member, int64_t id)
{
    g_hash_table_remove(member->runs, &id);
}

static void give_back(Member *member, const char *job, int64_t run, int64_t fence)
{
    Note *note = note_new(NOTE_GIVE_BACK, job);

    note->run = run;
    note->fence = fence;
    member_tell(member, note);
}

static void execute(Member *member, Job *job, const Grant *grant)
{
    MemberRun *self = g_new0(MemberRun, 1);
    OpenRun *run = &self->run.open;

    run_init(&self->run, job, grant->record, NULL);
    run->phase = PHASE_RUNNING;
    run->spec = job->account.spec;
    run->record.started = jobs_now(member->jobs);
    run->record.node = member->jobs->setup.node;
    run->isolation = grant->isolation;
    run->first_checkpoint = grant->first_checkpoint;
    if (run->first_checkpoint.bytes)
        g_bytes_ref(run->first_checkpoint.bytes);
    self->can_resume = grant->can_resume;
    self->keeps_checkpoint = grant->keeps_checkpoint;
    self->outlives_lease = grant->outlives_lease;
    self->marks = grant->marks;

    g_hash_table_insert(member->runs, &run->record.id, self);
    member->executing++;
    if (!rota_timer_is_active(&member->report_timer) && member->executing == 1)
        rota_timer_start(&member->report_timer, REPORT_PERIOD, 0);
    run_execute(&self->run, grant->fence);
}

/* Meanwhile the file may have changed, the lease run low or the daemon begun to stop. A database
 * that has lost commits may even repeat the id of a run that is still here. */
static void take_grant(Member *member, const Exchange *exchange, const Grant *grant)
{
    Job *job = roster_find(member->jobs, grant->record->job);

    if (job && exchange->config == member->jobs->config && member_room(member) > 0 &&
        (!member->jobs->is_stopping || grant->record->failure) &&
        !g_hash_table_contains(member->runs, &grant->record->id))
        execute(member, job, grant);
    else
        give_back(member, grant->record->job, grant->record->id, grant->fence);
}

/* A run that it does not know was granted in an answer that never came. */
static void take_holding(Member *member, const Holding *holding)
{
    Run *run = g_hash_table_lookup(member->runs, &holding->run);

    if (!run && member->sweeping == 0)
        give_back(member, holding->job, holding->run, holding->fence);
    else if (run && holding->verdict != ROTA_STATUS_RUNNING)
        run_halt(run, holding->verdict, holding->reason);
}

/* A report on a run that has outlived the old lease asks for it back. */
static void leave_old_membership(Member *member)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(member->jobs);

    for (unsigned i = 0; i < runs->len; i++) {
        MemberRun *self = runs->pdata[i];

        self->must_report = true;
        if (self->run.execution && !self->outlives_lease)
            interrupt(&self->run, 0);
    }
    rota_timer_stop(&member->report_timer);
    member_tell(member, NULL);
}

void member_take_runs(Member *member, const Exchange *exchange)
{
    if (exchange->member != member->number)
        leave_old_membership(member);
    member->number = exchange->member;

    if (!member->has_swept && exchange->has_all_holdings) {
        member->has_swept = true;
        member_sweep(member, exchange->holdings);
        return;
    }
    for (unsigned i = 0; i < exchange->holdings->len; i++)
        take_holding(member, &g_array_index(exchange->holdings, Holding, i));
    for (unsigned i = 0; i < exchange->grants->len; i++)
        take_grant(member, exchange, &g_array_index(exchange->grants, Grant, i));

    /* After the grants, so that no run starts on a lease that is not watched. */
    watch_lease(&member->lease_timer, member);

    /* It asked for none, and can take some now. */
    if (exchange->room == 0 && member_room(member) > 0)
        member_tell(member, NULL);
}

void member_runs_init(Member *member)
{
    RotaScheduler *scheduler = member->jobs->setup.scheduler;

    member->runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_run);
    rota_timer_init(&member->report_timer, scheduler, on_report_timer, member);
    rota_timer_init(&member->lease_timer, scheduler, watch_lease, member);
    rota_events_listen(member->jobs->setup.events, hear, member);
}

void member_runs_clear(Member *member)
{
    rota_events_unlisten(member->jobs->setup.events, hear, member);
    rota_timer_stop(&member->report_timer);
    rota_timer_stop(&member->lease_timer);
    g_hash_table_unref(member->runs);
}
