/* Works out the yearly offset changes that the rule at the end of a TZif file stands for. */

#include <stdlib.h>
#include <string.h>

#include "lib/calendar/scan.h"
#include "lib/calendar/tzif.h"

typedef enum {
    DAY_OF_YEAR,        /* "59": from 0 */
    DAY_OF_COMMON_YEAR, /* "J60": from 1, never counting February 29 */
    DAY_OF_WEEK,        /* "M3.5.0": a month, a week (5 is the last) and a weekday */
} DayForm;

/* One of a year's two changes. */
typedef struct {
    DayForm form;
    unsigned month, week, day;
    int time; /* after that day's midnight on the old clock; it may be days off either way */
    int old_offset, new_offset;
} YearlyChange;

static bool scan_abbreviation(const char **at)
{
    bool bracketed = scan_char(at, '<');
    size_t length = strspn(*at, bracketed ? G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+-"
                                          : G_CSET_A_2_Z G_CSET_a_2_z);

    *at += length;
    return length > 0 && (!bracketed || scan_char(at, '>'));
}

static bool scan_between(const char **at, unsigned least, unsigned most, unsigned *number)
{
    return scan_number(at, number) && *number >= least && *number <= most;
}

/* [+-]hours[:minutes[:seconds]] */
static bool scan_time(const char **at, int *time)
{
    int sign = !scan_char(at, '+') && scan_char(at, '-') ? -1 : 1;
    unsigned hours, minutes = 0, seconds = 0;

    if (!scan_between(at, 0, 167, &hours) ||
        (scan_char(at, ':') && !scan_between(at, 0, 59, &minutes)) ||
        (scan_char(at, ':') && !scan_between(at, 0, 59, &seconds)))
        return false;
    *time = sign * (int)(hours * SECONDS_AN_HOUR + minutes * SECONDS_A_MINUTE + seconds);
    return true;
}

/* A footer counts westwards. */
static bool scan_offset(const char **at, int *offset)
{
    int west;

    if (!scan_time(at, &west))
        return false;
    *offset = -west;
    return abs(west) < OFFSET_BOUND - SECONDS_AN_HOUR;
}

static bool scan_day(const char **at, YearlyChange *change)
{
    if (scan_char(at, 'M')) {
        change->form = DAY_OF_WEEK;
        return scan_between(at, 1, 12, &change->month) && scan_char(at, '.') &&
               scan_between(at, 1, 5, &change->week) && scan_char(at, '.') &&
               scan_between(at, 0, 6, &change->day);
    }
    change->form = scan_char(at, 'J') ? DAY_OF_COMMON_YEAR : DAY_OF_YEAR;
    return scan_between(at, change->form == DAY_OF_YEAR ? 0 : 1, 365, &change->day);
}

/* ,day[/time] */
static bool scan_change(const char **at, int old_offset, int new_offset, YearlyChange *change)
{
    *change = (YearlyChange){
        .time = 2 * SECONDS_AN_HOUR,
        .old_offset = old_offset,
        .new_offset = new_offset,
    };
    return scan_char(at, ',') && scan_day(at, change) &&
           (!scan_char(at, '/') || scan_time(at, &change->time));
}

static int64_t day_of_change(const YearlyChange *change, unsigned year)
{
    int64_t new_year = days_from_date((Date){ year, 1, 1 });

    if (change->form == DAY_OF_YEAR)
        return new_year + change->day;
    if (change->form == DAY_OF_COMMON_YEAR)
        return new_year + change->day - 1 + (change->day >= 60 && is_leap_year(year));

    int64_t first = days_from_date((Date){ year, change->month, 1 });
    unsigned days = (change->day + 7 - weekday_from_days(first)) % 7 + 7 * (change->week - 1);
    return first + (days < month_length(year, change->month) ? days : days - 7);
}

static Span span_from(const YearlyChange *change, unsigned year)
{
    LocalSeconds local = day_of_change(change, year) * SECONDS_A_DAY + change->time;

    return (Span){ local - change->old_offset, change->new_offset };
}

static void add_years(GArray *spans, const YearlyChange changes[2], UtcSeconds after)
{
    for (unsigned year = FIRST_YEAR; year <= LAST_YEAR; year++) {
        Span pair[] = { span_from(&changes[0], year), span_from(&changes[1], year) };
        size_t earlier = pair[1].start < pair[0].start;

        for (size_t i = 0; i < 2; i++) {
            const Span *span = &pair[i ^ earlier];
            if (span->start > after)
                spans_change(spans, span->start, span->offset);
        }
    }
}

bool spans_follow_footer(GArray *spans, const char *footer, UtcSeconds after)
{
    const char *at = footer;
    YearlyChange changes[2];
    int standard;

    if (!scan_abbreviation(&at) || !scan_offset(&at, &standard))
        return false;
    if (*at == '\0') {
        spans_change(spans, after, standard);
        return true;
    }

    int summer = standard + SECONDS_AN_HOUR;
    if (!scan_abbreviation(&at) || (*at != ',' && !scan_offset(&at, &summer)) ||
        !scan_change(&at, standard, summer, &changes[0]) ||
        !scan_change(&at, summer, standard, &changes[1]) || *at != '\0')
        return false;
    add_years(spans, changes, after);
    return true;
}
