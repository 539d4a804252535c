/* Keeps what a job that is not in the file gets back if it returns. */

#include "jobs/solo.h"

typedef struct {
    JobState state;
    Checkpoint checkpoint;
    RotaRecord *last;
} Dormant;

static void free_dormant(gpointer data)
{
    Dormant *dormant = data;

    g_clear_pointer(&dormant->checkpoint.bytes, g_bytes_unref);
    rota_record_free(dormant->last);
    g_free(dormant);
}

/* Takes the checkpoint's bytes and `last`. */
static void keep(Solo *solo, const char *name, const JobState *state, Checkpoint *checkpoint,
                 RotaRecord *last)
{
    Dormant *dormant = g_new(Dormant, 1);

    *dormant = (Dormant){ *state, *checkpoint, last };
    checkpoint->bytes = NULL;
    g_hash_table_insert(solo->dormant, g_strdup(name), dormant);
}

void dormant_init(Solo *solo)
{
    solo->dormant = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_dormant);
    for (unsigned i = 0; i < solo->saved->jobs->len; i++) {
        SavedJob *job = solo->saved->jobs->pdata[i];

        solo->stamp = MAX(solo->stamp, MAX(job->state.started, job->state.succeeded));
        keep(solo, job->name, &job->state, &job->checkpoint, g_steal_pointer(&job->last));
    }
}

void dormant_wake(SoloJob *job)
{
    Account *account = &job->job.account;
    GHashTable *all = solo_of(account)->dormant;
    Dormant *dormant = g_hash_table_lookup(all, account->name);

    if (!dormant)
        return;
    account->state = dormant->state;
    account->checkpoint = dormant->checkpoint;
    job->last = g_steal_pointer(&dormant->last);
    dormant->checkpoint.bytes = NULL;
    g_hash_table_remove(all, account->name);
}

/* Nothing else of a job that has left is of use, and names may come and go without end. */
static bool is_worth_keeping(const JobState *state, const Checkpoint *checkpoint)
{
    return state->paused || checkpoint->bytes;
}

void dormant_keep(SoloJob *job)
{
    Account *account = &job->job.account;

    if (is_worth_keeping(&account->state, &account->checkpoint))
        keep(solo_of(account), account->name, &account->state, &account->checkpoint, NULL);
}

/* True if it can be forgotten. */
static gboolean retire(gpointer name, gpointer data, gpointer store)
{
    Dormant *dormant = data;

    if (!dormant->state.retired) {
        dormant->state.retired = true;
        store_save_state(store, name, &dormant->state);
    }
    return !is_worth_keeping(&dormant->state, &dormant->checkpoint);
}

void dormant_settle(Solo *solo)
{
    g_hash_table_foreach_remove(solo->dormant, retire, solo->jobs->setup.store);
}
