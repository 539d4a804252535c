/* Removes runs that are too many or too old, and jobs that have left for good. */

#include "store/sqlite/prune.h"

#include "store/sqlite/schema.h"

enum {
    JOBS_AT_ONCE = 32,
    RUNS_AT_ONCE = 256,
    RUNS_AFTER_ADDING = 2, /* more than one, so that a job above its limit gets back to it */
};

/* What the `jobs` table says of a job's runs. */
typedef struct {
    const char *job;
    int64_t kept[2]; /* by whether they are failures, so that neither kind pushes the other out */
    int64_t newest_run, last_run;
    bool is_retired;
} Tally;

static Tally read_tally(Database *database, const char *job)
{
    g_auto(Rows) rows = database_select(
        database,
        "SELECT kept, kept_failures, newest_run, last_run, retired FROM jobs WHERE name = ?",
        VALUES(TEXT(job)));
    Tally tally = { .job = job };

    if (rows_next(&rows)) {
        tally.kept[false] = rows_integer(&rows);
        tally.kept[true] = rows_integer(&rows);
        tally.newest_run = rows_integer(&rows);
        tally.last_run = rows_integer(&rows);
        tally.is_retired = rows_integer(&rows);
    }
    return tally;
}

static void write_tally(Database *database, const Tally *tally)
{
    database_run(database,
                 "INSERT INTO jobs (name, kept, kept_failures, newest_run, last_run)"
                 " VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE"
                 " SET kept = ?2, kept_failures = ?3, newest_run = ?4, last_run = ?5",
                 VALUES(TEXT(tally->job), INTEGER(tally->kept[false]), INTEGER(tally->kept[true]),
                        INTEGER(tally->newest_run), INTEGER(tally->last_run)));
}

/* The job's oldest run of that kind if it has to go, or else 0. A job in the file keeps its last
 * outcome. */
static int64_t next_to_go(Database *database, const Keep *keep, const Tally *tally, bool is_failure)
{
    bool has_too_many = tally->kept[is_failure] > keep->runs;
    g_auto(Rows) rows = database_select(
        database,
        "SELECT id, coalesce(finished, due) AS ended FROM runs"
        " WHERE job = ? AND " IS_FAILURE " = ? AND (? OR id NOT IN (?, ?)) AND ended <= ?"
        " ORDER BY id LIMIT 1",
        VALUES(TEXT(tally->job), INTEGER(is_failure), INTEGER(tally->is_retired),
               INTEGER(tally->newest_run), INTEGER(tally->last_run),
               INTEGER(has_too_many ? ROTA_NEVER : keep->window.newest)));

    if (!rows_next(&rows))
        return 0;

    int64_t id = rows_integer(&rows);
    return has_too_many || rows_integer(&rows) < keep->window.oldest ? id : 0;
}

static int remove_runs(Database *database, const Keep *keep, Tally *tally, bool is_failure,
                       int most)
{
    int removed = 0;

    for (; removed < most && tally->kept[is_failure] > 0; removed++) {
        int64_t id = next_to_go(database, keep, tally, is_failure);

        if (!id)
            break;
        database_run(database, "DELETE FROM runs WHERE id = ?", VALUES(INTEGER(id)));
        tally->kept[is_failure]--;
    }
    return removed;
}

void prune_after_adding(Database *database, const Keep *keep, const RotaRecord *run)
{
    Tally tally = read_tally(database, run->job);
    bool is_failure = rota_status_is_failure(run->status);

    tally.newest_run = MAX(tally.newest_run, run->id);
    if (run->status != ROTA_STATUS_SKIPPED)
        tally.last_run = MAX(tally.last_run, run->id);
    if (++tally.kept[is_failure] > keep->runs)
        remove_runs(database, keep, &tally, is_failure, RUNS_AFTER_ADDING);
    write_tally(database, &tally);
}

void prune_count_runs(Database *database)
{
    database_run(database,
                 "INSERT INTO jobs (name, retired, kept, kept_failures, newest_run, last_run)"
                 " SELECT job, 1, sum(NOT " IS_FAILURE "), sum(" IS_FAILURE "), max(id),"
                 " max(iif(status = ?, 0, id)) FROM runs GROUP BY job",
                 VALUES(INTEGER(ROTA_STATUS_SKIPPED)));
}

/* A pause is kept for a job that returns. */
static void forget_job(Database *database, const char *job)
{
    if (database_run(database,
                     "DELETE FROM jobs WHERE name = ?1 AND paused IS NOT 1"
                     " AND NOT EXISTS (SELECT 1 FROM open_runs WHERE job = ?1)",
                     VALUES(TEXT(job))))
        database_run(database, "DELETE FROM checkpoints WHERE job = ?", VALUES(TEXT(job)));
}

static int prune_job(Database *database, const Keep *keep, const char *job, int most)
{
    Tally tally = read_tally(database, job);
    int removed = remove_runs(database, keep, &tally, false, most);

    removed += remove_runs(database, keep, &tally, true, most - removed);
    if (removed > 0)
        write_tally(database, &tally);
    if (tally.is_retired && tally.kept[false] + tally.kept[true] == 0)
        forget_job(database, job);
    return removed;
}

static char *job_after(Database *database, const char *after)
{
    g_auto(Rows) rows = database_select(
        database, "SELECT name FROM jobs WHERE name > coalesce(?, '') ORDER BY name LIMIT 1",
        VALUES(TEXT(after)));

    return rows_next(&rows) ? g_strdup(rows_text(&rows)) : NULL;
}

void prune_some_jobs(Database *database, const Keep *keep, char **cursor)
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
