/* Waits for signals on a thread. */

#include "daemon/signals.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "lib/base/print.h"
#include "lib/base/thread.h"
#include "lib/base/time.h"

static const int watched[] = { SIGHUP, SIGINT, SIGTERM };

struct Signals {
    RotaUptime deadline;
    SignalFunc func;
    gpointer data;
    sigset_t set;
    struct sigaction former[G_N_ELEMENTS(watched)];
    int is_closing; /* atomic */
};

/* Global, because a signal handler gets no data. */
static pthread_t watcher;

static sigset_t watched_set(void)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
        sigaddset(&set, watched[i]);
    return set;
}

void signals_block(void)
{
    sigset_t set = watched_set();

    pthread_sigmask(SIG_BLOCK, &set, NULL);

    /* A closed log and a file that is too large are errors of one write, and no reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* The handler of every thread that has not blocked the signal. */
static void forward(int number)
{
    pthread_kill(watcher, number);
}

/* 0 at the deadline, and negative if the wait was interrupted. */
static int wait_for_signal(Signals *signals, siginfo_t *info)
{
    RotaDuration left = MAX(signals->deadline - rota_clock_uptime(), 0);
    struct timespec timeout = { (time_t)(left / ROTA_SECOND), (long)(left % ROTA_SECOND) };
    int number =
        sigtimedwait(&signals->set, info, signals->deadline == ROTA_NEVER ? NULL : &timeout);

    if (number > 0 || errno != EAGAIN)
        return number;
    signals->deadline = ROTA_NEVER;
    return 0;
}

static void *watch(void *data)
{
    Signals *signals = data;

    for (;;) {
        siginfo_t info = { 0 };
        int number = wait_for_signal(signals, &info);

        if (g_atomic_int_get(&signals->is_closing))
            return NULL;
        if (number >= 0)
            signals->func(number, info.si_pid, &signals->deadline, signals->data);
    }
}

Signals *signals_watch(RotaUptime deadline, SignalFunc func, gpointer data)
{
    static const struct sigaction forwarding = { .sa_handler = forward, .sa_flags = SA_RESTART };
    Signals *signals = g_new(Signals, 1);
    sigset_t blocked;

    *signals = (Signals){ deadline, func, data, .set = watched_set() };
    pthread_sigmask(SIG_BLOCK, &signals->set, &blocked);
    for (size_t i = 0; i < G_N_ELEMENTS(watched); i++) {
        sigaction(watched[i], NULL, &signals->former[i]);
        if (watched[i] == SIGHUP && signals->former[i].sa_handler == SIG_IGN &&
            !sigismember(&blocked, SIGHUP))
            sigdelset(&signals->set, SIGHUP);
    }

    int failure = pthread_create(&watcher, NULL, watch, signals);
    if (failure)
        _exit((int)complain(STATUS_FAILED, "cannot start a thread: %s",
                            rota_start_strerror(failure)));
    for (size_t i = 0; i < G_N_ELEMENTS(watched); i++) {
        if (sigismember(&signals->set, watched[i]) && !sigismember(&blocked, watched[i]))
            sigaction(watched[i], &forwarding, NULL);
    }
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    return signals;
}

void signals_free(Signals *signals)
{
    for (size_t i = 0; i < G_N_ELEMENTS(watched); i++)
        sigaction(watched[i], &signals->former[i], NULL);
    g_atomic_int_set(&signals->is_closing, true);
    pthread_kill(watcher, SIGTERM); /* NOLINT(*-bad-signal-to-kill-thread): it waits for this one */
    pthread_join(watcher, NULL);
    g_free(signals);
}
