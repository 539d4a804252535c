/* A copy in memory of all that the database holds but its history: the jobs' state, and the runs
 * that have not ended. A database that is deleted or damaged is made anew from it. */

#pragma once

#include "store/sqlite/packed-claims.h"
#include "store/sqlite/write.h"

typedef struct Mirror Mirror;

/* The caller owns it. */
Mirror *mirror_new(const Saved *saved);
void mirror_free(Mirror *mirror);

/* These take in what has been committed, in the order that it was written. */
void mirror_add_packed(Mirror *mirror, const PackedClaims *packed);
void mirror_add_batch(Mirror *mirror, const Batch *batch);

void mirror_write(const Mirror *mirror, const WriteContext *context);
