/* Carries a failure from deep in a plugin up to the step that ends the run with it. */

#pragma once

#include <glib.h>
#include <rota/plugin.h>

void set_failure(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds what errno says to the message, and keeps it as the G_FILE_ERROR code. */
void set_system_failure(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These set the error and are false. Macros, so that the compiler can see which value they have. */
#define failure(error, ...) (set_failure(error, __VA_ARGS__), false)
#define system_failure(error, ...) (set_system_failure(error, __VA_ARGS__), false)

/* Whether the process has run out of something, which says nothing about the file at hand. */
bool is_shortage(const GError *error);

/* Ends a run: failed if there is an error, and otherwise done. */
RotaStep end_run(RotaRun *run, const GError *error);
