/* Drives one run on a thread that may block, and reports over a wire. */

#pragma once

#include "lib/plugin/run.h"
#include "supervisor/wire.h"

/* Set `wire`, `expires` and perhaps `inbox`, then call worker_begin(). */
typedef struct {
    Wire *wire;
    RotaUptime expires; /* when the coming step would be overdue */
    GAsyncQueue *inbox; /* in a helper, where the WIRE_ACK for a new child comes; else NULL */

    RotaRun *run;
    const RotaRunInput *input;
    int wake_fd;
    RotaUptime step_began;
    RotaMessage progress;   /* the latest, or zeros once that is sent */
    int64_t done_sent;      /* of the last that was sent */
    RotaUptime progress_at; /* when that was */
} Worker;

/* What it is given must last until worker_clear(). */
bool worker_begin(Worker *worker, const RotaPlugin *plugin, const RotaRunInput *input,
                  RotaJobState *job_state, GError **error);
void worker_clear(Worker *worker);

/* Blocks until the run is over. The result is the last message, which is left to the caller. */
RotaMessage worker_drive(Worker *worker);

/* From another thread: rota_run_stop() for WIRE_STOP, and rota_run_kill() for WIRE_KILL. */
void worker_interrupt(Worker *worker, unsigned kind);

/* From another thread: rota_run_confirm_sync(). */
void worker_confirm_sync(Worker *worker, int64_t number);

/* The WIRE_END that has this text, which may be NULL. */
RotaMessage message_of_ending(Ending ending, const char *text);
