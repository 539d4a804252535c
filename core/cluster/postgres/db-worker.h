/* Runs errands on a connection, in order, on a thread of its own. */

#pragma once

#include "cluster/postgres/connection.h"

typedef struct DbWorker DbWorker;

/* An errand's own struct begins with this. */
typedef struct DbWork DbWork;

struct DbWork {
    void (*run)(DbWork *work);  /* on the courier's thread */
    void (*done)(DbWork *work); /* then on the scheduler's, unless the courier is freed first */
    void (*free)(DbWork *work);
};

/* The connection is the courier's until it is freed. `notified`, which may be NULL, is posted to
 * the scheduler when another connection has notified this one, or this one has been cut. */
DbWorker *db_worker_new(RotaScheduler *scheduler, Connection *connection, RotaFunc notified,
                        gpointer data, GError **error);

/* Cuts short the errand that is under way, and drops the rest. */
void db_worker_free(DbWorker *worker);

/* Takes the errand. */
void db_worker_send(DbWorker *worker, DbWork *work);
