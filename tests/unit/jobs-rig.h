/* A daemon's jobs on the virtual clock, with ways to steer them and to tell what they did.
 *
 * Jobs run the plugin "actor". Durations are text, as in the YAML file. So is an instant, in UTC,
 * and a time of day alone is on 2027-01-05, at whose midnight each test begins. */

#pragma once

#include "jobs/jobs.h"
#include "runners/catalog.h"

/* How much time the actor takes between two questions whether to yield. */
#define WORK_UNIT (70 * ROTA_MILLISECOND / 1000)

/* A run, or a record of slots that did not run. Its times are uptimes, which begin at 0. */
typedef struct {
    RotaRecord *record;
    RotaUptime began, stepped, ended; /* each ROTA_NEVER until then */
    RotaDuration computed;
} Seen;

typedef struct {
    char *dir;
    char *folder; /* the state folder; NULL to keep nothing */
    uint64_t boot;
    RotaScheduler *scheduler;
    RotaEvents *events;
    Catalog *catalog;
    Config *config;

    /* NULL while the daemon is down. */
    Store *store;
    Jobs *jobs;
    bool has_stopped;

    GTree *seen; /* of Seen, by id */
    GString *log;
    GStringChunk *texts; /* owns the text that the functions below return */
} Rig;

typedef void (*RigTest)(Rig *rig, gconstpointer data);

#define TEST(name) static void name(Rig *rig, gconstpointer data G_GNUC_UNUSED)

void rig_add_with(const char *name, RigTest test, gconstpointer data);
#define ADD(group, test) rig_add_with("/" group "/" #test, test, NULL)

/* The daemon */

/* Has the daemons from now on keep their state in SQLite. Claims are then granted at the end of
 * the second in which they are made. */
void rig_keep_state(Rig *rig);

/* Starts a daemon. `jobs` is the lines under that key, unindented, and may go on with lines that
 * begin with "/" and hold a top-level key. NULL is the last file again. */
void rig_start(Rig *rig, const char *jobs);

/* Only loads such a file, into rig->config. */
void rig_load(Rig *rig, const char *jobs);

/* Returns what has changed, such as "+added ~changed -removed". */
const char *rig_reload(Rig *rig, const char *jobs);

void rig_begin_stop(Rig *rig, const char *drain);

/* Lets time pass, by whole seconds, until the daemon has stopped without a drain. */
void rig_stop(Rig *rig);

/* Stops the daemon, and starts another after `downtime`. `jobs` is as for rig_start(). */
void rig_restart(Rig *rig, const char *downtime, const char *jobs);

/* Shows every job in the order of the file, then the removed ones that still run. */
void rig_view_jobs(Rig *rig, JobViewFunc func, gpointer data);

ActionResult rig_act(Rig *rig, Action action, const char *job);

static inline RequestOutcome rig_trigger(Rig *rig, const char *job)
{
    return rig_act(rig, ACTION_TRIGGER, job).outcome;
}

/* Makes every actor fail from now on, or no longer. */
void rig_break(Rig *rig, bool is_broken);

/* Time */

RotaDuration duration_of(const char *text);
RotaInstant instant_of(const char *text);
void rig_pass(Rig *rig, const char *duration);
void rig_suspend(Rig *rig, const char *duration);
void rig_set_clock(Rig *rig, const char *instant);

/* Does what is due now, and waits for the store's answers. */
void rig_settle(Rig *rig);

/* What happened */

/* The job's records in the order of their ids, as an array of Seen that the caller owns. */
GPtrArray *rig_seen(Rig *rig, const char *job);

typedef enum {
    TELL_TIMES,    /* by uptime: "10s-13s ok, 12s skipped x2, 20s- running" */
    TELL_STARTS,   /* only when runs began: "10s, 20s" */
    TELL_SLOTS,    /* by the wall time that each was due: "00:01 missed x2, 00:03:30 ok" */
    TELL_CAUSES,   /* with what a handler is told: "trigger, failure of backup timeout" */
    TELL_MESSAGES, /* "-" for none */
} Telling;

const char *rig_tell(Rig *rig, const char *job, Telling telling);

#define ASSERT_TIMES(job, text) g_assert_cmpstr(rig_tell(rig, job, TELL_TIMES), ==, text)
#define ASSERT_STARTS(job, text) g_assert_cmpstr(rig_tell(rig, job, TELL_STARTS), ==, text)
#define ASSERT_SLOTS(job, text) g_assert_cmpstr(rig_tell(rig, job, TELL_SLOTS), ==, text)
#define ASSERT_CAUSES(job, text) g_assert_cmpstr(rig_tell(rig, job, TELL_CAUSES), ==, text)
#define ASSERT_MESSAGES(job, text) g_assert_cmpstr(rig_tell(rig, job, TELL_MESSAGES), ==, text)
#define ASSERT_LOGGED(text) g_assert_nonnull(strstr(rig->log->str, text))

/* jobs-story.c, for the rig itself */

GTree *story_new(void);

/* Notes an event in rig->seen. It fails the test unless each run starts and ends at most once. */
void story_hear(const RotaEvent *event, gpointer data);
