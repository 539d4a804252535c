/* Reading the SQLite store. These block, and any thread may call them. */

#pragma once

#include "store/backend.h"
#include "store/database.h"

/* A connection that changes nothing. The caller owns it, and it may have failed already. */
Database *open_for_reading(const char *folder);

/* Fills a store's id, last run id and `saved`. It leaves them alone if reading fails. */
bool read_saved(Database *database, Store *store);

/* Reads RECORD_COLUMNS. The caller owns the result. */
RotaRecord *read_record(Rows *rows);
