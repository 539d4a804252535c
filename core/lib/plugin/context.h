/* A run's own GMainContext, and the wakes that reach the run through it.
 *
 * It is the thread's default during the run's steps, and is iterated between them, on their thread
 * and in any mode. After the last step it is never iterated again, so no callback meets freed
 * state.
 */

#pragma once

#include "lib/plugin/image.h"

typedef struct RunContext RunContext;

/* Whether a plugin's own code may use the thread's default context. A context costs a descriptor,
 * which a run that cannot is spared. `image` may be NULL, and `path` is its file. */
bool context_is_mentioned(const RotaImage *image, const char *path);

/* The caller owns it. NULL, with errno, if there is no descriptor for it. */
RunContext *context_new(void);
void context_free(RunContext *context);

/* Makes it the thread's default, and undoes that. These take NULL. */
void context_enter(RunContext *context);
void context_leave(RunContext *context);

/* Calls the callbacks that are due, and does not wait. */
void context_dispatch(RunContext *context);

/* Appends the struct pollfd to wait for, and returns for how long at most. */
RotaDuration context_watch(RunContext *context, GArray *fds);

RotaWaker *context_waker(RunContext *context);

/* Whether rota_wake() has been called since this last said so. */
bool context_take_wake(RunContext *context);
