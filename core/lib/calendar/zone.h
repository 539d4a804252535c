/* Time zones, as tables of offset changes read from the zone database. Any thread may call these.
 */

#pragma once

#include "lib/base/time.h"

typedef struct RotaZone RotaZone;

/* The zone of that name; for NULL, $TZ and then the machine's. The caller owns a reference. */
RotaZone *rota_zone_get(const char *name, GError **error);
RotaZone *rota_zone_ref(RotaZone *zone);
void rota_zone_unref(RotaZone *zone);

const char *rota_zone_name(const RotaZone *zone);

/* What names the zone in $TZ: its name, or the path of a file that has none. */
const char *rota_zone_identifier(const RotaZone *zone);

/* A copied file has no name of its own, and all such zones are called "local time". For those this
 * is a hash of the offsets, which tells them apart; for any other it is 0. */
uint64_t rota_zone_nameless_digest(const RotaZone *zone);

/* Whether two zones have the same offsets at all times, as one does after an update that leaves it
 * alone. */
bool rota_zone_equal(const RotaZone *a, const RotaZone *b);

/* Seconds east of UTC at an instant. */
int rota_zone_offset(const RotaZone *zone, RotaInstant instant);

/* What the zone's clock shows then, as if it were in UTC. ROTA_NEVER stays so. */
static inline RotaInstant rota_zone_to_local(const RotaZone *zone, RotaInstant instant)
{
    return instant == ROTA_NEVER
               ? instant
               : rota_time_add(instant, rota_zone_offset(zone, instant) * ROTA_SECOND);
}

/* When the zone's clock first reaches a local time, which is given as if it were in UTC. For one
 * that the zone skips, that is the end of the gap. */
RotaInstant rota_zone_from_local(const RotaZone *zone, RotaInstant local);

/* The last instant at which the clock of `to` has shown no second that `from` had not shown by
 * `instant`. */
RotaInstant rota_zone_same_local_time(const RotaZone *from, RotaInstant instant,
                                      const RotaZone *to);

/* The file that the machine's zone is read from; NULL if $TZ names a zone. */
const char *rota_zone_machine_file(void);

/* Empties the cache, so that an updated database is read. Zones in use stay as they are. */
void rota_zone_forget_all(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaZone, rota_zone_unref)
