/* Checks on a thread whether the files in force have changed, so that a slow disk holds up no job.
 *
 * Everything here, callbacks included, happens on the scheduler's thread. */

#pragma once

#include "control/control.h"
#include "daemon/sources.h"

typedef struct SourceCheck SourceCheck;

/* The caller owns it, and both arguments must outlast it. */
SourceCheck *source_check_new(RotaScheduler *scheduler, const char *path);

/* Waits for a check that is under way. No callback comes afterwards. */
void source_check_free(SourceCheck *check);

/* Names the Config in force, with the fingerprint that its files had when they were read. */
void source_check_set_config(SourceCheck *check, Config *config, uint64_t fingerprint);

/* Takes `watch`, and has it follow the files at each check. Call it before the first. */
void source_check_set_watch(SourceCheck *check, SourceWatch *watch);

/* Asks for a check that begins after this call. */
void source_check_request(SourceCheck *check, CheckedFunc func, gpointer data);

/* The fingerprint of the files as they were last seen. */
uint64_t source_check_seen(const SourceCheck *check);
