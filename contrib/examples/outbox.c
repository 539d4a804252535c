/* An example plugin: prints the rows that a SQLite table has gained since the last run.
 *
 * The connection is job state, which saves opening it for each run but may be lost at any time. The
 * id of the last row is a checkpoint, which must not be lost.
 *
 *     cc -shared -fPIC outbox.c -o outbox.so $(pkg-config --cflags --libs rota sqlite3)
 *     sqlite3 app.db 'CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, message TEXT)'
 *     rota run outbox.yaml */

#include <rota/plugin.h>
#include <sqlite3.h>
#include <string.h>

enum { BUSY_MILLISECONDS = 2000 };

typedef struct {
    sqlite3 *db;
    sqlite3_stmt *select;
} Connection;

static void disconnect(void *job_state)
{
    Connection *connection = job_state;

    sqlite3_finalize(connection->select);
    sqlite3_close(connection->db);
    *connection = (Connection){ 0 };
}

static bool connect_to(Connection *connection, const char *path)
{
    static const char query[] = "SELECT id, message FROM outbox WHERE id > ? ORDER BY id";

    return sqlite3_open_v2(path, &connection->db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
           sqlite3_busy_timeout(connection->db, BUSY_MILLISECONDS) == SQLITE_OK &&
           sqlite3_prepare_v2(connection->db, query, -1, &connection->select, NULL) == SQLITE_OK;
}

/* The next run starts with a new connection, in case this one is at fault. */
static RotaStep give_up(RotaRun *run, Connection *connection)
{
    RotaStep failed =
        rota_fail(run, "%s: %s", rota_option_path(run, "database"), sqlite3_errmsg(connection->db));

    disconnect(connection);
    return failed;
}

static void print_message(RotaRun *run, sqlite3_stmt *row)
{
    const unsigned char *message = sqlite3_column_text(row, 1);

    if (message)
        rota_output(run, message, (size_t)sqlite3_column_bytes(row, 1));
    rota_output(run, "\n", 1);
}

/* The query is reset before each yield, so that no lock is held between steps. */
static RotaStep drain(RotaRun *run)
{
    Connection *connection = rota_job_state(run);
    int64_t *cursor = rota_run_state(run);
    int result;

    sqlite3_bind_int64(connection->select, 1, *cursor);
    while ((result = sqlite3_step(connection->select)) == SQLITE_ROW) {
        print_message(run, connection->select);
        *cursor = sqlite3_column_int64(connection->select, 0);
        if (rota_should_yield(run))
            break;
    }
    rota_checkpoint_save(run, cursor, sizeof *cursor);
    if (result != SQLITE_ROW && result != SQLITE_DONE)
        return give_up(run, connection);
    sqlite3_reset(connection->select);
    return result == SQLITE_ROW ? rota_yield(run, drain) : rota_done(run);
}

static RotaStep start(RotaRun *run)
{
    Connection *connection = rota_job_state(run);
    const char *path = rota_option_path(run, "database");
    size_t size;
    const void *saved = rota_checkpoint_load(run, &size);

    if (saved && size == sizeof(int64_t))
        memcpy(rota_run_state(run), saved, size);
    if (connection->db)
        return drain(run);
    if (!connect_to(connection, path))
        return give_up(run, connection);
    rota_log(run, ROTA_LOG_INFO, "connected to %s", path);
    return drain(run);
}

static const RotaOption options[] = {
    { .name = "database", .type = ROTA_OPTION_PATH, .help = "The SQLite file", .required = true },
    { 0 },
};

/* SQLite waits for locks and for the disk, so the steps belong on a thread. */
ROTA_PLUGIN(.name = "outbox", .summary = "Prints a table's new rows", .options = options,
            .state_size = sizeof(int64_t), .start = start, .job_state_size = sizeof(Connection),
            .close = disconnect, .checkpoint_version = 1,
            .flags = ROTA_PLUGIN_BLOCKS | ROTA_PLUGIN_KEEPS_CHECKPOINT);
