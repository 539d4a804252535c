/* Stops the processes that a crashed daemon's runs left behind, on a thread of its own. */

#pragma once

#include "store/state.h"

#define CRASH_MESSAGE "the daemon crashed or was killed"

/* For the processes of a job that is no longer in the file. */
#define STRAY_GRACE (10 * ROTA_SECOND)

typedef struct Sweep Sweep;

/* `gone` is posted to the scheduler with a run's owner, once nothing of that run is left. */
Sweep *sweep_new(RotaScheduler *scheduler, RotaFunc gone);

/* A run's processes are found from its `tag` and its `leaders` (of SavedProcess), as
 * lib/plugin/sweep.h tells. They get TERM, then KILL after `grace`. `owner` may be NULL. */
void sweep_add(Sweep *sweep, const char *tag, GArray *leaders, RotaDuration grace, gpointer owner);

void sweep_start(Sweep *sweep);

/* Waits for the sweep to end. */
void sweep_free(Sweep *sweep);
