/* A job as its file configures it. It is immutable, so any thread may use it. */

#pragma once

#include "lib/calendar/schedule.h"
#include "lib/plugin/info.h"
#include "lib/plugin/settings.h"
#include "model/limits.h"
#include "model/values.h"

typedef enum { MODE_LOOP, MODE_THREAD, MODE_PROCESS } Mode;
typedef enum { OVERLAP_SKIP, OVERLAP_QUEUE, OVERLAP_REPLACE, OVERLAP_ALLOW } Overlap;
typedef enum { CATCH_UP_NONE, CATCH_UP_LATEST, CATCH_UP_ALL } CatchUp;
typedef enum { NOTIFY_ALWAYS, NOTIFY_CHANGE } Notify;

typedef enum { ON_FAILURE, ON_SUCCESS, ON_OUTPUT, ON_LATE, HANDLER_KINDS } HandlerKind;

typedef struct JobSpec JobSpec;

typedef struct {
    const JobSpec *const *items;
    size_t count;
} JobList;

typedef struct {
    const char *name;
    unsigned limit;
} PoolSpec;

typedef struct {
    RotaSchedule *const *items;
    size_t count;
} ScheduleList;

typedef struct TriggerKind TriggerKind;

/* One thing that makes a job run by itself. Its kind (model/trigger.h) says what the value means.
 */
typedef struct {
    const TriggerKind *kind;
    union {
        int64_t number;
        ScheduleList schedules;
        const void *data; /* it lasts as long as the Config */
    };
} Trigger;

typedef struct SlotFilter SlotFilter; /* model/filter.h */
typedef struct Triggers Triggers;

/* A job's triggers, at most one of each kind, and the settings that they share. */
struct Triggers {
    Trigger *items;
    unsigned count;
    bool enabled;
    RotaDuration delay; /* before the first run; negative if not given */
    RotaDuration jitter;
    RotaZone *zone;
    const SlotFilter *filter; /* NULL for none */
    JobList after;            /* its leaders, each of which has it among its `followers` */
    const JobSpec *watcher;   /* has the plugin, settings and mode of its `events`; or NULL */
    const Triggers *former;   /* the same in the machine's former zone; NULL if there is none */
};

typedef struct {
    unsigned attempts; /* in all, so at least 1 */
    RotaDuration delay;
    double backoff;
    RotaDuration max_delay;
} Retry;

/* Where in a cluster a job runs. */
typedef struct {
    bool all;                  /* on every node that may have it, and not on just one */
    const char *const *labels; /* a node needs each of them */
    size_t label_count;
} Placement;

/* How a job's runs are treated. */
typedef struct {
    RotaPriority priority;
    Mode mode;
    RotaDuration timeout; /* ROTA_NEVER for none */
    RotaDuration grace;
    Overlap overlap;
    const PoolSpec *pool; /* NULL for none */
    Retry retry;
    CatchUp catch_up;
    JobList handlers[HANDLER_KINDS];
    Notify notify;
    RotaDuration warn_after;     /* 0 if it is not given, and ROTA_NEVER for none */
    RotaDuration expect_success; /* ROTA_NEVER for none */
    Placement nodes;
    Limits limits;
} Policy;

/* `on-late` is by default `on-failure`. */
static inline const JobList *policy_handlers(const Policy *policy, HandlerKind kind)
{
    return &policy->handlers[kind == ON_LATE && !policy->handlers[kind].count ? ON_FAILURE : kind];
}

/* A command that decides whether a run goes on. */
typedef struct {
    const char *const *argv; /* ends with NULL; NULL for none */
    const char *text;        /* as the file has it */
} Condition;

/* What follows from a job's place among its leaders. It is all zero for a job that has none. */
typedef struct {
    const JobSpec *clock;  /* the job above it whose slots are its rounds; NULL if none has slots */
    const JobSpec *source; /* the job at the top of its chain; NULL if there are several */
    unsigned depth;        /* the most leaders that lie between it and the top */
    bool has_events;       /* a job above it has a watcher */

    /* For each leader: how long after a round's slot its own comes, if their calendars have the
     * same spacing; otherwise 0. NULL for a job with one leader. */
    const RotaDuration *offsets;

    /* For the whole file: from each "param.NAME" and "result.JOB.NAME" to the depth of the deepest
     * follower that needs it. */
    GHashTable *readers;
} ChainSpec;

typedef struct Inputs Inputs; /* model/params.h */

struct JobSpec {
    size_t index; /* in Config.jobs */
    const char *name;
    const char *description; /* NULL for none */
    const char *dir;         /* the absolute folder of the file that defines it */
    Triggers when;
    RotaPluginInfo *plugin;
    RotaSettings settings;
    Condition condition;
    Policy policy;
    const char *isolation; /* why its mode is `process` whatever the file says; NULL if it is not */
    JobList followers;     /* the jobs that list it under `after` */
    bool is_handler;       /* of some job */
    ChainSpec chain;
    const Inputs *inputs; /* NULL if it has no params and names no results */
};
