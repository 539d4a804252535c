/* Keeps what a job that is not in the file gets back if it returns. */

#include "jobs/local/local.h"

typedef struct {
    JobState state;
    Checkpoint checkpoint;
    RotaRecord *last;
    char *chain; /* only until the daemon has started */
} Retired;

static void free_retired(gpointer data)
{
    Retired *retired = data;

    checkpoint_clear(&retired->checkpoint);
    rota_record_free(retired->last);
    g_free(retired->chain);
    g_free(retired);
}

/* Takes the checkpoint, `last` and `chain`. */
static void keep(Local *local, const char *name, const JobState *state, Checkpoint *checkpoint,
                 RotaRecord *last, char *chain)
{
    Retired *retired = g_new(Retired, 1);

    *retired = (Retired){ *state, *checkpoint, last, chain };
    *checkpoint = (Checkpoint){ 0 };
    g_hash_table_insert(local->retired, g_strdup(name), retired);
}

void retired_init(Local *local)
{
    local->retired = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_retired);
    for (unsigned i = 0; i < local->saved->jobs->len; i++) {
        SavedJob *job = local->saved->jobs->pdata[i];

        keep(local, job->name, &job->state, &job->checkpoint, g_steal_pointer(&job->last),
             g_steal_pointer(&job->chain));
    }
}

void retired_wake(LocalJob *job)
{
    Job *base = &job->job.base;
    GHashTable *all = local_of(base)->retired;
    Retired *retired = g_hash_table_lookup(all, base->name);

    if (!retired)
        return;
    base->state = retired->state;
    base->checkpoint = retired->checkpoint;
    base->chain = chain_from_json(retired->chain);
    job->last = g_steal_pointer(&retired->last);
    retired->checkpoint = (Checkpoint){ 0 };
    g_hash_table_remove(all, base->name);
}

/* Nothing else of a job that has left is of use, and names may come and go without end. */
static bool is_worth_keeping(const JobState *state, const Checkpoint *checkpoint)
{
    return state->paused || checkpoint->bytes;
}

void retired_keep(LocalJob *job)
{
    Job *base = &job->job.base;

    if (is_worth_keeping(&base->state, &base->checkpoint))
        keep(local_of(base), base->name, &base->state, &base->checkpoint, NULL, NULL);
}

/* True if it can be forgotten. */
static gboolean retire(gpointer name, gpointer data, gpointer store)
{
    Retired *retired = data;

    if (!retired->state.retired) {
        retired->state.retired = true;
        store_save_state(store, name, &retired->state);
    }
    if (retired->chain)
        store_save_chain(store, name, NULL);
    g_clear_pointer(&retired->chain, g_free);
    return !is_worth_keeping(&retired->state, &retired->checkpoint);
}

void retired_settle(Local *local)
{
    g_hash_table_foreach_remove(local->retired, retire, local->jobs->setup.store);
}
