/* One job's lane on the dashboard's timeline. Its times are milliseconds since 1970.
 *
 * What a screen could not tell apart is merged, so a lane is small however often its job runs. */

#pragma once

#include "jobs/jobs.h"
#include "lib/base/json.h"

typedef struct {
    RotaInstant from, until;
} TimeSpan;

/* `bars`, from an array of PastRun that has the newest first. */
void put_bars(Json *json, const GPtrArray *runs, TimeSpan span, RotaInstant now);

/* `coming`: when the clock will start the job. */
void put_coming(Json *json, const JobView *view, TimeSpan span);
