/* What the reader needs of postgres.so, which alone has libpq. The module's table begins with it.
 */

#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fails for a URL that libpq would refuse or misread. The message repeats no part of it. */
typedef bool (*UrlCheck)(const char *url, GError **error);
