/* Watches the clock and the signals for `rota once`. */

#include "cli/referee.h"

#include <glib-unix.h>

#include "cli/command.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/plugin/sweep.h"
#include "lib/sched/host.h"

/* Past the grace, a runner needs a little time to kill what is left. */
#define PATIENCE (3 * ROTA_SECOND)

struct Referee {
    RotaScheduler *scheduler;
    const JobSpec *job;
    const char *tag;
    RotaFunc stop;
    gpointer data;
    GMainContext *context;
    GThread *thread;
    Verdict verdict;
    gboolean is_finished; /* atomic */
};

static void attach(Referee *referee, GSource *source, GSourceFunc func)
{
    g_source_set_callback(source, func, referee, NULL);
    g_source_attach(source, referee->context);
    g_source_unref(source);
}

static void call_after(Referee *referee, RotaDuration time, GSourceFunc func)
{
    if (time / ROTA_MILLISECOND < G_MAXUINT)
        attach(referee, g_timeout_source_new((guint)(time / ROTA_MILLISECOND)), func);
}

static gboolean give_up(gpointer data)
{
    Referee *referee = data;

    rota_sweep_start(rota_sweep_new(referee->tag, 0), SIGKILL);
    rota_sweep_flush();
    rota_log_about(ROTA_LOG_ERROR, referee->job->name, 0,
                   "it did not stop within its grace, so rota ends without it");
    _exit(STATUS_FAILED);
}

static void rule(Referee *referee, Verdict verdict)
{
    if (referee->verdict)
        return;
    referee->verdict = verdict;
    rota_scheduler_post(referee->scheduler, referee->stop, referee->data);
    call_after(referee, rota_time_add(referee->job->policy.grace, PATIENCE), give_up);
}

static gboolean on_timeout(gpointer data)
{
    rule(data, VERDICT_TIMEOUT);
    return G_SOURCE_REMOVE;
}

static gboolean on_signal(gpointer data)
{
    rule(data, VERDICT_SIGNAL);
    return G_SOURCE_CONTINUE;
}

static gpointer watch(gpointer data)
{
    Referee *referee = data;

    while (!g_atomic_int_get(&referee->is_finished))
        g_main_context_iteration(referee->context, TRUE);
    return NULL;
}

Referee *referee_new(RotaScheduler *scheduler, const JobSpec *job, const char *tag, RotaFunc stop,
                     gpointer data)
{
    Referee *referee = g_new0(Referee, 1);

    *referee = (Referee){ scheduler, job, tag, stop, data, .context = g_main_context_new() };
    attach(referee, g_unix_signal_source_new(SIGINT), on_signal);
    attach(referee, g_unix_signal_source_new(SIGTERM), on_signal);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* as it is under nohup */
        attach(referee, g_unix_signal_source_new(SIGHUP), on_signal);
    call_after(referee, job->policy.timeout, on_timeout);
    referee->thread = g_thread_new("referee", watch, referee);
    return referee;
}

Verdict referee_finish(Referee *referee)
{
    g_atomic_int_set(&referee->is_finished, TRUE);
    g_main_context_wakeup(referee->context);
    g_thread_join(referee->thread);

    Verdict verdict = referee->verdict;
    g_main_context_unref(referee->context);
    g_free(referee);
    return verdict;
}
