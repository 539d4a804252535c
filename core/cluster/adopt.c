/* Brings the cluster's jobs in line with the nodes' files. */

#include "cluster/transaction.h"
#include "lib/base/time.h"

/* So that the other nodes never wait long for a lock. */
enum { MOST_ADOPTED_AT_ONCE = 1000 };

void transaction_bound_waits(const Transaction *transaction, JobRow *job)
{
    const Policy *policy = &job->base.spec->policy;

    for (GList *link = job->base.runs.head; link; link = link->next) {
        RunRow *row = link->data;
        RotaInstant latest =
            rota_time_add(transaction->rows.now, policy_longest_wait(policy, &row->base.record));

        if (run_is_waiting(&row->base) && row->not_before > latest) {
            row->not_before = latest;
            row->has_changed = true;
        }
    }
}

/* The job's priority, and so their expiration, may have changed. */
static void requeue_waiting_runs(Job *job)
{
    for (GList *link = job->runs.head; link; link = link->next) {
        RunRow *row = link->data;

        row->has_changed |= run_is_waiting(&row->base);
    }
}

static void put_under_file(const Transaction *transaction, JobRow *job)
{
    uint64_t file = transaction->exchange->config->digest;

    job->has_changed |= job->file != file;
    job->file = file;
    job->is_foreign = false;
}

/* A job runs on one node or on all, and never both ways at once. Whether another node has the
 * labels for it is left to that node. */
static void retire_other_scopes(Transaction *transaction, const JobSpec *spec)
{
    size_t count;
    JobRow **jobs = rows_find_scopes(&transaction->rows, spec->name, &count);

    for (size_t i = 0; i < count; i++) {
        JobRow *job = jobs[i];
        bool is_of_other_node =
            *job->scope && !g_str_equal(job->scope, transaction->session->node.name);

        if (job->is_own || (is_of_other_node && spec->policy.nodes.all))
            continue;
        if (!job->base.state.retired)
            job_retire(&job->base);
        put_under_file(transaction, job);
    }
}

void transaction_adopt(Transaction *transaction, JobRow *job, bool at_startup)
{
    job_adopt(&job->base, at_startup);
    transaction_bound_waits(transaction, job);
    requeue_waiting_runs(&job->base);
    put_under_file(transaction, job);
    retire_other_scopes(transaction, job->base.spec);
}

/* False if a row is missing: it was pruned just as this node listed the job. In a job for all
 * nodes, the row without a scope only says to a node that joins whether the job is paused. */
static bool adopt_job(Transaction *transaction, const JobSpec *spec, bool at_startup)
{
    const Session *session = transaction->session;
    JobRow *common = rows_find_job(&transaction->rows, spec->name, "");
    JobRow *own = spec->policy.nodes.all
                      ? rows_find_job(&transaction->rows, spec->name, session->node.name)
                      : common;

    if (session_is_locked(session, spec->name)) {
        at_startup |= g_hash_table_lookup(session->unadopted, spec->name) != NULL;
        g_hash_table_insert(session->unadopted, g_strdup(spec->name), GINT_TO_POINTER(at_startup));
        return true;
    }
    if (spec->policy.nodes.all && !session_may_run(session, spec)) {
        retire_other_scopes(transaction, spec);
        return true;
    }
    if (!common || !own)
        return false;
    own->has_changed |= own->base.state.paused != common->base.state.paused;
    own->base.state.paused = common->base.state.paused;
    own->base.state.paused_until = common->base.state.paused_until;
    transaction_adopt(transaction, own, at_startup);
    return true;
}

static bool adopt_jobs(Session *session, Exchange *exchange, const JobSpec *specs, size_t count,
                       bool at_startup)
{
    g_autofree const char **names = g_new0(const char *, count + 1);
    bool is_whole = true;
    Transaction transaction;

    for (size_t i = 0; i < count; i++)
        names[i] = specs[i].name;
    transaction_begin(&transaction, session, exchange);
    transaction_load(&transaction, &(JobSelection){ .names = names });
    for (size_t i = 0; i < count && session_can_go_on(session); i++)
        is_whole &= adopt_job(&transaction, &specs[i], at_startup);
    return transaction_end_with_wakeups(&transaction) && is_whole;
}

void session_adopt(Session *session, Exchange *exchange)
{
    Config *config = exchange->config;

    db_list_jobs(session->db, &session->node, config);
    for (size_t i = 0; i < config->job_count; i += MOST_ADOPTED_AT_ONCE) {
        size_t count = MIN(config->job_count - i, MOST_ADOPTED_AT_ONCE);

        if (!adopt_jobs(session, exchange, config->jobs + i, count, !session->has_ever_adopted))
            return;
    }
    if (!session_can_go_on(session))
        return;
    g_clear_pointer(&session->adopted, config_unref);
    session->adopted = config_ref(config);
    session->has_ever_adopted = true;
    session->next_pruning = 0;
    exchange->wants_upkeep = true;
}

void session_adopt_rest(Session *session, Exchange *exchange)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, session->unadopted);
    for (gpointer name, at_startup; g_hash_table_iter_next(&each, &name, &at_startup);) {
        const JobSpec *spec = config_find_job(exchange->config, name, NULL);

        if (session_is_locked(session, name))
            continue;
        if (!spec || adopt_jobs(session, exchange, spec, 1, at_startup != NULL))
            g_hash_table_iter_remove(&each);
    }
}

/* A schedule that comes back into force has no past slots, so it must not wait for its next. */
void session_review_files(Session *session, Exchange *exchange)
{
    uint64_t nodes_digest = db_digest_nodes(session->db);

    if (nodes_digest == session->nodes_digest)
        return;

    g_auto(GStrv) names = db_find_jobs_of_gone_files(session->db, &session->node);
    for (char **name = names; *name; name++) {
        Wakeup now = { config_find_job(exchange->config, *name, NULL), 0 };

        if (now.spec)
            g_array_append_val(exchange->wakeups, now);
    }
    if (!db_failure(session->db))
        session->nodes_digest = nodes_digest;
}

static void retire(const char *name, const char *scope, gpointer data)
{
    Transaction *transaction = data;
    JobRow *job = rows_find_job(&transaction->rows, name, scope);

    if (!job)
        return;
    job->file = 0;
    job_retire(&job->base);
    transaction_end_lost_runs(transaction, job);
}

static void collect_name(const char *name, const char *scope G_GNUC_UNUSED, gpointer names)
{
    g_hash_table_add(names, g_strdup(name));
}

/* It asks again once they are locked: a node may have listed and adopted one meanwhile. */
void session_retire_unlisted(Session *session, Exchange *exchange)
{
    g_autoptr(GHashTable) unlisted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Transaction transaction;

    db_find_unlisted(session->db, collect_name, unlisted);
    if (g_hash_table_size(unlisted) == 0)
        return;

    g_autofree const char **names = names_in(unlisted);
    transaction_begin(&transaction, session, exchange);
    transaction_load(&transaction, &(JobSelection){ .names = names });
    if (session_can_go_on(session))
        db_find_unlisted(session->db, retire, &transaction);
    transaction_end(&transaction);
}
