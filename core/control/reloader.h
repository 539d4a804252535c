/* Reads the daemon's file again, off the main loop, and puts it in force if it is sound.
 *
 * Everything here, callbacks included, happens on the scheduler's thread. */

#pragma once

#include "control/lookout.h"
#include "control/service.h"
#include "jobs/jobs.h"
#include "runners/quarantine.h"

typedef struct Reloader Reloader;

/* The caller owns it, and the arguments must outlast it. The last may be NULL. */
Reloader *reloader_new(RotaScheduler *scheduler, Service *service, const Quarantine *quarantine);

/* Waits for a reload that is under way, and drops its result. */
void reloader_free(Reloader *reloader);

/* Reads the daemon's file for the first time, as config_load() does. It blocks. */
Config *reloader_load(Reloader *reloader, const char *path, GError **error);

/* Names the jobs that were made from that file, which reloads then act on. */
void reloader_attach(Reloader *reloader, Jobs *jobs);

/* From now on, reloads whenever the file, an include or a plugin changes. */
bool reloader_watch(Reloader *reloader, GError **error);

/* Exactly one of `changes` and `error` is set, and it lasts for the call alone. */
typedef void (*ReloadedFunc)(const JobChanges *changes, const GError *error, gpointer data);

/* Asks for a reload that begins after this call. `func` may be NULL; it is not called once the
 * reloader is freed. */
void reloader_reload(Reloader *reloader, ReloadedFunc func, gpointer data);

/* Brings reloader_is_stale() up to date, as lookout_look() does. */
void reloader_look(Reloader *reloader, LookedFunc func, gpointer data);

/* Whether the file, an include or a plugin differed from what is in force, when last looked at. */
bool reloader_is_stale(const Reloader *reloader);

/* Why the last reload was refused; NULL if it was not. */
const char *reloader_last_error(const Reloader *reloader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reloader, reloader_free)
