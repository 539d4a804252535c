/* Has the store note that the daemon is alive, so that the runs that a crash cuts off can be given
 * an end. It beats only while runs are going, and less often the longer they have been. */

#pragma once

#include "model/events.h"

typedef struct Heartbeat Heartbeat;

/* The caller owns it. */
Heartbeat *heartbeat_new(RotaScheduler *scheduler, RotaFunc beat, gpointer data);
void heartbeat_free(Heartbeat *self);

void heartbeat_hear(Heartbeat *self, const RotaEvent *event);
