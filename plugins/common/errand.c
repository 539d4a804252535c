/* Runs errands on detached threads, which report back through an eventfd. */

#include "errand.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "failure.h"

/* Counted: the run holds one reference and the thread another. */
struct Errand {
    ErrandFunc func;
    gpointer data;
    GDestroyNotify destroy;
    GError *error; /* the thread's until `over` is set */
    atomic_bool over;
    int bell;
};

static void clear(gpointer data)
{
    Errand *errand = data;

    if (errand->destroy)
        errand->destroy(errand->data);
    if (errand->bell >= 0)
        close(errand->bell);
    g_clear_error(&errand->error);
}

void errand_free(Errand *errand)
{
    g_atomic_rc_box_release_full(errand, clear);
}

static gpointer work(gpointer data)
{
    g_autoptr(Errand) errand = data;

    errand->func(errand->data, &errand->error);
    errand->over = true;
    eventfd_write(errand->bell, 1);
    return NULL;
}

/* The thread inherits a full signal mask, so that it never takes a signal meant for its host. */
static bool detach(GThreadFunc func, gpointer data, GError **error)
{
    sigset_t all, before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    g_autoptr(GThread) thread = g_thread_try_new("rota-errand", func, data, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return thread ||
           failure(error, "cannot start a thread: there are too many processes and threads");
}

Errand *errand_start(ErrandFunc func, gpointer data, GDestroyNotify destroy)
{
    Errand *errand = g_atomic_rc_box_new0(Errand);

    errand->func = func;
    errand->data = data;
    errand->destroy = destroy;
    errand->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (errand->bell < 0) {
        set_system_failure(&errand->error, "cannot make an eventfd");
        errand->over = true;
    } else if (!detach(work, g_atomic_rc_box_acquire(errand), &errand->error)) {
        errand_free(errand);
        errand->over = true;
    }
    return errand;
}

RotaStep errand_wait(RotaRun *run, Errand *errand, RotaDuration timeout, RotaStepFunc next)
{
    struct pollfd bell = { .fd = errand->bell, .events = POLLIN };

    if (errand->over)
        return rota_yield(run, next);
    return rota_wait(run, &bell, 1, timeout, next);
}

bool errand_is_over(Errand *errand)
{
    return errand->over;
}

const GError *errand_error(Errand *errand)
{
    g_assert(errand->over);
    return errand->error;
}

typedef struct {
    gpointer data;
    GDestroyNotify destroy;
} Waste;

static gpointer dispose(gpointer data)
{
    g_autofree Waste *waste = data;

    waste->destroy(waste->data);
    return NULL;
}

void errand_discard(gpointer data, GDestroyNotify destroy)
{
    Waste *waste = g_new(Waste, 1);

    *waste = (Waste){ data, destroy };
    if (!detach(dispose, waste, NULL))
        dispose(waste);
}
