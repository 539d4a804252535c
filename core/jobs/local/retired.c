/* Keeps what a job that is not in the file gets back if it returns. */

#include "jobs/local/local.h"

void retired_init(Local *local)
{
    size_t count;
    g_autofree SavedJob **jobs = (SavedJob **)g_ptr_array_steal(local->saved->jobs, &count);

    local->retired =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)saved_job_free);
    for (size_t i = 0; i < count; i++)
        g_hash_table_replace(local->retired, jobs[i]->name, jobs[i]);
}

void retired_wake(LocalJob *job)
{
    Job *base = &job->job.base;
    GHashTable *all = local_of(base)->retired;
    SavedJob *retired = g_hash_table_lookup(all, base->name);

    if (!retired)
        return;
    base->state = retired->state;
    base->chain = chain_from_json(retired->chain);
    job->last = g_steal_pointer(&retired->last);
    checkpoint_copy(&base->checkpoint, &retired->checkpoint);
    checkpoint_copy(&job->cursor, &retired->cursor);
    g_hash_table_remove(all, base->name);
}

/* Nothing else of a job that has left is of use, and names may come and go without end. */
static bool is_worth_keeping(const SavedJob *job)
{
    return job->state.paused || job->checkpoint.bytes || job->cursor.bytes;
}

void retired_keep(LocalJob *job)
{
    Job *base = &job->job.base;
    SavedJob *retired = g_new(SavedJob, 1);

    *retired = (SavedJob){ .name = g_strdup(base->name), .state = base->state };
    checkpoint_copy(&retired->checkpoint, &base->checkpoint);
    checkpoint_copy(&retired->cursor, &job->cursor);
    if (is_worth_keeping(retired))
        g_hash_table_replace(local_of(base)->retired, retired->name, retired);
    else
        saved_job_free(retired);
}

/* True if it can be forgotten. */
static gboolean retire(gpointer name, gpointer data, gpointer store)
{
    SavedJob *retired = data;

    if (!retired->state.retired) {
        retired->state.retired = true;
        store_save_state(store, name, &retired->state);
    }
    if (retired->chain)
        store_save_chain(store, name, NULL);
    g_clear_pointer(&retired->chain, g_free);
    return !is_worth_keeping(retired);
}

void retired_settle(Local *local)
{
    g_hash_table_foreach_remove(local->retired, retire, local->jobs->setup.store);
}
