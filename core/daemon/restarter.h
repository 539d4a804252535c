/* Has the installed rota check that it could take this daemon's place, before anything is stopped.
 */

#pragma once

#include "control/control.h"
#include "daemon/daemon.h"

/* `on_sound` is called when a check has passed, before those who asked are told. The caller owns
 * the result, and `daemon` and `words`, which is argv, must outlast it. */
Restarter *restarter_new(const Daemon *daemon, char **words, RotaFunc on_sound, gpointer data);

/* Those who wait are not told. */
void restarter_free(Restarter *self);

/* As Daemon.restart. */
void restarter_ask(Restarter *self, RestartFunc func, gpointer data);

/* The other end: whether this process was started only to make that check, and the check itself,
 * which prints what is wrong. */
bool restart_check_is_wanted(void);
ExitStatus restart_check(const DaemonOptions *options);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Restarter, restarter_free)
