/* The store in PostgreSQL, as the scheduler's thread sees it.
 *
 * It has three connections, each on a thread: for exchanges, the lease, and those who look. */

#include "cluster/postgres/db-worker.h"
#include "cluster/postgres/late-output.h"
#include "cluster/postgres/queries.h"
#include "cluster/postgres/session.h"
#include "cluster/postgres/url.h"
#include "cluster/protocol.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/module.h"
#include "lib/base/time.h"
#include "store/backend.h"

#define PATIENCE (10 * ROTA_SECOND)

/* How often an exchange that is still under way is checked for a database that has frozen. */
#define STALL_CHECK_PERIOD ROTA_SECOND

typedef struct {
    Store base;
    Session session;
    DbWorker *exchanger;
    GHashTable *late_outputs; /* for the next exchange to take along */
    RotaTimer stall_timer;
    Connection looking;
    RotaUptime last_look; /* when it ended; for the looker's thread alone */
    DbWorker *looker;
    RotaFunc notified;
    gpointer notified_data;
} Postgres;

typedef struct {
    DbWork work;
    Postgres *store;
    Exchange *exchange;
    ExchangedFunc func;
    gpointer data;
    GHashTable *late_outputs; /* NULL for none */
    uint64_t id;
    char *failure;
} Round;

/* One of `history` and `seen` is set, and says which question it is. */
typedef struct {
    DbWork work;
    Postgres *store;
    RotaUptime asked;
    HistoryQuery query;
    HistoryFunc history;
    ClusterQuery look;
    SeenFunc seen;
    gpointer data;

    char *job;
    gpointer result;
    GDestroyNotify free_result;
    GError *error;
} Question;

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
    g_autofree char *failure = lease_failure(self->session.lease);

    if (failure)
        set_trouble(&self->base, failure);
}

static void run_round(DbWork *work)
{
    Round *round = (Round *)work;
    Session *session = &round->store->session;

    session_exchange(session, round->exchange);
    if (round->late_outputs)
        late_outputs_write(round->late_outputs, &session->connection);
    round->id = session->id;
    round->failure = g_strdup(session->connection.failure);
    if (!round->failure)
        round->failure = lease_trouble(session->lease);
}

static void finish_round(DbWork *work)
{
    Round *round = (Round *)work;

    rota_timer_stop(&round->store->stall_timer);
    round->store->base.id = round->id;
    set_trouble(&round->store->base, round->failure);
    round->func(round->exchange, round->data);
}

static void free_round(DbWork *work)
{
    Round *round = (Round *)work;

    if (round->late_outputs)
        late_outputs_put_back(round->store->late_outputs, round->late_outputs);
    g_clear_pointer(&round->late_outputs, g_hash_table_unref);
    exchange_free(round->exchange);
    g_free(round->failure);
    g_free(round);
}

static void exchange(Store *store, Exchange *asked, ExchangedFunc func, gpointer data)
{
    Postgres *self = (Postgres *)store;
    Round round = { { run_round, finish_round, free_round }, self, asked, func, .data = data };

    if (g_hash_table_size(self->late_outputs)) {
        round.late_outputs = self->late_outputs;
        self->late_outputs = late_outputs_new();
    }
    rota_timer_start(&self->stall_timer, STALL_CHECK_PERIOD, STALL_CHECK_PERIOD);
    db_worker_send(self->exchanger, g_memdup2(&round, sizeof round));
}

static void find_answer(Question *question)
{
    Connection *connection = &question->store->looking;

    question->free_result = (GDestroyNotify)g_array_unref;
    if (question->history) {
        question->result = query_history(connection, &question->query);
        question->free_result = (GDestroyNotify)g_ptr_array_unref;
    } else if (question->look.at == QUERY_JOBS) {
        question->result = query_jobs(connection);
        question->free_result = (GDestroyNotify)g_hash_table_unref;
    } else if (question->look.at == QUERY_NODES) {
        question->result = query_nodes(connection);
    } else {
        question->result = query_runs(connection, question->job, question->look.since);
    }
}

/* Those that waited behind a failure share it, or each would wait for its own. */
static void run_question(DbWork *work)
{
    Question *question = (Question *)work;
    Postgres *self = question->store;
    bool shares_failure = self->looking.failure && question->asked < self->last_look;

    if (!shares_failure) {
        connection_open(&self->looking);
        find_answer(question);
        self->last_look = rota_clock_uptime();
    }
    if (self->looking.failure)
        rota_error_set(&question->error, ROTA_ERROR_FAILED, "cannot use the database: %s",
                       self->looking.failure);
}

static void finish_question(DbWork *work)
{
    Question *question = (Question *)work;
    gpointer result = question->error ? NULL : question->result;

    if (question->history)
        question->history(result, question->error, question->data);
    if (question->seen)
        question->seen(result, question->error, question->data);
}

static void free_question(DbWork *work)
{
    Question *question = (Question *)work;

    if (question->result)
        question->free_result(question->result);
    g_clear_error(&question->error);
    g_free(question->job);
    g_free(question);
}

/* While the database is away, each question would wait for its own try to connect. */
static void ask(Postgres *self, Question *question, const char *job)
{
    question->work = (DbWork){ run_question, finish_question, free_question };
    question->store = self;
    question->asked = rota_clock_uptime();
    if (self->base.trouble) {
        g_autoptr(GError) error = NULL;

        rota_error_set(&error, ROTA_ERROR_FAILED, "%s", self->base.trouble);
        question->error = error;
        finish_question(&question->work);
        return;
    }
    question->query.job = question->job = g_strdup(job);
    db_worker_send(self->looker, g_memdup2(question, sizeof *question));
}

static void read_history(Store *store, const HistoryQuery *query, HistoryFunc func, gpointer data)
{
    ask((Postgres *)store, &(Question){ .query = *query, .history = func, .data = data },
        query->job);
}

static void look(Store *store, const ClusterQuery *at, SeenFunc func, gpointer data)
{
    ask((Postgres *)store, &(Question){ .look = *at, .seen = func, .data = data }, at->job);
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
    return lease_renewed(((Postgres *)store)->session.lease);
}

static void close_store(Store *store)
{
    Postgres *self = (Postgres *)store;
    Session *session = &self->session;

    rota_timer_stop(&self->stall_timer);
    g_clear_pointer(&self->looker, db_worker_free);
    g_clear_pointer(&self->exchanger, db_worker_free);
    g_clear_pointer(&session->lease, lease_free);
    if (session->incarnation) {
        session_leave(session);
        late_outputs_write(self->late_outputs, &session->connection);
    }
    g_hash_table_unref(self->late_outputs);
    connection_close(&session->connection);
    connection_close(&self->looking);
    g_clear_pointer(&session->adopted, config_unref);
    g_hash_table_unref(session->unadopted);
    locks_clear(&session->locks);
    g_free((char *)session->cluster.url);
    g_strfreev(session->labels);
    g_free(session->node);
}

static const StoreKind kind = { close_store, read_history, save_late_output, store_check_folder };
static const Cluster functions = { exchange, listen_for_work, renewed, look };

/* A database that is away is waited for, but one that will never do is an error. */
static bool try_database(Session *session, GError **error)
{
    session_connect(session);
    return !session->is_unfit || rota_throw(error, ROTA_ERROR_FAILED, "cannot use the database: %s",
                                            session->connection.failure);
}

static Postgres *postgres_new(const StoreSetup *setup, uint64_t home)
{
    Postgres *self = g_new(Postgres, 1);
    ClusterSpec cluster = { g_strdup(setup->cluster.url), setup->cluster.lease };
    Connection connection = { cluster.url, PATIENCE, .cancel_fd = -1 };

    *self = (Postgres){
        .base = { &kind, &functions, .is_durable = true },
        .session = { .node = g_strdup(setup->node),
                     .labels = g_strdupv((char **)setup->labels),
                     .cluster = cluster,
                     .boot = setup->boot,
                     .home = home,
                     .connection = connection,
                     .allowance = 1 },
        .late_outputs = late_outputs_new(),
        .looking = connection,
    };
    self->session.unadopted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    locks_init(&self->session.locks);
    return self;
}

static bool start_threads(Postgres *self, RotaScheduler *scheduler, GError **error)
{
    Session *session = &self->session;

    session->lease = lease_new(&session->cluster, session->node, error);
    if (session->lease)
        self->exchanger = db_worker_new(scheduler, &session->connection, on_notified, self, error);
    if (self->exchanger)
        self->looker = db_worker_new(scheduler, &self->looking, NULL, NULL, error);
    return self->looker != NULL;
}

static Store *open_store(const StoreSetup *setup, uint64_t home, RotaScheduler *scheduler,
                         GError **error)
{
    g_autofree Postgres *self = postgres_new(setup, home);

    rota_timer_init(&self->stall_timer, scheduler, check_for_stall, self);
    if (try_database(&self->session, error) && start_threads(self, scheduler, error))
        return (Store *)g_steal_pointer(&self);
    close_store(&self->base);
    return NULL;
}

static const StoreModule module = { url_check, open_store };

ROTA_MODULE(&module);
