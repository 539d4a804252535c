/* Reports that a plugin has crashed this process. */

#pragma once

#include "daemon/logger.h"
#include "runners/quarantine.h"

/* A CrashFunc that writes a line to standard error. It needs no data. */
void crash_report_plainly(const Crash *crash, gpointer data);

typedef struct {
    Logger *logger;
    const Quarantine *quarantine;
} DaemonCrashReport;

/* A CrashFunc that quarantines the plugin and logs that. Its data is a DaemonCrashReport. */
void crash_report_for_daemon(const Crash *crash, gpointer data);
