/* Answers queries of the SQLite store's history. */

#include "store/sqlite/history.h"

#include <errno.h>
#include <sys/stat.h>

#include "lib/base/error.h"
#include "store/folder.h"
#include "store/sqlite/packed-claims.h"
#include "store/sqlite/read.h"
#include "store/sqlite/schema.h"

#define LEFT_OPEN "the daemon did not see it end"

#define IN_RANGE " AND due BETWEEN ?13 AND ?12 AND (?11 = 0 OR " READY " <= ?11)"

/* `which` is part of the text, so that SQLite can pick an index for it. select_history() gives
 * the parameters. */
#define ENDED(which)                                                                               \
    "SELECT {run:%}, iif(?6, " PAST_OUTPUT ", NULL), 0, 0 FROM runs"                               \
    " WHERE " which " AND id < ?9 AND ?3 >> status & 1 AND (NOT ?5 OR started IS NOT NULL)"        \
    " AND ifnull(finished, " READY ") >= ?10" IN_RANGE " UNION ALL "

#define OPEN(which)                                                                                \
    "SELECT {run:%}, iif(?6, output, NULL), 1, " LAST_ALIVE " FROM open_runs"                      \
    " WHERE " which " AND id < ?9 AND ?3 >> ?7 & 1 AND ?8 >> stage & 1" IN_RANGE                   \
    " ORDER BY id DESC LIMIT ?4"

#define HISTORY(which) ENDED(which) OPEN(which)

/* The index has a job's failures apart from its other runs. */
#define HISTORY_OF_JOB                                                                             \
    ENDED("job = ?1 AND " IS_FAILURE " = 0")                                                       \
    ENDED("job = ?1 AND " IS_FAILURE " = 1") OPEN("job = ?1")

/* Statuses 1, 6 and 7 are ok, skipped and missed. A run without a slot does not count among slots,
 * but format 1 does not say which those are. */
#define LOOKUP                                                                                     \
    "SELECT {run:%}, NULL, 0, 0 FROM runs WHERE job = ?1 AND due BETWEEN ?13 AND ?12"              \
    " AND (slot_kind IS NOT 0 OR ?13 IN (0, ?12))"                                                 \
    " ORDER BY status IN (6, 7), ?12 <> ?11 AND status <> 1, iif(?12, due, -due), id DESC LIMIT 1"

static SqlRows select_history(Database *database, const HistoryQuery *query, bool is_live)
{
    const char *sql = query->is_lookup ? LOOKUP
                      : query->run     ? HISTORY("id = ?2 AND (?1 IS NULL OR job = ?1)")
                      : query->job     ? HISTORY_OF_JOB
                                       : HISTORY("1");
    bool shows_claimed = !is_live && !query->only_started;
    unsigned stages = 1U << STAGE_STARTED | (shows_claimed ? 1U << STAGE_CLAIMED : 0);
    RotaStatus open_status = is_live ? ROTA_STATUS_RUNNING : ROTA_STATUS_INTERRUPTED;

    const SqlParam *params = PARAMS(TEXT(query->job),                                   /* ?1 */
                                    INTEGER(query->run),                                /* ?2 */
                                    INTEGER(query->statuses ? query->statuses : ~0U),   /* ?3 */
                                    INTEGER(query->limit),                              /* ?4 */
                                    INTEGER(query->only_started),                       /* ?5 */
                                    INTEGER(query->with_output),                        /* ?6 */
                                    INTEGER(open_status),                               /* ?7 */
                                    INTEGER(stages),                                    /* ?8 */
                                    INTEGER(query->before ? query->before : INT64_MAX), /* ?9 */
                                    INTEGER(query->since),                              /* ?10 */
                                    INTEGER(query->ready_until),                        /* ?11 */
                                    INTEGER(query->until ? query->until : INT64_MAX),   /* ?12 */
                                    INTEGER(query->from));                              /* ?13 */
    return database_select(database, sql, params);
}

/* With no daemon, a run that has not ended was cut off, at the time `alive`. */
static void show_as_open(RotaRecord *run, bool is_live, RotaInstant alive)
{
    run->status = is_live ? ROTA_STATUS_RUNNING : ROTA_STATUS_INTERRUPTED;
    run->message = is_live ? NULL : LEFT_OPEN;
    run->finished = is_live ? ROTA_NEVER : alive;
}

static void read_past_runs(Database *database, const HistoryQuery *query, bool is_live,
                           GPtrArray *runs)
{
    g_auto(SqlRows) rows = select_history(database, query, is_live);

    while (sql_next_row(&rows)) {
        PastRun *run = g_new(PastRun, 1);

        run->record = sql_record(&rows);
        run->output = sql_bytes(&rows);
        if (sql_integer(&rows))
            show_as_open(run->record, is_live, sql_instant(&rows));
        g_ptr_array_add(runs, run);
    }
}

static bool wants_packed(const HistoryQuery *query, const RotaRecord *run)
{
    return !query->only_started && (!query->job || g_str_equal(query->job, run->job)) &&
           (!query->run || run->id == query->run) && (!query->before || run->id < query->before) &&
           run->due >= query->from && (!query->until || run->due <= query->until) &&
           (!query->ready_until || record_ready(run) <= query->ready_until) &&
           (!query->statuses || query->statuses >> ROTA_STATUS_INTERRUPTED & 1);
}

static int compare_newest_first(gconstpointer a, gconstpointer b)
{
    int64_t first = (*(PastRun *const *)a)->record->id;
    int64_t second = (*(PastRun *const *)b)->record->id;

    return (first < second) - (first > second);
}

/* Adds the runs that a crash has left only as packed claims. */
static void add_packed_runs(Database *database, const HistoryQuery *query, GPtrArray *runs)
{
    g_autoptr(Batch) packed = packed_claims_read(database);
    RotaInstant alive = database_number(database, "SELECT alive FROM store", NULL);

    for (unsigned i = 0; i < packed->runs->len; i++) {
        RotaRecord record = *((const RunChange *)packed->runs->pdata[i])->record;

        show_as_open(&record, false, MAX(alive, record_ready(&record)));
        if (wants_packed(query, &record))
            g_ptr_array_add(runs, g_memdup2(&(PastRun){ .record = rota_record_copy(&record) },
                                            sizeof(PastRun)));
    }
    g_ptr_array_sort(runs, compare_newest_first);
    g_ptr_array_set_size(runs, (int)MIN(runs->len, query->limit));
}

GPtrArray *read_history(const char *folder, const HistoryQuery *query, bool is_live, GError **error)
{
    g_autofree char *path = database_path(folder);
    struct stat status;

    if (stat(path, &status) != 0) {
        rota_error_set(error, errno == ENOENT ? ROTA_ERROR_NOT_FOUND : ROTA_ERROR_FAILED,
                       "cannot read the history in %s: %s", path, g_strerror(errno));
        return NULL;
    }

    g_autoptr(Database) database = open_for_reading(path);
    g_autoptr(GPtrArray) runs = past_runs_new();
    read_past_runs(database, query, is_live, runs);
    if (!is_live)
        add_packed_runs(database, query, runs);
    return database_check(database, error) ? g_steal_pointer(&runs) : NULL;
}

/* The mark is read last, so that it covers whatever is pruned meanwhile. */
Successes *read_successes(const char *folder, const HistoryQuery *query, GError **error)
{
    g_autofree char *path = database_path(folder);
    g_autoptr(Database) database = open_for_reading(path);
    g_autoptr(Successes) successes = successes_new();
    g_auto(SqlRows) rows =
        database_select(database,
                        "SELECT due, status, max(iif(status IN (6, 7), 0, id)) FROM runs"
                        " WHERE job = ? AND slot_kind IS NOT 0 AND due BETWEEN ? AND ?"
                        " GROUP BY due ORDER BY due",
                        PARAMS(TEXT(query->job), INTEGER(query->from), INTEGER(query->until)));

    while (sql_next_row(&rows)) {
        RotaInstant slot = sql_integer(&rows);

        successes_add(successes, slot, sql_integer(&rows));
    }
    successes->pruned_to = database_number(database, "SELECT pruned_to FROM jobs WHERE name = ?",
                                           PARAMS(TEXT(query->job)));
    return database_check(database, error) ? g_steal_pointer(&successes) : NULL;
}

void history_error_set(GError **error, const GError *cause)
{
    RotaError code = cause->domain == DATABASE_ERROR ? ROTA_ERROR_FAILED : cause->code;

    rota_error_set(error, code, "%s", cause->message);
}

GPtrArray *store_read_folder(const char *folder, const HistoryQuery *query, GError **error)
{
    if (folder_is_clustered(folder)) {
        rota_error_set(error, ROTA_ERROR_FAILED,
                       "no daemon is running on %s, and its history is in a cluster's database; "
                       "start this node, or ask one that is running",
                       folder);
        return NULL;
    }

    g_autoptr(GError) cause = NULL;
    GPtrArray *runs = read_history(folder, query, false, &cause);
    if (cause)
        history_error_set(error, cause);
    return runs;
}
