/* Reads the pipes of the processes that runs have left, so that those neither die of SIGPIPE nor
 * block. When rota stops, or has too many such pipes, a `cat` to /dev/null takes over. */

#pragma once

#include "supervisor/poll-task.h"

typedef struct LeftPipes LeftPipes;

/* Hears what the pipes of one run bring. */
typedef struct {
    RotaMessageFunc output;

    /* Exactly once. `why_early` is NULL unless they may bring more, which nobody will read. */
    void (*ended)(gpointer data, const char *why_early);

    /* Whether to read nothing for now. It may be NULL. */
    bool (*is_full)(gpointer data);
} PipeListener;

/* The caller owns it. Freeing it gives up the pipes. */
LeftPipes *left_pipes_new(RotaScheduler *scheduler);
void left_pipes_free(LeftPipes *self);

/* Adds the pipe of a ROTA_MESSAGE_LEFT, if it has one, to a list that starts as NULL. */
void left_pipes_collect(GArray **pipes, const RotaMessage *left);

/* Takes such a list. The listener may hear of the end before this returns. */
void left_pipes_add(LeftPipes *self, GArray *pipes, const PipeListener *listener, gpointer data);

/* Tells what the pipes hold now, and leaves them to processes that throw the rest away. */
void left_pipes_give_up(LeftPipes *self);
