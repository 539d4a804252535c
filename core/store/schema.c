/* Recognises a database, and brings it up to date. */

#include "store/schema.h"

#include <inttypes.h>

enum { APPLICATION_ID = 0x726f7461 /* "rota" */ };

/* Row N takes a file from version N to the next. A released row never changes, and each released
 * version has a fixture in tests/data. Instants are nanoseconds since 1970. */
static const char *const migrations[] = {
    "CREATE TABLE store (id INTEGER NOT NULL, last_run_id INTEGER NOT NULL);\n"
    "INSERT INTO store VALUES (random(), 0);\n"

    "CREATE TABLE jobs (\n"
    "  name TEXT PRIMARY KEY,\n"
    "  schedule_digest INTEGER, cursor INTEGER, newest_slot INTEGER, every INTEGER,\n"
    "  last_tick INTEGER, boot INTEGER, started INTEGER, succeeded INTEGER,\n"
    "  last_success INTEGER,\n"
    "  paused INTEGER, disabled INTEGER, failing INTEGER, retired INTEGER,\n"
    "  kept INTEGER NOT NULL DEFAULT 0,       -- its rows in runs\n"
    "  newest_run INTEGER NOT NULL DEFAULT 0,\n"
    "  last_run INTEGER NOT NULL DEFAULT 0    -- the newest that was not skipped\n"
    ") WITHOUT ROWID;\n"

    "CREATE TABLE marks (number INTEGER PRIMARY KEY, packed BLOB NOT NULL);\n"

    "CREATE TABLE checkpoints (\n"
    "  job TEXT PRIMARY KEY, work_digest INTEGER NOT NULL, run INTEGER NOT NULL,\n"
    "  bytes BLOB NOT NULL);\n"

    "CREATE TABLE open_runs (\n"
    "  id INTEGER PRIMARY KEY, job TEXT NOT NULL, status INTEGER NOT NULL,\n"
    "  cause INTEGER NOT NULL, attempt INTEGER NOT NULL, resumes INTEGER NOT NULL,\n"
    "  due INTEGER, started INTEGER, finished INTEGER, count INTEGER NOT NULL, message TEXT,\n"
    "  stage INTEGER NOT NULL,                -- 0 claimed, 1 parked, 2 started\n"
    "  not_before INTEGER,\n"
    "  failed_job TEXT, failed_run INTEGER, failed_status INTEGER, failed_message TEXT,\n"
    "  failed_output TEXT, output BLOB);\n"

    "CREATE TABLE processes (\n"
    "  run INTEGER, seen INTEGER, pid INTEGER, home INTEGER NOT NULL,\n"
    "  PRIMARY KEY (run, seen, pid)\n"
    ") WITHOUT ROWID;\n"

    "CREATE TABLE runs (\n"
    "  id INTEGER PRIMARY KEY, job TEXT NOT NULL, status INTEGER NOT NULL,\n"
    "  cause INTEGER NOT NULL, attempt INTEGER NOT NULL, resumes INTEGER NOT NULL,\n"
    "  due INTEGER, started INTEGER, finished INTEGER, count INTEGER NOT NULL, message TEXT,\n"
    "  output BLOB);\n"
    "CREATE INDEX runs_by_job ON runs (job);\n",

    "ALTER TABLE jobs ADD held_since INTEGER;\n"
    "ALTER TABLE jobs ADD rewound_from INTEGER;\n"
    "ALTER TABLE jobs ADD jitter INTEGER;\n"
    "ALTER TABLE jobs ADD untold INTEGER;\n"
    "UPDATE jobs SET held_since = strftime('%s') * 1000000000 WHERE paused OR disabled;\n"
    "ALTER TABLE open_runs ADD cancelled TEXT;\n",
};

enum { CURRENT_VERSION = G_N_ELEMENTS(migrations) };

int64_t schema_version(Database *database)
{
    if (database_number(database, "SELECT count(*) FROM sqlite_master", NULL) == 0)
        return 0;

    int64_t version = database_number(database, "PRAGMA user_version", NULL);
    if (database_number(database, "PRAGMA application_id", NULL) != APPLICATION_ID || version < 1)
        database_fail_as_damaged(database, "it is not rota's database");
    else if (version > CURRENT_VERSION)
        database_fail(database, DATABASE_ERROR_NEWER,
                      "%s was written by a newer rota (format %" PRId64 "; this one knows up to "
                      "%d); upgrade rota, or name another folder with --state",
                      database->path, version, CURRENT_VERSION);
    return version;
}

void schema_verify(Database *database)
{
    g_auto(Rows) rows = database_select(database, "PRAGMA quick_check(1)", NULL);

    if (rows_next(&rows) && g_strcmp0(rows_text(&rows), "ok") != 0)
        database_fail_as_damaged(database, sqlite3_errstr(SQLITE_CORRUPT));
}

void schema_prepare(Database *database)
{
    int64_t version = schema_version(database);

    database_script(database, "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608;"
                              "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = FAST;");
    if (database->error || version == CURRENT_VERSION)
        return;

    g_autofree char *stamp = g_strdup_printf(
        "PRAGMA application_id = %d; PRAGMA user_version = %d;", APPLICATION_ID, CURRENT_VERSION);
    database_script(database, "BEGIN IMMEDIATE");
    for (; version < CURRENT_VERSION; version++)
        database_script(database, migrations[version]);
    database_script(database, stamp);
    database_script(database, "COMMIT");
}
