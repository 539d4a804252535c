/* Shows a cluster's jobs as the database last told of them. */

#include "cluster/node.h"

#include "lib/base/quantity.h"

/* How long those who ask wait for the database, before they are shown what it last told. */
#define QUERY_TIMEOUT (2 * ROTA_SECOND)

/* How old that gets while nobody asks. */
#define OLDEST_VIEW ROTA_MINUTE

typedef struct {
    RefreshedFunc func;
    gpointer data;
} ViewWaiter;

static void want_query(ClusterNode *node);

static void answer_waiters(ClusterNode *node, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        ViewWaiter waiter = g_array_index(node->waiters, ViewWaiter, i);
        waiter.func(waiter.data);
    }
    g_array_remove_range(node->waiters, 0, count);
    node->answerable = 0;
}

static void remove_seen_run(SeenJob *seen, int64_t id)
{
    for (unsigned i = seen->runs ? seen->runs->len : 0; i-- > 0;) {
        if (g_array_index(seen->runs, SeenRun, i).record->id == id)
            g_array_remove_index(seen->runs, i);
    }
}

/* Of a job for all nodes, a failure stands until its own node has another outcome. */
static bool replaces_last(const LiveJob *job, const RotaRecord *last, const RotaRecord *ended)
{
    if (record_was_passed_over(ended) || (last && last->finished > ended->finished))
        return false;
    return !last || !job->base.spec->policy.nodes.all || !rota_status_is_failure(last->status) ||
           g_strcmp0(last->node, ended->node) == 0;
}

static void apply_outcome(ClusterNode *node, const Outcome *outcome)
{
    const RotaRecord *ended = outcome->record;
    const LiveJob *job = jobs_find(node->jobs, ended->job);
    SeenJob *seen = job && node->seen ? g_hash_table_lookup(node->seen, ended->job) : NULL;

    if (!seen)
        return;
    remove_seen_run(seen, ended->id);
    if (!replaces_last(job, seen->last, ended))
        return;
    rota_record_free(seen->last);
    seen->last = rota_record_copy(ended);

    /* Until it is recorded, it is not known whether another attempt follows. */
    if (ended->status == ROTA_STATUS_OK) {
        seen->state.failing = false;
        seen->state.last_success = ended->finished;
    } else if (rota_status_is_failure(ended->status) && outcome->added && !outcome->successor &&
               !record_is_of_watcher(ended)) {
        seen->state.failing = true;
    }
}

void cluster_view_add(ClusterNode *node, const Outcome *outcome)
{
    apply_outcome(node, outcome);
    if (!node->is_querying)
        return;

    Outcome copy = { rota_record_copy(outcome->record), .added = outcome->added,
                     .successor = outcome->successor };
    g_array_append_val(node->unseen, copy);
}

static void on_seen(gpointer seen, const GError *error, gpointer data)
{
    ClusterNode *node = data;

    rota_timer_stop(&node->query_timer);
    g_free(node->view_error);
    node->view_error = error ? g_strdup(error->message) : NULL;
    if (seen) {
        g_clear_pointer(&node->seen, g_hash_table_unref);
        node->seen = g_hash_table_ref(seen);
        node->next_query = rota_scheduler_now(node->jobs->setup.scheduler) + OLDEST_VIEW;
    }
    answer_waiters(node, node->answerable);

    /* After the answers, so that those who asked are shown one moment of the database. */
    for (unsigned i = 0; i < node->unseen->len; i++)
        apply_outcome(node, &g_array_index(node->unseen, Outcome, i));
    g_array_set_size(node->unseen, 0);
    node->is_querying = false;
    if (node->waiters->len > 0)
        want_query(node);
}

/* All who have asked since the last query began share the next. */
static void start_query(ClusterNode *node)
{
    node->answerable = node->waiters->len;
    node->is_querying = true;
    rota_timer_start(&node->query_timer, QUERY_TIMEOUT, 0);
    node->cluster->query(node->jobs->setup.store, &(ClusterQuery){ .kind = QUERY_JOBS }, on_seen,
                         node);
}

/* The database knows a new file's jobs only after an exchange, so the query waits for that. */
static void want_query(ClusterNode *node)
{
    if (node->is_querying)
        return;
    if (!node->has_new_file || store_trouble(node->jobs->setup.store))
        start_query(node);
    else if (!rota_timer_is_active(&node->query_timer))
        rota_timer_start(&node->query_timer, QUERY_TIMEOUT, 0);
}

static void on_query_timeout(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    ClusterNode *node = data;

    if (!node->is_querying) {
        start_query(node);
        return;
    }
    g_free(node->view_error);
    node->view_error = g_strdup_printf("the database has not answered for %s",
                                       rota_duration_format(QUERY_TIMEOUT).text);
    answer_waiters(node, node->waiters->len);
}

void cluster_refresh(Jobs *jobs, RefreshedFunc func, gpointer data)
{
    ClusterNode *node = jobs->kept;

    if (node->is_querying && !rota_timer_is_active(&node->query_timer)) {
        func(data);
        return;
    }
    g_array_append_vals(node->waiters, &(ViewWaiter){ func, data }, 1);
    want_query(node);
}

void cluster_keep_view_recent(ClusterNode *node)
{
    Jobs *jobs = node->jobs;
    bool is_old = node->view_error || node->next_query <= rota_scheduler_now(jobs->setup.scheduler);

    if (node->waiters->len > 0 || (is_old && !store_trouble(jobs->setup.store)))
        want_query(node);
}

const char *cluster_view_error(const Jobs *jobs)
{
    return ((const ClusterNode *)jobs->kept)->view_error;
}

static RunView view_of_own(const LiveRun *run)
{
    return (RunView){ run, &run->base.record,  run->base.phase,
                      0,   run->started->done, run->started->total };
}

static RunView view_of(const ClusterNode *node, const SeenRun *seen)
{
    const LiveRun *own = g_hash_table_lookup(node->runs, &seen->record->id);

    if (own && own->execution)
        return view_of_own(own);
    return (RunView){ NULL, seen->record, seen->phase, seen->not_before, seen->done, seen->total };
}

static bool is_of_this_node(const ClusterNode *node, const RunView *run)
{
    return g_strcmp0(run->record->node, node->jobs->setup.node) == 0;
}

/* Of its own runs, a node knows better than a view that is out of date. */
static void show_own_runs(const LiveJob *job, GArray *runs)
{
    for (const GList *link = job->base.runs.head; link; link = link->next) {
        RunView run = view_of_own(link->data);

        if (run.run->execution)
            g_array_append_val(runs, run);
    }
}

void cluster_show(const LiveJob *job, JobView *view, GArray *runs)
{
    const ClusterNode *node = job->jobs->kept;
    const SeenJob *seen = node->seen ? g_hash_table_lookup(node->seen, job->base.name) : NULL;

    view->state = seen ? &seen->state : &job->base.state;
    view->chain = seen ? seen->chain : NULL;
    view->next = seen ? seen->next : ROTA_NEVER;
    view->locked = seen && seen->is_locked;
    view->last = seen ? seen->last : NULL;
    view->checkpoint = seen ? &seen->checkpoint : &job->base.checkpoint;
    view->checkpoint_size = seen ? seen->checkpoint_size : 0;
    if (node->view_error)
        show_own_runs(job, runs);
    for (unsigned i = 0; seen && seen->runs && i < seen->runs->len; i++) {
        RunView run = view_of(node, &g_array_index(seen->runs, SeenRun, i));

        if (!node->view_error || !is_of_this_node(node, &run))
            g_array_append_val(runs, run);
    }
}

void cluster_view_init(ClusterNode *node)
{
    node->waiters = g_array_new(FALSE, FALSE, sizeof(ViewWaiter));
    node->unseen = outcomes_new();
    rota_timer_init(&node->query_timer, node->jobs->setup.scheduler, on_query_timeout, node);
}

void cluster_view_clear(ClusterNode *node)
{
    g_clear_pointer(&node->seen, g_hash_table_unref);
    g_array_unref(node->waiters);
    g_array_unref(node->unseen);
    rota_timer_stop(&node->query_timer);
    g_free(node->view_error);
}
