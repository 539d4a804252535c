/* Reads what a whole cluster is doing and has done. It locks nothing. */

#pragma once

#include "cluster/postgres/columns.h"

/* The caller owns each result, which is as store.h or QueryKind says, and empty after a failure. */
GPtrArray *query_history(DbConnection *db, const HistoryQuery *query);
GHashTable *query_jobs(DbConnection *db);
GArray *query_nodes(DbConnection *db);
Successes *query_successes(DbConnection *db, const HistoryQuery *query);
GArray *query_runs(DbConnection *db, const char *job, RotaInstant since);
