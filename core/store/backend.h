/* What each kind of store provides, and the part that they all share. */

#pragma once

#include "config/url-check.h"
#include "store/folder-watch.h"
#include "store/folder.h"
#include "store/store.h"

/* Each function does what store.h says of its namesake. A kind with no use for a write leaves it
 * NULL. */
typedef struct {
    bool is_durable;
    const Cluster *cluster;
    void (*close)(Store *store);
    void (*claim)(Store *store, const Claim *claims, size_t count, ClaimedFunc func, gpointer data);
    void (*read)(Store *store, const HistoryQuery *query, HistoryFunc func, gpointer data);

    void (*hear)(Store *store, const RotaEvent *event);
    void (*park)(Store *store, const RotaRecord *run, RotaInstant not_before);
    void (*save_cancel)(Store *store, const RotaRecord *run, const char *reason);
    void (*save_state)(Store *store, const char *job, const JobState *state);
    void (*save_checkpoint)(Store *store, const char *job, const Checkpoint *checkpoint);
    void (*sync)(Store *store, SyncedFunc func, gpointer data);
    void (*save_late_output)(Store *store, const RotaRecord *run, GBytes *output, int64_t total);
    void (*set_limits)(Store *store, const HistoryLimits *limits);

    /* Something in the folder may have been deleted or replaced. */
    void (*check_files)(Store *store);
} StoreKind;

/* The first member of each kind's own struct, which one g_free() releases after `close`. */
struct Store {
    const StoreKind *kind;
    RotaEvents *events;
    Saved *saved; /* NULL once it is taken */
    uint64_t id;
    uint64_t home;
    int64_t last_run_id;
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

/* What postgres.so offers. `home` is as folder_lock_home(). */
typedef struct {
    UrlCheck check_url;
    Store *(*open)(const StoreSetup *setup, uint64_t home, RotaScheduler *scheduler,
                   GError **error);
} StoreModule;

Store *none_store_open(void);
Store *sqlite_store_open(const StoreSetup *setup, Folder *folder, RotaScheduler *scheduler,
                         GError **error);

/* An id for a store that has none on disk. */
uint64_t store_id_of_host(void);

/* Says why history is not being kept, or with NULL that it is again. A change is logged. */
void store_set_trouble(Store *store, const char *trouble);

/* Makes sure of the folder, and tells the store's watcher. */
void store_check_folder(Store *store);

/* Makes it so that store_lost() gives this reason. */
void store_lose(Store *store, const char *reason);

/* Both are empty, and free what is added to them. The caller owns the result. */
Saved *saved_new(void);
GPtrArray *past_runs_new(void);
