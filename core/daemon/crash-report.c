/* Describes a crash without allocating, as a signal handler must. */

#include "daemon/crash-report.h"

#include <string.h>
#include <unistd.h>

#include "lib/base/print.h"

typedef struct {
    char text[LOG_SHORT_TEXT];
} CrashText;

static void add(CrashText *out, const char *text)
{
    g_strlcat(out->text, text, sizeof out->text);
}

static void add_crash(CrashText *out, const Crash *crash)
{
    if (crash->plugin) {
        add(out, "plugin \"");
        add(out, crash->plugin);
        add(out, "\" ");
    } else {
        add(out, "a plugin's library ");
    }
    add(out, crash->cause);
}

void crash_report_plainly(const Crash *crash, gpointer data G_GNUC_UNUSED)
{
    CrashText out = { "" };

    add(&out, crash->job ? crash->job : "rota");
    add(&out, ": error: ");
    add_crash(&out, crash);
    add(&out, "\n");
    write_all(STDERR_FILENO, out.text, strlen(out.text));
}

void crash_report_for_daemon(const Crash *crash, gpointer data)
{
    const DaemonCrashReport *report = data;
    CrashText out = { "" };

    add_crash(&out, crash);
    add(&out, ", which ends the daemon; ");
    if (crash->plugin && quarantine_add(report->quarantine, crash))
        add(&out, "from the next start it runs in process mode, until its file changes");
    else
        add(&out, "give its jobs `mode: process`");
    logger_write_last(report->logger, &(RotaLogLine){ .level = ROTA_LOG_ERROR,
                                                      .job = crash->job,
                                                      .run = crash->run,
                                                      .message = out.text });
}
