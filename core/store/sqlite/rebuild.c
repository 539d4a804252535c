/* Writes a new database file, with what can be read of the old history, and swaps it in. */

#include "store/sqlite/rebuild.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "store/sqlite/read.h"
#include "store/sqlite/schema.h"

#define RUNS_BETWEEN "SELECT {run:%} FROM runs WHERE id BETWEEN ? AND ? ORDER BY id"

/* Ids may be far apart, so a search for the end of the damage grows by one part in so many. */
enum { STRIDE_SHARE = 8 };

typedef struct {
    Database *source;
    bool with_output;
    const WriteContext *context;
} Salvage;

static void copy_run(const Salvage *salvage, const RotaRecord *record)
{
    g_autoptr(GBytes) output =
        salvage->with_output
            ? read_output(salvage->source, "SELECT " PAST_OUTPUT " FROM runs WHERE id = ?",
                          record->id)
            : NULL;

    write_past_run(salvage->context, record, output);
}

/* Copies until the rows or the readable pages end. Returns the last id, or 0 for none. */
static int64_t copy_runs(const Salvage *salvage, const char *sql, int64_t lowest, int64_t highest)
{
    g_auto(SqlRows) rows =
        database_select(salvage->source, sql, PARAMS(INTEGER(lowest), INTEGER(highest)));
    int64_t last = 0;

    while (!salvage->context->database->error && sql_next_row(&rows)) {
        g_autoptr(RotaRecord) record = sql_record(&rows);

        if (database_clear_error(salvage->source) || record->id < lowest || record->id > highest)
            continue;
        copy_run(salvage, record);
        last = record->id;
    }
    return last;
}

/* Copies every ended run up to `last_run_id` that can be read, skipping the pages that cannot. A
 * run whose output cannot be read goes without. */
static void salvage_history(Database *source, int64_t last_run_id, bool with_output,
                            const WriteContext *context)
{
    Salvage salvage = { source, with_output, context };
    int64_t copied = 0;

    for (int64_t from = 1; from <= last_run_id; from += 1 + (from - copied) / STRIDE_SHARE) {
        int64_t last = copy_runs(&salvage, RUNS_BETWEEN, from, last_run_id);
        bool is_at_end = !database_clear_error(source);

        /* The stride may have passed over sound rows, which are reached from behind. */
        if (last || is_at_end)
            copy_runs(&salvage, RUNS_BETWEEN " DESC", copied + 1, from - 1);
        database_clear_error(source);
        if (is_at_end)
            return;
        if (last)
            from = copied = last;
    }
    copy_runs(&salvage, RUNS_BETWEEN " DESC", copied + 1, last_run_id);
    database_clear_error(source);
}

static void salvage_keys(Database *source, Database *database)
{
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(UsedKey));

    read_keys(source, keys);
    for (unsigned i = 0; i < keys->len; i++)
        write_key(database, &g_array_index(keys, UsedKey, i));
}

/* Any success may be missing, unless the job is known to have all the runs that it had. */
static void mark_lost_successes(Database *source, Database *database)
{
    database_run(database, "UPDATE jobs SET pruned_to = ifnull(last_success, 0)", NULL);
    if (!source)
        return;

    g_auto(SqlRows) rows = database_select(source, "SELECT name, kept, pruned_to FROM jobs", NULL);
    while (sql_next_row(&rows)) {
        const char *job = sql_text(&rows);
        int64_t kept = sql_integer(&rows);
        RotaInstant pruned_to = sql_integer(&rows);

        database_run(database, "UPDATE jobs SET pruned_to = ? WHERE name = ? AND kept >= ?",
                     PARAMS(INTEGER(pruned_to), TEXT(job), INTEGER(kept)));
    }
    database_clear_error(source);
}

/* How much of the history is copied. The jobs' state matters more, so each is tried in turn. */
typedef enum { COPY_ALL, COPY_RECORDS, COPY_NOTHING } HistoryCopy;

static bool write_file(const Rebuild *rebuild, const char *path, HistoryCopy copy, GError **error)
{
    g_autoptr(Database) database = database_open(path, ACCESS_CREATE);
    WriteContext context = rebuild->context;

    context.database = database;
    database_script(database, "PRAGMA journal_mode = OFF; BEGIN");
    schema_upgrade(database, 0);
    database_run(database, "UPDATE store SET id = ?", PARAMS(INTEGER(rebuild->id)));
    write_store_row(&context);
    if (rebuild->history && copy != COPY_NOTHING)
        salvage_history(rebuild->history, context.last_run_id, copy == COPY_ALL, &context);
    if (rebuild->history && copy != COPY_NOTHING)
        salvage_keys(rebuild->history, database);
    prune_count_runs(database);
    mirror_write(rebuild->state, &context);
    mark_lost_successes(rebuild->history, database);
    database_script(database, "COMMIT");
    return database_check(database, error);
}

static bool write_what_fits(const Rebuild *rebuild, const char *path, GError **error)
{
    if (!rebuild->history)
        return write_file(rebuild, path, COPY_NOTHING, error);
    if (write_file(rebuild, path, COPY_ALL, NULL))
        return true;

    bool has_records = write_file(rebuild, path, COPY_RECORDS, NULL);
    if (!has_records && !write_file(rebuild, path, COPY_NOTHING, error))
        return false;
    rota_log_about(ROTA_LOG_WARNING, NULL, 0, "the disk has no room for a copy of %s",
                   has_records ? "the runs' output" : "the history");
    return true;
}

/* A hard link and no rename, so that the folder is never without a database. */
static bool keep_old(const char *path, const char *suffix)
{
    g_autofree char *file = g_strconcat(path, suffix, NULL);
    g_autofree char *old = g_strconcat(path, OLD_DATABASE_SUFFIX, suffix, NULL);

    unlink(old);
    return link(file, old) == 0 || errno == ENOENT;
}

static void sync_folder(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd < 0)
        return;
    fsync(fd);
    close(fd);
}

/* The old file's log stays until the new one is opened, which finds it stale. */
static bool swap_in(const char *folder, const char *path, const char *fresh, GError **error)
{
    bool has_old = g_file_test(path, G_FILE_TEST_EXISTS);

    if ((has_old && !(keep_old(path, "") && keep_old(path, "-wal"))) || rename(fresh, path) != 0)
        return rota_throw(error, ROTA_ERROR_FAILED, "cannot make %s: %s", path, g_strerror(errno));
    sync_folder(folder);
    return true;
}

bool rebuild_database(const Rebuild *rebuild, GError **error)
{
    g_autofree char *path = database_path(rebuild->folder);
    g_autofree char *fresh = g_strconcat(path, ".new", NULL);
    bool is_written = write_what_fits(rebuild, fresh, error);

    if (rebuild->history)
        database_close(rebuild->history);
    if (is_written && swap_in(rebuild->folder, path, fresh, error))
        return true;
    unlink(fresh);
    return false;
}
