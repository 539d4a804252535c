/* Logs a step that holds the main loop for too long, while it still does. */

#pragma once

#include <rota/rota.h>

typedef struct Watchdog Watchdog;

/* The caller owns it. Its thread starts with the first step, and sleeps while there are none. */
Watchdog *watchdog_new(void);
void watchdog_free(Watchdog *watchdog);

/* `job` must last until the step is left. */
void watchdog_enter(Watchdog *watchdog, const char *job, int64_t run);
void watchdog_leave(Watchdog *watchdog);
