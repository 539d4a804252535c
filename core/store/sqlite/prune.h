/* Keeps the history of the SQLite store within its limits, a little in each transaction. */

#pragma once

#include "model/record.h"
#include "store/age-clock.h"
#include "store/sqlite/database.h"

typedef struct {
    int64_t runs; /* so many of a job's failures, and so many of its other runs */
    AgeWindow window;
} Retention;

/* Counts a new row of `runs` for its job, and removes the oldest like it if there are too many. */
void prune_after_adding(Database *database, const Retention *keep, const RotaRecord *run);

/* Prunes a few of the jobs whose names come after `*cursor`, which it moves on. The cursor is NULL
 * before the first job, and again after the last. The caller frees it. */
void prune_some_jobs(Database *database, const Retention *keep, char **cursor);

/* Removes some of the keys that are too old. */
void prune_keys(Database *database, const Retention *keep);

/* Records that the history lacks a success of the job's for that slot. */
void prune_mark(Database *database, const char *job, RotaInstant slot);

/* Counts the runs of a database that has no jobs yet. Each is retired until its state is written.
 */
void prune_count_runs(Database *database);
