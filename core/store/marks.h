/* Claims in the form that is quickest to commit: all that came due together, packed into one row.
 *
 * The same claims follow as ordinary rows, and the transaction that writes those deletes this one.
 * So whatever the table of marks holds is newer than the other tables. */

#pragma once

#include "store/batch.h"
#include "store/database.h"

typedef struct {
    int64_t number; /* grows from one to the next */
    GBytes *packed;
} Marks;

/* For runs that have no message and no failure. The caller owns the result. */
Marks *marks_new(int64_t number, const Claim *claims, size_t count);
void marks_free(Marks *marks);

void marks_write(Database *database, const Marks *marks);
void marks_delete_up_to(Database *database, int64_t number);

/* The writes that the table's rows stand for. The caller owns the result. */
Batch *marks_read(Database *database);
