/* One libcurl transfer, driven by a run's steps so that it never blocks. */

#pragma once

#include "../common/remote.h"

typedef struct {
    Remote remote;
    CURLM *multi;    /* NULL until the first advance */
    GArray *sockets; /* of struct pollfd: what libcurl is waiting for */
    bool resolving;  /* libcurl's thread may be looking up a name */
} Transfer;

/* The caller owns it, and sets up its remote before the first advance. */
Transfer *transfer_new(void);

/* Abandons the transfer if it is still going. It never waits. */
void transfer_free(Transfer *transfer);

/* Does what can be done now. Returns true, with a result, when the transfer is over. */
bool transfer_advance(Transfer *transfer, RotaRun *run, CURLcode *result);

/* Ends a step: goes on with `next` when there is more to do. */
RotaStep transfer_wait(Transfer *transfer, RotaRun *run, RotaStepFunc next);
