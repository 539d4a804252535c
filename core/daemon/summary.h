/* Counts each job's runs, for the table that `rota run --for` ends with. */

#pragma once

#include "config/config.h"
#include "lib/base/table.h"
#include "model/events.h"

/* A RotaListener. It adds to `by_job`, a hash table that owns its names and counts. */
void summary_count(const RotaEvent *event, gpointer by_job);

/* A row for each job of `config`. The caller owns the table. */
Table *summary_table(GHashTable *by_job, const Config *config);
