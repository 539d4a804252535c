/* The history in the SQLite store. Reading it blocks, and any thread may. */

#pragma once

#include "store/store.h"

/* As store_read_folder(). Under a live daemon, open runs that have started read as running. */
GPtrArray *read_history(const char *folder, const HistoryQuery *query, bool is_live,
                        GError **error);

/* Words an error of read_history(), which may be a DATABASE_ERROR, for those outside the store. */
void history_error_set(GError **error, const GError *cause);

/* Of the query's job, `from` and `until`. Otherwise as read_history(). */
Successes *read_successes(const char *folder, const HistoryQuery *query, GError **error);
