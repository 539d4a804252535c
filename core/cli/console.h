/* Shows one run in the foreground: its output, rota's log and, on a terminal, its progress. */

#pragma once

#include "cli/command.h"
#include "lib/base/log.h"

/* Any thread may use it. */
typedef struct Console Console;

/* The caller owns it. Lines below `least` are not shown. */
Console *console_new(RotaLogLevel least);
void console_free(Console *console);

/* A RotaLogHandler. */
void console_log(const RotaLogLine *line, gpointer data);

/* Writes to that standard stream: as it is, but spelling out what would control a terminal. False,
 * with errno set, if it cannot be written. */
bool console_output(Console *console, int stream, const char *bytes, size_t size);

/* Whether it shows a progress bar. */
bool console_draws(const Console *console);

void console_progress(Console *console, int64_t done, int64_t total);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Console, console_free)
