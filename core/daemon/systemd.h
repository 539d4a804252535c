/* Tells systemd how the daemon is, as sd_notify(3) describes. The supervisor passes it on. */

#pragma once

#include <rota/rota.h>

typedef struct Systemd Systemd;

/* It feeds the watchdog from the scheduler, so a stuck loop starves it. From here, and from each
 * systemd_reloading(), until systemd_ready(), systemd is asked to wait. It writes to `fd`, and does
 * nothing if that is -1. The caller owns it. */
Systemd *systemd_new(RotaScheduler *scheduler, int fd);
void systemd_free(Systemd *systemd);

void systemd_ready(Systemd *systemd);
void systemd_reloading(Systemd *systemd);

/* From here on systemd is asked to wait for as long as the loop turns, so that no TimeoutStopSec=
 * has to match the file's `drain` and `grace`. */
void systemd_stopping(Systemd *systemd);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Systemd, systemd_free)
