/* Keeps a sound connection to the database, and commits transactions on it. */

#include "store/writer.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/time.h"
#include "store/folder.h"
#include "store/marks.h"
#include "store/read.h"
#include "store/schema.h"
#include "store/write.h"

/* A commit that leaves more pages than this in the log also copies them to the file. One that runs
 * are waiting for leaves that to a later one, if it can. */
enum { LOG_PAGES = 1000, LOG_PAGES_IN_HASTE = 4000 };

struct Writer {
    char *folder;
    uint64_t home;
    int lock;
    Database *database; /* NULL after a failure */
    bool is_settled;    /* this connection has dealt with the marks that it found */
    ino_t verified;     /* the file that was found sound, which a retry need not read again */
    GError *damage;     /* it stands for as long as the file is as `damaged` has it */
    struct stat damaged;
    char *sweep; /* the cursor of pruning */
};

/* All zeroes if there is no file. */
static struct stat look_at_file(const Writer *writer)
{
    g_autofree char *path = database_path(writer->folder);
    struct stat status;

    return stat(path, &status) == 0 ? status : (struct stat){ 0 };
}

static void connect_database(Writer *writer)
{
    Database *database = database_open(writer->folder, ACCESS_WRITE);
    ino_t file = look_at_file(writer).st_ino;

    schema_version(database);
    if (file != writer->verified)
        schema_verify(database);
    if (!database->error)
        writer->verified = file;
    schema_prepare(database);
    writer->database = database;
    writer->is_settled = false;
}

/* Closing rolls back whatever was begun. */
static void disconnect_if_failed(Writer *writer, GError **error)
{
    if (database_check(writer->database, error))
        return;
    if (writer->database->error->code == DATABASE_ERROR_DAMAGED) {
        database_check(writer->database, &writer->damage);
        writer->damaged = look_at_file(writer);
        writer->verified = 0;
    }
    g_clear_pointer(&writer->database, database_close);
}

/* Not all damage shows again at the next opening, so none is tried until the file has changed. */
static bool is_still_damaged(Writer *writer, GError **error)
{
    if (!writer->damage)
        return false;

    struct stat now = look_at_file(writer);
    if (now.st_ino != writer->damaged.st_ino || now.st_size != writer->damaged.st_size ||
        memcmp(&now.st_mtim, &writer->damaged.st_mtim, sizeof now.st_mtim) != 0) {
        g_clear_error(&writer->damage);
        return false;
    }
    g_propagate_error(error, g_error_copy(writer->damage));
    return true;
}

/* What cannot be written may still be read. If not, ids start from the clock, so that they are
 * above those in the file when it comes back. */
static void load_read_only(Writer *writer, Store *store, GError **trouble)
{
    g_autoptr(Database) database = open_for_reading(writer->folder);

    if (!g_error_matches(*trouble, DATABASE_ERROR, DATABASE_ERROR_DAMAGED) &&
        read_saved(database, store))
        return;
    if (g_error_matches(database->error, DATABASE_ERROR, DATABASE_ERROR_NEWER)) {
        g_clear_error(trouble);
        database_check(database, trouble);
    }
    store->saved = saved_new();
    store->id = store_id_of_host();
    store->last_run_id = rota_clock_wall() / (ROTA_MILLISECOND / 1000);
}

static void load(Writer *writer, Store *store, GError **trouble)
{
    connect_database(writer);
    read_saved(writer->database, store);
    /* A write that changes nothing, to learn at once whether writing works. */
    database_script(writer->database, "BEGIN IMMEDIATE; UPDATE store SET id = id; ROLLBACK");
    disconnect_if_failed(writer, trouble);
}

Writer *writer_open(const StoreSetup *setup, Store *store, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    Writer *writer = g_new(Writer, 1);

    *writer = (Writer){ .folder = g_strdup(setup->folder), .lock = -1 };
    FolderHold hold = folder_hold(writer->folder, &writer->lock, &trouble);
    store->home = writer->home = folder_home(writer->folder, setup->boot);
    if (hold == FOLDER_HELD)
        load(writer, store, &trouble);
    if (hold != FOLDER_TAKEN && !store->saved)
        load_read_only(writer, store, &trouble);

    if (hold == FOLDER_TAKEN || g_error_matches(trouble, DATABASE_ERROR, DATABASE_ERROR_NEWER)) {
        rota_error_set(error, ROTA_ERROR_FAILED, "%s", trouble->message);
        g_clear_pointer(&store->saved, saved_free);
        writer_close(writer);
        return NULL;
    }
    store->holds_folder = hold == FOLDER_HELD;
    store_set_trouble(store, trouble ? trouble->message : NULL);
    return writer;
}

void writer_close(Writer *writer)
{
    g_clear_pointer(&writer->database, database_close);
    if (writer->lock >= 0)
        close(writer->lock);
    g_clear_error(&writer->damage);
    g_free(writer->sweep);
    g_free(writer->folder);
    g_free(writer);
}

/* SQLite would go on writing to a file that was deleted, and tell no one. */
static bool has_moved(Database *database)
{
    int moved = 0;

    sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

/* Marks that a crash left become ordinary rows, before anything newer is written. */
static void settle_marks(const Writing *writing)
{
    g_autoptr(Batch) batch = marks_read(writing->database);

    batch->last_marks = INT64_MAX;
    write_batch(writing, batch);
}

static void write_changes(Writer *writer, const Writing *writing, const Transaction *transaction)
{
    if (!writer->is_settled)
        settle_marks(writing);
    writer->is_settled = true;
    for (unsigned i = 0; i < transaction->marks->len; i++)
        marks_write(writing->database, transaction->marks->pdata[i]);
    for (unsigned i = 0; i < transaction->batches->len; i++)
        write_batch(writing, transaction->batches->pdata[i]);
}

static void write_transaction(Writer *writer, Transaction *transaction)
{
    Database *database = writer->database;
    const HistoryLimits *limits = &transaction->limits;
    Writing writing = {
        .database = database,
        .keep = { limits->runs, rota_time_add(transaction->now, -limits->age) },
        .most_output = limits->output,
        .home = writer->home,
    };

    database_script(database, transaction->syncs ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                                 : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");
    database_run(database, "UPDATE store SET last_run_id = max(last_run_id, ?)",
                 VALUES(INTEGER(transaction->last_run_id)));
    write_changes(writer, &writing, transaction);
    prune_some_jobs(database, &writing.keep, &writer->sweep);
    if (!database->error)
        sqlite3_wal_autocheckpoint(database->handle,
                                   transaction->is_awaited ? LOG_PAGES_IN_HASTE : LOG_PAGES);
    database_run(database, "COMMIT", NULL);
}

void writer_commit(Writer *writer, Transaction *transaction)
{
    if (transaction->restarts_sweep)
        g_clear_pointer(&writer->sweep, g_free);
    if (writer->database && has_moved(writer->database))
        g_clear_pointer(&writer->database, database_close);
    transaction->holds_folder =
        folder_hold(writer->folder, &writer->lock, &transaction->error) == FOLDER_HELD;
    if (!transaction->holds_folder || is_still_damaged(writer, &transaction->error))
        return;
    if (!writer->database)
        connect_database(writer);
    write_transaction(writer, transaction);
    transaction->ended_sweep = !writer->sweep;
    disconnect_if_failed(writer, &transaction->error);
}
