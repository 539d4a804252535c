/* Slots and ranges as people type them.
 *
 * A text without an offset is in the zone of the job's clock. A time stands for its whole second,
 * or millisecond, so that whatever rota has printed can be given back to it. */

#pragma once

#include "jobs/jobs.h"
#include "lib/base/time.h"
#include "model/trigger.h"

/* The zone in which the job's slots have their dates. */
const RotaZone *slot_zone(const JobSpec *job);

/* In that zone, with its offset. */
RotaInstantText slot_format(const JobSpec *job, RotaInstant slot);

/* A date stands for the job's one slot on that day. For a job with no slots any time serves, and a
 * date is the start of that day.
 *
 * `state` is that of job_spec_clock(). With no daemon it is NULL: an interval then has no grid, and
 * its job is taken to have no slots. The error names the nearest slots. */
bool slot_parse(const char *text, const JobSpec *job, const JobState *state, RotaInstant *slot,
                GError **error);

/* The state and the slots of a clock job, as its view has them. For the scheduler's thread. */
JobState jobs_find_state(Jobs *jobs, const JobSpec *clock);
SlotSeries jobs_find_series(Jobs *jobs, const JobSpec *clock);

/* From the start of `from` to the end of `until`, neither of which need be a slot. One that is NULL
 * leaves its end open: 1, or ROTA_NEVER. A reversed range is an error. */
bool range_parse(const char *from, const char *until, const RotaZone *zone, TimeRange *range,
                 GError **error);

/* A job's name as a word of a command line. The caller frees it. */
char *job_name_quote(const char *name);

/* The command that runs the job for a slot, or for those in a range. The caller frees it. */
char *slot_spell_trigger(const JobSpec *job, RotaInstant slot);
char *range_spell_backfill(const JobSpec *job, TimeRange range);

/* The first and the last of the `instants` that are slots of the job, and not in the set
 * `except`. They come oldest first, and the job has a clock. Both are 0 if there is none. */
TimeRange slots_span(Jobs *jobs, const JobSpec *job, const GArray *instants, GHashTable *except);

/* A set of the slots for which the job, or one above it, has a run now. The caller owns it. */
GHashTable *slots_find_going(Jobs *jobs, const JobSpec *job);
