/* The one way to ask for a run: for a schedule, another job's outcome and an operator alike. */

#pragma once

#include "model/job.h"

typedef struct {
    Job *job;
    RotaCause cause;
    RotaInstant slot; /* or the time of asking, for a cause that has none */
    Values *values;
    SlotKind slot_kind;
    char *lack; /* why a follower cannot run for this round, which is skipped; or NULL */
} Request;
