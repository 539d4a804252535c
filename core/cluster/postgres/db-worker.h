/* A work queue whose thread has one connection to itself. */

#pragma once

#include "cluster/postgres/connection.h"
#include "lib/sched/work.h"

typedef struct DbWorker DbWorker;

/* The connection is the worker's until it is freed. `notified`, which may be NULL, is posted to the
 * scheduler when another connection has notified this one, or this one has been cut. */
DbWorker *db_worker_new(RotaScheduler *scheduler, DbConnection *db, RotaFunc notified,
                        gpointer data, GError **error);

/* Cuts short the work that is under way, and drops the rest. */
void db_worker_free(DbWorker *worker);

/* As rota_work_submit(). Its `done` never gets an error. */
void db_worker_submit(DbWorker *worker, const RotaWorkKind *kind, gpointer data);

/* Has the worker do nothing else than call `func`, and wait for as long as that returns. */
typedef RotaDuration (*DbRepeatFunc)(DbConnection *db, gpointer data);
void db_worker_repeat(DbWorker *worker, DbRepeatFunc func, gpointer data);
