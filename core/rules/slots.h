/* Which of a job's slots are due, worked out from its triggers and the marks in its state. */

#pragma once

#include "model/job.h"

/* A slot that is not claimed within this time is missed. */
#define SLOT_TOLERANCE ROTA_MINUTE

/* How many slots `catch-up: all` goes back. */
#define MOST_CAUGHT_UP 100

/* The first slot that is not dealt with, of the schedules and the interval together; or ROTA_NEVER.
 */
RotaInstant slots_next(const Triggers *when, const JobState *marks);

/* Marks every slot up to `instant` as dealt with. */
void slots_pass(JobState *marks, RotaInstant instant);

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
SlotPlan slots_plan(const Triggers *when, CatchUp catch_up, const JobState *marks, RotaInstant now,
                    RotaDuration tolerance);

/* All the slots up to `now`, for a job that runs none of them. */
PassedSlots slots_due(const Triggers *when, const JobState *marks, RotaInstant now);

/* Begins the schedules, or the interval, with no past. */
void slots_restart_schedules(JobState *marks, RotaInstant now);
void slots_restart_interval(const Triggers *when, JobState *marks, RotaInstant now);

/* Keeps in mind how far the marks had got, before they follow a clock that has gone back. */
void slots_remember(JobState *marks, RotaInstant now);

/* Brings marks that lie ahead of the clock back to it, and forward again once the clock has
 * returned. True if they were so far ahead that the clock was wrong, then or now. */
bool slots_rewind(const Triggers *when, JobState *marks, RotaInstant now);

/* Whether the slot after this one is more than SLOT_TOLERANCE away. */
bool slots_are_rare(const Triggers *when, RotaInstant slot);
