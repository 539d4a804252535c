/* Checks a call's arguments against its operation's parameters. */

#pragma once

#include "control/operation.h"

/* Writes each argument to its field of `state`. `arguments` may be NULL. */
bool arguments_read(const Operation *operation, json_t *arguments, gpointer state, GError **error);

/* Frees those fields, however far the reading came. */
void arguments_clear(const Operation *operation, gpointer state);
