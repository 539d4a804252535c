/* Copies the history out of a database that may be damaged. */

#pragma once

#include "store/sqlite/write.h"

/* Writes every ended run up to `last_run_id` that can be read from `source`. One whose output
 * cannot be read goes without. */
void salvage_history(Database *source, int64_t last_run_id, bool with_output,
                     const Writing *writing);
