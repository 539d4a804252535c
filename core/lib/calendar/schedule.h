/* What the daemon needs of a schedule beyond its public interface. Any thread may call these. */

#pragma once

#include "lib/calendar/zone.h"

typedef enum {
    ROTA_SCHEDULE_CRON,
    ROTA_SCHEDULE_INTERVAL,
    ROTA_SCHEDULE_INSTANT,
    ROTA_SCHEDULE_CUSTOM,
    ROTA_SCHEDULE_PLUGIN,
    ROTA_SCHEDULE_GRID,
} RotaScheduleKind;

/* Where a plugin's schedule gets its slots, in any zone. It begins a larger struct, which was
 * allocated as an atomic GRcBox. */
typedef struct RotaSlotSource RotaSlotSource;

struct RotaSlotSource {
    /* As rota_schedule_next(), and ROTA_NEVER with an error. */
    RotaInstant (*next)(RotaSlotSource *source, RotaZone *zone, RotaInstant after, GError **error);
    GDestroyNotify clear;
    char *words;      /* for rota_schedule_describe(); freed with the source */
    uint64_t digest;  /* of the plugin's name and options */
    uint64_t edition; /* of the plugin's code, and of the files that its options name */
};

void rota_slot_source_unref(RotaSlotSource *source);

/* It takes a reference of its own to each. */
RotaSchedule *rota_schedule_new_plugin(RotaSlotSource *source, RotaZone *zone);

/* Whether the schedule can tell what comes after that instant. Only a plugin's may be unable to,
 * and rota_schedule_next() then gives ROTA_NEVER. */
bool rota_schedule_can_tell(const RotaSchedule *schedule, RotaInstant after, GError **error);

/* That of a plugin's source; 0 for the other kinds. */
uint64_t rota_schedule_edition(const RotaSchedule *schedule);

/* As rota_schedule_parse(), with a zone that is already at hand. Both refuse @reboot, which names
 * no instants. */
RotaSchedule *rota_schedule_parse_in(const char *expression, RotaZone *zone, GError **error);

/* The one instant at which the zone's clock reaches `local`, as in rota_zone_from_local(). */
RotaSchedule *schedule_new_local_time(RotaInstant local, RotaZone *zone);

/* `start`, and each `step` from there on. A step of whole days keeps its time of day in the zone.
 * With `is_local`, `start` is as for rota_zone_from_local(). */
RotaSchedule *rota_schedule_new_grid(RotaInstant start, bool is_local, RotaDuration step,
                                     RotaZone *zone);

/* The same times of day in another zone, for a schedule that is read in one. */
RotaSchedule *rota_schedule_new_in_zone(const RotaSchedule *schedule, RotaZone *zone);

/* Whether it is a cron expression, a local time or a plugin's, and was given this very zone object.
 */
bool rota_schedule_is_read_in(const RotaSchedule *schedule, const RotaZone *zone);

/* Whether it is also about times of day, and not about a pace as a wild expression is. */
bool rota_schedule_is_fixed_in(const RotaSchedule *schedule, const RotaZone *zone);

RotaScheduleKind rota_schedule_kind(const RotaSchedule *schedule);

/* The period of an interval; 0 for the other kinds. */
RotaDuration rota_schedule_interval(const RotaSchedule *schedule);

/* The zone that a cron expression or a plugin's schedule is read in; NULL for the other kinds. */
RotaZone *rota_schedule_zone(const RotaSchedule *schedule);

/* A hash of what the schedule means, zone name included. It is stored, so it never changes. */
uint64_t rota_schedule_digest(const RotaSchedule *schedule);

/* A clock that goes back by more than this was wrong, and what it showed is forgotten. */
#define ROTA_CLOCK_CORRECTION_LIMIT (3 * ROTA_HOUR)

/* The instant to seek the next slot after, when slots up to `handled` are dealt with and the clock
 * shows `now`. That is `handled`, unless the clock went back: then a wild schedule or an interval
 * follows it, and past ROTA_CLOCK_CORRECTION_LIMIT every schedule does. */
RotaInstant rota_schedule_resume_point(const RotaSchedule *schedule, RotaInstant handled,
                                       RotaInstant now);
