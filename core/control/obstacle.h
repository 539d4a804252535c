/* Finds out what keeps a run from starting, when no earlier run of its job does. */

#pragma once

#include "control/operation.h"

/* `obstacle` completes "it waits for". It is NULL if the run has started or is about to. */
typedef void (*ObstacleFunc)(Call *call, const char *obstacle);

/* Calls `func`, perhaps before it returns. `job` must last as long as the call does. */
void obstacle_find(Call *call, const char *job, int64_t run, ObstacleFunc func);
