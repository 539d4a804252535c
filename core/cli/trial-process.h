/* The process in which a trial's run is executed. */

#pragma once

#include "cli/trial.h"

/* A run's results as JSON, where a byte takes six at most. */
typedef struct {
    char json[8 * ROTA_LARGEST_RESULT];
} TrialResults;

/* Shared with the parent, which can so read it after a crash. It starts as zeros. */
typedef struct {
    struct {
        bool has_returned; /* its last process ended as it meant to */
        bool has_ended;    /* and not in the middle of the run */
        unsigned attempts;
        int64_t steps, checkpoints;
        unsigned descriptors;
        Ending ending;
        size_t checkpoint_size;
    } run;
    FunctionName latest, disturbed; /* the last to be called, and as in TrialOutcome */
    char fault[1024];
    char message[ROTA_LONGEST_MESSAGE];
    TrialResults results, checkpoint_results;
    char checkpoint[ROTA_LARGEST_CHECKPOINT];
} TrialPage;

/* Begins the run, or resumes it if the page has an attempt. `tag` identifies its processes. */
G_GNUC_NORETURN void trial_process_main(const Trial *trial, const char *tag, TrialPage *page);
