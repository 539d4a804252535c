/* Which YAML file and which state folder a command line means. The caller frees each result. */

#pragma once

#include "cli/command.h"
#include "runners/catalog.h"

/* `argument` if it is not NULL; else --file, $ROTA_FILE, or the first usual place that has one. */
char *where_is_file(const Invocation *invocation, const char *argument, GError **error);

/* Whether what stands in place of a file may have been meant as the name of a job. */
bool could_name_job(const char *argument);

/* --state, $ROTA_STATE, or the folder that belongs to the file. It may be "none". The file need not
 * be sound, or be there: if no usual place has one that this user can see, it is the system's. */
char *where_is_state(const Invocation *invocation, const char *argument);

typedef enum {
    LOAD_PLAIN,
    LOAD_WITH_WARNINGS,
} LoadKind;

/* `argument` is as for where_is_file(). The caller owns a reference. If the file cannot be found or
 * has errors, prints why and is NULL: the command then ends with STATUS_USAGE. */
Config *load_or_complain(const Invocation *invocation, const char *argument, CatalogKind plugins,
                         LoadKind kind);
