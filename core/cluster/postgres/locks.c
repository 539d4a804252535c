/* Keeps track of the jobs whose rows another transaction keeps locked.
 *
 * Nodes wait for each other's locks, which are brief. When a wait times out, the node finds the
 * jobs that are locked, and leaves them out of its transactions until they are free. */

#include "cluster/postgres/session.h"
#include "lib/base/log.h"
#include "lib/base/time.h"

/* A lock that has lasted so long is reported. */
#define LASTING (2 * ROTA_SECOND)

#define SHORTEST_PROBE_PERIOD (50 * ROTA_MILLISECOND)
#define LONGEST_PROBE_PERIOD ROTA_SECOND

/* So many timeouts in a row that no job accounts for, as under a lock on a table, are a failure. */
enum { MOST_UNEXPLAINED_TIMEOUTS = 10 };

typedef struct {
    int64_t transaction; /* that holds it */
    RotaUptime since;
    bool is_reported;
} Lock;

/* The rows that cannot be locked just now. */
#define LOCKED_ROWS(table, job, condition)                                                         \
    "SELECT " job ", xmax::text::bigint FROM " table " WHERE " condition " AND ctid NOT IN"        \
    " (SELECT ctid FROM " table " WHERE " condition " FOR UPDATE SKIP LOCKED)"

#define IS_SUSPECT " = ANY(ARRAY(TABLE suspects))"

/* With $4, the jobs of the runs that have waited longest are suspects too: a node that takes runs
 * passes over locked ones without a word. */
/* clang-format off */
static const char probe_sql[] =
    "WITH suspects AS (SELECT json_array_elements_text($1)"
    "  UNION SELECT json_array_elements_text($2)"
    "  UNION (SELECT job FROM rota_queue WHERE $4 AND is_ready"
    "   AND not_before < (SELECT rota_now() - 1000000000) ORDER BY expiration LIMIT 1000))"
    " SELECT name, min(xmax) FROM ("
    LOCKED_ROWS("rota_jobs", "name", "name" IS_SUSPECT) " UNION ALL "
    LOCKED_ROWS("rota_queue", "job", "job" IS_SUSPECT) " UNION ALL "
    LOCKED_ROWS("rota_checkpoints", "job", "job" IS_SUSPECT) " UNION ALL "
    LOCKED_ROWS("rota_listings", "job", "node = $3 AND job" IS_SUSPECT) " UNION ALL "
    LOCKED_ROWS("rota_runs", "job", "id = ANY(ARRAY(SELECT id FROM rota_queue WHERE job" IS_SUSPECT
                " UNION SELECT skipped_run FROM rota_jobs WHERE name" IS_SUSPECT "))")
    ") AS locked (name, xmax) GROUP BY name";
/* clang-format on */

static GHashTable *locks_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void locks_init(Locks *locks)
{
    *locks = (Locks){ .by_job = locks_new() };
}

void locks_clear(Locks *locks)
{
    g_hash_table_unref(locks->by_job);
    g_free(locks->wanted);
    g_free(locks->published);
}

bool locks_hold_up(const Locks *locks, const char *job)
{
    return g_hash_table_contains(locks->by_job, job);
}

static char *list_jobs(const Locks *locks, bool only_reported)
{
    Json *json = json_begin_array();
    GHashTableIter each;

    g_hash_table_iter_init(&each, locks->by_job);
    for (gpointer job, lock; g_hash_table_iter_next(&each, &job, &lock);) {
        if (!only_reported || ((const Lock *)lock)->is_reported)
            json_put_text(json, NULL, job);
    }
    return json_finish(json);
}

char *locks_list(const Locks *locks)
{
    return list_jobs(locks, false);
}

/* A lock that has changed hands is the nodes' own traffic, and is waited for as usual. */
static void keep_lock(GHashTable *found, const Lock *earlier, const char *job, int64_t transaction)
{
    RotaUptime now = rota_clock_uptime();
    Lock lock = earlier ? *earlier : (Lock){ transaction, now, false };

    if (!lock.is_reported && lock.transaction != transaction)
        return;
    if (!lock.is_reported && now - lock.since >= LASTING) {
        lock.is_reported = true;
        rota_log_about(ROTA_LOG_ERROR, job, 0, "%s", LOCKED_MESSAGE);
    }
    g_hash_table_insert(found, g_strdup(job), g_memdup2(&lock, sizeof lock));
}

static void note_releases(Locks *locks, GHashTable *found, Exchange *exchange)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, locks->by_job);
    for (gpointer job, lock; g_hash_table_iter_next(&each, &job, &lock);) {
        if (g_hash_table_contains(found, job))
            continue;
        exchange->has_more = locks->has_released = true;
        if (((const Lock *)lock)->is_reported)
            rota_log_about(ROTA_LOG_INFO, job, 0, "it is no longer locked in the database");
    }
}

/* Finds which jobs are locked, of the known ones and `suspects`. True if any is that was not known.
 */
static bool probe(Session *session, Exchange *exchange, const char *suspects, bool with_waiting)
{
    Locks *locks = &session->locks;
    g_autofree char *known = locks_list(locks);
    g_auto(Answer) answer = ASK(&session->connection, probe_sql, suspects ? suspects : "[]", known,
                                session->node, TRUTH(with_waiting));
    bool has_new = false;

    if (session->connection.failure)
        return false;

    GHashTable *found = locks_new();
    while (answer_next(&answer)) {
        const char *job = answer_text(&answer);
        const Lock *earlier = g_hash_table_lookup(locks->by_job, job);

        keep_lock(found, earlier, job, answer_number(&answer));
        has_new |= !earlier;
    }
    note_releases(locks, found, exchange);
    g_hash_table_unref(locks->by_job);
    locks->by_job = found;
    locks->probe_period =
        has_new ? SHORTEST_PROBE_PERIOD : MIN(2 * locks->probe_period, LONGEST_PROBE_PERIOD);
    locks->next_probe = rota_clock_uptime() + locks->probe_period;

    /* A node may have passed over the rows that this one has just had locked. */
    connection_run(&session->connection,
                   "SELECT pg_notify('rota', '') FROM rota_queue WHERE is_ready LIMIT 1");
    return has_new;
}

/* For `status` on the other nodes. */
static void publish(Session *session)
{
    Locks *locks = &session->locks;
    g_autofree char *reported = list_jobs(locks, true);

    if (g_strcmp0(reported, locks->published) == 0)
        return;

    g_auto(Answer) answer =
        ASK(&session->connection,
            "UPDATE rota_nodes SET locked_jobs = $1 WHERE name = (SELECT name FROM rota_nodes"
            " WHERE member = $2 FOR UPDATE SKIP LOCKED) RETURNING 1",
            reported, NUMBER(session->incarnation));
    if (answer_next(&answer)) {
        g_free(locks->published);
        locks->published = g_steal_pointer(&reported);
    }
}

static void tell_exchange(const Locks *locks, Exchange *exchange)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, locks->by_job);
    for (gpointer job, lock; g_hash_table_iter_next(&each, &job, &lock);) {
        g_hash_table_insert(exchange->locked_jobs, g_strdup(job),
                            GINT_TO_POINTER(((const Lock *)lock)->is_reported));
    }
    exchange->next_probe = locks->next_probe;
}

static bool is_probe_due(const Locks *locks)
{
    return g_hash_table_size(locks->by_job) > 0 && locks->next_probe <= rota_clock_uptime();
}

void session_review_locks(Session *session, Exchange *exchange)
{
    Locks *locks = &session->locks;
    Connection *connection = &session->connection;
    bool has_timed_out = connection_recover(connection);
    bool is_explained = !has_timed_out && !connection->failure;

    if (has_timed_out || exchange->wants_upkeep || is_probe_due(locks))
        is_explained |= probe(session, exchange, has_timed_out ? locks->wanted : NULL,
                              has_timed_out || exchange->wants_upkeep);
    if (session->incarnation)
        publish(session);
    connection_recover(connection);

    locks->unexplained_timeouts = is_explained ? 0 : locks->unexplained_timeouts + has_timed_out;
    if (locks->unexplained_timeouts > MOST_UNEXPLAINED_TIMEOUTS)
        connection_fail(connection, "another transaction keeps one of its tables, or this node's "
                                    "row, locked; pg_stat_activity shows which");
    exchange->has_more |= has_timed_out;
    tell_exchange(locks, exchange);
}
