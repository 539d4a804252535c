/* Keeps track of the jobs whose rows another transaction keeps locked.
 *
 * Nodes wait for each other's locks, which are brief. When a wait times out, the node finds the
 * jobs that are locked, and leaves them out of its transactions until they are free. */

#include "cluster/session.h"
#include "lib/base/log.h"

#define REPORT_AFTER (2 * ROTA_SECOND)
#define SHORTEST_PROBE_PERIOD (50 * ROTA_MILLISECOND)
#define LONGEST_PROBE_PERIOD ROTA_SECOND

/* So many timeouts in a row that no job explains, as under a lock on a table, are a failure. */
enum { MOST_UNEXPLAINED_TIMEOUTS = 10 };

typedef struct {
    int64_t transaction; /* that holds it */
    RotaUptime since;
    bool is_reported;
} JobLock;

typedef struct {
    const Session *session;
    GHashTable *found;
    bool has_new;
} LockProbe;

/* A lock that has changed hands is the nodes' own traffic, and is waited for as usual. */
static void on_locked(const char *job, int64_t transaction, gpointer data)
{
    LockProbe *probe = data;
    RotaUptime now = session_uptime(probe->session);
    const JobLock *earlier = g_hash_table_lookup(probe->session->locked.by_name, job);
    JobLock lock = earlier ? *earlier : (JobLock){ transaction, now, false };

    probe->has_new |= !earlier;
    if (!lock.is_reported && lock.transaction != transaction)
        return;
    if (!lock.is_reported && now - lock.since >= REPORT_AFTER) {
        lock.is_reported = true;
        rota_log_about(ROTA_LOG_ERROR, job, 0, "%s", LOCKED_MESSAGE);
    }
    g_hash_table_insert(probe->found, g_strdup(job), g_memdup2(&lock, sizeof lock));
}

static void find_released(LockedJobs *locked, GHashTable *found, Exchange *exchange)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, locked->by_name);
    for (gpointer job, lock; g_hash_table_iter_next(&each, &job, &lock);) {
        if (g_hash_table_contains(found, job))
            continue;
        exchange->has_more = locked->has_released = true;
        if (((const JobLock *)lock)->is_reported)
            rota_log_about(ROTA_LOG_INFO, job, 0, "it is no longer locked in the database");
    }
}

/* Finds which jobs are locked. True if any is that was not known to be. A node that takes runs
 * passes over locked ones without a timeout, so the upkeep tries the jobs of waiting runs too. */
static bool probe_locks(Session *session, Exchange *exchange, bool has_timed_out)
{
    LockedJobs *locked = &session->locked;
    g_autofree const char **known = names_in(locked->by_name);
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    LockProbe probe = { session, found, false };

    db_find_locked(session->db, &session->node, known,
                   has_timed_out ? (const char *const *)locked->wanted : NULL,
                   has_timed_out || exchange->wants_upkeep, on_locked, &probe);
    if (db_failure(session->db))
        return false;
    find_released(locked, found, exchange);
    g_hash_table_unref(locked->by_name);
    locked->by_name = g_steal_pointer(&found);
    locked->probe_period =
        probe.has_new ? SHORTEST_PROBE_PERIOD : MIN(2 * locked->probe_period, LONGEST_PROBE_PERIOD);
    locked->next_probe = session_uptime(session) + locked->probe_period;

    /* Another node may have passed over the rows that the probe had locked. */
    db_notify_if_ready(session->db);
    return probe.has_new;
}

/* Tells the exchange of every locked job, and the other nodes of those that are reported. */
static void publish(Session *session, Exchange *exchange)
{
    LockedJobs *locked = &session->locked;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    GHashTableIter each;

    g_hash_table_iter_init(&each, locked->by_name);
    for (gpointer job, lock; g_hash_table_iter_next(&each, &job, &lock);) {
        bool is_reported = ((const JobLock *)lock)->is_reported;

        g_hash_table_insert(exchange->locked_jobs, g_strdup(job), GINT_TO_POINTER(is_reported));
        if (is_reported)
            g_strv_builder_add(builder, job);
    }
    exchange->next_probe = locked->next_probe;

    g_auto(GStrv) reported = g_strv_builder_end(builder);
    const char *const *names = (const char *const *)reported;
    if (!session->node.incarnation ||
        (locked->published && g_strv_equal(names, (const char *const *)locked->published)))
        return;
    if (db_publish_locked(session->db, &session->node, names)) {
        g_strfreev(locked->published);
        locked->published = g_steal_pointer(&reported);
    }
}

void session_review_locks(Session *session, Exchange *exchange)
{
    LockedJobs *locked = &session->locked;
    bool has_timed_out = db_recover(session->db);
    bool is_explained = !has_timed_out && !db_failure(session->db);
    bool is_probe_due =
        g_hash_table_size(locked->by_name) > 0 && locked->next_probe <= session_uptime(session);

    if (has_timed_out || exchange->wants_upkeep || is_probe_due)
        is_explained |= probe_locks(session, exchange, has_timed_out);
    publish(session, exchange);
    db_recover(session->db);

    locked->unexplained_timeouts = is_explained ? 0 : locked->unexplained_timeouts + has_timed_out;
    if (locked->unexplained_timeouts > MOST_UNEXPLAINED_TIMEOUTS)
        db_fail(session->db, "another transaction keeps one of its tables, or this node's row, "
                             "locked; pg_stat_activity shows which");
    exchange->has_more |= has_timed_out;
}
