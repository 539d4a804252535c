/* Lets waiting runs in, in order of expiration, as their pools and max-running have room. */

#pragma once

#include "config/config.h"

typedef struct Gate Gate;
typedef struct Pool Pool;

/* What the gate knows of one job. The job owns it, and begins with it zeroed. */
typedef struct {
    unsigned inside;
    GQueue extra; /* of Ticket: those that wait for a place outside the reserve */
} GateJob;

/* A run's place at the gate. The run owns it, and begins with it zeroed. */
typedef struct {
    gpointer owner;
    GateJob *job;
    RotaUptime expiration;
    int64_t order; /* among equal expirations */

    Pool *pool;
    GSequenceIter *place; /* while it waits */
    GList extra_link;     /* in job->extra, while its data is set */
    bool is_inside;
} Ticket;

Gate *gate_new(void);
void gate_free(Gate *gate);

/* Takes the limits of a file. Runs that are inside stay, and count against them. */
void gate_configure(Gate *gate, const Config *config, unsigned max_running);

/* `pool` may be NULL. */
void gate_wait(Gate *gate, Ticket *ticket, const PoolSpec *pool);

/* Counts a run as inside whatever the limits say, because it is there already. */
void gate_occupy(Gate *gate, Ticket *ticket, const PoolSpec *pool);

/* Lets the next run in, and returns its ticket's owner; NULL if none can come in. */
gpointer gate_admit(Gate *gate);

/* Whether no run is inside. */
bool gate_is_empty(const Gate *gate);

/* Gives up a place, inside or in the queue, if the ticket has one. */
void gate_leave(Gate *gate, Ticket *ticket);
