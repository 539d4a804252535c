/* The statements that read what a whole cluster is doing and has done. */

#include "cluster/postgres/queries.h"

#include "store/backend.h"

/* The runs that have ended or been taken, as `r`. What may still change is in the columns whose
 * names end in _now. Statuses 0 and 5 are running and interrupted. */
#define HISTORY                                                                                    \
    "(SELECT r.*, CASE WHEN q.id IS NULL THEN r.status WHEN q.outlives_lease"                      \
    "  OR q.member IN (SELECT member FROM rota_members) THEN 0 ELSE 5 END AS status_now,"          \
    " coalesce(r.started, q.started) AS started_now, coalesce(r.node, q.node) AS node_now,"        \
    " coalesce(r.output, q.output) AS output_now,"                                                 \
    " coalesce(r.output_end, q.output_end) AS output_end_now"                                      \
    " FROM rota_runs r LEFT JOIN rota_queue q USING (id)"                                          \
    " WHERE r.closed IS NOT NULL OR q.member IS NOT NULL) r"

#define HISTORY_COLUMNS "{run:r.%}, status_now, started_now, node_now"

GPtrArray *query_history(DbConnection *db, const HistoryQuery *query)
{
    GPtrArray *runs = past_runs_new();
    g_auto(Answer) answer =
        ASK(db,
            "SELECT " HISTORY_COLUMNS ", CASE WHEN $1 THEN output_now END FROM " HISTORY
            " WHERE ($2::text IS NULL OR job = $2) AND ($3::bigint = 0 OR id = $3)"
            " AND ($4::bigint = 0 OR id < $4)"
            " AND ($5::bigint = 0 OR finished IS NULL OR finished >= $5)"
            " AND ($6::bigint = 0 OR due <= $6) AND ($7 = 0 OR $7 & (1 << status_now) <> 0)"
            " AND (NOT $8 OR started_now IS NOT NULL) AND due >= $10"
            " AND ($11::bigint = 0 OR coalesce(nullif(ready, 0), due) <= $11) ORDER BY id DESC "
            "LIMIT $9",
            TRUTH(query->with_output), query->job, NUMBER(query->run), NUMBER(query->before),
            NUMBER(query->since), NUMBER(query->until), NUMBER(query->statuses),
            TRUTH(query->only_started), NUMBER(query->limit), NUMBER(query->from),
            NUMBER(query->ready_until));

    while (answer_next(&answer)) {
        RotaRecord *record = read_record(&answer);
        PastRun run = { record, answer_bytes(&answer) };

        g_ptr_array_add(runs, g_memdup2(&run, sizeof run));
    }
    return runs;
}

/* The mark is read last, so that it covers whatever is pruned meanwhile. */
Successes *query_successes(DbConnection *db, const HistoryQuery *query)
{
    Successes *successes = successes_new();
    g_auto(Answer) slots =
        ASK(db,
            "SELECT DISTINCT ON (due) due, status FROM rota_runs WHERE job = $1"
            " AND closed IS NOT NULL AND slot_kind IS DISTINCT FROM 0 AND due BETWEEN $2 AND $3"
            " ORDER BY due, status IN (6, 7), id DESC",
            query->job, NUMBER(query->from), NUMBER(query->until));
    g_auto(Answer) mark =
        ASK(db, "SELECT max(pruned_to) FROM rota_jobs WHERE name = $1", query->job);

    while (answer_next(&slots)) {
        RotaInstant slot = answer_number(&slots);

        successes_add(successes, slot, answer_number(&slots));
    }
    successes->pruned_to = answer_next(&mark) ? answer_number(&mark) : 0;
    return successes;
}

GArray *query_runs(DbConnection *db, const char *job, RotaInstant since)
{
    GArray *runs = outcomes_new();
    g_auto(Answer) answer = ASK(db,
                                "SELECT " HISTORY_COLUMNS ", output_now, output_end_now, successor,"
                                " successor_delay FROM " HISTORY
                                " WHERE job = $1 AND (closed IS NULL OR closed >= $2) ORDER BY id",
                                job, NUMBER(since));

    while (answer_next(&answer)) {
        RotaRecord *record = read_record(&answer);
        Outcome outcome = { .record = record, .added = record->count };

        outcome.progress.output = answer_bytes(&answer);
        outcome.progress.output_end = answer_number(&answer);
        outcome.successor = answer_number(&answer);
        outcome.successor_delay = answer_number(&answer);
        g_array_append_val(runs, outcome);
    }
    return runs;
}

static void clear_seen_run(gpointer run)
{
    rota_record_free(((SeenRun *)run)->record);
}

static void free_seen_job(gpointer data)
{
    SeenJob *job = data;

    rota_record_free(job->last);
    chain_free(job->chain);
    g_clear_pointer(&job->checkpoint.bytes, g_bytes_unref);
    g_clear_pointer(&job->runs, g_array_unref);
    g_free(job);
}

static bool shows_failure(const JobState *state, const RotaRecord *last)
{
    return state->failing || rota_status_is_failure(last->status);
}

static void see_checkpoint(SeenJob *job, Answer *answer)
{
    job->checkpoint.run = answer_number(answer);
    job->checkpoint.work_digest = (uint64_t)answer_number(answer);
    job->checkpoint_size = (size_t)answer_number(answer);
    job->checkpoint.bytes = answer_bytes(answer);
}

/* A job for all nodes has a row for each. Those in force come first, by their newest outcome.
 * The job is failing while any of them is, and then that one's run stands for it. */
static void see_job(GHashTable *jobs, Answer *answer)
{
    const char *name = answer_text(answer);
    bool is_in_force = answer_truth(answer);
    JobState state = read_state(answer);
    RotaInstant next = answer_instant(answer);
    const char *chain = answer_text(answer);
    g_autoptr(RotaRecord) last = read_record(answer);
    SeenJob *job = g_hash_table_lookup(jobs, name);

    if (!job) {
        job = g_memdup2(&(SeenJob){ .state = state, .next = ROTA_NEVER }, sizeof *job);
        g_hash_table_insert(jobs, g_strdup(name), job);
    }
    if (last->id && (!job->last || (is_in_force && shows_failure(&state, last) &&
                                    !shows_failure(&job->state, job->last)))) {
        rota_record_free(job->last);
        job->last = g_steal_pointer(&last);
    }
    if (!job->chain)
        job->chain = chain_from_json(chain);
    if (!job->checkpoint.bytes)
        see_checkpoint(job, answer);
    job->state.last_success = MAX(job->state.last_success, state.last_success);
    if (is_in_force) {
        job->state.failing |= state.failing;
        job->state.late |= state.late;
        job->state.watcher_fails_until =
            MAX(job->state.watcher_fails_until, state.watcher_fails_until);
        job->next = MIN(job->next, next);
    }
}

static Phase read_phase(Answer *answer)
{
    bool is_taken = answer_truth(answer);
    bool has_node = answer_truth(answer);
    bool has_verdict = answer_truth(answer);
    bool is_delayed = answer_truth(answer);
    bool is_ready = answer_truth(answer);

    if (is_taken)
        return !has_node ? PHASE_ORPHANED : has_verdict ? PHASE_STOPPING : PHASE_RUNNING;
    return is_delayed ? PHASE_DELAYED : is_ready ? PHASE_WAITING : PHASE_QUEUED;
}

static void see_run(GHashTable *jobs, Answer *answer)
{
    g_autoptr(RotaRecord) record = read_record(answer);
    SeenJob *job = g_hash_table_lookup(jobs, record->job);

    if (!job)
        return;
    if (!job->runs) {
        job->runs = g_array_new(FALSE, FALSE, sizeof(SeenRun));
        g_array_set_clear_func(job->runs, clear_seen_run);
    }

    SeenRun run = { rota_record_copy(record), .phase = read_phase(answer) };
    if (record->started == ROTA_NEVER && job_state_holds(&job->state, record))
        run.phase = PHASE_HELD;
    run.not_before = answer_number(answer);
    run.done = answer_number(answer);
    run.total = answer_number(answer);
    g_array_append_val(job->runs, run);
}

static void see_lock(GHashTable *jobs, Answer *answer)
{
    SeenJob *job = g_hash_table_lookup(jobs, answer_text(answer));

    if (job)
        job->is_locked = true;
}

GHashTable *query_jobs(DbConnection *db)
{
    GHashTable *jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_seen_job);

    connection_run(db, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    g_auto(Answer) rows = ASK(
        db,
        "SELECT name, NOT retired AND (j.scope = '' OR j.scope IN (SELECT name FROM rota_members))"
        " AS is_in_force, " STATE_COLUMNS ", next, chain, " RECORD_COLUMNS
        ", checkpoint_run, checkpoint_digest, length(c.bytes), substring(c.bytes FOR $1)"
        " FROM rota_jobs j LEFT JOIN rota_runs r ON r.id = j.last_run"
        " LEFT JOIN rota_checkpoints c ON (c.job, c.scope) = (j.name, j.scope)"
        " ORDER BY is_in_force DESC, r.finished DESC NULLS LAST",
        NUMBER(CHECKPOINT_PREVIEW));
    g_auto(Answer) runs = connection_ask(
        db,
        "SELECT " OPEN_RECORD_COLUMNS ", q.member IS NOT NULL,"
        " q.member IN (SELECT member FROM rota_members), verdict <> 0, not_before > now, is_ready,"
        " not_before, done, total FROM rota_now() AS now, rota_queue q JOIN rota_runs r USING (id)"
        " ORDER BY place, id",
        NULL, 0);
    g_auto(Answer) locked =
        connection_ask(db,
                       "SELECT json_array_elements_text(locked_jobs) FROM rota_nodes"
                       " WHERE member IN (SELECT member FROM rota_members)",
                       NULL, 0);
    connection_run(db, "COMMIT");

    while (answer_next(&rows))
        see_job(jobs, &rows);
    while (answer_next(&runs))
        see_run(jobs, &runs);
    while (answer_next(&locked))
        see_lock(jobs, &locked);
    return jobs;
}

static void clear_seen_node(gpointer data)
{
    SeenNode *node = data;

    g_free(node->name);
    g_free(node->state);
    g_free(node->version);
    g_strfreev(node->labels);
}

GArray *query_nodes(DbConnection *db)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(SeenNode));
    g_auto(Answer) answer =
        connection_ask(db,
                       "SELECT name, state, labels, version, file, joined, seen,"
                       " (SELECT count(*) FROM rota_queue WHERE member = n.member)"
                       " FROM rota_nodes n ORDER BY name",
                       NULL, 0);

    g_array_set_clear_func(nodes, clear_seen_node);
    while (answer_next(&answer)) {
        SeenNode node = { .name = g_strdup(answer_text(&answer)) };

        node.state = g_strdup(answer_text(&answer));
        node.labels = g_strsplit(answer_text(&answer), ",", 0);
        node.version = g_strdup(answer_text(&answer));
        node.file = (uint64_t)answer_number(&answer);
        node.joined = answer_number(&answer);
        node.seen = answer_number(&answer);
        node.running = answer_number(&answer);
        g_array_append_val(nodes, node);
    }
    return nodes;
}
