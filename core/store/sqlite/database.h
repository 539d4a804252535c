/* A connection to SQLite, for one thread at a time.
 *
 * Its first error sticks: every later statement does nothing and finds no rows, so a caller checks
 * once, at the end. */

#pragma once

#include <rota/rota.h>
#include <sqlite3.h>
#include <sys/types.h>

#include "model/fields.h"

#define DATABASE_NAME "state.db"

#define DATABASE_ERROR (g_quark_from_static_string("rota-database-error-quark"))

typedef enum {
    DATABASE_ERROR_FAILED,
    DATABASE_ERROR_DAMAGED,
    DATABASE_ERROR_NEWER,
} DatabaseError;

typedef enum {
    ACCESS_CREATE, /* writes a new file, in place of any that is there */
    ACCESS_WRITE,
    ACCESS_READ,
    ACCESS_FROZEN, /* reads with no lock and no log, which needs nothing writable */
} DatabaseAccess;

typedef struct {
    char *path, *uri;
    sqlite3 *handle;
    ino_t files[3]; /* the database, its log and the log's index; 0 until they are remembered */
    bool keeps_log; /* closing it must not change the file */
    const char *sync_pragma; /* the last that was run; or NULL */
    GHashTable *statements;  /* by the address of their text */
    GError *error;
} Database;

/* The caller frees the result. */
char *database_path(const char *folder);

/* Whether there is certainly no such file, as opposed to one that cannot be examined. */
bool database_is_absent(const char *path);

/* 0 if it cannot be told. */
ino_t database_inode(const char *path);

/* Whether the file has a write-ahead log, which may hold its newest commits. */
bool database_has_log(const char *path);

/* The caller owns the result, which may have failed already. */
Database *database_open(const char *path, DatabaseAccess access);
void database_close(Database *database);

/* The same for an empty database in memory, to which that of `other` is attached as `file`. */
Database *database_open_over(const Database *other);

/* SQLite would go on writing to files that have been deleted, and tell no one. Remember them when
 * the connection has begun to write, and ask before each later transaction. */
void database_remember_files(Database *database);
bool database_is_in_place(const Database *database);

/* Deletes the remembered log, if it still lies beside a file that has replaced the database. */
void database_remove_own_log(const Database *database);

/* Whether all has gone well. If not, `error` gets a copy of why. */
bool database_check(const Database *database, GError **error);

/* Lets statements work again, for a reader that can do without what has failed. Returns whether
 * there was an error. */
bool database_clear_error(Database *database);

void database_fail(Database *database, DatabaseError code, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
void database_fail_as_damaged(Database *database, const char *sign);

/* A parameter. What it points to must last until its statement is done with. */
typedef struct {
    enum { PARAM_END, PARAM_NULL, PARAM_INTEGER, PARAM_TEXT, PARAM_BLOB, PARAM_FIELDS } type;
    int64_t integer;
    const void *pointer;
} SqlParam;

#define INTEGER(number) ((SqlParam){ PARAM_INTEGER, (int64_t)(number), NULL })
#define TEXT(text) ((SqlParam){ (text) ? PARAM_TEXT : PARAM_NULL, 0, (text) })
#define BLOB(bytes) ((SqlParam){ (bytes) ? PARAM_BLOB : PARAM_NULL, 0, (bytes) })
/* One parameter for each field of the set, in order, as "{run:?}" asks for. */
#define FIELDS(set, object) ((SqlParam){ PARAM_FIELDS, (set), (object) })
#define PARAMS(...) ((const SqlParam[]){ __VA_ARGS__, { PARAM_END, 0, NULL } })

/* Runs any number of statements that take no parameters. */
void database_script(Database *database, const char *sql);

/* Whether commits from now on wait for the disk. */
void database_set_sync(Database *database, bool syncs);

/* In these, `sql` is a literal, for its statement is kept, and `params` is PARAMS(...) or NULL. It
 * goes through fields_expand(). */

/* Returns how many rows it changed. */
int database_run(Database *database, const char *sql, const SqlParam *params);

/* The first column of the first row; 0 if there is none. */
int64_t database_number(Database *database, const char *sql, const SqlParam *params);

/* The rows of a query, each read from left to right. Declare it with g_auto(). */
typedef struct {
    Database *database;
    sqlite3_stmt *statement;
    int column;
} SqlRows;

SqlRows database_select(Database *database, const char *sql, const SqlParam *params);
bool sql_next_row(SqlRows *rows);
void sql_rows_clear(SqlRows *rows);

int64_t sql_integer(SqlRows *rows);
RotaInstant sql_instant(SqlRows *rows);

/* NULL for none. Text lasts until the next row; the caller owns bytes. */
const char *sql_text(SqlRows *rows);
GBytes *sql_bytes(SqlRows *rows);

/* Reads a column for each field of the set. One that its field cannot hold counts as damage. */
void sql_fields(SqlRows *rows, FieldSet set, void *object);

/* Reads "{run:%}". The caller owns the result. */
RotaRecord *sql_record(SqlRows *rows);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SqlRows, sql_rows_clear)
