/* What a follower is waiting for, as the views of the jobs show it. */

#pragma once

#include "jobs/jobs.h"
#include "lib/base/json.h"

/* What is to be expected of a leader. The later ones are the worse. */
typedef enum {
    WAIT_SCHEDULED, /* its slot, or that of a job above it, has yet to come */
    WAIT_RUNNING,   /* it has a run for the round that has not ended, or a job above it has */
    WAIT_MISSING,   /* it will not run for the round unless somebody asks */
    WAIT_FAILED,    /* likewise, since it or a job above it has failed */
} WaitKind;

typedef struct {
    const JobSpec *leader;
    RotaInstant slot; /* of the round; NO_ROUND_SLOT if it has none */
    WaitKind kind;
    char *reason;
    char *repair; /* a command line; NULL if there is nothing to do but wait */
} LeaderWait;

/* A LeaderWait for each leader that an open round waits for, the worst first. The caller frees the
 * array. */
GPtrArray *waits_list(Jobs *jobs, const JobView *follower, const Round *round);

/* The job's latest slot for which a follower waits until somebody runs it; 0 for none. */
RotaInstant waits_find_blocking_slot(Jobs *jobs, const JobSpec *job);

/* The job and those above it, nearest first. The caller frees the array. */
GPtrArray *waits_list_upward(const JobSpec *job, unsigned most);

/* waits-json.c */

/* Adds `blocked_by` to the job's object. */
void put_blocker(Json *json, Jobs *jobs, const JobView *view);

/* Adds `open_rounds`, `oldest_round` and `waiting_for`. */
void put_waits(Json *json, Jobs *jobs, const JobView *view);
