/* Recognises a database, and brings it up to date. */

#include "store/sqlite/schema.h"

#include <inttypes.h>

enum { APPLICATION_ID = 0x726f7461 /* "rota" */ };

/* A field of a run has a column in the history, and among the runs that have not ended. */
#define RUN_COLUMN(column)                                                                         \
    "ALTER TABLE runs ADD " column "; ALTER TABLE open_runs ADD " column ";\n"

/* Row N takes a file from version N to the next. A released row never changes, and each released
 * version has a fixture in tests/data. Instants are nanoseconds since 1970. The table `marks`
 * holds packed claims. */
/* clang-format off */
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
    "ALTER TABLE jobs ADD zone_resume INTEGER;\n"
    "ALTER TABLE jobs ADD crashes INTEGER;\n"
    "ALTER TABLE jobs ADD suspect INTEGER;\n"
    "ALTER TABLE jobs ADD gap_from INTEGER;\n"
    "ALTER TABLE jobs ADD gap_until INTEGER;\n"
    "ALTER TABLE jobs ADD handlers INTEGER;\n"
    "ALTER TABLE jobs ADD has_cursor INTEGER;\n"
    "ALTER TABLE jobs ADD watcher_fails_until INTEGER;\n"
    "ALTER TABLE jobs ADD last_event INTEGER;\n"
    "ALTER TABLE jobs ADD paused_until INTEGER;\n"
    "ALTER TABLE jobs ADD expected_since INTEGER;\n"
    "ALTER TABLE jobs ADD longest INTEGER;\n"
    "ALTER TABLE jobs ADD longest_before INTEGER;\n"
    "ALTER TABLE jobs ADD hung_run INTEGER;\n"
    "ALTER TABLE jobs ADD late INTEGER;\n"
    "ALTER TABLE jobs ADD filter_digest INTEGER;\n"
    "UPDATE jobs SET longest ="
    "  (SELECT max(finished - started) FROM runs WHERE job = name AND status = 1);\n"
    "UPDATE jobs SET held_since = strftime('%s') * 1000000000 WHERE paused OR disabled;\n"
    "UPDATE jobs SET gap_until = held_since;\n"
    "ALTER TABLE jobs RENAME started TO started_stamp;\n"
    "ALTER TABLE jobs RENAME succeeded TO succeeded_stamp;\n"
    "ALTER TABLE open_runs ADD cancelled TEXT;\n"

    RUN_COLUMN("node TEXT")
    RUN_COLUMN("cpu INTEGER")
    RUN_COLUMN("peak_memory INTEGER")
    RUN_COLUMN("run_values TEXT")
    "UPDATE open_runs SET run_values = json_object('about.job', failed_job,"
    "  'about.run', failed_run || '', 'about.status', json_extract(json_array('running', 'ok',"
    "    'failed', 'timeout', 'cancelled', 'interrupted', 'skipped', 'missed'),"
    "    '$[' || failed_status || ']'),"
    "  'about.message', failed_message, 'about.output', failed_output)"
    "  WHERE failed_job IS NOT NULL;\n"
    "ALTER TABLE open_runs DROP failed_job; ALTER TABLE open_runs DROP failed_run;\n"
    "ALTER TABLE open_runs DROP failed_status; ALTER TABLE open_runs DROP failed_message;\n"
    "ALTER TABLE open_runs DROP failed_output;\n"

    /* The causes 0 and 1 are for slots, and so is a later attempt of such a run. */
    RUN_COLUMN("results TEXT")
    RUN_COLUMN("slot_kind INTEGER")
    RUN_COLUMN("ready INTEGER")
    "UPDATE open_runs AS o SET slot_kind = 1 WHERE cause < 2 OR (attempt > 1 AND EXISTS"
    "  (SELECT 1 FROM runs WHERE job = o.job AND due = o.due AND cause < 2));\n"
    "ALTER TABLE jobs ADD chain TEXT;\n"
    "UPDATE jobs SET chain = (SELECT json_object('failed', json_object('id', id, 'job', job,"
    "  'status', status, 'due', due, 'slot_kind', 1)) FROM runs r WHERE id = last_run AND status <> 1"
    "  AND EXISTS (SELECT 1 FROM runs WHERE job = r.job AND due = r.due AND cause < 2));\n"

    "ALTER TABLE checkpoints ADD params_digest INTEGER;\n"
    "ALTER TABLE checkpoints ADD results TEXT;\n"
    "ALTER TABLE open_runs ADD checkpoint BLOB;\n"
    "ALTER TABLE open_runs ADD checkpoint_digest INTEGER;\n"
    "ALTER TABLE open_runs ADD checkpoint_results TEXT;\n"

    /* The checkpoints of watchers. */
    "CREATE TABLE cursors (\n"
    "  job TEXT PRIMARY KEY, cursor_digest INTEGER NOT NULL, cursor_bytes BLOB NOT NULL);\n"

    "CREATE TABLE keys (\n"
    "  digest TEXT PRIMARY KEY, run INTEGER NOT NULL, due INTEGER NOT NULL,\n"
    "  asked INTEGER NOT NULL, arguments INTEGER NOT NULL\n"
    ") WITHOUT ROWID;\n"
    "CREATE INDEX keys_by_age ON keys (asked);\n"

    /* Format 1 may have pruned any success before a job's oldest run. Its followers' runs, with the
     * cause 4, do not say which slots they were for. */
    "ALTER TABLE jobs ADD pruned_to INTEGER NOT NULL DEFAULT 0;\n"
    "UPDATE jobs SET pruned_to = ifnull((SELECT iif(attempt > 1, ifnull(started, finished), due) - 1"
    "  FROM runs WHERE job = name AND NOT EXISTS (SELECT 1 FROM runs WHERE job = name AND cause = 4)"
    "  ORDER BY id LIMIT 1), last_success) WHERE last_success > 0;\n"

    /* As store/processes.h says. */
    "ALTER TABLE open_runs ADD processes TEXT;\n"
    "UPDATE open_runs SET processes = (SELECT group_concat(printf('%u:%d:%d ', home, pid, seen), '')"
    "  FROM processes WHERE run = id);\n"
    "DROP TABLE processes;\n"

    /* Output has to be the last column, or a run could not be read without it. The history is too
     * large to rewrite, so format 1's stays where it is. Add no column after these. */
    "ALTER TABLE runs RENAME output TO format_1_output; ALTER TABLE runs ADD output BLOB;\n"
    "ALTER TABLE open_runs RENAME output TO old; ALTER TABLE open_runs ADD output BLOB;\n"
    "UPDATE open_runs SET output = old; ALTER TABLE open_runs DROP old;\n"

    /* `alive` is the time of the last commit, and `aged_to` that of the age clock. */
    "ALTER TABLE store ADD alive INTEGER;\n"
    "ALTER TABLE store ADD aged_to INTEGER;\n"
    "UPDATE store SET (alive, aged_to) ="
    "  (SELECT finished, finished FROM runs ORDER BY id DESC LIMIT 1);\n"

    /* From here on, `kept` counts only the runs that are no failures. */
    "DROP INDEX runs_by_job;\n"
    "CREATE INDEX runs_by_job ON runs (job, (172 >> status & 1));\n"
    "ALTER TABLE jobs ADD kept_failures INTEGER NOT NULL DEFAULT 0;\n"
    "UPDATE jobs SET kept_failures ="
    "  (SELECT count(*) FROM runs WHERE job = name AND (172 >> status & 1) = 1);\n"
    "UPDATE jobs SET kept = kept - kept_failures;\n",
};
/* clang-format on */

enum { CURRENT_VERSION = G_N_ELEMENTS(migrations) };

int64_t schema_version(Database *database)
{
    int64_t version = database_number(database, "PRAGMA user_version", NULL);

    if (database_number(database, "PRAGMA page_count", NULL) == 0)
        database_fail_as_damaged(database, "it is empty");
    else if (database_number(database, "PRAGMA application_id", NULL) != APPLICATION_ID ||
             version < 1)
        database_fail_as_damaged(database, "it is not rota's database");
    else if (version > CURRENT_VERSION)
        database_fail(database, DATABASE_ERROR_NEWER,
                      "%s was written by a newer rota (format %" PRId64 "; this one knows up to "
                      "%d); upgrade rota, or name another folder with --state",
                      database->path, version, CURRENT_VERSION);
    return version;
}

bool schema_is_current(Database *database)
{
    return schema_version(database) == CURRENT_VERSION;
}

static void check(Database *database, const char *sql)
{
    g_auto(SqlRows) rows = database_select(database, sql, NULL);

    if (sql_next_row(&rows) && g_strcmp0(sql_text(&rows), "ok") != 0)
        database_fail_as_damaged(database, sqlite3_errstr(SQLITE_CORRUPT));
}

void schema_verify(Database *database)
{
    check(database, "PRAGMA quick_check(1)");
}

void schema_verify_state(Database *database)
{
    check(database, "PRAGMA main.quick_check(store)");
    check(database, "PRAGMA main.quick_check(jobs)");
    check(database, "PRAGMA main.quick_check(checkpoints)");
}

void schema_upgrade(Database *database, int64_t version)
{
    g_autofree char *stamp = g_strdup_printf(
        "PRAGMA application_id = %d; PRAGMA user_version = %d;", APPLICATION_ID, CURRENT_VERSION);

    for (; version < CURRENT_VERSION; version++)
        database_script(database, migrations[version]);
    database_script(database, stamp);
}

void schema_prepare(Database *database)
{
    int64_t version = schema_version(database);

    database_script(database, "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608;"
                              "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = FAST;");
    if (database->error || version == CURRENT_VERSION)
        return;
    database_script(database, "BEGIN IMMEDIATE");
    schema_upgrade(database, version);
    database_script(database, "COMMIT");
}

/* Runs the statements that a query gives as its one value. */
static void run_generated(Database *view, const char *query)
{
    g_auto(SqlRows) rows = database_select(view, query, NULL);
    g_autofree char *statements = sql_next_row(&rows) ? g_strdup(sql_text(&rows)) : NULL;

    sql_rows_clear(&rows);
    database_script(view, statements);
}

#define COPY_TABLES                                                                                \
    "SELECT group_concat(printf('DELETE FROM %s; INSERT INTO %s SELECT * FROM file.%s;',"          \
    " name, name, name), '') FROM main.sqlite_master WHERE type = 'table' AND name <> 'runs'"

/* The runs from which the upgrade tells which slot has failed, or waits for a retry. */
#define COPY_LAST_RUNS                                                                             \
    "INSERT OR IGNORE INTO main.runs (id, job, status, cause, attempt, resumes, due, count)"       \
    " SELECT id, job, status, cause, attempt, resumes, due, count FROM file.runs WHERE (job, "     \
    "due) IN"                                                                                      \
    " (SELECT job, due FROM main.open_runs UNION SELECT job, due FROM main.jobs JOIN file.runs"    \
    "  ON id = last_run WHERE status <> 1)"

#define VIEW_HISTORY                                                                               \
    "SELECT 'CREATE TEMP VIEW runs AS SELECT ' || group_concat("                                   \
    " iif(name IN (SELECT name FROM pragma_table_info('runs', 'file')), name,"                     \
    " ifnull(dflt_value, 'NULL') || ' AS ' || name)) || ' FROM file.runs'"                         \
    " FROM pragma_table_info('runs', 'main')"

/* All but the history is copied into memory and upgraded there. The history is too large for that,
 * so it is read from the file, with defaults for the columns that it lacks. */
Database *schema_view(Database *database)
{
    int64_t version = schema_version(database);

    if (database->error || version >= CURRENT_VERSION)
        return database;

    Database *view = database_open_over(database);
    database_close(database);
    for (int64_t i = 0; i < version; i++)
        database_script(view, migrations[i]);
    run_generated(view, COPY_TABLES);
    if (!view->error) {
        database_script(view, COPY_LAST_RUNS);
        database_clear_error(view); /* a damaged history must not hide the jobs' state */
    }
    schema_upgrade(view, version);
    run_generated(view, VIEW_HISTORY);
    return view;
}
