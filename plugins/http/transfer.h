/* One libcurl transfer, driven by a run's steps so that it never blocks. */

#pragma once

#include "../common/remote.h"

typedef struct Transfer Transfer;

/* The caller owns it, and sets up its remote before the first advance. */
Transfer *transfer_new(void);
Remote *transfer_remote(Transfer *transfer);

/* Abandons the transfer if it is still going. It never waits. */
void transfer_free(Transfer *transfer);

/* Does what can be done now. Returns true, with a result, when the transfer is over. */
bool transfer_advance(Transfer *transfer, RotaRun *run, CURLcode *result);

/* Ends a step: goes on with `next` when there is more to do. */
RotaStep transfer_wait(Transfer *transfer, RotaRun *run, RotaStepFunc next);
