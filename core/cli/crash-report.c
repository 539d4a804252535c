/* Words a crash with nothing but the stack, as a signal handler must. */

#include "cli/crash-report.h"

#include <string.h>
#include <unistd.h>

#include "cli/print.h"

typedef struct {
    char text[LOG_SHORT_TEXT];
} Words;

static void add(Words *words, const char *text)
{
    g_strlcat(words->text, text, sizeof words->text);
}

static void add_crash(Words *words, const Crash *crash)
{
    if (crash->plugin) {
        add(words, "plugin \"");
        add(words, crash->plugin);
        add(words, "\" ");
    } else {
        add(words, "a plugin's library ");
    }
    add(words, crash->cause);
}

void crash_report_plainly(const Crash *crash, gpointer data G_GNUC_UNUSED)
{
    Words words = { "" };

    add(&words, crash->job ? crash->job : "rota");
    add(&words, ": error: ");
    add_crash(&words, crash);
    add(&words, "\n");
    write_all(STDERR_FILENO, words.text, strlen(words.text));
}

void crash_report_for_daemon(const Crash *crash, gpointer data)
{
    const DaemonCrashReport *report = data;
    Words words = { "" };

    add_crash(&words, crash);
    add(&words, ", which ends the daemon; ");
    if (crash->plugin && quarantine_add(report->quarantine, crash))
        add(&words, "from the next start it runs in process mode, until its file changes");
    else
        add(&words, "give its jobs `mode: process`");
    logger_write_last(report->logger, &(RotaLogLine){ .level = ROTA_LOG_ERROR,
                                                      .job = crash->job,
                                                      .run = crash->run,
                                                      .message = words.text });
}
