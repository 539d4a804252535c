/* Finds out which plugin is to blame when this process crashes, or is made to exit. */

#pragma once

#include "lib/plugin/info.h"

/* On whose behalf a thread is running a plugin's code. */
typedef struct {
    const RotaPluginInfo *plugin;
    const char *job;
    int64_t run; /* 0 outside a run */
} PluginCall;

typedef struct {
    const char *plugin; /* its name; NULL, like the job, if no plugin is known to be the cause */
    uint64_t digest;    /* of its file */
    const char *job;
    int64_t run;
    const char *cause; /* "crashed with SIGSEGV", "called exit(0)" */
} Crash;

/* It may be called from a signal handler, and so must be async-signal-safe. */
typedef void (*CrashFunc)(const Crash *crash, gpointer data);

/* Appends what happened, as in `plugin "x" crashed with SIGSEGV`. It is async-signal-safe. */
void crash_describe(const Crash *crash, char *text, size_t size);

/* A CrashFunc that writes a line to standard error. It needs no data. */
void crash_report_plainly(const Crash *crash, gpointer data);

/* From now on `func` hears of a fatal signal in a plugin, and of any exit() once a plugin is
 * loaded. The process then dies of that signal, or exits with status 1. A later call replaces
 * `func`; NULL lets the process exit as it will. */
void crash_set_handler(CrashFunc func, gpointer data);

/* Blames what this thread does on `call`, which must last until it leaves. Calls nest: entering
 * returns what leaving needs. */
const PluginCall *crash_enter(const PluginCall *call);
void crash_leave(const PluginCall *outer);

/* A plugin's own threads and callbacks are known by its code on their stack, and blamed on its
 * latest run. The first takes any address in that code. Only one thread may call the second. */
void crash_add_plugin(const PluginCall *call, uintptr_t address);
void crash_set_latest_run(const PluginCall *call);
