/* The decisions that a job's policy makes, as plain functions of their arguments. */

#pragma once

#include "config/config.h"
#include "model/job.h"

/* What a new run does about its job's runs that have not ended. */
RequestOutcome policy_admit(const Job *job, const RotaRecord *asked);

/* How many of a daemon's places, under `max-running`, are open to a job that has one already. The
 * last quarter is not, so that no job's runs can keep all the others from starting. */
unsigned policy_unreserved(unsigned max_running);

typedef struct {
    bool again;
    RotaCause cause; /* retry or resume */
    RotaDuration delay;
} NextAttempt;

/* Whether a run that has ended is tried again. `resumable` says that it has a checkpoint. */
NextAttempt policy_next_attempt(const Policy *policy, const RotaRecord *ended, bool resumable);

/* How long after each of its slots the job starts: whole milliseconds below its `jitter`. */
RotaDuration policy_jitter(const JobSpec *job, uint64_t store);

/* The most that a run can have left of its delay, whatever has happened to the clock. */
RotaDuration policy_longest_wait(const Policy *policy, const RotaRecord *waiting);
