/* What one daemon leaves with the supervisor about each run, and how the next one reads it. */

#pragma once

#include "jobs/capture.h"
#include "jobs/jobs.h"
#include "lib/base/json.h"

/* A run that the supervisor has from an earlier daemon. */
typedef struct {
    const InheritedRun *held;
    RotaRecord *record; /* as it was at its start */
    json_t *note;       /* with what the coordinator has added */
    int64_t fence;
    uint64_t work_digest;
} Inherited;

typedef struct {
    GPtrArray *held;
    GArray *runs; /* of Inherited, oldest first; NULL once they are taken up */

    /* The earlier daemons had this file, and the supervisor has all that they started of its
     * supervised jobs. So a run of one that it lacks was claimed, but never began. */
    bool is_complete;

    /* The same cannot be said of this daemon, for a reason that is not among its LiveRuns. */
    bool is_in_doubt;

    GArray *unconfirmed; /* of int64_t: the supervisor's ids of runs that have ended */
    RotaTimer confirm_timer;
    unsigned confirming; /* how many of those wait for the store */
} Takeover;

void takeover_init(Jobs *jobs);
void takeover_clear(Jobs *jobs);

/* Reads what the supervisor has. The coordinator takes each up before takeover_end(). */
void takeover_begin(Jobs *jobs, const Config *config);
void takeover_end(Jobs *jobs);

/* Whether a run that may have started, and that the supervisor lacks, is known not to have. */
bool takeover_never_began(const Jobs *jobs, const JobSpec *job);

/* Tells the next daemon whether it may conclude that. Call it when that may have changed. */
void takeover_review(Jobs *jobs);

/* The run's end is with the store. The supervisor forgets it once that is on disk. */
void takeover_confirm(Jobs *jobs, int64_t held);

/* RunListener.held's note. The caller owns it. */
GBytes *takeover_note(LiveRun *run);

/* Enough of a spec to see a run to its end, for a job that `config` lacks. The caller owns it, and
 * keeps `name` and `config`. */
JobSpec *stand_in_new(const Inherited *inherited, const char *name, const Config *config);
void stand_in_free(JobSpec *spec);

typedef struct {
    bool has_checkpointed, has_printed;
} RunMarks;

/* What a listener saves, and the other way round. The capture gets its `limit` from the caller. */
GBytes *takeover_save(const Capture *capture, RunMarks marks);
RunMarks takeover_restore(const Inherited *inherited, Capture *capture);
