/* A job's lane on the dashboard's timeline. Its JSON has milliseconds since 1970. */

#pragma once

#include "control/operation.h"

typedef struct {
    RotaInstant from, until;
} TimeSpan;

/* Adds `bars`, for `runs`: PastRuns, the newest first. */
void put_bars(Json *json, const GPtrArray *runs, TimeSpan span, RotaInstant now);

/* Adds `coming`: when the clock will start the job. */
void put_coming(Json *json, const JobView *view, TimeSpan span);
