/* Brings the cluster's accounts in line with a node's file, and the node's timers with them. */

#include "cluster/postgres/transaction.h"
#include "lib/base/digest.h"
#include "lib/base/time.h"

/* How often a node looks at a job that another node may set going. It is well within the minute
 * after which a slot is missed. */
#define LONGEST_REMINDER (10 * ROTA_SECOND)

void transaction_bound_waits(const Transaction *transaction, JobRow *entry)
{
    const Job *job = &entry->job;

    for (GList *link = job->runs.head; link; link = link->next) {
        RunRow *row = link->data;
        RotaDuration longest = row->base.record.attempt > 1 ? job->spec->policy.retry.max_delay : 0;
        RotaInstant latest = rota_time_add(transaction->now, longest);

        if (run_is_waiting(&row->base) && row->not_before > latest) {
            row->not_before = latest;
            row->has_changed = true;
        }
    }
}

/* Their priority may be another now. */
static void queue_anew(Job *job)
{
    for (GList *link = job->runs.head; link; link = link->next) {
        RunRow *row = link->data;

        row->has_changed |= run_is_waiting(&row->base);
    }
}

static void put_under_file(const Transaction *transaction, JobRow *entry)
{
    uint64_t file = transaction->exchange->config->digest;

    entry->has_changed |= entry->file != file;
    entry->file = file;
    entry->is_foreign = false;
}

/* A job runs on one node or on all, and never both ways at once. What another node's labels allow
 * is for that node to say. */
static void retire_superseded(Transaction *transaction, const JobSpec *spec)
{
    size_t count;
    JobRow **entries = transaction_find(transaction, spec->name, &count);

    for (size_t i = 0; i < count; i++) {
        JobRow *entry = entries[i];
        bool is_of_other_node =
            *entry->scope && !g_str_equal(entry->scope, transaction->session->node);

        if (entry->is_own || (is_of_other_node && spec->policy.nodes.all))
            continue;
        if (!entry->job.state.retired)
            transaction->exchange->rules->retire(&entry->job);
        put_under_file(transaction, entry);
    }
}

void transaction_adopt(Transaction *transaction, JobRow *entry, bool at_startup)
{
    transaction->exchange->rules->adopt(&entry->job, at_startup);
    transaction_bound_waits(transaction, entry);
    queue_anew(&entry->job);
    put_under_file(transaction, entry);
    retire_superseded(transaction, entry->job.spec);
}

static RotaInstant next_look(const Transaction *transaction, const JobRow *entry)
{
    const Job *job = &entry->job;
    const Rules *rules = transaction->exchange->rules;
    RotaDuration reminder = MIN(transaction->session->cluster.lease / 4, LONGEST_REMINDER);

    if (entry->is_foreign || job->state.paused || (job->is_behind && job->runs.length))
        return transaction->now + reminder;
    return rules->follows_spec(job) ? rules->next(job) : transaction->now;
}

bool transaction_end_with_wakeups(Transaction *transaction)
{
    GArray *wakeups = transaction->exchange->wakeups;
    unsigned earlier = wakeups->len;

    for (unsigned i = 0; i < transaction->entries->len; i++) {
        const JobRow *entry = transaction->entries->pdata[i];

        if (entry->is_own) {
            Wakeup wakeup = { entry->job.spec, next_look(transaction, entry) };
            g_array_append_val(wakeups, wakeup);
        }
    }
    if (transaction_end(transaction))
        return true;
    g_array_set_size(wakeups, earlier);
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
static bool adopt_job(Transaction *transaction, const JobSpec *spec, bool at_startup)
{
    const Session *session = transaction->session;
    JobRow *common = transaction_find_entry(transaction, spec->name, "");
    JobRow *own = spec->policy.nodes.all
                      ? transaction_find_entry(transaction, spec->name, session->node)
                      : common;

    if (locks_hold_up(&session->locks, spec->name)) {
        at_startup |= g_hash_table_lookup(session->unadopted, spec->name) != NULL;
        g_hash_table_insert(session->unadopted, g_strdup(spec->name), GINT_TO_POINTER(at_startup));
        return true;
    }
    if (spec->policy.nodes.all && !session_may_run(session, spec)) {
        retire_superseded(transaction, spec);
        return true;
    }
    if (!common || !own)
        return false;
    own->has_changed |= own->job.state.paused != common->job.state.paused;
    own->job.state.paused = common->job.state.paused;
    transaction_adopt(transaction, own, at_startup);
    return true;
}

static bool adopt_jobs(Session *session, Exchange *exchange, const JobSpec *specs, size_t count,
                       bool at_startup)
{
    Json *json = json_begin_array();
    bool is_whole = true;
    Transaction transaction;

    for (size_t i = 0; i < count; i++)
        json_put_text(json, NULL, specs[i].name);

    g_autofree char *names = json_finish(json);
    transaction_begin(&transaction, session, exchange);
    transaction_load_jobs(&transaction, names);
    for (size_t i = 0; i < count && session_can_go_on(session); i++)
        is_whole &= adopt_job(&transaction, &specs[i], at_startup);
    return transaction_end_with_wakeups(&transaction) && is_whole;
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

static uint64_t read_nodes_digest(Session *session)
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
    uint64_t nodes_digest = read_nodes_digest(session);

    if (nodes_digest == session->nodes_digest)
        return;

    g_auto(Answer) answer =
        ASK(&session->connection,
            "SELECT DISTINCT name FROM rota_jobs WHERE scope IN ('', $1)"
            " AND file NOT IN (SELECT file FROM rota_members WHERE state = 'up')",
            session->node);
    while (answer_next(&answer)) {
        Wakeup now = { config_find_job(exchange->config, answer_text(&answer), NULL), 0 };

        if (now.spec)
            g_array_append_val(exchange->wakeups, now);
    }
    if (!session->connection.failure)
        session->nodes_digest = nodes_digest;
}
