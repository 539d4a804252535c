/* Finds a cron expression's next slot. */

#include "lib/calendar/cron.h"

enum { SUNDAY = 0, SATURDAY = 6 };

/* Multiplying seven bits by this repeats them for five weeks. */
#define EACH_WEEK (BIT(0) | BIT(7) | BIT(14) | BIT(21) | BIT(28))

static uint64_t bits_from(uint64_t bits, unsigned first)
{
    return bits >> first << first;
}

/* The days of a month that fall on one of `weekdays`, and some past its end. */
static uint64_t days_on(uint64_t weekdays, unsigned first_weekday)
{
    uint64_t first_week = (weekdays | weekdays << 7) >> first_weekday & EVERY_WEEKDAY;

    return first_week * EACH_WEEK << 1;
}

static uint64_t days_by_weekday(const Cron *cron, unsigned length, unsigned first_weekday)
{
    uint64_t days = days_on(cron->weekdays, first_weekday);

    for (unsigned week = 0; cron->weeks >> 7 * week; week++) {
        unsigned start = week == LAST_WEEK ? length - 6 : 7 * week + 1;
        uint64_t weekdays = cron->weeks >> 7 * week & EVERY_WEEKDAY;

        days |= days_on(weekdays, first_weekday) & EVERY_WEEKDAY << start;
    }
    return days;
}

static unsigned nearest_workday(unsigned day, unsigned length, unsigned first_weekday)
{
    unsigned weekday = (first_weekday + day - 1) % 7;

    if (weekday == SATURDAY)
        return day <= 1 ? 3 : day - 1;
    if (weekday == SUNDAY)
        return day == length ? day - 2 : day + 1;
    return day;
}

static uint64_t days_by_number(const Cron *cron, unsigned length, unsigned first_weekday)
{
    uint64_t days = cron->days | cron->from_end >> (31 - length);

    for (uint64_t left = cron->nearest; left; left &= left - 1) {
        unsigned day = lowest_bit(left) == LAST_WORKDAY ? length : lowest_bit(left);
        if (day <= length)
            days |= BIT(nearest_workday(day, length, first_weekday));
    }
    return days;
}

uint64_t cron_days_of_month(const Cron *cron, unsigned length, unsigned first_weekday)
{
    uint64_t by_number = days_by_number(cron, length, first_weekday);
    uint64_t by_weekday = days_by_weekday(cron, length, first_weekday);
    uint64_t whole_month = (BIT(length) - 1) << 1;

    return (cron->either_day ? by_number | by_weekday : by_number & by_weekday) & whole_month;
}

/* Moves `day` on to the first that matches. False if none does. */
static bool seek_day(const Cron *cron, int64_t *day)
{
    Date from = date_from_days(*day);

    for (unsigned year = from.year; year <= LAST_YEAR; year++, from = (Date){ year, 1, 1 }) {
        uint64_t months = cron_has_year(cron, year) ? bits_from(cron->months, from.month) : 0;

        for (; months; months &= months - 1) {
            unsigned month = lowest_bit(months);
            int64_t first = days_from_date((Date){ year, month, 1 });
            uint64_t days =
                cron_days_of_month(cron, month_length(year, month), weekday_from_days(first));

            days = bits_from(days, month == from.month ? from.day : 1);
            if (days) {
                *day = first + lowest_bit(days) - 1;
                return true;
            }
        }
    }
    return false;
}

/* The time of the lowest hour, minute and second in three sets. */
static unsigned earliest_time(uint64_t hours, uint64_t minutes, uint64_t seconds)
{
    return lowest_bit(hours) * SECONDS_AN_HOUR + lowest_bit(minutes) * SECONDS_A_MINUTE +
           lowest_bit(seconds);
}

/* The first time of day from `from` on that matches, or SECONDS_A_DAY. */
static unsigned seek_time(const Cron *cron, unsigned from)
{
    unsigned hour = from / SECONDS_AN_HOUR;
    unsigned minute = from / SECONDS_A_MINUTE % 60;

    if (cron->hours & BIT(hour)) {
        uint64_t seconds = bits_from(cron->seconds, from % SECONDS_A_MINUTE);
        uint64_t later_minutes = bits_from(cron->minutes, minute + 1);

        if (cron->minutes & BIT(minute) && seconds)
            return earliest_time(BIT(hour), BIT(minute), seconds);
        if (later_minutes)
            return earliest_time(BIT(hour), later_minutes, cron->seconds);
    }

    uint64_t later_hours = bits_from(cron->hours, hour + 1);
    return later_hours ? earliest_time(later_hours, cron->minutes, cron->seconds) : SECONDS_A_DAY;
}

LocalSeconds cron_first_match(const Cron *cron, LocalSeconds from)
{
    int64_t today = rota_floor_div(from, SECONDS_A_DAY);
    unsigned time = seek_time(cron, (unsigned)(from - today * SECONDS_A_DAY));
    int64_t day = time < SECONDS_A_DAY ? today : today + 1;

    if (!cron_is_daily(cron) && !seek_day(cron, &day))
        return NO_MATCH;
    if (day != today)
        time = earliest_time(cron->hours, cron->minutes, cron->seconds);
    return day * SECONDS_A_DAY + time;
}

/* A wild schedule is due whenever the clock shows one of its times. */
static RotaInstant next_wild(const Cron *cron, const RotaZone *zone, UtcSeconds after)
{
    UtcSeconds from = after + 1;

    for (const Span *span = zone_span_at(zone, from); from < SPANS_END; from = (++span)->start) {
        LocalSeconds match = cron_first_match(cron, from + span->offset);

        if (match - span->offset < span[1].start)
            return instant_from_seconds(match - span->offset);

        /* Only a clock that is about to go back can show a time that has run out. */
        if (match == NO_MATCH && span[1].start - OFFSET_BOUND > from + span->offset)
            break;
    }
    return ROTA_NEVER;
}

/* A fixed schedule is due when the clock first reaches one of its times, or jumps past it. */
static RotaInstant next_fixed(const Cron *cron, const RotaZone *zone, UtcSeconds after)
{
    LocalSeconds match = cron_first_match(cron, zone_latest_shown(zone, after) + 1);

    return match == NO_MATCH ? ROTA_NEVER : instant_from_seconds(zone_first_reaching(zone, match));
}

RotaInstant cron_next(const Cron *cron, const RotaZone *zone, RotaInstant after)
{
    UtcSeconds seconds = rota_floor_div(after, ROTA_SECOND);

    return cron->wild ? next_wild(cron, zone, seconds) : next_fixed(cron, zone, seconds);
}
