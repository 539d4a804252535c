/* The statements that find and delete what is no longer needed. */

#include "cluster/postgres/columns.h"

#define IS_LISTED                                                                                  \
    "EXISTS (SELECT FROM rota_listings l WHERE l.job = j.name"                                     \
    " AND (j.scope = '' OR (l.node = j.scope AND l.takes)))"

#define HAS_OPEN_RUNS "EXISTS (SELECT FROM rota_queue WHERE (job, scope) = (j.name, j.scope))"

void db_find_unlisted(DbConnection *db, DbJobFunc func, gpointer data)
{
    g_auto(Answer) answer =
        connection_ask(db,
                       "SELECT name, scope FROM rota_jobs j WHERE NOT " IS_LISTED
                       " AND (NOT retired OR " HAS_OPEN_RUNS ") ORDER BY 1, 2 LIMIT 10000",
                       NULL, 0);

    while (answer_next(&answer)) {
        const char *job = answer_text(&answer);

        func(job, answer_text(&answer), data);
    }
}

RotaInstant db_read_age_clock(DbConnection *db)
{
    g_auto(Answer) answer = connection_ask(db, "SELECT aged_to FROM rota_cluster", NULL, 0);

    return answer_next(&answer) ? answer_instant(&answer) : ROTA_NEVER;
}

void db_save_age_clock(DbConnection *db, RotaInstant time)
{
    TELL(db,
         "UPDATE rota_cluster SET aged_to = $1"
         " WHERE id IN (SELECT id FROM rota_cluster FOR UPDATE SKIP LOCKED)",
         NUMBER(time));
}

void db_prune_nodes(DbConnection *db, RotaInstant before)
{
    TELL(db,
         "WITH gone AS (DELETE FROM rota_nodes WHERE name IN (SELECT name FROM rota_nodes"
         "  WHERE state IN ('stopped', 'lost') AND seen < $1 FOR UPDATE SKIP LOCKED)"
         "  RETURNING name)"
         " DELETE FROM rota_listings WHERE node IN (SELECT name FROM gone)",
         NUMBER(before));
}

/* A job that is not retired keeps its last outcome. */
#define OLD_RUNS                                                                                   \
    " FROM rota_runs WHERE job = j.name AND scope = j.scope AND closed <= $2"                      \
    " AND (j.retired OR id NOT IN (j.last_run, j.skipped_run))"

bool db_prune_runs(DbConnection *db, AgeWindow window)
{
    g_auto(Answer) answer = ASK(
        db,
        "WITH old AS (SELECT * FROM rota_jobs j"
        "  WHERE (SELECT closed" OLD_RUNS " ORDER BY id LIMIT 1) < $1"
        "  LIMIT 1000 FOR UPDATE SKIP LOCKED),"
        " gone AS (" DELETE_RUNS("SELECT r.id FROM old j,"
                                 "  LATERAL (SELECT id, closed" OLD_RUNS " ORDER BY id LIMIT 50) r"
                                 "  WHERE closed < $1") COUNT_OFF_GONE " RETURNING 1",
        NUMBER(window.oldest), NUMBER(window.newest));

    return answer_next(&answer);
}

bool db_prune_keys(DbConnection *db, AgeWindow window)
{
    g_auto(Answer) answer =
        ASK(db,
            "DELETE FROM rota_keys WHERE digest IN (SELECT digest FROM rota_keys WHERE asked < $1"
            " LIMIT 10000 FOR UPDATE SKIP LOCKED) RETURNING 1",
            NUMBER(window.oldest));

    return answer_next(&answer);
}

/* A pause and a checkpoint are kept for a job that returns. */
void db_prune_jobs(DbConnection *db)
{
    connection_run(
        db, "DELETE FROM rota_jobs WHERE (name, scope) IN (SELECT name, scope FROM rota_jobs j"
            " WHERE retired AND kept + kept_failures <= 0 AND paused IS NOT TRUE"
            " AND NOT EXISTS (SELECT FROM rota_cursors WHERE (job, scope) = (j.name, j.scope))"
            " AND checkpoint_run IS NULL AND NOT " IS_LISTED " AND NOT " HAS_OPEN_RUNS
            " FOR UPDATE SKIP LOCKED)");
    connection_run(
        db, "DELETE FROM rota_deferred_calls WHERE job NOT IN (SELECT job FROM rota_listings)");
}
