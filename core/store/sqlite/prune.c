/* Removes runs that are too many or too old, and jobs that have left for good. */

#include "store/sqlite/prune.h"

#include "store/sqlite/schema.h"

enum {
    JOBS_AT_ONCE = 32,
    RUNS_AT_ONCE = 256,
    KEYS_AT_ONCE = 1024,
    RUNS_AFTER_ADDING = 2, /* more than one, so that a job above its limit gets back to it */
};

/* What the `jobs` table says of a job's runs. */
typedef struct {
    const char *job;
    int64_t kept[2]; /* by whether they are failures; each kind has the limit to itself */
    int64_t newest_run, last_run;
    RotaInstant pruned_to; /* the latest slot whose success has been removed since it was read */
    bool is_retired;
} KeptRuns;

static KeptRuns read_counts(Database *database, const char *job)
{
    g_auto(SqlRows) rows = database_select(
        database,
        "SELECT kept, kept_failures, newest_run, last_run, retired FROM jobs WHERE name = ?",
        PARAMS(TEXT(job)));
    KeptRuns counts = { .job = job };

    if (sql_next_row(&rows)) {
        counts.kept[false] = sql_integer(&rows);
        counts.kept[true] = sql_integer(&rows);
        counts.newest_run = sql_integer(&rows);
        counts.last_run = sql_integer(&rows);
        counts.is_retired = sql_integer(&rows);
    }
    return counts;
}

static void write_counts(Database *database, const KeptRuns *counts)
{
    database_run(database,
                 "INSERT INTO jobs (name, kept, kept_failures, newest_run, last_run, pruned_to)"
                 " VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE"
                 " SET kept = ?2, kept_failures = ?3, newest_run = ?4, last_run = ?5,"
                 " pruned_to = max(pruned_to, ?6)",
                 PARAMS(TEXT(counts->job), INTEGER(counts->kept[false]),
                        INTEGER(counts->kept[true]), INTEGER(counts->newest_run),
                        INTEGER(counts->last_run), INTEGER(counts->pruned_to)));
}

typedef struct {
    int64_t id;
    RotaInstant slot; /* if it is a success for one; otherwise 0 */
} OldRun;

/* The job's oldest run of that kind if it has to go, or else zeros. A job in the file keeps its
 * last outcome. */
static OldRun next_to_go(Database *database, const Retention *keep, const KeptRuns *counts,
                         bool is_failure)
{
    bool has_too_many = counts->kept[is_failure] > keep->runs;
    g_auto(SqlRows) rows = database_select(
        database,
        "SELECT id, due * " IS_SLOT_SUCCESS ", ifnull(finished, " READY ") AS ended FROM runs"
        " WHERE job = ? AND " IS_FAILURE " = ? AND (? OR id NOT IN (?, ?)) AND ended <= ?"
        " ORDER BY id LIMIT 1",
        PARAMS(TEXT(counts->job), INTEGER(is_failure), INTEGER(counts->is_retired),
               INTEGER(counts->newest_run), INTEGER(counts->last_run),
               INTEGER(has_too_many ? ROTA_NEVER : keep->window.newest)));

    if (!sql_next_row(&rows))
        return (OldRun){ 0 };

    OldRun run = { .id = sql_integer(&rows) };
    run.slot = sql_integer(&rows);
    return has_too_many || sql_integer(&rows) < keep->window.oldest ? run : (OldRun){ 0 };
}

static int remove_runs(Database *database, const Retention *keep, KeptRuns *counts, bool is_failure,
                       int most)
{
    int removed = 0;

    for (; removed < most && counts->kept[is_failure] > 0; removed++) {
        OldRun run = next_to_go(database, keep, counts, is_failure);

        if (!run.id)
            break;
        database_run(database, "DELETE FROM runs WHERE id = ?", PARAMS(INTEGER(run.id)));
        counts->pruned_to = MAX(counts->pruned_to, run.slot);
        counts->kept[is_failure]--;
    }
    return removed;
}

/* The usual case, in one statement. False if the job has no row, or no room. */
static bool count_success(Database *database, const Retention *keep, const RotaRecord *run)
{
    return database_run(database,
                        "UPDATE jobs SET kept = kept + 1, newest_run = max(newest_run, ?1),"
                        " last_run = max(last_run, ?1) WHERE name = ?2 AND kept < ?3",
                        PARAMS(INTEGER(run->id), TEXT(run->job), INTEGER(keep->runs)));
}

void prune_after_adding(Database *database, const Retention *keep, const RotaRecord *run)
{
    if (run->status == ROTA_STATUS_OK && count_success(database, keep, run))
        return;

    KeptRuns counts = read_counts(database, run->job);
    bool is_failure = rota_status_is_failure(run->status);

    counts.newest_run = MAX(counts.newest_run, run->id);
    if (!record_was_passed_over(run))
        counts.last_run = MAX(counts.last_run, run->id);
    if (++counts.kept[is_failure] > keep->runs)
        remove_runs(database, keep, &counts, is_failure,
                    (int)MIN(counts.kept[is_failure] - keep->runs, RUNS_AFTER_ADDING));
    write_counts(database, &counts);
}

void prune_keys(Database *database, const Retention *keep)
{
    database_run(
        database,
        "DELETE FROM keys WHERE digest IN (SELECT digest FROM keys WHERE asked < ? LIMIT ?)",
        PARAMS(INTEGER(keep->window.oldest), INTEGER(KEYS_AT_ONCE)));
}

void prune_mark(Database *database, const char *job, RotaInstant slot)
{
    database_run(database, "UPDATE jobs SET pruned_to = max(pruned_to, ?) WHERE name = ?",
                 PARAMS(INTEGER(slot), TEXT(job)));
}

void prune_count_runs(Database *database)
{
    database_run(database,
                 "INSERT INTO jobs (name, retired, kept, kept_failures, newest_run, last_run)"
                 " SELECT job, 1, sum(NOT " IS_FAILURE "), sum(" IS_FAILURE "), max(id),"
                 " max(iif(status = ? AND started IS NULL, 0, id)) FROM runs GROUP BY job",
                 PARAMS(INTEGER(ROTA_STATUS_SKIPPED)));
}

/* A pause is kept for a job that returns. */
static void forget_job(Database *database, const char *job)
{
    if (!database_run(database,
                      "DELETE FROM jobs WHERE name = ?1 AND paused IS NOT 1"
                      " AND NOT EXISTS (SELECT 1 FROM open_runs WHERE job = ?1)",
                      PARAMS(TEXT(job))))
        return;
    database_run(database, "DELETE FROM checkpoints WHERE job = ?", PARAMS(TEXT(job)));
    database_run(database, "DELETE FROM cursors WHERE job = ?", PARAMS(TEXT(job)));
}

static int prune_job(Database *database, const Retention *keep, const char *job, int most)
{
    KeptRuns counts = read_counts(database, job);
    int removed = remove_runs(database, keep, &counts, false, most);

    removed += remove_runs(database, keep, &counts, true, most - removed);
    if (removed > 0)
        write_counts(database, &counts);
    if (counts.is_retired && counts.kept[false] + counts.kept[true] == 0)
        forget_job(database, job);
    return removed;
}

static char *job_after(Database *database, const char *after)
{
    g_auto(SqlRows) rows = database_select(
        database, "SELECT name FROM jobs WHERE name > coalesce(?, '') ORDER BY name LIMIT 1",
        PARAMS(TEXT(after)));

    return sql_next_row(&rows) ? g_strdup(sql_text(&rows)) : NULL;
}

void prune_some_jobs(Database *database, const Retention *keep, char **cursor)
{
    int budget = RUNS_AT_ONCE;

    for (int i = 0; i < JOBS_AT_ONCE; i++) {
        g_autofree char *job = job_after(database, *cursor);

        if (job)
            budget -= prune_job(database, keep, job, budget);
        if (budget == 0) {
            *cursor = *cursor ? *cursor : g_strdup(""); /* this job again, the next time */
            return;
        }
        g_free(*cursor);
        *cursor = g_steal_pointer(&job);
        if (!*cursor)
            return;
    }
}
