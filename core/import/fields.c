/* Writes sets of values as the fields of a cron expression. */

#include "import/import.h"

void field_add(FieldValues *set, int from, int until, int step)
{
    for (int64_t value = from; value <= MIN(until, set->last); value += step) {
        if (value >= set->first)
            set->has[value - set->first] = true;
    }
}

static bool has(const FieldValues *set, int value)
{
    return value <= set->last && set->has[value - set->first];
}

int field_count(const FieldValues *set)
{
    int count = 0;

    for (int value = set->first; value <= set->last; value++)
        count += has(set, value);
    return count;
}

/* The first value from that one on, or one past the field's last. */
static int next_value(const FieldValues *set, int value)
{
    while (value <= set->last && !has(set, value))
        value++;
    return value;
}

/* Appends the values from `from` on that are evenly spaced, and returns the last of them. */
static int append_item(GString *text, const FieldValues *set, int from, bool may_star)
{
    int step = next_value(set, from + 1) - from;
    int until = from;

    while (has(set, until + step) && next_value(set, until + 1) == until + step)
        until += step;

    /* Two values are a list, unless they are the halves of the field. */
    bool is_star = may_star && from == set->first && until + step > set->last;
    if (until - from < 2 * step && !(is_star && 2 * step == set->last + 1 - from)) {
        g_string_append_printf(text, "%d", from);
        return from;
    }
    if (is_star)
        g_string_append_c(text, '*');
    else
        g_string_append_printf(text, "%d-%d", from, until);
    if (step > 1)
        g_string_append_printf(text, "/%d", step);
    return until;
}

const char *field_format(const ImportPlace *place, const FieldValues *set, bool may_star)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (int value = next_value(set, set->first); value <= set->last;) {
        g_string_append(text, text->len > 0 ? "," : "");
        value = next_value(set, append_item(text, set, value, may_star) + 1);
    }
    return import_keep(place, text->str);
}

bool import_is_schedule(const char *expression, GError **error)
{
    g_autoptr(RotaSchedule) schedule = rota_schedule_parse(expression, "UTC", error);

    return schedule != NULL;
}

int import_read_number(const char *text)
{
    guint64 number;

    return g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT, &number, NULL) ? (int)number : -1;
}
