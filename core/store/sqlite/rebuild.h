/* Makes the database anew: at the first start, and after it has been deleted or damaged. */

#pragma once

#include "store/sqlite/mirror.h"

/* Where the file goes that a new one replaces. */
#define OLD_DATABASE_SUFFIX ".old"

typedef struct {
    const char *folder;
    uint64_t id;
    const Mirror *state;
    Database *history;    /* NULL for none */
    WriteContext context; /* but for its database */
} Rebuild;

/* Writes a whole database beside the folder's own, then puts it in that one's place in one step.
 * It closes `history`, whether it succeeds or not. It blocks. */
bool rebuild_database(const Rebuild *rebuild, GError **error);
