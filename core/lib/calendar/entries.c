/* The slots of a calendar's entries. */

#include "lib/calendar/entries.h"

#include "lib/base/time.h"
#include "lib/calendar/schedule.h"

static Wheel *wheel_of(Entries *entries, const Entry *entry)
{
    return entry->is_interval ? &entries->by_uptime : &entries->by_wall;
}

static Entry *entry_of(WheelNode *slot)
{
    return slot ? (Entry *)((char *)slot - offsetof(Entry, slot)) : NULL;
}

/* NULL if the index is not in use. */
static Entry *entry_at(const Entries *entries, uint32_t index)
{
    return pool_id(&entries->pool, index) ? pool_at(&entries->pool, index) : NULL;
}

static RotaInstant instant_of(const Entries *entries, const Entry *entry, int64_t slot)
{
    if (!entry->is_interval || slot == ROTA_NEVER)
        return slot;
    return rota_time_add(slot, entries->wall_offset);
}

/* Entries with the same slot fire in the order in which they were added. */
static void set_slot(Entries *entries, Entry *entry, int64_t slot)
{
    wheel_set(wheel_of(entries, entry), &entry->slot, slot, entry->item.serial);
}

/* A caller's function that does not move on would have its entry fire without end. */
static RotaInstant slot_after(const Entry *entry, RotaInstant after)
{
    RotaInstant slot = rota_schedule_next(entry->schedule, after);

    return slot > after ? slot : ROTA_NEVER;
}

static int64_t first_slot(const Entry *entry, Moment now)
{
    if (entry->is_interval)
        return rota_time_add(now.uptime, rota_schedule_interval(entry->schedule));
    if (entry->previous == ROTA_NEVER || entry->previous <= now.wall)
        return slot_after(entry, now.wall);
    return slot_after(entry,
                      rota_schedule_resume_point(entry->schedule, entry->previous, now.wall));
}

void entries_init(Entries *entries, Moment now)
{
    entries->pool = (Pool){ .item_size = sizeof(Entry) };
    entries->is_running = false;
    entries->next_slot_cache = (NextSlotCache){ 0 };
    entries->wall_offset = rota_time_add(now.wall, -now.uptime);
    entries->handled = now.wall;
    wheel_init(&entries->by_uptime, now.uptime);
    wheel_init(&entries->by_wall, now.wall);
}

RotaEntryId entries_add(Entries *entries, const Entry *model, Moment now)
{
    uint32_t index = pool_alloc(&entries->pool);
    Entry *entry = pool_at(&entries->pool, index);
    PoolItem item = { .serial = entry->item.serial, .link = index };

    *entry = *model;
    entry->item = item;
    entry->previous = ROTA_NEVER;
    entry->is_interval = rota_schedule_kind(entry->schedule) == ROTA_SCHEDULE_INTERVAL;
    if (entries->is_running)
        set_slot(entries, entry, first_slot(entry, now));
    return pool_id(&entries->pool, index);
}

Entry *entries_find(const Entries *entries, RotaEntryId id)
{
    uint32_t index = pool_find(&entries->pool, id);

    return index ? pool_at(&entries->pool, index) : NULL;
}

void entries_retire(Entries *entries, Entry *entry)
{
    entry->item.serial = 0;
    if (wheel_node_is_set(&entry->slot))
        wheel_remove(wheel_of(entries, entry), &entry->slot);
}

void entries_free(Entries *entries, Entry *entry)
{
    entries->next_slot_cache.schedule = NULL;
    pool_free(&entries->pool, entry->item.link);
}

void entries_start(Entries *entries, Moment now)
{
    if (entries->is_running)
        return;
    entries->is_running = true;
    for (uint32_t index = 1; index <= entries->pool.last_index; index++) {
        Entry *entry = entry_at(entries, index);

        if (entry)
            set_slot(entries, entry, first_slot(entry, now));
    }
}

void entries_stop(Entries *entries)
{
    entries->is_running = false;
    wheel_clear(&entries->by_uptime);
    wheel_clear(&entries->by_wall);
}

/* A slot that is due stays so. One to come changes only if its schedule goes back with the clock.
 */
static void follow_clock(Entries *entries, Entry *entry, RotaInstant now)
{
    if (entry->is_interval || entry->slot.deadline <= now)
        return;

    RotaInstant point = rota_schedule_resume_point(entry->schedule, entries->handled, now);
    if (point < entries->handled)
        set_slot(entries, entry, slot_after(entry, point));
}

void entries_follow_clock(Entries *entries, Moment now)
{
    RotaInstant before = rota_time_add(now.uptime, entries->wall_offset);

    entries->handled = MAX(entries->handled, before);
    entries->wall_offset = rota_time_add(now.wall, -now.uptime);
    for (uint32_t index = 1; entries->is_running && index <= entries->pool.last_index; index++) {
        Entry *entry = entry_at(entries, index);

        if (entry)
            follow_clock(entries, entry, now.wall);
    }
    wheel_advance(&entries->by_wall, now.wall);
    if (entries->handled > rota_time_add(now.wall, ROTA_CLOCK_CORRECTION_LIMIT))
        entries->handled = now.wall;
}

RotaDuration entry_lateness(const Entry *entry, Moment now)
{
    return rota_time_add(entry->is_interval ? now.uptime : now.wall, -entry->slot.deadline);
}

static Entry *first_due_on(Wheel *wheel, int64_t now)
{
    while (wheel_next_deadline(wheel) <= now) {
        wheel_advance(wheel, now);

        Entry *entry = entry_of(wheel_first_due(wheel, now));
        if (!entry || !entry->is_firing)
            return entry;
        wheel_remove(wheel, &entry->slot);
    }
    return NULL;
}

Entry *entries_first_due(Entries *entries, Moment now)
{
    Entry *interval = first_due_on(&entries->by_uptime, now.uptime);
    Entry *other = first_due_on(&entries->by_wall, now.wall);

    if (!interval || !other)
        return interval ? interval : other;

    WheelNode converted = { .deadline = instant_of(entries, interval, interval->slot.deadline),
                            .order = interval->slot.order };
    return wheel_node_precedes(&converted, &other->slot) ? interval : other;
}

bool entries_put_back(Entries *entries, Entry *entry)
{
    if (!entries->is_running || wheel_node_is_set(&entry->slot))
        return false;
    set_slot(entries, entry, entry->slot.deadline);
    return true;
}

/* The last slot up to `now`, and the one after it. A clock that jumps by years passes more slots
 * than can be walked, so each turn also halves the span in which the last one may lie. */
static RotaInstant newest_slot(const Entry *entry, RotaInstant now, RotaInstant *next)
{
    RotaInstant newest = entry->slot.deadline, limit = now;

    while ((*next = slot_after(entry, newest)) <= now) {
        RotaInstant middle = *next / 2 + limit / 2, probe = slot_after(entry, middle);

        if (probe > now)
            limit = middle;
        newest = probe > now ? *next : MAX(probe, *next);
    }
    return newest;
}

RotaInstant entries_take_slot(Entries *entries, Entry *entry, Moment now)
{
    NextSlotCache *known = &entries->next_slot_cache;
    int64_t newest, next;

    if (entry->is_interval) {
        RotaDuration period = rota_schedule_interval(entry->schedule);

        newest = now.uptime - entry_lateness(entry, now) % period;
        next = rota_time_add(newest, period);
    } else if (known->schedule == entry->schedule && known->slot == entry->slot.deadline &&
               now.wall < known->next) {
        newest = known->slot;
        next = known->next;
    } else {
        newest = newest_slot(entry, now.wall, &next);
        if (rota_schedule_kind(entry->schedule) == ROTA_SCHEDULE_CRON)
            *known = (NextSlotCache){ entry->schedule, newest, next };
    }
    set_slot(entries, entry, next);
    entry->previous = instant_of(entries, entry, newest);
    return entry->previous;
}

GArray *entries_list(const Entries *entries)
{
    GArray *list = g_array_new(false, false, sizeof(RotaEntry));

    for (uint32_t index = 1; index <= entries->pool.last_index; index++) {
        const Entry *entry = entry_at(entries, index);
        if (!entry)
            continue;

        int64_t slot = entries->is_running ? entry->slot.deadline : ROTA_NEVER;
        RotaEntry row = { .id = pool_id(&entries->pool, index),
                          .next = instant_of(entries, entry, slot),
                          .previous = entry->previous };
        g_array_append_val(list, row);
    }
    return list;
}
