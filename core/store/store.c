/* Opens the kind of store that is asked for, and does what all kinds share. */

#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/module.h"
#include "store/backend.h"

static void tell_watcher(Store *store)
{
    if (store->watcher)
        store->watcher(store->scheduler, store->watcher_data);
}

void store_lose(Store *store, const char *reason)
{
    if (store->lost)
        return;
    store->lost = g_strdup(reason);
    store->holds_folder = false;
    tell_watcher(store);
}

void store_check_folder(Store *store)
{
    g_autoptr(GError) error = NULL;

    if (!store->folder || store->lost)
        return;

    FolderHold hold = folder_hold(store->folder, &error);
    if (hold == FOLDER_TAKEN) {
        store_lose(store, error->message);
        return;
    }
    store->holds_folder = hold == FOLDER_HELD;
    folder_watch_renew(store->folder_watch, store->holds_folder);
    if (store->holds_folder)
        folder_set_clustered(store->folder, store->cluster != NULL);
    tell_watcher(store);
}

static void on_folder_changed(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Store *store = data;

    store->kind->folder_changed(store);
}

/* A cluster's node needs its folder only for the socket. */
static bool take_folder(const StoreSetup *setup, Folder *folder, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (folder_take(folder, &cause) == FOLDER_TAKEN)
        return rota_throw(error, ROTA_ERROR_FAILED, "%s", cause->message);
    if (cause && setup->cluster.url)
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "there is no live control: %s", cause->message);
    return true;
}

static Store *open_kind(const StoreSetup *setup, Folder *folder, RotaScheduler *scheduler,
                        RotaEvents *events, GError **error)
{
    if (!setup->cluster.url)
        return sqlite_store_open(setup, folder, scheduler, events, error);

    const StoreModule *module = rota_module_load("postgres", error);
    uint64_t home = folder ? folder_lock_home(folder, setup->boot) : 0;

    /* Without a folder, it is the supervisor by which a node knows its own earlier daemon. */
    if (!home && setup->page)
        home = setup->page->id;
    return module ? module->open(setup, home, scheduler, error) : NULL;
}

Store *store_open(const StoreSetup *setup, RotaScheduler *scheduler, RotaEvents *events,
                  GError **error)
{
    g_autoptr(Folder) folder = setup->folder ? folder_new(setup->folder) : NULL;

    if (folder && !take_folder(setup, folder, error))
        return NULL;

    Store *store = open_kind(setup, folder, scheduler, events, error);
    if (!store)
        return NULL;
    if (folder)
        store->folder_watch =
            folder_watch_new(folder_path(folder), scheduler, on_folder_changed, store);
    store->folder = g_steal_pointer(&folder);
    store->scheduler = scheduler;
    store_check_folder(store);
    return store;
}

void store_close(Store *store)
{
    g_clear_pointer(&store->folder_watch, folder_watch_free);
    store->kind->close(store);
    g_clear_pointer(&store->folder, folder_free);
    g_free(store->lost);
    g_free(store->trouble);
    g_free(store);
}

void store_stay(Store *store)
{
    store->is_staying = true;
}

void store_watch(Store *store, RotaFunc func, gpointer data)
{
    store->watcher = func;
    store->watcher_data = data;
}

bool store_is_unread(const Store *store)
{
    return store->is_unread;
}

void store_when_read(Store *store, RotaFunc func, gpointer data)
{
    store->when_read = func;
    store->when_read_data = data;
}

const char *store_lost(const Store *store)
{
    return store->lost;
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
    return store->is_durable;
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

void store_save_late_output(Store *store, const RotaRecord *run, GBytes *output, int64_t total)
{
    store->kind->save_late_output(store, run, output, total);
}

void store_read(Store *store, const HistoryQuery *query, HistoryFunc func, gpointer data)
{
    store->kind->read(store, query, func, data);
}

void store_read_successes(Store *store, const char *job, TimeRange range, SuccessesFunc func,
                          gpointer data)
{
    store->kind->read_successes(store, job, range, func, data);
}

Successes *successes_new(void)
{
    Successes *successes = g_new0(Successes, 1);

    successes->slots = g_array_new(FALSE, FALSE, sizeof(RotaInstant));
    successes->failed = g_array_new(FALSE, FALSE, sizeof(RotaInstant));
    successes->declined = g_array_new(FALSE, FALSE, sizeof(RotaInstant));
    return successes;
}

void successes_add(Successes *successes, RotaInstant slot, int64_t status)
{
    if (status == ROTA_STATUS_OK)
        g_array_append_val(successes->slots, slot);
    else if (status == ROTA_STATUS_SKIPPED || status == ROTA_STATUS_MISSED)
        g_array_append_val(successes->declined, slot);
    else
        g_array_append_val(successes->failed, slot);
}

void successes_free(Successes *successes)
{
    g_array_unref(successes->slots);
    g_array_unref(successes->failed);
    g_array_unref(successes->declined);
    g_free(successes);
}

static void past_run_free(gpointer data)
{
    PastRun *run = data;

    rota_record_free(run->record);
    g_bytes_unref(run->output);
    g_free(run);
}

GPtrArray *past_runs_new(void)
{
    return g_ptr_array_new_with_free_func(past_run_free);
}
