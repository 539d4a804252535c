/* The files of the zone database (RFC 8536). Any thread may call these, with any bytes. */

#pragma once

#include "lib/calendar/spans.h"

/* Over fifty times the largest real file, and too small for 65,536 changes. */
enum { LARGEST_TZIF = 256 * 1024 };

/* The zone that a file describes. The caller owns a reference. */
RotaZone *rota_zone_from_tzif(const char *name, const void *bytes, size_t size, GError **error);

/* Adds the changes after `after` that a file's footer gives, such as "CET-1CEST,M3.5.0,M10.5.0/3".
 * False if the footer is malformed. */
bool spans_follow_footer(GArray *spans, const char *footer, UtcSeconds after);
