/* One trial of `rota test`: a run that is disturbed in one way, in processes of its own. */

#pragma once

#include "cli/foreground-run.h"

typedef struct {
    const ForegroundRun *run;
    const char *before; /* a shell command to precede the run; NULL for none */
    bool is_verbose;
    Mode mode;
    bool follows_another; /* a whole run comes first, in the same process */
    bool yields_always;

    /* These count from 1, and 0 is for never. The run then goes on from its checkpoint in a new
     * process, unless it was stopped and has none. */
    int64_t restart_at_checkpoint, stop_at_step;

    /* How many it may leave open. A library may open some at its first use, and keep them. */
    unsigned spare_descriptors;
} Trial;

/* Of a function of the plugin; empty if that is not known. */
typedef struct {
    char text[128];
} FunctionName;

/* It owns what it points to. */
typedef struct {
    char *fault; /* such as a crash or a leak; NULL for none, and only then is the rest set */
    Ending ending;
    char *message; /* NULL for none */
    Values *results;

    /* The places where it could be disturbed. Steps count in loop mode, all but the last. */
    int64_t steps, checkpoints;
    FunctionName disturbed; /* the step that the stop or the restart followed, even with a fault */
    unsigned descriptors;   /* that it left open */
    bool is_interrupted;    /* by a signal to this process; `fault` is set too */
} TrialOutcome;

/* This process must have no other thread. No process of the run is left when it returns. */
TrialOutcome trial_run(const Trial *trial);
void trial_outcome_clear(TrialOutcome *outcome);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TrialOutcome, trial_outcome_clear)
