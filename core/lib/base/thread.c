/* Turns a shortage of threads into an error that names it. */

#include "lib/base/thread.h"

#include <errno.h>

#include "lib/base/error.h"

const char *rota_start_strerror(int failure)
{
    if (failure != EAGAIN)
        return g_strerror(failure);
    return "there are too many processes and threads (see `ulimit -u`, and systemd's TasksMax=)";
}

/* GLib has an error for EAGAIN alone. */
GThread *rota_thread_start(const char *name, GThreadFunc func, gpointer data, GError **error)
{
    g_autoptr(GError) cause = NULL;
    GThread *thread = g_thread_try_new(name, func, data, &cause);

    if (!thread)
        rota_error_set(error, ROTA_ERROR_FAILED, "cannot start a thread: %s",
                       rota_start_strerror(EAGAIN));
    return thread;
}
