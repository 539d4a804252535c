/* Takes ready runs for a node, in order of expiration, as far as it and their pools have room. */

#include "cluster/postgres/transaction.h"
#include "lib/base/time.h"

/* For so long a node leaves a run to others that have fewer. Without it, the node that makes runs
 * ready one at a time would take them all, for it is the first to know. */
#define HEAD_START (50 * ROTA_MILLISECOND)

/* The runs that this node may take, now or later. */
#define READY_RUNS                                                                                 \
    " rota_queue q JOIN rota_listings l ON l.job = q.job AND l.node = $2 AND l.takes"              \
    " AND q.is_ready AND q.scope IN ('', $2)"

typedef struct {
    RotaInstant now;
    int64_t ready;
    RotaInstant oldest, next; /* since when one has been ready, and when another will be */
    int64_t nodes;
    bool is_busier; /* than one of them */
} Outlook;

static const char outlook_sql[] =
    "WITH loads AS (SELECT member, count(id) FROM rota_members LEFT JOIN rota_queue USING (member)"
    "  WHERE state = 'up' GROUP BY member)"
    " SELECT now, r.*, (SELECT count(*) FROM loads),"
    "  (SELECT count FROM loads WHERE member = $1) > (SELECT min(count) FROM loads)"
    " FROM rota_now() AS now, LATERAL (SELECT count(*) FILTER (WHERE not_before <= now),"
    "  min(not_before), min(not_before) FILTER (WHERE not_before > now) FROM" READY_RUNS ") r";

static Outlook read_outlook(Session *session, Exchange *exchange)
{
    RotaUptime asked = rota_clock_uptime();
    g_auto(Answer) answer =
        ASK(&session->connection, outlook_sql, NUMBER(session->incarnation), session->node);
    Outlook outlook = { .next = ROTA_NEVER, .nodes = 1 };

    if (!answer_next(&answer))
        return outlook;
    outlook.now = answer_number(&answer);
    outlook.ready = answer_number(&answer);
    outlook.oldest = answer_instant(&answer);
    outlook.next = answer_instant(&answer);
    outlook.nodes = answer_number(&answer);
    outlook.is_busier = answer_truth(&answer);
    exchange_note_clock(exchange, outlook.now, asked);
    return outlook;
}

/* How many runs to take at once: this node's share of those that are ready, so that work spreads.
 * It comes back for another share of the same size, if the others have left one. */
static int64_t find_share(Session *session, Exchange *exchange)
{
    Outlook outlook = read_outlook(session, exchange);
    int64_t nodes = MAX(outlook.nodes, 1);

    exchange->next_ready = outlook.next;
    if (outlook.ready > 0 && outlook.is_busier && outlook.now - outlook.oldest < HEAD_START) {
        exchange->next_ready = MIN(outlook.next, outlook.oldest + HEAD_START);
        return 0;
    }

    int64_t share = MAX(session->share, (outlook.ready + nodes - 1) / nodes);
    session->share = outlook.ready > share ? share : 0;
    return MIN(MIN(share, outlook.ready), exchange->room);
}

/* The free places of each pool, by its name. Runs enter pools under one lock, until the commit. */
static GHashTable *count_places(Session *session, const Config *config)
{
    GHashTable *places = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

    for (size_t i = 0; i < config->pool_count; i++) {
        int64_t limit = config->pools[i].limit;
        g_hash_table_insert(places, (gpointer)config->pools[i].name,
                            g_memdup2(&limit, sizeof limit));
    }
    if (config->pool_count == 0)
        return places;

    TELL(&session->connection, "SELECT pg_advisory_xact_lock($1)", NUMBER(session->id));
    g_auto(Answer) answer =
        connection_ask(&session->connection,
                       "SELECT pool, count(*) FROM rota_queue JOIN rota_members USING (member)"
                       " WHERE pool IS NOT NULL GROUP BY pool",
                       NULL, 0);
    while (answer_next(&answer)) {
        int64_t *free_places = g_hash_table_lookup(places, answer_text(&answer));

        if (free_places)
            *free_places -= answer_number(&answer);
    }
    return places;
}

static char *list_full_pools(GHashTable *places)
{
    Json *json = json_begin_array();
    GHashTableIter each;

    g_hash_table_iter_init(&each, places);
    for (gpointer name, free_places; g_hash_table_iter_next(&each, &name, &free_places);) {
        if (*(int64_t *)free_places <= 0)
            json_put_text(json, NULL, name);
    }
    return json_finish(json);
}

/* $4 is this node's number while it has only reserved places, $5 whether it is stopping, and $6 the
 * jobs that are locked. */
static const char choose_sql[] =
    "SELECT q.id, q.job, l.pool FROM" READY_RUNS
    " JOIN rota_jobs j ON (j.name, j.scope) = (q.job, q.scope)"
    " WHERE q.not_before <= (SELECT rota_now()) AND q.job <> ALL(" TEXTS_OF(
        "$6") ")"
              " AND (l.pool IS NULL OR l.pool <> ALL(" GIVEN_TEXTS "))"
              " AND ($4::bigint = 0 OR q.job NOT IN (SELECT job FROM rota_queue WHERE member = $4))"
              " AND (NOT $5 OR q.failed_job IS NOT NULL AND (q.scope <> '' OR NOT EXISTS ("
              "  SELECT FROM rota_listings o JOIN rota_members m ON m.name = o.node"
              "  WHERE o.job = q.job AND o.takes AND m.state = 'up')))"
              " ORDER BY q.expiration, q.id LIMIT $3 FOR UPDATE OF j, q SKIP LOCKED";

/* Locks the most urgent runs that no other node is at. Returns the ids of those that fit their
 * pools, and adds them to `json`. */
static GArray *choose(Session *session, Exchange *exchange, int64_t most, Json *json)
{
    g_autoptr(GHashTable) places = count_places(session, exchange->config);
    g_autofree char *full = list_full_pools(places);
    g_autofree char *locked = locks_list(&session->locks);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GHashTable) jobs = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_reserve = exchange->unreserved == 0;
    g_auto(Answer) answer =
        ASK(&session->connection, choose_sql, full, session->node,
            NUMBER(is_reserve ? most : MIN(most, exchange->unreserved)),
            NUMBER(is_reserve ? session->incarnation : 0), TRUTH(exchange->is_stopping), locked);

    while (answer_next(&answer)) {
        int64_t id = answer_number(&answer);
        bool is_first_of_job = g_hash_table_add(jobs, (gpointer)answer_text(&answer));
        const char *pool = answer_text(&answer);
        int64_t *free_places = pool ? g_hash_table_lookup(places, pool) : NULL;

        /* One that does not fit has kept a run behind it from being looked at. */
        if ((is_reserve && !is_first_of_job) || (free_places && (*free_places)-- <= 0)) {
            exchange->has_more = true;
            continue;
        }
        g_array_append_val(ids, id);
        json_put_number(json, NULL, id);
    }
    return ids;
}

static void grant(Transaction *transaction, RunRow *row)
{
    const Rules *rules = transaction->exchange->rules;
    const Session *session = transaction->session;
    Run *run = &row->base;
    const Policy *policy = &run->job->spec->policy;

    row_set_holder(row, session->incarnation,
                   transaction->context.effects->new_stamp(&transaction->context), session->node);
    rules->start(run);
    row->pool = policy->pool ? policy->pool->name : NULL;
    row->outlives_lease = rules->outlives_lease(run);
    row->has_changed = true;
    ((JobRow *)run->job)->has_changed = true;

    Grant granted = {
        .record = rota_record_copy(&run->record),
        .fence = row->fence,
        .first_checkpoint = run->first_checkpoint,
        .isolation = run->isolation,
        .can_resume = rules->resumes(run),
        .keeps_checkpoint = run->job->checkpoint_holder == run->record.id,
        .outlives_lease = row->outlives_lease,
        .marks = run->job->state,
    };
    run->first_checkpoint.bytes = NULL;
    g_array_append_val(transaction->exchange->grants, granted);
}

void session_take(Session *session, Exchange *exchange)
{
    int64_t share = find_share(session, exchange);
    Transaction transaction;

    if (share == 0)
        return;
    transaction_begin(&transaction, session, exchange);
    transaction.stamps.at_once = 2 * share;

    Json *json = json_begin_array();
    g_autoptr(GArray) ids = choose(session, exchange, share, json);
    g_autofree char *listed = json_finish(json);
    if (ids->len > 0)
        transaction_load_runs(&transaction, listed);
    for (unsigned i = 0; i < ids->len && session_can_go_on(session); i++)
        grant(&transaction, transaction_find_row(&transaction, g_array_index(ids, int64_t, i)));

    if (!transaction_end(&transaction))
        g_array_set_size(exchange->grants, 0);
    exchange->has_more |= exchange->grants->len > 0 &&
                          (session->share > 0 || exchange->grants->len == exchange->unreserved);
}
