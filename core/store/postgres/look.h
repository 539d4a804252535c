/* Reads what a whole cluster is doing and has done. It locks nothing. */

#pragma once

#include "store/postgres/columns.h"

/* The caller owns each result, which is as store.h or LookAt says, and empty after a failure. */
GPtrArray *look_at_history(Connection *connection, const HistoryQuery *query);
GHashTable *look_at_jobs(Connection *connection);
GArray *look_at_nodes(Connection *connection);
GArray *look_at_runs(Connection *connection, const char *job, RotaInstant since);
