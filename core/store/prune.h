/* Keeps the history of the SQLite store within its limits, a little in each transaction. */

#pragma once

#include "config/config.h"
#include "store/database.h"

typedef struct {
    int64_t runs;
    RotaInstant oldest; /* a run that ended before this is too old */
} Keep;

/* Counts a new row of `runs` for its job, and removes the job's oldest if it now has too many. */
void prune_after_adding(Database *database, const Keep *keep, const char *job, int64_t run,
                        bool is_skipped);

/* Prunes a few of the jobs whose names come after `*cursor`, which it moves on. The cursor is NULL
 * before the first job, and again after the last. The caller frees it. */
void prune_some_jobs(Database *database, const Keep *keep, char **cursor);
