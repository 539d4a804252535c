/* Lets waiting runs in, in order of expiration, as their pools and max-running have room. */

#pragma once

#include "config/config.h"

typedef struct AdmissionQueue AdmissionQueue;
typedef struct PoolPlaces PoolPlaces;

/* The places of one job. The job owns it, and begins with it zeroed. */
typedef struct {
    unsigned inside;
    GQueue extra; /* of Ticket: those that wait for a place outside the reserve */
} JobPlaces;

/* A run's place in the queue. The run owns it, and begins with it zeroed. */
typedef struct {
    gpointer owner;
    JobPlaces *job;
    RotaUptime expiration;
    int64_t order; /* among equal expirations */

    PoolPlaces *pool;
    GSequenceIter *place; /* while it waits */
    GList extra_link;     /* in job->extra, while its data is set */
    bool is_inside;
} Ticket;

AdmissionQueue *admission_new(void);
void admission_free(AdmissionQueue *admission);

/* Takes the limits of a file. Runs that are inside stay, and count against them. */
void admission_configure(AdmissionQueue *admission, const Config *config, unsigned max_running);

/* `pool` may be NULL. */
void admission_wait(AdmissionQueue *admission, Ticket *ticket, const PoolSpec *pool);

/* Counts a run as inside whatever the limits say, because it is there already. */
void admission_occupy(AdmissionQueue *admission, Ticket *ticket, const PoolSpec *pool);

/* Lets the next run in, and returns its ticket's owner; NULL if none can come in. */
gpointer admission_admit(AdmissionQueue *admission);

/* These two leave out the runs that wait for a full pool. The first calls `func` for at least the
 * next `count`, which must stay in the queue. */
bool admission_has_waiting(const AdmissionQueue *admission);
void admission_preview(const AdmissionQueue *admission, unsigned count,
                       void (*func)(gpointer owner));

/* Whether no run is inside. */
bool admission_is_empty(const AdmissionQueue *admission);

/* Gives up a place, inside or in the queue, if the ticket has one. */
void admission_leave(AdmissionQueue *admission, Ticket *ticket);
