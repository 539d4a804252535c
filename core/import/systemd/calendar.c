/* Turns a value of OnCalendar= into a cron expression. */

#include <string.h>

#include "import/systemd/unit.h"
#include "lib/calendar/zone.h"

enum { SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY, YEAR, FIELDS };

/* Every month has this many days, so systemd counts no further back from its end. */
enum { SHORTEST_MONTH = 28 };

static const struct {
    const char *noun;
    int first, last;
} fields[FIELDS] = {
    { "second", 0, 59 }, { "minute", 0, 59 }, { "hour", 0, 23 },      { "day", 1, 31 },
    { "month", 1, 12 },  { "weekday", 0, 6 }, { "year", 1970, 2199 },
};

/* In systemd's order. */
static const char *const weekdays[] = { "monday", "tuesday",  "wednesday", "thursday",
                                        "friday", "saturday", "sunday" };

typedef struct {
    const ImportPlace *place;
    FieldValues sets[FIELDS]; /* weekday 0 is Monday */
    bool is_from_end;         /* day 1 is the month's last */
} Event;

/* Reading */

static const char *spell_out(const char *name)
{
    static const char *const names[][2] = {
        { "minutely", "*:*" },
        { "hourly", "*:0" },
        { "daily", "0:0" },
        { "weekly", "mon" },
        { "monthly", "*-1" },
        { "quarterly", "1,4,7,10-1" },
        { "(semi|bi)-?annually", "1,7-1" },
        { "yearly|ann?ually", "1-1" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *pattern = g_strdup_printf("^(%s)$", names[i][0]);

        if (g_regex_match_simple(pattern, name, G_REGEX_CASELESS, 0))
            return names[i][1];
    }
    return name;
}

static int read_weekday(const char *name)
{
    for (int day = 0; day < 7; day++) {
        if (g_ascii_strcasecmp(name, weekdays[day]) == 0 ||
            (strlen(name) == 3 && g_ascii_strncasecmp(name, weekdays[day], 3) == 0))
            return day;
    }
    return -1;
}

static bool read_weekdays(Event *event, const char *text)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);

    for (char **item = items; *item && (**item || item[1]); item++) {
        g_auto(GStrv) ends = g_regex_split_simple("\\.\\.|-", *item, 0, 0);
        unsigned count = g_strv_length(ends);
        int from = count == 1 || count == 2 ? read_weekday(ends[0]) : -1;
        int until = from < 0 ? -1 : read_weekday(ends[count - 1]);

        if (from < 0 || until < from)
            return import_refuse(
                event->place, "\"%s\" is no weekday, nor a range of them from Mon to Sun", *item);
        field_add(&event->sets[WEEKDAY], from, until, 1);
    }
    return true;
}

/* Negative if it is none. */
static int read_value(size_t field, const char *text)
{
    const char *point = field == SECOND ? strchr(text, '.') : NULL;
    bool is_whole = point && point[1] && point[1 + strspn(point + 1, "0")] == '\0';
    g_autofree char *digits = is_whole ? g_strndup(text, (size_t)(point - text)) : g_strdup(text);

    return import_read_number(digits);
}

static int read_end(size_t field, const char *text)
{
    int value = read_value(field, text);

    if (field != YEAR || value < 0 || value >= 100)
        return value;
    return value + (value < 70 ? 2000 : 1900);
}

/* A value or a range, perhaps with a step. From the month's end, a step alone goes towards it. */
static bool read_item(Event *event, size_t field, const char *text)
{
    FieldValues *set = &event->sets[field];
    bool is_from_end = field == DAY && event->is_from_end;
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    g_auto(GStrv) ends = g_strsplit(parts[0] ? parts[0] : "", "..", 2);

    if (!ends[0])
        return false;

    int from = read_end(field, ends[0]);
    int until = ends[1] ? read_end(field, ends[1]) : from;
    int step = parts[1] ? read_value(field, parts[1]) : 1;
    if (from < set->first || until < from || step < 1)
        return false;
    if (parts[1] && !ends[1] && is_from_end)
        from = (from - 1) % step + 1;
    else if (parts[1] && !ends[1])
        until = set->last;
    until -= (until - from) % step;
    field_add(set, from, until, step);

    /* A step has to reach a second value, and so has a range of seconds. */
    bool may_be_alone = ends[1] ? field != SECOND || parts[1] : !parts[1];
    return until <= (is_from_end ? SHORTEST_MONTH : set->last) &&
           (from < until || (from == until && may_be_alone));
}

static bool read_field(Event *event, size_t field, const char *text)
{
    FieldValues *set = &event->sets[field];
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    char **item = items;

    if (g_str_equal(text, "*")) {
        field_add(set, set->first, set->last, 1);
        return true;
    }
    while (*item && read_item(event, field, *item))
        item++;
    if (*items && !*item)
        return true;
    if (field == SECOND && g_regex_match_simple("[0-9]\\.[0-9]*[1-9]", text, 0, 0))
        return import_refuse(event->place, "a schedule has no fractions of a second; use `every`");
    return import_refuse(event->place,
                         "systemd cannot read \"%s\" as the %s; write *, or values from %d to %d "
                         "in the forms A, A..B and A/STEP",
                         text, fields[field].noun, set->first, set->last);
}

static bool read_date(Event *event, const char *text)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "-~", -1);
    unsigned count = g_strv_length(parts);
    const char *tilde = strchr(text, '~');

    if (count < 2 || count > 3 || (tilde && strpbrk(tilde + 1, "-~")))
        return import_refuse(event->place, "\"%s\" is no date; write YEAR-MONTH-DAY", text);
    event->is_from_end = tilde && !g_str_equal(tilde, "~*");
    return read_field(event, YEAR, count == 3 ? parts[0] : "*") &&
           read_field(event, MONTH, parts[count - 2]) && read_field(event, DAY, parts[count - 1]);
}

static bool read_time(Event *event, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);

    return read_field(event, HOUR, parts[0]) && read_field(event, MINUTE, parts[1]) &&
           read_field(event, SECOND, parts[2] ? parts[2] : "0");
}

/* Weekdays, a date and a time, of which each may be left out. */
static bool read_event(Event *event, const char *at)
{
    const ImportPlace *place = event->place;

    if (!read_weekdays(event, g_ascii_isalpha(*at) ? import_take_word(place, &at) : "mon..sun"))
        return false;

    bool has_date = *at && at[strcspn(at, BLANKS ":")] != ':';
    if (!read_date(event, has_date ? import_take_word(place, &at) : "*-*"))
        return false;
    if (*at && (!strchr(at, ':') || strpbrk(at, BLANKS)))
        return import_refuse(place, "\"%s\" is no time, or no known zone follows it", at);
    return read_time(event, *at ? at : "0:0");
}

/* Takes a zone off the end of the text. */
static const char *take_zone(const ImportPlace *place, char *text)
{
    char *blank = strrchr(text, ' ');
    const char *name = blank && g_ascii_strcasecmp(blank, " utc") != 0 ? blank + 1 : "UTC";
    g_autoptr(RotaZone) zone = blank ? rota_zone_get(name, NULL) : NULL;

    if (!zone)
        return NULL;
    name = import_keep(place, name);
    *blank = '\0';
    g_strchomp(text);
    return name;
}

/* "@" and seconds since 1970, as a date and a time in UTC. The caller frees the result. */
static char *spell_out_instant(const char *text)
{
    guint64 seconds;

    if (*text != '@' || !g_ascii_string_to_unsigned(text + 1, 10, 0, G_MAXUINT32, &seconds, NULL))
        return g_strdup(text);

    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc((gint64)seconds);
    return g_date_time_format(time, "%F %T UTC");
}

/* Writing */

/* The three letters of each weekday that is in the set, or that is not, each with the suffix. */
static const char *list_weekdays(const Event *event, bool are_in, const char *suffix,
                                 char separator)
{
    g_autoptr(GString) list = g_string_new(NULL);

    for (int day = 0; day < 7; day++) {
        if (event->sets[WEEKDAY].has[day] == are_in)
            g_string_append_printf(list, "%c%.3s%s", separator, weekdays[day], suffix);
    }
    return import_keep(event->place, list->str + 1);
}

/* Runs of three or more are ranges. */
static const char *format_weekdays(const Event *event)
{
    const char *numbers = field_format(event->place, &event->sets[WEEKDAY], false);
    g_autoptr(GString) names = g_string_new(NULL);

    if (strchr(numbers, '/'))
        return list_weekdays(event, true, "", ',');
    for (; *numbers; numbers++)
        g_string_append_printf(names, g_ascii_isdigit(*numbers) ? "%.3s" : "%.1s",
                               g_ascii_isdigit(*numbers) ? weekdays[*numbers - '0'] : numbers);
    return import_keep(event->place, names->str);
}

static const char *format_days(const Event *event)
{
    g_autoptr(GString) list = g_string_new(NULL);

    if (!event->is_from_end)
        return field_format(event->place, &event->sets[DAY], true);
    for (int back = SHORTEST_MONTH - 1; back >= 0; back--) {
        if (event->sets[DAY].has[back] && back > 0)
            g_string_append_printf(list, ",L-%d", back);
        else if (event->sets[DAY].has[back])
            g_string_append(list, ",L");
    }
    return import_keep(event->place, list->str + 1);
}

/* "#2" if the days are just the second week of a month, and "L" for the last; otherwise NULL. */
static const char *find_week(const Event *event)
{
    static const char *const weeks[][2] = {
        { "1-7", "#1" }, { "8-14", "#2" }, { "15-21", "#3" }, { "22-28", "#4" }, { "29-31", "#5" },
    };
    const char *days = field_format(event->place, &event->sets[DAY], false);

    if (event->is_from_end)
        return g_str_equal(days, "1-7") ? "L" : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(weeks); i++) {
        if (g_str_equal(days, weeks[i][0]))
            return weeks[i][1];
    }
    return NULL;
}

/* systemd wants both the day and the weekday. So does rota if one of them begins with a star. */
static const char *combine_days(const Event *event, const char **texts)
{
    const char *week = find_week(event);

    texts[DAY] = format_days(event);
    texts[WEEKDAY] = "*";
    if (field_count(&event->sets[WEEKDAY]) == 7)
        return NULL;
    if (*texts[DAY] == '*') {
        texts[WEEKDAY] = format_weekdays(event);
    } else if (week) {
        texts[DAY] = "*";
        texts[WEEKDAY] = list_weekdays(event, true, week, ',');
    } else {
        return list_weekdays(event, false, "", '\n');
    }
    return NULL;
}

static bool write_event(const Event *event, TimerCalendar *calendar)
{
    g_autoptr(GError) error = NULL;
    const char *texts[FIELDS + 1] = { 0 };

    /* With a star for its minute or hour, it would run again in an hour that a zone repeats. */
    for (size_t field = 0; field < FIELDS; field++)
        texts[field] =
            field_format(event->place, &event->sets[field], field != MINUTE && field != HOUR);
    calendar->except = combine_days(event, texts);
    if (g_str_equal(texts[YEAR], "*"))
        texts[YEAR] = NULL;

    bool is_short = !texts[YEAR] && g_str_equal(texts[SECOND], "0");
    g_autofree char *expression = g_strjoinv(" ", (char **)texts + (is_short ? MINUTE : SECOND));
    calendar->schedule = import_keep(event->place, expression);
    return import_is_schedule(expression, &error) ||
           import_refuse(event->place, "%s", error->message);
}

bool calendar_convert(const ImportPlace *place, const char *text, TimerCalendar *calendar)
{
    g_autofree char *words = spell_out_instant(text);
    Event event = { .place = place };

    for (size_t field = 0; field < FIELDS; field++)
        event.sets[field] =
            (FieldValues){ .first = fields[field].first, .last = fields[field].last };
    calendar->zone = take_zone(place, words);
    return read_event(&event, spell_out(words)) && write_event(&event, calendar);
}
