/* Looks at the files of the Config in force, on a thread, so that a slow disk holds up no job.
 *
 * Everything here, callbacks included, happens on the scheduler's thread. */

#pragma once

#include "control/sources.h"

typedef struct Lookout Lookout;

/* The caller owns it, and both arguments must outlast it. */
Lookout *lookout_new(RotaScheduler *scheduler, const char *path);

/* Waits for a look that is under way. No callback comes afterwards. */
void lookout_free(Lookout *lookout);

/* Names the Config in force, with the fingerprint that its files had when they were read. */
void lookout_set_config(Lookout *lookout, Config *config, uint64_t fingerprint);

/* Takes `watch`, and has it follow the files at each look. Call it before the first. */
void lookout_set_watch(Lookout *lookout, SourceWatch *watch);

/* `is_fresh` is false if the disk has not answered within a second, or no thread could start. */
typedef void (*LookedFunc)(bool is_fresh, gpointer data);

/* Asks for a look that begins after this call. */
void lookout_look(Lookout *lookout, LookedFunc func, gpointer data);

/* The fingerprint of the files as they were last seen. */
uint64_t lookout_seen(const Lookout *lookout);
