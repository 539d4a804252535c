/* Holds what followed runs have printed until their reader takes it, in bounded memory. */

#pragma once

#include "lib/base/json.h"
#include "model/events.h"

typedef struct Feed Feed;

/* The caller owns it. */
Feed *feed_new(void);
void feed_free(Feed *feed);

/* Of much output from one run, the middle is left out. False if too many runs are waiting. */
bool feed_hear(Feed *feed, const RotaEvent *event);

/* Whether it holds that run from its start on. */
bool feed_has_start_of(const Feed *feed, int64_t run);

/* The run whose news has waited longest, with its output since the last time; NULL if there is no
 * news. The caller owns the result. */
Json *feed_take(Feed *feed, RotaStatus *status);
