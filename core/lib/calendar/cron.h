/* A cron expression, held as sets of bits. Any thread may call these. */

#pragma once

#include "lib/calendar/spans.h"

typedef enum {
    FIELD_SECOND,
    FIELD_MINUTE,
    FIELD_HOUR,
    FIELD_DAY,
    FIELD_MONTH,
    FIELD_WEEKDAY,
    FIELD_YEAR,
    FIELD_COUNT,
} FieldId;

typedef struct {
    const char *noun;
    unsigned first, count;    /* its values */
    const char *const *names; /* of each value; NULL if they have none */
} CronField;

enum { FIRST_CRON_YEAR = 1970, CRON_YEARS = 230, YEAR_WORDS = (CRON_YEARS + 63) / 64 };

extern const CronField cron_fields[FIELD_COUNT];

#define BIT(n) (UINT64_C(1) << (n))

/* Full sets. The first serves for seconds too. */
#define EVERY_MINUTE (BIT(60) - 1)
#define EVERY_HOUR (BIT(24) - 1)
#define EVERY_DAY ((BIT(31) - 1) << 1)
#define EVERY_MONTH ((BIT(12) - 1) << 1)
#define EVERY_WEEKDAY (BIT(7) - 1)

/* In Cron.nearest and Cron.weeks. */
enum { LAST_WORKDAY = 0, LAST_WEEK = 5 };

/* In a set, bit n stands for the value n unless its comment says otherwise. */
typedef struct {
    uint64_t seconds, minutes;
    uint64_t weeks;  /* 5#2 is bit 7 * (2 - 1) + 5, and 5L is bit 7 * LAST_WEEK + 5 */
    uint64_t *years; /* owned: YEAR_WORDS words, from FIRST_CRON_YEAR; NULL for any year */
    uint32_t hours, days;
    uint32_t from_end; /* L and L-3, as the days that they are in a month of 31 */
    uint32_t nearest;  /* 15W, and LW as bit LAST_WORKDAY */
    uint16_t months;
    uint8_t weekdays;
    uint8_t stepped; /* the fields that have a step up to their end, by FieldId */
    bool either_day; /* a date need match only one of the day and the weekday */
    bool wild;       /* the minute or the hour begins with a star */
} Cron;

/* What separates fields. A newline does too, since a block of YAML ends with one. */
static inline bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline const char *skip_blanks(const char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

static inline const char *skip_word(const char *at)
{
    while (*at && !is_blank(*at))
        at++;
    return at;
}

static inline unsigned lowest_bit(uint64_t bits)
{
    return (unsigned)__builtin_ctzll(bits);
}

static inline bool cron_has_year(const Cron *cron, unsigned year)
{
    unsigned index = year - FIRST_CRON_YEAR;

    return !cron->years || (index < CRON_YEARS && cron->years[index / 64] & BIT(index % 64));
}

static inline bool cron_is_daily(const Cron *cron)
{
    return cron->days == EVERY_DAY && cron->months == EVERY_MONTH &&
           cron->weekdays == EVERY_WEEKDAY && !cron->years;
}

/* Reads five to seven fields. On success the caller frees cron->years. */
bool cron_parse(const char *text, Cron *cron, GError **error);

/* Sets the fields of `cron` from `first` on, one from each word, but leaves that of a lone star. */
bool cron_parse_fields(FieldId first, const char *const *words, size_t count, Cron *cron,
                       GError **error);

/* Replaces an error's message if the text has a character that only looks like the right one. */
void cron_blame_lookalike(const char *text, GError **error);

/* The days that match in a month of that length, whose 1st falls on that weekday. */
uint64_t cron_days_of_month(const Cron *cron, unsigned length, unsigned first_weekday);

/* Later than any time that a clock shows. */
#define NO_MATCH (2 * SPANS_END)

/* The first time from `from` on that matches, on a clock that is never changed; or NO_MATCH. */
LocalSeconds cron_first_match(const Cron *cron, LocalSeconds from);

/* The first slot strictly after `after`, or ROTA_NEVER. */
RotaInstant cron_next(const Cron *cron, const RotaZone *zone, RotaInstant after);
