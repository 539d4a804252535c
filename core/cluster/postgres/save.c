/* The statements that write what a transaction has changed, one for each table. */

#include "cluster/postgres/columns.h"

#define JOB_COLUMNS                                                                                \
    "is_behind, skipped_run, skipped_due, skipped_count, checkpoint_run, checkpoint_digest,"       \
    " checkpoint_holder, kept, kept_failures, last_run, file, next, chain, needs_review,"          \
    " is_pending, checkpoint_params, checkpoint_results"

#define QUEUE_COLUMNS                                                                              \
    "is_ready, not_before, expiration, member, fence, node, started, verdict, reason, done,"       \
    " total, output_end, outlives_lease, held_until, awaits_others"

#define OUTCOME_COLUMNS "closed, leftovers, successor, successor_delay, output, output_end"

/* A run whose slot is already claimed gets no row here, and so none in the queue. */
#define CLAIM                                                                                      \
    "INSERT INTO rota_runs SELECT * FROM json_populate_recordset(NULL::rota_runs, $1) ON "         \
    "CONFLICT DO NOTHING"

#define SURPLUS_RUNS                                                                               \
    "SELECT r.id FROM json_populate_recordset(NULL::rota_jobs, $1) n,"                             \
    " LATERAL (VALUES (false, n.kept), (true, n.kept_failures)) AS s (is_failure, surplus),"       \
    " LATERAL (SELECT id FROM rota_runs WHERE job = n.name AND scope = n.scope"                    \
    "  AND " IS_FAILURE " = is_failure AND closed IS NOT NULL"                                     \
    "  AND id NOT IN (n.last_run, n.skipped_run) ORDER BY id LIMIT greatest(surplus, 0)) r"

/* In the order that they are sent in. */
typedef enum {
    WRITE_JOBS,
    WRITE_LISTINGS,
    WRITE_CHECKPOINTS,
    WRITE_RELEASES,
    WRITE_CLAIMS,
    WRITE_CLAIMED_RUNS,
    WRITE_RUNS,
    WRITE_VALUES,
    WRITE_OUTCOMES,
    WRITE_PRUNINGS,
    WRITE_COUNT
} SaveStatement;

static const char *const statements[WRITE_COUNT] = {
    [WRITE_JOBS] = ("UPDATE rota_jobs j SET {shared_state:% = n.%}, (" JOB_COLUMNS ")"
                    " = (SELECT " JOB_COLUMNS " FROM (SELECT n.*) s)"
                    " FROM json_populate_recordset(NULL::rota_jobs, $1) n"
                    " WHERE (j.name, j.scope) = (n.name, n.scope)"),

    [WRITE_LISTINGS] = "UPDATE rota_listings l SET boot = n.boot, startup = n.startup"
                       " FROM json_populate_recordset(NULL::rota_listings, $1) n"
                       " WHERE (l.job, l.node) = (n.job, n.node)",

    [WRITE_CHECKPOINTS] =
        "WITH n AS (SELECT * FROM json_populate_recordset(NULL::rota_checkpoints, $1)),"
        " discarded AS (DELETE FROM rota_checkpoints"
        "  WHERE (job, scope) IN (SELECT job, scope FROM n WHERE bytes IS NULL))"
        " INSERT INTO rota_checkpoints SELECT * FROM n WHERE bytes IS NOT NULL"
        " ON CONFLICT (job, scope) DO UPDATE SET bytes = excluded.bytes",

    /* When the clock has gone back, the slots ahead of it may come again. */
    [WRITE_RELEASES] = "UPDATE rota_runs r SET slot = NULL"
                       " FROM json_populate_recordset(NULL::rota_runs, $1) n"
                       " WHERE (r.job, r.scope) = (n.job, n.scope) AND r.slot > n.slot",

    [WRITE_CLAIMS] = CLAIM,

    [WRITE_CLAIMED_RUNS] =
        "INSERT INTO rota_queue SELECT * FROM json_populate_recordset(NULL::rota_queue, $1)",

    /* A run stays in the pool that it was taken into, whatever a later writer's file says. */
    [WRITE_RUNS] =
        "INSERT INTO rota_queue AS q"
        " SELECT * FROM json_populate_recordset(NULL::rota_queue, $1) n"
        " WHERE EXISTS (SELECT FROM rota_runs WHERE id = n.id)"
        " ON CONFLICT (id) DO UPDATE"
        " SET (" QUEUE_COLUMNS ") = (SELECT " QUEUE_COLUMNS " FROM (SELECT excluded.*) s),"
        "  pool = CASE WHEN excluded.fence = q.fence THEN q.pool ELSE excluded.pool END,"
        "  processes = coalesce(excluded.processes, q.processes),"
        "  checkpoint = coalesce(excluded.checkpoint, q.checkpoint),"
        "  checkpoint_digest = coalesce(excluded.checkpoint_digest, q.checkpoint_digest),"
        "  checkpoint_results = CASE WHEN excluded.checkpoint IS NULL THEN q.checkpoint_results"
        "   ELSE excluded.checkpoint_results END,"
        "  output = coalesce(excluded.output, q.output)",

    [WRITE_VALUES] = "UPDATE rota_runs r SET run_values = n.run_values, results = n.results"
                     " FROM json_populate_recordset(NULL::rota_runs, $1) n WHERE r.id = n.id",

    [WRITE_OUTCOMES] =
        "WITH n AS (SELECT * FROM json_populate_recordset(NULL::rota_runs, $1)),"
        " unqueued AS (DELETE FROM rota_queue WHERE id = ANY(ARRAY(SELECT id FROM n)))"
        " INSERT INTO rota_runs SELECT * FROM n ON CONFLICT (id) DO UPDATE"
        " SET {outcome:% = excluded.%}, (" OUTCOME_COLUMNS ") = (SELECT " OUTCOME_COLUMNS
        " FROM (SELECT excluded.*) s)",

    /* Here `kept` and `kept_failures` are how many runs have to go. */
    [WRITE_PRUNINGS] = "WITH gone AS (" DELETE_RUNS(SURPLUS_RUNS) COUNT_OFF_GONE,
};

/* Begins a row that is about a job in one scope. `column` takes its name. */
static Json *open_about(Json *rows, const char *column, const JobRow *job)
{
    json_open_object(rows, NULL);
    if (column)
        json_put_text(rows, column, job->base.name);
    json_put_text(rows, "scope", job->scope);
    return rows;
}

/* Most numbers are 0, which a column that is left out reads as too. The server's time goes by the
 * columns that it is sent. */
static void put_unless_zero(Json *row, const char *column, int64_t number)
{
    if (number)
        json_put_number(row, column, number);
}

/* The counts are of the runs above `limit`. */
static void put_counts(Json *row, const JobRow *job, int64_t limit)
{
    const RotaRecord *skipped = job->base.skipped;

    json_put_number(row, "kept", job->kept[false] - limit);
    json_put_number(row, "kept_failures", job->kept[true] - limit);
    json_put_number(row, "last_run", job->last_run);
    json_put_number(row, "skipped_run", skipped ? skipped->id : 0);
    if (skipped) {
        put_instant(row, "skipped_due", skipped->due);
        json_put_number(row, "skipped_count", skipped->count);
    }
}

static void put_chain(Json *row, const ChainState *chain)
{
    g_autofree char *text = chain_to_json(chain);

    if (!text)
        return;
    json_put_text(row, "chain", text);
    json_put_truth(row, "needs_review", chain->needs_review);
}

static void put_state(Json *row, const JobState *state)
{
    FOR_EACH_FIELD (field, FIELDS_SHARED_STATE) {
        int64_t number = field_get(field, state).number;

        if (field->type == FIELD_TRUTH)
            json_put_truth(row, field->name, number);
        else
            put_unless_zero(row, field->name, number);
    }
}

static void put_job(Json *rows, const JobRow *job)
{
    const Job *base = &job->base;
    Json *row = open_about(rows, "name", job);

    put_state(row, &base->state);
    put_counts(row, job, 0);
    put_chain(row, base->chain);
    json_put_truth(row, "is_pending", job->is_pending);
    json_put_truth(row, "is_behind", base->is_behind);
    put_unless_zero(row, "checkpoint_holder", base->checkpoint_holder);
    if (base->checkpoint.bytes) {
        json_put_number(row, "checkpoint_run", base->checkpoint.run);
        json_put_number(row, "checkpoint_digest", (int64_t)base->checkpoint.work_digest);
        json_put_number(row, "checkpoint_params", (int64_t)base->checkpoint.params_digest);
        json_put_text(row, "checkpoint_results", values_json(base->checkpoint.results));
    }
    json_put_number(row, "file", (int64_t)job->file);
    put_instant(row, "next", job->next);
    json_close_object(row);
}

static void put_listing(Json *rows, const char *node, const JobRow *job)
{
    Json *row = open_about(rows, "job", job);

    json_put_text(row, "node", node);
    json_put_number(row, "boot", (int64_t)job->base.state.boot);
    put_instant(row, "startup", job->base.startup);
    json_close_object(row);
}

static void gather_job(Json **writes, const char *node, const JobRow *job, int64_t limit)
{
    const Job *base = &job->base;

    if (job->has_changed)
        put_job(writes[WRITE_JOBS], job);
    if (job->is_own && (base->startup != job->read_startup || base->state.boot != job->read_boot))
        put_listing(writes[WRITE_LISTINGS], node, job);
    if (job->has_new_checkpoint) {
        put_bytes(open_about(writes[WRITE_CHECKPOINTS], "job", job), "bytes",
                  base->checkpoint.bytes);
        json_close_object(writes[WRITE_CHECKPOINTS]);
    }
    if (base->state.cursor < job->read_cursor) {
        put_instant(open_about(writes[WRITE_RELEASES], "job", job), "slot", base->state.cursor);
        json_close_object(writes[WRITE_RELEASES]);
    }
    if (job->has_changed && MAX(job->kept[false], job->kept[true]) > limit) {
        put_counts(open_about(writes[WRITE_PRUNINGS], "name", job), job, limit);
        json_close_object(writes[WRITE_PRUNINGS]);
    }
}

static void put_claim(Json *rows, const RunRow *run)
{
    const RotaRecord *record = &run->base.record;
    Json *row = open_about(rows, NULL, (const JobRow *)run->base.job);

    fields_put_json(row, FIELDS_RUN, record);
    if (record->cause == ROTA_CAUSE_SCHEDULE || record->cause == ROTA_CAUSE_CATCH_UP)
        put_instant(row, "slot", record->due);
    json_close_object(row);
}

void db_claim(DbConnection *db, const GPtrArray *runs, Rows *rows)
{
    Json *claims = json_begin_array();

    for (unsigned i = 0; i < runs->len; i++)
        put_claim(claims, runs->pdata[i]);

    g_autofree char *text = json_finish(claims);
    g_auto(Answer) answer = ASK(db, CLAIM " RETURNING id", text);
    while (answer_next(&answer))
        rows_find_run(rows, answer_number(&answer))->is_claimed = true;
}

static void put_assignment(Json *row, const RunRow *run)
{
    json_put_number(row, "member", run->incarnation);
    json_put_number(row, "fence", run->fence);
    json_put_text(row, "node", run->node);
    put_instant(row, "started", run->base.record.started);
    json_put_text(row, "pool", run->pool);
    json_put_text(row, "processes", run->processes);
    json_put_text(row, "reason", run->base.reason);
    put_unless_zero(row, "done", run->progress.done);
    put_unless_zero(row, "total", run->progress.total);
    json_put_number(row, "output_end", run->progress.output_end);
    put_bytes(row, "output", run->progress.output);
    json_put_truth(row, "outlives_lease", run->outlives_lease);
    put_unless_zero(row, "held_until", run->held_until);
}

static void put_run(Json *rows, const RunRow *run)
{
    Json *row = open_about(rows, "job", (const JobRow *)run->base.job);

    json_put_number(row, "id", run->base.record.id);
    json_put_number(row, "place", run->place);
    json_put_truth(row, "takes_turn", run->base.takes_turn);
    json_put_truth(row, "awaits_others", run->base.awaits_others);
    json_put_truth(row, "is_ready", run->is_ready);
    json_put_number(row, "not_before", run->not_before);
    json_put_number(row, "expiration", run->expiration);
    json_put_number(row, "verdict", run->base.verdict);
    if (run->has_new_checkpoint) {
        put_bytes(row, "checkpoint", run->base.checkpoint.bytes);
        json_put_number(row, "checkpoint_digest", (int64_t)run->base.checkpoint.work_digest);
        json_put_text(row, "checkpoint_results", values_json(run->base.checkpoint.results));
    }
    if (run->incarnation)
        put_assignment(row, run);
    json_close_object(row);
}

static void put_values(Json *rows, const RotaRecord *record)
{
    json_open_object(rows, NULL);
    json_put_number(rows, "id", record->id);
    json_put_text(rows, "run_values", values_json(record->values));
    json_put_text(rows, "results", values_json(record->results));
    json_close_object(rows);
}

static void gather_run(Json **writes, const RunRow *run)
{
    if (run->is_new && !run->is_claimed)
        put_claim(writes[WRITE_CLAIMS], run);
    if (run->has_changed)
        put_run(writes[run->is_claimed ? WRITE_CLAIMED_RUNS : WRITE_RUNS], run);
    if (run->has_new_values)
        put_values(writes[WRITE_VALUES], &run->base.record);
}

static void put_outcome(Json *rows, const EndedRun *ended, RotaInstant now)
{
    const Outcome *outcome = &ended->outcome;
    Json *row = open_about(rows, NULL, ended->job);

    fields_put_json(row, FIELDS_RUN, outcome->record);
    put_instant(row, "closed", now);
    json_put_text(row, "leftovers", ended->leftovers);
    json_put_number(row, "successor", outcome->successor);
    json_put_number(row, "successor_delay", outcome->successor_delay);
    json_put_number(row, "output_end", outcome->progress.output_end);
    put_bytes(row, "output", outcome->progress.output);
    json_close_object(row);
}

static bool send_rows(DbConnection *db, Json **writes, SaveStatement write)
{
    bool has_rows = !json_is_empty(writes[write]);

    connection_write(db, statements[write], writes[write]);
    return has_rows;
}

/* A record of skipped slots may have grown twice, and one statement can write it only once. A lost
 * node's runs may have more output than one statement can hold, so some are sent ahead. */
static void gather_outcomes(DbConnection *db, Json **writes, const Rows *rows)
{
    g_autoptr(GHashTable) written = g_hash_table_new(g_int64_hash, g_int64_equal);
    size_t weight = 0;

    for (unsigned i = rows->ended->len; i-- > 0;) {
        const EndedRun *ended = &g_array_index(rows->ended, EndedRun, i);
        const Outcome *outcome = &ended->outcome;

        if (!g_hash_table_add(written, &outcome->record->id))
            continue;
        if (weight > MOST_BYTES_AT_ONCE) {
            send_rows(db, writes, WRITE_OUTCOMES);
            writes[WRITE_OUTCOMES] = json_begin_array();
            weight = 0;
        }
        put_outcome(writes[WRITE_OUTCOMES], ended, rows->now);
        weight += outcome->progress.output ? g_bytes_get_size(outcome->progress.output) : 0;
    }
}

bool db_save(DbConnection *db, const NodeRow *node, const Rows *rows, int64_t history_runs)
{
    Json *writes[WRITE_COUNT];
    bool has_written = false;

    for (SaveStatement write = 0; write < WRITE_COUNT; write++)
        writes[write] = json_begin_array();
    for (unsigned i = 0; i < rows->jobs->len; i++) {
        const JobRow *job = rows->jobs->pdata[i];

        gather_job(writes, node->name, job, history_runs);
        for (const GList *link = job->base.runs.head; link; link = link->next)
            gather_run(writes, link->data);
    }
    gather_outcomes(db, writes, rows);
    for (SaveStatement write = 0; write < WRITE_COUNT; write++)
        has_written |= send_rows(db, writes, write);
    return has_written;
}

void db_defer_call(DbConnection *db, int64_t stamp, const char *job, const char *scope,
                   const JobCall *call)
{
    Json *row = json_begin_array();
    g_autofree char *run = call->run ? record_to_json(call->run) : NULL;

    json_open_object(row, NULL);
    json_put_text(row, "run", run);
    json_put_number(row, "id", stamp);
    json_put_text(row, "job", job);
    json_put_text(row, "scope", scope);
    json_put_number(row, "kind", call->kind);
    json_put_text(row, "caller", call->caller);
    json_put_text(row, "run_values", values_json(call->values));
    json_close_object(row);
    connection_write(
        db,
        "INSERT INTO rota_deferred_calls SELECT * FROM"
        " json_populate_recordset(NULL::rota_deferred_calls, $1) ON CONFLICT DO NOTHING",
        row);
}

void db_save_key(DbConnection *db, const UsedKey *key)
{
    TELL(db,
         "INSERT INTO rota_keys VALUES ($1, $2, $3, $4, $5)"
         " ON CONFLICT (digest) DO UPDATE SET run = $2, due = $3, asked = $4, arguments = $5",
         key->digest.text, NUMBER(key->run), NUMBER(key->due), NUMBER(key->asked),
         NUMBER((int64_t)key->arguments));
}

void db_save_cursor(DbConnection *db, const JobRow *job, const Checkpoint *cursor)
{
    Json *row = open_about(json_begin_array(), "job", job);

    json_put_number(row, "digest", (int64_t)cursor->work_digest);
    put_bytes(row, "bytes", cursor->bytes);
    json_close_object(row);
    connection_write(db,
                     "INSERT INTO rota_cursors"
                     " SELECT * FROM json_populate_recordset(NULL::rota_cursors, $1)"
                     " ON CONFLICT (job, scope)"
                     " DO UPDATE SET digest = excluded.digest, bytes = excluded.bytes",
                     row);
}

void db_end(DbConnection *db, bool commits, bool notifies)
{
    if (commits)
        connection_run(db, notifies ? "NOTIFY rota; COMMIT" : "COMMIT");
    else
        connection_run(db, notifies ? "ROLLBACK; NOTIFY rota" : "ROLLBACK");
}
