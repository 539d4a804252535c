/* Writes what has changed in the books, a statement for each table. */

#include "cluster/postgres/transaction.h"
#include "lib/base/time.h"
#include "lib/sched/host.h"

#define ENTRY_COLUMNS                                                                              \
    "is_behind, skipped_run, skipped_due, skipped_count, checkpoint_run, checkpoint_digest,"       \
    " checkpoint_holder, kept, kept_failures, last_run, file, next, " STATE_COLUMNS

#define ROW_COLUMNS                                                                                \
    "is_ready, not_before, expiration, member, fence, node, started, verdict, reason, done,"       \
    " total, output_end, outlives_lease, held_until"

#define OUTCOME_COLUMNS                                                                            \
    "status, started, finished, count, message, node, closed, leftovers, successor,"               \
    " successor_delay, output, output_end"

#define SURPLUS_RUNS                                                                               \
    "SELECT r.id FROM json_populate_recordset(NULL::rota_jobs, $1) n,"                             \
    " LATERAL (VALUES (false, n.kept), (true, n.kept_failures)) AS s (is_failure, surplus),"       \
    " LATERAL (SELECT id FROM rota_runs WHERE job = n.name AND scope = n.scope"                    \
    "  AND " IS_FAILURE " = is_failure AND closed IS NOT NULL"                                     \
    "  AND id NOT IN (n.last_run, n.skipped_run) ORDER BY id LIMIT greatest(surplus, 0)) r"

/* In the order that they are sent in. */
typedef enum {
    WRITE_ENTRIES,
    WRITE_LISTINGS,
    WRITE_CHECKPOINTS,
    WRITE_RELEASES,
    WRITE_CLAIMS,
    WRITE_ROWS,
    WRITE_OUTCOMES,
    WRITE_PRUNINGS,
    WRITE_COUNT
} Write;

static const char *const statements[WRITE_COUNT] = {
    [WRITE_ENTRIES] = ("UPDATE rota_jobs j SET (" ENTRY_COLUMNS ")"
                       " = (SELECT " ENTRY_COLUMNS " FROM (SELECT n.*) s)"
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

    /* A run whose slot is already claimed gets no row here, and so none in the queue. */
    [WRITE_CLAIMS] = "INSERT INTO rota_runs"
                     " SELECT * FROM json_populate_recordset(NULL::rota_runs, $1)"
                     " ON CONFLICT DO NOTHING",

    /* A run stays in the pool that it was taken into, whatever a later writer's file says. */
    [WRITE_ROWS] = "INSERT INTO rota_queue AS q"
                   " SELECT * FROM json_populate_recordset(NULL::rota_queue, $1) n"
                   " WHERE EXISTS (SELECT FROM rota_runs WHERE id = n.id)"
                   " ON CONFLICT (id) DO UPDATE"
                   " SET (" ROW_COLUMNS ") = (SELECT " ROW_COLUMNS " FROM (SELECT excluded.*) s),"
                   "  pool = CASE WHEN excluded.fence = q.fence THEN q.pool ELSE excluded.pool END,"
                   "  processes = coalesce(excluded.processes, q.processes),"
                   "  output = coalesce(excluded.output, q.output)",

    [WRITE_OUTCOMES] =
        "WITH n AS (SELECT * FROM json_populate_recordset(NULL::rota_runs, $1)),"
        " unqueued AS (DELETE FROM rota_queue WHERE id = ANY(ARRAY(SELECT id FROM n)))"
        " INSERT INTO rota_runs SELECT * FROM n ON CONFLICT (id) DO UPDATE"
        " SET (" OUTCOME_COLUMNS ") = (SELECT " OUTCOME_COLUMNS " FROM (SELECT excluded.*) s)",

    /* Here `kept` and `kept_failures` are how many runs have to go. */
    [WRITE_PRUNINGS] = "WITH gone AS (" DELETE_RUNS(SURPLUS_RUNS) COUNT_OFF_GONE,
};

/* Begins a row that is about an account. `column` takes its name. */
static Json *open_about(Json *rows, const char *column, const JobRow *entry)
{
    json_open_object(rows, NULL);
    if (column)
        json_put_text(rows, column, entry->job.name);
    json_put_text(rows, "scope", entry->scope);
    return rows;
}

/* The counts are of the runs above `limit`. */
static void put_tally(Json *row, const JobRow *entry, int64_t limit)
{
    const RotaRecord *skipped = entry->job.skipped;

    json_put_number(row, "kept", entry->kept[false] - limit);
    json_put_number(row, "kept_failures", entry->kept[true] - limit);
    json_put_number(row, "last_run", entry->last_run);
    json_put_number(row, "skipped_run", skipped ? skipped->id : 0);
    if (skipped) {
        put_instant(row, "skipped_due", skipped->due);
        json_put_number(row, "skipped_count", skipped->count);
    }
}

/* A node whose file differs cannot read the marks. */
static RotaInstant next_of(const Rules *rules, const JobRow *entry)
{
    const Job *job = &entry->job;

    if (rules->follows_spec(job))
        return rules->next(job);
    return job->state.paused || job->state.retired ? ROTA_NEVER : entry->next;
}

static void put_entry(Json *rows, const Transaction *transaction, const JobRow *entry)
{
    const Job *job = &entry->job;
    Json *row = open_about(rows, "name", entry);

    put_state(row, &job->state);
    put_tally(row, entry, 0);
    json_put_truth(row, "is_behind", job->is_behind);
    json_put_number(row, "checkpoint_holder", job->checkpoint_holder);
    if (job->checkpoint.bytes) {
        json_put_number(row, "checkpoint_run", job->checkpoint.run);
        json_put_number(row, "checkpoint_digest", (int64_t)job->checkpoint.work_digest);
    }
    json_put_number(row, "file", (int64_t)entry->file);
    put_instant(row, "next", next_of(transaction->exchange->rules, entry));
    json_close_object(row);
}

static void put_listing(Json *rows, const Transaction *transaction, const JobRow *entry)
{
    Json *row = open_about(rows, "job", entry);

    json_put_text(row, "node", transaction->session->node);
    json_put_number(row, "boot", (int64_t)entry->job.state.boot);
    put_instant(row, "startup", entry->job.startup);
    json_close_object(row);
}

static void gather_entry(Json **writes, const Transaction *transaction, const JobRow *entry)
{
    const Job *job = &entry->job;
    int64_t limit = transaction->exchange->config->history.runs;

    if (entry->has_changed)
        put_entry(writes[WRITE_ENTRIES], transaction, entry);
    if (entry->is_own &&
        (job->startup != entry->read_startup || job->state.boot != entry->read_boot))
        put_listing(writes[WRITE_LISTINGS], transaction, entry);
    if (entry->has_new_checkpoint) {
        put_bytes(open_about(writes[WRITE_CHECKPOINTS], "job", entry), "bytes",
                  job->checkpoint.bytes);
        json_close_object(writes[WRITE_CHECKPOINTS]);
    }
    if (job->state.cursor < entry->read_cursor) {
        put_instant(open_about(writes[WRITE_RELEASES], "job", entry), "slot", job->state.cursor);
        json_close_object(writes[WRITE_RELEASES]);
    }
    if (entry->has_changed && MAX(entry->kept[false], entry->kept[true]) > limit) {
        put_tally(open_about(writes[WRITE_PRUNINGS], "name", entry), entry, limit);
        json_close_object(writes[WRITE_PRUNINGS]);
    }
}

static void put_claim(Json *rows, const RunRow *run)
{
    const RotaRecord *record = &run->base.record;
    Json *row = open_about(rows, NULL, (const JobRow *)run->base.job);

    put_record(row, record);
    if (record->cause == ROTA_CAUSE_SCHEDULE || record->cause == ROTA_CAUSE_CATCH_UP)
        put_instant(row, "slot", record->due);
    json_close_object(row);
}

static void put_holder(Json *row, const RunRow *run)
{
    json_put_number(row, "member", run->incarnation);
    json_put_number(row, "fence", run->fence);
    json_put_text(row, "node", run->node);
    put_instant(row, "started", run->base.record.started);
    json_put_text(row, "pool", run->pool);
    json_put_text(row, "processes", run->processes);
    json_put_text(row, "reason", run->base.reason);
    json_put_number(row, "done", run->progress.done);
    json_put_number(row, "total", run->progress.total);
    json_put_number(row, "output_end", run->progress.output_end);
    put_bytes(row, "output", run->progress.output);
    json_put_truth(row, "outlives_lease", run->outlives_lease);
    json_put_number(row, "held_until", run->held_until);
}

static void put_row(Json *rows, const RunRow *run, bool is_ready)
{
    const Policy *policy = &run->base.job->spec->policy;
    Json *row = open_about(rows, "job", (const JobRow *)run->base.job);
    RotaDuration timeout = rota_priority_timeout(policy->priority);

    json_put_number(row, "id", run->base.record.id);
    json_put_number(row, "place", run->place);
    json_put_truth(row, "takes_turn", run->base.takes_turn);
    json_put_truth(row, "is_ready", is_ready);
    json_put_number(row, "not_before", run->not_before);
    json_put_number(row, "expiration", rota_time_add(run->not_before, timeout));
    json_put_number(row, "verdict", run->base.verdict);
    if (run->incarnation)
        put_holder(row, run);
    if (run->is_new && run->base.record.values)
        put_failure(row, run->base.record.values);
    json_close_object(row);
}

static void gather_row(Json **writes, Transaction *transaction, const RunRow *row)
{
    const Run *run = &row->base;
    bool is_ready = !row->incarnation && run_has_its_turn(run) &&
                    !job_state_holds(&run->job->state, &run->record);

    if (row->is_new)
        put_claim(writes[WRITE_CLAIMS], row);
    if (row->is_new || row->has_changed || is_ready != row->was_ready)
        put_row(writes[WRITE_ROWS], row, is_ready);

    /* Even one that was ready before: a node may have passed over its locked account. */
    transaction->has_news |= is_ready && (!row->was_ready || row->not_before <= transaction->now);
}

static void put_outcome(Json *rows, const Transaction *transaction, unsigned index)
{
    const Outcome *outcome = &g_array_index(transaction->outcomes, Outcome, index);
    const Closing *closing = &g_array_index(transaction->closings, Closing, index);
    Json *row = open_about(rows, NULL, closing->entry);

    put_record(row, outcome->record);
    put_instant(row, "closed", transaction->now);
    json_put_text(row, "leftovers", closing->leftovers);
    json_put_number(row, "successor", outcome->successor);
    json_put_number(row, "successor_delay", outcome->successor_delay);
    json_put_number(row, "output_end", outcome->progress.output_end);
    put_bytes(row, "output", outcome->progress.output);
    json_close_object(row);
}

static bool send_rows(Transaction *transaction, Json **writes, Write write)
{
    bool has_rows = !json_is_empty(writes[write]);

    connection_write(&transaction->session->connection, statements[write], writes[write]);
    return has_rows;
}

/* A record of skipped slots may have grown twice, and one statement can write it only once. A lost
 * node's runs may have more output than one statement can hold, so some are sent ahead. */
static void gather_outcomes(Json **writes, Transaction *transaction)
{
    g_autoptr(GHashTable) written = g_hash_table_new(g_int64_hash, g_int64_equal);
    size_t weight = 0;

    for (unsigned i = transaction->outcomes->len; i-- > 0;) {
        const Outcome *outcome = &g_array_index(transaction->outcomes, Outcome, i);

        if (!g_hash_table_add(written, &outcome->record->id))
            continue;
        if (weight > MOST_BYTES_AT_ONCE) {
            send_rows(transaction, writes, WRITE_OUTCOMES);
            writes[WRITE_OUTCOMES] = json_begin_array();
            weight = 0;
        }
        put_outcome(writes[WRITE_OUTCOMES], transaction, i);
        weight += outcome->progress.output ? g_bytes_get_size(outcome->progress.output) : 0;
    }
}

bool transaction_save(Transaction *transaction)
{
    Json *writes[WRITE_COUNT];
    bool has_written = false;

    for (Write write = 0; write < WRITE_COUNT; write++)
        writes[write] = json_begin_array();
    for (unsigned i = 0; i < transaction->entries->len; i++) {
        const JobRow *entry = transaction->entries->pdata[i];

        gather_entry(writes, transaction, entry);
        for (const GList *link = entry->job.runs.head; link; link = link->next)
            gather_row(writes, transaction, link->data);
    }
    gather_outcomes(writes, transaction);
    for (Write write = 0; write < WRITE_COUNT; write++)
        has_written |= send_rows(transaction, writes, write);
    return has_written;
}
