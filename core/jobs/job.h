/* What the files of jobs/ share among themselves.
 *
 * A slot comes due (timetable.c) and becomes a run (request.c, run.c), which is claimed in the
 * store (claims.c), admitted (gate.c) and executed (execute.c). Its end decides what follows
 * (sequel.c). Timers and callbacks only note what there is to do; one task does it (jobs.c), so no
 * two of these nest. */

#pragma once

#include "jobs/capture.h"
#include "jobs/gate.h"
#include "jobs/jobs.h"
#include "jobs/leftovers.h"
#include "jobs/policy.h"
#include "runners/runners.h"

typedef struct Job Job;

typedef struct {
    char text[40];
} RunTag;

struct Run {
    Job *job;
    GList link;        /* in job->runs */
    RotaRecord record; /* holds a reference to its failure */
    Phase phase;
    bool takes_turn;       /* it starts only when the runs before it have ended */
    RotaUptime not_before; /* the end of its delay, from which its expiration counts */
    RotaTimer timer;       /* its delay, and later its timeout */
    Ticket ticket;

    /* What it ends as, once it has been asked to stop; until then ROTA_STATUS_RUNNING. */
    RotaStatus verdict;
    char *reason;

    /* From its start on. A reload does not change these. */
    Config *config;
    const JobSpec *spec;
    Execution *execution;
    RunTag tag;
    Checkpoint first_checkpoint; /* what it began with, and the digest of its own options */
    Capture capture;
    RotaTimer capture_timer;
    int64_t done, total;
    RotaUptime next_progress; /* when its progress is next announced */

    GBytes *saved_output; /* for an orphan: what the store has of its output */
};

struct Job {
    Jobs *jobs;
    char *name;
    Config *config; /* keeps `spec`: the file in force, or the last one that had the job */
    const JobSpec *spec;
    JobState state;
    GPtrArray *followers; /* the jobs that list it under `after`; NULL for none */

    RotaTimer timer;
    RotaInstant next; /* when the timer is due */
    RotaDuration jitter;
    RotaInstant startup; /* when its startup or boot run is due; ROTA_NEVER if none is */
    GList due_link;      /* in jobs->due, while its data is set */
    bool is_behind;      /* `catch-up: all` is working off slots */

    GQueue runs; /* those that have not ended, oldest first */
    unsigned queued;
    unsigned orphans;
    RotaRecord *last;
    RotaRecord *skipped; /* the record that the next skipped slot joins, if there is one */

    Checkpoint checkpoint;
    Run *checkpoint_holder; /* of runs that overlap, the one that may use it */
    JobMemory *memory;
};

struct Jobs {
    JobsSetup setup;
    Config *config;
    GHashTable *by_name; /* owns every Job */
    GPtrArray *listed;   /* in the order of the file */
    GPtrArray *removed;  /* gone from the file, and not yet freed */
    GHashTable *dormant; /* name to SavedJob: what is kept for jobs that are not in the file */
    Runners *runners;
    Gate *gate;
    Sweep *sweep;

    RotaDuration wall_offset; /* the wall clock less the uptime; it changes when the clock is set */
    int64_t stamp;            /* the newest in any JobState */
    size_t run_count;

    RotaTaskId worker;
    GQueue due;           /* of Job */
    GPtrArray *unclaimed; /* of Run: the next batch */
    GQueue claiming;      /* of GPtrArray: the batches that the store has */

    bool is_stopping;
    bool is_drained;
    RotaTimer stop_timer;
    StoppedFunc stopped;
    gpointer stopped_data;
};

/* jobs.c */

/* Has the work that is waiting done soon. */
void jobs_wake(Jobs *jobs);

RotaInstant jobs_now(const Jobs *jobs);
int64_t jobs_new_stamp(Jobs *jobs);
void jobs_announce(Jobs *jobs, const RotaEvent *event);

/* roster.c */

/* Makes the jobs of the daemon's first file. It takes what it wants from `saved`, of SavedJob. */
void roster_init(Jobs *jobs, Config *config, GPtrArray *saved);
void roster_clear(Jobs *jobs);

/* Frees the removed jobs that have finished their runs. */
void roster_tidy(Jobs *jobs);

/* The job of that name in the file in force, or NULL. */
Job *roster_find(Jobs *jobs, const char *name);

void job_save(Job *job);

/* timetable.c */

void timetable_init(Job *job);

/* Brings the job's marks in line with its spec, and arms its timer. True if its state changed. */
bool timetable_adopt(Job *job, bool at_startup);

void timetable_arm(Job *job);

/* Deals with whatever of the job is due. */
void timetable_fire(Job *job);

/* Records the slots up to now as skipped, so that they are never caught up. */
void timetable_skip_to_now(Job *job, const char *reason);

/* Takes the wall clock's new reading for every job. */
void timetable_follow_clock(RotaScheduler *scheduler, gpointer jobs);
RotaDuration timetable_read_offset(RotaScheduler *scheduler);

/* request.c */

/* A first attempt's record, with a new id. */
RotaRecord job_new_record(Job *job, RotaCause cause, RotaInstant due);

/* Makes a run of a record under the job's `overlap`, or records it as skipped. */
Admission job_request(Job *job, const RotaRecord *record);

/* Records slots or a request that will not run. */
void job_pass_over(Job *job, const RotaRecord *wish, RotaStatus status, const char *reason);

typedef bool (*RunFilter)(const Run *run);

/* Cancels the runs that `filter` is true of; all of them for NULL. */
void job_cancel_runs(Job *job, const char *reason, RunFilter filter);

void job_announce_end(Job *job, const RotaEvent *event);

/* run.c */

/* A run that comes after `previous` among its job's, or last for NULL. It does nothing until it is
 * told to. */
Run *run_new(Job *job, const RotaRecord *record, Run *previous);

/* Claims the run after `delay`. */
void run_submit(Run *run, RotaDuration delay);

/* Takes a claimed run as far towards its start as it can go. */
void run_proceed(Run *run);

/* Has the run end with this status, now if it has not started. */
void run_stop(Run *run, RotaStatus status, const char *reason);

/* Leaves a run that has not started to the next daemon, and frees it. */
void run_park(Run *run);

/* Announces the run's end, sets off what follows, and frees it. */
void run_end(Run *run, RotaStatus status, const char *message);

/* Makes it a run that a crash left, which holds its place until its processes are gone. */
void run_orphan(Run *run);

/* Whether it has not started, and no answer of the store's is on its way to it. */
bool run_is_waiting(const Run *run);

/* `func` gets the run. It replaces whatever the run's timer was set for. */
void run_set_timer(Run *run, RotaDuration time, RotaTimerFunc func);

RunTag run_tag(const Jobs *jobs, int64_t run);

/* claims.c */

void claims_add(Run *run);
void claims_send(Jobs *jobs);

/* execute.c */

void run_execute(Run *run);

/* While the daemon stops: does not keep it waiting for a run that the next one can resume. */
void run_hand_over(Run *run);

/* checkpoints.c */

/* Discards a checkpoint that was saved under other options. */
void checkpoint_review(Job *job);

/* Gives a starting run the checkpoint that it goes on from, if there is one for it. */
void checkpoint_lend(Run *run);

void checkpoint_save(Run *run, GBytes *bytes);

/* Whether a later attempt could go on from where this run is. */
bool checkpoint_resumes(const Run *run);

/* Keeps or discards the checkpoint of a run that has ended. */
void checkpoint_settle(Run *run);

/* sequel.c */

/* Tells followers and handlers how the last attempt of a run ended. `output` may be NULL. */
void sequel_conclude(Job *job, const RotaRecord *record, GBytes *output);

/* recover.c */

/* Takes up the runs that the last daemon left, which are of SavedRun. */
void recover_runs(Jobs *jobs, GPtrArray *saved);
