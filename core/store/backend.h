/* What each kind of store provides, and the part that they all share. */

#pragma once

#include "config/config.h"
#include "store/folder-watch.h"
#include "store/folder.h"
#include "store/state.h"

/* Every store has all of these. Each does what store.h says of its namesake. */
typedef struct {
    void (*close)(Store *store);
    void (*read)(Store *store, const HistoryQuery *query, HistoryFunc func, gpointer data);
    void (*read_successes)(Store *store, const char *job, TimeRange range, SuccessesFunc func,
                           gpointer data);
    void (*save_late_output)(Store *store, const RotaRecord *run, GBytes *output, int64_t total);

    /* Something in the folder may have been deleted or replaced. It calls store_check_folder(). */
    void (*folder_changed)(Store *store);
} StoreKind;

/* The first member of each kind's own struct, which one g_free() releases after `close`. */
struct Store {
    const StoreKind *kind;
    const Cluster *cluster; /* NULL for a LocalStore */
    bool is_durable;
    uint64_t id;
    uint64_t home;
    bool is_staying;
    bool is_unread;
    RotaFunc when_read;
    gpointer when_read_data;
    char *trouble;

    /* store.c's own. */
    RotaScheduler *scheduler;
    Folder *folder; /* NULL for --state none, and so is its watch */
    FolderWatch *folder_watch;
    bool holds_folder;
    char *lost;
    RotaFunc watcher;
    gpointer watcher_data;
};

/* The store of a daemon on its own. */
typedef struct {
    Store base;

    Saved *saved; /* NULL once it is taken */
    int64_t last_run_id;
} LocalStore;

/* What postgres.so offers. `home` is as folder_lock_home(). */
typedef struct {
    UrlCheck check_url;
    Store *(*open)(const StoreSetup *setup, uint64_t home, RotaScheduler *scheduler,
                   GError **error);
} StoreModule;

/* With no folder it keeps nothing. */
Store *sqlite_store_open(const StoreSetup *setup, Folder *folder, RotaScheduler *scheduler,
                         RotaEvents *events, GError **error);

/* An id for a store that has none on disk. */
uint64_t store_id_of_host(void);

/* Says why history is not being kept, or with NULL that it is again. A change is logged. */
void store_set_trouble(Store *store, const char *trouble);

/* Locks the folder again if it has been replaced, and tells the store's watcher. */
void store_check_folder(Store *store);

/* Makes it so that store_lost() gives this reason. */
void store_lose(Store *store, const char *reason);

/* It is empty, and frees what is added to it. The caller owns it. */
GPtrArray *past_runs_new(void);

/* With no slots. The caller owns it. */
Successes *successes_new(void);
void successes_add(Successes *successes, RotaInstant slot, int64_t status);
void successes_free(Successes *successes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Successes, successes_free)
