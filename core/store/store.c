/* Hands each call to the kind of store that was opened. */

#include "base/digest.h"
#include "base/log.h"
#include "base/module.h"
#include "store/backend.h"
#include "store/folder.h"

static void hear(const RotaEvent *event, gpointer data)
{
    Store *store = data;

    if (store->kind->hear)
        store->kind->hear(store, event);
}

static Store *open_kind(const StoreSetup *setup, RotaScheduler *scheduler, GError **error)
{
    if (!setup->cluster.url)
        return setup->folder ? sqlite_store_open(setup, scheduler, error) : none_store_open();

    const StoreModule *module = rota_module_load("postgres", error);
    return module ? module->open(setup, scheduler, error) : NULL;
}

Store *store_open(const StoreSetup *setup, RotaScheduler *scheduler, RotaEvents *events,
                  GError **error)
{
    Store *store = open_kind(setup, scheduler, error);

    if (!store)
        return NULL;
    if (store->holds_folder)
        folder_mark_clustered(setup->folder, setup->cluster.url != NULL);
    store->events = events;
    rota_events_listen(events, hear, store);
    return store;
}

void store_close(Store *store)
{
    rota_events_unlisten(store->events, hear, store);
    if (store->kind->close)
        store->kind->close(store);
    g_clear_pointer(&store->saved, saved_free);
    g_free(store->trouble);
    g_free(store);
}

Saved *store_take_saved(Store *store)
{
    return g_steal_pointer(&store->saved);
}

uint64_t store_id(const Store *store)
{
    return store->id;
}

uint64_t store_home(const Store *store)
{
    return store->home;
}

uint64_t store_id_of_host(void)
{
    return rota_digest_text(ROTA_DIGEST_START, g_get_host_name());
}

bool store_is_durable(const Store *store)
{
    return store->kind->is_durable;
}

bool store_holds_folder(const Store *store)
{
    return store->holds_folder;
}

const char *store_trouble(const Store *store)
{
    return store->trouble;
}

void store_set_trouble(Store *store, const char *trouble)
{
    if (g_strcmp0(store->trouble, trouble) == 0)
        return;
    g_free(store->trouble);
    store->trouble = g_strdup(trouble);
    if (trouble)
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "history is not being kept: %s", trouble);
    else
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "history is being kept again");
}

void store_set_limits(Store *store, const HistoryLimits *limits)
{
    if (store->kind->set_limits)
        store->kind->set_limits(store, limits);
}

int64_t store_new_run_id(Store *store)
{
    return ++store->last_run_id;
}

void store_claim(Store *store, const Claim *claims, size_t count, ClaimedFunc func, gpointer data)
{
    store->kind->claim(store, claims, count, func, data);
}

void store_park(Store *store, const RotaRecord *run, RotaInstant not_before)
{
    if (store->kind->park)
        store->kind->park(store, run, not_before);
}

void store_save_cancel(Store *store, const RotaRecord *run, const char *reason)
{
    if (store->kind->save_cancel)
        store->kind->save_cancel(store, run, reason);
}

void store_save_state(Store *store, const char *job, const JobState *state)
{
    if (store->kind->save_state)
        store->kind->save_state(store, job, state);
}

void store_save_checkpoint(Store *store, const char *job, const Checkpoint *checkpoint)
{
    if (store->kind->save_checkpoint)
        store->kind->save_checkpoint(store, job, checkpoint);
}

void store_sync(Store *store, SyncedFunc func, gpointer data)
{
    if (store->kind->sync)
        store->kind->sync(store, func, data);
    else
        func(NULL, data);
}

void store_save_late_output(Store *store, const RotaRecord *run, GBytes *output, int64_t total)
{
    if (store->kind->save_late_output)
        store->kind->save_late_output(store, run, output, total);
}

void store_read(Store *store, const HistoryQuery *query, HistoryFunc func, gpointer data)
{
    store->kind->read(store, query, func, data);
}
