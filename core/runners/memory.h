/* How a runner borrows what a job keeps warm: its job state, or the helper that holds that. */

#pragma once

#include "lib/plugin/run.h"
#include "runners/runners.h"

/* NULL is a memory that keeps nothing. job_memory_free() gives up the owner's hold. */
JobMemory *job_memory_hold(JobMemory *memory);
void job_memory_release(JobMemory *memory);

/* What the last run kept, if it had the same code and mode; or NULL. The caller owns it. */
gpointer job_memory_take(JobMemory *memory, const JobSpec *job);

/* Keeps it for the next run, or else calls `destroy` at once and is false. */
bool job_memory_keep(JobMemory *memory, const JobSpec *job, gpointer kept, GDestroyNotify destroy);

/* Destroys what is kept. */
void job_memory_forget(JobMemory *memory);

/* The same two for a run in this process. */
RotaJobState job_memory_take_state(JobMemory *memory, const JobSpec *job);
void job_memory_keep_state(JobMemory *memory, const JobSpec *job, const RotaJobState *state);
