/* Lets one test run both on a daemon with SQLite (site-local.c) and on a cluster of two nodes
 * (site-cluster.c), on the virtual clock. Arguments are as in jobs-rig.h. */

#pragma once

#include "jobs-rig.h"

/* How many random programs it has the time for. */
extern const unsigned site_programs;

void site_add(const char *name, RigTest test, gconstpointer data);
#define ADD_SITE(group, test) site_add("/" group "/" #test, test, NULL)

void site_start(Rig *rig, const char *jobs);
void site_reload(Rig *rig, const char *jobs);

/* Stops every daemon, and starts them again after `downtime`. */
void site_restart(Rig *rig, const char *downtime);

/* Ends a daemon without a word, and starts it again. In a cluster that takes a lease, of 30s. */
void site_crash(Rig *rig);

/* One of the daemons, and its store. A cluster's nodes take turns. */
const JobsSetup *site_pick(Rig *rig, Jobs **jobs);

/* site.c */

/* NULL if it was done, or else why it was refused. `result` may be NULL. */
const char *site_ask(Rig *rig, const char *job, ActionRequest asked, ActionResult *result);

static inline void site_act(Rig *rig, Action action, const char *job)
{
    g_assert_cmpstr(site_ask(rig, job, (ActionRequest){ .action = action }, NULL), ==, NULL);
}

/* Triggers the job for that instant. */
void site_rerun(Rig *rig, const char *job, const char *slot);

/* Begins a backfill of the slots from `first` to `last`. */
void site_backfill(Rig *rig, const char *job, const char *first, const char *last);

/* Makes a job with `fails-if: NAME.broken` fail from now on, or no longer. */
void site_break(Rig *rig, const char *job, bool is_broken);

/* The stored history of a job, or of all for NULL: of RotaRecord, by id. The caller owns it. */
GPtrArray *site_history(Rig *rig, const char *job);

/* The ids of the runs that a run follows, ending with 0. The caller frees the array. */
int64_t *record_leaders(const RotaRecord *run);

/* The job's history by minutes and seconds, with the slots of the runs that each follows:
 * "0:20 ok <0:10 0:20>, 1:20 skipped". */
const char *site_tell(Rig *rig, const char *job);

/* When the job's runs started, likewise: "0:20, 1:25". */
const char *site_tell_starts(Rig *rig, const char *job);

#define ASSERT_ROUNDS(job, text) g_assert_cmpstr(site_tell(rig, job), ==, text)
#define ASSERT_BEGAN(job, text) g_assert_cmpstr(site_tell_starts(rig, job), ==, text)

/* chains-random.c */

void add_random_chains(void);

/* site-alerts.c */

void add_alerts(void);

/* site-filters.c */

void add_filters(void);
