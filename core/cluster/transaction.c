/* Takes a transaction from the locking of its jobs to its commit. */

#include "cluster/transaction.h"

#include "lib/base/time.h"

/* How often a node checks a job that another node may set going. It is well within the minute after
 * which a slot is missed. */
#define LONGEST_RECHECK_PERIOD (10 * ROTA_SECOND)

void transaction_begin(Transaction *transaction, Session *session, Exchange *exchange)
{
    int64_t at_once = MAX(exchange->updates->len, 1);

    *transaction = (Transaction){
        .context = { &transaction_effects, session->id, session->boot, session->served },
        .selected = g_hash_table_new(g_str_hash, g_str_equal),
        .session = session,
        .exchange = exchange,
        .run_ids = { SEQUENCE_RUN_IDS, at_once, g_array_new(FALSE, FALSE, sizeof(int64_t)) },
        .stamps = { SEQUENCE_STAMPS, at_once, g_array_new(FALSE, FALSE, sizeof(int64_t)) },
    };
    rows_init(&transaction->rows, &transaction->context);
    db_begin(session->db);
}

static bool is_own(const Session *session, const JobSpec *spec, const char *scope)
{
    if (!spec->policy.nodes.all)
        return *scope == '\0';
    return g_str_equal(scope, session->node.name) && session_may_run(session, spec);
}

/* Of a job that this node's file lacks, no run has dependents, and the checkpoint stays. */
static void attach_spec(const Transaction *transaction, JobRow *job)
{
    static const RotaPluginInfo plugin = { .name = "", .flags = ROTA_PLUGIN_KEEPS_CHECKPOINT };
    static const JobSpec unknown = { .name = "",
                                     .plugin = (RotaPluginInfo *)&plugin,
                                     .policy.expect_success = ROTA_NEVER };
    const JobSpec *spec = config_find_job(transaction->exchange->config, job->base.name, NULL);

    job->base.spec = spec ? spec : &unknown;
    job->base.jitter = policy_jitter(job->base.spec, transaction->context.id);
    job->is_own = spec && is_own(transaction->session, spec, job->scope);
    job->is_live = *job->scope == '\0';
    job->is_gone = !job->is_live;
    if (!job->is_own)
        job->base.startup = ROTA_NEVER;
}

static void consider_node(const char *name, int64_t incarnation, uint64_t file, bool is_up,
                          gpointer data)
{
    Transaction *transaction = data;
    bool has_other_file = file != transaction->exchange->config->digest;

    if (is_up && has_other_file && !transaction->differing_node)
        transaction->differing_node = g_strdup(name);
    transaction->exchange->nodes += is_up;
    transaction->exchange->rank += is_up && strcmp(name, transaction->session->node.name) < 0;
    transaction->has_lease |= incarnation == transaction->session->node.incarnation;
    for (unsigned i = 0; i < transaction->rows.jobs->len; i++) {
        JobRow *job = transaction->rows.jobs->pdata[i];

        if (g_str_equal(job->scope, name)) {
            job->is_live = is_up;
            job->is_gone = false;
        }
        if (is_up && has_other_file && job->is_own && job->file == file)
            job->is_foreign = !job_follows_spec(&job->base);
    }
}

/* Each statement sees what was committed when it began, so all else is read after the locks. */
void transaction_load(Transaction *transaction, const JobSelection *selection)
{
    Session *session = transaction->session;
    Rows *rows = &transaction->rows;
    g_autofree const char **locked = names_in(session->locked.by_name);

    if (selection->names) {
        g_strfreev(session->locked.wanted);
        session->locked.wanted = g_strdupv((char **)selection->names);
    }
    for (const char *const *name = selection->names; name && *name; name++)
        g_hash_table_add(transaction->selected, (gpointer)*name);
    db_lock_jobs(session->db, &session->node, selection, locked, rows);
    for (unsigned i = 0; i < rows->jobs->len; i++)
        attach_spec(transaction, rows->jobs->pdata[i]);
    rows->now = session_read_clock(session, transaction->exchange);
    transaction->exchange->nodes = transaction->exchange->rank = 0;
    db_list_nodes(session->db, consider_node, transaction);
    if (!transaction->has_lease && !db_failure(session->db))
        session_lose_lease(session);
    db_load_runs(session->db, selection, rows);
}

static void update_queue_position(Transaction *transaction, RunRow *row)
{
    const Run *run = &row->base;
    RotaDuration timeout = rota_priority_timeout(run->job->spec->policy.priority);
    bool is_ready = run_row_is_ready(row);

    /* Even one that was ready before: a node may have passed over it while its job was locked. */
    transaction->wakes_others |=
        is_ready && (!row->is_ready || row->not_before <= transaction->rows.now);
    row->has_changed |= is_ready != row->is_ready;
    row->is_ready = is_ready;
    row->expiration = rota_time_add(row->not_before, timeout);
}

/* A node whose file differs cannot work it out, and leaves it. */
static void update_next(JobRow *job)
{
    if (job_follows_spec(&job->base))
        job->next = job_next(&job->base);
    else if (job->base.state.paused || job->base.state.retired)
        job->next = ROTA_NEVER;
    job->is_pending = events_wakeup(&job->base) != ROTA_NEVER ||
                      chain_is_backfilling(job->base.chain) ||
                      (job->base.chain && job->base.chain->needs_review);
}

static bool save_rows(Transaction *transaction)
{
    const Rows *rows = &transaction->rows;

    for (unsigned i = 0; i < rows->jobs->len; i++) {
        JobRow *job = rows->jobs->pdata[i];

        if (job->has_changed)
            update_next(job);
        for (const GList *link = job->base.runs.head; link; link = link->next)
            update_queue_position(transaction, link->data);
    }
    return db_save(transaction->session->db, &transaction->session->node, rows,
                   transaction->exchange->config->history.runs);
}

bool transaction_end(Transaction *transaction)
{
    Session *session = transaction->session;
    GArray *ended = transaction->rows.ended;

    /* A commit waits for the disk, so a transaction that has written nothing rolls back. */
    bool commits =
        session->node.incarnation && (save_rows(transaction) || transaction->has_written);
    db_end(session->db, commits, transaction->wakes_others);

    bool is_done = session_can_go_on(session);
    for (unsigned i = 0; is_done && i < ended->len; i++) {
        Outcome *outcome = &g_array_index(ended, EndedRun, i).outcome;

        g_array_append_vals(transaction->exchange->outcomes, outcome, 1);
        *outcome = (Outcome){ 0 };
    }
    g_array_unref(transaction->run_ids.unused);
    g_array_unref(transaction->stamps.unused);
    g_hash_table_unref(transaction->selected);
    g_free(transaction->differing_node);
    rows_clear(&transaction->rows);
    return is_done;
}

static RotaInstant next_wakeup(const Transaction *transaction, const JobRow *row)
{
    const Job *job = &row->base;
    RotaDuration recheck = MIN(transaction->session->node.lease / 4, LONGEST_RECHECK_PERIOD);
    RotaInstant wakeup = job_follows_spec(job) ? job_wakeup(job) : transaction->rows.now;

    if (row->is_foreign)
        return transaction->rows.now + recheck;

    /* Another node may resume the job, or end the run that it waits for. */
    bool awaits_others =
        job->state.paused || job->state.late || (job->is_behind && job->runs.length);
    return awaits_others ? MIN(wakeup, transaction->rows.now + recheck) : wakeup;
}

bool transaction_end_with_wakeups(Transaction *transaction)
{
    GArray *wakeups = transaction->exchange->wakeups;
    GArray *grants = transaction->exchange->grants;
    unsigned earlier = wakeups->len;

    for (unsigned i = 0; i < transaction->rows.jobs->len; i++) {
        const JobRow *job = transaction->rows.jobs->pdata[i];

        if (job->is_own) {
            Wakeup wakeup = { job->base.spec, next_wakeup(transaction, job) };
            g_array_append_val(wakeups, wakeup);
        }
    }
    if (transaction_end(transaction))
        return true;
    g_array_set_size(wakeups, earlier);
    g_array_set_size(grants, 0);
    return false;
}
