/* Puts nodes together as `rota run` does, with timers in place of the threads of db-worker.c. */

#include "cluster-rig.h"

#include <inttypes.h>

#include "cluster/node.h"
#include "cluster/postgres/db-worker.h"
#include "cluster/postgres/queries.h"
#include "lib/base/module.h"
#include "lib/base/quantity.h"
#include "lib/sched/host.h"

enum { MAX_RUNNING = 8 };

struct TestNode {
    Rig *rig;
    const char *labels[2];
    RotaEvents *events;
    Store *store;
    Jobs *jobs; /* NULL once it has stopped */
    bool has_stopped, is_cut_off;
    GString *tries;
};

typedef struct {
    const RotaWorkKind *kind;
    gpointer data;
} PendingWork;

struct DbWorker {
    TestNode *node;
    DbConnection *db;
    RotaFunc notified; /* only the worker of exchanges has one */
    DbRepeatFunc repeated;
    gpointer data;
    GQueue pending;
    RotaTimer timer;
};

/* The product's calls of db_worker_new() carry nothing of the test's, so this is global. */
static struct {
    char *url, *wrong_url;
    DbConnection db;
    RotaInstant midnight, clock;
    GPtrArray *nodes, *workers;
} cluster;

extern const RotaModule rota_module;

/* The module is linked in, so that it has the workers below. */
const void *rota_module_load(const char *name, GError **error G_GNUC_UNUSED)
{
    g_assert_cmpstr(name, ==, "postgres");
    return rota_module.functions;
}

static void sync_clock(const Rig *rig)
{
    RotaInstant now = rota_scheduler_wall_time(rig->scheduler);

    if (now != cluster.clock)
        TELL(&cluster.db, "UPDATE clock SET now = $1", NUMBER(now));
    cluster.clock = now;
    g_assert_cmpstr(cluster.db.failure, ==, NULL);
}

static const char *keep_text(Rig *rig, const GString *text)
{
    return g_string_chunk_insert(rig->texts, text->str);
}

static void append_time(GString *text, RotaInstant instant)
{
    if (instant != ROTA_NEVER)
        g_string_append(text, rota_duration_format(instant - cluster.midnight).text);
}

/* The server sends the notifications of earlier commits ahead of the end of any answer. */
static void deliver_notifications(RotaScheduler *scheduler)
{
    for (unsigned i = 0; i < cluster.workers->len; i++) {
        DbWorker *worker = cluster.workers->pdata[i];

        if (!worker->notified)
            continue;
        connection_run(worker->db, "SELECT");
        if (connection_take_notices(worker->db))
            rota_scheduler_post(scheduler, worker->notified, worker->data);
    }
}

static void on_worker_timer(RotaTimer *timer, gpointer data)
{
    DbWorker *worker = data;
    TestNode *node = worker->node;
    g_autofree PendingWork *work = g_queue_pop_head(&worker->pending);

    sync_clock(node->rig);
    if (!work) {
        rota_timer_start(timer, worker->repeated(worker->db, worker->data), 0);
        return;
    }
    if (worker->notified && node->is_cut_off)
        append_time(g_string_append(node->tries, node->tries->len ? " " : ""), cluster.clock);
    if (worker->pending.length > 0)
        rota_timer_start(timer, 0, 0);
    work->kind->run(work->data);
    work->kind->done(work->data, NULL);
    work->kind->free(work->data);
    deliver_notifications(node->rig->scheduler);
}

DbWorker *db_worker_new(RotaScheduler *scheduler, DbConnection *db, RotaFunc notified,
                        gpointer data, GError **error G_GNUC_UNUSED)
{
    TestNode *newest = cluster.nodes->pdata[cluster.nodes->len - 1];
    DbWorker *worker = g_new(DbWorker, 1);

    *worker = (DbWorker){ newest, db, notified, .data = data };
    rota_timer_init(&worker->timer, scheduler, on_worker_timer, worker);
    g_ptr_array_add(cluster.workers, worker);
    return worker;
}

void db_worker_free(DbWorker *worker)
{
    for (PendingWork *work; (work = g_queue_pop_head(&worker->pending)); g_free(work))
        work->kind->free(work->data);
    rota_timer_stop(&worker->timer);
    rota_scheduler_unpost(worker->node->rig->scheduler, worker->notified, worker->data);
    g_ptr_array_remove(cluster.workers, worker);
    g_free(worker);
}

void db_worker_submit(DbWorker *worker, const RotaWorkKind *kind, gpointer data)
{
    g_queue_push_tail(&worker->pending,
                      g_memdup2(&(PendingWork){ kind, data }, sizeof(PendingWork)));
    rota_timer_start(&worker->timer, 0, 0);
}

void db_worker_repeat(DbWorker *worker, DbRepeatFunc func, gpointer data)
{
    worker->repeated = func;
    worker->data = data;
    rota_timer_start(&worker->timer, 0, 0);
}

/* The story fails the test if a run starts twice, on any nodes. */
static void hear_start(const RotaEvent *event, gpointer rig)
{
    if (event->kind == ROTA_EVENT_STARTED)
        story_hear(event, rig);
}

static void load(Rig *rig, const char *jobs)
{
    g_autofree char *all =
        g_strdup_printf("%s\n/cluster: {url: '%s', lease: 30s}", jobs, cluster.url);

    rig_load(rig, jobs ? all : NULL);
}

TestNode *node_start(Rig *rig, const char *name, const char *jobs)
{
    return node_start_with(rig, name, jobs, hear_start);
}

Jobs *node_jobs(const TestNode *node)
{
    return node->jobs;
}

TestNode *node_start_with(Rig *rig, const char *name, const char *jobs, RotaListener listener)
{
    g_autoptr(GError) error = NULL;
    TestNode *node = g_new(TestNode, 1);

    *node = (TestNode){ rig, { name }, rota_events_new(), .tries = g_string_new(NULL) };
    g_ptr_array_add(cluster.nodes, node);
    rota_events_listen(node->events, listener, rig);
    load(rig, jobs);

    StoreSetup setup = {
        .boot = rig->boot, .cluster = rig->config->cluster, .node = name, .labels = node->labels
    };
    node->store = store_open(&setup, rig->scheduler, node->events, &error);
    g_assert_no_error(error);
    node->jobs = jobs_new(&(JobsSetup){ rig->scheduler, node->events, node->store, name, rig->boot,
                                        MAX_RUNNING, .cluster = &cluster_coordinator },
                          rig->config);
    rig_settle(rig);
    return node;
}

void node_reload(TestNode *node, const char *jobs)
{
    load(node->rig, jobs);
    job_changes_free(jobs_apply(node->jobs, node->rig->config, NULL));
    rig_settle(node->rig);
}

static void on_stopped(bool clean, gpointer node)
{
    g_assert_true(clean || ((TestNode *)node)->is_cut_off);
    ((TestNode *)node)->has_stopped = true;
}

void node_begin_stop(TestNode *node, const char *drain)
{
    jobs_stop(node->jobs, duration_of(drain), on_stopped, node);
    rig_settle(node->rig);
}

void node_stop(TestNode *node)
{
    node_begin_stop(node, "0");
    for (int i = 0; i < 100 && !node->has_stopped; i++)
        rig_pass(node->rig, "1s");
    g_assert_true(node->has_stopped);
    sync_clock(node->rig);

    /* A real daemon exits without freeing the runs whose outcomes it could not record. */
    g_hash_table_remove_all(((ClusterNode *)node->jobs->kept)->runs);
    g_clear_pointer(&node->jobs, jobs_free);
    g_clear_pointer(&node->store, store_close);
}

void node_cut_off(TestNode *node, bool is_cut_off)
{
    node->is_cut_off = is_cut_off;
    for (unsigned i = 0; i < cluster.workers->len; i++) {
        DbWorker *worker = cluster.workers->pdata[i];

        if (worker->node != node)
            continue;
        worker->db->url = is_cut_off ? cluster.wrong_url : cluster.url;
        if (is_cut_off)
            db_fail(worker->db, "the test has cut it");
        if (is_cut_off && worker->notified)
            rota_scheduler_post(node->rig->scheduler, worker->notified, worker->data);
    }
    rig_settle(node->rig);
}

void node_kill(TestNode *node)
{
    node_cut_off(node, true);
    node_stop(node);
}

ActionResult node_act(TestNode *node, Action action, const char *job)
{
    node->rig->jobs = node->jobs;

    ActionResult result = rig_act(node->rig, action, job);
    node->rig->jobs = NULL;
    return result;
}

const char *node_trouble(const TestNode *node)
{
    return store_trouble(node->store);
}

static int compare_by_job(gconstpointer a, gconstpointer b)
{
    return strcmp((*(Run *const *)a)->record.job, (*(Run *const *)b)->record.job);
}

const char *node_executing(const TestNode *node)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(node->jobs);
    g_autoptr(GString) text = g_string_new(NULL);

    g_ptr_array_sort(runs, compare_by_job);
    for (unsigned i = 0; i < runs->len; i++) {
        const LiveRun *run = runs->pdata[i];

        if (run->execution)
            g_string_append_printf(text, "%s%s", text->len ? " " : "", run->base.record.job);
    }
    return keep_text(node->rig, text);
}

const char *node_tries(const TestNode *node)
{
    return node->tries->str;
}

const char *cluster_sql(Rig *rig, const char *sql)
{
    g_auto(Answer) answer = connection_ask(&cluster.db, sql, NULL, 0);
    g_autoptr(GString) text = g_string_new(NULL);

    g_assert_cmpstr(cluster.db.failure, ==, NULL);
    while (answer_next(&answer))
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", answer_text(&answer));
    return keep_text(rig, text);
}

static void append_run(GString *text, const RotaRecord *run)
{
    if (run->started != ROTA_NEVER) {
        g_string_append_printf(text, "%s ", run->node);
        append_time(text, run->started);
        append_time(g_string_append_c(text, '-'), run->finished);
        g_string_append_c(text, ' ');
    }
    g_string_append(text, rota_status_name(run->status));
    if (run->count != 1)
        g_string_append_printf(text, " x%" PRId64, run->count);
}

const char *cluster_history(Rig *rig, const char *job)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) runs =
        query_history(&cluster.db, &(HistoryQuery){ .job = job, .limit = 100 });

    g_assert_cmpstr(cluster.db.failure, ==, NULL);
    for (unsigned i = runs->len; i-- > 0;)
        append_run(g_string_append(text, text->len ? ", " : ""),
                   ((PastRun *)runs->pdata[i])->record);
    return keep_text(rig, text);
}

static void free_node(gpointer data)
{
    TestNode *node = data;

    rota_events_free(node->events);
    g_string_free(node->tries, TRUE);
    g_free(node);
}

static void set_up(Rig *rig, const char *socket_folder)
{
    bool is_unfit;

    cluster.url = g_strdup_printf("postgresql:///postgres?host=%s", socket_folder);
    cluster.wrong_url = g_strdup_printf("postgresql:///missing?host=%s", socket_folder);
    cluster.db = (DbConnection){ cluster.url, ROTA_MINUTE, .cancel_fd = -1 };
    cluster.nodes = g_ptr_array_new_with_free_func(free_node);
    cluster.workers = g_ptr_array_new();

    /* An uptime of 0 stands for a lease that is lost. */
    cluster.midnight = rota_scheduler_wall_time(rig->scheduler);
    cluster.clock = 0;
    rota_virtual_spend(rig->scheduler, ROTA_HOUR);
    rota_virtual_set_wall_time(rig->scheduler, cluster.midnight);

    db_open(&cluster.db);
    connection_run(&cluster.db, "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    db_prepare(&cluster.db, &is_unfit);
    connection_run(&cluster.db, "CREATE TABLE clock AS SELECT 0::bigint AS now;"
                                "CREATE OR REPLACE FUNCTION rota_now() RETURNS bigint"
                                " LANGUAGE sql AS 'SELECT now FROM clock';"
                                "UPDATE rota_cluster SET aged_to = NULL");
    sync_clock(rig);
}

static void tear_down(Rig *rig)
{
    for (unsigned i = 0; i < cluster.nodes->len; i++) {
        TestNode *node = cluster.nodes->pdata[i];

        if (node->jobs)
            node_stop(node);
    }
    g_assert_false(rota_scheduler_is_alive(rig->scheduler));
    g_ptr_array_unref(cluster.nodes);
    g_ptr_array_unref(cluster.workers);
    connection_close(&cluster.db);
    g_free(cluster.url);
    g_free(cluster.wrong_url);
}

typedef struct {
    RigTest run;
    gconstpointer data;
} ClusterTest;

/* It empties the database, so it never goes by libpq's own variables, which may name a real one. */
static void run_test(Rig *rig, gconstpointer test)
{
    const char *socket_folder = g_getenv("ROTA_TEST_POSTGRES");

    if (!socket_folder) {
        g_test_skip("tests/cli/cluster/on-virtual-clock runs this, with a server of its own");
        return;
    }
    set_up(rig, socket_folder);
    ((const ClusterTest *)test)->run(rig, ((const ClusterTest *)test)->data);
    tear_down(rig);
}

void cluster_add_with(const char *name, RigTest test, gconstpointer data)
{
    static ClusterTest tests[2000];
    static size_t count;

    g_assert_cmpuint(count, <, G_N_ELEMENTS(tests));
    tests[count] = (ClusterTest){ test, data };
    rig_add_with(name, run_test, &tests[count++]);
}
