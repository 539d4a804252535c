/* Gives the kinds of schedule one interface. */

#include <stdatomic.h>

#include "lib/base/digest.h"
#include "lib/calendar/schedule-private.h"

static RotaSchedule *schedule_new(RotaScheduleKind kind)
{
    RotaSchedule *schedule = g_new(RotaSchedule, 1);

    schedule->references = 1;
    schedule->kind = kind;
    schedule->zone = NULL;
    atomic_init(&schedule->digest, 0);
    return schedule;
}

RotaSchedule *schedule_new_cron(const Cron *cron, RotaZone *zone)
{
    RotaSchedule *schedule = schedule_new(ROTA_SCHEDULE_CRON);

    schedule->cron = *cron;
    schedule->zone = zone;
    schedule->quartz_weekdays = NULL;
    return schedule;
}

RotaSchedule *rota_schedule_new_interval(RotaDuration interval)
{
    g_return_val_if_fail(interval > 0, NULL);

    RotaSchedule *schedule = schedule_new(ROTA_SCHEDULE_INTERVAL);
    schedule->interval = interval;
    return schedule;
}

RotaSchedule *rota_schedule_new_instant(RotaInstant instant)
{
    RotaSchedule *schedule = schedule_new(ROTA_SCHEDULE_INSTANT);

    schedule->instant = instant;
    return schedule;
}

RotaSchedule *schedule_new_local_time(RotaInstant local, RotaZone *zone)
{
    RotaSchedule *schedule = rota_schedule_new_instant(rota_zone_from_local(zone, local));

    schedule->local = local;
    schedule->zone = rota_zone_ref(zone);
    return schedule;
}

RotaSchedule *rota_schedule_new_grid(RotaInstant start, bool is_local, RotaDuration step,
                                     RotaZone *zone)
{
    RotaInstant local = is_local ? start : rota_zone_to_local(zone, start);
    RotaSchedule *schedule = is_local || step % ROTA_DAY == 0 ? schedule_new_local_time(local, zone)
                                                              : rota_schedule_new_instant(start);

    schedule->kind = ROTA_SCHEDULE_GRID;
    schedule->step = step;
    return schedule;
}

static RotaInstant step_past(RotaInstant start, RotaDuration step, RotaInstant time)
{
    return time < start
               ? start
               : rota_time_add(time, step - (RotaDuration)(((uint64_t)time - (uint64_t)start) %
                                                           (uint64_t)step));
}

static RotaInstant next_on_grid(const RotaSchedule *grid, RotaInstant after)
{
    if (grid->step % ROTA_DAY != 0)
        return step_past(grid->instant, grid->step, after);

    /* No zone is two days from UTC. */
    for (RotaInstant local = rota_time_add(after, -2 * ROTA_DAY);;) {
        local = step_past(grid->local, grid->step, local);
        if (local > ROTA_NEVER - 2 * ROTA_DAY)
            return ROTA_NEVER;

        RotaInstant slot = rota_zone_from_local(grid->zone, local);
        if (slot > after)
            return slot;
    }
}

RotaSchedule *rota_schedule_new_plugin(RotaSlotSource *source, RotaZone *zone)
{
    RotaSchedule *schedule = schedule_new(ROTA_SCHEDULE_PLUGIN);

    schedule->source = g_atomic_rc_box_acquire(source);
    schedule->zone = rota_zone_ref(zone);
    return schedule;
}

static void clear_source(gpointer data)
{
    RotaSlotSource *source = data;

    source->clear(source);
    g_free(source->words);
}

void rota_slot_source_unref(RotaSlotSource *source)
{
    g_atomic_rc_box_release_full(source, clear_source);
}

RotaSchedule *rota_schedule_new_in_zone(const RotaSchedule *schedule, RotaZone *zone)
{
    if (schedule->kind == ROTA_SCHEDULE_PLUGIN)
        return rota_schedule_new_plugin(schedule->source, zone);
    if (schedule->kind == ROTA_SCHEDULE_INSTANT)
        return schedule_new_local_time(schedule->local, zone);
    if (schedule->kind == ROTA_SCHEDULE_GRID)
        return rota_schedule_new_grid(schedule->local, true, schedule->step, zone);

    Cron cron = schedule->cron;
    cron.years = g_memdup2(cron.years, YEAR_WORDS * sizeof *cron.years);
    return schedule_new_cron(&cron, rota_zone_ref(zone));
}

RotaSchedule *rota_schedule_new_custom(RotaScheduleFunc func, gpointer data, GDestroyNotify destroy)
{
    g_return_val_if_fail(func, NULL);

    RotaSchedule *schedule = schedule_new(ROTA_SCHEDULE_CUSTOM);
    schedule->custom.func = func;
    schedule->custom.data = data;
    schedule->custom.destroy = destroy;
    return schedule;
}

RotaSchedule *rota_schedule_ref(RotaSchedule *schedule)
{
    g_return_val_if_fail(schedule, NULL);

    g_atomic_int_inc(&schedule->references);
    return schedule;
}

void rota_schedule_unref(RotaSchedule *schedule)
{
    g_return_if_fail(schedule);

    if (!g_atomic_int_dec_and_test(&schedule->references))
        return;
    g_clear_pointer(&schedule->zone, rota_zone_unref);
    if (schedule->kind == ROTA_SCHEDULE_CRON) {
        g_free(schedule->cron.years);
        g_free(schedule->quartz_weekdays);
    }
    if (schedule->kind == ROTA_SCHEDULE_CUSTOM && schedule->custom.destroy)
        schedule->custom.destroy(schedule->custom.data);
    if (schedule->kind == ROTA_SCHEDULE_PLUGIN)
        rota_slot_source_unref(schedule->source);
    g_free(schedule);
}

RotaInstant rota_schedule_next(const RotaSchedule *schedule, RotaInstant after)
{
    g_return_val_if_fail(schedule, ROTA_NEVER);

    if (schedule->kind == ROTA_SCHEDULE_CRON)
        return cron_next(&schedule->cron, schedule->zone, after);
    if (schedule->kind == ROTA_SCHEDULE_INTERVAL)
        return rota_time_add(after, schedule->interval);
    if (schedule->kind == ROTA_SCHEDULE_PLUGIN)
        return schedule->source->next(schedule->source, schedule->zone, after, NULL);
    if (schedule->kind == ROTA_SCHEDULE_GRID)
        return next_on_grid(schedule, after);

    /* A function that names the past would otherwise be due without end. */
    RotaInstant next = schedule->kind == ROTA_SCHEDULE_INSTANT
                           ? schedule->instant
                           : schedule->custom.func(after, schedule->custom.data);
    return next > after ? next : ROTA_NEVER;
}

bool rota_schedule_can_tell(const RotaSchedule *schedule, RotaInstant after, GError **error)
{
    GError *failure = NULL;

    if (schedule->kind == ROTA_SCHEDULE_PLUGIN)
        schedule->source->next(schedule->source, schedule->zone, after, &failure);
    if (!failure)
        return true;
    g_propagate_error(error, failure);
    return false;
}

uint64_t rota_schedule_edition(const RotaSchedule *schedule)
{
    return schedule->kind == ROTA_SCHEDULE_PLUGIN ? schedule->source->edition : 0;
}

RotaScheduleKind rota_schedule_kind(const RotaSchedule *schedule)
{
    return schedule->kind;
}

RotaDuration rota_schedule_interval(const RotaSchedule *schedule)
{
    return schedule->kind == ROTA_SCHEDULE_INTERVAL ? schedule->interval : 0;
}

RotaZone *rota_schedule_zone(const RotaSchedule *schedule)
{
    return schedule->kind == ROTA_SCHEDULE_INSTANT ? NULL : schedule->zone;
}

bool rota_schedule_is_read_in(const RotaSchedule *schedule, const RotaZone *zone)
{
    return zone && schedule->zone == zone;
}

bool rota_schedule_is_fixed_in(const RotaSchedule *schedule, const RotaZone *zone)
{
    return rota_schedule_is_read_in(schedule, zone) && schedule->kind != ROTA_SCHEDULE_PLUGIN &&
           !(schedule->kind == ROTA_SCHEDULE_CRON && schedule->cron.wild) &&
           !(schedule->kind == ROTA_SCHEDULE_GRID && schedule->step % ROTA_DAY != 0);
}

static uint64_t digest_cron(uint64_t digest, const Cron *cron)
{
    const uint64_t parts[] = {
        cron->seconds, cron->minutes,  cron->hours, cron->days,       cron->from_end, cron->nearest,
        cron->months,  cron->weekdays, cron->weeks, cron->either_day, cron->wild,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        digest = rota_digest_number(digest, parts[i]);
    for (size_t i = 0; cron->years && i < YEAR_WORDS; i++)
        digest = rota_digest_number(digest, cron->years[i]);
    return digest;
}

static uint64_t compute_digest(const RotaSchedule *schedule)
{
    uint64_t digest = rota_digest_number(ROTA_DIGEST_START, schedule->kind);

    if (schedule->kind == ROTA_SCHEDULE_CRON)
        return digest_cron(rota_digest_text(digest, schedule->zone->name), &schedule->cron);
    if (schedule->kind == ROTA_SCHEDULE_INTERVAL)
        return rota_digest_number(digest, (uint64_t)schedule->interval);
    if (schedule->kind == ROTA_SCHEDULE_INSTANT)
        return rota_digest_number(digest, (uint64_t)schedule->instant);
    if (schedule->kind == ROTA_SCHEDULE_PLUGIN)
        return rota_digest_number(rota_digest_text(digest, schedule->zone->name),
                                  schedule->source->digest);
    if (schedule->kind == ROTA_SCHEDULE_GRID)
        return rota_digest_number(rota_digest_number(digest, (uint64_t)schedule->instant),
                                  (uint64_t)schedule->step);
    return digest;
}

/* It is kept, since many jobs may share one schedule. */
uint64_t rota_schedule_digest(const RotaSchedule *schedule)
{
    if (!schedule->digest)
        ((RotaSchedule *)schedule)->digest = compute_digest(schedule);
    return schedule->digest;
}

RotaInstant rota_schedule_resume_point(const RotaSchedule *schedule, RotaInstant handled,
                                       RotaInstant now)
{
    bool follows_clock = schedule->kind == ROTA_SCHEDULE_INTERVAL ||
                         (schedule->kind == ROTA_SCHEDULE_CRON && schedule->cron.wild);

    if (follows_clock || handled > rota_time_add(now, ROTA_CLOCK_CORRECTION_LIMIT))
        return MIN(handled, now);
    return handled;
}
