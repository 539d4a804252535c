/* Turns clocks into instants, and instants into text. */

#include "lib/base/time.h"

#include <stdlib.h>
#include <time.h>

#include "lib/base/civil.h"
#include "lib/base/digits.h"

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * ROTA_SECOND + now.tv_nsec;
}

RotaInstant rota_clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

RotaUptime rota_clock_uptime(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

static char *spell_after(char *at, char separator, unsigned number, size_t digits)
{
    *at = separator;
    return rota_digits(at + 1, number, digits);
}

/* Not by gmtime_r(), which ends in 2038 on some machines and counts leap seconds under some TZ. */
static RotaInstantText format(RotaInstant instant, int offset, const char *suffix)
{
    int64_t milliseconds = rota_floor_div(instant, ROTA_MILLISECOND);
    UtcSeconds seconds = rota_floor_div(milliseconds, 1000);
    int64_t days = rota_floor_div(seconds + offset, SECONDS_A_DAY);
    unsigned fraction = (unsigned)(milliseconds - seconds * 1000);
    unsigned time = (unsigned)(seconds + offset - days * SECONDS_A_DAY);
    Date date = date_from_days(days);
    RotaInstantText out;

    char *at = rota_digits(out.text, date.year, 4);
    at = spell_after(at, '-', date.month, 2);
    at = spell_after(at, '-', date.day, 2);
    at = spell_after(at, 'T', time / SECONDS_AN_HOUR, 2);
    at = spell_after(at, ':', time % SECONDS_AN_HOUR / SECONDS_A_MINUTE, 2);
    at = spell_after(at, ':', time % SECONDS_A_MINUTE, 2);
    if (fraction)
        at = spell_after(at, '.', fraction, 3);
    g_stpcpy(at, suffix);
    return out;
}

RotaInstantText rota_instant_format(RotaInstant instant)
{
    return format(instant, 0, "Z");
}

RotaInstantText rota_instant_format_at(RotaInstant instant, int offset)
{
    /* RFC 3339 has no seconds in an offset; dropping them on both sides keeps the instant. */
    int minutes = offset / 60;
    char suffix[16];

    char *at = spell_after(suffix, minutes < 0 ? '-' : '+', (unsigned)abs(minutes) / 60, 2);
    spell_after(at, ':', (unsigned)abs(minutes) % 60, 2);
    return format(instant, minutes * 60, suffix);
}
