/* Reads the daemon's file again, off the main loop, and puts it in force if it is sound.
 *
 * Everything here, callbacks included, happens on the scheduler's thread. */

#pragma once

#include "jobs/jobs.h"

typedef struct Reloader Reloader;

/* Exactly one of `changes` and `error` is set, and it lasts for the call alone. */
typedef void (*ReloadedFunc)(const JobChanges *changes, const GError *error, gpointer data);

/* Asks for a reload that begins after this call. `func` may be NULL; it is not called once the
 * reloader is freed. */
void reloader_reload(Reloader *reloader, ReloadedFunc func, gpointer data);

/* Whether the file, an include or a plugin on disk differs from what is in force. */
bool reloader_is_stale(Reloader *reloader);
