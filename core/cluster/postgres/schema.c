/* Creates a cluster's tables, and brings older ones up to date. */

#include <inttypes.h>

#include "cluster/postgres/connection.h"

/* Entry n makes version n + 1 of version n. One that was released never changes.
 *
 * Times are nanoseconds since 1970 by the database's clock. A `scope` is empty, but for a job that
 * runs on all nodes: then it is a node's name. Whoever writes a job's runs has locked its row of
 * rota_jobs. */
static const char *const migrations[] = {
    "CREATE TABLE rota_cluster (version integer NOT NULL, id bigint NOT NULL);"
    "INSERT INTO rota_cluster VALUES (0, (random() * 9e18)::bigint);"
    "CREATE SEQUENCE rota_run_ids;"
    "CREATE SEQUENCE rota_stamps;"
    "CREATE FUNCTION rota_now() RETURNS bigint LANGUAGE sql"
    "  AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint * 1000';"

    /* `member` is the node's incarnation, new at each joining. `home` is the state folder and the
       boot, if there is one. */
    "CREATE TABLE rota_nodes ("
    "  name text PRIMARY KEY, member bigint NOT NULL, state text NOT NULL, home bigint,"
    "  joined bigint NOT NULL, seen bigint NOT NULL, lease bigint NOT NULL,"
    "  labels text NOT NULL, version text NOT NULL, file bigint NOT NULL,"
    "  backend integer, connected timestamptz);"
    "CREATE VIEW rota_members AS SELECT * FROM rota_nodes WHERE state IN ('up', 'stopping');"

    /* The jobs of each node's file. It `takes` those whose labels it has, into `pool`. */
    "CREATE TABLE rota_listings ("
    "  job text, node text, takes boolean NOT NULL, pool text,"
    "  boot bigint NOT NULL DEFAULT 0, startup bigint, PRIMARY KEY (job, node));"

    /* `file` is the one that the state belongs to, and `kept` counts the runs that have ended. */
    "CREATE TABLE rota_jobs ("
    "  name text, scope text, file bigint, next bigint,"
    "  schedule_digest bigint, cursor bigint, newest_slot bigint, every bigint, last_tick bigint,"
    "  started_stamp bigint, succeeded_stamp bigint, last_success bigint,"
    "  paused boolean, disabled boolean, failing boolean, retired boolean NOT NULL DEFAULT true,"
    "  is_behind boolean, skipped_run bigint NOT NULL DEFAULT 0, skipped_due bigint,"
    "  skipped_count bigint, checkpoint_run bigint, checkpoint_digest bigint,"
    "  checkpoint_holder bigint, kept bigint NOT NULL DEFAULT 0,"
    "  last_run bigint NOT NULL DEFAULT 0,"
    "  PRIMARY KEY (name, scope)) WITH (fillfactor = 50);"
    "CREATE TABLE rota_checkpoints ("
    "  job text, scope text, bytes bytea NOT NULL, PRIMARY KEY (job, scope));"

    /* A first attempt's `slot` is the claim on it. A run has ended once it is `closed`. One
     * that was lost with its node has `leftovers`: its `processes`, or empty text. */
    "CREATE TABLE rota_runs ("
    "  id bigint PRIMARY KEY, job text NOT NULL, scope text NOT NULL, slot bigint,"
    "  status smallint NOT NULL, cause smallint NOT NULL, attempt integer NOT NULL,"
    "  resumes integer NOT NULL, due bigint, started bigint, finished bigint,"
    "  count bigint NOT NULL, message text, node text, closed bigint, leftovers text,"
    "  successor bigint, successor_delay bigint, output bytea, output_end bigint)"
    "  WITH (fillfactor = 80);"
    "CREATE UNIQUE INDEX rota_claims ON rota_runs (job, scope, slot) WHERE slot IS NOT NULL;"
    "CREATE INDEX rota_runs_by_job ON rota_runs (job, id);"
    "CREATE INDEX rota_lost_runs ON rota_runs (node) WHERE leftovers IS NOT NULL;"

    /* The runs that have not ended. One that a node has taken has its incarnation, a fence and
     * a place in a pool. Only its own node can read its `processes`. */
    "CREATE TABLE rota_queue ("
    "  id bigint PRIMARY KEY, job text NOT NULL, scope text NOT NULL, place bigint NOT NULL,"
    "  takes_turn boolean NOT NULL, is_ready boolean NOT NULL, not_before bigint NOT NULL,"
    "  expiration bigint NOT NULL, pool text, member bigint, fence bigint, node text,"
    "  started bigint, verdict smallint NOT NULL, reason text, done bigint, total bigint,"
    "  processes text, output bytea, output_end bigint, failed_job text, failed_run bigint,"
    "  failed_status smallint, failed_message text, failed_output text);"
    "CREATE INDEX rota_queue_by_job ON rota_queue (job, scope);"

    /* Statuses 0 and 5 are running and interrupted. */
    "CREATE VIEW rota_history AS SELECT r.id, r.job, r.cause, r.attempt, r.resumes, r.due,"
    "  r.finished, r.count, r.message, r.closed, r.successor, r.successor_delay,"
    "  CASE WHEN q.id IS NULL THEN r.status"
    "    WHEN q.member IN (SELECT member FROM rota_members) THEN 0 ELSE 5 END AS status,"
    "  coalesce(r.started, q.started) AS started, coalesce(r.node, q.node) AS node,"
    "  coalesce(r.output, q.output) AS output, coalesce(r.output_end, q.output_end) AS output_end"
    "  FROM rota_runs r LEFT JOIN rota_queue q USING (id)"
    "  WHERE r.closed IS NOT NULL OR q.member IS NOT NULL",

    "ALTER TABLE rota_jobs ADD held_since bigint, ADD rewound_from bigint, ADD jitter bigint,"
    "  ADD untold bigint, ADD zone_resume bigint, ADD crashes bigint, ADD suspect bigint,"
    "  ADD gap_from bigint, ADD gap_until bigint, ADD handlers bigint, ADD has_cursor boolean,"
    "  ADD watcher_fails_until bigint, ADD last_event bigint, ADD paused_until bigint,"
    "  ADD expected_since bigint, ADD longest bigint, ADD longest_before bigint,"
    "  ADD hung_run bigint, ADD late boolean, ADD filter_digest bigint;"
    "UPDATE rota_jobs j SET longest ="
    "  (SELECT max(finished - started) FROM rota_runs WHERE job = j.name AND status = 1);"
    "UPDATE rota_jobs SET held_since = rota_now() WHERE paused OR disabled;"
    "UPDATE rota_jobs SET gap_until = held_since WHERE held_since IS NOT NULL;"

    "ALTER TABLE rota_runs ADD cpu bigint, ADD peak_memory bigint;"

    "ALTER TABLE rota_runs ADD run_values text;"
    "UPDATE rota_runs r SET run_values = json_build_object('about.job', failed_job,"
    "  'about.run', failed_run::text, 'about.status', (ARRAY['running', 'ok', 'failed',"
    "    'timeout', 'cancelled', 'interrupted', 'skipped', 'missed'])[failed_status + 1],"
    "  'about.message', failed_message, 'about.output', failed_output)"
    "  FROM rota_queue q WHERE q.id = r.id AND failed_job IS NOT NULL;"
    "ALTER TABLE rota_queue DROP failed_job, DROP failed_run, DROP failed_status,"
    "  DROP failed_message, DROP failed_output;"

    /* A job `is_pending` while it has work that no schedule times, such as a backfill, so that any
     * node goes on with it. */
    "ALTER TABLE rota_runs ADD results text, ADD slot_kind smallint, ADD ready bigint;"
    "UPDATE rota_runs r SET slot_kind = 1 FROM rota_queue q, rota_runs f"
    "  WHERE q.id = r.id AND f.id = q.place AND f.cause < 2;"
    "ALTER TABLE rota_jobs ADD chain text, ADD needs_review boolean, ADD is_pending boolean;"
    "UPDATE rota_jobs j SET chain = json_build_object('failed', json_build_object('id', id,"
    "  'job', job, 'status', status, 'due', due, 'slot_kind', 1)) FROM rota_runs r"
    "  WHERE id = last_run AND status <> 1"
    "  AND EXISTS (SELECT FROM rota_runs WHERE job = r.job AND due = r.due AND cause < 2);"
    "CREATE INDEX rota_pending_jobs ON rota_jobs (name) WHERE is_pending;"

    "ALTER TABLE rota_jobs ADD checkpoint_params bigint, ADD checkpoint_results text;"
    "ALTER TABLE rota_queue ADD checkpoint bytea, ADD checkpoint_digest bigint,"
    "  ADD checkpoint_results text;"

    /* The checkpoints of watchers. */
    "CREATE TABLE rota_cursors ("
    "  job text, scope text, digest bigint NOT NULL, bytes bytea NOT NULL,"
    "  PRIMARY KEY (job, scope));"

    "CREATE TABLE rota_keys ("
    "  digest text PRIMARY KEY, run bigint NOT NULL, due bigint NOT NULL, asked bigint NOT NULL,"
    "  arguments bigint NOT NULL);"
    "CREATE INDEX rota_keys_by_age ON rota_keys (asked);"

    /* Format 1 may have pruned any success before a job's oldest run. Its followers' runs, with the
     * cause 4, do not say which slots they were for. */
    "ALTER TABLE rota_jobs ADD pruned_to bigint;"
    "UPDATE rota_jobs j SET pruned_to = coalesce((SELECT"
    "  CASE WHEN attempt > 1 THEN coalesce(started, finished) ELSE due END - 1 FROM rota_runs"
    "  WHERE (job, scope) = (j.name, j.scope) AND closed IS NOT NULL"
    "  AND NOT EXISTS (SELECT FROM rota_runs WHERE job = j.name AND cause = 4)"
    "  ORDER BY id LIMIT 1), last_success) WHERE last_success > 0;"

    /* The jobs that a node finds locked by another transaction, as a JSON array of names. */
    "ALTER TABLE rota_nodes ADD locked_jobs json;"

    /* Calls to jobs that were locked or not loaded, from the `scope` of their caller. Of the kinds
     * from 2 to 4, one is as good as many. */
    "CREATE TABLE rota_deferred_calls ("
    "  id bigint PRIMARY KEY, job text NOT NULL, scope text NOT NULL, kind smallint NOT NULL,"
    "  caller text NOT NULL, run_values text, run text);"
    "CREATE UNIQUE INDEX rota_distinct_calls ON rota_deferred_calls (job, scope, kind, caller)"
    "  WHERE kind BETWEEN 2 AND 4;"

    /* The time of the age clock. */
    "ALTER TABLE rota_cluster ADD aged_to bigint;"
    "UPDATE rota_cluster SET aged_to ="
    "  coalesce((SELECT max(seen) FROM rota_nodes), rota_now());"

    /* A run that `outlives_lease` may go on while its node is lost, so the others keep its row
     * until `held_until`. */
    "ALTER TABLE rota_queue ADD outlives_lease boolean, ADD held_until bigint,"
    "  ADD awaits_others boolean;"
    "DROP VIEW rota_history;"

    /* Set when the daemon that had the run is gone, and another has joined under its name. */
    "ALTER TABLE rota_queue ADD last_alive bigint;"

    "CREATE INDEX rota_ready_by_time ON rota_queue (not_before) WHERE is_ready;"
    "CREATE INDEX rota_ready_by_expiration ON rota_queue (expiration, id) WHERE is_ready;"
    "CREATE INDEX rota_taken_runs ON rota_queue (member) WHERE member IS NOT NULL;"

    /* From here on, `kept` counts only the runs that are no failures. */
    "CREATE INDEX rota_ended_runs ON rota_runs (job, scope, (status IN (2, 3, 5, 7)), id)"
    "  WHERE closed IS NOT NULL;"
    "ALTER TABLE rota_jobs ADD kept_failures bigint NOT NULL DEFAULT 0;"
    "UPDATE rota_jobs j SET kept_failures = (SELECT count(*) FROM rota_runs WHERE job = j.name"
    "  AND scope = j.scope AND status IN (2, 3, 5, 7) AND closed IS NOT NULL);"
    "UPDATE rota_jobs SET kept = kept - kept_failures;",
};

enum { NEWEST_VERSION = G_N_ELEMENTS(migrations) };

/* Keeps this transaction to the first schema of the search path that has the tables, and is false
 * if none has. One that was created later may stand before it, as "$user" does by default. */
static bool enter_schema(DbConnection *db)
{
    g_auto(Answer) answer = connection_ask(
        db,
        "SELECT set_config('search_path', quote_ident(schemaname), true) FROM (SELECT schemaname"
        " FROM unnest(current_schemas(false)) WITH ORDINALITY AS path (schemaname, place)"
        " JOIN pg_tables USING (schemaname) WHERE tablename = 'rota_cluster'"
        " ORDER BY place LIMIT 1) AS first",
        NULL, 0);

    return answer_next(&answer);
}

/* A search path that has changed must not begin a second cluster. One that the URL gives may. */
static bool refuse_second_cluster(DbConnection *db)
{
    if (!connection_ask_number(
            db, "SELECT count(*) FROM pg_tables, pg_settings WHERE tablename = 'rota_cluster'"
                " AND tableowner = current_user AND name = 'search_path' AND source <> 'client'"))
        return false;
    db_fail(db, "it has rota's tables in a schema that is not on the search path; name that "
                "schema, or another for a second cluster, by options=-csearch_path%%3DNAME in "
                "cluster.url");
    return true;
}

static bool refuse_encoding(DbConnection *db)
{
    const char *encoding = PQparameterStatus(db->pg, "server_encoding");

    if (g_strcmp0(encoding, "UTF8") == 0)
        return false;
    db_fail(db, "its encoding is %s; create it with ENCODING 'UTF8'", encoding);
    return true;
}

bool schema_refuse_newer(DbConnection *db, int64_t version)
{
    if (version <= NEWEST_VERSION)
        return false;
    db_fail(db,
            "a newer rota has written it (format %" PRId64 ", and this one knows up to %d);"
            " upgrade this node",
            version, NEWEST_VERSION);
    return true;
}

/* An older node could not record its runs' outcomes in newer tables, and the work would be done
 * again. True if one has any. */
static bool refuse_older_runs(DbConnection *db)
{
    g_auto(Answer) answer =
        connection_ask(db,
                       "SELECT name FROM rota_members WHERE seen + lease >= rota_now()"
                       " AND member IN (SELECT member FROM rota_queue) ORDER BY name LIMIT 1",
                       NULL, 0);

    if (!answer_next(&answer))
        return false;
    db_fail(db,
            "its tables wait to be converted, as an older rota has runs going on node %s; let them "
            "end, or stop that node",
            answer_text(&answer));
    return true;
}

/* A node that takes a run locks its job's row, and only then reads the format. The first check
 * spares the older nodes the wait for a lock that would be of no use. */
static void exclude_older_nodes(DbConnection *db)
{
    if (refuse_older_runs(db))
        return;
    connection_run(db, "LOCK TABLE rota_jobs");
    refuse_older_runs(db);
}

uint64_t db_prepare(DbConnection *db, bool *is_unfit)
{
    *is_unfit = db->pg && refuse_encoding(db);

    /* The lock's key is "rota" in ASCII. It lets nodes start together. */
    connection_run(db, "BEGIN; SELECT pg_advisory_xact_lock(1919906913, 0)");

    bool exists = enter_schema(db);
    int64_t version = exists ? connection_ask_number(db, "SELECT version FROM rota_cluster") : 0;
    *is_unfit |= exists ? schema_refuse_newer(db, version) : refuse_second_cluster(db);
    if (exists && version < NEWEST_VERSION)
        exclude_older_nodes(db);
    for (; version < NEWEST_VERSION; version++) {
        connection_run(db, migrations[version]);
        connection_run(db, "UPDATE rota_cluster SET version = version + 1");
    }

    int64_t id = connection_ask_number(db, "SELECT id FROM rota_cluster");
    connection_run(db, "COMMIT");
    connection_run(db, "LISTEN rota; SET lock_timeout = '500ms'");
    return (uint64_t)id;
}
