/* Reads what a whole cluster is doing and has done. It locks nothing. */

#pragma once

#include "cluster/postgres/columns.h"

/* The caller owns each result, which is as store.h or QueryKind says, and empty after a failure. */
GPtrArray *query_history(Connection *connection, const HistoryQuery *query);
GHashTable *query_jobs(Connection *connection);
GArray *query_nodes(Connection *connection);
GArray *query_runs(Connection *connection, const char *job, RotaInstant since);
