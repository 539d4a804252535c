/* Takes ready runs for a node, in order of expiration, as far as it and their pools have room. */

#include "cluster/transaction.h"

/* For so long a node leaves a run to others that have fewer. Without it, the node that makes runs
 * ready one at a time would take them all, for it is the first to know. */
#define HEAD_START (50 * ROTA_MILLISECOND)

#define POOL_RETRY (250 * ROTA_MILLISECOND)

/* How many runs to take at once: this node's share of those that are ready, so that work spreads.
 * It comes back for another share of the same size, if the others have left one. */
static int64_t find_share(Session *session, Exchange *exchange)
{
    RotaUptime asked = session_uptime(session);
    QueueSummary queue = db_summarize_queue(session->db, &session->node,
                                            ((int64_t)exchange->room + 1) * MAX(session->nodes, 2));
    int64_t nodes = MAX(queue.nodes, 1);

    session_compare_clocks(session, exchange, queue.now, asked);
    session->nodes = nodes;
    exchange->next_ready = queue.next;
    if (queue.ready > 0 && queue.is_busier && queue.now - queue.oldest < HEAD_START) {
        exchange->next_ready = MIN(queue.next, queue.oldest + HEAD_START);
        return 0;
    }

    int64_t share = MAX(session->share, (queue.ready + nodes - 1) / nodes);
    session->share = queue.ready > share ? share : 0;
    return MIN(MIN(share, queue.ready), exchange->room);
}

/* The free places of each pool, by its name. A frozen node may hold their lock for seconds, which
 * must not hold up the runs that have no pool. So after one wait in vain, the pools count as full
 * until it is free. */
static GHashTable *count_places(Session *session, const Config *config)
{
    GHashTable *places = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

    session->lacks_pools =
        config->pool_count > 0 && !db_lock_pools(session->db, session->id, !session->lacks_pools);
    for (size_t i = 0; i < config->pool_count; i++) {
        int64_t limit = session->lacks_pools ? 0 : config->pools[i].limit;
        g_hash_table_insert(places, (gpointer)config->pools[i].name,
                            g_memdup2(&limit, sizeof limit));
    }
    if (config->pool_count > 0)
        db_count_pools(session->db, places);
    return places;
}

static const char **list_full_pools(GHashTable *places)
{
    const char **full = g_new0(const char *, g_hash_table_size(places) + 1);
    size_t count = 0;
    GHashTableIter each;

    g_hash_table_iter_init(&each, places);
    for (gpointer name, free_places; g_hash_table_iter_next(&each, &name, &free_places);) {
        if (*(int64_t *)free_places <= 0)
            full[count++] = name;
    }
    return full;
}

typedef struct {
    Exchange *exchange;
    GHashTable *places;
    GHashTable *jobs; /* that have been given a place of the reserve */
    GArray *runs;
} Choice;

static void consider_run(int64_t run, const char *job, const char *pool, gpointer data)
{
    Choice *choice = data;
    int64_t *free_places = pool ? g_hash_table_lookup(choice->places, pool) : NULL;
    bool is_second_in_reserve =
        choice->exchange->unreserved == 0 && !g_hash_table_add(choice->jobs, g_strdup(job));

    /* One that does not fit has kept a run behind it from being considered. */
    if (is_second_in_reserve || (free_places && (*free_places)-- <= 0))
        choice->exchange->has_more = true;
    else
        g_array_append_val(choice->runs, run);
}

/* Locks the most urgent runs that no other node is taking, and returns the ids of those that fit.
 * A node's last places are a reserve for jobs that have no run there, one for each. */
static GArray *choose(Session *session, Exchange *exchange, int64_t share)
{
    g_autoptr(GHashTable) places = count_places(session, exchange->config);
    g_autoptr(GHashTable) jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree const char **full = list_full_pools(places);
    g_autofree const char **locked = names_in(session->locked.by_name);
    Choice choice = { exchange, places, jobs, g_array_new(FALSE, FALSE, sizeof(int64_t)) };
    ReadyFilter filter = {
        .limit = exchange->unreserved == 0 ? share : MIN(share, exchange->unreserved),
        .except_jobs = locked,
        .except_pools = full,
        .only_other_jobs = exchange->unreserved == 0,
        .only_handlers = exchange->is_stopping,
    };

    db_lock_ready_runs(session->db, &session->node, &filter, consider_run, &choice);
    return choice.runs;
}

static void grant(Transaction *transaction, RunRow *row)
{
    const NodeRow *node = &transaction->session->node;
    Run *run = &row->base;
    const Policy *policy = &run->job->spec->policy;

    run_row_assign(row, node->incarnation, transaction_new_stamp(transaction), node->name);
    run_start(run);
    row->pool = policy->pool ? policy->pool->name : NULL;
    row->outlives_lease = run_outlives_lease(run);
    row->has_changed = true;
    ((JobRow *)run->job)->has_changed = true;

    Grant granted = {
        .record = rota_record_copy(&run->record),
        .fence = row->fence,
        .first_checkpoint = run->first_checkpoint,
        .isolation = run->isolation,
        .can_resume = checkpoint_resumes(run),
        .keeps_checkpoint = checkpoint_is_kept_for(run),
        .outlives_lease = row->outlives_lease,
        .job_state = run->job->state,
    };
    run->first_checkpoint.bytes = NULL;
    g_array_append_val(transaction->exchange->grants, granted);
}

/* This transaction has neither the pools' lock nor the bytes of checkpoints. */
static bool may_take_at_once(const Transaction *transaction, const RunRow *row)
{
    const Job *job = row->base.job;

    return row->is_new && row->not_before <= transaction->rows.now && run_row_is_ready(row) &&
           !job->spec->policy.pool && !job->checkpoint.bytes &&
           session_may_run(transaction->session, job->spec);
}

void transaction_take_share(Transaction *transaction)
{
    Session *session = transaction->session;
    const Exchange *exchange = transaction->exchange;
    g_autoptr(GPtrArray) runs = g_ptr_array_new();

    /* The node would take a grant that is also among all its assignments for one that was lost. */
    if (exchange->is_stopping || session->owes_assignments ||
        !session_has_adopted(session, exchange))
        return;
    for (unsigned i = 0; i < transaction->rows.jobs->len; i++) {
        JobRow *job = transaction->rows.jobs->pdata[i];
        RunRow *newest = g_queue_peek_tail(&job->base.runs);

        if (job->is_share && newest && may_take_at_once(transaction, newest))
            g_ptr_array_add(runs, newest);
    }
    if (runs->len == 0 || runs->len > MIN(exchange->room, exchange->unreserved) ||
        db_has_ready_runs(session->db))
        return;

    /* Or a node that was the first to start would keep all that catches up. */
    if (((const Run *)runs->pdata[0])->job->is_behind && exchange->nodes > 1 &&
        db_has_too_many_runs(session->db, &session->node, exchange->nodes))
        return;
    db_claim(session->db, runs, &transaction->rows);
    for (unsigned i = 0; i < runs->len; i++) {
        if (((const RunRow *)runs->pdata[i])->is_claimed)
            grant(transaction, runs->pdata[i]);
    }
}

void session_take(Session *session, Exchange *exchange)
{
    int64_t share = find_share(session, exchange);
    Transaction transaction;

    if (share == 0)
        return;
    transaction_begin(&transaction, session, exchange);
    transaction.stamps.at_once = share;

    g_autoptr(GArray) ids = choose(session, exchange, share);
    if (session->lacks_pools) {
        RotaInstant now = session_uptime(session) + exchange->most_offset;

        exchange->next_ready = MIN(exchange->next_ready, now + POOL_RETRY);
    }
    if (ids->len > 0)
        transaction_load(&transaction, &(JobSelection){ .runs = ids });
    for (unsigned i = 0; i < ids->len && session_can_go_on(session); i++)
        grant(&transaction, rows_find_run(&transaction.rows, g_array_index(ids, int64_t, i)));

    transaction_end_with_wakeups(&transaction);
    exchange->has_more |= exchange->grants->len > 0 &&
                          (session->share > 0 || exchange->grants->len == exchange->unreserved);
}
