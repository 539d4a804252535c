/* Runs errands on a connection, in order, on a thread of its own. */

#pragma once

#include "store/postgres/connection.h"

typedef struct Courier Courier;

/* An errand's own struct begins with this. */
typedef struct Errand Errand;

struct Errand {
    void (*run)(Errand *errand);  /* on the courier's thread */
    void (*done)(Errand *errand); /* then on the scheduler's, unless the courier is freed first */
    void (*free)(Errand *errand);
};

/* The connection is the courier's until it is freed. `notified`, which may be NULL, is posted to
 * the scheduler when another connection has notified this one, or this one has been cut. */
Courier *courier_new(RotaScheduler *scheduler, Connection *connection, RotaFunc notified,
                     gpointer data, GError **error);

/* Cuts short the errand that is under way, and drops the rest. */
void courier_free(Courier *courier);

/* Takes the errand. */
void courier_send(Courier *courier, Errand *errand);
