/* Which YAML file and which state folder a command line means. The caller frees each result. */

#pragma once

#include "cli/invocation.h"

/* `argument` if it is not NULL; else --file, $ROTA_FILE, or the first usual place that has one. */
char *where_is_file(const Invocation *invocation, const char *argument, GError **error);

/* --state, $ROTA_STATE, or the folder that belongs to the file. It may be "none". The file need not
 * be sound, and only has to be found when neither of the first two is given. */
char *where_is_state(const Invocation *invocation, const char *argument, GError **error);
