/* Brings the cluster's accounts in line with a node's file, and the node's timers with them. */

#include "base/digest.h"
#include "base/time.h"
#include "store/postgres/books.h"

/* How often a node looks at a job that another node may set going. It is well within the minute
 * after which a slot is missed. */
#define LONGEST_REMINDER (10 * ROTA_SECOND)

void books_bound_waits(const Books *books, Entry *entry)
{
    const Account *account = &entry->account;

    for (GList *link = account->runs.head; link; link = link->next) {
        Row *row = link->data;
        RotaDuration longest =
            row->open.record.attempt > 1 ? account->spec->policy.retry.max_delay : 0;
        RotaInstant latest = rota_time_add(books->now, longest);

        if (open_run_is_waiting(&row->open) && row->not_before > latest) {
            row->not_before = latest;
            row->has_changed = true;
        }
    }
}

/* Their priority may be another now. */
static void queue_anew(Account *account)
{
    for (GList *link = account->runs.head; link; link = link->next) {
        Row *row = link->data;

        row->has_changed |= open_run_is_waiting(&row->open);
    }
}

static void put_under_file(const Books *books, Entry *entry)
{
    uint64_t file = books->exchange->config->digest;

    entry->has_changed |= entry->file != file;
    entry->file = file;
    entry->is_foreign = false;
}

/* A job runs on one node or on all, and never both ways at once. What another node's labels allow
 * is for that node to say. */
static void retire_superseded(Books *books, const JobSpec *spec)
{
    size_t count;
    Entry **entries = books_find(books, spec->name, &count);

    for (size_t i = 0; i < count; i++) {
        Entry *entry = entries[i];
        bool is_of_other_node = *entry->scope && !g_str_equal(entry->scope, books->session->node);

        if (entry->is_own || (is_of_other_node && spec->policy.nodes.all))
            continue;
        if (!entry->account.state.retired)
            books->exchange->rules->retire(&entry->account);
        put_under_file(books, entry);
    }
}

void books_adopt(Books *books, Entry *entry, bool at_startup)
{
    books->exchange->rules->adopt(&entry->account, at_startup);
    books_bound_waits(books, entry);
    queue_anew(&entry->account);
    put_under_file(books, entry);
    retire_superseded(books, entry->account.spec);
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
        const Policy *policy = &config->jobs[i].policy;

        json_open_object(rows, NULL);
        json_put_text(rows, "job", config->jobs[i].name);
        json_put_truth(rows, "takes", session_may_run(session, &config->jobs[i]));
        json_put_text(rows, "pool", policy->pool ? policy->pool->name : NULL);
        json_put_truth(rows, "for_all", policy->nodes.all);
        json_close_object(rows);
    }
    return json_finish(rows);
}

/* Every job has an account without a scope. In a job for all nodes, it only says to a node that
 * joins whether the job is paused. */
static const char write_listings_sql[] =
    "WITH n AS (SELECT * FROM json_to_recordset($1) n(job text, takes bool, pool text,"
    "  for_all bool)),"
    " unlisted AS (DELETE FROM rota_listings WHERE node = $2 AND job = ANY(ARRAY("
    "  SELECT job FROM rota_listings WHERE node = $2 EXCEPT SELECT job FROM n))),"
    " listed AS (INSERT INTO rota_listings (job, node, takes, pool)"
    "  SELECT job, $2, takes, pool FROM n EXCEPT SELECT job, node, takes, pool FROM rota_listings"
    "   WHERE node = $2"
    "  ON CONFLICT (job, node) DO UPDATE SET takes = excluded.takes, pool = excluded.pool)"
    " INSERT INTO rota_jobs (name, scope)"
    " SELECT job, '' FROM n UNION ALL SELECT job, $2 FROM n WHERE for_all AND takes"
    " EXCEPT SELECT name, scope FROM rota_jobs ORDER BY 1, 2 ON CONFLICT DO NOTHING";

/* False if an account is missing: it was forgotten just as this node listed it. */
static bool adopt_job(Books *books, const JobSpec *spec, bool at_startup)
{
    const Session *session = books->session;
    Entry *common = books_find_entry(books, spec->name, "");
    Entry *own =
        spec->policy.nodes.all ? books_find_entry(books, spec->name, session->node) : common;

    if (locks_hold_up(&session->locks, spec->name)) {
        at_startup |= g_hash_table_lookup(session->unadopted, spec->name) != NULL;
        g_hash_table_insert(session->unadopted, g_strdup(spec->name), GINT_TO_POINTER(at_startup));
        return true;
    }
    if (spec->policy.nodes.all && !session_may_run(session, spec)) {
        retire_superseded(books, spec);
        return true;
    }
    if (!common || !own)
        return false;
    own->has_changed |= own->account.state.paused != common->account.state.paused;
    own->account.state.paused = common->account.state.paused;
    books_adopt(books, own, at_startup);
    return true;
}

static bool adopt_jobs(Session *session, Exchange *exchange, const JobSpec *specs, size_t count,
                       bool at_startup)
{
    Json *json = json_begin_array();
    bool is_whole = true;
    Books books;

    for (size_t i = 0; i < count; i++)
        json_put_text(json, NULL, specs[i].name);

    g_autofree char *names = json_finish(json);
    books_begin(&books, session, exchange);
    books_load_jobs(&books, names);
    for (size_t i = 0; i < count && session_can_go_on(session); i++)
        is_whole &= adopt_job(&books, &specs[i], at_startup);
    return books_end_with_appointments(&books) && is_whole;
}

/* A few at a time, so that the other nodes never wait long for a lock. */
void session_adopt(Session *session, Exchange *exchange)
{
    enum { AT_ONCE = 1000 };
    Config *config = exchange->config;
    g_autofree char *rows = list_jobs(session, config);

    TELL(&session->connection, write_listings_sql, rows, session->node);
    for (size_t i = 0; i < config->job_count; i += AT_ONCE) {
        if (!adopt_jobs(session, exchange, config->jobs + i, MIN(config->job_count - i, AT_ONCE),
                        !session->has_ever_adopted))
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

void session_adopt_rest(Session *session, Exchange *exchange)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, session->unadopted);
    for (gpointer name, at_startup; g_hash_table_iter_next(&each, &name, &at_startup);) {
        const JobSpec *spec = config_find_job(exchange->config, name, NULL);

        if (locks_hold_up(&session->locks, name))
            continue;
        if (!spec || adopt_jobs(session, exchange, spec, 1, at_startup != NULL))
            g_hash_table_iter_remove(&each);
    }
}

static uint64_t read_company(Session *session)
{
    g_auto(Answer) answer = connection_ask(
        &session->connection,
        "SELECT concat_ws(' ', member, state, file, connected) FROM rota_nodes ORDER BY member",
        NULL, 0);
    uint64_t digest = ROTA_DIGEST_START;

    while (answer_next(&answer))
        digest = rota_digest_text(digest, answer_text(&answer));
    return digest;
}

/* A schedule that comes back into force has no past slots, so it must not wait for its next. */
void session_review_files(Session *session, Exchange *exchange)
{
    uint64_t company = read_company(session);

    if (company == session->company)
        return;

    g_auto(Answer) answer =
        ASK(&session->connection,
            "SELECT DISTINCT name FROM rota_jobs WHERE scope IN ('', $1)"
            " AND file NOT IN (SELECT file FROM rota_members WHERE state = 'up')",
            session->node);
    while (answer_next(&answer)) {
        Appointment now = { config_find_job(exchange->config, answer_text(&answer), NULL), 0 };

        if (now.spec)
            g_array_append_val(exchange->appointments, now);
    }
    if (!session->connection.failure)
        session->company = company;
}
