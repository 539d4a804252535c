/* Writing a batch to the SQLite store, inside a transaction. */

#pragma once

#include "store/batch.h"
#include "store/prune.h"

typedef struct {
    Database *database;
    Keep keep;
    size_t most_output;
    uint64_t home;
} Writing;

void write_batch(const Writing *writing, const Batch *batch);
