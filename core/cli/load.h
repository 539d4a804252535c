/* Loads the YAML file that a command line means. */

#pragma once

#include "cli/invocation.h"
#include "runners/catalog.h"

typedef enum {
    LOAD_PLAIN,
    LOAD_WITH_WARNINGS,
} LoadKind;

/* `argument` is as for where_is_file(). The caller owns a reference. If the file cannot be found or
 * has errors, prints why and is NULL: the command then ends with STATUS_USAGE. */
Config *load_or_complain(const Invocation *invocation, const char *argument, CatalogKind plugins,
                         LoadKind kind);
