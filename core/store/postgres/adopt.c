/* Brings the cluster's accounts in line with a node's file, and the node's timers with them. */

#include "base/time.h"
#include "store/postgres/books.h"

/* How often a node looks at a job that another node may set going. It is well within the minute
 * after which a slot is missed. */
#define LONGEST_REMINDER (10 * ROTA_SECOND)

/* Their pool or priority may be another now, and no wait is longer than max-delay. */
static void queue_anew(Books *books, Account *account)
{
    RotaInstant latest = rota_time_add(books->now, account->spec->policy.retry.max_delay);

    for (GList *link = account->runs.head; link; link = link->next) {
        Row *row = link->data;

        if (open_run_is_waiting(&row->open)) {
            row->not_before = MIN(row->not_before, latest);
            row->has_changed = true;
        }
    }
}

void books_adopt(Books *books, Entry *entry, bool at_startup)
{
    uint64_t file = books->exchange->config->digest;

    books->exchange->rules->adopt(&entry->account, at_startup);
    queue_anew(books, &entry->account);
    entry->has_changed |= entry->file != file;
    entry->file = file;
    entry->is_foreign = false;
}

static RotaInstant next_look(const Books *books, const Entry *entry)
{
    const Account *account = &entry->account;
    const Rules *rules = books->exchange->rules;
    RotaDuration reminder = MIN(books->session->cluster.lease / 4, LONGEST_REMINDER);

    if (entry->is_foreign || account->state.paused || (account->is_behind && account->runs.length))
        return books->now + reminder;
    return rules->follows_spec(account) ? rules->next(account) : books->now;
}

bool books_end_with_appointments(Books *books)
{
    GArray *appointments = books->exchange->appointments;
    unsigned earlier = appointments->len;

    for (unsigned i = 0; i < books->entries->len; i++) {
        const Entry *entry = books->entries->pdata[i];

        if (entry->is_own) {
            Appointment appointment = { entry->account.spec, next_look(books, entry) };
            g_array_append_val(appointments, appointment);
        }
    }
    if (books_end(books))
        return true;
    g_array_set_size(appointments, earlier);
    return false;
}

static char *list_jobs(const Session *session, const Config *config)
{
    Json *rows = json_begin_array();

    for (size_t i = 0; i < config->job_count; i++) {
        const Placement *nodes = &config->jobs[i].policy.nodes;

        json_open_object(rows, NULL);
        json_put_text(rows, "job", config->jobs[i].name);
        json_put_truth(rows, "takes",
                       placement_allows(nodes, (const char *const *)session->labels));
        json_put_truth(rows, "is_for_all", nodes->all);
        json_close_object(rows);
    }
    return json_finish(rows);
}

/* Every job has an account without a scope. In a job for all nodes, it only says to a node that
 * joins whether the job is paused. */
static void write_listings(Session *session, const Config *config)
{
    g_autofree char *rows = list_jobs(session, config);

    TELL(
        &session->connection,
        "WITH n AS (SELECT * FROM json_to_recordset($1) AS n(job text, takes bool, is_for_all "
        "bool)),"
        " unlisted AS (DELETE FROM rota_listings l WHERE node = $2"
        "  AND NOT EXISTS (SELECT FROM n WHERE n.job = l.job)),"
        " listed AS (INSERT INTO rota_listings AS l (job, node, takes) SELECT job, $2, takes FROM n"
        "  ON CONFLICT (job, node) DO UPDATE SET takes = excluded.takes"
        "  WHERE l.takes <> excluded.takes)"
        " INSERT INTO rota_jobs (name, scope) SELECT * FROM (SELECT job, '' AS scope FROM n"
        "  UNION ALL SELECT job, $2 FROM n WHERE is_for_all AND takes) a"
        " WHERE NOT EXISTS (SELECT FROM rota_jobs WHERE (name, scope) = (a.job, a.scope))"
        " ORDER BY 1, 2 ON CONFLICT DO NOTHING",
        rows, session->node);
}

static void adopt_job(Books *books, const JobSpec *spec)
{
    const Session *session = books->session;
    size_t count;
    Entry **entries = books_find(books, spec->name, &count);

    for (size_t i = 0; i < count; i++) {
        Entry *entry = entries[i];
        JobState *state = &entry->account.state;

        if (entry->is_own) {
            state->paused = entries[0]->account.state.paused;
            books_adopt(books, entry, !session->has_ever_adopted);
        } else if (!state->retired && (i == 0 || g_str_equal(entry->scope, session->node))) {
            books->exchange->rules->retire(&entry->account);
            entry->file = books->exchange->config->digest;
        }
    }
}

static bool adopt_jobs(Session *session, Exchange *exchange, const JobSpec *specs, size_t count)
{
    Json *json = json_begin_array();
    Books books;

    for (size_t i = 0; i < count; i++)
        json_put_text(json, NULL, specs[i].name);

    g_autofree char *names = json_finish(json);
    books_begin(&books, session, exchange);
    books_load_jobs(&books, names);
    for (size_t i = 0; i < count && session_can_go_on(session); i++)
        adopt_job(&books, &specs[i]);
    return books_end_with_appointments(&books);
}

/* A few at a time, so that the other nodes never wait long for a lock. */
void session_adopt(Session *session, Exchange *exchange)
{
    enum { AT_ONCE = 1000 };
    Config *config = exchange->config;

    write_listings(session, config);
    for (size_t i = 0; i < config->job_count; i += AT_ONCE) {
        if (!adopt_jobs(session, exchange, config->jobs + i, MIN(config->job_count - i, AT_ONCE)))
            return;
    }
    if (!session_can_go_on(session))
        return;
    g_clear_pointer(&session->adopted, config_unref);
    session->adopted = config_ref(config);
    session->has_ever_adopted = true;
    session->next_tidying = 0;
    exchange->wants_upkeep = true;
}
