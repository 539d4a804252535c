/* Notices when the machine is given another time zone. */

#pragma once

#include "config/config.h"

typedef struct ZoneWatch ZoneWatch;

/* `settle` is started when the zone's file may have changed. The caller owns the result. */
ZoneWatch *zone_watch_new(RotaScheduler *scheduler, RotaTimer *settle);
void zone_watch_free(ZoneWatch *watch);

/* These block, and one thread at a time may call them. */

/* Watches the zone's file as its links now resolve. Call it before the zone is read. */
void zone_watch_renew(ZoneWatch *watch);

/* `config` in the machine's present zone; NULL if it is in that already, or if the zone cannot be
 * read. The caller owns a reference. */
Config *zone_watch_update(ZoneWatch *watch, Config *config);

/* For a reload that was the first to read a new zone: makes `*config`, which replaces `previous`,
 * say which zone its jobs come from. */
void zone_record_change(const Config *previous, Config **config);
