/* Counts what this node's runs have done since the daemon started, on the scheduler's thread. */

#pragma once

#include "control/control.h"

enum { BUCKET_COUNT = 11 };

typedef struct {
    const RotaDuration *bounds;        /* BUCKET_COUNT of them, rising */
    uint64_t counts[BUCKET_COUNT + 1]; /* of the values up to each bound and above the one before */
    double seconds;                    /* their sum */
} Histogram;

typedef struct {
    int64_t runs[ROTA_STATUS_COUNT];
} JobTally;

typedef struct {
    const Daemon *daemon;
    RotaInstant began;
    GHashTable *jobs; /* name to JobTally, for the jobs that have ended a run */
    Histogram durations, lateness;
} Tally;

/* The caller owns it. */
Tally *tally_new(const Daemon *daemon);
void tally_free(Tally *tally);
