/* Turns the rows of the SQLite store back into jobs and runs. */

#include "store/sqlite/read.h"

#include "store/sqlite/packed-claims.h"
#include "store/sqlite/schema.h"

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
    g_auto(Rows) rows = database_select(database, sql, VALUES(INTEGER(run)));
    GBytes *output = rows_next(&rows) ? rows_bytes(&rows) : NULL;

    database_clear_error(database);
    return output;
}

/* Such a number indexes a table of names, so a wrong one must not get through. */
static unsigned read_enum(Rows *rows, unsigned count)
{
    int64_t value = rows_integer(rows);

    if (value >= 0 && value < count)
        return (unsigned)value;
    database_fail_as_damaged(rows->database, "a run has an unknown status or cause");
    return 0;
}

RotaRecord *read_record(Rows *rows)
{
    RotaRecord record = { .id = rows_integer(rows) };
    const char *job = rows_text(rows);

    record.job = job ? job : "";
    record.status = read_enum(rows, ROTA_STATUS_COUNT);
    record.cause = read_enum(rows, ROTA_CAUSE_COUNT);
    record.attempt = (unsigned)rows_integer(rows);
    record.resumes = (unsigned)rows_integer(rows);
    record.due = rows_instant(rows);
    record.started = rows_instant(rows);
    record.finished = rows_instant(rows);
    record.count = rows_integer(rows);
    record.message = rows_text(rows);
    return rota_record_copy(&record);
}

static void read_state(Rows *rows, JobState *state)
{
    state->schedule_digest = (uint64_t)rows_integer(rows);
    state->cursor = rows_integer(rows);
    state->newest_slot = rows_integer(rows);
    state->every = rows_integer(rows);
    state->last_tick = rows_integer(rows);
    state->boot = (uint64_t)rows_integer(rows);
    state->started = rows_integer(rows);
    state->succeeded = rows_integer(rows);
    state->last_success = rows_integer(rows);
    state->paused = rows_integer(rows);
    state->disabled = rows_integer(rows);
    state->failing = rows_integer(rows);
    state->retired = rows_integer(rows);
    state->held_since = rows_integer(rows);
    state->rewound_from = rows_integer(rows);
    state->jitter = rows_integer(rows);
    state->untold = (uint64_t)rows_integer(rows);
    state->zone_resume = rows_integer(rows);
    state->crashes = (unsigned)rows_integer(rows);
    state->suspect = (uint64_t)rows_integer(rows);
}

/* NULL if it is not there, or cannot be read. */
static RotaRecord *read_run(Database *database, int64_t id)
{
    g_auto(Rows) rows = database_select(
        database, "SELECT " RECORD_COLUMNS " FROM runs WHERE id = ?", VALUES(INTEGER(id)));
    g_autoptr(RotaRecord) record = rows_next(&rows) ? read_record(&rows) : NULL;

    return database_clear_error(database) ? NULL : g_steal_pointer(&record);
}

static void read_jobs(Database *database, GPtrArray *jobs)
{
    g_auto(Rows) rows =
        database_select(database,
                        "SELECT name, " STATE_COLUMNS ", bytes, work_digest, run, last_run"
                        " FROM jobs LEFT JOIN checkpoints ON job = name",
                        NULL);

    while (rows_next(&rows)) {
        SavedJob *job = g_new0(SavedJob, 1);

        job->name = g_strdup(rows_text(&rows));
        read_state(&rows, &job->state);
        job->checkpoint.bytes = rows_bytes(&rows);
        job->checkpoint.work_digest = (uint64_t)rows_integer(&rows);
        job->checkpoint.run = rows_integer(&rows);
        job->last = read_run(database, rows_integer(&rows));
        g_ptr_array_add(jobs, job);
    }
}

static Values *read_failure(Rows *rows)
{
    const char *job = rows_text(rows);
    int64_t run = rows_integer(rows);
    RotaStatus status = read_enum(rows, ROTA_STATUS_COUNT);
    const char *message = rows_text(rows);
    const char *output = rows_text(rows);

    return job ? failure_to_values(&(Failure){ job, run, status, message, output }) : NULL;
}

/* As many as can be read: the others are still found by their tag. */
static GArray *read_processes(Database *database, int64_t run, uint64_t home)
{
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(SavedProcess));
    g_auto(Rows) rows = database_select(
        database, "SELECT pid, seen FROM processes WHERE run = ? AND home = ? ORDER BY seen",
        VALUES(INTEGER(run), INTEGER(home)));

    while (rows_next(&rows)) {
        SavedProcess process = { .pid = (pid_t)rows_integer(&rows) };

        process.seen = rows_integer(&rows);
        g_array_append_val(processes, process);
    }
    database_clear_error(database);
    return processes;
}

static void read_open_runs(Database *database, GPtrArray *runs)
{
    g_auto(Rows) rows =
        database_select(database,
                        "SELECT " RECORD_COLUMNS ", stage, not_before, " LAST_ALIVE ", failed_job,"
                        " failed_run, failed_status, failed_message, failed_output, cancelled"
                        " FROM open_runs ORDER BY id",
                        NULL);

    while (rows_next(&rows)) {
        SavedRun *run = g_new0(SavedRun, 1);

        run->record = read_record(&rows);
        run->parked = rows_integer(&rows) == STAGE_PARKED;
        run->not_before = rows_integer(&rows);

        run->last_alive = rows_integer(&rows);
        run->record->finished = run->parked ? ROTA_NEVER : run->last_alive;
        run->record->values = read_failure(&rows);
        run->cancelled = g_strdup(rows_text(&rows));
        g_ptr_array_add(runs, run);
    }
}

static void read_output_and_processes(Database *database, uint64_t home, SavedRun *run)
{
    int64_t id = run->record->id;

    run->output = read_output(database, "SELECT output FROM open_runs WHERE id = ?", id);
    run->processes = read_processes(database, id, home);
}

/* Takes the changes that it uses out of `changes`. */
static void apply_marked_states(GPtrArray *jobs, GHashTable *changes)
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

/* A run that is both marked and open was parked before it was claimed. */
static void apply_marked_runs(GPtrArray *runs, const Batch *marked, RotaInstant alive)
{
    for (unsigned i = runs->len; i-- > 0;) {
        if (g_hash_table_contains(marked->runs_by_id, &((SavedRun *)runs->pdata[i])->record->id))
            g_ptr_array_remove_index_fast(runs, i);
    }
    for (unsigned i = 0; i < marked->runs->len; i++) {
        SavedRun *run = g_new0(SavedRun, 1);

        run->record = rota_record_copy(((const RunChange *)marked->runs->pdata[i])->record);
        run->record->finished = MAX(alive, run->record->due);
        g_ptr_array_add(runs, run);
    }
    g_ptr_array_sort(runs, compare_saved_runs);
}

/* Returns when the last daemon was last known to be alive; 0 if that is not known. */
static RotaInstant read_store(Database *database, Saved *saved)
{
    g_auto(Rows) rows =
        database_select(database, "SELECT id, last_run_id, aged_to, alive FROM store", NULL);

    if (!rows_next(&rows)) {
        database_fail_as_damaged(database, "it has no id");
        return 0;
    }
    saved->store_id = (uint64_t)rows_integer(&rows);
    saved->last_run_id = rows_integer(&rows);
    saved->aged_to = rows_instant(&rows);
    return rows_integer(&rows);
}

Saved *read_saved(const char *path, uint64_t home, GError **error)
{
    g_autoptr(Database) database = open_for_reading(path);
    g_autoptr(Saved) saved = saved_new();
    g_autoptr(Batch) marked = packed_claims_read(database);
    RotaInstant alive = read_store(database, saved);

    schema_verify_state(database);
    read_jobs(database, saved->jobs);
    read_open_runs(database, saved->runs);
    if (!database_check(database, error))
        return NULL;
    apply_marked_states(saved->jobs, marked->jobs);
    apply_marked_runs(saved->runs, marked, alive);
    for (unsigned i = 0; i < saved->runs->len; i++)
        read_output_and_processes(database, home, saved->runs->pdata[i]);
    return g_steal_pointer(&saved);
}
