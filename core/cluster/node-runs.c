/* Executes the runs that a node is granted, for as long as its lease allows. */

#include "cluster/node.h"
#include "jobs/late-output.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "rules/rules.h"
#include "store/processes.h"

/* How often the database is told how far the runs are. A checkpoint is due on disk within a second.
 */
#define REPORT_PERIOD (500 * ROTA_MILLISECOND)

static ClusterNode *node_of(const LiveRun *run)
{
    return job_of(run)->jobs->kept;
}

/* As Cluster.renewed. Until it has joined, a daemon has the lease of the one before it. */
static RotaUptime lease_renewed_at(const ClusterNode *node)
{
    RotaUptime renewed = node->cluster->renewed(node->jobs->setup.store);

    return renewed || node->has_swept ? renewed : node->renewed;
}

/* How long until this share of the lease has passed without a renewal. */
static RotaDuration lease_left(const ClusterNode *node, int percent)
{
    const Jobs *jobs = node->jobs;
    RotaUptime renewed = lease_renewed_at(node);
    RotaUptime end = renewed + jobs->config->cluster.lease / 100 * percent;

    return renewed ? end - rota_scheduler_update_now(jobs->setup.scheduler) : 0;
}

static void interrupt(LiveRun *run, RotaDuration kill_in)
{
    run_halt(run, ROTA_STATUS_INTERRUPTED, "its node could not renew its lease");
    execution_hurry(run->execution, MAX(kill_in, 0));
}

/* How long until a run that outlives the lease has to be gone: just before the other nodes start
 * its job's first slot after the lease. */
static RotaDuration time_to_next_slot(const ClusterNode *node, const ClusterRun *self)
{
    const Jobs *jobs = node->jobs;
    RotaDuration lease = jobs->config->cluster.lease;
    RotaDuration margin = MIN(lease / 100 * (100 - LEASE_KILL_PERCENT), ROTA_SECOND);
    RotaInstant lease_end = node->renewed + lease + jobs->wall_offset;
    RotaInstant slot = job_slot_after(self->run.base.spec, &self->job_state, lease_end);

    return slot == ROTA_NEVER ? ROTA_NEVER : slot - margin - jobs_now(jobs);
}

void cluster_review_safe_until(const ClusterNode *node, ClusterRun *self)
{
    LiveRun *run = &self->run;
    RotaUptime lease_end = node->renewed + node->jobs->config->cluster.lease;

    if (self->outlives_lease ? run->safe_until >= lease_end : !run->safe_until)
        return;

    RotaUptime now = rota_scheduler_update_now(node->jobs->setup.scheduler);
    run->safe_until = self->outlives_lease ? rota_time_add(now, time_to_next_slot(node, self)) : 0;
    if (run->execution)
        execution_set_safe_until(run->execution, run->safe_until);
}

static void review_one(gpointer id G_GNUC_UNUSED, gpointer run, gpointer node)
{
    cluster_review_safe_until(node, run);
}

/* For a lease that has run low. Returns how long the run may still go on, or ROTA_NEVER. */
static RotaDuration enforce_lease(const ClusterNode *node, ClusterRun *self)
{
    RotaDuration lease = node->jobs->config->cluster.lease;
    RotaDuration longest_grace = lease / 100 * (LEASE_KILL_PERCENT - LEASE_STOP_PERCENT);
    RotaDuration grace = MIN(self->run.base.spec->policy.grace, longest_grace);
    RotaDuration kill_in =
        self->outlives_lease ? time_to_next_slot(node, self) : lease_left(node, LEASE_KILL_PERCENT);

    if (self->outlives_lease && kill_in > grace)
        return kill_in == ROTA_NEVER ? ROTA_NEVER : kill_in - grace;
    interrupt(&self->run, kill_in);
    return ROTA_NEVER;
}

static RotaDuration enforce_lease_on_all(const ClusterNode *node)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(node->jobs);
    RotaDuration soonest = ROTA_NEVER;

    for (unsigned i = 0; i < runs->len; i++) {
        ClusterRun *self = runs->pdata[i];
        RotaDuration left = self->run.execution ? enforce_lease(node, self) : ROTA_NEVER;

        soonest = MIN(soonest, left);
    }
    return soonest;
}

static void watch_lease(RotaTimer *timer, gpointer data)
{
    ClusterNode *node = data;
    RotaUptime renewed = node->cluster->renewed(node->jobs->setup.store);
    RotaDuration left = lease_left(node, LEASE_STOP_PERCENT);

    if (renewed > node->renewed) {
        node->renewed = renewed;
        g_hash_table_foreach(node->runs, review_one, node);
    }
    if (left <= 0)
        left = node->executing > 0 ? enforce_lease_on_all(node) : ROTA_NEVER;
    if (left != ROTA_NEVER)
        rota_timer_start(timer, left, 0);
}

unsigned cluster_room(ClusterNode *node)
{
    unsigned most = jobs_max_running(node->jobs);
    bool may_start = !node->jobs->is_drained && node->has_swept && node->sweeping == 0 &&
                     lease_left(node, LEASE_STOP_PERCENT) > 0;

    return may_start && node->executing < most ? most - node->executing : 0;
}

unsigned cluster_unreserved_room(const ClusterNode *node)
{
    unsigned most = policy_unreserved(jobs_max_running(node->jobs));

    return node->executing < most ? most - node->executing : 0;
}

static bool has_to_report(const ClusterRun *self)
{
    const LiveRun *run = &self->run;

    if (!run->execution || self->is_reporting)
        return false;
    return self->checkpoint.bytes || self->must_report ||
           self->sent_end != (int64_t)run->started->capture.total ||
           self->sent_done != run->started->done || self->sent_total != run->started->total;
}

static Update *update_on(ClusterRun *self, UpdateKind kind)
{
    const LiveRun *run = &self->run;
    Update *update = update_new(kind, run->base.record.job);
    bool has_new_output = self->sent_end != (int64_t)run->started->capture.total;

    update->run = run->base.record.id;
    update->fence = run->started->fence;
    update->config = config_ref(run->started->config);
    update->spec = run->base.spec;
    update->outlives_lease = self->outlives_lease;
    update->started = run->base.record.started;
    update->has_printed = run->base.has_printed;
    update->cpu = run->base.record.cpu;
    update->peak_memory = run->base.record.peak_memory;
    update->checkpoint = g_steal_pointer(&self->checkpoint.bytes);
    update->checkpoint_results = g_steal_pointer(&self->checkpoint.results);
    update->processes = processes_format(self->processes, job_of(run)->jobs->setup.boot);
    update->values = values_ref(run->base.record.values);
    update->results = values_ref(run->base.record.results);

    update->progress.output =
        has_new_output || kind == UPDATE_END ? capture_bytes(&run->started->capture) : NULL;
    update->progress.output_end = self->sent_end = (int64_t)run->started->capture.total;
    update->progress.done = self->sent_done = run->started->done;
    update->progress.total = self->sent_total = run->started->total;
    update->sync = run->started->sync;
    self->must_report = false;
    self->is_reporting = true;
    return update;
}

void cluster_report_progress(ClusterNode *node)
{
    GHashTableIter each;

    if (rota_timer_is_active(&node->report_timer) || node->executing == 0)
        return;
    rota_timer_start(&node->report_timer, REPORT_PERIOD, 0);

    g_hash_table_iter_init(&each, node->runs);
    for (gpointer run; g_hash_table_iter_next(&each, NULL, &run);) {
        if (has_to_report(run))
            g_ptr_array_add(node->updates, update_on(run, UPDATE_PROGRESS));
    }
}

void cluster_settle_report(ClusterNode *node, const Update *update)
{
    ClusterRun *self = g_hash_table_lookup(node->runs, &update->run);

    if (!self)
        return;
    self->is_reporting = false;
    if (update->is_refused && self->run.execution)
        interrupt(&self->run, 0);
    else if (self->run.started->sync && self->run.started->sync == update->sync)
        run_confirm_sync(&self->run, NULL);
    else if (self->run.started->sync)
        cluster_sync(&self->run);
}

/* If a report is on its way, its answer comes here again. */
void cluster_sync(LiveRun *run)
{
    ClusterRun *self = (ClusterRun *)run;

    if (run->execution && !self->is_reporting)
        cluster_tell(node_of(run), update_on(self, UPDATE_PROGRESS));
}

static void on_event(const RotaEvent *event, gpointer data)
{
    ClusterNode *node = data;
    ClusterRun *self =
        event->kind == ROTA_EVENT_SPAWNED ? g_hash_table_lookup(node->runs, &event->run->id) : NULL;

    if (self) {
        processes_add(&self->processes, &(SavedProcess){ event->pid, rota_clock_uptime() });
        self->must_report = true;
    }
}

static gboolean is_one_to_report(gpointer id G_GNUC_UNUSED, gpointer run,
                                 gpointer unused G_GNUC_UNUSED)
{
    return has_to_report(run);
}

/* While the timer is stopped, the next exchange carries the reports. */
static void on_report_timer(RotaTimer *timer, gpointer data)
{
    ClusterNode *node = data;

    if (g_hash_table_find(node->runs, is_one_to_report, NULL))
        cluster_tell(node, NULL);
    else if (node->executing > 0)
        rota_timer_start(timer, REPORT_PERIOD, 0);
}

void cluster_checkpoint(LiveRun *run, GBytes *bytes)
{
    ClusterRun *self = (ClusterRun *)run;

    checkpoint_copy(&self->checkpoint, &(Checkpoint){ bytes, .results = run->base.record.results });
    self->can_resume |= self->keeps_checkpoint;
    if (self->outlives_lease)
        rota_timer_start(&node_of(run)->lease_timer, 0, 0);
    self->outlives_lease = false;
    cluster_review_safe_until(node_of(run), self);
}

bool cluster_can_resume(const LiveRun *run)
{
    return ((const ClusterRun *)run)->can_resume;
}

void cluster_finish(LiveRun *run, RotaStatus status, const char *message)
{
    ClusterNode *node = node_of(run);
    Update *update = update_on((ClusterRun *)run, UPDATE_END);

    update->status = status;
    continuation_copy(&update->continuation, &run->base.continuation);
    update->message = g_strdup(message);
    update->finished =
        run->base.record.finished == ROTA_NEVER ? jobs_now(node->jobs) : run->base.record.finished;
    run->base.phase = PHASE_CLAIMING;
    node->executing--;

    RotaRecord ended = run->base.record;
    ended.status = status;
    ended.message = message;
    ended.finished = update->finished;
    cluster_view_add(node, &(Outcome){ .record = &ended });
    cluster_tell(node, update);
}

static void free_run(gpointer data)
{
    ClusterRun *self = data;

    checkpoint_clear(&self->checkpoint);
    g_clear_pointer(&self->processes, g_array_unref);
    live_run_clear(&self->run);
    g_free(self);
}

/* The end of an adopted run may be one that the last daemon has sent already. */
void cluster_forget_run(ClusterNode *node, const Update *end)
{
    const LiveRun *run = g_hash_table_lookup(node->runs, &end->run);

    if (end->is_refused && !(run && run->started->is_adopted))
        rota_log_about(ROTA_LOG_WARNING, end->job, end->run,
                       "its outcome (%s) is refused: the cluster had already ended this run",
                       rota_status_name(end->status));
    if (run)
        takeover_confirm(node->jobs, run->held);
    g_hash_table_remove(node->runs, &end->run);
}

void cluster_release(LiveRun *run)
{
    if (run->base.phase != PHASE_CLAIMING)
        node_of(run)->executing--;
    g_hash_table_remove(node_of(run)->runs, &run->base.record.id);
}

void cluster_give_back(ClusterNode *node, const char *job, int64_t run, int64_t fence)
{
    Update *update = update_new(UPDATE_GIVE_BACK, job);

    update->run = run;
    update->fence = fence;
    cluster_tell(node, update);
}

ClusterRun *cluster_open_run(ClusterNode *node, LiveJob *job, const Grant *grant)
{
    ClusterRun *self = g_new0(ClusterRun, 1);

    live_run_init(&self->run, job, grant->record, NULL);
    self->run.base.record.node = node->jobs->setup.node;
    self->can_resume = grant->can_resume;
    self->keeps_checkpoint = grant->keeps_checkpoint;
    self->outlives_lease = grant->outlives_lease;
    self->job_state = grant->job_state;

    g_hash_table_insert(node->runs, &self->run.base.record.id, self);
    node->executing++;
    if (!rota_timer_is_active(&node->report_timer) && node->executing == 1)
        rota_timer_start(&node->report_timer, REPORT_PERIOD, 0);
    return self;
}

static void execute(ClusterNode *node, LiveJob *job, const Grant *grant)
{
    ClusterRun *self = cluster_open_run(node, job, grant);
    Run *run = &self->run.base;

    run->phase = PHASE_RUNNING;
    run->spec = job->base.spec;
    run->record.started = jobs_now(node->jobs);
    run->isolation = grant->isolation;
    checkpoint_copy(&run->first_checkpoint, &grant->first_checkpoint);
    cluster_review_safe_until(node, self);
    run_execute(&self->run, grant->fence);
}

/* Taking runs */

/* Meanwhile the file may have changed, the lease run low or the daemon begun to stop. A database
 * that has lost commits may even repeat the id of a run that is still here. */
static void take_grant(ClusterNode *node, const Exchange *exchange, const Grant *grant)
{
    LiveJob *job = jobs_find(node->jobs, grant->record->job);

    if (job && exchange->config == node->jobs->config && cluster_room(node) > 0 &&
        (!node->jobs->is_stopping || record_about(grant->record)) &&
        !g_hash_table_contains(node->runs, &grant->record->id))
        execute(node, job, grant);
    else
        cluster_give_back(node, grant->record->job, grant->record->id, grant->fence);
}

/* A run that it does not know was granted in an answer that never came. */
void cluster_take_assignment(ClusterNode *node, const Assignment *assignment)
{
    LiveRun *run = g_hash_table_lookup(node->runs, &assignment->run);

    if (!run && node->sweeping == 0)
        cluster_give_back(node, assignment->job, assignment->run, assignment->fence);
    else if (run && assignment->verdict != ROTA_STATUS_RUNNING)
        run_halt(run, assignment->verdict, assignment->reason);
}

/* Runs that outlive the lease go on, and their next report takes them back. The rest stop. */
static void leave_old_incarnation(ClusterNode *node)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(node->jobs);

    for (unsigned i = 0; i < runs->len; i++) {
        ClusterRun *self = runs->pdata[i];

        self->must_report = true;
        if (self->run.execution && !self->outlives_lease)
            interrupt(&self->run, 0);
    }
    rota_timer_stop(&node->report_timer);
    cluster_tell(node, NULL);
}

void cluster_take_runs(ClusterNode *node, const Exchange *exchange)
{
    /* If the first is another than the last daemon's, reports on the adopted runs are refused. */
    if (exchange->incarnation != node->incarnation && node->has_swept)
        leave_old_incarnation(node);
    node->incarnation = exchange->incarnation;

    if (!node->has_swept && exchange->has_all_assignments) {
        node->has_swept = true;
        cluster_take_first_assignments(node, exchange->assignments);
        return;
    }
    if (node->has_swept && node->sweeping == 0 && exchange->is_applied && node->updates->len == 0)
        node->jobs->takeover.is_in_doubt = false;

    /* Grants come first: a run that this exchange granted may already have been cancelled. */
    for (unsigned i = 0; i < exchange->grants->len; i++)
        take_grant(node, exchange, &g_array_index(exchange->grants, Grant, i));
    for (unsigned i = 0; i < exchange->assignments->len; i++)
        cluster_take_assignment(node, &g_array_index(exchange->assignments, Assignment, i));

    /* After the grants, so that no run starts on a lease that is not watched. */
    watch_lease(&node->lease_timer, node);

    /* It had no room when it asked, and has some now. */
    if (exchange->room == 0 && cluster_room(node) > 0)
        cluster_tell(node, NULL);
}

void cluster_runs_init(ClusterNode *node)
{
    RotaScheduler *scheduler = node->jobs->setup.scheduler;

    node->runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_run);
    rota_timer_init(&node->report_timer, scheduler, on_report_timer, node);
    rota_timer_init(&node->lease_timer, scheduler, watch_lease, node);
    rota_events_listen(node->jobs->setup.events, on_event, node);
}

void cluster_runs_clear(ClusterNode *node)
{
    rota_events_unlisten(node->jobs->setup.events, on_event, node);
    rota_timer_stop(&node->report_timer);
    rota_timer_stop(&node->lease_timer);
    g_hash_table_unref(node->runs);
}
