/* The kinds of trigger: what each must be able to do, and the table of them.
 *
 * Each kind is a file of triggers/. Other folders reach a kind only through this table. */

#pragma once

#include "model/job.h"

struct ConfigReader; /* these three belong to config/ */
struct Key;
struct Node;

/* Only `equal` and `describe` are required. Any thread may call these. */
struct TriggerKind {
    /* Reads the value of one of `keys`, which ends with NULL, and calls reader_trigger(). */
    const char *const *keys;
    void (*read)(struct ConfigReader *reader, const struct Key *key, const struct Node *value);

    bool (*equal)(const Trigger *a, const Trigger *b);

    /* Appends a phrase such as "every 5m". */
    void (*describe)(const Trigger *trigger, const Triggers *when, GString *words);

    /* The first slot that `state` has not dealt with, or ROTA_NEVER. */
    RotaInstant (*next)(const Trigger *trigger, const Triggers *when, const JobState *state);

    /* Whether `next` can tell, for a kind that may be unable to. */
    bool (*can_tell)(const Trigger *trigger, const Triggers *when, const JobState *state,
                     GError **error);

    /* Resets the kind's part of the stored state, if the job is new or the trigger has changed.
     * `trigger` is NULL for a job that has none of this kind. True if the state has changed. */
    bool (*reset)(const Trigger *trigger, const Triggers *when, JobState *state, RotaInstant now);

    /* Mends the kind's part of the state after the clock has gone back. */
    void (*rewind)(const Trigger *trigger, const Triggers *when, JobState *state, RotaInstant now);

    /* The job has come into force, as the daemon starts or at a reload. True if its state has
     * changed. */
    bool (*start)(const Trigger *trigger, Job *job, bool at_startup, RotaInstant now);

    /* The job has left the file, or has come into force with no trigger of this kind. */
    void (*stop)(Job *job);

    /* A run of the job was interrupted, and gets no further attempt. `may_start` is false while the
     * daemon stops. True if the job's state has changed. Only a daemon on its own calls this. */
    bool (*interrupted)(const Trigger *trigger, Job *job, const RotaRecord *run, bool may_start);

    /* For a kind that sets Job.startup: the cause of that run. */
    RotaCause (*startup_cause)(const Trigger *trigger, const Job *job);

    bool has_schedules; /* it fills Trigger.schedules; only one kind does */
    bool takes_delay;   /* `delay` holds back its first run */
    bool takes_jitter;
};

/* In the order in which a job's triggers are described. It ends with NULL. */
extern const TriggerKind *const trigger_kinds[];

/* The job's trigger of that kind, or NULL. */
static inline const Trigger *triggers_find(const Triggers *when, const TriggerKind *kind)
{
    for (unsigned i = 0; i < when->count; i++) {
        if (when->items[i].kind == kind)
            return &when->items[i];
    }
    return NULL;
}

static inline const Trigger *triggers_find_scheduled(const Triggers *when)
{
    for (unsigned i = 0; i < when->count; i++) {
        if (when->items[i].kind->has_schedules)
            return &when->items[i];
    }
    return NULL;
}

/* The job's cron expressions and instants, which follow the machine into another zone. */
static inline ScheduleList triggers_schedules(const Triggers *when)
{
    const Trigger *trigger = triggers_find_scheduled(when);

    return trigger ? trigger->schedules : (ScheduleList){ 0 };
}

/* The first slot that `state` has not dealt with, of all the triggers together and through
 * their filter; or ROTA_NEVER. */
RotaInstant slots_next(const Triggers *when, const JobState *state);

/* Records every slot up to `instant` as dealt with. */
void slots_pass(JobState *state, RotaInstant instant);

/* False if a trigger has failed to tell its next slot, which slots_next() then leaves out. */
bool slots_are_known(const Triggers *when, const JobState *state, GError **error);

/* Whether one of the schedules, or of the exceptions, is a plugin's. */
bool triggers_ask_plugin(const Triggers *when);

/* The job whose triggers name this one's slots: its rounds' clock, or itself. NULL for none. */
const JobSpec *job_spec_clock(const JobSpec *job);

/* All the slots of a job, past and future. An interval's lie on the grid that it has now. */
typedef struct {
    const Triggers *when;
    RotaDuration every;
    RotaInstant tick;
} SlotSeries;

/* `state` is that of `clock`. */
SlotSeries series_of(const JobSpec *clock, const JobState *state);

/* The first slot after the instant, or ROTA_NEVER. */
RotaInstant series_after(const SlotSeries *series, RotaInstant instant);

/* Whether no slot comes after the instant. False if a plugin cannot tell. */
bool series_has_ended(const SlotSeries *series, RotaInstant instant);

/* The last slot at the instant or before it, or 0. */
RotaInstant series_until(const SlotSeries *series, RotaInstant instant);

/* `prefers_later` decides between two that are equally near. With no slots it is the instant. */
RotaInstant series_nearest(const SlotSeries *series, RotaInstant instant, bool prefers_later);

/* How the slots of a job above a follower go with its rounds: each with the nearest. */
typedef struct {
    SlotSeries rounds, slots;
    RotaDuration offset; /* as in ChainSpec. It keeps summer time from changing which is nearest */
} Pairing;

/* `slots` are those of the other job's `clock`. */
Pairing pairing_of(const JobSpec *follower, SlotSeries rounds, const JobSpec *clock,
                   SlotSeries slots);

static inline RotaInstant pairing_round(const Pairing *pairing, RotaInstant slot)
{
    return series_nearest(&pairing->rounds, slot - pairing->offset, true);
}

static inline RotaInstant pairing_slot(const Pairing *pairing, RotaInstant round)
{
    return series_nearest(&pairing->slots, round + pairing->offset, false);
}
