/* Keeps a sound connection to the database, and commits transactions on it. */

#include "store/sqlite/writer.h"

#include "lib/base/log.h"
#include "lib/base/random.h"
#include "store/sqlite/read.h"
#include "store/sqlite/rebuild.h"
#include "store/sqlite/schema.h"

/* A commit that leaves more pages than this in the log also copies them to the file. One that runs
 * are waiting for leaves that to a later one, if it can. A short log is soon written over again,
 * which syncs faster than one that grows. */
enum { LOG_PAGES = 250, LOG_PAGES_IF_AWAITED = 4000 };

/* A file of more pages is checked for damage while jobs run. Commits stay in its log meanwhile. */
enum { MOST_PAGES_TO_CHECK_FIRST = 1000 };

typedef enum { CHECK_NEEDED, CHECK_UNDER_WAY, CHECK_FAILED, CHECK_DONE } CheckStage;

#define REMEDIES                                                                                   \
    "No job starts until the jobs' state can be read: mend that file, or stop the daemon and "     \
    "restore a backup. To start afresh, with no job paused, move the file away or name another "   \
    "folder with --state"

struct Writer {
    Folder *folder;
    char *path;
    uint64_t boot, home;

    /* From when the state has been read. */
    Mirror *mirror;
    uint64_t id;
    int64_t last_run_id;
    AgeClock age_clock;
    ino_t file; /* the one that the mirror is a copy of; 0 before there is one */

    Database *database; /* NULL after a failure */
    GError *damage;     /* what is wrong with the file; NULL for nothing */
    bool is_stale;      /* a rebuild has failed, so the file is behind the mirror */
    CheckStage check;   /* of the whole file, which a retry need not read again */
    bool has_unpacked;  /* this connection has unpacked the claims that it found */
    bool has_committed;
    char *sweep; /* the cursor of pruning */
};

Writer *writer_new(Folder *folder, uint64_t boot)
{
    Writer *writer = g_new(Writer, 1);

    *writer =
        (Writer){ .folder = folder, .path = database_path(folder_path(folder)), .boot = boot };
    return writer;
}

void writer_free(Writer *writer)
{
    g_clear_pointer(&writer->database, database_close);
    g_clear_pointer(&writer->mirror, mirror_free);
    g_clear_error(&writer->damage);
    g_free(writer->sweep);
    g_free(writer->path);
    g_free(writer);
}

static bool is_damage(const GError *error)
{
    return g_error_matches(error, DATABASE_ERROR, DATABASE_ERROR_DAMAGED);
}

/* Jitter depends on the id. So a store that may never get a file takes its id from the host. */
static Saved *saved_for_new_store(bool holds_folder)
{
    Saved *saved = saved_new();

    saved->store_id = holds_folder ? random_id() : store_id_of_host();
    return saved;
}

static void explain_unreadable(GError **error, const GError *cause)
{
    if (cause->code == DATABASE_ERROR_NEWER)
        g_propagate_error(error, g_error_copy(cause));
    else
        g_set_error(error, DATABASE_ERROR, DATABASE_ERROR_FAILED, "%s. " REMEDIES, cause->message);
}

static bool load(Writer *writer, Commit *commit, bool holds_folder)
{
    g_autoptr(GError) error = NULL;

    writer->home = folder_home(folder_path(writer->folder), writer->boot);
    writer->file = database_inode(writer->path);

    Saved *saved = database_is_absent(writer->path)
                       ? saved_for_new_store(holds_folder)
                       : read_saved(writer->path, writer->home, &error);
    if (!saved) {
        explain_unreadable(&commit->error, error);
        return false;
    }
    writer->mirror = mirror_new(saved);
    writer->id = saved->store_id;
    writer->last_run_id = saved->last_run_id;
    writer->age_clock = age_clock_start(saved->aged_to, commit->now, commit->uptime);
    commit->loaded = saved;
    return true;
}

static WriteContext context_of(const Writer *writer, const Commit *commit)
{
    const HistoryLimits *limits = &commit->limits;

    return (WriteContext){
        .database = writer->database,
        .keep = { limits->runs, age_clock_window(&writer->age_clock, limits->age) },
        .most_output = limits->output,
        .home = writer->home,
        .last_run_id = writer->last_run_id,
        .now = commit->now,
        .aged_to = writer->age_clock.time,
    };
}

/* The connection's files can be read even when they have been deleted. NULL if there is none. */
static Database *take_history(Writer *writer, GError **error)
{
    if (writer->database || database_is_absent(writer->path))
        return g_steal_pointer(&writer->database);

    Database *database = open_for_reading(writer->path);
    if (!database->error)
        return database;
    if (!is_damage(database->error))
        database_check(database, error);
    database_close(database);
    return NULL;
}

static void log_rebuild(const Writer *writer, bool kept_old)
{
    g_autofree char *cause = writer->damage
                                 ? g_strdup(writer->damage->message)
                                 : g_strdup_printf("%s or its log was taken away", writer->path);

    rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                   "%s; it has been made anew, with the jobs' state and all the history that "
                   "could be read%s",
                   cause, kept_old ? ". The old file is " DATABASE_NAME OLD_DATABASE_SUFFIX : "");
}

static bool rebuild(Writer *writer, Commit *commit)
{
    bool has_old = !database_is_absent(writer->path);
    Database *history = take_history(writer, &commit->error);

    writer->home = folder_home(folder_path(writer->folder), writer->boot);

    Rebuild rebuild = {
        .folder = folder_path(writer->folder),
        .id = writer->id,
        .state = writer->mirror,
        .history = history,
        .context = context_of(writer, commit),
    };
    if (commit->error || !rebuild_database(&rebuild, &commit->error)) {
        writer->is_stale = true;
        return false;
    }
    if (writer->file)
        log_rebuild(writer, has_old);
    g_clear_error(&writer->damage);
    writer->file = database_inode(writer->path);
    writer->is_stale = false;
    writer->check = CHECK_DONE;
    commit->has_rebuilt = true;
    return true;
}

static bool refuse_foreign_file(const Writer *writer, Commit *commit)
{
    uint64_t id = read_store_id(writer->path);

    if (id == 0 || id == writer->id)
        return false;
    if (writer->database)
        database_remove_own_log(writer->database);
    g_set_error(&commit->error, DATABASE_ERROR, DATABASE_ERROR_FAILED,
                "%s is now another daemon's database; start rota again to take it up",
                writer->path);
    commit->is_lost = true;
    return true;
}

/* An upgrade changes the file itself, and so does giving a log to a backup that has none. */
static bool may_check_later(Database *database)
{
    return schema_is_current(database) &&
           database_number(database, "SELECT journal_mode = 'wal' FROM pragma_journal_mode",
                           NULL) &&
           database_number(database, "PRAGMA page_count", NULL) > MOST_PAGES_TO_CHECK_FIRST;
}

static void check_file(Writer *writer, Commit *commit)
{
    Database *database = writer->database;

    if (writer->check == CHECK_UNDER_WAY || writer->check == CHECK_DONE)
        return;
    if (writer->check == CHECK_NEEDED && may_check_later(database)) {
        writer->check = CHECK_UNDER_WAY;
        commit->wants_check = true;
        return;
    }
    schema_verify(database);
    if (!database->error)
        writer->check = CHECK_DONE;
}

static bool connect_database(Writer *writer, Commit *commit)
{
    bool has_moved = writer->database && !database_is_in_place(writer->database);

    if (writer->database && !has_moved && !writer->damage)
        return true;
    if (writer->database && !has_moved) {
        writer->database->error = g_error_copy(writer->damage); /* so closing changes nothing */
        g_clear_pointer(&writer->database, database_close);
    }
    if (refuse_foreign_file(writer, commit))
        return false;

    bool is_same_file = writer->file && writer->file == database_inode(writer->path);
    if ((has_moved || !is_same_file || writer->is_stale || writer->damage) &&
        !rebuild(writer, commit))
        return false;

    writer->database = database_open(writer->path, ACCESS_WRITE);
    writer->database->keeps_log = writer->check != CHECK_DONE;
    schema_version(writer->database);
    check_file(writer, commit);
    schema_prepare(writer->database);
    schema_version(writer->database); /* the first read in WAL mode makes the log */
    database_remember_files(writer->database);

    /* Packed claims in a rebuilt file are this daemon's own, and their rows are yet to come. */
    writer->has_unpacked = commit->has_rebuilt;
    return true;
}

/* Packed claims that a crash left become ordinary rows, before anything newer is written. */
static void unpack_claims(const WriteContext *context)
{
    g_autoptr(Batch) batch = packed_claims_read(context->database);

    batch->last_packed = INT64_MAX;
    write_batch(context, batch);
}

static void write_changes(Writer *writer, const WriteContext *context, const Commit *commit)
{
    if (!writer->has_unpacked)
        unpack_claims(context);
    writer->has_unpacked = true;
    if (!writer->has_committed)
        write_ends_of_cut_off_runs(context);
    write_store_row(context);
    for (unsigned i = 0; i < commit->packed->len; i++)
        packed_claims_write(context->database, commit->packed->pdata[i]);
    for (unsigned i = 0; i < commit->batches->len; i++)
        write_batch(context, commit->batches->pdata[i]);
}

/* How long the log may get before this commit copies it to the file; 0 for any length. */
static int most_log_pages(const Database *database, const Commit *commit)
{
    if (database->keeps_log)
        return 0;
    return commit->is_awaited ? LOG_PAGES_IF_AWAITED : LOG_PAGES;
}

static void write_transaction(Writer *writer, Commit *commit)
{
    Database *database = writer->database;
    WriteContext context = context_of(writer, commit);

    database->keeps_log = writer->check != CHECK_DONE;
    database_set_sync(database, commit->syncs);
    database_run(database, "BEGIN IMMEDIATE", NULL);
    write_changes(writer, &context, commit);
    if (commit->prunes) {
        prune_some_jobs(database, &context.keep, &writer->sweep);
        prune_keys(database, &context.keep);
    }
    if (!database->error)
        sqlite3_wal_autocheckpoint(database->handle, most_log_pages(database, commit));
    database_run(database, "COMMIT", NULL);
}

static void update_mirror(Writer *writer, Commit *commit)
{
    for (unsigned i = 0; i < commit->packed->len; i++)
        mirror_add_packed(writer->mirror, commit->packed->pdata[i]);
    for (unsigned i = 0; i < commit->batches->len; i++)
        mirror_add_batch(writer->mirror, commit->batches->pdata[i]);
    writer->has_committed = true;
    commit->ended_sweep = commit->prunes && !writer->sweep;
}

/* Closing rolls back whatever was begun. */
static void try_commit(Writer *writer, Commit *commit)
{
    if (!connect_database(writer, commit))
        return;
    write_transaction(writer, commit);
    if (database_check(writer->database, &commit->error))
        update_mirror(writer, commit);
    else
        g_clear_pointer(&writer->database, database_close);
}

static void commit_despite_damage(Writer *writer, Commit *commit)
{
    if (commit->damage && !writer->damage)
        writer->damage = g_error_copy(commit->damage);
    try_commit(writer, commit);
    if (!is_damage(commit->error))
        return;
    g_clear_error(&writer->damage);
    writer->damage = g_steal_pointer(&commit->error);
    try_commit(writer, commit);
}

/* A file that could not be read is checked again by the next connection, which reports why. */
static void take_verdict(Writer *writer, Verdict verdict)
{
    if (verdict == VERDICT_SOUND)
        writer->check = CHECK_DONE;
    if (verdict == VERDICT_UNREADABLE) {
        writer->check = CHECK_FAILED;
        g_clear_pointer(&writer->database, database_close);
    }
}

void writer_commit(Writer *writer, Commit *commit)
{
    g_autoptr(GError) unheld = NULL;
    FolderHold hold = folder_hold(writer->folder, &unheld);

    commit->is_lost = hold == FOLDER_TAKEN;
    if (!writer->mirror && hold != FOLDER_TAKEN && !load(writer, commit, hold == FOLDER_HELD))
        return;
    take_verdict(writer, commit->verdict);
    if (commit->restarts_sweep)
        g_clear_pointer(&writer->sweep, g_free);
    writer->last_run_id = MAX(writer->last_run_id, commit->last_run_id);
    age_clock_advance(&writer->age_clock, commit->now, commit->uptime);
    if (hold == FOLDER_HELD)
        commit_despite_damage(writer, commit);
    else
        commit->error = g_steal_pointer(&unheld);
    commit->home = writer->home;
}
