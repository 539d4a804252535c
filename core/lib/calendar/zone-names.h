/* The names that the zone database holds. Any thread may call these. */

#pragma once

#include <stdbool.h>

/* $TZDIR, or the usual folder. */
const char *zone_database(void);

/* Whether the text has the form of a zone's name, and so stays inside the database as a path. */
bool zone_name_is_well_formed(const char *name);

/* Why there is no zone of that name, with the nearest that there is. The caller frees it. */
char *zone_name_explain_unknown(const char *name);
