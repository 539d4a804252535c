/* Turns the signals that steer a daemon into calls on its scheduler. */

#pragma once

#include <rota/rota.h>

typedef struct {
    RotaFunc reload; /* SIGHUP */
    RotaFunc drain;  /* a first SIGTERM */
    RotaFunc hurry;  /* SIGINT, or a second SIGTERM */
    gpointer data;
} SignalActions;

typedef struct Signals Signals;

/* Holds those signals back until they are watched. Call it before any thread exists. */
void signals_hold(void);

/* A third signal to stop ends the process at once, even if its loop is stuck. The caller owns the
 * result. */
Signals *signals_watch(RotaScheduler *scheduler, const SignalActions *actions);
void signals_free(Signals *signals);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signals, signals_free)
