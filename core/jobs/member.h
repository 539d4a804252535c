/* The keeper of a daemon that is a member of a cluster, as its files share it.
 *
 * It decides nothing. It gathers notes and exchanges them with the store (member.c), executes the
 * runs that it is granted (member-runs.c) for as long as its lease allows, and shows what the
 * store last told of the other nodes (member-view.c). Its wall clock is the database's. */

#pragma once

#include "jobs/job.h"
#include "store/cluster.h"

typedef struct {
    Jobs *jobs;
    const Cluster *cluster;
    int64_t number; /* as Exchange.member */

    GPtrArray *notes;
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

    GHashTable *seen; /* as LOOK_AT_JOBS; NULL before the first look */
    GArray *askers;   /* those who wait for a look; the first `answerable` for the one under way */
    unsigned answerable;
    bool is_looking;
    RotaTimer look_timer;
    RotaUptime next_look; /* that nobody has to ask for */
    char *view_error;     /* why `seen` is out of date; NULL if it is not */
} Member;

/* member.c */

/* Takes the note, which may be NULL, and has an exchange follow soon. */
void member_tell(Member *member, Note *note);

/* member-runs.c: the last three are the keeper's. */

void member_runs_init(Member *member);
void member_runs_clear(Member *member);

/* How many more runs it can start just now. */
unsigned member_room(Member *member);

/* How many places it has for jobs that have one already. */
unsigned member_unreserved_room(const Member *member);

/* Adds a note on each run that has got further. */
void member_report_progress(Member *member);

/* The store has had that note, so the run may have another. A run whose note was refused stops. */
void member_settle_report(Member *member, const Note *note);

/* Frees a run whose end the store has been told of, or never will be. */
void member_forget_run(Member *member, int64_t id);

/* Acts on the member's number, the holdings and the grants of an exchange. */
void member_take_runs(Member *member, const Exchange *exchange);

void member_checkpoint(Run *run, GBytes *bytes);
bool member_can_resume(const Run *run);
void member_finish(Run *run, RotaStatus status, const char *message);

/* member-orphans.c */

/* Adds a process that a run has just started to its Note.processes, which may be NULL. Takes that,
 * and the caller owns the result. */
char *member_add_process(const Member *member, char *processes, pid_t pid);

/* Stops what an earlier daemon of this node's name left of these runs, and then ends them. */
void member_sweep(Member *member, const GArray *holdings);

/* member-view.c: the last three are the keeper's. */

void member_view_init(Member *member);
void member_view_clear(Member *member);

/* Looks now and then, so that there is something to show when the store stops answering. */
void member_keep_view_recent(Member *member);

const char *member_view_error(const Jobs *jobs);
void member_refresh(Jobs *jobs, RefreshedFunc func, gpointer data);
void member_show(const Job *job, JobView *view, GArray *runs);
