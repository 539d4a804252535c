/* The store in PostgreSQL, as the scheduler's thread sees it.
 *
 * It has three connections, each with a thread: for exchanges, for the lease, and for queries. */

#include "cluster/postgres/db-worker.h"
#include "cluster/postgres/late-output.h"
#include "cluster/postgres/queries.h"
#include "cluster/postgres/url.h"
#include "cluster/session.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/module.h"
#include "store/backend.h"

#define STATEMENT_TIMEOUT (10 * ROTA_SECOND)

/* How often an exchange that is still under way is checked for a database that has frozen. */
#define STALL_CHECK_PERIOD ROTA_SECOND

typedef struct {
    Store base;
    char *url;
    Session *session;
    DbConnection exchange_db, lease_db, query_db;
    DbWorker *exchange_worker, *lease_worker, *query_worker;
    GHashTable *late_outputs; /* for the next exchange to take along */
    RotaTimer stall_timer;
    RotaUptime last_query; /* when it ended; only for the thread of queries */
    RotaFunc notified;
    gpointer notified_data;
} Postgres;

typedef struct {
    Postgres *store;
    Exchange *exchange;
    ExchangedFunc func;
    gpointer data;
    GHashTable *late_outputs; /* NULL for none */
    uint64_t id;
    char *failure;
} ExchangeWork;

/* One of `history`, `successes` and `seen` is set, and says which kind of query it is. */
typedef struct {
    Postgres *store;
    RotaUptime asked;
    HistoryQuery history_query;
    HistoryFunc history;
    SuccessesFunc successes;
    ClusterQuery query;
    SeenFunc seen;
    gpointer data;

    char *job;
    gpointer result;
    GDestroyNotify free_result;
    GError *error;
} QueryWork;

/* The cause may change from one try to the next, and is said only once. */
static void set_trouble(Store *store, const char *failure)
{
    bool had_trouble = store->trouble != NULL;

    g_free(store->trouble);
    store->trouble =
        failure ? g_strdup_printf("cannot use the database, so nothing starts: %s", failure) : NULL;
    if (failure && !had_trouble)
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "%s", store->trouble);
    else if (had_trouble && !failure)
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "the database is back");
}

/* An exchange may be slow by itself. If the lease cannot be renewed either, it is the database. */
static void check_for_stall(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Postgres *self = data;
    g_autofree char *failure = lease_failure(self->session->lease);

    if (failure)
        set_trouble(&self->base, failure);
}

static void run_exchange(gpointer data)
{
    ExchangeWork *work = data;
    Session *session = work->store->session;

    session_exchange(session, work->exchange);
    if (work->late_outputs)
        late_outputs_write(work->late_outputs, session->db);
    work->id = session->id;
    work->failure = g_strdup(db_failure(session->db));
    if (!work->failure)
        work->failure = lease_trouble(session->lease);
}

static void finish_exchange(gpointer data, const GError *unused G_GNUC_UNUSED)
{
    ExchangeWork *work = data;

    rota_timer_stop(&work->store->stall_timer);
    work->store->base.id = work->id;
    set_trouble(&work->store->base, work->failure);
    work->func(work->exchange, work->data);
}

static void free_exchange_work(gpointer data)
{
    ExchangeWork *work = data;

    if (work->late_outputs)
        late_outputs_put_back(work->store->late_outputs, work->late_outputs);
    g_clear_pointer(&work->late_outputs, g_hash_table_unref);
    exchange_free(work->exchange);
    g_free(work->failure);
    g_free(work);
}

static void exchange(Store *store, Exchange *asked, ExchangedFunc func, gpointer data)
{
    static const RotaWorkKind exchanging = { run_exchange, finish_exchange, free_exchange_work };
    Postgres *self = (Postgres *)store;
    ExchangeWork work = { self, asked, func, .data = data };

    if (g_hash_table_size(self->late_outputs)) {
        work.late_outputs = self->late_outputs;
        self->late_outputs = late_outputs_new();
    }
    rota_timer_start(&self->stall_timer, STALL_CHECK_PERIOD, STALL_CHECK_PERIOD);
    db_worker_submit(self->exchange_worker, &exchanging, g_memdup2(&work, sizeof work));
}

static void find_answer(QueryWork *work)
{
    DbConnection *db = &work->store->query_db;

    work->free_result = (GDestroyNotify)g_array_unref;
    if (work->history) {
        work->result = query_history(db, &work->history_query);
        work->free_result = (GDestroyNotify)g_ptr_array_unref;
    } else if (work->successes) {
        work->result = query_successes(db, &work->history_query);
        work->free_result = (GDestroyNotify)successes_free;
    } else if (work->query.kind == QUERY_JOBS) {
        work->result = query_jobs(db);
        work->free_result = (GDestroyNotify)g_hash_table_unref;
    } else if (work->query.kind == QUERY_NODES) {
        work->result = query_nodes(db);
    } else {
        work->result = query_runs(db, work->job, work->query.since);
    }
}

/* Those that waited behind a failure share it, or each would wait for its own. */
static void run_query(gpointer data)
{
    QueryWork *work = data;
    Postgres *self = work->store;
    bool shares_failure = self->query_db.failure && work->asked < self->last_query;

    if (!shares_failure) {
        db_open(&self->query_db);
        find_answer(work);
        self->last_query = session_uptime(self->session);
    }
    if (self->query_db.failure)
        rota_error_set(&work->error, ROTA_ERROR_FAILED, "cannot use the database: %s",
                       self->query_db.failure);
}

static void finish_query(gpointer data, const GError *unused G_GNUC_UNUSED)
{
    QueryWork *work = data;
    gpointer result = work->error ? NULL : work->result;

    if (work->history)
        work->history(result, work->error, work->data);
    if (work->successes)
        work->successes(result, work->error, work->data);
    if (work->seen)
        work->seen(result, work->error, work->data);
}

static void free_query(gpointer data)
{
    QueryWork *work = data;

    if (work->result)
        work->free_result(work->result);
    g_clear_error(&work->error);
    g_free(work->job);
    g_free(work);
}

/* While the database is away, each query would wait for its own try to connect. */
static void ask(Postgres *self, QueryWork *work, const char *job)
{
    static const RotaWorkKind querying = { run_query, finish_query, free_query };

    work->store = self;
    work->asked = session_uptime(self->session);
    if (self->base.trouble) {
        g_autoptr(GError) error = NULL;

        rota_error_set(&error, ROTA_ERROR_FAILED, "%s", self->base.trouble);
        work->error = error;
        finish_query(work, NULL);
        return;
    }
    work->history_query.job = work->job = g_strdup(job);
    db_worker_submit(self->query_worker, &querying, g_memdup2(work, sizeof *work));
}

static void read_history(Store *store, const HistoryQuery *query, HistoryFunc func, gpointer data)
{
    ask((Postgres *)store, &(QueryWork){ .history_query = *query, .history = func, .data = data },
        query->job);
}

static void read_successes(Store *store, const char *job, TimeRange range, SuccessesFunc func,
                           gpointer data)
{
    HistoryQuery query = { .from = range.first, .until = range.last };

    ask((Postgres *)store, &(QueryWork){ .history_query = query, .successes = func, .data = data },
        job);
}

static void query_cluster(Store *store, const ClusterQuery *query, SeenFunc func, gpointer data)
{
    ask((Postgres *)store, &(QueryWork){ .query = *query, .seen = func, .data = data }, query->job);
}

static void on_notified(RotaScheduler *scheduler, gpointer data)
{
    Postgres *self = data;

    if (self->notified)
        self->notified(scheduler, self->notified_data);
}

static void listen_for_work(Store *store, RotaFunc func, gpointer data)
{
    ((Postgres *)store)->notified = func;
    ((Postgres *)store)->notified_data = data;
}

static void save_late_output(Store *store, const RotaRecord *run, GBytes *output, int64_t total)
{
    Postgres *self = (Postgres *)store;

    late_outputs_set(self->late_outputs, run->id, output, total);
    on_notified(NULL, self);
}

static RotaUptime renewed(Store *store)
{
    return lease_renewed(((Postgres *)store)->session->lease);
}

static void close_store(Store *store)
{
    Postgres *self = (Postgres *)store;

    rota_timer_stop(&self->stall_timer);
    g_clear_pointer(&self->query_worker, db_worker_free);
    g_clear_pointer(&self->exchange_worker, db_worker_free);
    g_clear_pointer(&self->lease_worker, db_worker_free);
    if (self->session->node.incarnation) {
        if (!store->is_staying)
            db_leave(&self->exchange_db, &self->session->node);
        late_outputs_write(self->late_outputs, &self->exchange_db);
    }
    g_hash_table_unref(self->late_outputs);
    connection_close(&self->exchange_db);
    connection_close(&self->lease_db);
    connection_close(&self->query_db);
    session_free(self->session);
    g_free(self->url);
}

static const StoreKind kind = { close_store, read_history, read_successes, save_late_output,
                                store_check_folder };
static const Cluster cluster = { exchange, listen_for_work, renewed, query_cluster };

/* A database that is away is waited for, but one that will never do is an error. */
static bool try_database(Session *session, GError **error)
{
    session_connect(session);
    return !session->is_unfit || rota_throw(error, ROTA_ERROR_FAILED, "cannot use the database: %s",
                                            db_failure(session->db));
}

static Postgres *postgres_new(const StoreSetup *setup, uint64_t home, RotaScheduler *scheduler)
{
    Postgres *self = g_new(Postgres, 1);

    *self = (Postgres){
        .base = { &kind, &cluster, .is_durable = true },
        .url = g_strdup(setup->cluster.url),
        .session = session_new(setup, home, scheduler, &self->exchange_db),
        .late_outputs = late_outputs_new(),
    };
    self->exchange_db = (DbConnection){ self->url, STATEMENT_TIMEOUT, .cancel_fd = -1 };
    self->query_db = self->lease_db = self->exchange_db;
    self->lease_db.timeout = lease_timeout(self->session->lease);
    rota_timer_init(&self->stall_timer, scheduler, check_for_stall, self);
    return self;
}

static RotaDuration renew(DbConnection *db, gpointer lease)
{
    return lease_renew(lease, db);
}

static bool start_threads(Postgres *self, RotaScheduler *scheduler, GError **error)
{
    self->lease_worker = db_worker_new(scheduler, &self->lease_db, NULL, NULL, error);
    if (!self->lease_worker)
        return false;
    db_worker_repeat(self->lease_worker, renew, self->session->lease);
    self->exchange_worker = db_worker_new(scheduler, &self->exchange_db, on_notified, self, error);
    if (self->exchange_worker)
        self->query_worker = db_worker_new(scheduler, &self->query_db, NULL, NULL, error);
    return self->query_worker != NULL;
}

static Store *open_store(const StoreSetup *setup, uint64_t home, RotaScheduler *scheduler,
                         GError **error)
{
    g_autofree Postgres *self = postgres_new(setup, home, scheduler);

    if (try_database(self->session, error) && start_threads(self, scheduler, error))
        return (Store *)g_steal_pointer(&self);
    close_store(&self->base);
    return NULL;
}

static const StoreModule module = { url_check, open_store };

ROTA_MODULE(&module);
