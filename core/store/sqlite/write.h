/* Writes a batch to the SQLite store, inside a transaction. */

#pragma once

#include "store/sqlite/batch.h"
#include "store/sqlite/prune.h"

typedef struct {
    Database *database;
    Retention keep;
    size_t most_output;
    int64_t last_run_id;
    uint64_t home;
    RotaInstant now, aged_to;
} WriteContext;

void write_batch(const WriteContext *context, const Batch *batch);

void write_key(Database *database, const UsedKey *key);

/* Records that the daemon is alive now, and how far history has aged. */
void write_store_row(const WriteContext *context);

/* Sets when the runs that a crash cut off finished. Call it before write_store_row() replaces the
 * time at which the last daemon was alive. */
void write_ends_of_cut_off_runs(const WriteContext *context);

/* Adds a run to the history without counting it, unless it is there. False if it is. */
bool write_past_run(const WriteContext *context, const RotaRecord *record, GBytes *output);
