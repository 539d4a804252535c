/* Arithmetic on times and dates. Any thread may call these. */

#pragma once

#include <rota/rota.h>

/* A sum that stops at the ends of time, so that anything plus ROTA_NEVER is never. */
static inline int64_t rota_time_add(int64_t time, RotaDuration duration)
{
    int64_t sum;

    if (__builtin_add_overflow(time, duration, &sum))
        return duration > 0 ? ROTA_NEVER : INT64_MIN;
    return sum;
}

/* Division that rounds down, for times before 1970 too. `divisor` is positive. */
static inline int64_t rota_floor_div(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* Read the real clocks. Code that has a scheduler asks that instead, so that tests can set it. */
RotaInstant rota_clock_wall(void);
RotaUptime rota_clock_uptime(void);

/* The wall clock without its fraction, for times that are shown to people. */
static inline RotaInstant rota_clock_wall_second(void)
{
    return rota_clock_wall() / ROTA_SECOND * ROTA_SECOND;
}

/* Returned by value, so that a call can stand among printf's arguments. */
typedef struct {
    char text[48];
} RotaInstantText;

/* RFC 3339 in UTC, with milliseconds if it has any: 2027-01-01T00:00:00Z. */
RotaInstantText rota_instant_format(RotaInstant instant);

/* The same at `offset` seconds east of UTC: 2027-01-01T01:00:00+01:00. */
RotaInstantText rota_instant_format_at(RotaInstant instant, int offset);
