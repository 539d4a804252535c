/* The tables of the SQLite store, and their versions. */

#pragma once

#include "store/database.h"

/* The columns that `runs` and `open_runs` share, in the order that they are written and read. */
#define RECORD_COLUMNS                                                                             \
    "id, job, status, cause, attempt, resumes, due, started, finished, count, message"

/* The columns of `jobs` that hold a JobState, likewise. */
#define STATE_COLUMNS                                                                              \
    "schedule_digest, cursor, newest_slot, every, last_tick, boot, started, succeeded,"            \
    " last_success, paused, disabled, failing, retired, held_since, rewound_from, jitter, untold"

/* The version of the file: 0 if it is empty. Another program's, or a newer rota's, is an error. */
int64_t schema_version(Database *database);

/* Reads every page, and fails if one is damaged. */
void schema_verify(Database *database);

/* Makes a connection ready for writing, with the tables of this release. */
void schema_prepare(Database *database);
