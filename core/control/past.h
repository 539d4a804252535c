/* Reads the history for a call: through the store, or from its folder while no daemon has that. */

#pragma once

#include "control/operation.h"

/* As store_read(). `func` gets the call, held. */
void past_read(Call *call, const HistoryQuery *query, HistoryFunc func);

/* Ends a call that has found no run, with an error if `job` or `run` stands for nothing. Either may
 * be NULL or 0. */
void past_end_empty(Call *call, const char *job, int64_t run);
