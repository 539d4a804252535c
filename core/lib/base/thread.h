/* Starts threads where GLib would abort, or carry on without one. Any thread may call these. */

#pragma once

#include <glib.h>

/* The words for an errno value of posix_spawn() or pthread_create(), where EAGAIN means a limit. */
const char *rota_start_strerror(int failure);

/* The caller joins the result. */
GThread *rota_thread_start(const char *name, GThreadFunc func, gpointer data, GError **error);

/* A pool with one thread of its own, so that no later push can fail. The caller frees it. */
GThreadPool *rota_thread_pool_start(GFunc func, gpointer data, GError **error);
