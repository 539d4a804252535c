/* The jobs' state and open runs, as a daemon on its own keeps them for the next one.
 *
 * These are not for a cluster's store. As in store.h, they are called on the scheduler's thread, do
 * not block, and copy their arguments. A claim is committed before it is answered. All other writes
 * are on disk within a second, in order, and those made in one step or callback land together. */

#pragma once

#include "store/processes.h"
#include "store/store.h"

typedef struct {
    char *name;
    JobState state;
    Checkpoint checkpoint;
    Checkpoint cursor; /* its watcher's */
    char *chain;       /* as chain_to_json() gives it */
    RotaRecord *last;  /* its newest run that has ended, skipped ones aside; NULL for none */
} SavedJob;

/* A run that the last daemon did not see to its end. It stays in the store until it has ENDED. */
typedef struct {
    RotaRecord *record;     /* unless it is parked, `finished` is when it was last known alive */
    bool parked;            /* it is known not to have started; otherwise it may have */
    RotaInstant not_before; /* for a parked one */
    RotaInstant last_alive; /* likewise: when its daemon was last known to be */
    GArray *
        processes; /* of SavedProcess; NULL if it is parked, and empty if it is from another home */
    GBytes *output;        /* as last CAPTURED; NULL for none */
    char *cancelled;       /* why, if it was; otherwise NULL */
    Checkpoint checkpoint; /* its own */
} SavedRun;

typedef struct {
    GPtrArray *jobs; /* of SavedJob */
    GPtrArray *runs; /* of SavedRun, by id */
    GArray *keys;    /* of UsedKey, oldest first */

    /* For the store itself. */
    uint64_t store_id;
    int64_t last_run_id;
    RotaInstant aged_to; /* ROTA_NEVER if it is not known */
} Saved;

/* What was stored at opening. It can be taken once, after it has been read. The caller owns it. */
Saved *store_take_saved(Store *store);

/* With no jobs and no runs. */
Saved *saved_new(void);
void saved_free(Saved *saved);
void saved_job_free(SavedJob *job);

void store_set_limits(Store *store, const HistoryLimits *limits);

/* An id above that of every run that was ever claimed or recorded here. */
int64_t store_new_run_id(Store *store);

/* Makes new ids higher than this one too. */
void store_reserve_run_id(Store *store, int64_t id);

/* The right to start a run, together with its job's state once that is so. */
typedef struct {
    const RotaRecord *run;
    const JobState *state;
} Claim;

typedef void (*ClaimedFunc)(gpointer data);

/* Commits claims in one transaction, then calls `func`: perhaps before it returns, and even if the
 * commit failed, for jobs go on without their store. Calls are answered in order.
 *
 * Claims whose cause is the schedule or catching up may overtake history that is not yet written,
 * but for missed slots. Any other is committed with all that came before it. A parked run is
 * claimed under the id that it has. */
void store_claim(Store *store, const Claim *claims, size_t count, ClaimedFunc func, gpointer data);

/* Keeps a run that has not started, claimed or not, for a later daemon to start. */
void store_park(Store *store, const RotaRecord *run, RotaInstant not_before);

/* Records that a run was cancelled but has yet to end, so that no later daemon tries it again. */
void store_save_cancel(Store *store, const RotaRecord *run, const char *reason);

void store_save_state(Store *store, const char *job, const JobState *state);

/* `chain` is as chain_to_json() gives it. */
void store_save_chain(Store *store, const char *job, const char *chain);

/* One with no bytes discards the job's checkpoint. */
void store_save_checkpoint(Store *store, const char *job, const Checkpoint *checkpoint);

/* The checkpoint of its watcher, which has bytes. */
void store_save_cursor(Store *store, const char *job, const Checkpoint *cursor);

/* As store_save_checkpoint(), for the run's own. It stays until the run has ended. */
void store_save_run_checkpoint(Store *store, const RotaRecord *run, const Checkpoint *checkpoint);

/* Keeps it for `history.age`. */
void store_save_key(Store *store, const UsedKey *key);

/* `trouble` is NULL if all is on disk, and otherwise as store_trouble(). */
typedef void (*SyncedFunc)(const char *trouble, gpointer data);

/* Calls `func` when all that was written before this call is on disk, or cannot be put there:
 * perhaps before it returns, and before any later claim is answered. */
void store_sync(Store *store, SyncedFunc func, gpointer data);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Saved, saved_free)
