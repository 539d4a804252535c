/* The Coordinator of a daemon that is a node of a cluster, as its files share it.
 *
 * It decides nothing. It gathers updates and exchanges them with the database (node.c), executes
 * the runs that it is granted for as long as its lease allows (node-runs.c), and shows what the
 * database last told of all nodes (node-view.c). Its wall clock is the database's. */

#pragma once

#include "cluster/protocol.h"
#include "jobs/live.h"

typedef struct {
    Jobs *jobs;
    const Cluster *cluster;
    int64_t incarnation; /* as in the last Exchange */

    unsigned nodes, rank; /* as in the last Exchange that had them */
    bool is_crowded;      /* many jobs are due just now */

    GPtrArray *updates;
    GHashTable *locked_jobs; /* as in the last Exchange; their updates wait */
    bool wants_exchange, wants_upkeep;
    bool is_exchanging;
    RotaDuration backoff;
    RotaDuration timers_offset; /* the wall offset by which the jobs' timers were set */
    RotaTimer backoff_timer, upkeep_timer, ready_timer, probe_timer;

    GHashTable *runs; /* by a pointer to the id, until the database has their end */
    unsigned executing;
    RotaTimer report_timer, lease_timer;
    RotaUptime renewed; /* the last renewal that it has seen, even if the lease is lost since */
    bool has_swept;
    unsigned sweeping; /* runs of an earlier daemon whose processes are being stopped */

    GHashTable *seen; /* as QUERY_JOBS; NULL before the first query */
    GArray *waiters;  /* for a query; the first `answerable` for the one under way */
    unsigned answerable;
    GArray *unseen; /* of Outcome: those heard of while a query is under way, which it may lack */
    bool is_querying;
    bool has_new_file; /* no exchange has carried the present file yet */
    RotaTimer query_timer;
    RotaUptime next_query; /* that nobody has to ask for */
    char *view_error;      /* why `seen` is out of date; NULL if it is not */
} ClusterNode;

/* Takes the update, which may be NULL, and has an exchange follow soon. */
static inline void cluster_tell(ClusterNode *node, Update *update)
{
    if (update)
        g_ptr_array_add(node->updates, update);
    node->wants_exchange = true;
    jobs_wake(node->jobs);
}

/* node-runs.c: the last five are the Coordinator's. */

typedef struct {
    LiveRun run;
    bool can_resume, keeps_checkpoint; /* as in Grant */
    Checkpoint checkpoint;             /* that has not been sent yet */
    GArray *processes;                 /* of SavedProcess; NULL for none */
    bool outlives_lease;               /* as in Update */
    JobState job_state;                /* as in Grant */
    bool must_report;                  /* it has a new process, or the node has joined again */
    int64_t sent_end, sent_done, sent_total;
    bool is_reporting; /* an update on its progress is on its way */
} ClusterRun;

void cluster_runs_init(ClusterNode *node);
void cluster_runs_clear(ClusterNode *node);

/* How many more runs it can start just now. */
unsigned cluster_room(ClusterNode *node);

/* How many places it has for jobs that have one already. */
unsigned cluster_unreserved_room(const ClusterNode *node);

/* Adds an update on each run that has got further. */
void cluster_report_progress(ClusterNode *node);

/* That update is applied, so the run may have another. If it was refused, the run stops. */
void cluster_settle_report(ClusterNode *node, const Update *update);

/* Frees a run whose end the database has, or never will. */
void cluster_forget_run(ClusterNode *node, const Update *end);

/* Counts it among the node's runs, but does not start it. */
ClusterRun *cluster_open_run(ClusterNode *node, LiveJob *job, const Grant *grant);

/* Tells the supervisor how long the run could go on if this daemon froze now. */
void cluster_review_safe_until(const ClusterNode *node, ClusterRun *self);

void cluster_give_back(ClusterNode *node, const char *job, int64_t run, int64_t fence);
void cluster_take_assignment(ClusterNode *node, const Assignment *assignment);

/* Acts on the incarnation, the assignments and the grants of an exchange. */
void cluster_take_runs(ClusterNode *node, const Exchange *exchange);

void cluster_release(LiveRun *run);
void cluster_checkpoint(LiveRun *run, GBytes *bytes);
void cluster_sync(LiveRun *run);
bool cluster_can_resume(const LiveRun *run);
void cluster_finish(LiveRun *run, RotaStatus status, const char *message);

/* node-takeover.c */

/* The Coordinator's: what the next daemon needs to know of a run. */
void cluster_note(const LiveRun *run, Json *note);

/* Takes up the runs that the supervisor has. */
void cluster_adopt_runs(ClusterNode *node);

void cluster_take_first_assignments(ClusterNode *node, const GArray *assignments);

/* node-view.c: the last three are the Coordinator's. */

void cluster_view_init(ClusterNode *node);
void cluster_view_clear(ClusterNode *node);

/* After an exchange: starts a query that waited for it. It also queries now and then, so that there
 * is something to show when the database is away. */
void cluster_keep_view_recent(ClusterNode *node);

/* Takes a run's end into the view, in case the database is not there for the next query. */
void cluster_view_add(ClusterNode *node, const Outcome *outcome);

const char *cluster_view_error(const Jobs *jobs);
void cluster_refresh(Jobs *jobs, RefreshedFunc func, gpointer data);
void cluster_show(const LiveJob *job, JobView *view, GArray *runs);

extern const Coordinator cluster_coordinator;
