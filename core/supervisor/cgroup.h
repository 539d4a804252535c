/* The cgroup of a command, or of a helper through all its runs. */

#pragma once

#include "lib/plugin/usage.h"
#include "model/limits.h"

typedef struct {
    int fd;     /* of its folder */
    int parent; /* the delegated cgroup; lent */
    char *name;
    Limits limits;
    RotaUsage counted; /* by the runs that have ended in it */
    int64_t kills;     /* likewise */
} Cgroup;

/* Makes one in `delegated`. The caller releases it. */
Cgroup *cgroup_new(int delegated, const Limits *limits, GError **error);

/* Removes it now or, from the main loop, once its last process is gone. */
void cgroup_release(Cgroup *cgroup);

/* Releases those that earlier supervisors have left, unless another one is using `delegated`. */
void cgroup_release_abandoned(int delegated);

/* Corrects what a run's processes were seen to use, by what the kernel has counted since the last
 * call. */
void cgroup_count_usage(Cgroup *cgroup, RotaUsage *usage);

typedef enum { OOM_NONE, OOM_OWN_LIMIT, OOM_OUTSIDE } OomCause;

/* Whether the kernel has killed in it for want of memory since the last call, and why. */
OomCause cgroup_count_kills(Cgroup *cgroup);

/* Whether it holds any process but this one. */
bool cgroup_has_others(const Cgroup *cgroup, pid_t pid);
