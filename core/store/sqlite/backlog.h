/* The writes that wait for the disk, in the order in which they may land. */

#pragma once

#include "store/sqlite/packed-claims.h"

typedef struct {
    GQueue sealed;     /* of Batch, oldest first */
    Batch *open;       /* where writes go */
    GPtrArray *packed; /* of PackedClaims: the claims among those, which go ahead of the rest */
    int64_t last_packed;
    size_t weight; /* roughly the bytes added since it was last empty or made room */
    bool history_waited;
    int64_t dropped; /* runs that were given up to make room */
} Backlog;

void backlog_init(Backlog *backlog);
void backlog_clear(Backlog *backlog);

/* Claims go through both. The first packs them if they may go ahead of the open batch, and is then
 * true. The second adds them to that batch. */
bool backlog_pack(Backlog *backlog, const Claim *claims, size_t count);
void backlog_claim(Backlog *backlog, const Claim *claims, size_t count);

/* Counts a change that is about to be made to the open batch. `bytes` may be NULL. */
void backlog_weigh(Backlog *backlog, GBytes *bytes);

/* The rest are for calling between steps, so that the writes of one step stay in one batch. */

void backlog_seal(Backlog *backlog);

/* Whether the open batch is large enough to seal without waiting for more. */
bool backlog_is_full(const Backlog *backlog);

typedef enum {
    TAKE_CHUNK,  /* some of the sealed batches */
    TAKE_CLAIMS, /* the claims that are not packed, and all before them */
    TAKE_ALL,
} BacklogPart;

/* Removes the packed claims, which every transaction takes. The caller owns the array. */
GPtrArray *backlog_take_packed(Backlog *backlog);

/* Removes the batches of the next transaction. The caller owns the array. */
GPtrArray *backlog_take(Backlog *backlog, BacklogPart part);

/* Takes back the batches that a transaction failed to write. */
void backlog_put_back(Backlog *backlog, GPtrArray *batches);

/* Gives up history if over `most` bytes are waiting. No run above `written_id` may be on disk. */
void backlog_bound(Backlog *backlog, size_t most, int64_t written_id);
