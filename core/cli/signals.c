/* Waits for signals on a thread, which works even when the main loop does not. */

#include "cli/signals.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "cli/print.h"
#include "lib/base/thread.h"
#include "lib/sched/host.h"

struct Signals {
    RotaScheduler *scheduler;
    SignalActions actions;
    pthread_t thread;
    int is_closing;
};

static sigset_t steering_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGHUP);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    return set;
}

void signals_hold(void)
{
    sigset_t set = steering_signals();

    pthread_sigmask(SIG_BLOCK, &set, NULL);

    /* A closed log and a file that is too large are errors of one write, and no reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static void *wait_for_signals(void *data)
{
    Signals *signals = data;
    const SignalActions *actions = &signals->actions;
    sigset_t set = steering_signals();
    unsigned stops = 0;

    for (int number; sigwait(&set, &number) == 0 && !g_atomic_int_get(&signals->is_closing);) {
        RotaFunc stop = number == SIGTERM && stops == 0 ? actions->drain : actions->hurry;

        if (number != SIGHUP && ++stops == 3)
            _exit(STATUS_FAILED);
        rota_scheduler_post(signals->scheduler, number == SIGHUP ? actions->reload : stop,
                            actions->data);
    }
    return NULL;
}

Signals *signals_watch(RotaScheduler *scheduler, const SignalActions *actions)
{
    Signals *signals = g_new0(Signals, 1);

    signals->scheduler = scheduler;
    signals->actions = *actions;

    int failure = pthread_create(&signals->thread, NULL, wait_for_signals, signals);
    if (failure)
        _exit((int)complain(STATUS_FAILED, "cannot start a thread: %s",
                            rota_start_strerror(failure)));
    return signals;
}

void signals_free(Signals *signals)
{
    g_atomic_int_set(&signals->is_closing, true);
    pthread_kill(signals->thread, SIGHUP);
    pthread_join(signals->thread, NULL);
    g_free(signals);
}
