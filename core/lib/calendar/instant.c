/* Reads an instant. */

#include "lib/calendar/instant.h"

#include <string.h>

#include "lib/base/error.h"
#include "lib/calendar/scan.h"
#include "lib/calendar/schedule.h"
#include "lib/calendar/spans.h"

/* What the text says, before anything is checked. */
typedef struct {
    Date date;
    bool has_time, has_fraction;
    unsigned hour, minute, second;
    RotaDuration fraction;
    int offset_sign; /* 0 if there is no offset */
    unsigned offset_hours, offset_minutes;
} Written;

static bool scan_digits(const char **at, ptrdiff_t fewest, ptrdiff_t most, unsigned *number)
{
    const char *start = *at;

    return scan_number(at, number) && *at - start >= fewest && *at - start <= most;
}

static bool scan_date(const char **at, Date *date)
{
    return scan_digits(at, 4, 4, &date->year) && scan_char(at, '-') &&
           scan_digits(at, 1, 2, &date->month) && scan_char(at, '-') &&
           scan_digits(at, 1, 2, &date->day);
}

static bool scan_fraction(const char **at, RotaDuration *fraction)
{
    const char *start = *at;

    for (RotaDuration place = ROTA_SECOND / 10; is_digit(**at); ++*at, place /= 10)
        *fraction += (**at - '0') * place;
    return *at > start;
}

static bool scan_time(const char **at, Written *written)
{
    written->has_time = true;
    if (!scan_digits(at, 1, 2, &written->hour) || !scan_char(at, ':') ||
        !scan_digits(at, 2, 2, &written->minute))
        return false;
    if (!scan_char(at, ':'))
        return true;
    if (!scan_digits(at, 2, 2, &written->second))
        return false;
    written->has_fraction = scan_char(at, '.');
    return !written->has_fraction || scan_fraction(at, &written->fraction);
}

/* Z, UTC, +01:00, or +0100 and +01 as date(1) and PostgreSQL print them. */
static bool scan_offset(const char **at, Written *written)
{
    written->offset_sign = **at == '-' ? -1 : 1;
    if (scan_letter(at, 'u'))
        return scan_letter(at, 't') && scan_letter(at, 'c');
    if (!scan_char(at, '+') && !scan_char(at, '-'))
        return scan_letter(at, 'z');

    const char *start = *at;
    if (scan_digits(at, 2, 2, &written->offset_hours))
        return !scan_char(at, ':') || scan_digits(at, 2, 2, &written->offset_minutes);
    written->offset_minutes = written->offset_hours % 100;
    written->offset_hours /= 100;
    return *at - start == 4;
}

/* Skips blanks, and says whether anything follows them. */
static bool has_more(const char **at)
{
    *at += strspn(*at, " \t\r\n");
    return **at != '\0';
}

static bool scan_instant(const char *at, Written *written)
{
    if (!has_more(&at) || !scan_date(&at, &written->date))
        return false;
    if (!scan_letter(&at, 't') && !has_more(&at))
        return true;
    return scan_time(&at, written) && (!has_more(&at) || scan_offset(&at, written)) &&
           !has_more(&at);
}

/* The part that is out of range, or NULL. RFC 3339 allows a leap second. */
static const char *impossible_part(const Written *written)
{
    Date date = written->date;

    if (date.month < 1 || date.month > 12)
        return "month";
    if (date.day < 1 || date.day > month_length(date.year, date.month))
        return "day";
    if (written->hour > 23 || written->minute > 59 || written->second > 60)
        return "time of day";
    return written->offset_hours > 23 || written->offset_minutes > 59 ? "offset" : NULL;
}

static RotaInstant resolve(const Written *written, const RotaZone *zone)
{
    unsigned time =
        written->hour * SECONDS_AN_HOUR + written->minute * SECONDS_A_MINUTE + written->second;
    LocalSeconds local = days_from_date(written->date) * SECONDS_A_DAY + time;

    if (!written->offset_sign)
        return rota_zone_from_local(zone, instant_from_seconds(local) + written->fraction);

    int64_t offset = (int64_t)written->offset_hours * SECONDS_AN_HOUR +
                     (int64_t)written->offset_minutes * SECONDS_A_MINUTE;
    return instant_from_seconds(local - written->offset_sign * offset) + written->fraction;
}

bool rota_instant_parse(const char *text, const RotaZone *zone, RotaInstant *instant,
                        GError **error)
{
    Written written = { 0 };

    if (!scan_instant(text, &written))
        return rota_invalid(error,
                            "\"%s\" is not an instant; write the year first, as in "
                            "2027-03-01 09:00 or 2027-03-01T09:00:00Z",
                            text);

    const char *part = impossible_part(&written);
    if (part)
        return rota_invalid(error, "\"%s\" is not an instant: there is no such %s", text, part);
    if (written.date.year <= FIRST_YEAR || written.date.year >= LAST_YEAR)
        return rota_invalid(error, "\"%s\" is out of range; use a year from %d to %d", text,
                            FIRST_YEAR + 1, LAST_YEAR - 1);
    *instant = resolve(&written, zone);
    return true;
}

bool rota_period_parse(const char *text, const RotaZone *zone, RotaPeriod *period, GError **error)
{
    Written written = { 0 };

    if (!rota_instant_parse(text, zone, &period->first, error) || !scan_instant(text, &written))
        return false;
    period->is_day = !written.has_time;
    period->has_offset = written.offset_sign != 0;
    if (period->is_day) {
        written.hour = 24;
        period->last = resolve(&written, zone) - 1;
    } else {
        period->last = period->first + (written.has_fraction ? ROTA_MILLISECOND : ROTA_SECOND) - 1;
    }
    return true;
}

RotaSchedule *rota_instant_parse_schedule(const char *text, RotaZone *zone, GError **error)
{
    g_autoptr(RotaZone) utc = rota_zone_get("UTC", NULL);
    Written written = { 0 };
    RotaInstant in_utc;

    if (!rota_instant_parse(text, utc, &in_utc, error) || !scan_instant(text, &written))
        return NULL;
    return written.offset_sign ? rota_schedule_new_instant(in_utc)
                               : schedule_new_local_time(in_utc, zone);
}
