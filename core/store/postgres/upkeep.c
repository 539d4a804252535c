/* Clears up after nodes and jobs that have gone. Every node does so, and none has to. */

#include "base/log.h"
#include "base/time.h"
#include "store/postgres/books.h"

/* For so long a node that has gone is listed, and keeps its jobs from being retired. */
#define NODE_MEMORY (24 * ROTA_HOUR)

#define LONGEST_UNTIDINESS (10 * ROTA_MINUTE)

#define IS_LISTED                                                                                  \
    "EXISTS (SELECT FROM rota_listings l WHERE l.job = j.name"                                     \
    " AND (j.scope = '' OR (l.node = j.scope AND l.takes)))"

#define HAS_OPEN_RUNS "EXISTS (SELECT FROM rota_queue WHERE (job, scope) = (j.name, j.scope))"

static void call_lost(Session *session)
{
    g_auto(Answer) answer = ASK(&session->connection,
                                "UPDATE rota_members SET state = 'lost'"
                                " WHERE seen + lease < rota_now() AND member <> $1 RETURNING name",
                                NUMBER(session->member));

    while (answer_next(&answer))
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "node %s is lost: its lease has run out",
                       answer_text(&answer));
}

GPtrArray *session_find_bereaved(Session *session)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    /* If it was the database that was away, the others are about to come back too. */
    if (rota_clock_uptime() - session->connected > session->cluster.lease / 2)
        call_lost(session);

    g_auto(Answer) answer =
        ASK(&session->connection,
            "SELECT DISTINCT job FROM rota_queue q JOIN rota_listings l USING (job)"
            " WHERE l.node = $1 AND q.member IS NOT NULL"
            " AND q.member NOT IN (SELECT member FROM rota_members)",
            session->node);
    while (answer_next(&answer))
        g_ptr_array_add(names, g_strdup(answer_text(&answer)));
    return names;
}

static void retire(Books *books, Entry *entry)
{
    const Rules *rules = books->exchange->rules;

    entry->file = 0;
    rules->retire(&entry->account);
    books_end_bereaved(books, entry);
}

static void retire_each(Books *books, Answer *unlisted)
{
    for (unlisted->row = -1; answer_next(unlisted);) {
        size_t count;
        Entry **entries = books_find(books, answer_text(unlisted), &count);
        const char *scope = answer_text(unlisted);

        for (size_t i = 0; i < count; i++) {
            if (g_str_equal(entries[i]->scope, scope))
                retire(books, entries[i]);
        }
    }
}

static void retire_unlisted(Session *session, Exchange *exchange)
{
    g_auto(Answer) unlisted = connection_ask(
        &session->connection,
        "SELECT name, scope FROM rota_jobs j WHERE (NOT retired OR " HAS_OPEN_RUNS ")"
        " AND NOT " IS_LISTED " LIMIT 10000",
        NULL, 0);
    Json *json = json_begin_array();
    Books books;

    while (answer_next(&unlisted))
        json_put_text(json, NULL, answer_text(&unlisted));

    bool has_none = json_is_empty(json);
    g_autofree char *names = json_finish(json);
    if (has_none)
        return;
    books_begin(&books, session, exchange);
    books_load_jobs(&books, names);
    if (session_can_go_on(session))
        retire_each(&books, &unlisted);
    books_end(&books);
}

static void forget_nodes(Session *session)
{
    TELL(&session->connection,
         "WITH gone AS (DELETE FROM rota_nodes WHERE state IN ('stopped', 'lost')"
         "  AND seen < rota_now() - $1 RETURNING name)"
         " DELETE FROM rota_listings WHERE node IN (SELECT name FROM gone)",
         NUMBER(NODE_MEMORY));
}

/* A job that is not retired keeps its last outcome. */
#define OLD_RUNS                                                                                   \
    " FROM rota_runs WHERE job = j.name AND scope = j.scope AND closed IS NOT NULL"                \
    " AND (j.retired OR id NOT IN (j.last_run, j.skipped_run))"

static void forget_runs(Session *session, RotaDuration age)
{
    TELL(&session->connection,
         "WITH old AS (SELECT * FROM rota_jobs j"
         "  WHERE (SELECT closed" OLD_RUNS " ORDER BY id LIMIT 1) < rota_now() - $1"
         "  LIMIT 1000 FOR UPDATE SKIP LOCKED),"
         " gone AS (DELETE FROM rota_runs WHERE id = ANY(ARRAY(SELECT r.id FROM old j,"
         "  LATERAL (SELECT id" OLD_RUNS " AND closed < rota_now() - $1 LIMIT 1000) r))"
         "  RETURNING job, scope)"
         " UPDATE rota_jobs j SET kept = kept - g.count"
         " FROM (SELECT job, scope, count(*) FROM gone GROUP BY job, scope) g"
         " WHERE (j.name, j.scope) = (g.job, g.scope)",
         NUMBER(age));
}

/* A pause and a checkpoint are kept for a job that returns. */
static void forget_jobs(Session *session)
{
    connection_run(
        &session->connection,
        "DELETE FROM rota_jobs WHERE (name, scope) IN (SELECT name, scope FROM rota_jobs j"
        " WHERE retired AND kept <= 0 AND paused IS NOT TRUE AND checkpoint_run IS NULL"
        " AND NOT " IS_LISTED " AND NOT " HAS_OPEN_RUNS " FOR UPDATE SKIP LOCKED)");
}

void session_tidy(Session *session, Exchange *exchange)
{
    RotaDuration age = exchange->config->history.age;
    RotaUptime now = rota_clock_uptime();

    if (now < session->next_tidying)
        return;
    session->next_tidying = now + MIN(age / 10, LONGEST_UNTIDINESS);
    forget_nodes(session);
    retire_unlisted(session, exchange);
    if (age != ROTA_NEVER)
        forget_runs(session, age);
    forget_jobs(session);
}
