/* Finds the ways in which a cron expression probably does not mean what its writer thought. */

#include "lib/calendar/words-private.h"

/* Gives a sentence, or NULL. */
typedef char *(*Check)(const Cron *cron);

static char *check_day_fields(const Cron *cron)
{
    bool by_number = cron_restricts_days(cron);
    bool by_weekday = cron_restricts_weekdays(cron);

    if (cron->either_day && by_number != by_weekday)
        return g_strdup_printf("a date need match only one day field, and the %s field matches "
                               "all, so it runs every day; write * there",
                               by_number ? "weekday" : "day");
    if (!by_number || !by_weekday)
        return NULL;

    GString *out = g_string_new("both day fields restrict, so it runs on ");
    append_days(out, cron);
    g_string_append(out, cron->either_day ? " whatever the weekday, and also on "
                                          : ", but only where that falls on ");
    append_weekdays(out, cron);
    if (cron->either_day)
        g_string_append(out, " whatever the date");
    return g_string_free(out, FALSE);
}

/* `named` is the weekday field as Quartz would read it, or NULL. */
static char *check_quartz_weekdays(const Cron *cron, const char *named)
{
    Cron quartz = { 0 };

    if (!named || !cron_parse_fields(FIELD_WEEKDAY, &named, 1, &quartz, NULL) ||
        (quartz.weekdays == cron->weekdays && quartz.weeks == cron->weeks))
        return NULL;

    GString *out = g_string_new("rota counts Monday as 1, so the weekday field means ");
    append_weekdays(out, cron);
    g_string_append(out, "; this looks like Quartz, where it means ");
    append_weekdays(out, &quartz);
    g_string_append_printf(out, "; for that write \"%s\", or else * in place of the ?", named);
    return g_string_free(out, FALSE);
}

static bool has_neighbours(uint64_t bits)
{
    return bits & bits >> 1;
}

/* A range of hours, as in "* 9-17", shows that every minute was meant. */
static char *check_sixty_minutes(const Cron *cron)
{
    if (cron->minutes != EVERY_MINUTE || has_neighbours(cron->hours))
        return NULL;

    unsigned hour = lowest_bit(cron->hours);
    return g_strdup_printf("it runs in each of the sixty minutes from %02u:00 to %02u:59; for one "
                           "run, write 0 as the minute",
                           hour, hour);
}

static char *check_sixty_seconds(const Cron *cron)
{
    if (cron->seconds != EVERY_MINUTE || has_neighbours(cron->minutes))
        return NULL;
    return g_strdup_printf("it runs in each of the sixty seconds of minute %u, since the first of "
                           "six fields is the second; for one run, write 0 there",
                           lowest_bit(cron->minutes));
}

/* For a step that was meant to go round, in a field that it does not divide. */
static char *check_step(const Cron *cron, FieldId id)
{
    static const char *const cycles[] = { "minute", "hour", "day", "month", "year", "week" };
    static const char units[] = { 's', 'm', 'h', 'd', '\0', 'd' };
    const CronField *field = &cron_fields[id];
    const char *noun = id == FIELD_WEEKDAY ? "day" : field->noun;
    CronValues values;

    if (!(cron->stepped & BIT(id)))
        return NULL;
    values_of_field(&values, cron, id);
    if (values.step < 2)
        return NULL;

    unsigned gap = field->count - (values.count - 1) * values.step;
    if (gap >= values.step && !(id == FIELD_DAY && gap == values.step))
        return NULL;

    GString *out = g_string_new(NULL);
    g_string_printf(out, "a step of %u %ss starts again each %s, which leaves ", values.step, noun,
                    cycles[id]);
    if (id == FIELD_DAY)
        g_string_append(out, "an uneven gap");
    else
        g_string_append_printf(out, "an uneven gap of %u %s%s", gap, noun, gap > 1 ? "s" : "");
    if (units[id])
        g_string_append_printf(out, "; for even gaps, use `every: %u%c`", values.step, units[id]);
    return g_string_free(out, FALSE);
}

/* For the change with which `span` starts. */
static char *check_offset_change(const Cron *cron, const RotaZone *zone, const Span *span)
{
    LocalSeconds from = span->start + MIN(span[-1].offset, span->offset);
    LocalSeconds until = span->start + MAX(span[-1].offset, span->offset);
    LocalSeconds match = cron_first_match(cron, from);

    if (match >= until)
        return NULL;

    int64_t day = rota_floor_div(match, SECONDS_A_DAY);
    unsigned time = (unsigned)(match - day * SECONDS_A_DAY);
    Date date = date_from_days(day);
    bool skipped = span->offset > span[-1].offset;
    GString *out = g_string_new(NULL);

    g_string_printf(out, "%s %s %s on %u-%02u-%02u, so ", zone->name, skipped ? "skips" : "repeats",
                    time_text(time, time % SECONDS_A_MINUTE).text, date.year, date.month, date.day);
    if (cron->wild)
        g_string_append(out, skipped ? "that run does not happen" : "it runs both times");
    else if (skipped)
        g_string_append_printf(out, "it runs at %s instead",
                               time_text(time + (unsigned)(until - match), false).text);
    else
        g_string_append(out, "it runs the first time only");
    return g_string_free(out, FALSE);
}

static void add(GPtrArray *warnings, char *sentence)
{
    if (sentence)
        g_ptr_array_add(warnings, sentence);
}

static void check_coming_year(GPtrArray *warnings, const Cron *cron, const RotaZone *zone,
                              UtcSeconds now)
{
    /* Such a schedule keeps its pace through a change, which surprises nobody. */
    if (cron->wild && cron->hours == EVERY_HOUR)
        return;
    for (const Span *span = zone_span_at(zone, now) + 1; span->start <= now + 366 * SECONDS_A_DAY;
         span++)
        add(warnings, check_offset_change(cron, zone, span));
}

GStrv rota_schedule_warnings(const RotaSchedule *schedule, RotaInstant now)
{
    static const Check checks[] = { check_day_fields, check_sixty_minutes, check_sixty_seconds };
    GPtrArray *warnings = g_ptr_array_new();

    if (schedule->kind == ROTA_SCHEDULE_CRON) {
        const Cron *cron = &schedule->cron;

        add(warnings, check_quartz_weekdays(cron, schedule->quartz_weekdays));
        for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
            add(warnings, checks[i](cron));
        for (FieldId id = 0; id <= FIELD_WEEKDAY; id++)
            add(warnings, check_step(cron, id));
        check_coming_year(warnings, cron, schedule->zone, rota_floor_div(now, ROTA_SECOND));
    }
    g_ptr_array_add(warnings, NULL);
    return (GStrv)g_ptr_array_free(warnings, FALSE);
}
