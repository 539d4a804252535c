/* Which YAML file and which state folder a command line means. The caller frees each result. */

#pragma once

#include "cli/invocation.h"

/* `argument` if it is not NULL; else --file, $ROTA_FILE, or the first usual place that has one. */
char *where_is_file(const Invocation *invocation, const char *argument, GError **error);

/* Whether what stands in place of a file may have been meant as the name of a job. */
bool could_name_job(const char *argument);

/* --state, $ROTA_STATE, or the folder that belongs to the file. It may be "none". The file need not
 * be sound, or be there: if no usual place has one that this user can see, it is the system's. */
char *where_is_state(const Invocation *invocation, const char *argument);
