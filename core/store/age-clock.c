/* Follows the wall clock at a bounded speed. */

#include "store/age-clock.h"

#include "lib/base/time.h"

enum { CATCH_UP_SPEED = 24 };

/* A change of the offset beyond this is a jump, and not drift. */
#define SMALLEST_JUMP ROTA_MINUTE

/* A wall clock that has not jumped for so long is right, however far away it is. */
#define PROVEN_AFTER (7 * ROTA_DAY)

AgeClock age_clock_start(RotaInstant stored, RotaInstant wall, RotaUptime uptime)
{
    return (AgeClock){ stored == ROTA_NEVER ? wall : stored, uptime, wall - uptime, uptime };
}

void age_clock_advance(AgeClock *clock, RotaInstant wall, RotaUptime uptime)
{
    RotaDuration elapsed = uptime - clock->read_at;
    bool has_jumped = ABS(wall - uptime - clock->offset) > SMALLEST_JUMP;

    clock->read_at = uptime;
    clock->offset = wall - uptime;
    if (has_jumped)
        clock->steady_since = uptime;
    if (uptime - clock->steady_since >= PROVEN_AFTER) {
        clock->time = wall;
        return;
    }

    RotaInstant reach = rota_time_add(clock->time, has_jumped ? elapsed : CATCH_UP_SPEED * elapsed);
    clock->time = CLAMP(wall, clock->time, reach);
}

AgeWindow age_clock_window(const AgeClock *clock, RotaDuration age)
{
    RotaInstant wall = clock->read_at + clock->offset;

    return (AgeWindow){ rota_time_add(MIN(wall, clock->time), -age), MAX(wall, clock->time) };
}
