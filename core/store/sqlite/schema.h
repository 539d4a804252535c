/* The tables of the SQLite store, and their versions. */

#pragma once

#include "store/sqlite/database.h"

/* rota_status_is_failure() of a row of runs, by the bits 2, 3, 5 and 7: for IN, SQLite would build
 * a table at each statement. An index has this very text. */
#define IS_FAILURE "(172 >> status & 1)"

#define PAST_OUTPUT "ifnull(output, format_1_output)"

/* Whether such a row is a success for a slot. Format 1 does not say which runs have one. */
#define IS_SLOT_SUCCESS "(status = 1 AND slot_kind IS NOT 0)"

/* As record_ready(). */
#define READY "ifnull(nullif(ready, 0), due)"

/* When the run in a row of `open_runs` was last known to be alive, if a crash has cut it off. */
#define LAST_ALIVE                                                                                 \
    "coalesce(finished, max((SELECT ifnull(alive, 0) FROM store), ifnull(started, " READY ")))"

/* The version of the file. One that is empty, another program's or a newer rota's is an error. */
int64_t schema_version(Database *database);
bool schema_is_current(Database *database);

/* Reads every page, and fails if one is damaged. */
void schema_verify(Database *database);

/* The same for the few tables in which damage could pass for a lack of any past. */
void schema_verify_state(Database *database);

/* Makes a connection ready for writing, with the tables of this release. */
void schema_prepare(Database *database);

/* Takes the tables from that version to this release's, inside the caller's transaction. */
void schema_upgrade(Database *database, int64_t version);

/* Takes a connection that only reads, and returns one that shows its file in this release's
 * format, without changing it. The caller owns the result, which may have failed already. */
Database *schema_view(Database *database);
