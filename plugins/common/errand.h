/* An errand is one call that may block, made on a thread of its own while the run waits. */

#pragma once

#include <glib.h>
#include <rota/plugin.h>

typedef struct Errand Errand;

/* It must not touch the RotaRun, which may end first. */
typedef bool (*ErrandFunc)(gpointer data, GError **error);

/* Starts `func`. The errand owns `data`, and hands it to `destroy` (which may be NULL) when the
 * call has returned and errand_free() was called. Failing to start is an outcome like any other. */
Errand *errand_start(ErrandFunc func, gpointer data, GDestroyNotify destroy);

/* Ends a step: goes on with `next` when the call has returned, or after `timeout`. */
RotaStep errand_wait(RotaRun *run, Errand *errand, RotaDuration timeout, RotaStepFunc next);

bool errand_is_over(Errand *errand);

/* Why an errand that is over has failed, or NULL. The errand owns it. */
const GError *errand_error(Errand *errand);

/* Never waits: a call that is still going is left to finish. */
void errand_free(Errand *errand);

/* Frees something whose freeing may block, and does not wait for that. */
void errand_discard(gpointer data, GDestroyNotify destroy);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Errand, errand_free)
