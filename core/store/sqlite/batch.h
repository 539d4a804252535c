/* Writes that land together. Of several to one job or run, it holds only the newest. */

#pragma once

#include "store/state.h"

typedef struct {
    bool has_state;
    bool has_checkpoint;
    bool has_chain;
    JobState state;
    Checkpoint checkpoint;
    Checkpoint cursor; /* no bytes for nothing new */
    char *chain;
    RotaInstant pruned_to; /* as in Successes, for those that never reached the disk; or 0 */
    char name[];
} JobChange;

/* These values are stored. */
typedef enum { STAGE_CLAIMED, STAGE_PARKED, STAGE_STARTED, STAGE_ENDED } RunStage;

typedef struct {
    int64_t id;
    RotaRecord *record;
    RunStage stage;
    RotaInstant not_before; /* for a parked one */
    GBytes *output;         /* NULL for nothing new */
    GArray *processes;      /* of SavedProcess, the new ones; NULL for none */
    char *cancelled;        /* why; NULL for nothing new */
    Checkpoint checkpoint;  /* its own; no bytes for nothing new */
    bool is_output_only;    /* an earlier batch has its end */
} RunChange;

typedef struct {
    GHashTable *jobs; /* name to JobChange */
    GPtrArray *runs;  /* of RunChange, in the order of their first mention */
    GHashTable *runs_by_id;
    GArray *keys;        /* of UsedKey; NULL for none */
    bool is_barrier;     /* no claim may overtake it */
    int64_t last_packed; /* the number of the newest packed claims that it replaces; 0 for none */
    size_t most_claimed; /* the most runs that were claimed in it at once */
} Batch;

/* The caller owns it. Whatever is added is copied. */
Batch *batch_new(void);
void batch_free(Batch *batch);

/* How many jobs, runs and keys it changes. */
unsigned batch_size(const Batch *batch);

void batch_set_state(Batch *batch, const char *job, const JobState *state);
void batch_set_chain(Batch *batch, const char *job, const char *chain);
void batch_set_checkpoint(Batch *batch, const char *job, const Checkpoint *checkpoint);
void batch_set_cursor(Batch *batch, const char *job, const Checkpoint *cursor);

/* The batch owns the result. `output` may be NULL. */
RunChange *batch_set_run(Batch *batch, const RotaRecord *record, RunStage stage, GBytes *output);

void run_change_cancel(RunChange *change, const char *reason);

/* One with no bytes changes nothing. */
void run_change_set_checkpoint(RunChange *change, const Checkpoint *checkpoint);

void batch_add_key(Batch *batch, const UsedKey *key);

void batch_set_late_output(Batch *batch, const RotaRecord *ended, GBytes *output);

void batch_claim(Batch *batch, const Claim *claim);

/* Adds what a later batch says. */
void batch_merge(Batch *batch, const Batch *later);

/* Makes room: drops the output of ended runs, and the ended runs themselves that are above
 * `written_id` and not the newest of their job. Returns how many runs it dropped. */
unsigned batch_drop_history(Batch *batch, int64_t written_id);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Batch, batch_free)
