/* Writing a batch to the SQLite store, inside a transaction. */

#pragma once

#include "store/sqlite/batch.h"
#include "store/sqlite/prune.h"

typedef struct {
    Database *database;
    Keep keep;
    size_t most_output;
    uint64_t home;
    RotaInstant now, aged_to;
} Writing;

void write_batch(const Writing *writing, const Batch *batch);

/* Notes that the daemon is alive now, and how far history has aged. */
void write_times(const Writing *writing);

/* Gives the runs that the last daemon left their end, before this daemon's times replace its. */
void write_ends_of_cut_off_runs(const Writing *writing);

/* Adds a run to the history without counting it, unless it is there. */
void write_past_run(const Writing *writing, const RotaRecord *record, GBytes *output);
