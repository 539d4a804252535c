/* The files on disk that a Config was made from. */

#pragma once

#include "control/control.h"

/* A number that changes when one of them does, or when an include would find other files. With no
 * `config`, it covers `path` alone. Any thread may call it. */
uint64_t sources_fingerprint(const char *path, const Config *config);

/* Long enough for a link to be removed and made again, or for a file to be copied. */
#define SETTLE_TIME (100 * ROTA_MILLISECOND)

/* Has the timer fire within SETTLE_TIME, unless it is set already. */
void start_settling(RotaTimer *settle);

/* Notices what happens in the folders where a change to those files would show. */
typedef struct SourceWatch SourceWatch;

/* Anything that happens, even if it does not matter, has start_settling() called on `settle`. The
 * caller owns the result. */
SourceWatch *source_watch_new(RotaScheduler *scheduler, RotaTimer *settle, GError **error);
void source_watch_free(SourceWatch *watch);

/* Watches the folders of one absolute path, as its links now resolve, and no others. One thread at
 * a time may call it. */
void source_watch_follow_file(SourceWatch *watch, const char *path);

/* Checks on a thread whether the files in force have changed, so that a slow disk holds up no job.
 * Its functions and callbacks are for the scheduler's thread. */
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
