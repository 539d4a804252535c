/* Carries out what the rules decide, in memory, until the transaction is written. */

#include "cluster/postgres/transaction.h"

#include "lib/base/time.h"

static Transaction *transaction_of(const Job *job)
{
    return (Transaction *)job->context;
}

static bool fetch_numbers(Transaction *transaction, Numbers *numbers)
{
    answer_clear(&numbers->fetched);
    numbers->fetched = ASK(&transaction->session->connection,
                           "SELECT nextval($1) FROM generate_series(1, $2::integer) ORDER BY 1",
                           numbers->sequence, NUMBER(numbers->at_once));
    if (!answer_next(&numbers->fetched))
        return false;
    numbers->at_once *= 2;
    return true;
}

/* The accounts are locked by now, so it is above all that they have had. After a failure nothing
 * will be written, but the rules go on, and need numbers that differ. */
static int64_t next_number(Transaction *transaction, Numbers *numbers)
{
    if (answer_next(&numbers->fetched) || fetch_numbers(transaction, numbers))
        return answer_number(&numbers->fetched);
    return --numbers->stand_in;
}

static RotaInstant now(RuleContext *context)
{
    return ((Transaction *)context)->now;
}

static int64_t new_run_id(RuleContext *context)
{
    return next_number((Transaction *)context, &((Transaction *)context)->run_ids);
}

static int64_t new_stamp(RuleContext *context)
{
    return next_number((Transaction *)context, &((Transaction *)context)->stamps);
}

JobRow **transaction_find(const Transaction *transaction, const char *job, size_t *count)
{
    size_t end = GPOINTER_TO_SIZE(g_hash_table_lookup(transaction->by_name, job));
    JobRow **entries = (JobRow **)transaction->entries->pdata;

    *count = 0;
    if (end == 0)
        return NULL;

    size_t first = end - 1;
    while (end < transaction->entries->len && g_str_equal(entries[end]->job.name, job))
        end++;
    *count = end - first;
    return entries + first;
}

JobRow *transaction_find_entry(const Transaction *transaction, const char *job, const char *scope)
{
    size_t count;
    JobRow **entries = transaction_find(transaction, job, &count);

    for (size_t i = 0; i < count; i++) {
        if (g_str_equal(entries[i]->scope, scope))
            return entries[i];
    }
    return NULL;
}

GSList *transaction_find_live(const Transaction *transaction, const char *job, const JobRow *near)
{
    const JobSpec *spec = config_find_job(transaction->exchange->config, job, NULL);
    const char *node = near && *near->scope ? near->scope : NULL;
    size_t count = 0;
    JobRow **entries = spec ? transaction_find(transaction, job, &count) : NULL;
    GSList *found = NULL;

    while (count-- > 0) {
        JobRow *entry = entries[count];
        bool is_scoped = *entry->scope != '\0';

        /* What a node's own run sets off is for that node, even while it is stopping or gone. */
        if (!entry->job.state.retired &&
            (is_scoped && node ? g_str_equal(entry->scope, node) : entry->is_live))
            found = g_slist_prepend(found, entry);
    }
    return found;
}

static GSList *find(Job *near, const char *job)
{
    return transaction_find_live(transaction_of(near), job, (JobRow *)near);
}

static void save(Job *job)
{
    ((JobRow *)job)->has_changed = true;
}

static void save_checkpoint(Job *job, bool has_new_bytes)
{
    ((JobRow *)job)->has_new_checkpoint |= has_new_bytes;
    save(job);
}

static void announce_end(Job *job, const RotaEvent *event)
{
    Transaction *transaction = transaction_of(job);
    JobRow *entry = (JobRow *)job;
    const RunRow *row = transaction_find_row(transaction, event->run->id);
    Outcome outcome = {
        .record = rota_record_copy(event->run),
        .progress.output = event->output ? g_bytes_ref(event->output) : NULL,
        .progress.output_end = row ? row->progress.output_end : 0,
        .added = event->added,
        .successor = event->successor ? event->successor->id : 0,
        .successor_delay = event->successor_delay,
    };
    Closing closing = { entry, NULL };

    if (row && row->is_lost)
        closing.leftovers = g_strdup(row->processes ? row->processes : "");
    g_array_append_val(transaction->outcomes, outcome);
    g_array_append_val(transaction->closings, closing);
    entry->kept[rota_status_is_failure(event->run->status)] += event->added == event->run->count;
    if (event->run->status != ROTA_STATUS_SKIPPED)
        entry->last_run = event->run->id;
    save(job);
}

RunRow *transaction_find_row(const Transaction *transaction, int64_t run)
{
    return g_hash_table_lookup(transaction->rows, &run);
}

RunRow *transaction_add_row(Transaction *transaction, JobRow *entry, const RotaRecord *record,
                            RunRow *previous)
{
    RunRow *row = g_new0(RunRow, 1);

    run_init(&row->base, &entry->job, record, previous ? &previous->base : NULL);
    row->place = previous ? previous->place : record->id;
    g_hash_table_insert(transaction->rows, &row->base.record.id, row);
    return row;
}

void row_set_holder(RunRow *row, int64_t incarnation, int64_t fence, const char *node)
{
    row->incarnation = incarnation;
    row->fence = fence;
    g_free(row->node);
    row->base.record.node = row->node = g_strdup(node);
}

static void free_row(gpointer data)
{
    RunRow *row = data;

    run_clear(&row->base);
    g_clear_pointer(&row->progress.output, g_bytes_unref);
    g_free(row->processes);
    g_free(row->node);
    g_free(row);
}

static Run *open_run(Job *job, const RotaRecord *record, Run *previous)
{
    RunRow *row =
        transaction_add_row(transaction_of(job), (JobRow *)job, record, (RunRow *)previous);

    row->is_new = true;
    save(job);
    return &row->base;
}

static void submit(Run *run, RotaDuration delay)
{
    ((RunRow *)run)->not_before = rota_time_add(transaction_of(run->job)->now, delay);
    run->phase = delay > 0 ? PHASE_DELAYED : PHASE_WAITING;
}

static void halt(Run *run)
{
    ((RunRow *)run)->has_changed = true;
    transaction_of(run->job)->has_news = true;
}

static void close_run(Run *run)
{
    Transaction *transaction = transaction_of(run->job);
    int64_t id = run->record.id;

    /* A run that only another node can take may be waiting for this one's place. */
    transaction->has_news |= run->job->spec->policy.pool != NULL;
    g_hash_table_remove(transaction->rows, &id);
}

static const Effects kind = {
    .now = now,
    .new_run_id = new_run_id,
    .new_stamp = new_stamp,
    .find = find,
    .defer_call = transaction_defer_call,
    .save = save,
    .save_checkpoint = save_checkpoint,
    .announce_end = announce_end,
    .open = open_run,
    .submit = submit,
    .halt = halt,
    .close = close_run,
};

static void free_entry(gpointer data)
{
    JobRow *entry = data;

    job_clear(&entry->job);
    g_free(entry->scope);
    g_free(entry);
}

static void clear_closing(gpointer closing)
{
    g_free(((Closing *)closing)->leftovers);
}

void transaction_begin(Transaction *transaction, Session *session, Exchange *exchange)
{
    int64_t at_once = MAX(exchange->updates->len, 1);

    *transaction = (Transaction){
        .context = { &kind, session->id, session->boot },
        .session = session,
        .exchange = exchange,
        .entries = g_ptr_array_new_with_free_func(free_entry),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
        .rows = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_row),
        .run_ids = { "rota_run_ids", .at_once = at_once },
        .stamps = { "rota_stamps", .at_once = 2 * at_once },
        .deferred_calls = json_begin_array(),
        .outcomes = outcomes_new(),
        .closings = g_array_new(FALSE, FALSE, sizeof(Closing)),
    };
    g_array_set_clear_func(transaction->closings, clear_closing);
    connection_run(&session->connection, "BEGIN");
}

static void hand_over_outcomes(Transaction *transaction)
{
    g_array_append_vals(transaction->exchange->outcomes, transaction->outcomes->data,
                        transaction->outcomes->len);
    g_array_set_clear_func(transaction->outcomes, NULL);
}

bool transaction_end(Transaction *transaction)
{
    Session *session = transaction->session;

    /* Only a commit waits for the disk. */
    transaction_save_deferred_calls(transaction);
    if (session->incarnation && (transaction_save(transaction) || transaction->has_written))
        connection_run(&session->connection,
                       transaction->has_news ? "NOTIFY rota; COMMIT" : "COMMIT");
    else
        connection_run(&session->connection,
                       transaction->has_news ? "ROLLBACK; NOTIFY rota" : "ROLLBACK");

    bool is_done = session_can_go_on(session);
    if (is_done)
        hand_over_outcomes(transaction);
    g_array_unref(transaction->outcomes);
    g_array_unref(transaction->closings);
    answer_clear(&transaction->run_ids.fetched);
    answer_clear(&transaction->stamps.fetched);
    g_hash_table_unref(transaction->rows);
    g_hash_table_unref(transaction->by_name);
    g_ptr_array_unref(transaction->entries);
    return is_done;
}
