/* Runs statements on SQLite, and words its failures for an operator. */

#include "store/sqlite/database.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/sqlite/file-locks.h"

/* In milliseconds. Claims wait as long as the writer does. */
enum { WRITER_TIMEOUT = 250, READER_TIMEOUT = 2000 };

enum { LONGEST_PATH = 500 };

/* Of the database, its log and the log's index. */
static const char *const suffixes[] = { "", "-wal", "-shm" };

enum { FILE_COUNT = G_N_ELEMENTS(suffixes) };

void database_fail(Database *database, DatabaseError code, const char *format, ...)
{
    if (database->error)
        return;

    va_list arguments;
    va_start(arguments, format);
    database->error = g_error_new_valist(DATABASE_ERROR, (int)code, format, arguments);
    va_end(arguments);
}

void database_fail_as_damaged(Database *database, const char *sign)
{
    database_fail(database, DATABASE_ERROR_DAMAGED, "%s is damaged (%s)", database->path, sign);
}

static const char *reason_for(Database *database, int code)
{
    int system_error = sqlite3_system_errno(database->handle);

    if (code == SQLITE_FULL)
        return "the disk is full";
    if (code == SQLITE_BUSY)
        return "another program has locked it";
    if (code == SQLITE_READONLY)
        return "it is read-only; check its owner and its mode";
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_error)
        return system_error == ENOSPC ? "the disk is full" : g_strerror(system_error);
    return sqlite3_errmsg(database->handle);
}

static void check_code(Database *database, int code)
{
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        database_fail_as_damaged(database, sqlite3_errstr(code));
    else if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
        database_fail(database, DATABASE_ERROR_FAILED, "cannot use %s: %s", database->path,
                      reason_for(database, code));
}

bool database_check(const Database *database, GError **error)
{
    if (database->error)
        g_propagate_error(error, g_error_copy(database->error));
    return !database->error;
}

bool database_clear_error(Database *database)
{
    bool had_error = database->error;

    g_clear_error(&database->error);
    return had_error;
}

char *database_path(const char *folder)
{
    return g_build_filename(folder, DATABASE_NAME, NULL);
}

bool database_is_absent(const char *path)
{
    struct stat status;

    return lstat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

/* All zeroes if there is no such file. */
static struct stat stat_file(const char *path, const char *suffix)
{
    g_autofree char *file = g_strconcat(path, suffix, NULL);
    struct stat status;

    return stat(file, &status) == 0 ? status : (struct stat){ 0 };
}

ino_t database_inode(const char *path)
{
    return stat_file(path, "").st_ino;
}

/* Byte 18 of the header is 1 in a file that has no log, such as a backup. A log beside it is that
 * of the file that it has replaced, and SQLite would mix the two. */
static bool is_without_log(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    char header[19];

    if (fd < 0)
        return false;

    bool is_without = read(fd, header, sizeof header) == sizeof header &&
                      memcmp(header, "SQLite format 3", 16) == 0 && header[18] == 1;
    close(fd);
    return is_without;
}

bool database_has_log(const char *path)
{
    return stat_file(path, "-wal").st_size > 0 && !is_without_log(path);
}

static void remove_log(const char *path)
{
    for (int i = 1; i < FILE_COUNT; i++) {
        g_autofree char *file = g_strconcat(path, suffixes[i], NULL);

        unlink(file);
    }
}

/* SQLite would let everyone read a new file. It gives its other files the mode of this one. */
static void create_privately(Database *database)
{
    unlink(database->path);

    int fd = open(database->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
    else
        database_fail(database, DATABASE_ERROR_FAILED, "cannot make %s: %s", database->path,
                      g_strerror(errno));
}

static void finalize(gpointer statement)
{
    sqlite3_finalize(statement);
}

static Database *database_new(const char *path)
{
    Database *database = g_new0(Database, 1);

    database->path = g_strdup(path);
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    return database;
}

/* A writable schema is what has SQLite read a file that is shorter than its header says. */
static void connect_to(Database *database, const char *uri, bool writes)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;

    check_code(database, sqlite3_open_v2(uri, &database->handle, flags, NULL));
    sqlite3_busy_timeout(database->handle, writes ? WRITER_TIMEOUT : READER_TIMEOUT);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_WRITABLE_SCHEMA, !writes, NULL);
}

Database *database_open(const char *path, DatabaseAccess access)
{
    Database *database = database_new(path);
    g_autofree char *escaped = g_uri_escape_string(path, NULL, FALSE);
    bool writes = access == ACCESS_CREATE || access == ACCESS_WRITE;

    if (strlen(path) > LONGEST_PATH + (access == ACCESS_CREATE ? strlen(".new") : 0))
        database_fail(database, DATABASE_ERROR_FAILED,
                      "cannot use %s: SQLite takes no path of over %d bytes; name a shorter one "
                      "with --state",
                      path, LONGEST_PATH);
    else if (access == ACCESS_CREATE)
        create_privately(database);
    else if (access == ACCESS_WRITE && is_without_log(path))
        remove_log(path);
    else if (access == ACCESS_READ && stat_file(path, "-wal").st_size > 0 && is_without_log(path))
        access = ACCESS_FROZEN;

    file_locks_protect(path);
    database->uri = g_strdup_printf("file:%s?mode=%s&immutable=%d", escaped, writes ? "rw" : "ro",
                                    access == ACCESS_FROZEN);
    connect_to(database, database->uri, writes);
    return database;
}

Database *database_open_over(const Database *other)
{
    Database *database = database_new(other->path);

    connect_to(database, ":memory:", false);
    database_run(database, "ATTACH ? AS file", PARAMS(TEXT(other->uri)));
    return database;
}

/* SQLite keeps its other files beside the one that a link leads to. */
static ino_t inode_of(const Database *database, int file)
{
    const char *path = file == 0 ? database->path : sqlite3_db_filename(database->handle, "main");

    return stat_file(path, suffixes[file]).st_ino;
}

void database_remember_files(Database *database)
{
    for (int i = 0; i < FILE_COUNT && !database->error; i++)
        database->files[i] = inode_of(database, i);
}

bool database_is_in_place(const Database *database)
{
    for (int i = 0; i < FILE_COUNT; i++) {
        if (database->files[i] != inode_of(database, i))
            return false;
    }
    return true;
}

void database_remove_own_log(const Database *database)
{
    if (database->files[1] == stat_file(database->path, suffixes[1]).st_ino)
        remove_log(database->path);
}

/* Closing copies the log into the file, and a file that is damaged or newer must not change. */
void database_close(Database *database)
{
    bool hands_off =
        database->keeps_log || (database->error && database->error->code != DATABASE_ERROR_FAILED);

    g_hash_table_unref(database->statements);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, hands_off, NULL);
    sqlite3_close(database->handle);
    g_clear_error(&database->error);
    g_free(database->path);
    g_free(database->uri);
    g_free(database);
}

void database_script(Database *database, const char *sql)
{
    if (!database->error)
        check_code(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL));
}

void database_set_sync(Database *database, bool syncs)
{
    const char *pragma = syncs ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL";

    if (pragma != database->sync_pragma)
        database_script(database, pragma);
    database->sync_pragma = pragma;
}

static int bind_field(sqlite3_stmt *statement, int place, FieldValue value)
{
    if (value.is_null)
        return sqlite3_bind_null(statement, place);
    if (value.text)
        return sqlite3_bind_text(statement, place, value.text, -1, SQLITE_STATIC);
    return sqlite3_bind_int64(statement, place, value.number);
}

static int bind_single(sqlite3_stmt *statement, int place, const SqlParam *param)
{
    if (param->type != PARAM_BLOB)
        return bind_field(
            statement, place,
            (FieldValue){ param->type == PARAM_NULL, param->integer, param->pointer });

    size_t size;
    const void *data = g_bytes_get_data((GBytes *)param->pointer, &size);
    return sqlite3_bind_blob64(statement, place, size ? data : "", size, SQLITE_STATIC);
}

static void bind_all(Database *database, sqlite3_stmt *statement, const SqlParam *params)
{
    for (int place = 1; params->type != PARAM_END; params++) {
        if (params->type != PARAM_FIELDS) {
            check_code(database, bind_single(statement, place++, params));
            continue;
        }
        FOR_EACH_FIELD (field, (FieldSet)params->integer)
            check_code(database, bind_field(statement, place++, field_get(field, params->pointer)));
    }
}

SqlRows database_select(Database *database, const char *sql, const SqlParam *params)
{
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);

    if (!statement && !database->error) {
        g_autofree char *expanded = fields_expand(sql);

        check_code(database, sqlite3_prepare_v2(database->handle, expanded, -1, &statement, NULL));
        g_hash_table_insert(database->statements, (gpointer)sql, statement);
    }
    if (params && !database->error)
        bind_all(database, statement, params);
    return (SqlRows){ .database = database, .statement = statement };
}

bool sql_next_row(SqlRows *rows)
{
    if (rows->database->error)
        return false;

    int code = sqlite3_step(rows->statement);
    check_code(rows->database, code);
    rows->column = 0;
    return code == SQLITE_ROW;
}

void sql_rows_clear(SqlRows *rows)
{
    sqlite3_reset(rows->statement);
}

int database_run(Database *database, const char *sql, const SqlParam *params)
{
    g_auto(SqlRows) rows = database_select(database, sql, params);

    sql_next_row(&rows);
    return database->error ? 0 : sqlite3_changes(database->handle);
}

int64_t database_number(Database *database, const char *sql, const SqlParam *params)
{
    g_auto(SqlRows) rows = database_select(database, sql, params);

    return sql_next_row(&rows) ? sql_integer(&rows) : 0;
}

int64_t sql_integer(SqlRows *rows)
{
    return sqlite3_column_int64(rows->statement, rows->column++);
}

RotaInstant sql_instant(SqlRows *rows)
{
    bool is_null = sqlite3_column_type(rows->statement, rows->column) == SQLITE_NULL;
    int64_t instant = sql_integer(rows);

    return is_null ? ROTA_NEVER : instant;
}

const char *sql_text(SqlRows *rows)
{
    return (const char *)sqlite3_column_text(rows->statement, rows->column++);
}

GBytes *sql_bytes(SqlRows *rows)
{
    int column = rows->column++;

    if (sqlite3_column_type(rows->statement, column) == SQLITE_NULL)
        return NULL;

    const void *data = sqlite3_column_blob(rows->statement, column);
    return g_bytes_new(data, (size_t)sqlite3_column_bytes(rows->statement, column));
}

void sql_fields(SqlRows *rows, FieldSet set, void *object)
{
    FOR_EACH_FIELD (field, set) {
        FieldValue value = { .is_null = sqlite3_column_type(rows->statement, rows->column) ==
                                        SQLITE_NULL };

        if (field_is_text(field))
            value.text = sql_text(rows);
        else
            value.number = sql_integer(rows);
        if (!field_set(field, object, value))
            database_fail_as_damaged(rows->database, field->type == FIELD_CHOICE
                                                         ? "a run has an unknown status or cause"
                                                         : "a run's values cannot be read");
    }
}

RotaRecord *sql_record(SqlRows *rows)
{
    RotaRecord record = { 0 };

    sql_fields(rows, FIELDS_RUN, &record);
    record.job = record.job ? record.job : "";

    RotaRecord *copy = rota_record_copy(&record);
    record_release_values(&record);
    return copy;
}
