/* Claims in the form that is quickest to commit: all that came due together, packed into one row.
 *
 * The same claims follow as ordinary rows, and the transaction that writes those deletes this one.
 * So whatever the table `marks` holds is newer than the other tables. */

#pragma once

#include "store/sqlite/batch.h"
#include "store/sqlite/database.h"

typedef struct {
    int64_t number; /* grows from one to the next */
    GBytes *bytes;
} PackedClaims;

/* The caller owns the result. */
PackedClaims *packed_claims_new(int64_t number, const Claim *claims, size_t count);
void packed_claims_free(PackedClaims *claims);

void packed_claims_write(Database *database, const PackedClaims *claims);
void packed_claims_delete_up_to(Database *database, int64_t number);

/* The writes that the table's rows stand for. The caller owns the result. */
Batch *packed_claims_read(Database *database);
