/* The events of one job's runs, on whichever node they happen. Everything here happens on the
 * scheduler's thread. */

#pragma once

#include "jobs/jobs.h"

typedef struct Subscription Subscription;

/* Of another node's run, `listener` gets STARTED, PRINTED and ENDED, up to a second late. The
 * caller owns the result. Neither function may be called from within an event. */
Subscription *subscription_new(Jobs *jobs, const char *name, RotaListener listener, gpointer data);
void subscription_free(Subscription *self);
