/* Applies the rules to a node's updates, in one transaction. */

#include "cluster/transaction.h"
#include "lib/base/error.h"

/* The jobs to lock. The exchange, or the list of pending jobs, owns each name. */
typedef struct {
    const Config *config;
    GHashTable *names;
} LockSet;

static void add_job(LockSet *set, const char *name)
{
    g_hash_table_add(set->names, (gpointer)name);
}

/* The job, and all that it reads when it is fired, acted on or tried again. */
static void add_leaders(LockSet *set, const char *name)
{
    const JobSpec *job = config_find_job(set->config, name, NULL);

    if (job)
        names_add_follower(set->names, job);
    if (job && job->chain.clock)
        add_job(set, job->chain.clock->name);
}

/* The job, and all that the end of its run may read or change. */
static void add_dependents(LockSet *set, const char *name, const JobSpec *fallback)
{
    const JobSpec *spec = config_find_job(set->config, name, NULL);

    add_job(set, name);
    if (!spec && !(spec = fallback))
        return;
    for (HandlerKind kind = 0; kind < HANDLER_KINDS; kind++) {
        for (size_t i = 0; i < spec->policy.handlers[kind].count; i++)
            add_job(set, spec->policy.handlers[kind].items[i]->name);
    }
    for (size_t i = 0; i < spec->followers.count; i++)
        names_add_follower(set->names, spec->followers.items[i]);
}

/* A job that tells its handlers only of changes keeps track of which of them have succeeded. */
static void add_failed_job(LockSet *set, const Values *values)
{
    const char *job = news_from_values(values).job;
    const JobSpec *spec = job ? config_find_job(set->config, job, NULL) : NULL;

    if (spec && spec->policy.notify == NOTIFY_CHANGE)
        add_job(set, spec->name);
}

static const char **names_to_lock(const Exchange *exchange, GStrv pending)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    LockSet set = { exchange->config, names };

    for (unsigned i = 0; i < exchange->updates->len; i++) {
        const Update *update = exchange->updates->pdata[i];

        if (update->kind == UPDATE_PROGRESS)
            add_job(&set, update->job);
        else
            add_dependents(&set, update->job, update->spec);
        if (update->kind == UPDATE_END)
            add_failed_job(&set, update->values);
        if (update->kind == UPDATE_DUE || update->kind == UPDATE_ACTION ||
            (update->kind == UPDATE_END && update->status != ROTA_STATUS_OK))
            add_leaders(&set, update->job);
    }
    for (char **name = pending; name && *name; name++) {
        add_dependents(&set, *name, NULL);
        add_leaders(&set, *name);
    }
    return names_in(names);
}

/* While files differ, a job's slots are those of the file that was read last. */
static void fire(Transaction *transaction, JobRow *job)
{
    bool was_behind = job->base.is_behind;

    if (job->is_foreign)
        return;
    if (job_follows_spec(&job->base))
        job_rewind(&job->base);
    else
        transaction_adopt(transaction, job, false);
    transaction_bound_waits(transaction, job);
    job_fire(&job->base);
    job->has_changed |= job->base.is_behind != was_behind;
}

static void apply_due(Transaction *transaction, const Update *update)
{
    size_t count;
    JobRow **jobs = rows_find_scopes(&transaction->rows, update->job, &count);

    for (size_t i = 0; i < count; i++) {
        transaction_review_lost_runs(transaction, jobs[i]);
        jobs[i]->is_share |= update->is_share;
        if (jobs[i]->is_own)
            fire(transaction, jobs[i]);
    }

    /* A database that was restored from a backup may lack the job, so the file is adopted again. */
    if (count == 0 && config_find_job(transaction->exchange->config, update->job, NULL))
        g_clear_pointer(&transaction->session->adopted, config_unref);
}

/* A job that is catching up gets its next run with the end of the last, on the same node. One with
 * leaders would need their locks. */
static void catch_up(Transaction *transaction, const Update *end)
{
    JobRow *job = rows_find_job(&transaction->rows, end->job, "");

    if (!job || !job->is_own || !job->base.is_behind || job->base.runs.length > 0 ||
        job->base.spec->when.after.count > 0 || transaction->exchange->is_stopping)
        return;
    job->is_share = true;
    fire(transaction, job);
}

static bool act(Transaction *transaction, Job *job, Update *update, ActionResult *result)
{
    RotaInstant slot = update->asked.slot;
    g_autoptr(GArray) lookups = slot ? rounds_list_lookups(job, slot) : NULL;
    g_autoptr(GPtrArray) history = slot ? transaction_recall(transaction, lookups) : NULL;

    return job_act(job, &update->asked, history, result, &update->refusal);
}

/* For a trigger or a backfill. Of the runs of a job for all nodes, the answer names one that is not
 * skipped, if there is one. */
static void apply_request(Transaction *transaction, Update *update)
{
    g_autoptr(GSList) jobs = transaction_find_live(transaction, update->job, "");
    ActionResult result;

    g_clear_pointer(&update->runs, g_array_unref);
    update->runs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    for (const GSList *each = jobs; each && act(transaction, each->data, update, &result);
         each = each->next) {
        if (each == jobs || update->result.outcome == REQUEST_SKIPPED)
            update->result = result;
        if (result.outcome != REQUEST_SKIPPED)
            g_array_append_val(update->runs, result.run);
    }
    update->result.runs = update->runs;
    if (!jobs)
        rota_error_set(&update->refusal, ROTA_ERROR_FAILED, "no node that may run this job is up");
}

static void apply_keyed_request(Transaction *transaction, Update *update)
{
    JobRow *job = rows_find_job(&transaction->rows, update->job, "");

    if (job && repeat_answer(&job->base, &update->asked, &update->result, &update->refusal))
        return;
    apply_request(transaction, update);
    if (job)
        repeat_remember(&job->base, &update->asked, &update->result);
}

/* ROTA_ERROR_NOT_FOUND tells the watcher that this node has no use for it. */
static void apply_for_watcher(Transaction *transaction, Update *update)
{
    const Session *session = transaction->session;
    const JobSpec *spec = config_find_job(transaction->exchange->config, update->job, NULL);
    JobRow *job = rows_find_job(&transaction->rows, update->job,
                                spec && spec->policy.nodes.all ? session->node.name : "");

    if (!spec || !session_may_run(session, spec))
        rota_error_set(&update->refusal, ROTA_ERROR_NOT_FOUND, "this node does not run the job");
    else if (!job || job->base.state.retired)
        rota_error_set(&update->refusal, ROTA_ERROR_FAILED, "the job is not in force yet");
    else
        update->result = events_act(&job->base, &update->asked);
}

static bool refuse_backfill(const Transaction *transaction, Update *update)
{
    const JobSpec *job = config_find_job(transaction->exchange->config, update->job, NULL);

    if (update->asked.action != ACTION_BACKFILL || !job || !job->policy.nodes.all)
        return false;
    rota_error_set(&update->refusal, ROTA_ERROR_INVALID,
                   "job \"%s\" runs on all nodes, which cannot be kept in step through a backfill; "
                   "use `rota trigger --due` for each slot",
                   job->name);
    return true;
}

/* A node with other options would find the checkpoint gone, or take it for one of its own. */
static bool refuse_checkpoint_change(const Transaction *transaction, Update *update)
{
    bool is_change = update->asked.action == ACTION_KEEP_CHECKPOINT ||
                     update->asked.action == ACTION_CLEAR_CHECKPOINT;

    if (!is_change || !transaction->differing_node)
        return false;
    rota_error_set(&update->refusal, ROTA_ERROR_FAILED,
                   "nothing was done; node %s has another file, and could "
                   "repeat the job's work; give every node the same file first",
                   transaction->differing_node);
    return true;
}

/* How many of the job's runs are on other nodes that would not hear of a cancel now. `only` is
 * as ActionRequest.run. */
static unsigned count_unreachable(const Session *session, const JobRow *job, int64_t only)
{
    unsigned count = 0;

    for (const GList *link = job->base.runs.head; link; link = link->next) {
        const RunRow *row = link->data;
        int64_t incarnation = !only || row->base.record.id == only ? row->incarnation : 0;

        count += incarnation && incarnation != session->node.incarnation &&
                 !db_is_reachable(session->db, incarnation);
    }
    return count;
}

/* A job with `nodes: all` has a row for each node, and gives one answer for all of them. */
static void add_result(ActionResult *total, const ActionResult *result)
{
    total->cancelled += result->cancelled;
    total->changed |= result->changed;
    total->is_paused = result->is_paused;
    total->due = result->due;
    total->backfill = MAX(total->backfill, result->backfill);
    total->run = MAX(total->run, result->run);
}

static void apply_action(Transaction *transaction, Update *update)
{
    size_t count;
    JobRow **jobs = rows_find_scopes(&transaction->rows, update->job, &count);

    checkpoint_clear(&update->result.cursor);
    update->result = (ActionResult){ 0 };
    g_clear_error(&update->refusal);
    if (update->asked.action >= ACTION_FIRE) {
        apply_for_watcher(transaction, update);
        return;
    }
    if (refuse_checkpoint_change(transaction, update) || refuse_backfill(transaction, update))
        return;
    if (update->asked.key) {
        apply_keyed_request(transaction, update);
        return;
    }
    if (update->asked.action == ACTION_TRIGGER || update->asked.action == ACTION_BACKFILL) {
        apply_request(transaction, update);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        ActionResult result = { 0 };

        act(transaction, &jobs[i]->base, update, &result);
        add_result(&update->result, &result);
        if (update->asked.action == ACTION_CANCEL) {
            update->result.unreachable +=
                count_unreachable(transaction->session, jobs[i], update->asked.run);
            transaction_end_lost_runs(transaction, jobs[i]);
        }
    }
}

static void replace_values(RunRow *row, Values **stored, Values *values)
{
    row->has_new_values |= g_strcmp0(values_json(*stored), values_json(values)) != 0;
    values_unref(*stored);
    *stored = values_ref(values);
}

/* Gives the row what only the run's own node knows. */
static void apply_progress(Transaction *transaction, RunRow *row, const Update *update)
{
    Run *run = &row->base;

    run->spec = update->spec;
    run->record.started = update->started;
    run->has_printed = update->has_printed;
    run->record.cpu = update->cpu;
    run->record.peak_memory = update->peak_memory;
    replace_values(row, &run->record.values, update->values);
    replace_values(row, &run->record.results, update->results);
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
        checkpoint_save(run, update->checkpoint, update->checkpoint_results);
}

static void apply_give_back(RunRow *row)
{
    Run *run = &row->base;

    run_row_assign(row, 0, 0, NULL);
    row->is_lost = false;
    row->held_until = 0;
    row->has_changed = true;
    run->record.started = ROTA_NEVER;
    run->phase = PHASE_WAITING;
    if (run->verdict != ROTA_STATUS_RUNNING)
        run_end(run, run->verdict, run->reason, NULL);
}

/* Of a run that an earlier daemon left, only the database has the output. */
static void apply_end(Transaction *transaction, RunRow *row, const Update *update)
{
    g_autoptr(GBytes) saved =
        update->spec ? NULL : db_read_output(transaction->session->db, update->run);

    row->is_lost = false;
    continuation_copy(&row->base.continuation, &update->continuation);
    row->base.record.finished = update->finished != ROTA_NEVER
                                    ? update->finished
                                    : transaction_last_alive(transaction, row);
    run_end(&row->base, update->status, update->message,
            update->spec ? update->progress.output : saved);
}

/* Whether it tells of a run that came to an end of its own, whatever became of the lease. */
static bool has_outlived_lease(const Update *update)
{
    return update->kind == UPDATE_END && update->outlives_lease &&
           update->status != ROTA_STATUS_INTERRUPTED && update->status != ROTA_STATUS_DEFERRED;
}

/* The fence gives a run one writer: the node that took it last, until the run has ended. */
static void apply_to_run(Transaction *transaction, Update *update)
{
    RunRow *row = rows_find_run(&transaction->rows, update->run);

    update->is_refused = !row || row->fence != update->fence;
    if (update->is_refused) {
        update->is_refused =
            !has_outlived_lease(update) || !transaction_amend_outcome(transaction, update);
        return;
    }
    if (update->spec)
        apply_progress(transaction, row, update);
    if (update->kind == UPDATE_END)
        apply_end(transaction, row, update);
    else if (update->kind == UPDATE_GIVE_BACK)
        apply_give_back(row);
}

static void review_lost_runs(Transaction *transaction, const char *job)
{
    size_t count;
    JobRow **jobs = rows_find_scopes(&transaction->rows, job, &count);

    for (size_t i = 0; i < count; i++)
        transaction_review_lost_runs(transaction, jobs[i]);
}

static void apply(Transaction *transaction, GStrv pending)
{
    const GPtrArray *updates = transaction->exchange->updates;

    for (char **name = pending; name && *name; name++)
        transaction_make_deferred_calls(transaction, *name);
    for (unsigned i = 0; i < updates->len; i++) {
        Update *update = updates->pdata[i];

        if (update->kind == UPDATE_ACTION)
            apply_action(transaction, update);
        else if (update->kind != UPDATE_DUE)
            apply_to_run(transaction, update);
    }
    for (char **name = pending; name && *name; name++)
        review_lost_runs(transaction, *name);

    /* Last, so that no slot is skipped for a run that has ended. */
    for (unsigned i = 0; i < updates->len; i++) {
        const Update *update = updates->pdata[i];

        if (update->kind == UPDATE_DUE)
            apply_due(transaction, update);
        else if (update->kind == UPDATE_END)
            catch_up(transaction, update);
    }
    transaction_take_share(transaction);
}

void session_apply_updates(Session *session, Exchange *exchange, GStrv pending)
{
    Transaction transaction;

    if (exchange->updates->len == 0 && (!pending || !*pending)) {
        exchange->is_applied = true;
        return;
    }

    g_autofree const char **names = names_to_lock(exchange, pending);
    transaction_begin(&transaction, session, exchange);
    transaction_load(&transaction, &(JobSelection){ .names = names });
    if (session_can_go_on(session))
        apply(&transaction, pending);
    exchange->is_applied = transaction_end_with_wakeups(&transaction);
}
