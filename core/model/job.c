/* Makes and frees jobs and their runs. */

#include "model/job.h"

void checkpoint_copy(Checkpoint *to, const Checkpoint *from)
{
    Checkpoint old = *to;

    *to = *from;
    if (to->bytes)
        g_bytes_ref(to->bytes);
    values_ref(to->results);
    checkpoint_clear(&old);
}

void checkpoint_clear(Checkpoint *checkpoint)
{
    g_clear_pointer(&checkpoint->bytes, g_bytes_unref);
    g_clear_pointer(&checkpoint->results, values_unref);
}

void continuation_copy(Continuation *to, const Continuation *from)
{
    g_autoptr(GBytes) old = to->checkpoint;

    *to = *from;
    if (to->checkpoint)
        g_bytes_ref(to->checkpoint);
}

void job_init(Job *job, RuleContext *context, const char *name)
{
    *job = (Job){
        .context = context,
        .name = g_strdup(name),
        .state.retired = true,
        .startup = ROTA_NEVER,
    };
}

void job_clear(Job *job)
{
    checkpoint_clear(&job->checkpoint);
    g_clear_pointer(&job->notices, g_hash_table_unref);
    rota_record_free(job->skipped);
    chain_free(job->chain);
    g_free(job->name);
}

ChainState *job_chain(Job *job)
{
    if (!job->chain)
        job->chain = chain_new();
    return job->chain;
}

unsigned job_count_notices(const Job *handler, const char *job)
{
    return handler->notices ? GPOINTER_TO_UINT(g_hash_table_lookup(handler->notices, job)) : 0;
}

static void add_notices(Job *handler, const char *job, int change)
{
    int count = (int)job_count_notices(handler, job) + change;

    if (!handler->notices)
        handler->notices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (count > 0)
        g_hash_table_insert(handler->notices, g_strdup(job), GINT_TO_POINTER(count));
    else
        g_hash_table_remove(handler->notices, job);
}

void run_init(Run *run, Job *job, const RotaRecord *record, Run *previous)
{
    *run = (Run){
        .job = job,
        .link.data = run,
        .record = *record,
        .phase = PHASE_DELAYED,
        .verdict = ROTA_STATUS_RUNNING,
    };
    run->record.job = job->name;
    run->record.message = NULL;
    values_ref(record->values);
    values_ref(record->results);
    if (record_about(record))
        add_notices(job, record_about(record), 1);
    g_queue_insert_after_link(&job->runs, previous ? &previous->link : job->runs.tail, &run->link);
}

void run_clear(Run *run)
{
    g_queue_unlink(&run->job->runs, &run->link);
    if (record_about(&run->record))
        add_notices(run->job, record_about(&run->record), -1);
    values_unref(run->record.values);
    values_unref(run->record.results);
    checkpoint_clear(&run->first_checkpoint);
    g_clear_pointer(&run->continuation.checkpoint, g_bytes_unref);
    checkpoint_clear(&run->checkpoint);
    g_free(run->reason);
}

void run_condemn(Run *run, RotaStatus verdict, const char *reason)
{
    if (run->verdict != ROTA_STATUS_RUNNING && verdict != ROTA_STATUS_CANCELLED)
        return;
    run->verdict = verdict;
    g_free(run->reason);
    run->reason = g_strdup(reason);
}

static bool gives_way(const Run *run)
{
    return run_is_waiting(run) && record_gives_way(&run->record);
}

bool run_has_its_turn(const Run *run)
{
    if (run->awaits_others || !run->takes_turn)
        return !run->awaits_others;
    for (const GList *link = run->link.prev; link; link = link->prev) {
        if (gives_way(run) || !gives_way(link->data))
            return false;
    }
    for (const GList *link = run->link.next; link && gives_way(run); link = link->next) {
        if (!gives_way(link->data))
            return false;
    }
    return true;
}

ActionRequest action_request_copy(const ActionRequest *request)
{
    values_ref(request->values);
    if (request->ranges)
        g_array_ref(request->ranges);

    ActionRequest copy = *request;
    copy.key = g_strdup(request->key);
    copy.reason = g_strdup(request->reason);
    copy.cursor = (Checkpoint){ 0 };
    checkpoint_copy(&copy.cursor, &request->cursor);
    return copy;
}

void action_request_clear(ActionRequest *request)
{
    g_clear_pointer(&request->values, values_unref);
    g_clear_pointer(&request->ranges, g_array_unref);
    g_free((char *)g_steal_pointer(&request->key));
    g_free((char *)g_steal_pointer(&request->reason));
    checkpoint_clear(&request->cursor);
}

unsigned job_count_backlog(const Job *job, bool with_held)
{
    unsigned count = job->chain && job->chain->needs_review;

    for (const GList *link = job->runs.head; link; link = link->next) {
        const Run *run = link->data;

        count += record_is_backlog(&run->record) &&
                 (with_held || !run_is_waiting(run) || !job_state_holds(&job->state, &run->record));
    }
    return count;
}
