/* The keeper of a daemon that is on its own, as its files share it.
 *
 * Its ledger is the daemon's memory. A run is admitted (gate.c), claimed in the store
 * (solo-claims.c) and then executed; solo-run.c moves it from one to the next. While it waits, the
 * store has it as parked, so that a crash does not lose it. */

#pragma once

#include "jobs/live.h"
#include "jobs/local/admission.h"
#include "rules/rules.h"

typedef struct {
    RuleContext context;
    Jobs *jobs;
    AdmissionQueue *admission;
    int64_t stamp; /* the newest in any JobState */

    Saved *saved;        /* until the daemon has started */
    GHashTable *retired; /* name to SavedJob: what is kept for jobs that are not in the file */

    GPtrArray *unclaimed; /* of LocalRun: the next batch */
    GQueue claiming;      /* of GPtrArray: the batches that the store has */
} Local;

typedef struct {
    LiveJob job;
    unsigned queued, orphans; /* how many of its runs are in those phases */
    JobPlaces places;
    RotaRecord *last;
} LocalJob;

typedef struct {
    LiveRun run;
    RotaUptime not_before; /* the end of its delay, from which its expiration counts */
    Ticket ticket;
    bool is_claimed;      /* the store takes it that it may have started */
    GBytes *saved_output; /* for an orphan: what the store has of its output */
} LocalRun;

static inline Local *local_of(const Job *job)
{
    return (Local *)job->context;
}

/* solo-ledger.c */

extern const Effects local_effects;

/* Sets the job's timer by its account. */
void local_arm(LiveJob *job);

/* solo-run.c: the first three are the ledger's. */

Run *local_open(Job *job, const RotaRecord *record, Run *previous);
void local_submit(Run *run, RotaDuration delay);
void local_close(Run *run);

/* Takes a run that has not started as far towards its start as it can go. */
void local_proceed(Run *run);

/* The same for each of a job's runs that wait, when what they wait for may have changed. */
void local_review(LiveJob *job);

/* Tell that the gate has let the run in, or that the store has answered its claim. */
void local_admitted(Run *run);
void local_claimed(Run *run);

/* Leaves a run that has not started to the next daemon, and frees it. */
void local_leave(Run *run);

/* Makes it a run that a crash left, which holds its place until its processes are gone. */
void local_orphan(Run *run);

/* solo-claims.c */

void claims_add(Run *run);
void claims_send(Local *local);

/* solo-dormant.c */

/* Takes what it wants from solo->saved. */
void retired_init(Local *local);

/* Gives a new job what it had when it was last in the file. */
void retired_wake(LocalJob *job);

/* Takes from a job that has left the file what it should get back if it returns. */
void retired_keep(LocalJob *job);

/* Retires the stored jobs that the daemon's first file does not have. */
void retired_settle(Local *local);

/* recover.c */

/* Takes up the runs that the last daemon left, which are of SavedRun. */
void recover_runs(Jobs *jobs, GPtrArray *saved);
