/* The URL of a cluster's database. Any part of it may be a piece of a password that lacks its
 * escapes, so no message repeats one. Any thread may call these. */

#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails for a URL that libpq would refuse or misread. It connects to nothing. */
bool url_check(const char *url, GError **error);

/* A message of libpq's or the server's, with *** for each value of the URL. The caller frees it. */
char *url_mask(const char *url, const char *message);
