/* Decides when a foreground run must stop. It has a thread, since a step may hold the main one. */

#pragma once

#include "config/config.h"

typedef struct Referee Referee;

typedef enum { VERDICT_NONE, VERDICT_TIMEOUT, VERDICT_SIGNAL } Verdict;

/* Posts `stop` to the scheduler at the job's timeout, or on a signal to end. If the referee is not
 * freed soon after the job's grace, it ends the process, and all those with the run's `tag`. The
 * caller owns it. */
Referee *referee_new(RotaScheduler *scheduler, const JobSpec *job, const char *tag, RotaFunc stop,
                     gpointer data);

/* Frees it. */
Verdict referee_finish(Referee *referee);
