/* Which of a job's slots are due, worked out from its triggers and its state. */

#pragma once

#include "model/trigger.h"

/* A slot that is not claimed within this time is missed. */
#define SLOT_TOLERANCE ROTA_MINUTE

/* How many slots `catch-up: all` goes back. */
#define MOST_CAUGHT_UP 100

/* Consecutive slots that do not run. */
typedef struct {
    int64_t count;
    RotaInstant first;
    bool estimated; /* they were too many to count one by one */
} PassedSlots;

typedef struct {
    PassedSlots passed;
    RotaInstant slot; /* the one to run now, which follows those passed; ROTA_NEVER for none */
    bool more;        /* others are due behind it */
} SlotPlan;

/* Decides what becomes of the slots up to `now`. One that is older than `tolerance` is missed. */
SlotPlan slots_plan(const Triggers *when, CatchUp catch_up, const JobState *state, RotaInstant now,
                    RotaDuration tolerance);

/* All the slots up to `now`, for a job that runs none of them. */
PassedSlots slots_due(const Triggers *when, const JobState *state, RotaInstant now);

/* Resets what the state holds for triggers that are new, changed or gone. False if there are none.
 */
bool slots_reset(const Triggers *when, JobState *state, RotaInstant now);

/* Starts each trigger of a job that has come into force, and stops the kinds that it has none of.
 * True if the job's state has changed. */
bool triggers_start(Job *job, bool at_startup, RotaInstant now);

/* Begins the schedules with no past. */
void slots_restart_schedules(JobState *state, RotaInstant now);

/* Records how far the state had got, before it follows a clock that has gone back. */
void slots_remember(JobState *state, RotaInstant now);

/* Brings a state that lies ahead of the clock back to it, and forward again once the clock has
 * returned. True if it was so far ahead that the clock was wrong, then or now. */
bool slots_rewind(const Triggers *when, JobState *state, RotaInstant now);

/* The runs that a job with no past would have, in a daemon that starts at some instant. Jitter is
 * left out. */
typedef struct {
    const JobSpec *spec;
    RotaInstant next; /* ROTA_NEVER once there are no more */
    RotaInstant startup;
    JobState state;
} Forecast;

Forecast forecast_begin(const JobSpec *spec, RotaInstant start);

/* Moves `next` on to the run after it. */
void forecast_advance(Forecast *forecast);
