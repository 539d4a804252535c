/* Keeps a sound connection to the database, and commits transactions on it. */

#include "store/writer.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/time.h"
#include "store/folder.h"
#include "store/read.h"
#include "store/schema.h"
#include "store/write.h"

struct Writer {
    char *folder;
    uint64_t boot;
    int lock;
    Database *database; /* NULL after a failure */
    ino_t verified;     /* the file that was found sound, which a retry need not read again */
    char *sweep;        /* the cursor of pruning */
};

static void connect_database(Writer *writer)
{
    Database *database = database_open(writer->folder, ACCESS_WRITE);
    struct stat status = { 0 };

    schema_version(database);
    if (stat(database->path, &status) != 0 || status.st_ino != writer->verified)
        schema_verify(database);
    if (!database->error)
        writer->verified = status.st_ino;
    schema_prepare(database);
    writer->database = database;
}

/* Closing rolls back whatever was begun. */
static void disconnect_if_failed(Writer *writer, GError **error)
{
    if (database_check(writer->database, error))
        return;
    if (writer->database->error->code == DATABASE_ERROR_DAMAGED)
        writer->verified = 0;
    g_clear_pointer(&writer->database, database_close);
}

/* What cannot be written may still be read. If not, ids start from the clock, so that they are
 * above those in the file when it comes back. */
static void load_read_only(Writer *writer, Store *store, GError **trouble)
{
    g_autoptr(Database) database = open_for_reading(writer->folder);

    if (!g_error_matches(*trouble, DATABASE_ERROR, DATABASE_ERROR_DAMAGED) &&
        read_saved(database, writer->boot, store))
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
    read_saved(writer->database, writer->boot, store);
    database_script(writer->database, "BEGIN IMMEDIATE; UPDATE store SET id = id; ROLLBACK");
    disconnect_if_failed(writer, trouble);
}

Writer *writer_open(const StoreSetup *setup, Store *store, GError **error)
{
    g_autoptr(GError) trouble = NULL;
    Writer *writer = g_new(Writer, 1);

    *writer = (Writer){ .folder = g_strdup(setup->folder), .boot = setup->boot, .lock = -1 };
    FolderHold hold = folder_hold(writer->folder, &writer->lock, &trouble);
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

static void write_transaction(Writer *writer, Transaction *transaction)
{
    Database *database = writer->database;
    const HistoryLimits *limits = &transaction->limits;
    Writing writing = {
        .database = database,
        .keep = { limits->runs, rota_time_add(transaction->now, -limits->age) },
        .most_output = limits->output,
        .boot = writer->boot,
    };

    database_script(database, transaction->syncs ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                                 : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");
    database_run(database, "UPDATE store SET last_run_id = max(last_run_id, ?)",
                 VALUES(INTEGER(transaction->last_run_id)));
    for (unsigned i = 0; i < transaction->batches->len; i++)
        write_batch(&writing, transaction->batches->pdata[i]);
    prune_some_jobs(database, &writing.keep, &writer->sweep);
    database_run(database, "COMMIT", NULL);
}

void writer_commit(Writer *writer, Transaction *transaction)
{
    if (transaction->restarts_sweep)
        g_clear_pointer(&writer->sweep, g_free);
    if (writer->database && has_moved(writer->database))
        g_clear_pointer(&writer->database, database_close);
    if (folder_hold(writer->folder, &writer->lock, &transaction->error) != FOLDER_HELD)
        return;
    if (!writer->database)
        connect_database(writer);
    write_transaction(writer, transaction);
    transaction->ended_sweep = !writer->sweep;
    disconnect_if_failed(writer, &transaction->error);
}
