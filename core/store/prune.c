/* Removes runs that are too many or too old, and jobs that have left for good. */

#include "store/prune.h"

enum {
    JOBS_AT_ONCE = 32,
    RUNS_AT_ONCE = 256,
    RUNS_AFTER_ADDING = 2, /* more than one, so that a job above its limit gets back to it */
};

/* What the `jobs` table says of a job's runs. */
typedef struct {
    const char *job;
    int64_t kept, newest_run, last_run;
    bool is_retired;
} Tally;

static Tally read_tally(Database *database, const char *job)
{
    g_auto(Rows) rows = database_select(
        database, "SELECT kept, newest_run, last_run, retired FROM jobs WHERE name = ?",
        VALUES(TEXT(job)));
    Tally tally = { .job = job };

    if (rows_next(&rows)) {
        tally.kept = rows_integer(&rows);
        tally.newest_run = rows_integer(&rows);
        tally.last_run = rows_integer(&rows);
        tally.is_retired = rows_integer(&rows);
    }
    return tally;
}

static void write_tally(Database *database, const Tally *tally)
{
    database_run(database,
                 "INSERT INTO jobs (name, kept, newest_run, last_run) VALUES (?1, ?2, ?3, ?4)"
                 " ON CONFLICT DO UPDATE SET kept = ?2, newest_run = ?3, last_run = ?4",
                 VALUES(TEXT(tally->job), INTEGER(tally->kept), INTEGER(tally->newest_run),
                        INTEGER(tally->last_run)));
}

/* The job's oldest run if it has to go, or else 0. A job in the file keeps its last outcome. */
static int64_t next_to_go(Database *database, const Keep *keep, const Tally *tally)
{
    g_auto(Rows) rows =
        database_select(database,
                        "SELECT id, coalesce(finished, due) FROM runs"
                        " WHERE job = ? AND (? OR id NOT IN (?, ?))"
                        " ORDER BY id LIMIT 1",
                        VALUES(TEXT(tally->job), INTEGER(tally->is_retired),
                               INTEGER(tally->newest_run), INTEGER(tally->last_run)));

    if (!rows_next(&rows))
        return 0;

    int64_t id = rows_integer(&rows);
    return tally->kept > keep->runs || rows_integer(&rows) < keep->oldest ? id : 0;
}

static int remove_runs(Database *database, const Keep *keep, Tally *tally, int most)
{
    int removed = 0;

    for (int64_t id; removed < most && (id = next_to_go(database, keep, tally)); removed++) {
        database_run(database, "DELETE FROM runs WHERE id = ?", VALUES(INTEGER(id)));
        tally->kept--;
    }
    return removed;
}

void prune_after_adding(Database *database, const Keep *keep, const char *job, int64_t run,
                        bool is_skipped)
{
    Tally tally = read_tally(database, job);

    tally.kept++;
    tally.newest_run = MAX(tally.newest_run, run);
    if (!is_skipped)
        tally.last_run = MAX(tally.last_run, run);
    if (tally.kept > keep->runs)
        remove_runs(database, keep, &tally, RUNS_AFTER_ADDING);
    write_tally(database, &tally);
}

static void forget_job(Database *database, const char *job)
{
    if (database_run(database,
                     "DELETE FROM jobs WHERE name = ?1"
                     " AND NOT EXISTS (SELECT 1 FROM open_runs WHERE job = ?1)",
                     VALUES(TEXT(job))))
        database_run(database, "DELETE FROM checkpoints WHERE job = ?", VALUES(TEXT(job)));
}

static int prune_job(Database *database, const Keep *keep, const char *job, int most)
{
    Tally tally = read_tally(database, job);
    int removed = remove_runs(database, keep, &tally, most);

    if (removed > 0)
        write_tally(database, &tally);
    if (tally.is_retired && tally.kept == 0)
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
