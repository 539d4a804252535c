/* Instants as people write them. Any thread may call these. */

#pragma once

#include "lib/calendar/zone.h"

/* In English, from Sunday. */
extern const char *const rota_weekday_names[7];

/* Reads RFC 3339, or a date with an optional time such as "2027-03-01 09:00", in `zone`. A time
 * that the zone repeats means its first pass, and one that it skips means the end of the gap. */
bool rota_instant_parse(const char *text, const RotaZone *zone, RotaInstant *instant,
                        GError **error);

/* The same, as a schedule, which remembers whether the text left the offset to the zone. */
RotaSchedule *rota_instant_parse_schedule(const char *text, RotaZone *zone, GError **error);

/* All the instants that a text may be short for: a day, a second or a millisecond. */
typedef struct {
    RotaInstant first, last;
    bool is_day;
    bool has_offset; /* so the zone has no say in it */
} RotaPeriod;

/* Takes what rota_instant_parse() does. */
bool rota_period_parse(const char *text, const RotaZone *zone, RotaPeriod *period, GError **error);
