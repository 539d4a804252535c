/* Turns the times of a crontab's line into the schedule that Debian's cron or cronie finds there.
 */

#include <string.h>

#include "import/cron/crontab.h"
#include "lib/base/quantity.h"
#include "lib/calendar/schedule.h"

enum { MINUTE, HOUR, DAY, MONTH, WEEKDAY, FIELDS };

static const struct {
    const char *noun;
    int first, count;
    const char *names; /* three letters for each value */
    RotaDuration unit; /* 0 where jitter would move the time of day */
} fields[FIELDS] = {
    [MINUTE] = { "minute", 0, 60, "", ROTA_MINUTE },
    [HOUR] = { "hour", 0, 24, "", ROTA_HOUR },
    [DAY] = { "day", 1, 31, "", 0 },
    [MONTH] = { "month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec", 0 },
    [WEEKDAY] = { "weekday", 0, 7, "sunmontuewedthufrisat", 0 },
};

typedef struct {
    CrontabReader *reader;
    const ImportPlace *place; /* the reader's */
    const char *written[FIELDS];
    RotaDuration jitter[FIELDS];
    bool matches_nothing;
} Times;

/* One item of a list, as far as it makes sense: rota's own parser refuses what does not. */
typedef struct {
    size_t field;
    const char *text;
    char joint;      /* '-', '~' or none */
    int first, last; /* negative if unreadable */
    int step;        /* 0 for none, and negative if unreadable */
} Item;

static int read_value(size_t field, const char *text)
{
    for (const char *name = fields[field].names; *name; name += 3) {
        if (g_ascii_strncasecmp(name, text, 3) == 0)
            return fields[field].first + (int)(name - fields[field].names) / 3;
    }
    return import_read_number(text);
}

static Item read_item(size_t field, const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    Item item = { field, text, text[strcspn(text, "-~")], -1, -1, 0 };

    if (!parts[0] || !*parts[0])
        return item;

    g_auto(GStrv) ends = g_strsplit_set(parts[0], "-~", 2);
    bool is_star = g_str_equal(parts[0], "*");
    bool may_be_open = item.joint == '~';
    item.first =
        is_star || (may_be_open && !*ends[0]) ? fields[field].first : read_value(field, ends[0]);
    item.last = !ends[1] || (may_be_open && !*ends[1])
                    ? fields[field].first + fields[field].count - 1
                    : read_value(field, ends[1]);
    item.step = parts[1] ? import_read_number(parts[1]) : 0;
    return item;
}

/* cronie picks one value of "10~40" at random. */
static char *convert_random(Times *times, const Item *item)
{
    RotaDuration unit = fields[item->field].unit;
    const char *noun = fields[item->field].noun;

    times->jitter[item->field] = MAX(times->jitter[item->field], (item->last - item->first) * unit);
    if (!unit)
        import_warn(times->place, "rota cannot pick a %s at random, so %s becomes %d", noun,
                    item->text, item->first);
    else if (strchr(times->written[item->field], ','))
        import_warn(times->place, "%s becomes jitter, which delays the list's other %ss too",
                    item->text, noun);
    else if (item->field == HOUR)
        import_warn(times->place, "%s becomes jitter, which does not keep to the minute",
                    item->text);
    return g_strdup_printf("%d", item->first);
}

/* A leading star decides how the day fields combine and what happens at a clock change. */
static bool needs_star(const Times *times, size_t field)
{
    static const size_t partner[FIELDS] = { HOUR, MINUTE, WEEKDAY, MONTH, DAY };

    /* Of two partners that both have one, the later keeps it. */
    return field != MONTH && (*times->written[partner[field]] != '*' || partner[field] < field);
}

/* cron takes a step of any size, which then never reaches a second value. */
static char *convert_long_step(Times *times, const Item *item)
{
    import_warn(times->place,
                "cron reads %s as %s %d alone, and so does this job; for an interval, use `every`",
                item->text, fields[item->field].noun, item->first);
    if (*item->text == '*' && needs_star(times, item->field))
        return g_strdup_printf("*/%d", fields[item->field].count);
    return g_strdup_printf("%d", item->first);
}

/* The item in rota's terms, or NULL if it matches nothing. The caller frees it. */
static char *convert_item(Times *times, const Item *item)
{
    int highest = fields[item->field].first + fields[item->field].count - (item->field != WEEKDAY);

    if (MIN(item->first, item->last) < fields[item->field].first || item->step < 0 ||
        MAX(item->first, item->last) > highest)
        return g_strdup(item->text);
    if (item->joint == '~' && item->first <= item->last && item->step == 0)
        return convert_random(times, item);
    if (item->joint == '-' && item->first > item->last) {
        bool ends_on_sunday =
            item->field == WEEKDAY && item->last == 0 && times->reader->origin->format != FROM_CRON;

        import_warn(times->place,
                    ends_on_sunday ? "some crons find no day in %s; this job runs up to Sunday"
                                   : "cron finds no value in the reversed range %s, so it is left "
                                     "out; if busybox ran this file, which wraps it, add "
                                     "--from busybox",
                    item->text);
        return ends_on_sunday ? g_strdup(item->text) : NULL;
    }
    if (item->step > fields[item->field].count)
        return convert_long_step(times, item);
    return g_strdup(item->text);
}

static const char *convert_field(Times *times, size_t field)
{
    g_auto(GStrv) written = g_strsplit(times->written[field], ",", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    for (char **text = written; *text; text++) {
        Item item = read_item(field, *text);
        g_autofree char *converted = convert_item(times, &item);

        if (converted)
            g_strv_builder_add(builder, converted);
    }

    g_auto(GStrv) items = g_strv_builder_end(builder);
    g_autofree char *list = g_strjoinv(",", items);
    return *items ? import_keep(times->place, list) : NULL;
}

static char *join(const char *const converted[FIELDS], const char *day, const char *month)
{
    return g_strjoin(" ", converted[MINUTE], converted[HOUR], day, month, converted[WEEKDAY], NULL);
}

/* February 31 is a common way to switch a line off. */
static bool is_impossible_date(const char *const converted[FIELDS])
{
    g_autofree char *any_day = join(converted, "*", converted[MONTH]);
    g_autofree char *any_month = join(converted, converted[DAY], "*");

    return import_is_schedule(any_day, NULL) && import_is_schedule(any_month, NULL);
}

/* A field with no values stops the job, unless it is a day field and the other one can match. */
static void fill_empty_fields(Times *times, const char *converted[FIELDS])
{
    bool either_day = *times->written[DAY] != '*' && *times->written[WEEKDAY] != '*' &&
                      (converted[DAY] || converted[WEEKDAY]);

    for (size_t field = 0; field < FIELDS; field++) {
        if (converted[field])
            continue;
        converted[field] = "*";
        times->matches_nothing |= !(either_day && (field == DAY || field == WEEKDAY));
    }
}

static bool convert_fields(Times *times, ImportJob *job)
{
    g_autoptr(GError) error = NULL;
    const char *converted[FIELDS];

    for (size_t field = 0; field < FIELDS; field++)
        converted[field] = convert_field(times, field);
    fill_empty_fields(times, converted);

    g_autofree char *expression = join(converted, converted[DAY], converted[MONTH]);
    if (!import_is_schedule(expression, &error) && !is_impossible_date(converted))
        return import_refuse(times->place, "%s", error->message);

    g_autofree char *written = join(times->written, times->written[DAY], times->written[MONTH]);
    if (error || times->matches_nothing)
        crontab_leave_unscheduled(times->reader, written);
    else
        job->keys[KEY_SCHEDULE] = import_keep(times->place, expression);
    return true;
}

/* rota takes more than cron does, and reads mon#2 in another way. */
static bool review_syntax(Times *times)
{
    const char *weekday = times->written[WEEKDAY];
    g_autofree char *all = join(times->written, times->written[DAY], times->written[MONTH]);

    if (strchr(all, '~') && !crontab_allow_cronie(times->reader, "~ in a time"))
        return false;
    if (g_regex_match_simple("[?]|[a-z]{4}|[ ,\\d]l|\\dw|(^|[ ,])\\w+/", all, G_REGEX_CASELESS, 0))
        crontab_note_rejected(times->reader, "it cannot read the times");
    if (times->reader->format == FROM_CRON && strchr(weekday, '#')) {
        times->written[WEEKDAY] =
            import_printf(times->place, "%.*s", (int)strcspn(weekday, "#"), weekday);
        import_warn(times->place,
                    "Debian's cron reads %s as %s, and so does this job; put the # back for one "
                    "week of the month",
                    weekday, times->written[WEEKDAY]);
    }
    return true;
}

static bool read_fields(Times *times, const char **at, ImportJob *job)
{
    const char *line = *at;

    for (size_t field = 0; field < FIELDS; field++)
        times->written[field] = import_take_word(times->place, at);
    if (*times->written[WEEKDAY])
        return review_syntax(times) && convert_fields(times, job);
    if (strstr(line, "\u00a0"))
        return import_refuse(times->place, "a non-breaking space stands where a plain one belongs");
    return import_refuse(times->place, "this line is too short; write minute, hour, day, month "
                                       "and weekday, then the command");
}

bool vixie_read_times(CrontabReader *reader, const char **at, ImportJob *job)
{
    Times times = { .reader = reader, .place = &reader->place };

    if (!(**at == '@' ? crontab_read_name(reader, at, job) : read_fields(&times, at, job)))
        return false;

    RotaDuration jitter = reader->random_delay + times.jitter[MINUTE] + times.jitter[HOUR];
    if (jitter > 0)
        job->keys[KEY_JITTER] = import_keep(&reader->place, rota_duration_format(jitter).text);
    job->keys[KEY_TIMEZONE] = reader->zone;
    return true;
}
