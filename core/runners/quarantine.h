/* The plugins that have ended a daemon, as its state folder remembers them. */

#pragma once

#include "runners/crash.h"

/* It is immutable, so any thread may use it. */
typedef struct Quarantine Quarantine;

/* Reads the folder, which need not exist yet. With NULL nothing is remembered. The caller owns the
 * result. */
Quarantine *quarantine_new(const char *folder);
void quarantine_free(Quarantine *quarantine);

/* What the plugin whose file has this digest did to an earlier daemon; NULL for nothing. The result
 * lacks the plugin's name. */
const Crash *quarantine_find(const Quarantine *quarantine, uint64_t digest);

/* Likewise the crash that happened in this run. */
const Crash *quarantine_find_run(const Quarantine *quarantine, const char *job, int64_t run);

/* Tells later daemons of a crash; false if it cannot. It is async-signal-safe. */
bool quarantine_add(const Quarantine *quarantine, const Crash *crash);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Quarantine, quarantine_free)
