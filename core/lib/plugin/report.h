/* The file $ROTA_REPORT, by whose lines a child says what a plugin says by functions.
 *
 * It is a pipe that the child inherits. So ">" loses nothing, nothing is ever on a disk, and the
 * name leads through /proc/self, where no other user has access. */

#pragma once

#include <rota/rota.h>

/* Scripts choose descriptors below 10 or far above. Bash and Node.js take theirs from 10 up. */
#define ROTA_REPORT_FD 29
#define ROTA_REPORT_PATH "/proc/self/fd/" G_STRINGIFY(ROTA_REPORT_FD)

/* Our end of it. */
typedef struct {
    int fd;        /* -1 once it is closed */
    GString *line; /* that has not ended yet; NULL until something is read */
} ChildReport;

/* Acts on the lines in one piece of the pipe, or in all that it holds at this moment. Neither
 * waits, and a line that is not understood fails the run. */
void report_read(ChildReport *report, RotaRun *run);
void report_drain(ChildReport *report, RotaRun *run);

/* Drains it for the last time, so a line needs no newline at its end. */
void report_end(ChildReport *report, RotaRun *run);

void report_clear(ChildReport *report);

/* Whether a result may have that name and value. */
bool rota_result_check(const char *name, const char *value, GError **error);
