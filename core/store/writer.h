/* The one connection that writes to the SQLite store. It blocks, and threads take turns at it. */

#pragma once

#include "store/backend.h"

typedef struct Writer Writer;

typedef struct {
    GPtrArray *marks;   /* of Marks */
    GPtrArray *batches; /* of Batch, oldest first */
    HistoryLimits limits;
    RotaInstant now;
    int64_t last_run_id;
    bool syncs;          /* it must outlast a power cut */
    bool is_awaited;     /* runs start when it has ended */
    bool restarts_sweep; /* pruning goes back to the first job */

    /* What came of it. */
    GError *error;
    bool holds_folder;
    bool ended_sweep; /* pruning reached the last job */
} Transaction;

/* Takes the folder, and fills in the store from what is there, its trouble included. It fails as
 * store_open() does. The caller owns the result. */
Writer *writer_open(const StoreSetup *setup, Store *store, GError **error);
void writer_close(Writer *writer);

/* Writes all of a transaction or nothing. After a failure it connects anew. */
void writer_commit(Writer *writer, Transaction *transaction);
