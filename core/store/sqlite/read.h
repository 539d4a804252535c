/* Reading the SQLite store. These block, and any thread may call them. */

#pragma once

#include "store/backend.h"
#include "store/sqlite/database.h"

/* A connection that changes nothing. The caller owns it, and it may have failed already. */
Database *open_for_reading(const char *path);

/* Reads the jobs' state, and does without any history or output that is damaged. Processes are
 * those that were started from `home`. The caller owns the result. */
Saved *read_saved(const char *path, uint64_t home, GError **error);

/* The id in the file itself, whatever log lies beside it; 0 if it cannot be read. */
uint64_t read_store_id(const char *path);

/* The bytes that `sql` selects for a run; NULL if they cannot be read. The caller owns them. */
GBytes *read_output(Database *database, const char *sql, int64_t run);

/* Appends each UsedKey that can be read, oldest first. */
void read_keys(Database *database, GArray *keys);
