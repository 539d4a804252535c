/* The live jobs of a daemon: what there is to see of them, and what can be asked of them.
 *
 * Everything here, callbacks included, happens on the scheduler's thread. */

#pragma once

#include "config/config.h"
#include "model/events.h"
#include "model/job.h"
#include "runners/quarantine.h"
#include "runners/runners.h"
#include "store/store.h"

typedef struct Jobs Jobs;
typedef struct Coordinator Coordinator;

/* All of it must outlast the jobs. */
typedef struct {
    RotaScheduler *scheduler;
    RotaEvents *events;
    Store *store;
    const char *node;
    uint64_t boot;                /* as in StoreSetup */
    unsigned max_running;         /* for a file that sets none */
    const Coordinator *cluster;   /* NULL for a daemon that is on its own */
    const Quarantine *quarantine; /* may be NULL */
    SupervisorLink *supervisor;   /* these two are NULL for jobs that no daemon will take over */
    SharedPage *page;
} JobsSetup;

/* Takes up the jobs of `config` where the store says they were. The caller owns the result, and
 * frees it once it has stopped. Callbacks that are still owed then never come. */
Jobs *jobs_new(const JobsSetup *setup, Config *config);
void jobs_free(Jobs *jobs);

/* The file in force. It lasts until the next jobs_apply(). */
Config *jobs_config(const Jobs *jobs);

/* The names of jobs, each array ending with NULL. */
typedef struct {
    GStrv added;
    GStrv changed;
    GStrv removed;
} JobChanges;

/* The slow part of putting `after` in the place of `before`, which any thread may do. Both must
 * outlast the result, which the caller owns. */
typedef struct ReloadPlan ReloadPlan;
ReloadPlan *reload_plan_new(const Config *before, const Config *after);
void reload_plan_free(ReloadPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReloadPlan, reload_plan_free)

/* Puts another file in force. `plan` may be NULL. The caller owns the result. */
JobChanges *jobs_apply(Jobs *jobs, Config *config, const ReloadPlan *plan);
void job_changes_free(JobChanges *changes);

/* `clean` is false if a step never returned. Then the jobs cannot be freed, and the process must
 * end. */
typedef void (*StoppedFunc)(bool clean, gpointer data);

/* Starts nothing new but handlers, leaves running jobs alone for `drain`, stops them, and calls
 * `func` when none is left. Calling it again can shorten the drain. */
void jobs_stop(Jobs *jobs, RotaDuration drain, StoppedFunc func, gpointer data);

/* Makes way for another daemon. Runs in this process that cannot resume are left alone for `drain`,
 * while new ones start under the supervisor. The jobs then stop as above, but leave what the
 * supervisor has. Until then, jobs_stop() calls this off. */
void jobs_restart(Jobs *jobs, RotaDuration drain, StoppedFunc func, gpointer data);

/* How many runs a restart would have to wait for now. */
unsigned jobs_count_restart_waits(Jobs *jobs);

/* From that call on; and from when it can no longer be called off. */
bool jobs_are_restarting(const Jobs *jobs);
bool jobs_are_leaving(const Jobs *jobs);

bool jobs_are_stopping(const Jobs *jobs);
bool jobs_are_clustered(const Jobs *jobs);

/* Views. A view, and all that it points to, lasts until control returns to the main loop. */

typedef struct LiveRun LiveRun;

typedef struct {
    const LiveRun *run; /* NULL unless this node has it; then its output is read from the store */
    const RotaRecord *record;
    Phase phase;
    RotaInstant not_before; /* for a delayed one */
    int64_t done, total;    /* its progress; both 0 if it told none */
} RunView;

typedef struct {
    const JobSpec *spec;
    const JobState *state;
    const ChainState *chain; /* NULL for none */
    const char *isolation; /* why it runs in process mode, against the file; NULL if it does not */
    RotaDuration jitter;   /* how long after each slot it starts */
    bool paused;
    bool locked;            /* another transaction in the cluster's database holds it up */
    bool removed;           /* it has left the file, and is finishing its runs */
    RotaInstant next;       /* when it next starts by the clock, jitter included; or ROTA_NEVER */
    const RotaRecord *last; /* its newest run that has ended, skipped ones aside; NULL for none */
    const RunView *runs;    /* those that have not ended, oldest first */
    size_t run_count;
    const Checkpoint *checkpoint; /* its bytes may be only the first CHECKPOINT_PREVIEW */
    size_t checkpoint_size;
    const char *watcher; /* on this node: watching, full, failing or off; NULL if it has none */
    const char *watcher_error; /* NULL unless it is failing on this node */
} JobView;

/* Whether it needs the operator. One that is waiting to retry does too. */
static inline bool job_view_is_failing(const JobView *view)
{
    const RotaRecord *last = view->last;

    return job_state_is_failing(view->state) || view->state->late ||
           (last && rota_status_is_failure(last->status) && !record_is_of_watcher(last));
}

typedef void (*JobViewFunc)(const JobView *view, gpointer data);

typedef void (*RefreshedFunc)(gpointer data);

/* Learns what other nodes have done, then calls `func`: perhaps before it returns. If the store
 * fails, or takes too long, the views stay as they were. */
void jobs_refresh(Jobs *jobs, RefreshedFunc func, gpointer data);

/* Why the views are out of date; NULL if they are not. */
const char *jobs_view_error(const Jobs *jobs);

/* Shows the jobs that have been removed from the file, but still run. */
void jobs_view_removed(Jobs *jobs, JobViewFunc func, gpointer data);

/* It fails for an unknown name with ROTA_ERROR_NOT_FOUND, and suggests the nearest. */
bool jobs_view(Jobs *jobs, const char *name, JobViewFunc func, gpointer data, GError **error);

/* The head and tail of what a run has printed and logged so far. The caller owns the result. */
GBytes *run_output(const LiveRun *run);

/* What executes this node's runs. */
Runners *jobs_runners(const Jobs *jobs);

/* Actions. */

/* One of `result` and `error` is set, or both if it was done but could not be stored. They last for
 * the call alone. */
typedef void (*ActionFunc)(const ActionResult *result, const GError *error, gpointer data);

/* Carries out an action, then calls `func` once that is stored: perhaps before it returns. An
 * unknown name fails as in jobs_view(), and a trigger or a backfill fails while the daemon is
 * stopping. */
void jobs_act(Jobs *jobs, const ActionRequest *asked, const char *name, ActionFunc func,
              gpointer data);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Jobs, jobs_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobChanges, job_changes_free)
