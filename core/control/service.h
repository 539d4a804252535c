/* Tells systemd how the daemon is, as sd_notify(3) describes. Without systemd it does nothing. */

#pragma once

#include <rota/rota.h>

typedef struct Service Service;

/* It feeds the watchdog from the scheduler, so a stuck loop starves it. From here, and from each
 * service_reloading(), until service_ready() systemd is asked to wait. The caller owns it. */
Service *service_new(RotaScheduler *scheduler);
void service_free(Service *service);

void service_ready(Service *service);
void service_reloading(Service *service);

/* From here on systemd is asked to wait for as long as the loop turns, so that no TimeoutStopSec=
 * has to match the file's `drain` and `grace`. */
void service_stopping(Service *service);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Service, service_free)
