/* The keeper of a daemon that is a member of a cluster, as its files share it.
 *
 * It decides nothing. It gathers notes and exchanges them with the store (member.c), executes the
 * runs that it is granted (member-runs.c) for as long as its lease allows, and shows what the
 * store last told of the other nodes (member-view.c). Its wall clock is the database's. */

#pragma once

#include "cluster/protocol.h"
#include "jobs/live.h"

typedef struct {
    Jobs *jobs;
    const Cluster *cluster;
    int64_t number; /* as Exchange.member */

    GPtrArray *updates;
    GHashTable *locked_jobs; /* as in the last Exchange; their notes wait */
    bool wants_exchange, wants_upkeep;
    bool is_exchanging;
    RotaDuration backoff;
    RotaDuration timers_offset; /* the wall offset by which the jobs' timers were set */
    RotaTimer backoff_timer, upkeep_timer, ready_timer, probe_timer;

    GHashTable *runs; /* by a pointer to the id, until the store has heard of their end */
    unsigned executing;
    RotaTimer report_timer, lease_timer;
    RotaUptime renewed; /* the last renewal that it has seen, even if the lease is lost since */
    bool has_swept;
    unsigned sweeping; /* runs of an earlier daemon whose processes are being stopped */

    GHashTable *seen; /* as QUERY_JOBS; NULL before the first look */
    GArray *askers;   /* those who wait for a look; the first `answerable` for the one under way */
    unsigned answerable;
    bool is_looking;
    RotaTimer look_timer;
    RotaUptime next_look; /* that nobody has to ask for */
    char *view_error;     /* why `seen` is out of date; NULL if it is not */
} ClusterNode;

/* member.c */

/* Takes the note, which may be NULL, and has an exchange follow soon. */
void cluster_tell(ClusterNode *node, Update *update);

/* member-runs.c: the last three are the keeper's. */

void cluster_runs_init(ClusterNode *node);
void cluster_runs_clear(ClusterNode *node);

/* How many more runs it can start just now. */
unsigned cluster_room(ClusterNode *node);

/* How many places it has for jobs that have one already. */
unsigned cluster_unreserved_room(const ClusterNode *node);

/* Adds a note on each run that has got further. */
void cluster_report_progress(ClusterNode *node);

/* The store has had that note, so the run may have another. A run whose note was refused stops. */
void cluster_settle_report(ClusterNode *node, const Update *update);

/* Frees a run whose end the store has been told of, or never will be. */
void cluster_forget_run(ClusterNode *node, int64_t id);

/* Acts on the member's number, the holdings and the grants of an exchange. */
void cluster_take_runs(ClusterNode *node, const Exchange *exchange);

void cluster_checkpoint(LiveRun *run, GBytes *bytes);
bool cluster_can_resume(const LiveRun *run);
void cluster_finish(LiveRun *run, RotaStatus status, const char *message);

/* member-orphans.c */

/* Adds a process that a run has just started to its Note.processes, which may be NULL. Takes that,
 * and the caller owns the result. */
char *cluster_add_process(const ClusterNode *node, char *processes, pid_t pid);

/* Stops what an earlier daemon of this node's name left of these runs, and then ends them. */
void cluster_sweep(ClusterNode *node, const GArray *assignments);

/* member-view.c: the last three are the keeper's. */

void cluster_view_init(ClusterNode *node);
void cluster_view_clear(ClusterNode *node);

/* Looks now and then, so that there is something to show when the store stops answering. */
void cluster_keep_view_recent(ClusterNode *node);

const char *cluster_view_error(const Jobs *jobs);
void cluster_refresh(Jobs *jobs, RefreshedFunc func, gpointer data);
void cluster_show(const LiveJob *job, JobView *view, GArray *runs);

extern const Coordinator cluster_coordinator;
