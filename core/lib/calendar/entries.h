/* A calendar's entries, and which of them is due. It takes no lock and reads no clock. */

#pragma once

#include "lib/sched/pool.h"
#include "lib/sched/wheel.h"

/* One moment, on both clocks. */
typedef struct {
    RotaUptime uptime;
    RotaInstant wall;
} Moment;

typedef struct {
    PoolItem item;  /* its link is the entry's own index */
    WheelNode slot; /* the next one: an uptime for an interval, else an instant */
    RotaInstant previous;
    RotaSchedule *schedule;
    RotaEntryFunc func;
    gpointer data;
    GDestroyNotify destroy;
    bool is_interval;
    bool blocks;
    bool is_firing;
} Entry;

/* What followed a slot of a cron expression. The next entry to fire mostly shares both. */
typedef struct {
    const RotaSchedule *schedule;
    RotaInstant slot, next;
} NextSlotCache;

typedef struct {
    Pool pool;
    bool is_running;
    Wheel by_uptime, by_wall;
    RotaDuration wall_offset; /* wall time less uptime, since the clock was last set */
    RotaInstant handled;      /* the latest time that the clock showed before it was set */
    NextSlotCache next_slot_cache;
} Entries;

void entries_init(Entries *entries, Moment now);

/* Adds an entry with the schedule, the callbacks and `blocks` of `model`. */
RotaEntryId entries_add(Entries *entries, const Entry *model, Moment now);

/* The entry that `id` names, or NULL. */
Entry *entries_find(const Entries *entries, RotaEntryId id);

/* Takes away an entry's id and its slots. Its memory stays until entries_free(). */
void entries_retire(Entries *entries, Entry *entry);
void entries_free(Entries *entries, Entry *entry);

static inline bool entry_is_retired(const Entry *entry)
{
    return entry->item.serial == 0;
}

void entries_start(Entries *entries, Moment now);
void entries_stop(Entries *entries);

/* To be called when the wall clock has been set. */
void entries_follow_clock(Entries *entries, Moment now);

/* The entry that has been due for longest, or NULL. One that is still firing is put aside. */
Entry *entries_first_due(Entries *entries, Moment now);

/* Puts back an entry that was put aside. False if it was not. */
bool entries_put_back(Entries *entries, Entry *entry);

/* How long ago an entry's next slot was. */
RotaDuration entry_lateness(const Entry *entry, Moment now);

/* Moves a due entry on to its first slot after `now`, and returns the last one before that. */
RotaInstant entries_take_slot(Entries *entries, Entry *entry, Moment now);

/* Every entry, in no order. The caller owns the array. */
GArray *entries_list(const Entries *entries);
