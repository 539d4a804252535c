/* Works out the slots of one event, from its start, its rule and its exceptions. libical repeats
 * the time on the clock, and each occurrence gets its zone afterwards. */

#include <string.h>

#include "ical.h"

enum { LAST_YEAR = 2261, MOST_DAYS = 3660, LONGEST_WALK = 30 * DAY };

struct CalendarEvent {
    SlotChoice choice;
    FileTime start;
    bool is_all_day;
    int64_t days; /* how many of each occurrence get a slot */

    GHashTable *left_out_times; /* a set of instants */
    GHashTable *left_out_days;  /* a set of midnights, as clock_seconds() counts them */

    struct icalrecurrencetype *rule; /* without its UNTIL; NULL if the event does not repeat */
    int64_t until;                   /* the latest start that it allows */

    GArray *slots;            /* of int64_t, in order: those that have been found */
    icalrecur_iterator *walk; /* over the rule; NULL once that has no more occurrences */
    int64_t since, reached;   /* all the slots between these have been found */
};

static int64_t midnight_of(struct icaltimetype local)
{
    local.hour = local.minute = local.second = 0;
    return clock_seconds(local);
}

static int64_t instant_of(const FileTime *time)
{
    return file_time_at(time, clock_seconds(time->local));
}

/* The index of the first slot after that time. */
static unsigned search(const GArray *slots, int64_t after)
{
    unsigned low = 0, high = slots->len;

    while (low < high) {
        unsigned middle = low + (high - low) / 2;

        if (g_array_index(slots, int64_t, middle) > after)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The offset of a day is on the clock, so that 9h is nine o'clock when summer time begins too. */
static int64_t slot_of(const CalendarEvent *event, const FileTime *start, int64_t day)
{
    if (!event->is_all_day)
        return instant_of(start) + event->choice.offset;
    return file_time_at(&event->start,
                        midnight_of(start->local) + day * DAY + event->choice.offset);
}

static void add_occurrence(CalendarEvent *event, const FileTime *start)
{
    int64_t midnight = midnight_of(start->local), instant = instant_of(start);

    if (start->local.year > LAST_YEAR || g_hash_table_contains(event->left_out_days, &midnight) ||
        g_hash_table_contains(event->left_out_times, &instant))
        return;
    for (int64_t day = 0; day < event->days; day++) {
        int64_t slot = slot_of(event, start, day);
        unsigned index = search(event->slots, slot);

        if (index == 0 || g_array_index(event->slots, int64_t, index - 1) != slot)
            g_array_insert_val(event->slots, index, slot);
    }
}

static void follow_rule(CalendarEvent *event)
{
    FileTime start = event->start;

    start.local = icalrecur_iterator_next(event->walk);
    if (icaltime_is_null_time(start.local) || start.local.year > LAST_YEAR ||
        instant_of(&start) > event->until) {
        g_clear_pointer(&event->walk, icalrecur_iterator_free);
        return;
    }
    event->reached = slot_of(event, &start, 0);
    add_occurrence(event, &start);
}

/* After how many days the rule gives the same again. It is 0 for one that has to be followed from
 * its start: a month has no fixed length, and COUNT counts from there. */
static int64_t period_of(const struct icalrecurrencetype *rule)
{
    if (rule->count || rule->freq > ICAL_WEEKLY_RECURRENCE)
        return 0;
    return rule->interval * (rule->freq == ICAL_WEEKLY_RECURRENCE ? 7 : 1);
}

/* Begins a walk shortly before `after`, since following years of a daily event takes too long. */
static void start_walk(CalendarEvent *event, int64_t after)
{
    struct icaltimetype first = event->start.local;
    int64_t period = period_of(event->rule);

    /* An occurrence lasts some days, and its clock may be a day from UTC. */
    int64_t days = (after - event->choice.offset - clock_seconds(first)) / DAY - event->days - 1;
    int64_t skipped = period ? MAX(days / period - 1, 0) * period : 0;

    icaltime_adjust(&first, (int)skipped, 0, 0, 0);
    g_clear_pointer(&event->walk, icalrecur_iterator_free);
    event->walk = icalrecur_iterator_new(*event->rule, first);
    event->since = skipped ? after : INT64_MIN;
    event->reached = INT64_MIN;
}

int64_t event_next(CalendarEvent *event, int64_t after)
{
    bool is_far_ahead =
        event->walk && period_of(event->rule) && after - LONGEST_WALK > event->reached;

    if (after < event->since || is_far_ahead)
        start_walk(event, after);
    for (;;) {
        unsigned index = search(event->slots, after);
        int64_t slot =
            index < event->slots->len ? g_array_index(event->slots, int64_t, index) : INT64_MAX;

        if (!event->walk || slot <= event->reached)
            return slot;
        follow_rule(event);
    }
}

/* Reading an event */

/* libical drops a line that it cannot read, and leaves a note. Most lines do not matter here, and
 * nor does one with no value, such as the "RRULE:" of some holiday sites. */
static bool check_lines(icalcomponent *component, GError **error)
{
    static const char *const names[] = { "DTSTART", "DTEND",  "DURATION",     "RRULE",
                                         "RDATE",   "EXDATE", "RECURRENCE-ID" };

    FOR_EACH_PROPERTY (note, component, ICAL_XLICERROR_PROPERTY) {
        const char *text = icalproperty_get_xlicerror(note);

        for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
            if (strstr(text, names[i]) && !g_str_has_prefix(text, "No value for"))
                return failure(error, "its %s cannot be read; mend that line, or export it again",
                               names[i]);
        }
    }
    return true;
}

/* Some servers write the same rule twice. */
static bool has_different_rules(icalcomponent *component)
{
    g_autofree char *first = NULL;

    FOR_EACH_PROPERTY (rule, component, ICAL_RRULE_PROPERTY) {
        const char *text = icalproperty_get_value_as_string(rule);

        if (!first)
            first = g_strdup(text);
        if (g_strcmp0(first, text) != 0)
            return true;
    }
    return false;
}

static bool check_rules(icalcomponent *component, GError **error)
{
    if (icalcomponent_count_properties(component, ICAL_EXRULE_PROPERTY) > 0)
        return failure(error, "it has an EXRULE, which rota cannot follow; list those dates with "
                              "EXDATE");
    return !has_different_rules(component) ||
           failure(error, "it has two different RRULEs; make an event for each");
}

/* `replaced` is a RECURRENCE-ID, or NULL. */
static bool check_range(icalproperty *replaced, GError **error)
{
    return !replaced || !icalproperty_get_first_parameter(replaced, ICAL_RANGE_PARAMETER) ||
           failure(error, "it is changed with RANGE=THISANDFUTURE, which rota cannot follow; end "
                          "the series there, and begin a new one");
}

/* Outlook may write a whole day as a time from midnight to midnight. */
static bool is_marked_all_day(icalcomponent *component)
{
    FOR_EACH_PROPERTY (mark, component, ICAL_X_PROPERTY) {
        if (g_strcmp0(icalproperty_get_x_name(mark), "X-MICROSOFT-CDO-ALLDAYEVENT") == 0)
            return g_strcmp0(icalproperty_get_x(mark), "TRUE") == 0;
    }
    return false;
}

/* The day that a time of an all-day event stands for. One in UTC is midnight in the zone of the
 * calendar's owner, which the file does not name. Nearly all are from UTC-10 to UTC+13. */
static struct icaltimetype day_of(struct icaltimetype time)
{
    if (!time.is_date && icaltime_is_utc(time))
        icaltime_adjust(&time, 0, 13, 0, 0);
    time.hour = time.minute = time.second = 0;
    time.is_date = true;
    time.zone = NULL;
    return time;
}

/* The day of DTEND is not one of them. */
static int64_t count_days(icalcomponent *component, struct icaltimetype start)
{
    icalproperty *end = icalcomponent_get_first_property(component, ICAL_DTEND_PROPERTY);
    icalproperty *length = icalcomponent_get_first_property(component, ICAL_DURATION_PROPERTY);
    int64_t seconds =
        end      ? clock_seconds(day_of(icalproperty_get_dtend(end))) - clock_seconds(start)
        : length ? icaldurationtype_as_int(icalproperty_get_duration(length))
                 : 0;

    return MAX(seconds / DAY, 1);
}

/* An all-day event's times are days, whose zones do not matter and may be unknown. */
static bool read_time(const CalendarEvent *event, Zones *zones, icalproperty *property,
                      struct icaltimetype value, FileTime *time, GError **error)
{
    return time_check(property, value, error) &&
           file_time_read(zones, property, event->is_all_day ? day_of(value) : value, &event->start,
                          time, error);
}

static bool read_start(CalendarEvent *event, icalcomponent *component, Zones *zones, GError **error)
{
    icalproperty *start = icalcomponent_get_first_property(component, ICAL_DTSTART_PROPERTY);

    if (!start)
        return failure(error, "it has no DTSTART; add one");

    struct icaltimetype value = icalproperty_get_dtstart(start);
    bool may_be_day = icaltime_is_utc(value) || clock_seconds(value) == midnight_of(value);
    event->is_all_day = value.is_date || (may_be_day && is_marked_all_day(component));
    event->start.system_zone =
        event->is_all_day ? zones->job : zones_find_default(zones, component);
    if (!read_time(event, zones, start, value, &event->start, error))
        return false;
    if (event->is_all_day && event->choice.takes_each_day)
        event->days = count_days(component, event->start.local);
    return event->days <= MOST_DAYS ||
           failure(error, "it lasts more than ten years; shorten it, or write days: first");
}

static bool leave_out(CalendarEvent *event, Zones *zones, icalproperty *property, GError **error)
{
    struct icaltimetype value = icalvalue_get_datetimedate(icalproperty_get_value(property));
    FileTime time;

    if (!read_time(event, zones, property, value, &time, error))
        return false;

    bool is_day = time.local.is_date;
    int64_t key = is_day ? clock_seconds(time.local) : instant_of(&time);
    g_hash_table_add(is_day ? event->left_out_days : event->left_out_times,
                     g_memdup2(&key, sizeof key));
    return true;
}

static bool read_exceptions(CalendarEvent *event, icalcomponent *component, const GSList *changes,
                            Zones *zones, GError **error)
{
    FOR_EACH_PROPERTY (date, component, ICAL_EXDATE_PROPERTY) {
        if (!leave_out(event, zones, date, error))
            return false;
    }
    for (; changes; changes = changes->next) {
        icalproperty *replaced = event_replaces(changes->data);

        if (!check_range(replaced, error) || !leave_out(event, zones, replaced, error))
            return false;
    }
    return true;
}

static bool read_dates(CalendarEvent *event, icalcomponent *component, Zones *zones, GError **error)
{
    add_occurrence(event, &event->start);
    FOR_EACH_PROPERTY (property, component, ICAL_RDATE_PROPERTY) {
        struct icaldatetimeperiodtype date = icalproperty_get_rdate(property);
        struct icaltimetype value =
            icaltime_is_null_time(date.time) ? date.period.start : date.time;
        FileTime start;

        if (!read_time(event, zones, property, value, &start, error))
            return false;
        add_occurrence(event, &start);
    }
    return true;
}

/* A date includes its whole day. For an all-day series, Exchange names the start of the last day,
 * and others its last second. */
static int64_t read_until(const CalendarEvent *event, struct icaltimetype until)
{
    if (icaltime_is_null_time(until))
        return INT64_MAX;
    if (event->is_all_day && icaltime_is_utc(until) && until.second == 59)
        icaltime_adjust(&until, -1, 0, 0, 1);
    if (until.is_date || event->is_all_day)
        return file_time_at(&event->start, clock_seconds(day_of(until)) + DAY) - 1;
    return icaltime_is_utc(until) ? clock_seconds(until)
                                  : file_time_at(&event->start, clock_seconds(until));
}

static bool read_rule(CalendarEvent *event, icalcomponent *component, GError **error)
{
    icalproperty *property = icalcomponent_get_first_property(component, ICAL_RRULE_PROPERTY);

    /* A changed occurrence may carry a copy of its series' rule. */
    if (!property || event_replaces(component))
        return true;

    struct icalrecurrencetype rule = icalproperty_get_rrule(property);
    if (rule.freq == ICAL_SECONDLY_RECURRENCE || rule.freq == ICAL_MINUTELY_RECURRENCE)
        return failure(error, "it repeats by the minute or the second; use \"every\" or a cron "
                              "expression for that");
    event->until = read_until(event, rule.until);
    rule.until = icaltime_null_time();
    event->rule = g_memdup2(&rule, sizeof rule);
    event->walk = icalrecur_iterator_new(rule, event->start.local);
    return event->walk || failure(error, "its RRULE names no day that exists; mend it");
}

CalendarEvent *event_new(icalcomponent *component, const GSList *changes, Zones *zones,
                         SlotChoice choice, GError **error)
{
    CalendarEvent *event = g_new(CalendarEvent, 1);

    *event = (CalendarEvent){
        .choice = choice,
        .days = 1,
        .left_out_times = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .left_out_days = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .since = INT64_MIN,
        .reached = INT64_MIN,
        .slots = g_array_new(FALSE, FALSE, sizeof(int64_t)),
    };
    if (check_lines(component, error) && check_rules(component, error) &&
        check_range(event_replaces(component), error) &&
        read_start(event, component, zones, error) &&
        read_exceptions(event, component, changes, zones, error) &&
        read_dates(event, component, zones, error) && read_rule(event, component, error))
        return event;
    event_free(event);
    return NULL;
}

void event_free(CalendarEvent *event)
{
    g_clear_pointer(&event->walk, icalrecur_iterator_free);
    g_free(event->rule);
    g_hash_table_unref(event->left_out_times);
    g_hash_table_unref(event->left_out_days);
    g_array_unref(event->slots);
    g_free(event);
}
