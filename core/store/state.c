/* Hands the calls of state.h to the store of a daemon on its own. */

#include "store/backend.h"

static void saved_job_free(gpointer data)
{
    SavedJob *job = data;

    g_free(job->name);
    g_bytes_unref(job->checkpoint.bytes);
    rota_record_free(job->last);
    g_free(job);
}

static void saved_run_free(gpointer data)
{
    SavedRun *run = data;

    rota_record_free(run->record);
    g_clear_pointer(&run->processes, g_array_unref);
    g_bytes_unref(run->output);
    g_free(run->cancelled);
    g_free(run);
}

Saved *saved_new(void)
{
    Saved *saved = g_new0(Saved, 1);

    saved->aged_to = ROTA_NEVER;
    saved->jobs = g_ptr_array_new_with_free_func(saved_job_free);
    saved->runs = g_ptr_array_new_with_free_func(saved_run_free);
    return saved;
}

void saved_free(Saved *saved)
{
    g_ptr_array_unref(saved->jobs);
    g_ptr_array_unref(saved->runs);
    g_free(saved);
}

Saved *store_take_saved(Store *store)
{
    return g_steal_pointer(&((LocalStore *)store)->saved);
}

int64_t store_new_run_id(Store *store)
{
    return ++((LocalStore *)store)->last_run_id;
}

static const LocalStoreKind *kind_of(const Store *store)
{
    return ((const LocalStore *)store)->kind;
}

void store_claim(Store *store, const Claim *claims, size_t count, ClaimedFunc func, gpointer data)
{
    kind_of(store)->claim(store, claims, count, func, data);
}

void store_park(Store *store, const RotaRecord *run, RotaInstant not_before)
{
    kind_of(store)->park(store, run, not_before);
}

void store_save_cancel(Store *store, const RotaRecord *run, const char *reason)
{
    kind_of(store)->save_cancel(store, run, reason);
}

void store_save_state(Store *store, const char *job, const JobState *state)
{
    kind_of(store)->save_state(store, job, state);
}

void store_save_checkpoint(Store *store, const char *job, const Checkpoint *checkpoint)
{
    kind_of(store)->save_checkpoint(store, job, checkpoint);
}

void store_sync(Store *store, SyncedFunc func, gpointer data)
{
    kind_of(store)->sync(store, func, data);
}

void store_set_limits(Store *store, const HistoryLimits *limits)
{
    kind_of(store)->set_limits(store, limits);
}
