/* Gives the rules their effects in a cluster: changes to rows, which are saved together. */

#include "cluster/transaction.h"

#include "lib/base/time.h"

static Transaction *transaction_of(const Job *job)
{
    return (Transaction *)job->context;
}

static const JobSpec *find_spec(const Transaction *transaction, const char *job)
{
    return config_find_job(transaction->exchange->config, job, NULL);
}

/* The jobs are locked by now, so it is above all that they have had. After a failure nothing will
 * be written, but the rules go on, and need numbers that differ. */
static int64_t next_number(Transaction *transaction, Numbers *numbers)
{
    GArray *unused = numbers->unused;

    if (unused->len == 0) {
        db_take_numbers(transaction->session->db, numbers->sequence, numbers->at_once, unused);
        if (unused->len == 0)
            return --numbers->placeholder;
        numbers->at_once *= 2;
    }

    int64_t number = g_array_index(unused, int64_t, unused->len - 1);
    g_array_set_size(unused, unused->len - 1);
    return number;
}

static RotaInstant now(RuleContext *context)
{
    return ((Transaction *)context)->rows.now;
}

static int64_t new_run_id(RuleContext *context)
{
    return next_number((Transaction *)context, &((Transaction *)context)->run_ids);
}

int64_t transaction_new_stamp(Transaction *transaction)
{
    return next_number(transaction, &transaction->stamps);
}

/* In place of a node that is gone: the row of one that is up, or else of this one. */
static JobRow *find_substitute(const Transaction *transaction, JobRow *gone)
{
    size_t count;
    JobRow **jobs = rows_find_scopes(&transaction->rows, gone->base.name, &count);
    JobRow *own = NULL;

    for (size_t i = 0; i < count; i++) {
        if (*jobs[i]->scope && jobs[i]->is_live && !jobs[i]->base.state.retired)
            return jobs[i];
        if (jobs[i]->is_own)
            own = jobs[i];
    }
    return own ? own : gone;
}

GSList *transaction_find_live(const Transaction *transaction, const char *job, const char *scope)
{
    size_t count = 0;
    JobRow **jobs =
        find_spec(transaction, job) ? rows_find_scopes(&transaction->rows, job, &count) : NULL;
    GSList *found = NULL;

    while (count-- > 0) {
        JobRow *row = jobs[count];

        /* What a node's own run sets off is for that node, even while it is stopping. */
        if (!row->base.state.retired &&
            (*row->scope && *scope ? g_str_equal(row->scope, scope) : row->is_live))
            found = g_slist_prepend(found, row->is_gone ? find_substitute(transaction, row) : row);
    }
    return found;
}

static GSList *find(Job *caller, const char *job)
{
    return transaction_find_live(transaction_of(caller), job, ((JobRow *)caller)->scope);
}

/* Only a join compares slots, for which it needs the grids of its leaders' clocks. */
void names_add_follower(GHashTable *names, const JobSpec *job)
{
    g_hash_table_add(names, (gpointer)job->name);
    for (size_t i = 0; i < job->when.after.count; i++) {
        const JobSpec *leader = job->when.after.items[i];

        g_hash_table_add(names, (gpointer)leader->name);
        if (job->when.after.count > 1 && leader->chain.clock)
            g_hash_table_add(names, (gpointer)leader->chain.clock->name);
    }
}

/* A call waits in the database if a job that it needs is locked, so that this holds up none of the
 * jobs that call it; or if that job is further down a chain than this transaction has loaded. */
static bool defer_if_absent(Transaction *transaction, const char *job, const char *scope,
                            const JobCall *call)
{
    const JobSpec *spec = find_spec(transaction, job);
    g_autoptr(GHashTable) needed = g_hash_table_new(g_str_hash, g_str_equal);
    bool is_locked = false, is_selected = true;

    if (spec && (call->kind == JOB_CALL_FOLLOW || call->kind == JOB_CALL_MAKE_WAY))
        names_add_follower(needed, spec);
    else if (spec)
        g_hash_table_add(needed, (gpointer)spec->name);

    g_autofree const char **names = names_in(needed);
    for (const char **name = names; *name; name++) {
        is_locked |= session_is_locked(transaction->session, *name);
        is_selected &= g_hash_table_contains(transaction->selected, *name);
    }
    if (is_selected && !is_locked)
        return false;
    db_defer_call(transaction->session->db, transaction_new_stamp(transaction), job, scope, call);
    transaction->session->has_deferred |= !is_locked;
    transaction->has_written = true;
    return true;
}

/* What a handler has delivered is news of one node's run, wherever the handler ran, so no other row
 * of a job for all nodes may hear of it. False for any other call. */
static bool deliver_to_origin(Transaction *transaction, const char *job, const JobCall *call)
{
    const JobSpec *spec = find_spec(transaction, job);

    if (call->kind != JOB_CALL_DELIVERED || !spec || !spec->policy.nodes.all)
        return false;

    g_autofree char *scope =
        db_read_scope(transaction->session->db, news_from_values(call->values).run);
    JobRow *origin = scope ? rows_find_job(&transaction->rows, job, scope) : NULL;
    if (origin)
        job_receive(&origin->base, call);
    return true;
}

static bool defer_call(Job *caller, const char *job, const JobCall *call)
{
    return defer_if_absent(transaction_of(caller), job, ((JobRow *)caller)->scope, call) ||
           deliver_to_origin(transaction_of(caller), job, call);
}

static void make_call(const char *job, const char *scope, const JobCall *call, gpointer data)
{
    Transaction *transaction = data;

    transaction->has_written = true;
    if (defer_if_absent(transaction, job, scope, call) || deliver_to_origin(transaction, job, call))
        return;

    g_autoptr(GSList) jobs = transaction_find_live(transaction, job, scope);
    for (const GSList *each = jobs; each; each = each->next)
        job_receive(each->data, call);
}

void transaction_make_deferred_calls(Transaction *transaction, const char *job)
{
    if (g_hash_table_contains(transaction->rows.by_name, job))
        db_take_calls(transaction->session->db, job, make_call, transaction);
}

GPtrArray *transaction_recall(const Transaction *transaction, const GArray *lookups)
{
    GPtrArray *runs = g_ptr_array_new_with_free_func((GDestroyNotify)rota_record_free);

    for (unsigned i = 0; i < lookups->len; i++) {
        RotaRecord *run = db_look_up(transaction->session->db, &g_array_index(lookups, Lookup, i));

        if (run)
            g_ptr_array_add(runs, run);
    }
    return runs;
}

static void recall(Job *job, RotaInstant slot, const GArray *lookups)
{
    g_autoptr(GPtrArray) runs = transaction_recall(transaction_of(job), lookups);

    job_recalled(job, slot, runs);
}

/* The database does not yet have what this transaction has done to the jobs that it has loaded. */
static unsigned count_backlog(Job *near, const char *const *names, bool with_held)
{
    const Transaction *transaction = transaction_of(near);
    g_autofree const char **loaded = names_in(transaction->rows.by_name);
    unsigned backlog = db_count_backlog(transaction->session->db, names, loaded, with_held);

    for (; *names; names++) {
        size_t count;
        JobRow **jobs = rows_find_scopes(&transaction->rows, *names, &count);

        for (size_t i = 0; i < count; i++)
            backlog += job_count_backlog(&jobs[i]->base, with_held);
    }
    return backlog;
}

/* The node is told anyway when each job that the transaction has loaded is next due. */
static void wake(Job *job)
{
    for (GList *link = job->runs.head; link; link = link->next)
        ((RunRow *)link->data)->has_changed |= run_is_waiting(link->data);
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

static void save_run_checkpoint(Run *run)
{
    ((RunRow *)run)->has_new_checkpoint = ((RunRow *)run)->has_changed = true;
}

static void load_cursor(Job *job, Checkpoint *cursor)
{
    db_load_cursor(transaction_of(job)->session->db, (JobRow *)job, cursor);
}

static void save_cursor(Job *job, const Checkpoint *cursor)
{
    db_save_cursor(transaction_of(job)->session->db, (JobRow *)job, cursor);
    transaction_of(job)->has_written = true;
}

/* The job's rows are locked, so of two nodes with one key the second finds the first one's run. */
static bool find_key(Job *job, UsedKey *key)
{
    const Transaction *transaction = transaction_of(job);

    return db_find_key(transaction->session->db, key,
                       transaction->rows.now - transaction->exchange->config->history.age);
}

static void save_key(Job *job, const UsedKey *key)
{
    db_save_key(transaction_of(job)->session->db, key);
    transaction_of(job)->has_written = true;
}

static void announce_end(Job *base, const RotaEvent *event)
{
    Rows *rows = &transaction_of(base)->rows;
    JobRow *job = (JobRow *)base;
    const RunRow *row = rows_find_run(rows, event->run->id);
    EndedRun ended = {
        .job = job,
        .outcome = { .record = rota_record_copy(event->run),
                     .progress.output = event->output ? g_bytes_ref(event->output) : NULL,
                     .progress.output_end = row ? row->progress.output_end : 0,
                     .added = event->added,
                     .successor = event->successor ? event->successor->id : 0,
                     .successor_delay = event->successor_delay },
    };

    if (row && row->is_lost)
        ended.leftovers = g_strdup(row->processes ? row->processes : "");
    g_array_append_val(rows->ended, ended);
    job->kept[rota_status_is_failure(event->run->status)] += event->added == event->run->count;
    if (!record_was_passed_over(event->run))
        job->last_run = event->run->id;
    save(base);
}

static Run *open_run(Job *job, const RotaRecord *record, Run *previous)
{
    RunRow *row =
        rows_add_run(&transaction_of(job)->rows, (JobRow *)job, record, (RunRow *)previous);

    row->is_new = row->has_changed = true;
    save(job);
    return &row->base;
}

static void submit(Run *run, RotaDuration delay)
{
    ((RunRow *)run)->not_before = rota_time_add(now(run->job->context), delay);
    run->phase = delay > 0 ? PHASE_DELAYED : PHASE_WAITING;
}

static void halt(Run *run)
{
    ((RunRow *)run)->has_changed = true;
    transaction_of(run->job)->wakes_others = true;
}

static void close_run(Run *run)
{
    Transaction *transaction = transaction_of(run->job);
    int64_t id = run->record.id;

    /* A run that only another node can take may be waiting for this one's place. */
    transaction->wakes_others |= run->job->spec->policy.pool != NULL;
    g_hash_table_remove(transaction->rows.runs, &id);
}

const Effects transaction_effects = {
    .now = now,
    .new_run_id = new_run_id,

    .find = find,
    .defer_call = defer_call,
    .recall = recall,
    .count_backlog = count_backlog,
    .wake = wake,
    .save = save,
    .save_chain = save,
    .save_checkpoint = save_checkpoint,
    .save_run_checkpoint = save_run_checkpoint,
    .load_cursor = load_cursor,
    .save_cursor = save_cursor,
    .find_key = find_key,
    .save_key = save_key,
    .announce_end = announce_end,
    .open = open_run,
    .submit = submit,
    .halt = halt,
    .close = close_run,
};
