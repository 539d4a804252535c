/* Makes calls on detached threads, which report back through an eventfd. */

#include "blocking-call.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "failure.h"

static void clear(gpointer data)
{
    BlockingCall *call = data;

    if (call->destroy)
        call->destroy(call->data);
    if (call->done_fd >= 0)
        close(call->done_fd);
    g_clear_error(&call->error);
}

void blocking_call_free(BlockingCall *call)
{
    g_atomic_rc_box_release_full(call, clear);
}

static gpointer work(gpointer data)
{
    g_autoptr(BlockingCall) call = data;

    call->func(call->data, &call->error);
    call->is_over = true;
    eventfd_write(call->done_fd, 1);
    return NULL;
}

/* The thread inherits a full signal mask, so that it never takes a signal meant for its host. */
bool start_detached(GThreadFunc func, gpointer data, GError **error)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g_autoptr(GThread) thread = g_thread_try_new("rota-call", func, data, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread ||
           failure(error, "cannot start a thread: there are too many processes and threads");
}

BlockingCall *blocking_call_start(BlockingCallFunc func, gpointer data, GDestroyNotify destroy)
{
    BlockingCall *call = g_atomic_rc_box_new0(BlockingCall);

    call->func = func;
    call->data = data;
    call->destroy = destroy;
    call->done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (call->done_fd < 0) {
        set_system_failure(&call->error, "cannot make an eventfd");
        call->is_over = true;
    } else if (!start_detached(work, g_atomic_rc_box_acquire(call), &call->error)) {
        blocking_call_free(call);
        call->is_over = true;
    }
    return call;
}

RotaStep blocking_call_wait(RotaRun *run, BlockingCall *call, RotaDuration timeout,
                            RotaStepFunc next)
{
    struct pollfd done = { .fd = call->done_fd, .events = POLLIN };

    if (call->is_over)
        return rota_yield(run, next);
    return rota_wait(run, &done, 1, timeout, next);
}
