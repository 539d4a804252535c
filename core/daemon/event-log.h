/* Tells the log what happens to runs. */

#pragma once

#include "model/events.h"

typedef struct EventLog EventLog;

/* It listens until it is freed. The caller owns it. */
EventLog *event_log_new(RotaEvents *events);
void event_log_free(EventLog *event_log);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EventLog, event_log_free)
