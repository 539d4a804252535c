/* Lists a field's values in English. */

#include "lib/calendar/values.h"

/* Fewer values than these read best one by one. */
enum { SHORTEST_RUN = 3, SHORTEST_SERIES = 7 };

static void add_bits(CronValues *values, uint64_t bits, unsigned base)
{
    for (; bits; bits &= bits - 1)
        values->at[values->count++] = (uint16_t)(base + lowest_bit(bits));
}

static unsigned common_step(const CronValues *values)
{
    int step = values->count > 1 ? values->at[1] - values->at[0] : 0;

    for (unsigned i = 2; i < values->count; i++) {
        if (values->at[i] - values->at[i - 1] != step)
            return 0;
    }
    return (unsigned)step;
}

void values_of_field(CronValues *values, const Cron *cron, FieldId id)
{
    const uint64_t bits[FIELD_COUNT] = {
        cron->seconds, cron->minutes, cron->hours, cron->days, cron->months, cron->weekdays, 0,
    };

    values->id = id;
    values->count = 0;
    add_bits(values, bits[id], 0);
    for (unsigned word = 0; id == FIELD_YEAR && cron->years && word < YEAR_WORDS; word++)
        add_bits(values, cron->years[word], FIRST_CRON_YEAR + 64 * word);
    values->step = common_step(values);
}

void values_of_weekdays(CronValues *values, const Cron *cron)
{
    enum { SUNDAY = 1 << 0, MONDAY = 1 << 1, SATURDAY = 1 << 6 };
    uint64_t bits = cron->weekdays;

    if (bits & SUNDAY && (bits & SATURDAY || !(bits & MONDAY)))
        bits ^= SUNDAY | BIT(7);
    values->id = FIELD_WEEKDAY;
    values->count = 0;
    add_bits(values, bits, 0);
    values->step = common_step(values);
}

bool values_are_all(const CronValues *values)
{
    return values->count == cron_fields[values->id].count;
}

bool values_go_round(const CronValues *values)
{
    return values->step * values->count == cron_fields[values->id].count;
}

const char *ordinal_suffix(unsigned number)
{
    static const char *const suffixes[] = { "th", "st", "nd", "rd" };

    return suffixes[number % 10 > 3 || number % 100 / 10 == 1 ? 0 : number % 10];
}

static void append_value(GString *out, FieldId id, unsigned value)
{
    const CronField *field = &cron_fields[id];

    if (field->names)
        g_string_append(out, field->names[(value - field->first) % field->count]);
    else
        g_string_append_printf(out, "%u%s", value, id == FIELD_DAY ? ordinal_suffix(value) : "");
}

/* The phrase for the values from one index to another. */
static char *phrase_for(const CronValues *values, unsigned first, unsigned last, unsigned step)
{
    GString *out = g_string_new(values->id == FIELD_DAY ? "the " : "");

    append_value(out, values->id, values->at[first]);
    if (last > first) {
        g_string_append(out, values->id == FIELD_DAY ? " to the " : " to ");
        append_value(out, values->id, values->at[last]);
    }
    if (step > 1)
        g_string_append_printf(out, " in steps of %u", step);
    return g_string_free(out, FALSE);
}

void values_add_phrases(const CronValues *values, GPtrArray *phrases)
{
    if (values->step && values->count >= SHORTEST_SERIES) {
        g_ptr_array_add(phrases, phrase_for(values, 0, values->count - 1, values->step));
        return;
    }
    for (unsigned first = 0, last; first < values->count; first = last + 1) {
        last = first;
        while (last + 1 < values->count && values->at[last + 1] == values->at[last] + 1)
            last++;
        if (last - first + 1 < SHORTEST_RUN)
            last = first;
        g_ptr_array_add(phrases, phrase_for(values, first, last, 1));
    }
}

void append_phrases(GString *out, const GPtrArray *phrases)
{
    for (unsigned i = 0; i < phrases->len; i++) {
        if (i > 0)
            g_string_append(out, i + 1 < phrases->len ? ", " : " and ");
        g_string_append(out, phrases->pdata[i]);
    }
}

void append_values(GString *out, const CronValues *values)
{
    g_autoptr(GPtrArray) phrases = g_ptr_array_new_with_free_func(g_free);

    values_add_phrases(values, phrases);
    append_phrases(out, phrases);
}

TimeText time_text(unsigned time, bool with_seconds)
{
    TimeText out;

    g_snprintf(out.text, sizeof out.text, "%02u:%02u:%02u", time / SECONDS_AN_HOUR % 24,
               time / SECONDS_A_MINUTE % 60, time % SECONDS_A_MINUTE);
    if (!with_seconds)
        out.text[sizeof "00:00" - 1] = '\0';
    return out;
}
