/* What the files of the ical plugin share. Times are seconds since 1970. */

#pragma once

#include <libical/ical.h>

#include "../common/failure.h"

enum { DAY = 86400 };

#define FOR_EACH_PROPERTY(property, component, kind)                                               \
    for (icalproperty * (property) = icalcomponent_get_first_property(component, kind);            \
         (property); (property) = icalcomponent_get_next_property(component, kind))

/* times.c */

/* The zones that a file's times may be in. */
typedef struct {
    GTimeZone *job;      /* for dates */
    GHashTable *by_name; /* those of the system that have been asked for; NULL for one it lacks */
} Zones;

/* A time as the file has it. Its zone is one of the two, which are borrowed. */
typedef struct {
    struct icaltimetype local; /* has no zone of its own */
    GTimeZone *system_zone;
    icaltimezone *file_zone;
} FileTime;

void zones_init(Zones *zones, const char *job_zone);
void zones_clear(Zones *zones);

/* For a time of that event that names no zone: its calendar's, or else the job's. */
GTimeZone *zones_find_default(Zones *zones, icalcomponent *event);

/* Fails unless there is such a date and time. */
bool time_check(icalproperty *property, struct icaltimetype value, GError **error);

/* Gives `value` the zone that its property names, or else that of `fallback`. */
bool file_time_read(Zones *zones, icalproperty *property, struct icaltimetype value,
                    const FileTime *fallback, FileTime *time, GError **error);

/* What a clock shows, counted as if it were in UTC. */
int64_t clock_seconds(struct icaltimetype local);

/* When the clock of the time's zone first shows `seconds`. */
int64_t file_time_at(const FileTime *time, int64_t seconds);

/* event.c */

typedef struct {
    int64_t offset;
    bool takes_each_day; /* of an all-day event, and not only the first */
} SlotChoice;

/* The slots of one VEVENT, which are worked out as far as they are asked for. */
typedef struct CalendarEvent CalendarEvent;

/* `changes` are the VEVENTs that take the place of some of its occurrences. The zones and the
 * components must outlast the result. */
CalendarEvent *event_new(icalcomponent *component, const GSList *changes, Zones *zones,
                         SlotChoice choice, GError **error);
void event_free(CalendarEvent *event);

/* Its first slot after that time, or INT64_MAX. */
int64_t event_next(CalendarEvent *event, int64_t after);

/* file.c */

/* Its RECURRENCE-ID, if it takes the place of one occurrence of the event that has its UID. */
icalproperty *event_replaces(icalcomponent *event);

/* The newest version of each VEVENT of a file, which `root` owns. The caller frees the array, and
 * then `root`. */
GPtrArray *file_read_events(const char *path, icalcomponent **root, GError **error);
