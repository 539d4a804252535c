/* Turns the rows of the SQLite store back into jobs and runs. */

#include "store/sqlite/read.h"

#include "store/sqlite/packed-claims.h"
#include "store/sqlite/schema.h"

void saved_job_free(SavedJob *job)
{
    g_free(job->name);
    g_free(job->chain);
    checkpoint_clear(&job->checkpoint);
    checkpoint_clear(&job->cursor);
    rota_record_free(job->last);
    g_free(job);
}

static void saved_run_free(gpointer data)
{
    SavedRun *run = data;

    rota_record_free(run->record);
    g_clear_pointer(&run->processes, g_array_unref);
    g_bytes_unref(run->output);
    g_free(run->cancelled);
    checkpoint_clear(&run->checkpoint);
    g_free(run);
}

Saved *saved_new(void)
{
    Saved *saved = g_new0(Saved, 1);

    saved->aged_to = ROTA_NEVER;
    saved->jobs = g_ptr_array_new_with_free_func((GDestroyNotify)saved_job_free);
    saved->runs = g_ptr_array_new_with_free_func(saved_run_free);
    saved->keys = g_array_new(FALSE, FALSE, sizeof(UsedKey));
    return saved;
}

void saved_free(Saved *saved)
{
    g_ptr_array_unref(saved->jobs);
    g_ptr_array_unref(saved->runs);
    g_array_unref(saved->keys);
    g_free(saved);
}

/* Even a reader makes files beside the database, which a full or read-only disk does not allow. */
Database *open_for_reading(const char *path)
{
    Database *database = database_open(path, ACCESS_READ);

    schema_version(database);
    if (g_error_matches(database->error, DATABASE_ERROR, DATABASE_ERROR_FAILED) &&
        !database_has_log(path)) {
        database_close(database);
        database = database_open(path, ACCESS_FROZEN);
    }
    return schema_view(database);
}

uint64_t read_store_id(const char *path)
{
    g_autoptr(Database) database = database_open(path, ACCESS_FROZEN);

    return (uint64_t)database_number(database, "SELECT id FROM store", NULL);
}

GBytes *read_output(Database *database, const char *sql, int64_t run)
{
    g_auto(SqlRows) rows = database_select(database, sql, PARAMS(INTEGER(run)));
    GBytes *output = sql_next_row(&rows) ? sql_bytes(&rows) : NULL;

    database_clear_error(database);
    return output;
}

/* NULL if it is not there, or cannot be read. */
static RotaRecord *read_run(Database *database, int64_t id)
{
    g_auto(SqlRows) rows =
        database_select(database, "SELECT {run:%} FROM runs WHERE id = ?", PARAMS(INTEGER(id)));
    g_autoptr(RotaRecord) record = sql_next_row(&rows) ? sql_record(&rows) : NULL;

    return database_clear_error(database) ? NULL : g_steal_pointer(&record);
}

static void read_jobs(Database *database, GPtrArray *jobs)
{
    g_auto(SqlRows) rows = database_select(
        database,
        "SELECT name, {state:%}, chain, bytes, work_digest, run, params_digest, results,"
        " cursor_bytes, cursor_digest, last_run"
        " FROM jobs LEFT JOIN checkpoints c ON c.job = name LEFT JOIN cursors w ON w.job = name",
        NULL);

    while (sql_next_row(&rows)) {
        SavedJob *job = g_new0(SavedJob, 1);

        job->name = g_strdup(sql_text(&rows));
        sql_fields(&rows, FIELDS_STATE, &job->state);
        job->chain = g_strdup(sql_text(&rows));
        job->checkpoint.bytes = sql_bytes(&rows);
        job->checkpoint.work_digest = (uint64_t)sql_integer(&rows);
        job->checkpoint.run = sql_integer(&rows);
        job->checkpoint.params_digest = (uint64_t)sql_integer(&rows);
        job->checkpoint.results = values_from_json(sql_text(&rows));
        job->cursor.bytes = sql_bytes(&rows);
        job->cursor.work_digest = (uint64_t)sql_integer(&rows);
        job->last = read_run(database, sql_integer(&rows));
        g_ptr_array_add(jobs, job);
    }
}

/* None if they cannot be read: they are still found by their tag. */
static GArray *read_processes(Database *database, int64_t run, uint64_t home)
{
    g_auto(SqlRows) rows = database_select(database, "SELECT processes FROM open_runs WHERE id = ?",
                                           PARAMS(INTEGER(run)));
    GArray *processes = processes_parse(sql_next_row(&rows) ? sql_text(&rows) : NULL, home);

    database_clear_error(database);
    return processes;
}

static void read_open_runs(Database *database, GPtrArray *runs)
{
    g_auto(SqlRows) rows = database_select(database,
                                           "SELECT {run:%}, stage, not_before, " LAST_ALIVE
                                           ", cancelled FROM open_runs ORDER BY id",
                                           NULL);

    while (sql_next_row(&rows)) {
        SavedRun *run = g_new0(SavedRun, 1);

        run->record = sql_record(&rows);
        run->parked = sql_integer(&rows) == STAGE_PARKED;
        run->not_before = sql_integer(&rows);
        run->last_alive = sql_integer(&rows);
        run->record->finished = run->parked ? ROTA_NEVER : run->last_alive;
        run->cancelled = g_strdup(sql_text(&rows));
        g_ptr_array_add(runs, run);
    }
}

/* They outlive the SavedRuns. Read apart from those, they leave no gaps that cannot be given back.
 */
static void read_run_checkpoints(Database *database, GPtrArray *runs)
{
    g_auto(SqlRows) rows = database_select(
        database,
        "SELECT checkpoint, checkpoint_digest, checkpoint_results FROM open_runs ORDER BY id",
        NULL);

    for (unsigned i = 0; i < runs->len && sql_next_row(&rows); i++) {
        SavedRun *run = runs->pdata[i];

        run->checkpoint.bytes = sql_bytes(&rows);
        run->checkpoint.work_digest = (uint64_t)sql_integer(&rows);
        run->checkpoint.results = values_from_json(sql_text(&rows));
    }
}

void read_keys(Database *database, GArray *keys)
{
    g_auto(SqlRows) rows = database_select(
        database, "SELECT digest, run, due, asked, arguments FROM keys ORDER BY asked", NULL);

    while (sql_next_row(&rows)) {
        const char *digest = sql_text(&rows);
        UsedKey key = { .run = sql_integer(&rows) };

        g_strlcpy(key.digest.text, digest ? digest : "", sizeof key.digest.text);
        key.due = sql_integer(&rows);
        key.asked = sql_integer(&rows);
        key.arguments = (uint64_t)sql_integer(&rows);
        g_array_append_val(keys, key);
    }
    database_clear_error(database);
}

static void read_output_and_processes(Database *database, uint64_t home, SavedRun *run)
{
    int64_t id = run->record->id;

    run->output = read_output(database, "SELECT output FROM open_runs WHERE id = ?", id);
    run->processes = run->parked ? NULL : read_processes(database, id, home);
}

/* Takes the changes that it uses out of `changes`. */
static void apply_packed_states(GPtrArray *jobs, GHashTable *changes)
{
    GHashTableIter each;

    for (unsigned i = 0; i < jobs->len; i++) {
        SavedJob *job = jobs->pdata[i];
        const JobChange *change = g_hash_table_lookup(changes, job->name);

        if (change)
            job->state = change->state;
        g_hash_table_remove(changes, job->name);
    }
    g_hash_table_iter_init(&each, changes);
    for (gpointer value; g_hash_table_iter_next(&each, NULL, &value);) {
        const JobChange *change = value;
        SavedJob job = { .name = g_strdup(change->name), .state = change->state };

        g_ptr_array_add(jobs, g_memdup2(&job, sizeof job));
    }
}

static int compare_saved_runs(gconstpointer a, gconstpointer b)
{
    int64_t first = (*(SavedRun *const *)a)->record->id;
    int64_t second = (*(SavedRun *const *)b)->record->id;

    return (first > second) - (first < second);
}

/* A run that is both in a packed claim and open was parked before it was claimed. */
static void apply_packed_runs(GPtrArray *runs, const Batch *packed, RotaInstant alive)
{
    for (unsigned i = runs->len; i-- > 0;) {
        if (g_hash_table_contains(packed->runs_by_id, &((SavedRun *)runs->pdata[i])->record->id))
            g_ptr_array_remove_index_fast(runs, i);
    }
    for (unsigned i = 0; i < packed->runs->len; i++) {
        SavedRun *run = g_new0(SavedRun, 1);

        run->record = rota_record_copy(((const RunChange *)packed->runs->pdata[i])->record);
        run->record->finished = MAX(alive, record_ready(run->record));
        g_ptr_array_add(runs, run);
    }
    g_ptr_array_sort(runs, compare_saved_runs);
}

/* Returns when the last daemon was last known to be alive; 0 if that is not known. */
static RotaInstant read_store(Database *database, Saved *saved)
{
    g_auto(SqlRows) rows =
        database_select(database, "SELECT id, last_run_id, aged_to, alive FROM store", NULL);

    if (!sql_next_row(&rows)) {
        database_fail_as_damaged(database, "it has no id");
        return 0;
    }
    saved->store_id = (uint64_t)sql_integer(&rows);
    saved->last_run_id = sql_integer(&rows);
    saved->aged_to = sql_instant(&rows);
    return sql_integer(&rows);
}

Saved *read_saved(const char *path, uint64_t home, GError **error)
{
    g_autoptr(Database) database = open_for_reading(path);
    Saved *saved = saved_new();
    g_autoptr(Batch) packed = packed_claims_read(database);
    RotaInstant alive = read_store(database, saved);

    schema_verify_state(database);
    read_jobs(database, saved->jobs);
    read_open_runs(database, saved->runs);
    read_run_checkpoints(database, saved->runs);
    if (!database_check(database, error)) {
        saved_free(saved);
        return NULL;
    }
    read_keys(database, saved->keys);
    apply_packed_states(saved->jobs, packed->jobs);
    apply_packed_runs(saved->runs, packed, alive);
    for (unsigned i = 0; i < saved->runs->len; i++)
        read_output_and_processes(database, home, saved->runs->pdata[i]);
    return saved;
}
