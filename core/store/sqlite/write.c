/* Turns the changes of a batch into rows. */

#include "store/sqlite/write.h"

#include "store/sqlite/packed-claims.h"
#include "store/sqlite/schema.h"

/* Most jobs have a row, and an UPDATE costs half as much as an INSERT that finds one. */
static void write_state(Database *database, const char *job, const JobState *state)
{
    const SqlParam *params = PARAMS(FIELDS(FIELDS_STATE, state), TEXT(job));

    if (!database_run(database, "UPDATE jobs SET {state:% = ?} WHERE name = ?", params))
        database_run(database, "INSERT INTO jobs ({state:%}, name) VALUES ({state:?}, ?)", params);
}

static void write_checkpoint(Database *database, const char *job, const Checkpoint *checkpoint)
{
    if (!checkpoint->bytes) {
        database_run(database, "DELETE FROM checkpoints WHERE job = ?", PARAMS(TEXT(job)));
        return;
    }
    database_run(database, "INSERT OR IGNORE INTO jobs (name) VALUES (?)", PARAMS(TEXT(job)));
    database_run(database, "REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?)",
                 PARAMS(TEXT(job), INTEGER(checkpoint->work_digest), INTEGER(checkpoint->run),
                        BLOB(checkpoint->bytes), INTEGER(checkpoint->params_digest),
                        TEXT(values_json(checkpoint->results))));
}

static void write_job(gpointer name, gpointer value, gpointer database)
{
    const JobChange *change = value;

    if (change->has_state)
        write_state(database, name, &change->state);
    if (change->has_chain)
        database_run(database,
                     "INSERT INTO jobs (name, chain) VALUES (?1, ?2)"
                     " ON CONFLICT DO UPDATE SET chain = ?2",
                     PARAMS(TEXT(name), TEXT(change->chain)));
    if (change->has_checkpoint)
        write_checkpoint(database, name, &change->checkpoint);
    if (change->cursor.bytes)
        database_run(
            database, "REPLACE INTO cursors VALUES (?, ?, ?)",
            PARAMS(TEXT(name), INTEGER(change->cursor.work_digest), BLOB(change->cursor.bytes)));
    if (change->pruned_to)
        prune_mark(database, name, change->pruned_to);
}

/* A run cuts its own output, and says so in a line that the slack leaves room for. This is for one
 * that began under a larger limit. The caller owns the result. */
static GBytes *within_limit(GBytes *output, size_t limit)
{
    enum { SLACK = 128 };
    size_t size = 0;
    const char *bytes = output ? g_bytes_get_data(output, &size) : NULL;

    if (size <= limit + SLACK)
        return output ? g_bytes_ref(output) : NULL;

    GString *cut = g_string_new_len(bytes, (gssize)(limit / 2));
    g_string_append(cut, "\n[... left out ...]\n");
    g_string_append_len(cut, bytes + size - limit / 2, (gssize)(limit / 2));
    return g_string_free_to_bytes(cut);
}

/* New processes are appended, and the oldest cut off. What is left of a word that is cut in two no
 * longer names this home, so it is passed over. */
static void write_open_run(const WriteContext *context, const RunChange *change, GBytes *output)
{
    g_autofree char *processes = processes_format(change->processes, context->home);

    database_run(context->database,
                 "INSERT INTO open_runs (stage, not_before, output, cancelled, processes, {run:%})"
                 " VALUES (?1, ?2, ?3, ?4, ?5, {run:?}) ON CONFLICT DO UPDATE SET"
                 " stage = ?1, not_before = ?2, output = coalesce(?3, output),"
                 " cancelled = coalesce(?4, cancelled), {run:% = excluded.%},"
                 " processes = coalesce(substr(processes || ?5, -?), ?5, processes)",
                 PARAMS(INTEGER(change->stage), INTEGER(change->not_before), BLOB(output),
                        TEXT(change->cancelled), TEXT(processes),
                        FIELDS(FIELDS_RUN, change->record),
                        INTEGER(MOST_PROCESSES * LONGEST_PROCESS_WORD)));
    if (change->checkpoint.bytes)
        database_run(context->database,
                     "UPDATE open_runs SET checkpoint = ?, checkpoint_digest = ?,"
                     " checkpoint_results = ? WHERE id = ?",
                     PARAMS(BLOB(change->checkpoint.bytes), INTEGER(change->checkpoint.work_digest),
                            TEXT(values_json(change->checkpoint.results)), INTEGER(change->id)));
}

/* Returns the output that the run's row had. */
static GBytes *delete_open_run(Database *database, int64_t id)
{
    g_auto(SqlRows) rows =
        database_select(database, "SELECT output FROM open_runs WHERE id = ?", PARAMS(INTEGER(id)));

    if (!sql_next_row(&rows))
        return NULL;

    GBytes *output = sql_bytes(&rows);
    sql_rows_clear(&rows);
    database_run(database, "DELETE FROM open_runs WHERE id = ?", PARAMS(INTEGER(id)));
    return output;
}

/* A record of slots that did not run ends again each time that it grows. */
static void write_ended_run(const WriteContext *context, const RotaRecord *record, GBytes *output,
                            bool may_be_open)
{
    Database *database = context->database;
    g_autoptr(GBytes) earlier_output = may_be_open ? delete_open_run(database, record->id) : NULL;

    if (write_past_run(context, record, output ? output : earlier_output))
        prune_after_adding(database, &context->keep, record);
    else
        database_run(database,
                     "UPDATE runs SET output = coalesce(?, output), {outcome:% = ?} WHERE id = ?",
                     PARAMS(BLOB(output), FIELDS(FIELDS_OUTCOME, record), INTEGER(record->id)));
}

void write_key(Database *database, const UsedKey *key)
{
    const char *digest = key->digest.text;

    database_run(database, "REPLACE INTO keys VALUES (?, ?, ?, ?, ?)",
                 PARAMS(TEXT(digest), INTEGER(key->run), INTEGER(key->due), INTEGER(key->asked),
                        INTEGER(key->arguments)));
}

void write_batch(const WriteContext *context, const Batch *batch)
{
    int64_t newest_open = database_number(context->database, "SELECT max(id) FROM open_runs", NULL);

    g_hash_table_foreach(batch->jobs, write_job, context->database);
    for (unsigned i = 0; i < batch->runs->len; i++) {
        const RunChange *change = batch->runs->pdata[i];
        g_autoptr(GBytes) output = within_limit(change->output, context->most_output);

        if (change->is_output_only)
            database_run(context->database,
                         "UPDATE runs SET output = coalesce(?, output) WHERE id = ?",
                         PARAMS(BLOB(output), INTEGER(change->id)));
        else if (change->stage == STAGE_ENDED)
            write_ended_run(context, change->record, output, change->id <= newest_open);
        else
            write_open_run(context, change, output);
    }
    for (unsigned i = 0; batch->keys && i < batch->keys->len; i++)
        write_key(context->database, &g_array_index(batch->keys, UsedKey, i));
    if (batch->last_packed)
        packed_claims_delete_up_to(context->database, batch->last_packed);
}

void write_store_row(const WriteContext *context)
{
    database_run(
        context->database,
        "UPDATE store SET alive = ?, aged_to = ?, last_run_id = max(last_run_id, ?)",
        PARAMS(INTEGER(context->now), INTEGER(context->aged_to), INTEGER(context->last_run_id)));
}

void write_ends_of_cut_off_runs(const WriteContext *context)
{
    database_run(context->database,
                 "UPDATE open_runs SET finished = " LAST_ALIVE " WHERE stage <> ?",
                 PARAMS(INTEGER(STAGE_PARKED)));
}

bool write_past_run(const WriteContext *context, const RotaRecord *record, GBytes *output)
{
    return database_run(context->database,
                        "INSERT OR IGNORE INTO runs ({run:%}, output) VALUES ({run:?}, ?)",
                        PARAMS(FIELDS(FIELDS_RUN, record), BLOB(output)));
}
