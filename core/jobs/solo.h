/* The keeper of a daemon that is on its own, as its files share it.
 *
 * Its ledger is the daemon's memory. A run is admitted (gate.c), claimed in the store
 * (solo-claims.c) and then executed; solo-run.c moves it from one to the next. While it waits, the
 * store has it as parked, so that a crash does not lose it. */

#pragma once

#include "jobs/gate.h"
#include "jobs/job.h"
#include "jobs/rules/rules.h"

typedef struct {
    Ledger ledger;
    Jobs *jobs;
    Gate *gate;
    int64_t stamp; /* the newest in any JobState */

    Saved *saved;        /* until the daemon has started */
    GHashTable *dormant; /* name to SavedJob: what is kept for jobs that are not in the file */

    GPtrArray *unclaimed; /* of SoloRun: the next batch */
    GQueue claiming;      /* of GPtrArray: the batches that the store has */
} Solo;

typedef struct {
    Job job;
    unsigned queued, orphans; /* how many of its runs are in those phases */
    GateJob places;
    RotaRecord *last;
} SoloJob;

typedef struct {
    Run run;
    RotaUptime not_before; /* the end of its delay, from which its expiration counts */
    Ticket ticket;
    bool is_claimed;      /* the store takes it that it may have started */
    GBytes *saved_output; /* for an orphan: what the store has of its output */
} SoloRun;

static inline Solo *solo_of(const Account *account)
{
    return (Solo *)account->ledger;
}

/* solo-ledger.c */

extern const LedgerKind solo_ledger;

/* Sets the job's timer by its account. */
void solo_arm(Job *job);

/* solo-run.c: the first three are the ledger's. */

OpenRun *solo_open(Account *account, const RotaRecord *record, OpenRun *previous);
void solo_submit(OpenRun *run, RotaDuration delay);
void solo_close(OpenRun *run);

/* Takes a run that has not started as far towards its start as it can go. */
void solo_proceed(OpenRun *run);

/* The same for each of a job's runs that wait, when what they wait for may have changed. */
void solo_review(Job *job);

/* Tell that the gate has let the run in, or that the store has answered its claim. */
void solo_admitted(OpenRun *run);
void solo_claimed(OpenRun *run);

/* Leaves a run that has not started to the next daemon, and frees it. */
void solo_leave(OpenRun *run);

/* Makes it a run that a crash left, which holds its place until its processes are gone. */
void solo_orphan(OpenRun *run);

/* solo-claims.c */

void claims_add(OpenRun *run);
void claims_send(Solo *solo);

/* solo-dormant.c */

/* Takes what it wants from solo->saved. */
void dormant_init(Solo *solo);

/* Gives a new job what it had when it was last in the file. */
void dormant_wake(SoloJob *job);

/* Takes from a job that has left the file what it should get back if it returns. */
void dormant_keep(SoloJob *job);

/* Retires the stored jobs that the daemon's first file does not have. */
void dormant_settle(Solo *solo);

/* recover.c */

/* Takes up the runs that the last daemon left, which are of SavedRun. */
void recover_runs(Jobs *jobs, GPtrArray *saved);
