/* Judges a request by its headers. Any thread may ask, and a header that is missing is NULL. */

#pragma once

#include "config/config.h"

/* The pass is a cookie that opens the page's files and nothing else. A browser sends its cookies to
 * every port of a host, other users' too, so the token itself never goes into one. */
typedef struct {
    GStrv hosts; /* from the file */
    char *token;
    char *pass, *pass_name;
    char *pass_header; /* for Set-Cookie */
} Guard;

/* The caller owns it. */
Guard *guard_new(const WebSpec *spec, const char *token);
void guard_free(Guard *guard);

/* Whether Host names this daemon. Any other name may be an attacker's that now resolves to it. */
bool guard_knows_host(const Guard *guard, const char *host);

/* Whether the request comes from the dashboard's own page, or from no page at all. */
bool guard_knows_origin(const Guard *guard, const char *origin, const char *host);

bool guard_accepts_token(const Guard *guard, const char *authorization);
bool guard_accepts_pass(const Guard *guard, const char *pass);
