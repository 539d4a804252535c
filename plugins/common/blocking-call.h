/* One call that may block, made on a thread of its own while the run waits. */

#pragma once

#include <glib.h>
#include <rota/plugin.h>

typedef struct BlockingCall BlockingCall;

/* It must not touch the RotaRun, which may end first. */
typedef bool (*BlockingCallFunc)(gpointer data, GError **error);

/* Starts `func`. The result owns `data`, and hands it to `destroy` (which may be NULL) when the
 * call has returned and blocking_call_free() was called. Failing to start is an outcome like any
 * other. */
BlockingCall *blocking_call_start(BlockingCallFunc func, gpointer data, GDestroyNotify destroy);

/* Ends a step: goes on with `next` when the call has returned, or after `timeout`. */
RotaStep blocking_call_wait(RotaRun *run, BlockingCall *call, RotaDuration timeout,
                            RotaStepFunc next);

bool blocking_call_is_over(BlockingCall *call);

/* Why a call that is over has failed, or NULL. The call owns it. */
const GError *blocking_call_error(BlockingCall *call);

/* Never waits: a call that is still going is left to finish. */
void blocking_call_free(BlockingCall *call);

/* Frees something whose freeing may block, and does not wait for that. */
void free_on_thread(gpointer data, GDestroyNotify destroy);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BlockingCall, blocking_call_free)
