/* The output of runs that have ended, from when it grows until the database has it. */

#pragma once

#include "cluster/postgres/connection.h"

/* The newest output of each run. The caller owns it. */
GHashTable *late_outputs_new(void);
void late_outputs_set(GHashTable *outputs, int64_t run, GBytes *bytes, int64_t total);

/* Moves to `outputs` those of `older` that it has nothing newer for. */
void late_outputs_put_back(GHashTable *outputs, GHashTable *older);

/* Removes each as it is written, and leaves those that have to be tried again. */
void late_outputs_write(GHashTable *outputs, DbConnection *db);
