/* What a job remembers beyond plain numbers: its open rounds, the slot that a plain trigger would
 * run again, its backfill, and who has paused it. Most jobs have none of these, and so no
 * ChainState. */

#pragma once

#include "model/record.h"

/* The slot of the round in which runs that have no slot meet. It comes after every other. */
#define NO_ROUND_SLOT ROTA_NEVER

/* What a follower's leaders have done for one slot, until the follower runs for it or skips it. */
typedef struct {
    RotaInstant slot;
    GHashTable *runs;   /* by each leader's name, its newest run in the round */
    SlotKind slot_kind; /* the highest among the runs that were not read from the history */
    bool needs_history; /* leaders that it lacks may have run for it long ago */
} Round;

/* Both ends belong to it. */
typedef struct {
    RotaInstant first, last;
} TimeRange;

typedef enum {
    BACKFILL_GOING,
    BACKFILL_FINISHED,
    BACKFILL_CANCELLED,
    BACKFILL_RESCHEDULED, /* it was given up, as the job's slots are no longer those asked for */
} BackfillPhase;

/* It stays when it is over, for whoever waits for it, until the job's next. */
typedef struct {
    BackfillPhase phase;
    RotaInstant asked; /* which tells it from the job's other backfills */
    GArray *ranges;    /* of TimeRange: the slots in these have yet to begin, oldest first */
    Values *values;    /* for each of its runs */
    int64_t total;     /* slots */
    int64_t begun;
    uint64_t series;   /* a digest of the job's slots when it was asked for */
    int64_t first_run; /* 0 until that has ended */
    int64_t failures;  /* runs for its slots, of the job or below it, that did not succeed */
    GPtrArray *failed; /* of RotaRecord: the first few of those, without their values */
} Backfill;

enum { CLOSED_ROUNDS = 8 };

typedef struct {
    GPtrArray *rounds;                 /* of Round, by slot */
    RotaInstant closed[CLOSED_ROUNDS]; /* the latest slots whose rounds were closed, latest first */
    bool needs_review;                 /* of its rounds, when the job is next fired */
    RotaRecord *failed;                /* its newest run for a slot or round, if that failed */
    Backfill *backfill;
    Values *pause; /* VALUE_BY and VALUE_REASON, as far as they are known */
} ChainState;

/* The caller owns these. */
ChainState *chain_new(void);
Backfill *backfill_new(RotaInstant asked, const GArray *ranges, int64_t total, Values *values);

/* Both take NULL. */
void chain_free(ChainState *chain);
void backfill_free(Backfill *backfill);

/* Counts a run that did not succeed. */
void backfill_add_failure(Backfill *backfill, const RotaRecord *run);

/* As it is stored; NULL for NULL, and for one that holds nothing. The caller frees the result. */
char *chain_to_json(const ChainState *chain);

/* NULL for NULL, and for a text that chain_to_json() cannot have made. The caller owns it. */
ChainState *chain_from_json(const char *json);

/* The open round with that slot, or NULL. `chain` may be NULL. */
Round *chain_find_round(const ChainState *chain, RotaInstant slot);

Round *chain_add_round(ChainState *chain, RotaInstant slot);

/* NULL if the leader has none there. `round` may be NULL. */
const RotaRecord *round_get(const Round *round, const char *leader);

/* Puts a copy of the run in place of its job's. */
void round_set(Round *round, const RotaRecord *run);

typedef enum { CHAIN_ABOVE, CHAIN_BELOW } ChainDirection;

/* The names of the job's leaders, their leaders and so on; or likewise of its followers. The list
 * ends with NULL, and the caller frees the array alone. */
const char **chain_list_jobs(const JobSpec *job, ChainDirection direction);

static inline bool chain_is_backfilling(const ChainState *chain)
{
    return chain && chain->backfill && chain->backfill->phase == BACKFILL_GOING;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ChainState, chain_free)
