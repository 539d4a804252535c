/* Tells a call how a triggered run has ended, and the runs that have come of it below. */

#pragma once

#include "control/operation.h"

typedef struct ChainWatch ChainWatch;

typedef struct {
    const char *job;
    const GArray *runs; /* the ids of its first attempts: one, or one for each node */
    RotaInstant due;
    const char *outcome; /* for the objects of its attempts; NULL if they have been given already */
    bool with_followers;
    const char
        *repair; /* the advice for a round without a slot, or NULL; it must outlast the watch */
} WatchedTrigger;

/* The runs may have ended long ago. It ends the call, whose `clear` frees the result. */
ChainWatch *chain_watch_new(Call *call, const WatchedTrigger *trigger);
void chain_watch_free(ChainWatch *self);
