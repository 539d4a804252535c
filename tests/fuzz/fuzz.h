/* What the fuzz targets share. Each target defines LLVMFuzzerTestOneInput(), and aborts when a
 * property does not hold. */

#pragma once

#include "config/config.h"

/* Returns 0. libFuzzer calls it, or else replay.c does. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* A folder of this process's own, which is removed at exit. The first call also makes every warning
 * fatal, and shrinks the zone database to a few awkward zones in that folder. */
const char *scratch_folder(void);

/* Writes a file of that folder, and returns its path, which the caller frees. */
char *scratch_write(const char *name, const void *bytes, size_t size);

/* A refusal must give a reason, and nothing else may. Clears `error`, and returns `accepted`. */
bool check_verdict(bool accepted, GError **error);

/* Text for a terminal must be UTF-8, with no control character but newlines and tabs. */
void check_printable(const char *text);

/* Takes a few steps along a schedule from `after`: each is strictly later, and skips nothing that a
 * search from in between would find. */
void check_walk(const RotaSchedule *schedule, RotaInstant after);

/* Plugins for the YAML reader: "exec", "mail" and "typed" are described, and nothing is loaded. */
const PluginLookup *stand_in_plugins(void);
