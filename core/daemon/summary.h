/* Counts each job's runs, for the table that `rota run --for` ends with. */

#pragma once

#include "config/config.h"
#include "lib/base/table.h"
#include "model/events.h"

typedef struct Summary Summary;

/* It listens until it is freed. The caller owns it. */
Summary *summary_new(RotaEvents *events);
void summary_free(Summary *summary);

/* A row for each job of `config`. The caller owns the table. */
Table *summary_table(const Summary *summary, const Config *config);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)
