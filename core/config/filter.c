/* Reads a job's `except`, `shift`, `from` and `until`. */

#include "model/filter.h"

#include <string.h>

#include "config/reader.h"
#include "lib/base/time.h"
#include "lib/calendar/instant.h"

/* How many items of `except` are named when it is put into words. */
enum { MOST_NAMED = 6 };

/* Whether a schedule is empty must not depend on when the file is read: 2000-01-01. */
#define EARLY_INSTANT (946684800 * ROTA_SECOND)

typedef struct {
    ConfigReader *reader;
    SlotFilter filter;
    GString *words;
} FilterDraft;

/* From 0 for Sunday; -1 unless the text is a name, or three or more of its first letters. */
static int parse_weekday(const char *text)
{
    for (int day = 0; day < 7; day++) {
        if (strlen(text) >= 3 &&
            g_ascii_strncasecmp(text, rota_weekday_names[day], strlen(text)) == 0)
            return day;
    }
    return -1;
}

static bool add_weekdays(FilterDraft *draft, const char *first, const char *last)
{
    int from = parse_weekday(first), to = parse_weekday(last);

    if (from < 0 || to < 0)
        return false;
    for (int day = from; day <= (to < from ? to + 7 : to); day++)
        draft->filter.weekdays |= 1U << day % 7;
    g_string_append(draft->words, rota_weekday_names[from]);
    if (to != from)
        g_string_append_printf(draft->words, " to %s", rota_weekday_names[to]);
    return true;
}

/* Its times are local, unless it has an offset. */
static bool parse_period(const char *text, RotaPeriod *period, GError **error)
{
    g_autoptr(RotaZone) utc = rota_zone_get("UTC", NULL);

    return rota_period_parse(text, utc, period, error);
}

static bool is_time_of_day(const char *text)
{
    size_t digits = strspn(text, G_CSET_DIGITS);

    return digits > 0 && digits <= 2 && text[digits] == ':';
}

/* Of local times. A time of day is put on the first day of 1970. */
static bool parse_end(const FilterDraft *draft, const char *text, LocalRange *end, GError **error)
{
    bool is_daily = is_time_of_day(text);
    g_autofree char *whole = g_strconcat(is_daily ? "1970-01-01 " : "", text, NULL);
    RotaPeriod period;

    if (is_daily && g_str_equal(text, "24:00")) {
        *end = (LocalRange){ ROTA_DAY - 1, ROTA_DAY - 1 };
        return true;
    }
    if (!parse_period(whole, &period, is_daily ? NULL : error) || (is_daily && period.has_offset)) {
        if (is_daily)
            g_set_error(error, ROTA_ERROR, ROTA_ERROR_INVALID,
                        "\"%s\" is not a time of day, such as 22:00", text);
        return false;
    }

    int offset =
        period.has_offset ? rota_zone_offset(draft->reader->job.spec->when.zone, period.first) : 0;
    *end = (LocalRange){ period.first + offset * ROTA_SECOND, period.last + offset * ROTA_SECOND };
    return true;
}

static void add_range(LocalRanges *ranges, RotaInstant first, RotaInstant last)
{
    ranges->items[ranges->count++] = (LocalRange){ first, last };
}

/* Both ends are the same text for a single date. */
static void read_range(FilterDraft *draft, const Node *item, const char *first, const char *last)
{
    g_autoptr(GError) error = NULL;
    SlotFilter *filter = &draft->filter;
    LocalRange from, to;

    if (!parse_end(draft, first, &from, &error) || !parse_end(draft, last, &to, &error)) {
        reader_refuse(draft->reader, "except", item, "%s", error->message);
    } else if (is_time_of_day(first) != is_time_of_day(last)) {
        reader_refuse(draft->reader, "except", item,
                      "give both ends a date, or neither for a time of every day");
    } else if (!is_time_of_day(first)) {
        if (from.first > to.last)
            reader_refuse(draft->reader, "except", item, "this range ends before it begins");
        add_range(&filter->periods, from.first, to.last);
    } else if (from.first <= to.last) {
        add_range(&filter->times, from.first, to.last);
    } else {
        add_range(&filter->times, from.first, ROTA_DAY - 1);
        add_range(&filter->times, 0, to.last);
    }
    g_string_append(draft->words, first);
    if (last != first)
        g_string_append_printf(draft->words, " to %s", last);
}

static void read_plugin_days(FilterDraft *draft, const Node *map)
{
    ConfigReader *reader = draft->reader;
    RotaSchedule *schedule = reader_read_plugin_schedule(reader, "except", map);
    const Node *file = node_find(node_find(map, "with"), "file");

    if (!schedule)
        return;
    draft->filter.day_sets[draft->filter.day_set_count++] =
        loaded_day_set(reader->loaded, schedule);
    review_excepted_days(reader, map, schedule);
    g_string_append_printf(draft->words, "the days of %s",
                           file && node_is_scalar(file) ? file->text
                                                        : node_find(map, "plugin")->text);
}

static Node text_node(const Node *near, const char *text)
{
    return (Node){ near->place, NODE_TEXT, strlen(text) & NODE_COUNT_MASK, .text = text };
}

/* It is short for {plugin: ical, with: {file: NAME}}. */
static void read_calendar(FilterDraft *draft, const Node *name)
{
    const Node with[] = { text_node(name, "file"), *name };
    const Node pairs[] = { text_node(name, "plugin"),
                           text_node(name, "ical"),
                           text_node(name, "with"),
                           { name->place, NODE_MAP, 1, .items = with } };

    read_plugin_days(draft, &(Node){ name->place, NODE_MAP, 2, .items = pairs });
}

/* Weekdays may be joined by a hyphen too, as in a cron expression. False if it has no known form.
 */
static bool read_days_or_times(FilterDraft *draft, const Node *item, const char *text)
{
    const char *joint = strstr(text, "..") || !g_ascii_isalpha(*text) ? ".." : "-";
    g_auto(GStrv) ends = g_strsplit(text, joint, 2);
    const char *first = ends[0] ? g_strstrip(ends[0]) : "";
    const char *last = ends[0] && ends[1] ? g_strstrip(ends[1]) : first;

    if (!g_ascii_isdigit(*first))
        return add_weekdays(draft, first, last);
    if (!*last || (is_time_of_day(first) && strchr(first, '-')))
        return false;
    read_range(draft, item, first, last);
    return true;
}

static void read_exception(FilterDraft *draft, const Node *item)
{
    const char *text = reader_word(draft->reader, "except", item), *advice = NULL;

    if (!text)
        return;

    g_autofree char *lower = g_ascii_strdown(text, -1);
    if (strstr(text, "://"))
        advice = "rota fetches no calendar; save it as a file that ends in .ics, and name that";
    else if (strchr(text, ',') && !strchr(text, '/'))
        advice = "put several in brackets, as in [sat, sun]";
    else if (g_str_has_suffix(lower, ".ics"))
        read_calendar(draft, item);
    else if (!read_days_or_times(draft, item, text))
        advice = "write a weekday such as sat, a date such as 2027-12-24, a range such as "
                 "2027-12-24..2028-01-02 or 22:00..06:00, or a file that ends in .ics";
    if (advice)
        reader_refuse(draft->reader, "except", item, "%s", advice);
}

static void read_exceptions(FilterDraft *draft, const Node *list)
{
    RotaArena *arena = &draft->reader->loaded->arena;
    SlotFilter *filter = &draft->filter;
    size_t count = node_item_count(list), named = draft->words->len;

    filter->periods.items = rota_arena_new(arena, LocalRange, count);
    filter->times.items = rota_arena_new(arena, LocalRange, 2 * count);
    filter->day_sets = rota_arena_new(arena, DaySet *, count);
    for (size_t i = 0; i < count; i++) {
        const Node *item = node_item(list, i);

        g_string_append(draft->words, i == 0 ? ", except " : i + 1 < count ? ", " : " and ");
        if (item->kind == NODE_MAP)
            read_plugin_days(draft, item);
        else
            read_exception(draft, item);
        if (i < MOST_NAMED || count == MOST_NAMED + 1)
            named = draft->words->len;
    }
    if (named < draft->words->len)
        g_string_append_printf(g_string_truncate(draft->words, named), " and %zu more",
                               count - MOST_NAMED);
    local_ranges_tidy(&filter->periods);
    local_ranges_tidy(&filter->times);
}

/* NULL if the job leaves the key out, or takes a default back. */
static const Node *find_value(const ConfigReader *reader, size_t key)
{
    const Node *value = reader->job.values[key];
    bool is_none = value && (node_is_scalar(value) ? g_ascii_strcasecmp(value->text, "none") == 0
                                                   : value->kind == NODE_LIST && value->count == 0);

    return is_none ? NULL : value;
}

static void read_bound(FilterDraft *draft, size_t key, Bound *bound)
{
    const char *name = job_keys[key].name;
    const Node *value = find_value(draft->reader, key);
    const char *text = value ? reader_word(draft->reader, name, value) : NULL;
    g_autoptr(GError) error = NULL;
    RotaPeriod period;

    if (!text)
        return;
    if (!parse_period(text, &period, &error)) {
        reader_refuse(draft->reader, name, value, "%s", error->message);
        return;
    }
    *bound = (Bound){ key == JOB_FROM ? period.first : period.last, !period.has_offset };
    g_string_append_printf(draft->words, ", %s %s", name, text);
}

static void read_shift(FilterDraft *draft, bool has_exceptions)
{
    const JobDraft *job = &draft->reader->job;
    int shift = SHIFT_NONE;

    if (job->values[JOB_SHIFT])
        read_choice(draft->reader, &job_keys[JOB_SHIFT], job->values[JOB_SHIFT], &shift);
    if (shift == SHIFT_NONE)
        return;
    if (has_exceptions) {
        draft->filter.shift = shift;
        g_string_append_printf(draft->words, ", when it moves to %s day",
                               shift == SHIFT_EARLIER ? "an earlier" : "a later");
    } else if (job->name && job->own[JOB_SHIFT]) {
        reader_refuse(draft->reader, "shift", job->own[JOB_SHIFT],
                      "it moves the slots that \"except\" names, and this job has no \"except\"");
    }
}

/* A default is only for the jobs that have slots. */
static void refuse_own_keys(ConfigReader *reader)
{
    for (size_t key = JOB_EXCEPT; key <= JOB_UNTIL; key++) {
        if (reader->job.own[key] && find_value(reader, key))
            reader_refuse(
                reader, job_keys[key].name, reader->job.own[key],
                "it is about the times of \"schedule\", \"every\" and \"at\", and this job has "
                "none; %suse \"if\"",
                reader->job.spec->when.after.count ? "put it on the job that this one follows, or "
                                                   : "");
    }
}

static RotaInstant next_second(RotaInstant instant, const void *unused G_GNUC_UNUSED)
{
    return rota_time_add(rota_floor_div(instant, ROTA_SECOND) * ROTA_SECOND, ROTA_SECOND);
}

/* An interval with no `from` may fall at any time. A plugin that fails is not known to give none.
 */
static bool has_slots(const Triggers *when)
{
    RotaInstant from = bound_instant(when->filter->from, when->zone);
    RotaInstant start = from == INT64_MIN ? EARLY_INSTANT : from - 1;
    g_autoptr(GError) error = NULL;

    if (interval_of(when))
        return filter_next_kept(when->filter, when->zone, (SlotSource){ .after = next_second },
                                start, &error) != ROTA_NEVER ||
               error;
    return !series_has_ended(&(SlotSeries){ .when = when }, start);
}

static void refuse_emptiness(ConfigReader *reader)
{
    const Triggers *when = &reader->job.spec->when;
    Triggers without = *when;

    without.filter = &(SlotFilter){ .from = when->filter->from, .until = when->filter->until };
    if (!has_slots(when) && has_slots(&without))
        reader_refuse(
            reader, "except", reader->job.values[JOB_EXCEPT],
            "this leaves out every slot of the job; to turn it off, write \"enabled: false\"");
}

/* Nobody could tell in which of the two zones a date is meant. */
static void refuse_other_zone(ConfigReader *reader)
{
    const Triggers *when = &reader->job.spec->when;
    ScheduleList schedules = triggers_schedules(when);

    for (size_t i = 0; i < schedules.count; i++) {
        const RotaZone *zone = rota_schedule_zone(schedules.items[i]);

        if (zone && !rota_zone_equal(zone, when->zone)) {
            reader_refuse(reader, "schedule", reader->job.values[JOB_SCHEDULE],
                          "this names a zone of its own, while \"except\", \"from\" and \"until\" "
                          "are in the job's; write \"timezone: %s\"",
                          rota_zone_name(zone));
            return;
        }
    }
}

void reader_read_filter(ConfigReader *reader)
{
    const JobDraft *job = &reader->job;
    const Node *exceptions = find_value(reader, JOB_EXCEPT);

    if (!exceptions && !job->values[JOB_SHIFT] && !job->values[JOB_FROM] && !job->values[JOB_UNTIL])
        return;
    if (job->name && !job_spec_clock(job->spec)) {
        bool has_bad_times = job->spec->when.count == 0 &&
                             (job->own[JOB_SCHEDULE] || job->own[JOB_EVERY] || job->own[JOB_AT]);

        if (!has_bad_times)
            refuse_own_keys(reader);
        return;
    }

    Triggers *when = &job->spec->when;
    const RotaZone *zone = reader_settle_zone(reader);
    size_t problems = problems_count(reader->problems);
    g_autoptr(GString) words = g_string_new(NULL);
    FilterDraft draft = { reader, { .from = { INT64_MIN }, .until = { ROTA_NEVER } }, words };
    SlotFilter *filter = &draft.filter;

    read_bound(&draft, JOB_FROM, &filter->from);
    read_bound(&draft, JOB_UNTIL, &filter->until);
    if (bound_instant(filter->until, zone) < bound_instant(filter->from, zone))
        reader_refuse(reader, "until", job->values[JOB_UNTIL], "this is before \"from\"");
    if (exceptions)
        read_exceptions(&draft, exceptions);
    read_shift(&draft, exceptions != NULL);
    if (job->name && words->len > 0)
        refuse_other_zone(reader);
    if (!job->name || words->len == 0 || problems_count(reader->problems) > problems)
        return;

    filter->words = rota_arena_take(&reader->loaded->arena, g_strdup(words->str));
    filter->digest = filter_compute_digest(filter, zone);
    when->filter = rota_arena_copy(&reader->loaded->arena, filter, sizeof *filter);
    if (filter->from.time != INT64_MIN)
        interval_anchor(reader, filter->from);
    if (exceptions)
        refuse_emptiness(reader);
}
