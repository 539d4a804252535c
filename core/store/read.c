/* Turns the rows of the SQLite store back into jobs and runs. */

#include "store/read.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/error.h"
#include "store/batch.h"
#include "store/schema.h"

static bool has_log(const Database *database)
{
    g_autofree char *path = g_strconcat(database->path, "-wal", NULL);
    struct stat status;

    return stat(path, &status) == 0 && status.st_size > 0;
}

/* Even a reader makes files beside the database, which a full or read-only disk does not allow. */
Database *open_for_reading(const char *folder)
{
    Database *database = database_open(folder, ACCESS_READ);

    schema_version(database);
    if (!g_error_matches(database->error, DATABASE_ERROR, DATABASE_ERROR_FAILED) ||
        has_log(database))
        return database;
    database_close(database);
    database = database_open(folder, ACCESS_FROZEN);
    schema_version(database);
    return database;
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

static RotaRecord *read_record(Rows *rows)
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
}

static RotaRecord *read_run(Database *database, int64_t id)
{
    g_auto(Rows) rows = database_select(
        database, "SELECT " RECORD_COLUMNS " FROM runs WHERE id = ?", VALUES(INTEGER(id)));

    return rows_next(&rows) ? read_record(&rows) : NULL;
}

static void read_jobs(Database *database, GPtrArray *jobs)
{
    g_auto(Rows) rows = database_select(
        database,
        "SELECT name, schedule_digest, cursor, newest_slot, every, last_tick, boot, started,"
        " succeeded, last_success, paused, disabled, failing, retired, bytes, work_digest, run,"
        " last_run FROM jobs LEFT JOIN checkpoints ON job = name",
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

static RotaFailure *read_failure(Rows *rows)
{
    const char *job = rows_text(rows);
    int64_t run = rows_integer(rows);
    RotaStatus status = read_enum(rows, ROTA_STATUS_COUNT);
    const char *message = rows_text(rows);
    const char *output = rows_text(rows);

    return job ? rota_failure_new(job, run, status, message, output) : NULL;
}

static GArray *read_processes(Database *database, int64_t run, uint64_t boot)
{
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(SavedProcess));
    g_auto(Rows) rows = database_select(
        database, "SELECT pid, seen FROM processes WHERE run = ? AND boot = ? ORDER BY seen",
        VALUES(INTEGER(run), INTEGER(boot)));

    while (rows_next(&rows)) {
        SavedProcess process = { .pid = (pid_t)rows_integer(&rows) };

        process.seen = rows_integer(&rows);
        g_array_append_val(processes, process);
    }
    return processes;
}

static void read_open_runs(Database *database, uint64_t boot, GPtrArray *runs)
{
    g_auto(Rows) rows =
        database_select(database,
                        "SELECT " RECORD_COLUMNS ", stage, not_before, failed_job, failed_run,"
                        " failed_status, failed_message, failed_output, output"
                        " FROM open_runs ORDER BY id",
                        NULL);

    while (rows_next(&rows)) {
        SavedRun *run = g_new0(SavedRun, 1);

        run->record = read_record(&rows);
        run->parked = rows_integer(&rows) == STAGE_PARKED;
        run->not_before = rows_integer(&rows);
        run->record->failure = read_failure(&rows);
        run->output = rows_bytes(&rows);
        run->processes = read_processes(database, run->record->id, boot);
        g_ptr_array_add(runs, run);
    }
}

bool read_saved(Database *database, uint64_t boot, Store *store)
{
    g_autoptr(Saved) saved = saved_new();
    int64_t id = database_number(database, "SELECT id FROM store", NULL);
    int64_t last_run_id = database_number(database, "SELECT last_run_id FROM store", NULL);

    read_jobs(database, saved->jobs);
    read_open_runs(database, boot, saved->runs);
    if (database->error)
        return false;
    store->id = (uint64_t)id;
    store->last_run_id = last_run_id;
    store->saved = g_steal_pointer(&saved);
    return true;
}

/* `which` is part of the text, so that SQLite can pick an index for it. */
#define HISTORY(which)                                                                             \
    "SELECT " RECORD_COLUMNS ", iif(?6, output, NULL) FROM runs"                                   \
    " WHERE " which " AND id < ?10 AND ?3 >> status & 1 AND (NOT ?5 OR started IS NOT NULL)"       \
    " AND ifnull(finished, due) >= ?11 AND due <= ?12"                                             \
    " UNION ALL"                                                                                   \
    " SELECT id, job, ?7, cause, attempt, resumes, due, started, finished, count, ?8,"             \
    " iif(?6, output, NULL) FROM open_runs"                                                        \
    " WHERE " which " AND id < ?10 AND ?3 >> ?7 & 1 AND ?9 >> stage & 1 AND due <= ?12"            \
    " ORDER BY id DESC LIMIT ?4"

static Rows select_history(Database *database, const HistoryQuery *query, bool is_live)
{
    const char *sql = query->run   ? HISTORY("id = ?2 AND (?1 IS NULL OR job = ?1)")
                      : query->job ? HISTORY("job = ?1")
                                   : HISTORY("1");
    bool shows_claimed = !is_live && !query->only_started;
    unsigned stages = 1U << STAGE_STARTED | (shows_claimed ? 1U << STAGE_CLAIMED : 0);
    RotaStatus open_status = is_live ? ROTA_STATUS_RUNNING : ROTA_STATUS_INTERRUPTED;
    const char *open_message = is_live ? NULL : "the daemon did not see it end";

    return database_select(
        database, sql,
        VALUES(TEXT(query->job), INTEGER(query->run),
               INTEGER(query->statuses ? query->statuses : ~0U), INTEGER(query->limit),
               INTEGER(query->only_started), INTEGER(query->with_output), INTEGER(open_status),
               TEXT(open_message), INTEGER(stages),
               INTEGER(query->before ? query->before : INT64_MAX), INTEGER(query->since),
               INTEGER(query->until ? query->until : INT64_MAX)));
}

static void read_past_runs(Database *database, const HistoryQuery *query, bool is_live,
                           GPtrArray *runs)
{
    g_auto(Rows) rows = select_history(database, query, is_live);

    while (rows_next(&rows)) {
        PastRun *run = g_new(PastRun, 1);

        run->record = read_record(&rows);
        run->output = rows_bytes(&rows);
        g_ptr_array_add(runs, run);
    }
}

GPtrArray *read_history(const char *folder, const HistoryQuery *query, bool is_live, GError **error)
{
    g_autofree char *path = database_path(folder);
    struct stat status;

    if (stat(path, &status) != 0) {
        rota_error_set(error, errno == ENOENT ? ROTA_ERROR_NOT_FOUND : ROTA_ERROR_FAILED,
                       "cannot read the history in %s: %s", path, g_strerror(errno));
        return NULL;
    }

    g_autoptr(Database) database = open_for_reading(folder);
    g_autoptr(GPtrArray) runs = past_runs_new();
    if (schema_version(database) > 0)
        read_past_runs(database, query, is_live, runs);
    return database_check(database, error) ? g_steal_pointer(&runs) : NULL;
}

GPtrArray *store_read_folder(const char *folder, const HistoryQuery *query, GError **error)
{
    return read_history(folder, query, false, error);
}
