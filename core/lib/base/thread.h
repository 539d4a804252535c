/* Starts a thread with a loop of its own; lib/sched/work.h is for work that reports back. Any
 * thread may call these. */

#pragma once

#include <glib.h>

/* The words for an errno value of posix_spawn() or pthread_create(), where EAGAIN means a limit. */
const char *rota_start_strerror(int failure);

/* The caller joins the result. */
GThread *rota_thread_start(const char *name, GThreadFunc func, gpointer data, GError **error);
