/* The live jobs and their runs, as jobs/ and the coordinators share them.
 *
 * reload.c keeps the jobs in step with the file. live.c tells a coordinator when one is due. The
 * coordinator applies the rules, on this machine (local/) or through a database (cluster/), and has
 * execute.c execute the runs that it lets start. */

#pragma once

#include "jobs/capture.h"
#include "jobs/jobs.h"
#include "jobs/leftovers.h"
#include "jobs/takeover.h"
#include "jobs/watchers.h"
#include "lib/sched/work.h"

typedef struct {
    char text[40];
} RunTag;

/* What a run has from its start on. It stands apart, as a great many runs may be deferred. */
typedef struct {
    Config *config; /* keeps base.spec */
    int64_t fence;
    bool is_adopted; /* from an earlier daemon */
    bool has_checkpointed;
    bool has_new_results; /* since its last checkpoint */
    RunTag tag;
    DateText date;
    int64_t sync; /* the number of the sync that it waits for; 0 for none */
    Capture capture;
    RotaTimer capture_timer;
    int64_t done, total;
    RotaUptime next_progress; /* when its progress is next announced */
} StartedRun;

/* A coordinator's own kind of run begins with this. */
struct LiveRun {
    Run base;
    RotaTimer timer;     /* its delay, and later its timeout */
    StartedRun *started; /* NULL until it has */
    Execution *execution;
    int64_t held;          /* its id with the supervisor; 0 unless that has it */
    bool is_supervised;    /* that has it, or is about to */
    RotaUptime safe_until; /* as in RunParams */
};

/* A coordinator's own kind of job begins with this. In a cluster, `base` has only this node's runs.
 */
typedef struct {
    Job base;
    Jobs *jobs;
    Config *config;  /* keeps base.spec: the file in force, or an earlier one */
    bool is_removed; /* from the file */
    JobCache *cache;
    JobSpec *stand_in; /* base.spec of a job that only an earlier daemon's file had; or NULL */

    RotaTimer timer;
    RotaInstant next; /* when the timer is due */
    GList due_link;   /* in jobs->due, while its data is set */
    GList busy_link;  /* in jobs->busy, while it has runs */
} LiveJob;

/* Decides which runs there are, and when they start. A function that it has no use for is NULL. */
struct Coordinator {
    size_t job_size;

    /* `open` comes before the first file is listed, and `start` after. */
    void (*open)(Jobs *jobs);
    void (*start)(Jobs *jobs);
    void (*close)(Jobs *jobs);

    /* A file has come into force, and its jobs are about to be listed. */
    void (*configure)(Jobs *jobs);

    /* A job has been listed, has left the file, or is about to be freed. */
    void (*adopt)(LiveJob *job, bool differs);
    void (*retire)(LiveJob *job);
    void (*forget)(LiveJob *job);

    /* The job's timer has run out. */
    void (*fire)(LiveJob *job);

    /* Does one piece of its own work; false if there was none. */
    bool (*work)(Jobs *jobs);

    /* The drain has begun, or is over. The daemon stops when it has no runs and this is not busy.
     */
    void (*drain)(Jobs *jobs);

    /* The daemon gives up on a run that does not stop, so those that wait are for the next. */
    void (*leave)(Jobs *jobs);
    bool (*is_busy)(const Jobs *jobs);

    /* Adds to the note from which the next daemon takes the run over. */
    void (*note)(const LiveRun *run, Json *note);

    /* Frees a run that is left to that daemon. */
    void (*release)(LiveRun *run);

    void (*checkpoint)(LiveRun *run, GBytes *bytes);
    void (*sync)(LiveRun *run); /* it calls run_confirm_sync(), unless the run ends first */
    bool (*can_resume)(const LiveRun *run);
    void (*finish)(LiveRun *run, RotaStatus status, const char *message);

    void (*act)(LiveJob *job, const ActionRequest *asked, ActionFunc func, gpointer data);
    void (*refresh)(Jobs *jobs, RefreshedFunc func, gpointer data);
    const char *(*view_error)(const Jobs *jobs);

    /* Completes a view that was filled from `job`, and adds a RunView to `runs` for each run. */
    void (*show)(const LiveJob *job, JobView *view, GArray *runs);
};

extern const Coordinator local_coordinator;

/* Handing the jobs that a reload has not changed their new specs. */
typedef struct {
    RotaTaskId task;         /* 0 once that is done */
    size_t moved;            /* how far it has got in Jobs.listed */
    GPtrArray *former_files; /* of Config, while there is a task */
    RotaWorkQueue *releaser; /* NULL until it is needed */
} Reload;

struct Jobs {
    JobsSetup setup;
    const Coordinator *coordinator;
    gpointer kept; /* the coordinator's own */

    Config *config;
    GHashTable *by_name; /* owns every LiveJob */
    GPtrArray *listed;   /* in the order of the file */
    GPtrArray *removed;  /* gone from the file, and not yet freed */
    GQueue busy;         /* of LiveJob: those that have runs */
    Reload reload;
    Runners *runners;
    Watchers *watchers;
    Sweep *sweep;
    Takeover takeover;

    RotaDuration wall_offset; /* the wall clock less the uptime; it changes when the clock is set */
    size_t run_count;
    unsigned unanswered; /* calls of jobs_act(), and readings of the history */

    RotaTaskId worker;
    GQueue due; /* of LiveJob */

    bool is_restarting;
    RotaTimer restart_timer; /* its drain */
    bool is_stopping;
    RotaInstant stopping_since;
    bool is_drained;
    RotaTimer stop_timer;
    StoppedFunc stopped;
    gpointer stopped_data;
};

static inline LiveJob *job_of(const LiveRun *run)
{
    return (LiveJob *)run->base.job;
}

static inline const char *jobs_stop_reason(const Jobs *jobs)
{
    return jobs->is_restarting ? "the daemon was restarted" : "the daemon stopped";
}

/* jobs.c */

/* Jobs.by_name owns it. It has no spec yet. */
LiveJob *live_job_new(Jobs *jobs, const char *name);

/* The run's job, in the file or not. One that is new to this daemon is as good as removed.
 */
LiveJob *jobs_find_or_stand_in(Jobs *jobs, const Inherited *inherited);

/* Stops all that would not outlive the daemon, and starts nothing more. */
void jobs_stop_now(Jobs *jobs);

/* reload.c */

void reload_list_first(Jobs *jobs, Config *config);
void reload_clear(Jobs *jobs);

/* restart.c */

void restart_init(Jobs *jobs);

/* Stops the jobs, once no run in this process has to be waited for. */
void restart_review(Jobs *jobs);

/* Whether the restart has come so far that this run is to be left going. */
bool restart_leaves(const LiveRun *run);

/* Whether those are all the runs that there are. */
bool restart_leaves_all(Jobs *jobs);

/* Leaves them. */
void restart_release_runs(Jobs *jobs);

/* live.c */

/* Has the work that is waiting done soon. */
void jobs_wake(Jobs *jobs);

RotaInstant jobs_now(const Jobs *jobs);
unsigned jobs_max_running(const Jobs *jobs);
void jobs_announce(Jobs *jobs, const RotaEvent *event);

/* Every LiveRun. Acting on one of them frees no other. The caller owns the array. */
GPtrArray *jobs_list_runs(Jobs *jobs);

/* The message for a run that the last daemon did not see to its end. The caller frees it. */
char *jobs_explain_crash(const Jobs *jobs, const char *job, int64_t run);

/* Tells whoever asked for the stop that it is over. */
void jobs_report_stopped(Jobs *jobs);

/* The job of that name in the file in force, or NULL. */
LiveJob *jobs_find(Jobs *jobs, const char *name);

void timetable_init(LiveJob *job);
void timetable_clear(LiveJob *job);

/* Has the coordinator fire the job at `next`, which may be ROTA_NEVER. */
void timetable_set(LiveJob *job, RotaInstant next);

RotaDuration timetable_read_offset(RotaScheduler *scheduler);

/* execute.c */

/* As run_init() and run_clear(). */
void live_run_init(LiveRun *run, LiveJob *job, const RotaRecord *record, Run *previous);
void live_run_clear(LiveRun *run);

/* `func` gets the run. It replaces whatever the run's timer was set for. */
void run_set_timer(LiveRun *run, RotaDuration time, RotaTimerFunc func);

/* Executes a run that the rules have started. */
void run_execute(LiveRun *run, int64_t fence);

/* The same for one that the supervisor has from an earlier daemon. */
void run_adopt(LiveRun *run, const Inherited *inherited);

/* Tells the run that its checkpoint is on disk, or fails it for that `trouble`. */
void run_confirm_sync(LiveRun *run, const char *trouble);

/* Has a run that is executing stop, and then end with this status. */
void run_halt(LiveRun *run, RotaStatus verdict, const char *reason);

/* The same, for one that has its verdict. */
void run_carry_out_verdict(LiveRun *run);

/* While the daemon stops: does not keep it waiting for a run that another daemon can resume. */
void run_hand_over(LiveRun *run);

RunTag run_tag(const Jobs *jobs, int64_t run);
