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

/* Seconds east of UTC at an instant. */
int rota_zone_offset(const RotaZone *zone, RotaInstant instant);

/* Empties the cache, so that an updated database is read. Zones in use stay as they are. */
void rota_zone_forget_all(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaZone, rota_zone_unref)
