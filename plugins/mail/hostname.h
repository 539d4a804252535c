/* This machine's full name, which SMTP servers expect in a greeting. */

#pragma once

#include <glib.h>
#include <stdbool.h>

/* An errand. `data` is a GString that holds the host's name. If that has no domain, it gets the one
 * that `hostname --fqdn` would print, where there is one. */
bool hostname_qualify(gpointer data, GError **error);
