/* One call that may block, made on a thread of its own while the run waits. */

#pragma once

#include <glib.h>
#include <rota/plugin.h>
#include <stdatomic.h>

/* It must not touch the RotaRun, which may end first. */
typedef bool (*BlockingCallFunc)(gpointer data, GError **error);

/* Counted: the run holds one reference and the thread another. */
typedef struct {
    BlockingCallFunc func;
    gpointer data;
    GDestroyNotify destroy;
    GError *error; /* why it failed, or NULL; the thread's until it is over */
    atomic_bool is_over;
    int done_fd;
} BlockingCall;

/* Starts `func`. The result owns `data`, and hands it to `destroy` (which may be NULL) when the
 * call has returned and blocking_call_free() was called. Failing to start is an outcome like any
 * other. */
BlockingCall *blocking_call_start(BlockingCallFunc func, gpointer data, GDestroyNotify destroy);

/* Ends a step: goes on with `next` when the call has returned, or after `timeout`. */
RotaStep blocking_call_wait(RotaRun *run, BlockingCall *call, RotaDuration timeout,
                            RotaStepFunc next);

/* Never waits: a call that is still going is left to finish. */
void blocking_call_free(BlockingCall *call);

/* Starts a thread that nothing waits for. */
bool start_detached(GThreadFunc func, gpointer data, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlockingCall, blocking_call_free)
