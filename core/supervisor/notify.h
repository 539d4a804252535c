/* Passes on to systemd what the daemon tells it, since only the service's main process is heard. It
 * also stands in for the watchdog, so that a stuck daemon is replaced and its commands go on. */

#pragma once

#include <rota/rota.h>

typedef struct Notifier Notifier;

/* NULL without $NOTIFY_SOCKET. `on_stuck` is called when the daemon has been silent for most of the
 * watchdog's time. The caller owns the result. */
Notifier *notifier_new(RotaScheduler *scheduler, RotaFunc on_stuck, gpointer data);
void notifier_free(Notifier *notifier);

/* The datagram socket that each daemon is to write to; -1 for NULL. */
int notifier_daemon_fd(const Notifier *notifier);

/* Gives a daemon that is about to start the whole of the watchdog's time. It takes NULL. */
void notifier_reset(Notifier *notifier);
