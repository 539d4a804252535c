/* Clears up after nodes and jobs that have gone. Every node does so, and none has to. */

#include "cluster/postgres/transaction.h"
#include "lib/base/log.h"
#include "lib/base/time.h"

/* For so long a node that has gone is listed, and keeps its jobs from being retired. */
#define NODE_MEMORY (24 * ROTA_HOUR)

#define LONGEST_UNTIDINESS (10 * ROTA_MINUTE)

#define IS_LISTED                                                                                  \
    "EXISTS (SELECT FROM rota_listings l WHERE l.job = j.name"                                     \
    " AND (j.scope = '' OR (l.node = j.scope AND l.takes)))"

#define HAS_OPEN_RUNS "EXISTS (SELECT FROM rota_queue WHERE (job, scope) = (j.name, j.scope))"

/* The statement may be long on its way, so it asks again whether this node has been heard from. */
static void call_lost(Session *session)
{
    g_auto(Answer) answer =
        ASK(&session->connection,
            "UPDATE rota_nodes SET state = 'lost' WHERE member IN (SELECT member FROM rota_members"
            "  WHERE seen + lease < rota_now() AND member <> $1 FOR UPDATE SKIP LOCKED)"
            " AND (SELECT seen + lease / 2 FROM rota_members WHERE member = $1) > rota_now()"
            " RETURNING name",
            NUMBER(session->incarnation));

    while (answer_next(&answer))
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "node %s is lost: its lease has run out",
                       answer_text(&answer));
}

GPtrArray *session_find_pending(Session *session)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    if (lease_is_steady(session->lease))
        call_lost(session);

    g_auto(Answer) answer = ASK(
        &session->connection,
        "SELECT DISTINCT job FROM rota_queue q JOIN rota_listings l USING (job)"
        " WHERE l.node = $1 AND q.member IS NOT NULL"
        " AND coalesce(held_until, 0) <= rota_now()"
        " AND q.member NOT IN (SELECT member FROM rota_members)"
        " UNION SELECT job FROM rota_deferred_calls JOIN rota_listings USING (job) WHERE node = $1",
        session->node);
    while (answer_next(&answer))
        g_ptr_array_add(names, g_strdup(answer_text(&answer)));
    return names;
}

/* The names and scopes of the accounts that no node has any more, but that are not at rest. */
static Answer find_unlisted(Session *session)
{
    return connection_ask(&session->connection,
                          "SELECT name, scope FROM rota_jobs j WHERE NOT " IS_LISTED
                          " AND (NOT retired OR " HAS_OPEN_RUNS ") ORDER BY 1, 2 LIMIT 10000",
                          NULL, 0);
}

/* It looks again, now that they are locked: a node may have listed and adopted one meanwhile. */
static void retire_locked(Transaction *transaction)
{
    g_auto(Answer) unlisted = find_unlisted(transaction->session);

    while (answer_next(&unlisted)) {
        const char *name = answer_text(&unlisted);
        JobRow *entry = transaction_find_entry(transaction, name, answer_text(&unlisted));

        if (entry) {
            entry->file = 0;
            transaction->exchange->rules->retire(&entry->job);
            transaction_end_lost(transaction, entry);
        }
    }
}

static void retire_unlisted(Session *session, Exchange *exchange)
{
    g_auto(Answer) unlisted = find_unlisted(session);
    Json *json = json_begin_array();
    Transaction transaction;

    while (answer_next(&unlisted))
        json_put_text(json, NULL, answer_text(&unlisted));

    bool has_none = json_is_empty(json);
    g_autofree char *names = json_finish(json);
    if (has_none)
        return;
    transaction_begin(&transaction, session, exchange);
    transaction_load_jobs(&transaction, names);
    if (session_can_go_on(session))
        retire_locked(&transaction);
    transaction_end(&transaction);
}

static void forget_nodes(Session *session)
{
    TELL(&session->connection,
         "WITH gone AS (DELETE FROM rota_nodes WHERE name IN (SELECT name FROM rota_nodes"
         "  WHERE state IN ('stopped', 'lost') AND seen < $1 FOR UPDATE SKIP LOCKED)"
         "  RETURNING name)"
         " DELETE FROM rota_listings WHERE node IN (SELECT name FROM gone)",
         NUMBER(age_clock_window(&session->age_clock, NODE_MEMORY).oldest));
}

/* A job that is not retired keeps its last outcome. */
#define OLD_RUNS                                                                                   \
    " FROM rota_runs WHERE job = j.name AND scope = j.scope AND closed <= $2"                      \
    " AND (j.retired OR id NOT IN (j.last_run, j.skipped_run))"

/* Only some at a time. True if there were any, and so may be more. */
static bool forget_runs(Session *session, AgeWindow window)
{
    g_auto(Answer) answer = ASK(
        &session->connection,
        "WITH old AS (SELECT * FROM rota_jobs j"
        "  WHERE (SELECT closed" OLD_RUNS " ORDER BY id LIMIT 1) < $1"
        "  LIMIT 1000 FOR UPDATE SKIP LOCKED),"
        " gone AS (" DELETE_RUNS("SELECT r.id FROM old j,"
                                 "  LATERAL (SELECT id, closed" OLD_RUNS " ORDER BY id LIMIT 50) r"
                                 "  WHERE closed < $1") COUNT_OFF_GONE " RETURNING 1",
        NUMBER(window.oldest), NUMBER(window.newest));

    return answer_next(&answer);
}

/* A pause and a checkpoint are kept for a job that returns. */
static void forget_jobs(Session *session)
{
    connection_run(
        &session->connection,
        "DELETE FROM rota_jobs WHERE (name, scope) IN (SELECT name, scope FROM rota_jobs j"
        " WHERE retired AND kept + kept_failures <= 0 AND paused IS NOT TRUE"
        " AND checkpoint_run IS NULL AND NOT " IS_LISTED " AND NOT " HAS_OPEN_RUNS
        " FOR UPDATE SKIP LOCKED)");
}

static void forget_calls(Session *session)
{
    connection_run(
        &session->connection,
        "DELETE FROM rota_deferred_calls WHERE job NOT IN (SELECT job FROM rota_listings)");
}

/* Each node has its own, which begins where any node's was last. False after a failure. */
static bool advance_age_clock(Session *session)
{
    AgeClock *clock = &session->age_clock;
    g_auto(Answer) answer = connection_ask(&session->connection,
                                           "SELECT rota_now(), aged_to FROM rota_cluster", NULL, 0);

    if (!answer_next(&answer))
        return false;

    RotaInstant now = answer_number(&answer);
    if (!clock->read_at)
        *clock = age_clock_start(answer_instant(&answer), now, rota_clock_uptime());
    age_clock_advance(clock, now, rota_clock_uptime());
    TELL(&session->connection,
         "UPDATE rota_cluster SET aged_to = $1"
         " WHERE id IN (SELECT id FROM rota_cluster FOR UPDATE SKIP LOCKED)",
         NUMBER(clock->time));
    return true;
}

void session_tidy(Session *session, Exchange *exchange)
{
    RotaDuration age = exchange->config->history.age;
    RotaUptime now = rota_clock_uptime();

    if (now < session->next_tidying || !advance_age_clock(session))
        return;
    session->next_tidying = now + MIN(age / 10, LONGEST_UNTIDINESS);
    forget_nodes(session);
    retire_unlisted(session, exchange);
    if (age != ROTA_NEVER && forget_runs(session, age_clock_window(&session->age_clock, age)))
        session->next_tidying = 0;
    forget_jobs(session);
    forget_calls(session);
}
