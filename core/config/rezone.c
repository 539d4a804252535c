/* Copies a Config into another zone of the machine, without reading its files again. */

#include "config/reader.h"

/* Moves schedules from the original's machine zone to `zone`. Jobs that shared one still do. */
typedef struct {
    Loaded *loaded;
    const RotaZone *original_zone;
    RotaZone *zone;
    GHashTable *moved; /* by the original's schedule */
} Move;

static RotaSchedule *move_schedule(Move *move, RotaSchedule *schedule)
{
    if (!rota_schedule_is_read_in(schedule, move->original_zone))
        return schedule;

    RotaSchedule *moved = g_hash_table_lookup(move->moved, schedule);
    if (!moved) {
        moved = rota_schedule_new_in_zone(schedule, move->zone);
        g_ptr_array_add(move->loaded->schedules, moved);
        g_hash_table_insert(move->moved, schedule, moved);
    }
    return moved;
}

static ScheduleList move_schedules(Move *move, ScheduleList list)
{
    RotaSchedule **moved = rota_arena_new(&move->loaded->arena, RotaSchedule *, list.count);

    for (size_t i = 0; i < list.count; i++)
        moved[i] = move_schedule(move, list.items[i]);
    return (ScheduleList){ moved, list.count };
}

static void move_triggers(Move *move, Triggers *when)
{
    when->items = rota_arena_copy(&move->loaded->arena, when->items, when->count * sizeof(Trigger));
    when->zone = move->zone;
    for (unsigned i = 0; i < when->count; i++) {
        if (when->items[i].kind->has_schedules)
            when->items[i].schedules = move_schedules(move, when->items[i].schedules);
    }
}

/* Points a list at the copies of its jobs. */
static void relink(Loaded *loaded, JobList *list)
{
    const JobSpec **items = rota_arena_new(&loaded->arena, const JobSpec *, list->count);

    for (size_t i = 0; i < list->count; i++)
        items[i] = &loaded->config.jobs[list->items[i]->index];
    list->items = items;
}

static void copy_job(Move *before, Move *after, JobSpec *job)
{
    Loaded *loaded = after->loaded;

    g_hash_table_insert(loaded->jobs_by_name, (gpointer)job->name, job);
    relink(loaded, &job->when.after);
    relink(loaded, &job->policy.on_failure);
    relink(loaded, &job->followers);
    if (job->when.zone != after->original_zone)
        return;

    Triggers *former = rota_arena_copy(&loaded->arena, &job->when, sizeof job->when);
    move_triggers(before, former);
    move_triggers(after, &job->when);
    job->when.former = former;
}

Config *config_new_in_zone(Config *config, RotaZone *former, RotaZone *zone)
{
    /* Each copy is made from the original, so that copies never keep each other alive. */
    const Loaded *source = (Loaded *)config;
    Config *original = source->original ? source->original : config;
    Loaded *loaded = loaded_new(original->path);
    JobSpec *jobs =
        rota_arena_copy(&loaded->arena, original->jobs, original->job_count * sizeof *jobs);
    Move before = { loaded, original->machine_zone, former, g_hash_table_new(NULL, NULL) };
    Move after = { loaded, original->machine_zone, zone, g_hash_table_new(NULL, NULL) };

    g_ptr_array_add(loaded->zones, rota_zone_ref(former));
    g_ptr_array_add(loaded->zones, rota_zone_ref(zone));
    loaded->original = config_ref(original);
    loaded->bytes_digest = source->bytes_digest;
    loaded->config = *original;
    loaded->config.jobs = jobs;
    loaded->config.machine_zone = zone;
    for (size_t i = 0; i < original->job_count; i++)
        copy_job(&before, &after, &jobs[i]);
    g_hash_table_unref(before.moved);
    g_hash_table_unref(after.moved);
    loaded_set_digest(loaded);
    return &loaded->config;
}
