/* The statements about nodes, their leases and their lists of jobs. */

#include "cluster/postgres/columns.h"

#include "lib/base/digest.h"

#define LEAVE_TIMEOUT (2 * ROTA_SECOND)

RotaInstant db_now(DbConnection *db)
{
    return connection_ask_number(db, "SELECT rota_now()");
}

/* The runs that an earlier daemon left keep the time at which that one was last seen. */
static const char join_sql[] =
    "WITH joining AS ("
    " INSERT INTO rota_nodes AS n (name, member, state, home, joined, seen, lease, labels,"
    "  version, file)"
    " VALUES ($1, nextval('rota_stamps'), 'up', nullif($2::bigint, 0), rota_now(), rota_now(),"
    "  $3, $4, $5, $6)"
    " ON CONFLICT (name) DO UPDATE SET state = 'up', home = excluded.home,"
    "  joined = excluded.joined, seen = excluded.seen, lease = $3, labels = $4, version = $5,"
    "  file = $6, member = CASE WHEN n.home = excluded.home AND n.state IN ('up', 'stopping')"
    "   THEN n.member ELSE excluded.member END"
    " WHERE n.home = excluded.home OR n.state IN ('stopped', 'lost')"
    "  OR n.seen + n.lease < excluded.seen"
    " RETURNING member),"
    " earlier AS (SELECT member, seen FROM rota_nodes WHERE name = $1 AND $7),"
    " cut_off AS (UPDATE rota_queue SET last_alive = (SELECT seen FROM earlier) WHERE id IN"
    "  (SELECT id FROM rota_queue WHERE member = (SELECT member FROM earlier)"
    "   AND last_alive IS NULL AND EXISTS (SELECT FROM joining) FOR UPDATE SKIP LOCKED))"
    " SELECT member FROM joining";

int64_t db_join(DbConnection *db, const NodeRow *node, uint64_t file, bool is_new_daemon)
{
    g_autofree char *labels = g_strjoinv(",", node->labels);
    g_auto(Answer) answer = ASK(db, join_sql, node->name, NUMBER(node->home), NUMBER(node->lease),
                                labels, PACKAGE_VERSION, NUMBER(file), TRUTH(is_new_daemon));

    return answer_next(&answer) ? answer_number(&answer) : 0;
}

/* A database that was made anew may have given the incarnation to another node, so the name counts
 * too. The server's process is recorded for db_disconnect_expired(). */
bool db_check_in(DbConnection *db, const NodeRow *node, uint64_t file, bool is_stopping)
{
    g_auto(Answer) answer =
        ASK(db,
            "UPDATE rota_members SET state = $3, file = $4, connected = now(),"
            " backend = pg_backend_pid() WHERE member = $1 AND name = $2 RETURNING 1",
            NUMBER(node->incarnation), node->name, is_stopping ? "stopping" : "up", NUMBER(file));

    return answer_next(&answer);
}

bool db_renew(DbConnection *db, const char *node, int64_t incarnation)
{
    g_auto(Answer) answer = ASK(
        db, "UPDATE rota_members SET seen = rota_now() WHERE member = $1 AND name = $2 RETURNING 1",
        NUMBER(incarnation), node);

    return answer_next(&answer);
}

void db_leave(DbConnection *db, const NodeRow *node)
{
    db->timeout = LEAVE_TIMEOUT;
    TELL(db,
         "UPDATE rota_members SET state = 'stopped', seen = rota_now()"
         " WHERE member = $1 AND name = $2",
         NUMBER(node->incarnation), node->name);
}

void db_list_nodes(DbConnection *db, DbNodeFunc func, gpointer data)
{
    g_auto(Answer) answer = connection_ask(
        db, "SELECT c.version, member, name, file, state = 'up' FROM rota_cluster c, rota_members",
        NULL, 0);

    while (answer_next(&answer) && !schema_refuse_newer(db, answer_number(&answer))) {
        int64_t incarnation = answer_number(&answer);
        const char *name = answer_text(&answer);
        uint64_t file = (uint64_t)answer_number(&answer);

        func(name, incarnation, file, answer_truth(&answer), data);
    }
}

uint64_t db_digest_nodes(DbConnection *db)
{
    g_auto(Answer) answer = connection_ask(
        db, "SELECT concat_ws(' ', member, state, file, connected) FROM rota_nodes ORDER BY member",
        NULL, 0);
    uint64_t digest = ROTA_DIGEST_START;

    while (answer_next(&answer))
        digest = rota_digest_text(digest, answer_text(&answer));
    return digest;
}

/* The statement may be long on its way, so it checks again that this node's own lease is fresh. */
GStrv db_expire_leases(DbConnection *db, const NodeRow *node)
{
    return read_names(
        ASK(db,
            "UPDATE rota_nodes SET state = 'lost' WHERE member IN (SELECT member FROM rota_members"
            "  WHERE seen + lease < rota_now() AND member <> $1 FOR UPDATE SKIP LOCKED)"
            " AND (SELECT seen + lease / 2 FROM rota_members WHERE member = $1) > rota_now()"
            " RETURNING name",
            NUMBER(node->incarnation)));
}

bool db_is_reachable(DbConnection *db, int64_t incarnation)
{
    g_auto(Answer) answer =
        ASK(db,
            "SELECT 1 FROM rota_members WHERE member = $1 AND seen + lease / 3 > rota_now()"
            " AND backend IN (SELECT pid FROM pg_stat_activity)",
            NUMBER(incarnation));

    return answer_next(&answer);
}

bool db_is_lost(DbConnection *db, const char *node)
{
    g_auto(Answer) answer =
        ASK(db, "SELECT 1 FROM rota_nodes WHERE name = $1 AND state = 'lost'", node);

    return answer_next(&answer);
}

/* A node that froze while the server was sending to it is not idle, so no timeout of the server's
 * takes its locks away. */
void db_disconnect_expired(DbConnection *db, int64_t incarnation)
{
    TELL(db,
         "SELECT pg_terminate_backend(a.pid) FROM rota_nodes n"
         " JOIN pg_stat_activity a ON a.pid = n.backend AND a.backend_start <= n.connected"
         " WHERE n.member <> $1 AND n.seen + n.lease < rota_now()"
         " AND a.usename = current_user AND a.state <> 'idle'",
         NUMBER(incarnation));
}

static const char list_jobs_sql[] =
    "WITH n AS (SELECT * FROM json_to_recordset($1) n(job text, takes bool, pool text,"
    "  for_all bool)),"
    " unlisted AS (DELETE FROM rota_listings WHERE node = $2 AND job = ANY(ARRAY("
    "  SELECT job FROM rota_listings WHERE node = $2 EXCEPT SELECT job FROM n))),"
    " listed AS (INSERT INTO rota_listings (job, node, takes, pool)"
    "  SELECT job, $2, takes, pool FROM n EXCEPT SELECT job, node, takes, pool FROM rota_listings"
    "   WHERE node = $2"
    "  ON CONFLICT (job, node) DO UPDATE SET takes = excluded.takes, pool = excluded.pool)"
    " INSERT INTO rota_jobs (name, scope)"
    " SELECT job, '' FROM n UNION ALL SELECT job, $2 FROM n WHERE for_all AND takes"
    " EXCEPT SELECT name, scope FROM rota_jobs ORDER BY 1, 2 ON CONFLICT DO NOTHING";

void db_list_jobs(DbConnection *db, const NodeRow *node, const Config *config)
{
    const char *const *labels = (const char *const *)node->labels;
    Json *rows = json_begin_array();

    for (size_t i = 0; i < config->job_count; i++) {
        const Policy *policy = &config->jobs[i].policy;

        json_open_object(rows, NULL);
        json_put_text(rows, "job", config->jobs[i].name);
        json_put_truth(rows, "takes", placement_allows(&policy->nodes, labels));
        json_put_text(rows, "pool", policy->pool ? policy->pool->name : NULL);
        json_put_truth(rows, "for_all", policy->nodes.all);
        json_close_object(rows);
    }

    g_autofree char *text = json_finish(rows);
    TELL(db, list_jobs_sql, text, node->name);
}

GStrv db_find_jobs_of_gone_files(DbConnection *db, const NodeRow *node)
{
    return read_names(ASK(db,
                          "SELECT DISTINCT name FROM rota_jobs WHERE scope IN ('', $1)"
                          " AND file NOT IN (SELECT file FROM rota_members WHERE state = 'up')",
                          node->name));
}

bool db_publish_locked(DbConnection *db, const NodeRow *node, const char *const *jobs)
{
    g_autofree char *names = names_to_json(jobs);
    g_auto(Answer) answer =
        ASK(db,
            "UPDATE rota_nodes SET locked_jobs = $1 WHERE name = (SELECT name FROM rota_nodes"
            " WHERE member = $2 FOR UPDATE SKIP LOCKED) RETURNING 1",
            names, NUMBER(node->incarnation));

    return answer_next(&answer);
}
