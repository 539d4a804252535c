/* Turns the times of an iCalendar file into instants, each by its own zone. */

#include <string.h>
#include <time.h>

#include "ical.h"

static void free_zone(gpointer zone)
{
    if (zone)
        g_time_zone_unref(zone);
}

void zones_init(Zones *zones, const char *job_zone)
{
    zones->job = g_time_zone_new_identifier(job_zone);
    if (!zones->job)
        zones->job = g_time_zone_new_local();
    zones->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_zone);
}

void zones_clear(Zones *zones)
{
    g_clear_pointer(&zones->job, g_time_zone_unref);
    g_clear_pointer(&zones->by_name, g_hash_table_unref);
}

/* GLib would also take a path, or make a zone of any word that ends in a number. */
static bool is_system_name(const char *name)
{
    return g_str_equal(name, "UTC") ||
           (g_ascii_isupper(*name) && strchr(name, '/') && !strpbrk(name, ". "));
}

static GTimeZone *find_system_zone(Zones *zones, const char *name)
{
    if (is_system_name(name) && !g_hash_table_contains(zones->by_name, name))
        g_hash_table_insert(zones->by_name, g_strdup(name), g_time_zone_new_identifier(name));
    return g_hash_table_lookup(zones->by_name, name);
}

GTimeZone *zones_find_default(Zones *zones, icalcomponent *event)
{
    GTimeZone *zone = NULL;

    FOR_EACH_PROPERTY (mark, icalcomponent_get_parent(event), ICAL_X_PROPERTY) {
        if (g_strcmp0(icalproperty_get_x_name(mark), "X-WR-TIMEZONE") == 0 &&
            icalproperty_get_x(mark))
            zone = find_system_zone(zones, icalproperty_get_x(mark));
    }
    return zone ? zone : zones->job;
}

/* The system's zone comes first: a file has only the rules of the day that it was exported. */
static bool find_zone(Zones *zones, icalproperty *property, const char *name, FileTime *time,
                      GError **error)
{
    static const char *const names_of_utc[] = { "GMT", "tzone://Microsoft/Utc", NULL };
    icalcomponent *calendar = icalcomponent_get_parent(icalproperty_get_parent(property));

    /* Exchange may escape the commas here as it does in the zone's own TZID line. */
    g_autoptr(GString) unescaped = g_string_new(name);
    g_string_replace(unescaped, "\\,", ",", 0);

    time->system_zone = find_system_zone(zones, name);
    time->file_zone =
        time->system_zone ? NULL : icalcomponent_get_timezone(calendar, unescaped->str);
    if (!time->file_zone && g_strv_contains(names_of_utc, name))
        time->system_zone = find_system_zone(zones, "UTC");
    return time->system_zone || time->file_zone ||
           failure(error,
                   "its zone \"%s\" has no VTIMEZONE in the file; add one, or write a name such as "
                   "Europe/Berlin",
                   name);
}

static bool exists(struct icaltimetype time)
{
    return time.year >= 1 && time.month >= 1 && time.month <= 12 && time.day >= 1 &&
           time.day <= icaltime_days_in_month(time.month, time.year) && time.hour < 24 &&
           time.minute < 60 && time.second <= 60;
}

bool time_check(icalproperty *property, struct icaltimetype value, GError **error)
{
    return exists(value) ||
           failure(error, "its %s is no real date and time; write it as 20270131T090000",
                   icalproperty_get_property_name(property));
}

bool file_time_read(Zones *zones, icalproperty *property, struct icaltimetype value,
                    const FileTime *fallback, FileTime *time, GError **error)
{
    icalparameter *zone = icalproperty_get_first_parameter(property, ICAL_TZID_PARAMETER);

    *time = *fallback;
    time->local = value;
    time->local.zone = NULL;
    if (icaltime_is_utc(value))
        return find_zone(zones, property, "UTC", time, error);
    return value.is_date || !zone ||
           find_zone(zones, property, icalparameter_get_tzid(zone), time, error);
}

int64_t clock_seconds(struct icaltimetype local)
{
    struct tm fields = { .tm_year = local.year - 1900,
                         .tm_mon = local.month - 1,
                         .tm_mday = local.day,
                         .tm_hour = local.hour,
                         .tm_min = local.minute,
                         .tm_sec = local.second };

    return timegm(&fields);
}

/* Seconds east of UTC at an instant. */
static int offset_at(const FileTime *time, int64_t instant)
{
    if (time->system_zone)
        return g_time_zone_get_offset(
            time->system_zone,
            g_time_zone_find_interval(time->system_zone, G_TIME_TYPE_UNIVERSAL, instant));

    struct icaltimetype utc = icaltime_from_timet_with_zone((time_t)instant, false, NULL);
    return icaltimezone_get_utc_offset_of_utc_time(time->file_zone, &utc, NULL);
}

/* As RFC 5545 has it, a time that a change of offset repeats or skips goes by the earlier offset.
 */
int64_t file_time_at(const FileTime *time, int64_t seconds)
{
    int earlier = offset_at(time, seconds - DAY), later = offset_at(time, seconds + DAY);
    bool is_after_change = earlier != later && offset_at(time, seconds - earlier) == later &&
                           offset_at(time, seconds - later) == later;

    return seconds - (is_after_change ? later : earlier);
}
