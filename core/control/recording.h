/* What the main loop did for a while, step by step. Times count from the recording's start.
 *
 * Everything here happens on the scheduler's thread. */

#pragma once

#include "jobs/jobs.h"

#define NO_TIME INT64_MIN

/* A row of the trace. A job has as many as it had runs at once. */
typedef struct {
    char *job;
    Mode mode;
    unsigned number;   /* from 1 */
    int64_t run;       /* the one that has it just now; 0 if it is free */
    RotaDuration last; /* the end of its last step; NO_TIME before its run's first */
    RotaDuration free_since;
} Track;

/* A step, or for a `task` of 0 a slice. */
typedef struct {
    RotaDuration began, ended;
    RotaDuration ready;   /* since when it waited for its turn; NO_TIME if that is not known */
    RotaDuration waiting; /* since when its run had waited for something else; likewise */
    RotaTaskId task;
    const Track *track; /* NULL for the daemon's own work */
    int64_t run;
    RotaPriority priority;
    RotaTraceKind outcome;
} TimedStep;

typedef struct {
    RotaUptime began;
    GPtrArray *tracks;
    TimedStep *steps; /* in the order of their ends */
    size_t count;
    bool is_full; /* later steps are missing */
} Recording;

/* Sets the hooks. NULL if another recording has them. The caller owns the result. */
Recording *recording_start(RotaScheduler *scheduler, Jobs *jobs, RotaEvents *events);

/* Removes the hooks, unless it has done so already. */
void recording_stop(Recording *recording);

void recording_free(Recording *recording);
