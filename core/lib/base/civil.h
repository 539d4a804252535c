/* The Gregorian calendar, for the years that an instant can reach. Days count from 1970-01-01. */

#pragma once

#include "lib/base/time.h"

enum { SECONDS_A_MINUTE = 60, SECONDS_AN_HOUR = 3600, SECONDS_A_DAY = 86400 };

/* A RotaInstant begins in the first of these years and ends in the last. */
enum { FIRST_YEAR = 1677, LAST_YEAR = 2262 };

/* Whole seconds since 1970, in UTC and on a zone's own clock. */
typedef int64_t UtcSeconds;
typedef int64_t LocalSeconds;

typedef struct {
    unsigned year, month, day; /* the last two from 1 */
} Date;

/* Counting years from March puts the leap day last. The months then repeat in fives of 153 days. */
enum { DAYS_FROM_MARCH_OF_YEAR_0 = 719468, DAYS_IN_400_YEARS = 146097, DAYS_IN_4_YEARS = 1461 };

static inline bool is_leap_year(unsigned year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static inline unsigned month_length(unsigned year, unsigned month)
{
    if (month == 2)
        return is_leap_year(year) ? 29 : 28;
    return 30 + (month + month / 8) % 2;
}

static inline int64_t days_from_date(Date date)
{
    unsigned year = date.year - (date.month < 3);
    unsigned month = date.month < 3 ? date.month + 9 : date.month - 3;
    unsigned before_year = year * 365 + year / 4 - year / 100 + year / 400;
    unsigned before_month = (153 * month + 2) / 5;

    return (int64_t)(before_year + before_month + date.day - 1) - DAYS_FROM_MARCH_OF_YEAR_0;
}

static inline Date date_from_days(int64_t days)
{
    /* In quarters of a day, a century and a year each have one length. */
    unsigned quarters = 4 * (unsigned)(days + DAYS_FROM_MARCH_OF_YEAR_0) + 3;
    unsigned in_century = quarters % DAYS_IN_400_YEARS | 3;
    unsigned year = quarters / DAYS_IN_400_YEARS * 100 + in_century / DAYS_IN_4_YEARS;
    unsigned in_year = in_century % DAYS_IN_4_YEARS / 4;
    unsigned month = (5 * in_year + 2) / 153;
    unsigned day = in_year - (153 * month + 2) / 5 + 1;

    return month < 10 ? (Date){ year, month + 3, day } : (Date){ year + 1, month - 9, day };
}

/* From 0 for Sunday. March of year 0 began on a Wednesday. */
static inline unsigned weekday_from_days(int64_t days)
{
    return (unsigned)(days + DAYS_FROM_MARCH_OF_YEAR_0 + 3) % 7;
}

/* ROTA_NEVER if that is past the last instant. */
static inline RotaInstant instant_from_seconds(UtcSeconds seconds)
{
    return seconds > ROTA_NEVER / ROTA_SECOND ? ROTA_NEVER : seconds * ROTA_SECOND;
}
