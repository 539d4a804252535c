/* What every kind of store has: an identity, the state folder, and the history of runs.
 *
 * The jobs' state is another interface: store/state.h for a daemon on its own, cluster/protocol.h
 * for a cluster. Everything here, callbacks included, happens on the scheduler's thread, and only
 * opening and closing block. Arguments are copied. */

#pragma once

#include "config/config.h"
#include "model/events.h"
#include "model/job.h"
#include "supervisor/protocol.h"

typedef struct Store Store;

/* What a store offers when several daemons share it. */
typedef struct Cluster Cluster;

typedef struct {
    const char *folder; /* made if it is missing; NULL for the store that keeps nothing */
    uint64_t boot;      /* tells this boot of the machine or container from the others */
    HistoryLimits limits;

    /* With a URL, the store is that database, and the folder holds only the socket. */
    ClusterSpec cluster;
    const char *node;
    const char *const *labels; /* ends with NULL */
    SharedPage *page;          /* the supervisor's, which is told of the lease; may be NULL */
} StoreSetup;

/* Opens a store. SQLite takes its history from `events`. The caller owns it. It fails if
 * another daemon has the folder, or a newer rota wrote it. A folder or database that is unwritable
 * or damaged is no failure: the store then has trouble. */
Store *store_open(const StoreSetup *setup, RotaScheduler *scheduler, RotaEvents *events,
                  GError **error);

/* Writes all that is pending and frees the store. No callback comes afterwards. */
void store_close(Store *store);

/* Tells that another daemon is about to take this one's place, so that closing does not take a node
 * out of its cluster. */
void store_stay(Store *store);

/* Has `func` called when the folder may have been made anew, and when the store is lost. It is
 * never called from within a function of this header. */
void store_watch(Store *store, RotaFunc func, gpointer data);

/* Whether the jobs' state is there but cannot be read, so that nothing may start. The store's
 * trouble says why, and it keeps trying. */
bool store_is_unread(const Store *store);

/* Has `func` called when that is over. NULL withdraws it. */
void store_when_read(Store *store, RotaFunc func, gpointer data);

/* Why this daemon has to stop: another has taken its folder or its database. Otherwise NULL. */
const char *store_lost(const Store *store);

/* The same at every opening, and different from other machines' stores. */
uint64_t store_id(const Store *store);

/* Tells the state folder from its copies, and this boot from others: a daemon takes for leftovers
 * only processes that were started from its own home. One that keeps nothing has a random one. */
uint64_t store_home(const Store *store);

/* Whether the store is meant to outlive the process. */
bool store_is_durable(const Store *store);

/* Whether this daemon has locked its state folder, and so may put its socket there. A store that
 * could not at first keeps trying. */
bool store_holds_folder(const Store *store);

/* Why history is not being kept just now, or a cluster's node starts nothing; NULL if all is well.
 * The store logs each change. */
const char *store_trouble(const Store *store);

/* Replaces the output of a run that has ENDED, unless it has left the history since. `total` is how
 * many bytes it has printed in all. */
void store_save_late_output(Store *store, const RotaRecord *run, GBytes *output, int64_t total);

/* Which runs to read. A run that waits to start is not yet history. */
typedef struct {
    const char *job;         /* NULL for every job */
    int64_t run;             /* 0 for every run */
    int64_t before;          /* only runs whose id is below it; 0 for all */
    RotaInstant since;       /* none that had finished before then; 0 for all */
    RotaInstant from;        /* none that was due before then; 0 for all */
    RotaInstant until;       /* none that was due after then; 0 for all */
    RotaInstant ready_until; /* none that became ready after then; 0 for all */
    unsigned statuses;       /* a bit for each RotaStatus that is wanted; 0 for all */
    int64_t limit;           /* the newest so many; at least 1 */
    bool only_started;
    bool with_output;

    /* Only the run of `job` that a Lookup from `from` to `until` finds. It is not for a cluster. */
    bool is_lookup;
} HistoryQuery;

static inline HistoryQuery history_query_for(const Lookup *lookup)
{
    return (HistoryQuery){ lookup->job, .from = lookup->due.first, .until = lookup->due.last,
                           .limit = 1, .is_lookup = true };
}

typedef struct {
    RotaRecord *record;
    GBytes *output; /* NULL if there is none, or it was not asked for */
} PastRun;

/* Exactly one of `runs` (of PastRun, newest first) and `error` is set, for the call alone. */
typedef void (*HistoryFunc)(GPtrArray *runs, const GError *error, gpointer data);

/* Reads the history, with all that was written before this call unless the store has trouble, then
 * calls `func`: perhaps before it returns. */
void store_read(Store *store, const HistoryQuery *query, HistoryFunc func, gpointer data);

/* How a job's newest run has ended for each slot in a range, as far as the history knows. The
 * arrays are of RotaInstant, oldest first. */
typedef struct {
    GArray *slots;         /* in a success */
    GArray *failed;        /* in any other way */
    GArray *declined;      /* it has had no run, but a record that it was skipped or missed */
    RotaInstant pruned_to; /* up to here there may have been more; 0 if none was ever pruned */
} Successes;

/* Exactly one of `successes` and `error` is set, for the call alone. */
typedef void (*SuccessesFunc)(const Successes *successes, const GError *error, gpointer data);

/* Otherwise as store_read(). */
void store_read_successes(Store *store, const char *job, TimeRange range, SuccessesFunc func,
                          gpointer data);

/* Reads the history in a folder that no daemon has, so a run that was left open reads as
 * interrupted. It blocks, and changes nothing. The caller owns the array. It fails with
 * ROTA_ERROR_NOT_FOUND if nothing was ever stored there, and otherwise for a cluster's folder. */
GPtrArray *store_read_folder(const char *folder, const HistoryQuery *query, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)
