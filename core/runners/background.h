/* Goes on reading the pipes of processes that a run has left running, so that they neither die of
 * SIGPIPE nor block. */

#pragma once

#include "runners/mask.h"
#include "runners/runners.h"

typedef struct {
    int fd;
    int stream; /* STDOUT_FILENO or STDERR_FILENO */
} LeftPipe;

/* What is read for all runs that have finished. Begin with { .scheduler = scheduler }. */
typedef struct {
    RotaScheduler *scheduler;
    GQueue runs; /* the oldest first */
    unsigned pipe_count;
    GSList *discarders; /* of RotaProcess: each reads one pipe that was given up, until it ends */
} Background;

/* Reads the pipes to their ends, for a listener that may be NULL. It takes the pipes, the array and
 * what the mask holds. */
void background_add(Background *background, GArray *pipes, Mask *mask,
                    const BackgroundListener *listener, gpointer data);

/* Tells what the pipes hold now, and leaves them to processes that throw the rest away. */
void background_clear(Background *background);

/* An array of LeftPipe, which closes them. The caller owns it. */
GArray *pipes_new(void);
