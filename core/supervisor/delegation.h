/* The cgroup that has been delegated to rota, in which it may make others.
 *
 * A cgroup that passes controllers on may hold no process. So rota's own go into its child "rota",
 * and each run gets a sibling of that. */

#pragma once

#include <glib.h>

#include "model/limits.h"

/* Opens it, having moved this process and its ancestors out of the way unless that has been done.
 * The caller owns the descriptor. Without one it returns -1, and the error says how to get one. */
int delegation_claim(GError **error);

/* Whether the children of that cgroup can have these limits. */
bool delegation_allows(int delegated, const Limits *limits, GError **error);
