/* The store that keeps nothing, for --state none. */

#include "lib/base/error.h"
#include "store/backend.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void close_store(Store *store)
{
    g_clear_pointer(&((LocalStore *)store)->saved, saved_free);
}

static void refuse_to_read(Store *store, const HistoryQuery *query, HistoryFunc func, gpointer data)
{
    g_autoptr(GError) error = NULL;

    rota_error_set(&error, ROTA_ERROR_FAILED, "with --state none, no history is kept");
    func(NULL, error, data);
}

static void claim(Store *store, const Claim *claims, size_t count, ClaimedFunc func, gpointer data)
{
    func(data);
}

static void sync_all(Store *store, SyncedFunc func, gpointer data)
{
    func(NULL, data);
}

static void save_late_output(Store *store, const RotaRecord *run, GBytes *output, int64_t total)
{
}
static void park(Store *store, const RotaRecord *run, RotaInstant not_before)
{
}
static void save_cancel(Store *store, const RotaRecord *run, const char *reason)
{
}
static void save_state(Store *store, const char *job, const JobState *state)
{
}
static void save_checkpoint(Store *store, const char *job, const Checkpoint *checkpoint)
{
}
static void set_limits(Store *store, const HistoryLimits *limits)
{
}

static const StoreKind kind = { close_store, refuse_to_read, save_late_output, store_check_folder };

static const LocalStoreKind local_kind = {
    claim, park, save_cancel, save_state, save_checkpoint, sync_all, set_limits,
};

Store *none_store_open(void)
{
    LocalStore *store = g_new(LocalStore, 1);

    *store = (LocalStore){ { &kind, .id = store_id_of_host() }, &local_kind, .saved = saved_new() };

    /* It goes into the tags of runs, which another such daemon on this host must not share. */
    store->base.home = (uint64_t)g_random_int() << 32 | g_random_int();
    return &store->base;
}
