/* Looks for a full pool, a full daemon, or a label that no node has. */

#include "control/obstacle.h"

#include "cluster/protocol.h"

typedef struct {
    Call *call;
    const char *job;
    int64_t run;
    ObstacleFunc func;

    bool is_waiting;
    const PoolSpec *pool;
    unsigned in_pool, in_all; /* runs that hold a place */
} ObstacleSearch;

/* Takes the search. */
static void answer(ObstacleSearch *search, const char *obstacle)
{
    search->func(search->call, obstacle);
    call_release(search->call);
    g_free(search);
}

static const JobSpec *job_of(const ObstacleSearch *search)
{
    return config_find_job(jobs_config(search->call->daemon->jobs), search->job, NULL);
}

static void see_run(const JobView *view, gpointer data)
{
    ObstacleSearch *search = data;

    for (size_t i = 0; i < view->run_count; i++)
        search->is_waiting |=
            view->runs[i].record->id == search->run && view->runs[i].phase == PHASE_WAITING;
    search->pool = view->spec->policy.pool;
}

static void count_places(const JobView *view, gpointer data)
{
    ObstacleSearch *search = data;
    const PoolSpec *pool = view->spec->policy.pool;

    for (const RunView *run = view->runs; run && run < view->runs + view->run_count; run++) {
        bool has_place = run->record->started != ROTA_NEVER || run->phase == PHASE_CLAIMING;

        search->in_all += has_place;
        search->in_pool +=
            has_place && pool && search->pool && g_str_equal(pool->name, search->pool->name);
    }
}

/* The caller frees the result. In a cluster, each node has a `max-running` of its own. */
static char *find_full(ObstacleSearch *search)
{
    Jobs *jobs = search->call->daemon->jobs;
    const Config *config = jobs_config(jobs);

    for (size_t i = 0; i < config->job_count; i++)
        jobs_view(jobs, config->jobs[i].name, count_places, search, NULL);
    jobs_view_removed(jobs, count_places, search);
    if (search->pool && search->in_pool >= search->pool->limit)
        return g_strdup_printf("room in the pool \"%s\"", search->pool->name);
    if (!jobs_are_clustered(jobs) && config->max_running && search->in_all >= config->max_running)
        return g_strdup("room under max-running");
    return NULL;
}

static void on_nodes(gpointer seen, const GError *error G_GNUC_UNUSED, gpointer search)
{
    const GArray *nodes = seen;
    const JobSpec *job = job_of(search);
    bool has_node = !nodes || !job;

    for (unsigned i = 0; !has_node && i < nodes->len; i++) {
        const SeenNode *node = &g_array_index(nodes, SeenNode, i);

        has_node = g_str_equal(node->state, "up") &&
                   placement_allows(&job->policy.nodes, (const char *const *)node->labels);
    }
    answer(search, has_node ? NULL : "a node with its labels, as none is up");
}

static void on_fresh(gpointer data)
{
    ObstacleSearch *search = data;
    const Daemon *daemon = search->call->daemon;
    const JobSpec *job = job_of(search);

    jobs_view(daemon->jobs, search->job, see_run, search, NULL);

    g_autofree char *full = search->is_waiting ? find_full(search) : NULL;
    if (!full && search->is_waiting && job && job->policy.nodes.label_count > 0 &&
        store_cluster(daemon->store))
        store_cluster(daemon->store)
            ->query(daemon->store, &(ClusterQuery){ .kind = QUERY_NODES }, on_nodes, search);
    else
        answer(search, full);
}

void obstacle_find(Call *call, const char *job, int64_t run, ObstacleFunc func)
{
    Jobs *jobs = call->daemon->jobs;
    ObstacleSearch *search = g_new(ObstacleSearch, 1);

    *search = (ObstacleSearch){ call_hold(call), job, run, .func = func };

    /* Most jobs have no obstacle, and a cluster's views cost a query. */
    const JobSpec *spec = job_of(search);
    if (spec && (spec->policy.pool || spec->policy.nodes.label_count > 0 ||
                 (jobs_config(jobs)->max_running && !jobs_are_clustered(jobs))))
        jobs_refresh(jobs, on_fresh, search);
    else
        answer(search, NULL);
}
