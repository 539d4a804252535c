/* The time by which history ages: the wall clock, as far as it can be believed.
 *
 * A clock that jumps ahead may be wrong, and what is deleted does not come back. So this one never
 * jumps, not even over the daemon's downtime: it catches up by at most a day in each hour. */

#pragma once

#include <rota/rota.h>

typedef struct {
    RotaInstant time;    /* the furthest that it has come; it is stored for the next daemon */
    RotaUptime read_at;  /* when it was last read */
    RotaDuration offset; /* the wall clock less the uptime, then */
    RotaUptime steady_since;
} AgeClock;

/* A run is too old if it ended before `oldest`. One that ended after `newest` was dated by a wrong
 * clock, and says nothing about the age of the runs that followed it. */
typedef struct {
    RotaInstant oldest, newest;
} AgeWindow;

/* `stored` is ROTA_NEVER for a store that has no past. */
AgeClock age_clock_start(RotaInstant stored, RotaInstant wall, RotaUptime uptime);

void age_clock_advance(AgeClock *clock, RotaInstant wall, RotaUptime uptime);

/* Which runs are within `age`, as of the last advance. */
AgeWindow age_clock_window(const AgeClock *clock, RotaDuration age);
