/* The file $ROTA_REPORT, by whose lines a child says what a plugin says by functions.
 *
 * It is a named pipe in a folder of its own, which is in memory. So ">" loses nothing, no disk is
 * waited for, and the name still works in a process that has closed its descriptors. */

#pragma once

#include <rota/rota.h>
#include <sys/types.h>

/* Our end of it. */
typedef struct {
    char *path;
    int fd;        /* -1 once it is closed and removed */
    GString *line; /* that has not ended yet; NULL until something is read */
} ChildReport;

/* Where there is no /dev/shm to write to, the path leads nowhere, which fails only a command that
 * writes to it. It is false, with errno, for any other failure. `tag` is the run's, or NULL. */
bool report_open(ChildReport *report, const char *tag);

/* Makes it that user's alone. */
bool rota_report_give(const char *path, uid_t user);

/* Removes those of a run whose process has died without doing so. */
void rota_report_remove_all(const char *tag);

/* Acts on the lines in one piece of the pipe, or in all that it holds at this moment. Neither
 * waits, and a line that is not understood fails the run. */
void report_read(ChildReport *report, RotaRun *run);
void report_drain(ChildReport *report, RotaRun *run);

/* Drains it for the last time, so a line needs no newline at its end. */
void report_end(ChildReport *report, RotaRun *run);

void report_clear(ChildReport *report);

/* Whether a result may have that name and value. */
bool rota_result_check(const char *name, const char *value, GError **error);
