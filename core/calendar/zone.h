/* Time zones, as tables of offset changes read from the zone database. Any thread may call these.
 */

#pragma once

#include <rota/rota.h>

typedef struct RotaZone RotaZone;

/* The zone of that name; for NULL, $TZ and then the machine's. The caller owns a reference. */
RotaZone *rota_zone_get(const char *name, GError **error);
RotaZone *rota_zone_ref(RotaZone *zone);
void rota_zone_unref(RotaZone *zone);

const char *rota_zone_name(const RotaZone *zone);

/* Whether two zones have the same offsets at all times, as one does after an update that leaves it
 * alone. */
bool rota_zone_equal(const RotaZone *a, const RotaZone *b);

/* Seconds east of UTC at an instant. */
int rota_zone_offset(const RotaZone *zone, RotaInstant instant);

/* Empties the cache, so that an updated database is read. Zones in use stay as they are. */
void rota_zone_forget_all(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaZone, rota_zone_unref)
