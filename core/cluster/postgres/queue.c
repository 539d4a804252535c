/* The statements that search the queue of runs. */

#include "cluster/postgres/columns.h"

/* The runs that node $2 may take, now or later. The LIMIT has the server begin with the queue. */
#define READY_RUNS                                                                                 \
    " rota_queue q JOIN LATERAL (SELECT pool FROM rota_listings"                                   \
    "  WHERE job = q.job AND node = $2 AND takes LIMIT 1) l ON q.is_ready AND q.scope IN ('', $2)"

static Answer allow_sorting(Answer answer)
{
    connection_run(answer.db, "RESET enable_sort");
    return answer;
}

/* The queue changes too fast for the server's statistics, and it would read and sort all of it. */
#define ASK_BY_INDEX(db, ...)                                                                      \
    (connection_run(db, "SET enable_sort = off"), allow_sorting(ASK(db, __VA_ARGS__)))

static const char summary_sql[] =
    "WITH loads AS (SELECT member, (SELECT count(*) FROM rota_queue WHERE member = m.member)"
    "  FROM rota_members m WHERE state = 'up')"
    " SELECT now, r.*,"
    "  (SELECT not_before FROM" READY_RUNS " WHERE not_before > now ORDER BY 1 LIMIT 1),"
    "  (SELECT count(*) FROM loads),"
    "  (SELECT count FROM loads WHERE member = $1) > (SELECT min(count) FROM loads)"
    " FROM rota_now() AS now, LATERAL (SELECT count(*), min(not_before) FROM"
    "  (SELECT not_before FROM" READY_RUNS " WHERE not_before <= now ORDER BY 1 LIMIT $3) s) r";

QueueSummary db_summarize_queue(DbConnection *db, const NodeRow *node, int64_t most)
{
    g_auto(Answer) answer =
        ASK_BY_INDEX(db, summary_sql, NUMBER(node->incarnation), node->name, NUMBER(most));
    QueueSummary queue = { .next = ROTA_NEVER };

    if (!answer_next(&answer))
        return queue;
    queue.now = answer_number(&answer);
    queue.ready = answer_number(&answer);
    queue.oldest = answer_instant(&answer);
    queue.next = answer_instant(&answer);
    queue.nodes = answer_number(&answer);
    queue.is_busier = answer_truth(&answer);
    return queue;
}

bool db_has_ready_runs(DbConnection *db)
{
    return connection_ask_number(db, "SELECT 1 FROM rota_queue WHERE is_ready AND not_before <= "
                                     "(SELECT rota_now()) ORDER BY not_before LIMIT 1");
}

bool db_has_too_many_runs(DbConnection *db, const NodeRow *node, unsigned nodes)
{
    g_auto(Answer) answer =
        ASK(db,
            "SELECT count(*) FILTER (WHERE member = $1) > 1.25 * count(*) / $2::integer + 1"
            " FROM rota_queue WHERE member IS NOT NULL",
            NUMBER(node->incarnation), NUMBER(nodes));

    return answer_next(&answer) && answer_truth(&answer);
}

bool db_lock_pools(DbConnection *db, uint64_t cluster, bool waits)
{
    g_auto(Answer) answer = ASK(db,
                                waits ? "SELECT true FROM pg_advisory_xact_lock($1)"
                                      : "SELECT pg_try_advisory_xact_lock($1)",
                                NUMBER(cluster));

    return answer_next(&answer) && answer_truth(&answer);
}

void db_count_pools(DbConnection *db, GHashTable *places)
{
    g_auto(Answer) answer =
        connection_ask(db,
                       "SELECT pool, count(*) FROM rota_queue JOIN rota_members USING (member)"
                       " WHERE pool IS NOT NULL GROUP BY pool",
                       NULL, 0);

    while (answer_next(&answer)) {
        int64_t *free_places = g_hash_table_lookup(places, answer_text(&answer));

        if (free_places)
            *free_places -= answer_number(&answer);
    }
}

/* clang-format off */
static const char ready_sql[] =
    "SELECT q.id, q.job, l.pool FROM" READY_RUNS
    " JOIN rota_jobs j ON (j.name, j.scope) = (q.job, q.scope)"
    " WHERE q.not_before <= (SELECT rota_now()) AND q.job <> ALL(" TEXTS_OF("$6") ")"
    " AND (l.pool IS NULL OR l.pool <> ALL(" GIVEN_TEXTS "))"
    " AND ($4::bigint = 0 OR q.job NOT IN (SELECT job FROM rota_queue WHERE member = $4))"
    " AND (NOT $5 OR EXISTS (SELECT FROM rota_runs WHERE id = q.id"
    "   AND run_values::json ->> 'about.job' IS NOT NULL)"
    "  AND (q.scope <> '' OR NOT EXISTS ("
    "  SELECT FROM rota_listings o JOIN rota_members m ON m.name = o.node"
    "  WHERE o.job = q.job AND o.takes AND m.state = 'up')))"
    " ORDER BY q.expiration, q.id LIMIT $3 FOR UPDATE OF j, q SKIP LOCKED";
/* clang-format on */

void db_lock_ready_runs(DbConnection *db, const NodeRow *node, const ReadyFilter *filter,
                        DbReadyFunc func, gpointer data)
{
    g_autofree char *pools = names_to_json(filter->except_pools);
    g_autofree char *jobs = names_to_json(filter->except_jobs);
    g_auto(Answer) answer = ASK_BY_INDEX(db, ready_sql, pools, node->name, NUMBER(filter->limit),
                                         NUMBER(filter->only_other_jobs ? node->incarnation : 0),
                                         TRUTH(filter->only_handlers), jobs);

    while (answer_next(&answer)) {
        int64_t run = answer_number(&answer);
        const char *job = answer_text(&answer);

        func(run, job, answer_text(&answer), data);
    }
}

void db_read_assignments(DbConnection *db, const NodeRow *node, bool all, bool lost,
                         GArray *assignments)
{
    g_auto(Answer) answer =
        ASK(db,
            "SELECT id, job, fence, verdict, reason, processes FROM rota_queue"
            "  WHERE member = $1 AND ($2 OR verdict <> 0)"
            " UNION ALL SELECT id, job, CASE WHEN outlives_lease THEN fence END, 0,"
            "  NULL, processes FROM rota_queue"
            "  WHERE $3 AND node = $4 AND member <> $1"
            " UNION ALL SELECT id, job, 0, 0, NULL, leftovers FROM rota_runs"
            "  WHERE $3 AND node = $4 AND leftovers IS NOT NULL",
            NUMBER(node->incarnation), TRUTH(all), TRUTH(lost), node->name);

    while (answer_next(&answer)) {
        Assignment assignment = { .run = answer_number(&answer) };

        assignment.job = g_strdup(answer_text(&answer));
        assignment.fence = answer_number(&answer);
        assignment.verdict = read_status(&answer);
        assignment.reason = g_strdup(answer_text(&answer));
        assignment.processes = g_strdup(answer_text(&answer));
        g_array_append_val(assignments, assignment);
    }
}

GStrv db_find_pending(DbConnection *db, const NodeRow *node)
{
    return read_names(ASK(
        db,
        "SELECT DISTINCT job FROM rota_queue q JOIN rota_listings l USING (job)"
        " WHERE l.node = $1 AND q.member IS NOT NULL"
        " AND coalesce(held_until, 0) <= rota_now()"
        " AND q.member NOT IN (SELECT member FROM rota_members)"
        " UNION SELECT job FROM rota_queue q JOIN rota_listings l USING (job)"
        " JOIN rota_nodes n ON n.name = q.scope"
        " WHERE l.node = $1 AND q.member IS NULL AND n.state = 'lost'"
        " UNION SELECT job FROM rota_deferred_calls JOIN rota_listings USING (job) WHERE node = $1"
        " UNION SELECT job FROM rota_jobs JOIN rota_listings ON job = name"
        " WHERE is_pending AND node = $1",
        node->name));
}

/* The condition on a run is record_is_backlog(). A call of kind 5 that waits may tell the job at
 * the top of a failure, which has to come before its backfill ends. */
/* clang-format off */
static const char backlog_sql[] =
    "WITH j AS (SELECT * FROM rota_jobs WHERE name = ANY(" GIVEN_TEXTS ")"
    "  AND name <> ALL(" TEXTS_OF("$2") "))"
    " SELECT (SELECT count(*) FROM j WHERE needs_review)"
    " + (SELECT count(*) FROM rota_deferred_calls WHERE job = ANY(" GIVEN_TEXTS ") AND kind = 0"
    "  OR caller = ANY(" GIVEN_TEXTS ") AND kind = 5)"
    " + (SELECT count(*) FROM j JOIN rota_queue q ON (q.job, q.scope) = (j.name, j.scope)"
    "  JOIN rota_runs r USING (id) WHERE ($3 OR q.member IS NOT NULL OR NOT (paused OR disabled))"
    "  AND (slot_kind = 5 OR slot_kind >= 3 AND run_values::json ->> 'follows' IS NOT NULL"
    "   OR run_values::json ->> 'event' IS NOT NULL))";
/* clang-format on */

G_STATIC_ASSERT(SLOT_CAUGHT_UP == 3 && SLOT_BACKFILLED == 5 && JOB_CALL_ENDED_BELOW == 5);

unsigned db_count_backlog(DbConnection *db, const char *const *jobs, const char *const *except,
                          bool with_held)
{
    g_autofree char *names = names_to_json(jobs);
    g_autofree char *excepted = names_to_json(except);
    g_auto(Answer) answer = ASK(db, backlog_sql, names, excepted, TRUTH(with_held));

    return answer_next(&answer) ? (unsigned)answer_number(&answer) : 0;
}

/* The rows that cannot be locked just now. */
#define LOCKED_ROWS(table, job, condition)                                                         \
    "SELECT " job ", xmax::text::bigint FROM " table " WHERE " condition " AND ctid NOT IN"        \
    " (SELECT ctid FROM " table " WHERE " condition " FOR UPDATE SKIP LOCKED)"

#define IS_SUSPECT " = ANY(ARRAY(TABLE suspects))"

/* clang-format off */
static const char locked_sql[] =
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

void db_find_locked(DbConnection *db, const NodeRow *node, const char *const *jobs,
                    const char *const *more_jobs, bool also_waiting, DbLockFunc func, gpointer data)
{
    g_autofree char *names = names_to_json(jobs);
    g_autofree char *more_names = names_to_json(more_jobs);
    g_auto(Answer) answer = ASK(db, locked_sql, names, more_names, node->name, TRUTH(also_waiting));

    while (answer_next(&answer)) {
        const char *job = answer_text(&answer);

        func(job, answer_number(&answer), data);
    }
}

void db_notify_if_ready(DbConnection *db)
{
    connection_run(db, "SELECT pg_notify('rota', '') FROM rota_queue WHERE is_ready LIMIT 1");
}
