/* A run that a command makes by itself, with no daemon and nothing stored. */

#pragma once

#include "cli/command.h"
#include "model/chain.h"
#include "runners/runners.h"

/* clang-format off */
#define FOREGROUND_RUN_FLAGS \
    { "set", 0, "NAME=VALUE", "Give a param this value; may be repeated" }, \
    { "result", 0, "JOB.NAME=VALUE", "Give it this as the result of a job above; may be repeated" }, \
    { "due", 0, "SLOT", "Run it for this slot, or for its one slot on this date" }
/* clang-format on */

/* It starts as zeros. */
typedef struct {
    Config *config;
    const JobSpec *job;
    RotaRecord asked; /* its slot and its values */
    DateText date;
} ForegroundRun;

/* Takes the job from the first argument, and the rest from FOREGROUND_RUN_FLAGS. On failure it
 * prints why, and the command ends with STATUS_USAGE. */
bool foreground_run_read(ForegroundRun *run, const Invocation *invocation);
void foreground_run_clear(ForegroundRun *run);

/* `attempt` counts from 1. The result borrows from the run, and the tag. */
RunParams foreground_run_params(const ForegroundRun *run, const char *tag, unsigned attempt);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ForegroundRun, foreground_run_clear)
