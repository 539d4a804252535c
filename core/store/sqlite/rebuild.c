/* Writes a new database file, and swaps it in. */

#include "store/sqlite/rebuild.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "store/sqlite/salvage.h"
#include "store/sqlite/schema.h"

/* How much of the history is copied. The jobs' state matters more, so each is tried in turn. */
typedef enum { COPY_ALL, COPY_RECORDS, COPY_NOTHING } Copy;

static bool write_file(const Rebuild *rebuild, const char *path, Copy copy, GError **error)
{
    g_autoptr(Database) database = database_open(path, ACCESS_CREATE);
    Writing writing = rebuild->writing;

    writing.database = database;
    database_script(database, "PRAGMA journal_mode = OFF; BEGIN");
    schema_upgrade(database, 0);
    database_run(database, "UPDATE store SET id = ?, last_run_id = ?",
                 VALUES(INTEGER(rebuild->id), INTEGER(rebuild->last_run_id)));
    write_times(&writing);
    if (rebuild->history && copy != COPY_NOTHING)
        salvage_history(rebuild->history, rebuild->last_run_id, copy == COPY_ALL, &writing);
    prune_count_runs(database);
    mirror_write(rebuild->state, &writing);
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

/* A second name, so that the folder is at no moment without a database. `suffix` picks the file. */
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
