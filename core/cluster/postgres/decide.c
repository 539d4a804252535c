/* Applies the rules to what a node has to tell, in one transaction. */

#include "cluster/postgres/transaction.h"

/* Which jobs to lock. Each name is kept by the exchange. */
typedef struct {
    const Config *config;
    GHashTable *names;
} Reach;

static void reach_job(Reach *reach, const char *name)
{
    g_hash_table_add(reach->names, (gpointer)name);
}

/* The job, and those that it is after. It may be NULL. */
static void reach_follower(Reach *reach, const JobSpec *job)
{
    if (job)
        reach_job(reach, job->name);
    for (size_t i = 0; job && i < job->when.after.count; i++)
        reach_job(reach, job->when.after.items[i]->name);
}

/* The job, and all that the end of its run has to look at. */
static void reach_dependents(Reach *reach, const char *name, const JobSpec *fallback)
{
    const JobSpec *spec = config_find_job(reach->config, name, NULL);

    reach_job(reach, name);
    if (!spec && !(spec = fallback))
        return;
    for (size_t i = 0; i < spec->policy.on_failure.count; i++)
        reach_job(reach, spec->policy.on_failure.items[i]->name);
    for (size_t i = 0; i < spec->followers.count; i++)
        reach_follower(reach, spec->followers.items[i]);
}

/* A job that tells its handlers only of changes keeps track of which have delivered the news. */
static void reach_handled(Reach *reach, const Values *values)
{
    const char *job = failure_from_values(values).job;
    const JobSpec *spec = job ? config_find_job(reach->config, job, NULL) : NULL;

    if (spec && spec->policy.notify == NOTIFY_CHANGE)
        reach_job(reach, spec->name);
}

static char *names_to_lock(const Exchange *exchange, const GPtrArray *pending)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    Reach reach = { exchange->config, names };
    Json *json = json_begin_array();
    GHashTableIter each;

    for (unsigned i = 0; i < exchange->updates->len; i++) {
        const Update *update = exchange->updates->pdata[i];

        if (update->kind == UPDATE_PROGRESS)
            reach_job(&reach, update->job);
        else
            reach_dependents(&reach, update->job, update->spec);
        if (update->kind == UPDATE_END)
            reach_handled(&reach, update->values);
    }
    for (unsigned i = 0; pending && i < pending->len; i++) {
        reach_dependents(&reach, pending->pdata[i], NULL);
        reach_follower(&reach, config_find_job(reach.config, pending->pdata[i], NULL));
    }

    g_hash_table_iter_init(&each, names);
    for (gpointer name; g_hash_table_iter_next(&each, &name, NULL);)
        json_put_text(json, NULL, name);
    return json_finish(json);
}

/* While files differ, a job's slots are those of the file that was read last. */
static void fire(Transaction *transaction, JobRow *entry)
{
    const Rules *rules = transaction->exchange->rules;
    bool was_behind = entry->job.is_behind;

    if (entry->is_foreign)
        return;
    if (rules->follows_spec(&entry->job))
        rules->rewind(&entry->job);
    else
        transaction_adopt(transaction, entry, false);
    transaction_bound_waits(transaction, entry);
    rules->fire(&entry->job);
    entry->has_changed |= entry->job.is_behind != was_behind;
}

static void apply_due(Transaction *transaction, const Update *update)
{
    size_t count;
    JobRow **entries = transaction_find(transaction, update->job, &count);

    for (size_t i = 0; i < count; i++) {
        transaction_review_lost_runs(transaction, entries[i]);
        if (entries[i]->is_own)
            fire(transaction, entries[i]);
    }

    /* A database that was restored may lack it. */
    if (count == 0 && config_find_job(transaction->exchange->config, update->job, NULL))
        g_clear_pointer(&transaction->session->adopted, config_unref);
}

/* Of the runs of a job for all nodes, the answer names one that is not skipped, if there is one. */
static void apply_trigger(Transaction *transaction, Update *update)
{
    g_autoptr(GSList) entries = transaction_find_live(transaction, update->job, NULL);

    g_clear_pointer(&update->runs, g_array_unref);
    update->runs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (const GSList *each = entries; each; each = each->next) {
        ActionResult result = transaction->exchange->rules->act(each->data, ACTION_TRIGGER);

        if (each == entries || update->result.outcome == REQUEST_SKIPPED)
            update->result = result;
        if (result.outcome != REQUEST_SKIPPED)
            g_array_append_val(update->runs, result.run);
    }
    update->result.runs = update->runs;
    update->is_refused = !entries;
}

static void apply_action(Transaction *transaction, Update *update)
{
    size_t count;
    JobRow **entries = transaction_find(transaction, update->job, &count);

    update->result = (ActionResult){ 0 };
    if (update->action == ACTION_TRIGGER) {
        apply_trigger(transaction, update);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        ActionResult result = transaction->exchange->rules->act(&entries[i]->job, update->action);

        update->result.cancelled += result.cancelled;
        update->result.changed |= result.changed;
        if (update->action == ACTION_CANCEL)
            transaction_end_lost(transaction, entries[i]);
        update->result.run = MAX(update->result.run, result.run);
    }
}

/* Gives the row what only the run's own node knows. */
static void fill_in(Transaction *transaction, RunRow *row, const Update *update)
{
    Run *run = &row->base;

    run->spec = update->spec;
    run->record.started = update->started;
    if (!config_find_job(transaction->exchange->config, update->job, NULL))
        run->job->spec = update->spec;

    g_clear_pointer(&row->progress.output, g_bytes_unref);
    row->progress = update->progress;
    if (update->progress.output)
        g_bytes_ref(update->progress.output);
    g_free(row->processes);
    row->processes = g_strdup(update->processes);
    row->has_changed = true;
    row->outlives_lease = update->outlives_lease;
    if (row->is_lost && row->outlives_lease)
        transaction_reclaim(transaction, row);
    if (update->checkpoint)
        transaction->exchange->rules->checkpoint(run, update->checkpoint);
}

static void give_back(Transaction *transaction, RunRow *row)
{
    Run *run = &row->base;

    row_set_holder(row, 0, 0, NULL);
    row->is_lost = false;
    row->held_until = 0;
    row->has_changed = true;
    run->record.started = ROTA_NEVER;
    run->phase = PHASE_WAITING;
    if (run->verdict != ROTA_STATUS_RUNNING)
        transaction->exchange->rules->end(run, run->verdict, run->reason, NULL);
}

/* What a run that a crash left had printed. */
static GBytes *read_output(Transaction *transaction, const RunRow *row)
{
    g_auto(Answer) answer =
        ASK(&transaction->session->connection, "SELECT output FROM rota_queue WHERE id = $1",
            NUMBER(row->base.record.id));

    return answer_next(&answer) ? answer_bytes(&answer) : NULL;
}

static void end(Transaction *transaction, RunRow *row, const Update *update)
{
    g_autoptr(GBytes) saved = update->spec ? NULL : read_output(transaction, row);

    row->is_lost = false;
    row->base.record.finished = update->finished != ROTA_NEVER
                                    ? update->finished
                                    : transaction_last_alive(transaction, row);
    transaction->exchange->rules->end(&row->base, update->status, update->message,
                                      update->spec ? update->progress.output : saved);
}

/* Whether it tells of a run that came to an end of its own, whatever became of the lease. */
static bool has_outlived_lease(const Update *update)
{
    return update->kind == UPDATE_END && update->outlives_lease &&
           update->status != ROTA_STATUS_INTERRUPTED;
}

static void apply_report(Transaction *transaction, Update *update)
{
    RunRow *row = transaction_find_row(transaction, update->run);

    update->is_refused = !row || row->fence != update->fence;
    if (update->is_refused) {
        update->is_refused =
            !has_outlived_lease(update) || !transaction_amend_outcome(transaction, update);
        return;
    }
    if (update->spec)
        fill_in(transaction, row, update);
    if (update->kind == UPDATE_END)
        end(transaction, row, update);
    else if (update->kind == UPDATE_GIVE_BACK)
        give_back(transaction, row);
}

static void review_lost_runs(Transaction *transaction, const char *job)
{
    size_t count;
    JobRow **entries = transaction_find(transaction, job, &count);

    for (size_t i = 0; i < count; i++)
        transaction_review_lost_runs(transaction, entries[i]);
}

static void apply(Transaction *transaction, const GPtrArray *pending)
{
    const GPtrArray *updates = transaction->exchange->updates;

    for (unsigned i = 0; pending && i < pending->len; i++)
        transaction_make_deferred_calls(transaction, pending->pdata[i]);
    for (unsigned i = 0; i < updates->len; i++) {
        Update *update = updates->pdata[i];

        if (update->kind == UPDATE_ACTION)
            apply_action(transaction, update);
        else if (update->kind != UPDATE_DUE)
            apply_report(transaction, update);
    }
    for (unsigned i = 0; pending && i < pending->len; i++)
        review_lost_runs(transaction, pending->pdata[i]);

    /* Last, so that no slot is skipped for a run that has ended. */
    for (unsigned i = 0; i < updates->len; i++) {
        if (((const Update *)updates->pdata[i])->kind == UPDATE_DUE)
            apply_due(transaction, updates->pdata[i]);
    }
}

void session_decide(Session *session, Exchange *exchange, GPtrArray *pending)
{
    Transaction transaction;

    if (exchange->updates->len == 0 && (!pending || pending->len == 0)) {
        exchange->is_decided = true;
        return;
    }

    g_autofree char *names = names_to_lock(exchange, pending);
    transaction_begin(&transaction, session, exchange);
    transaction_load_jobs(&transaction, names);
    if (session_can_go_on(session))
        apply(&transaction, pending);
    exchange->is_decided = transaction_end_with_wakeups(&transaction);
}
