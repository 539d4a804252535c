/* The trigger that runs a job at a fixed interval. Trigger.number is the interval, and the slots
 * lie on a grid that JobState.last_tick anchors. */

#include "config/reader.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"

extern const TriggerKind trigger_interval;

static void read_every(ConfigReader *reader, const Key *key, const Node *value)
{
    RotaDuration every = ROTA_NEVER;

    read_limit(reader, key, value, &every);
    if (every != ROTA_NEVER && every != 0)
        reader_trigger(reader, &trigger_interval)->number = every;
}

/* "@every" means `every`, so a job's own replaces a default's. Two in the job, or two in the
 * defaults, are an error. */
void interval_read_item(ConfigReader *reader, const Node *item, RotaDuration every, bool is_first)
{
    bool is_own = reader->job.own[JOB_SCHEDULE] != NULL;
    bool every_is_own = reader->job.own[JOB_EVERY] != NULL;
    bool has_every = triggers_find(&reader->job.spec->when, &trigger_interval) != NULL;

    if (!is_first || (has_every && is_own == every_is_own))
        reader_refuse(reader, "schedule", item,
                      "a job has one interval, and this is its second; remove one");
    else if (is_own || !every_is_own)
        reader_trigger(reader, &trigger_interval)->number = every;
}

/* With `from` its slots need no state, so it becomes one of the job's schedules. */
void interval_anchor(ConfigReader *reader, Bound from)
{
    Triggers *when = &reader->job.spec->when;
    const Trigger *found = triggers_find(when, &trigger_interval);

    if (!found)
        return;

    RotaSchedule *grid =
        rota_schedule_new_grid(from.time, from.is_local, found->number, when->zone);
    when->items[found - when->items] = when->items[--when->count];
    g_ptr_array_add(reader->loaded->schedules, grid);
    calendar_add(reader, &grid, 1);
}

RotaDuration interval_of(const Triggers *when)
{
    const Trigger *trigger = triggers_find(when, &trigger_interval);

    return trigger ? trigger->number : 0;
}

static bool equal(const Trigger *a, const Trigger *b)
{
    return a->number == b->number;
}

static void describe(const Trigger *trigger, const Triggers *when, GString *words)
{
    g_string_append_printf(words, "every %s", rota_duration_format(trigger->number).text);
    if (when->delay >= 0)
        g_string_append_printf(words, ", first after %s", rota_duration_format(when->delay).text);
}

static RotaInstant next_slot(const Trigger *trigger, const Triggers *when G_GNUC_UNUSED,
                             const JobState *state)
{
    return rota_time_add(state->last_tick, trigger->number);
}

/* The tick before the first slot of an interval that begins now. It lies on a whole millisecond, as
 * an instant does once it is printed. */
static RotaInstant tick_before_first(RotaDuration every, const Triggers *when, RotaInstant now)
{
    RotaInstant start =
        rota_time_add(now, (ROTA_MILLISECOND - now % ROTA_MILLISECOND) % ROTA_MILLISECOND);

    return when->delay < 0 ? start : rota_time_add(start, when->delay - every);
}

static void begin_grid(RotaDuration every, const Triggers *when, JobState *state, RotaInstant now)
{
    state->every = every;
    state->last_tick = tick_before_first(every, when, now);
}

static bool reset(const Trigger *trigger, const Triggers *when, JobState *state, RotaInstant now)
{
    RotaDuration every = trigger ? trigger->number : 0;

    if (!state->retired && state->every == every)
        return false;
    begin_grid(every, when, state, now);
    return true;
}

static void rewind_grid(const Trigger *trigger, const Triggers *when, JobState *state,
                        RotaInstant now)
{
    RotaInstant fresh = tick_before_first(trigger->number, when, now);

    if (state->last_tick > MAX(now + ROTA_MILLISECOND, fresh))
        begin_grid(trigger->number, when, state, now);
}

const TriggerKind trigger_interval = {
    .keys = (const char *const[]){ "every", NULL },
    .read = read_every,
    .equal = equal,
    .describe = describe,
    .next = next_slot,
    .reset = reset,
    .rewind = rewind_grid,
    .takes_delay = true,
    .takes_jitter = true,
};
