/* Locks accounts, and reads them into the books. */

#include "cluster/postgres/schema.h"
#include "cluster/postgres/transaction.h"

/* Every transaction that waits for locks takes them in this one order, so none can deadlock.
 * The server runs a locking query again for each row that it waited for, so each key has its own.
 * The LIMIT makes it look each listing up, however stale its statistics are. */
#define SELECT_ENTRIES(bytes, keys, match)                                                         \
    "SELECT j.name, j.scope, " STATE_COLUMNS ", is_behind, skipped_run, skipped_due,"              \
    " skipped_count, checkpoint_run, checkpoint_digest, checkpoint_holder, kept, kept_failures,"   \
    " last_run, file, next, l.boot, l.startup, " bytes " FROM (" keys ") k, LATERAL"               \
    " (SELECT * FROM rota_jobs WHERE " match                                                       \
    " AND name <> ALL(" TEXTS_OF("$3") ")"                                                         \
                                       "  ORDER BY scope FOR UPDATE) j"                            \
                                       " LEFT JOIN LATERAL (SELECT * FROM rota_listings WHERE "    \
                                       "job = j.name AND node = $2 LIMIT 1) l"                     \
                                       " ON true ORDER BY j.name, j.scope"

#define SELECT_ROWS(which)                                                                         \
    "SELECT q.scope, " OPEN_RECORD_COLUMNS ", " FAILURE_COLUMNS ","                                \
    " place, takes_turn, is_ready, not_before, q.member, fence,"                                   \
    " verdict, reason, done, total, q.output_end, is_bereaved,"                                    \
    " CASE WHEN is_bereaved THEN q.output END, CASE WHEN is_bereaved THEN processes END,"          \
    " outlives_lease, held_until, coalesce(last_alive, n.seen),"                                   \
    " (n.seen + n.lease) * (n.state <> 'stopped')::integer"                                        \
    " FROM rota_queue q JOIN rota_runs r USING (id) LEFT JOIN rota_nodes n USING (member),"        \
    " LATERAL (SELECT q.member IS NOT NULL"                                                        \
    "  AND q.member NOT IN (SELECT member FROM rota_members) AS is_bereaved) AS b"                 \
    " WHERE " which " ORDER BY place, id"

#define GIVEN_JOBS "SELECT DISTINCT job FROM json_array_elements_text($1) job ORDER BY job"
#define JOBS_OF_RUNS                                                                               \
    "SELECT DISTINCT job, scope FROM rota_queue WHERE id = ANY(" GIVEN_NUMBERS ") ORDER BY 1, 2"

/* The bytes of a checkpoint are needed by a run that starts, and after a crash to tell whether the
 * next are new. For the rest, none stand for them. */
#define CHECKPOINT_BYTES "(SELECT bytes FROM rota_checkpoints WHERE (job, scope) = (name, j.scope))"
#define NO_BYTES                                                                                   \
    "CASE WHEN crashes > 0 THEN " CHECKPOINT_BYTES                                                 \
    " WHEN checkpoint_run IS NOT NULL THEN ''::bytea END"

/* For a job that this node's file lacks: nothing follows its runs, and its checkpoint stays. */
static const JobSpec *stand_in_spec(void)
{
    static const RotaPluginInfo plugin = { .name = "", .flags = ROTA_PLUGIN_KEEPS_CHECKPOINT };
    static const JobSpec spec = { .name = "", .plugin = (RotaPluginInfo *)&plugin };

    return &spec;
}

static void read_skipped(Answer *answer, Job *job)
{
    RotaRecord skipped = { .id = answer_number(answer), .job = job->name };

    skipped.due = answer_instant(answer);
    skipped.count = answer_number(answer);
    if (skipped.id)
        job->skipped = rota_record_copy(&skipped);
}

static void read_job(Answer *answer, JobRow *entry)
{
    Job *job = &entry->job;

    job->state = read_state(answer);
    job->is_behind = answer_truth(answer);
    read_skipped(answer, job);
    job->checkpoint.run = answer_number(answer);
    job->checkpoint.work_digest = (uint64_t)answer_number(answer);
    job->checkpoint_holder = answer_number(answer);
    entry->kept[false] = answer_number(answer);
    entry->kept[true] = answer_number(answer);
    entry->last_run = answer_number(answer);
    entry->file = (uint64_t)answer_number(answer);
    entry->next = answer_instant(answer);
    entry->read_boot = job->state.boot = (uint64_t)answer_number(answer);
    entry->read_startup = job->startup = answer_instant(answer);
    entry->read_cursor = job->state.cursor;
    job->checkpoint.bytes = answer_bytes(answer);
}

static bool is_own(const Session *session, const JobSpec *spec, const char *scope)
{
    if (!spec->policy.nodes.all)
        return *scope == '\0';
    return g_str_equal(scope, session->node) && session_may_run(session, spec);
}

static void add_entry(Transaction *transaction, Answer *answer)
{
    JobRow *entry = g_new0(JobRow, 1);
    Job *job = &entry->job;

    job_init(job, &transaction->context, answer_text(answer));
    entry->scope = g_strdup(answer_text(answer));
    read_job(answer, entry);

    const JobSpec *spec = config_find_job(transaction->exchange->config, job->name, NULL);
    job->spec = spec ? spec : stand_in_spec();
    job->jitter = transaction->exchange->rules->jitter(job->spec, transaction->context.id);
    entry->is_own = spec && is_own(transaction->session, spec, entry->scope);
    entry->is_live = *entry->scope == '\0';
    if (!entry->is_own)
        job->startup = ROTA_NEVER;

    g_ptr_array_add(transaction->entries, entry);
    if (!g_hash_table_contains(transaction->by_name, job->name))
        g_hash_table_insert(transaction->by_name, job->name,
                            GUINT_TO_POINTER(transaction->entries->len));
}

static void meet_node(Transaction *transaction, const char *name, uint64_t file, bool is_up)
{
    bool has_other_file = file != transaction->exchange->config->digest;

    for (unsigned i = 0; i < transaction->entries->len; i++) {
        JobRow *entry = transaction->entries->pdata[i];

        if (is_up && g_str_equal(entry->scope, name))
            entry->is_live = true;
        if (is_up && has_other_file && entry->is_own && entry->file == file)
            entry->is_foreign = !transaction->exchange->rules->follows_spec(&entry->job);
    }
}

static void load_nodes(Transaction *transaction)
{
    Session *session = transaction->session;
    g_auto(Answer) answer = connection_ask(
        &session->connection,
        "SELECT c.version, member, name, file, state = 'up' FROM rota_cluster c, rota_members",
        NULL, 0);
    bool has_joined = false;

    while (answer_next(&answer) &&
           !schema_refuse_newer(&session->connection, answer_number(&answer))) {
        int64_t incarnation = answer_number(&answer);
        const char *name = answer_text(&answer);
        uint64_t file = (uint64_t)answer_number(&answer);

        has_joined |= incarnation == session->incarnation;
        meet_node(transaction, name, file, answer_truth(&answer));
    }
    if (!has_joined && !session->connection.failure)
        session_lose_lease(session);
}

static void read_row(Transaction *transaction, Answer *answer, RunRow *row)
{
    Run *run = &row->base;

    row->place = answer_number(answer);
    run->takes_turn = answer_truth(answer);
    row->was_ready = answer_truth(answer);
    row->not_before = answer_number(answer);

    int64_t incarnation = answer_number(answer);
    row_set_holder(row, incarnation, answer_number(answer), run->record.node);
    run->verdict = (RotaStatus)answer_number(answer);
    run->reason = g_strdup(answer_text(answer));
    row->progress.done = answer_number(answer);
    row->progress.total = answer_number(answer);
    row->progress.output_end = answer_number(answer);
    row->is_lost = answer_truth(answer);
    row->progress.output = answer_bytes(answer);
    row->processes = g_strdup(answer_text(answer));
    row->outlives_lease = answer_truth(answer);
    row->held_until = answer_number(answer);
    row->last_seen = answer_instant(answer);
    row->lease_end = answer_instant(answer);
    run->is_reported_lost = row->held_until != 0;

    bool is_delayed = row->not_before > transaction->now;
    run->phase = incarnation ? PHASE_RUNNING : is_delayed ? PHASE_DELAYED : PHASE_WAITING;
}

static void add_row(Transaction *transaction, Answer *answer)
{
    const char *scope = answer_text(answer);
    RotaRecord record = read_record(answer);
    g_autoptr(Values) failure = read_failure(answer);
    JobRow *entry = transaction_find_entry(transaction, record.job, scope);

    /* An account that was made after the others were locked is not in the books. */
    record.values = failure;
    if (entry)
        read_row(transaction, answer, transaction_add_row(transaction, entry, &record, NULL));
}

/* Each statement sees what was committed when it began, so all else is read after the locks. */
static void load(Transaction *transaction, const char *select_entries, const char *select_rows,
                 const char *which)
{
    Connection *connection = &transaction->session->connection;
    g_autofree char *locked = locks_list(&transaction->session->locks);
    g_auto(Answer) entries =
        ASK(connection, select_entries, which, transaction->session->node, locked);

    while (answer_next(&entries))
        add_entry(transaction, &entries);
    transaction->now = session_read_clock(transaction->session, transaction->exchange);
    load_nodes(transaction);

    g_auto(Answer) rows = ASK(connection, select_rows, which);
    while (answer_next(&rows))
        add_row(transaction, &rows);
}

void transaction_load_jobs(Transaction *transaction, const char *names)
{
    g_free(transaction->session->locks.wanted);
    transaction->session->locks.wanted = g_strdup(names);
    load(transaction, SELECT_ENTRIES(NO_BYTES, GIVEN_JOBS, "name = k.job"),
         SELECT_ROWS("q.job = ANY(" GIVEN_TEXTS ")"), names);
}

void transaction_load_runs(Transaction *transaction, const char *ids)
{
    load(transaction,
         SELECT_ENTRIES(CHECKPOINT_BYTES, JOBS_OF_RUNS, "(name, scope) = (k.job, k.scope)"),
         SELECT_ROWS("(q.job, q.scope) IN (" JOBS_OF_RUNS ")"), ids);
}
