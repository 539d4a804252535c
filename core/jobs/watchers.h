/* The watchers of a daemon's jobs. In a cluster, each node that may run a job has its own. */

#pragma once

#include "jobs/jobs.h"

typedef struct Watchers Watchers;

/* The caller owns it, and frees it after the runners. */
Watchers *watchers_new(Jobs *jobs);
void watchers_free(Watchers *watchers);

/* For a job that is new, changed or removed: starts, restarts or stops its watcher. */
void watchers_review(Watchers *watchers, const JobSpec *job);

void watchers_stop(Watchers *watchers);

/* Whether any has yet to end since then. It is true only for a moment. */
bool watchers_are_stopping(const Watchers *watchers);

/* Fills in what a view says of the job's watcher. */
void watchers_show(const Watchers *watchers, JobView *view);
