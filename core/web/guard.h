/* The secrets that open the server, each with what it allows. */

#pragma once

#include "control/rights.h"

/* The pass is a cookie that opens the page's files and nothing else. A browser sends its cookies to
 * every port of a host, other users' too, so no token ever goes into one. */
typedef struct {
    GHashTable *rights; /* by a digest of each token */
    char *pass, *pass_name;
    char *pass_header; /* for Set-Cookie */
} Guard;

/* Reads the files of the named tokens, so it blocks. `token` is the daemon's own. The caller owns
 * the result, which does not change. */
Guard *guard_new(const WebSpec *spec, const char *token, GError **error);
void guard_free(Guard *guard);

/* What the token in an Authorization header allows. NULL for a wrong one, and for NULL. */
Rights *guard_find_rights(const Guard *guard, const char *authorization);

bool guard_accepts_pass(const Guard *guard, const char *pass);
