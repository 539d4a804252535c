/* Exchanges a node's updates with the database, one exchange at a time. */

#include "cluster/node.h"

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"

#define FIRST_BACKOFF (100 * ROTA_MILLISECOND)
#define LONGEST_BACKOFF (5 * ROTA_SECOND)
#define LONGEST_UPKEEP_PERIOD (10 * ROTA_SECOND)

/* So that no transaction holds its locks for long, and nodes share the work when many jobs are due.
 */
enum { MOST_UPDATES_AT_ONCE = 500 };

/* When so many jobs are due at once, each node sees to its own share. It looks at the rest a moment
 * later, in case their node has not. Otherwise all nodes would queue for every job's lock. */
enum { CROWD = 64 };
#define WAIT_FOR_OTHERS (250 * ROTA_MILLISECOND)

typedef struct {
    LiveJob job;
    RotaInstant put_off_to; /* when it was last left to another node */
} ClusterJob;

static RotaDuration upkeep_period(const Jobs *jobs)
{
    return MIN(jobs->config->cluster.lease / 4, LONGEST_UPKEEP_PERIOD);
}

/* `error` is NULL if the request was carried out. */
static void answer_with(ClusterNode *node, const Update *update, const GError *error)
{
    node->jobs->unanswered--;
    update->answer(error ? NULL : &update->result, error, update->data);
}

static void refuse(ClusterNode *node, const Update *update, const char *reason)
{
    g_autoptr(GError) error = g_error_new_literal(ROTA_ERROR, ROTA_ERROR_FAILED, reason);

    answer_with(node, update, error);
}

static void settle(ClusterNode *node, const Update *update)
{
    if (update->kind == UPDATE_ACTION)
        answer_with(node, update, update->refusal);
    if (update->kind == UPDATE_ACTION && update->result.changed)
        node->next_query = 0;
    if (update->kind == UPDATE_PROGRESS)
        cluster_settle_report(node, update);
    if (update->kind == UPDATE_END)
        cluster_forget_run(node, update);
}

/* A daemon that is stopping, and has nothing left to run, waits for the database only to record
 * outcomes, and only until the end of its drain. */
static bool stops_without_database(const ClusterNode *node)
{
    return node->jobs->is_stopping && (node->executing == 0 || node->jobs->is_restarting) &&
           (node->jobs->is_drained || g_hash_table_size(node->runs) == 0) &&
           store_trouble(node->jobs->setup.store);
}

/* A request is not tried again, for it may have taken effect. Other updates may be sent twice. */
static void keep_for_later(ClusterNode *node, GPtrArray *unsent)
{
    const char *trouble = store_trouble(node->jobs->setup.store);
    size_t count;

    g_ptr_array_extend_and_steal(unsent, node->updates);
    node->updates = updates_new();

    g_autofree Update **updates = (Update **)g_ptr_array_steal(unsent, &count);
    for (size_t i = 0; i < count; i++) {
        Update *update = updates[i];

        if (trouble && update->kind == UPDATE_ACTION) {
            g_autofree char *doubt =
                g_strdup_printf("it is not known whether this was done; %s", trouble);
            refuse(node, update, doubt);
        } else if (!stops_without_database(node)) {
            g_ptr_array_add(node->updates, g_steal_pointer(&update));
        } else if (update->kind == UPDATE_END && !node->jobs->is_restarting) {
            rota_log_about(ROTA_LOG_ERROR, update->job, update->run,
                           "its outcome (%s) cannot be recorded, so it will count as interrupted",
                           rota_status_name(update->status));
        }
        g_clear_pointer(&update, update_free);
    }

    /* Runs that are left make the daemon's exit a failure. */
    if (stops_without_database(node) && g_hash_table_size(node->runs) > 0)
        jobs_report_stopped(node->jobs);
}

/* When the clock has moved far, every job is due at once. That overrides the wakeups of the same
 * exchange, which may have been worked out before it moved. */
static void follow_clock(ClusterNode *node, const Exchange *exchange)
{
    Jobs *jobs = node->jobs;
    RotaDuration step = jobs->wall_offset - node->timers_offset;

    if (ABS(step) >= ROTA_SECOND)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "the database's clock is %s %s than was thought",
                       rota_duration_format_rough(ABS(step)).text, step < 0 ? "earlier" : "later");
    else if (!exchange->clock_went_back)
        return;
    node->timers_offset = jobs->wall_offset;
    for (unsigned i = 0; i < jobs->listed->len; i++)
        timetable_set(jobs->listed->pdata[i], jobs_now(jobs));
}

static void set_timers(ClusterNode *node, const Exchange *exchange)
{
    Jobs *jobs = node->jobs;
    RotaInstant now = jobs_now(jobs);

    for (unsigned i = 0; i < exchange->wakeups->len; i++) {
        const Wakeup *wakeup = &g_array_index(exchange->wakeups, Wakeup, i);
        LiveJob *job = jobs_find(jobs, wakeup->spec->name);

        if (job)
            timetable_set(job, wakeup->time);
    }
    if (exchange->next_ready != ROTA_NEVER)
        rota_timer_start(&node->ready_timer, MAX(exchange->next_ready - now, 0), 0);
}

static void announce(const RotaEvent *event, gpointer jobs)
{
    jobs_announce(jobs, event);
}

/* A request is refused rather than kept waiting for a lock that lasts. */
static void follow_locks(ClusterNode *node, const Exchange *exchange)
{
    RotaUptime now = rota_scheduler_update_now(node->jobs->setup.scheduler);

    g_hash_table_unref(node->locked_jobs);
    node->locked_jobs = g_hash_table_ref(exchange->locked_jobs);
    if (g_hash_table_size(node->locked_jobs) == 0)
        return;
    rota_timer_start(&node->probe_timer, MAX(exchange->next_probe - now, 0), 0);
    for (unsigned i = node->updates->len; i-- > 0;) {
        const Update *update = node->updates->pdata[i];

        if (update->kind == UPDATE_ACTION && g_hash_table_lookup(node->locked_jobs, update->job)) {
            refuse(node, update, "nothing was done; " LOCKED_MESSAGE);
            g_ptr_array_remove_index(node->updates, i);
        }
    }
}

static bool is_held_up(const ClusterNode *node, const Update *update)
{
    return g_hash_table_contains(node->locked_jobs, update->job);
}

static bool has_updates_to_send(const ClusterNode *node)
{
    for (unsigned i = 0; i < node->updates->len; i++) {
        if (!is_held_up(node, node->updates->pdata[i]))
            return true;
    }
    return false;
}

static void back_off(ClusterNode *node)
{
    RotaDuration longest = MIN(upkeep_period(node->jobs), LONGEST_BACKOFF);

    node->backoff = CLAMP(2 * node->backoff, FIRST_BACKOFF, longest);
    rota_timer_start(&node->backoff_timer, node->backoff, 0);
}

static void on_exchanged(Exchange *exchange, gpointer data)
{
    ClusterNode *node = data;
    Jobs *jobs = node->jobs;

    /* Each reading of the database's clock gives bounds. Staying put within them avoids drift. */
    jobs->wall_offset = CLAMP(jobs->wall_offset, exchange->least_offset, exchange->most_offset);
    if (exchange->nodes) {
        node->nodes = exchange->nodes;
        node->rank = exchange->rank;
    }
    set_timers(node, exchange);
    follow_clock(node, exchange);
    if (!exchange->is_applied)
        keep_for_later(node, exchange->updates);
    for (unsigned i = 0; i < exchange->updates->len; i++)
        settle(node, exchange->updates->pdata[i]);
    for (unsigned i = 0; i < exchange->outcomes->len; i++) {
        const Outcome *outcome = &g_array_index(exchange->outcomes, Outcome, i);

        cluster_view_add(node, outcome);
        outcome_tell(outcome, announce, jobs);
    }
    cluster_take_runs(node, exchange);
    follow_locks(node, exchange);
    node->has_new_file &= exchange->config != jobs->config;
    cluster_keep_view_recent(node);

    node->is_exchanging = false;
    node->wants_exchange |= exchange->has_more || has_updates_to_send(node);
    if (store_trouble(jobs->setup.store))
        back_off(node);
    else
        node->backoff = 0;
    jobs_wake(jobs);
}

static size_t size_of_update(const Update *update)
{
    return (update->checkpoint ? g_bytes_get_size(update->checkpoint) : 0) +
           (update->progress.output ? g_bytes_get_size(update->progress.output) : 0);
}

/* Takes the oldest updates, as many as suit one exchange. */
static GPtrArray *take_updates(ClusterNode *node)
{
    g_autoptr(GPtrArray) all = g_steal_pointer(&node->updates);
    GPtrArray *taken = updates_new();
    size_t size = 0;

    node->updates = updates_new();
    g_ptr_array_set_free_func(all, NULL);
    for (unsigned i = 0; i < all->len; i++) {
        Update *update = all->pdata[i];
        bool goes = taken->len < MOST_UPDATES_AT_ONCE && size < MOST_BYTES_AT_ONCE &&
                    !is_held_up(node, update);

        g_ptr_array_add(goes ? taken : node->updates, update);
        size += goes ? size_of_update(update) : 0;
    }
    return taken;
}

static bool work(Jobs *jobs)
{
    ClusterNode *node = jobs->kept;

    node->is_crowded = false;
    if (!node->wants_exchange || node->is_exchanging || rota_timer_is_active(&node->backoff_timer))
        return false;
    cluster_report_progress(node);

    Exchange *exchange = exchange_new(jobs->config, take_updates(node));
    exchange->room = cluster_room(node);
    exchange->unreserved = cluster_unreserved_room(node);
    exchange->has_runs = node->executing > 0;
    exchange->is_stopping = jobs->is_stopping && !jobs->is_restarting;
    exchange->wants_upkeep = node->wants_upkeep;
    node->wants_exchange = node->wants_upkeep = false;
    node->is_exchanging = true;
    node->cluster->exchange(jobs->setup.store, exchange, on_exchanged, node);
    return true;
}

static void on_notified(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer node)
{
    cluster_tell(node, NULL);
}

static void on_timer(RotaTimer *timer, gpointer data)
{
    ClusterNode *node = data;

    node->wants_upkeep |= timer == &node->upkeep_timer || timer == &node->backoff_timer;
    cluster_tell(node, NULL);
}

static void open_node(Jobs *jobs)
{
    RotaScheduler *scheduler = jobs->setup.scheduler;
    ClusterNode *node = g_new(ClusterNode, 1);

    *node = (ClusterNode){
        .jobs = jobs,
        .cluster = store_cluster(jobs->setup.store),
        .updates = updates_new(),
        .locked_jobs = g_hash_table_new(g_str_hash, g_str_equal),
        .timers_offset = jobs->wall_offset,
    };
    jobs->kept = node;
    rota_timer_init(&node->backoff_timer, scheduler, on_timer, node);
    rota_timer_init(&node->upkeep_timer, scheduler, on_timer, node);
    rota_timer_init(&node->ready_timer, scheduler, on_timer, node);
    rota_timer_init(&node->probe_timer, scheduler, on_timer, node);
    cluster_runs_init(node);
    cluster_view_init(node);
    node->cluster->listen(jobs->setup.store, on_notified, node);
}

static void start(Jobs *jobs)
{
    ClusterNode *node = jobs->kept;

    cluster_adopt_runs(node);
    rota_timer_start(&node->upkeep_timer, upkeep_period(jobs), upkeep_period(jobs));
}

static void close_node(Jobs *jobs)
{
    ClusterNode *node = jobs->kept;

    node->cluster->listen(jobs->setup.store, NULL, NULL);
    rota_timer_stop(&node->backoff_timer);
    rota_timer_stop(&node->upkeep_timer);
    rota_timer_stop(&node->ready_timer);
    rota_timer_stop(&node->probe_timer);
    cluster_runs_clear(node);
    cluster_view_clear(node);
    g_ptr_array_unref(node->updates);
    g_hash_table_unref(node->locked_jobs);
    g_free(node);
}

/* The next exchange adopts the whole file, and says when each of its jobs is due. */
static void configure(Jobs *jobs)
{
    ClusterNode *node = jobs->kept;

    node->has_new_file = true;
    cluster_tell(node, NULL);
}

static void fire(LiveJob *job)
{
    ClusterNode *node = job->jobs->kept;
    ClusterJob *self = (ClusterJob *)job;
    const Placement *placement = &job->base.spec->policy.nodes;

    node->is_crowded |= job->jobs->due.length >= CROWD;

    bool is_shared = node->is_crowded && node->nodes && job->next != self->put_off_to &&
                     !placement->all && placement->label_count == 0;
    if (is_shared && g_str_hash(job->base.name) % node->nodes != node->rank) {
        timetable_set(job, jobs_now(job->jobs) + WAIT_FOR_OTHERS);
        self->put_off_to = job->next;
        return;
    }

    Update *update = update_new(UPDATE_DUE, job->base.name);
    update->is_share = is_shared;
    cluster_tell(node, update);
}

static void drain(Jobs *jobs)
{
    ClusterNode *node = jobs->kept;

    rota_timer_stop(&node->backoff_timer);
    cluster_tell(node, NULL);
}

static bool is_busy(const Jobs *jobs)
{
    const ClusterNode *node = jobs->kept;

    return node->sweeping > 0 ||
           (!stops_without_database(node) && (node->is_exchanging || node->wants_exchange));
}

static void act(LiveJob *job, const ActionRequest *asked, ActionFunc func, gpointer data)
{
    Update *update = update_new(UPDATE_ACTION, job->base.name);
    const char *trouble = store_trouble(job->jobs->setup.store);

    update->asked = action_request_copy(asked);
    update->answer = func;
    update->data = data;
    job->jobs->unanswered++;
    if (!trouble) {
        cluster_tell(job->jobs->kept, update);
        return;
    }
    refuse(job->jobs->kept, update, trouble);
    update_free(update);
}

const Coordinator cluster_coordinator = {
    .job_size = sizeof(ClusterJob),
    .open = open_node,
    .start = start,
    .close = close_node,
    .configure = configure,
    .fire = fire,
    .work = work,
    .drain = drain,
    .is_busy = is_busy,
    .note = cluster_note,
    .release = cluster_release,
    .checkpoint = cluster_checkpoint,
    .sync = cluster_sync,
    .can_resume = cluster_can_resume,
    .finish = cluster_finish,
    .act = act,
    .refresh = cluster_refresh,
    .view_error = cluster_view_error,
    .show = cluster_show,
};
