/* What the files of the local coordinator share. */

#pragma once

#include "jobs/live.h"
#include "jobs/local/admission.h"
#include "rules/rules.h"

typedef struct {
    RuleContext context;
    Jobs *jobs;
    AdmissionQueue *admission;

    Saved *saved;        /* until the daemon has started */
    GHashTable *retired; /* of SavedJob, by name: jobs that are not in the file */

    GHashTable *keys;   /* of UsedKey, by the text of its digest */
    GQueue keys_by_age; /* which owns them, oldest first */

    GPtrArray *unclaimed; /* of LocalRun: the next batch */
    GQueue claiming;      /* of GPtrArray: the batches that the store has */
    GQueue admitted; /* of LocalRun: those that have a place, behind one that awaits its claim */
    bool has_early_claims; /* runs that wait for a place may be claimed already */
    RotaTimer claim_timer;
    RotaUptime pace_since;
    unsigned pace;  /* how many runs have been let in since then */
    unsigned ahead; /* how many of those that wait the next batch takes along */
} Local;

typedef struct {
    LiveJob job;
    unsigned queued, orphans; /* how many of its runs are in those phases */
    JobPlaces places;
    RotaRecord *last;
    Checkpoint cursor; /* its watcher's */
} LocalJob;

typedef struct LocalRun LocalRun;

struct LocalRun {
    LiveRun run;
    RotaUptime not_before; /* the end of its delay, from which its expiration counts */
    Ticket ticket;
    bool is_claimed;      /* the store takes it that it may have started */
    GBytes *saved_output; /* for an orphan: what the store has of its output */
    LocalRun **syncing;   /* how the store's answer to a sync finds it; NULL if none is owed */
};

static inline Local *local_of(const Job *job)
{
    return (Local *)job->context;
}

/* runs.c */

extern const Effects local_effects;

/* As in Effects and in Coordinator. */
Run *local_open(Job *job, const RotaRecord *record, Run *previous);
void local_submit(Run *run, RotaDuration delay);
bool local_work(Jobs *jobs);
void local_leave(Jobs *jobs);

/* As local_submit(), for a delayed run that the store has as it is. */
void local_go_on_waiting(Run *run, RotaDuration delay);

/* Parks the runs that are claimed, and still wait for a place. It is for Local.claim_timer. */
void local_take_claims_back(RotaTimer *timer, gpointer data);

/* Sets the job's timer for when it is next to be fired. */
void local_arm(LiveJob *job);

/* Moves the job's waiting runs on, when what they wait for may have changed. */
void local_review(LiveJob *job);

/* Gives a run that has started already its place, whether or not there is room. */
void local_occupy(Run *run, const PoolSpec *pool);

/* Makes it a run that a crash left, which holds its place until its processes are gone. */
void local_orphan(Run *run);

/* used-keys.c */

/* Takes up those in local->saved. */
void used_keys_init(Local *local);
void used_keys_clear(Local *local);

/* As in Effects. */
bool used_keys_find(Job *job, UsedKey *key);
void used_keys_save(Job *job, const UsedKey *key);

/* recall.c */

/* `job` is NULL if it has left the file. `runs` are of RotaRecord, and with an `error` some may be
 * missing. */
typedef void (*RecalledFunc)(LiveJob *job, RotaInstant slot, const GPtrArray *runs,
                             const GError *error, gpointer data);

/* Calls `func`, perhaps before it returns. The daemon does not stop until then. */
void local_recall(LiveJob *job, RotaInstant slot, const GArray *lookups, RecalledFunc func,
                  gpointer data);

/* retired.c */

/* Takes what it wants from local->saved. */
void retired_init(Local *local);

/* Gives a new job what it had when it was last in the file. */
void retired_wake(LocalJob *job);

/* Takes from a job that has left the file what it should get back if it returns. */
void retired_keep(LocalJob *job);

/* Retires the stored jobs that the daemon's first file does not have. */
void retired_settle(Local *local);

/* recover.c */

/* Takes up the runs that the last daemon left, in the store and with the supervisor. */
void recover_runs(Jobs *jobs, const Saved *saved);
