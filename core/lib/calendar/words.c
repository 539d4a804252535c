/* Describes a schedule in English: its times of day, then its dates, then its zone. */

#include <inttypes.h>

#include "lib/base/quantity.h"
#include "lib/calendar/words-private.h"

/* The second, minute and hour fields, in that order. */
enum { TIME_FIELDS = FIELD_HOUR + 1 };

/* A day's times are listed if they are this few; or twice as many, if they keep no period. */
enum { FEW_TIMES = 3 };

static const unsigned seconds_in[TIME_FIELDS] = { 1, SECONDS_A_MINUTE, SECONDS_AN_HOUR };

static const struct {
    const char *noun;
    RotaDuration length;
} units[] = {
    { "day", ROTA_DAY },
    { "hour", ROTA_HOUR },
    { "minute", ROTA_MINUTE },
    { "second", ROTA_SECOND },
    { "millisecond", ROTA_MILLISECOND },
};

static void append_duration(GString *out, RotaDuration duration)
{
    if (duration % ROTA_MILLISECOND != 0) {
        g_string_append(out, rota_duration_format(duration).text);
        return;
    }
    for (size_t i = 0; duration > 0; i++) {
        int64_t count = duration / units[i].length;

        duration %= units[i].length;
        if (count > 0)
            g_string_append_printf(out, "%" PRId64 " %s%s%s", count, units[i].noun,
                                   count > 1 ? "s" : "", duration > 0 ? " " : "");
    }
}

static void append_every(GString *out, RotaDuration period)
{
    g_string_append(out, "every ");

    /* "every day" would suggest a time of day, which an interval does not keep. */
    if (period == ROTA_DAY) {
        g_string_append(out, "24 hours");
        return;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
        if (period == units[i].length) {
            g_string_append(out, units[i].noun);
            return;
        }
    }
    append_duration(out, period);
}

/* Times of day */

static unsigned count_times(const CronValues *fields)
{
    return fields[FIELD_SECOND].count * fields[FIELD_MINUTE].count * fields[FIELD_HOUR].count;
}

/* The day's times count from 0. */
static unsigned nth_time(const CronValues *fields, unsigned n)
{
    unsigned time = 0;

    for (size_t i = 0; i < TIME_FIELDS; i++) {
        time += fields[i].at[n % fields[i].count] * seconds_in[i];
        n /= fields[i].count;
    }
    return time;
}

static bool has_seconds(const CronValues *fields)
{
    return fields[FIELD_SECOND].count > 1 || fields[FIELD_SECOND].at[0] != 0;
}

/* The seconds between any two neighbours among the day's times; 0 if that varies. */
static unsigned common_period(const CronValues *fields)
{
    unsigned period = 0;
    unsigned below = 1; /* how many times the finer fields make */

    for (size_t i = 0; i < TIME_FIELDS; i++) {
        if (fields[i].count == 1)
            continue;

        unsigned step = fields[i].step * seconds_in[i];
        if (step == 0 || (period && step != period * below))
            return 0;
        period = period ? period : step;
        below *= fields[i].count;
    }
    return period;
}

static void append_listed_times(GString *out, const CronValues *fields)
{
    g_autoptr(GPtrArray) times = g_ptr_array_new_with_free_func(g_free);

    for (unsigned n = 0; n < count_times(fields); n++)
        g_ptr_array_add(times, g_strdup(time_text(nth_time(fields, n), has_seconds(fields)).text));
    g_string_append(out, "at ");
    append_phrases(out, times);
}

/* "every 15 minutes from 09:00 to 17:45" */
static void append_period(GString *out, const CronValues *fields, unsigned period)
{
    unsigned first = nth_time(fields, 0);
    unsigned last = nth_time(fields, count_times(fields) - 1);

    append_every(out, period * ROTA_SECOND);
    if (first > 0 || last + period != SECONDS_A_DAY)
        g_string_append_printf(out, " from %s to %s", time_text(first, has_seconds(fields)).text,
                               time_text(last, has_seconds(fields)).text);
}

/* "at minutes 5 and 50 of every hour", "every 10 seconds of minute 0 of hours 9 to 17" */
static void append_field_by_field(GString *out, const CronValues *fields)
{
    size_t finest = has_seconds(fields) ? FIELD_SECOND : FIELD_MINUTE;
    size_t coarsest = FIELD_HOUR;

    while (coarsest > finest && values_are_all(&fields[coarsest]) &&
           values_are_all(&fields[coarsest - 1]))
        coarsest--;
    for (size_t i = finest; i <= coarsest; i++) {
        const CronValues *values = &fields[i];

        if (i > finest)
            g_string_append(out, " of ");
        if (values_are_all(values) || (i == finest && values_go_round(values) && !values->at[0])) {
            append_every(out, (RotaDuration)values->step * seconds_in[i] * ROTA_SECOND);
            continue;
        }
        g_string_append_printf(out, "%s%s%s ", i == finest ? "at " : "", cron_fields[i].noun,
                               values->count > 1 ? "s" : "");
        append_values(out, values);
    }
}

/* Returns whether it named the times one by one. */
static bool append_times(GString *out, const Cron *cron)
{
    CronValues fields[TIME_FIELDS];

    for (FieldId id = 0; id <= FIELD_HOUR; id++)
        values_of_field(&fields[id], cron, id);

    unsigned period = common_period(fields);
    if (count_times(fields) <= (period ? FEW_TIMES : 2 * FEW_TIMES)) {
        append_listed_times(out, fields);
        return true;
    }

    /* "at minute 17 of every hour" says more than "every hour from 00:17 to 23:17". */
    if (period && (nth_time(fields, 0) == 0 || !values_are_all(&fields[FIELD_HOUR])))
        append_period(out, fields, period);
    else
        append_field_by_field(out, fields);
    return false;
}

/* Dates */

bool cron_restricts_days(const Cron *cron)
{
    return cron->days != EVERY_DAY;
}

bool cron_restricts_weekdays(const Cron *cron)
{
    return cron->weekdays != EVERY_WEEKDAY;
}

static char *phrase_from_end(unsigned before)
{
    if (before == 0)
        return g_strdup("the last day");
    if (before == 1)
        return g_strdup("the day before the last day");
    return g_strdup_printf("the %u%s day before the last day", before, ordinal_suffix(before));
}

static char *phrase_nearest(unsigned day)
{
    if (day == LAST_WORKDAY)
        return g_strdup("the last weekday");
    return g_strdup_printf("the weekday nearest the %u%s", day, ordinal_suffix(day));
}

void append_days(GString *out, const Cron *cron)
{
    g_autoptr(GPtrArray) phrases = g_ptr_array_new_with_free_func(g_free);
    CronValues days;

    values_of_field(&days, cron, FIELD_DAY);
    values_add_phrases(&days, phrases);
    for (uint64_t left = cron->nearest; left; left &= left - 1)
        g_ptr_array_add(phrases, phrase_nearest(lowest_bit(left)));
    for (uint64_t left = cron->from_end; left; left &= left - 1)
        g_ptr_array_add(phrases, phrase_from_end(31 - lowest_bit(left)));
    append_phrases(out, phrases);
}

void append_weekdays(GString *out, const Cron *cron)
{
    static const char *const weeks[] = { "first", "second", "third", "fourth", "fifth", "last" };
    g_autoptr(GPtrArray) phrases = g_ptr_array_new_with_free_func(g_free);
    CronValues weekdays;

    values_of_weekdays(&weekdays, cron);
    values_add_phrases(&weekdays, phrases);
    for (uint64_t left = cron->weeks; left; left &= left - 1)
        g_ptr_array_add(phrases,
                        g_strdup_printf("the %s %s", weeks[lowest_bit(left) / 7],
                                        cron_fields[FIELD_WEEKDAY].names[lowest_bit(left) % 7]));
    append_phrases(out, phrases);
}

static void append_field(GString *out, const char *before, const Cron *cron, FieldId id)
{
    CronValues values;

    values_of_field(&values, cron, id);
    g_string_append(out, before);
    append_values(out, &values);
}

static void append_of_months(GString *out, const Cron *cron)
{
    if (cron->months == EVERY_MONTH)
        g_string_append(out, " of every month");
    else
        append_field(out, " of ", cron, FIELD_MONTH);
}

/* "Monday to Friday" needs no "on". */
static void append_on_weekdays(GString *out, const char *before, const Cron *cron)
{
    CronValues weekdays;

    values_of_weekdays(&weekdays, cron);
    g_string_append(out, before);
    if (weekdays.step != 1 || weekdays.count < 3)
        g_string_append(out, "on ");
    append_weekdays(out, cron);
}

/* The days, and with them the months. */
static void append_dates(GString *out, const Cron *cron, bool by_number, bool by_weekday)
{
    if (by_number) {
        g_string_append(out, ", on ");
        append_days(out, cron);
    }
    if (by_weekday) {
        const char *joint = cron->either_day ? " and also " : " but only ";
        append_on_weekdays(out, by_number ? joint : ", ", cron);
    }
    if (by_number != by_weekday && (by_number || cron->weeks))
        append_of_months(out, cron);
    else if (cron->months != EVERY_MONTH)
        append_field(out, ", in ", cron, FIELD_MONTH);
}

/* Today's offsets are all whole quarters of an hour, which such a schedule does not feel. */
static bool is_alike_in_all_zones(const Cron *cron)
{
    return cron->wild && cron_is_daily(cron) && cron->hours == EVERY_HOUR &&
           cron->minutes >> 15 == (cron->minutes & (BIT(45) - 1));
}

static void append_cron(GString *out, const Cron *cron, const RotaZone *zone)
{
    bool by_number = cron_restricts_days(cron);
    bool by_weekday = cron_restricts_weekdays(cron);

    if (cron->either_day && !(by_number && by_weekday))
        by_number = by_weekday = false;
    if (append_times(out, cron) && !by_number && !by_weekday)
        g_string_append(out, ", every day");
    append_dates(out, cron, by_number, by_weekday);
    if (cron->years)
        append_field(out, ", in ", cron, FIELD_YEAR);
    if (!is_alike_in_all_zones(cron))
        g_string_append_printf(out, " (%s)", zone->name);
}

char *rota_schedule_describe(const RotaSchedule *schedule)
{
    GString *out = g_string_new(NULL);

    if (schedule->kind == ROTA_SCHEDULE_CRON)
        append_cron(out, &schedule->cron, schedule->zone);
    else if (schedule->kind == ROTA_SCHEDULE_INTERVAL)
        append_every(out, schedule->interval);
    else if (schedule->kind == ROTA_SCHEDULE_GRID)
        append_every(out, schedule->step);
    else if (schedule->kind == ROTA_SCHEDULE_INSTANT)
        g_string_printf(out, "once, at %s", rota_instant_format(schedule->instant).text);
    else if (schedule->kind == ROTA_SCHEDULE_PLUGIN)
        g_string_printf(out, "%s (%s)", schedule->source->words, schedule->zone->name);
    else
        g_string_append(out, "when its own function says");
    return g_string_free(out, FALSE);
}
