/* Loop mode: a run's steps are turns on the main loop. */

#include "lib/base/log.h"
#include "runners/crash.h"
#include "runners/execution.h"

/* Checks are counted, not time, so that a debugger's breakpoint is not taken for a stuck step. */
enum { CHECKS_A_SECOND = 4 };

/* Logs a step that holds the main loop for too long, while it still does. Its thread starts with
 * the first step, and sleeps while there are none. */
struct Watchdog {
    GThread *thread;
    GCond changed;
    GMutex lock;     /* guards the rest */
    const char *job; /* NULL between steps */
    int64_t run;
    uint64_t steps; /* how many have begun */
    bool is_awake;
    bool is_ending;
};

/* The lock is dropped meanwhile: the step may return, and must not wait for the log. */
static void warn_of_stuck_step(Watchdog *watchdog)
{
    g_autofree char *job = g_strdup(watchdog->job);
    int64_t run = watchdog->run;

    g_mutex_unlock(&watchdog->lock);
    rota_log_about(ROTA_LOG_WARNING, job, run,
                   "a step has held the main loop for over 1s, and every other job waits for it; "
                   "have the plugin yield when rota_should_yield() says so, or give the job "
                   "`mode: thread` or `mode: process`");
    g_mutex_lock(&watchdog->lock);
}

static void await_next_check(Watchdog *watchdog)
{
    int64_t until = g_get_monotonic_time() + G_USEC_PER_SEC / CHECKS_A_SECOND;

    while (!watchdog->is_ending && g_cond_wait_until(&watchdog->changed, &watchdog->lock, until))
        continue;
}

static gpointer watch(gpointer data)
{
    Watchdog *watchdog = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);
    unsigned checks = 0;

    while (!watchdog->is_ending) {
        uint64_t steps = watchdog->steps;

        await_next_check(watchdog);
        checks = watchdog->steps == steps ? checks + 1 : 0;
        if (watchdog->job && checks == CHECKS_A_SECOND)
            warn_of_stuck_step(watchdog);
        watchdog->is_awake = watchdog->job || watchdog->steps != steps;
        while (!watchdog->is_awake && !watchdog->is_ending) {
            g_cond_wait(&watchdog->changed, &watchdog->lock);
            checks = 0;
        }
    }
    return NULL;
}

Watchdog *watchdog_new(void)
{
    Watchdog *watchdog = g_new0(Watchdog, 1);

    g_mutex_init(&watchdog->lock);
    g_cond_init(&watchdog->changed);
    return watchdog;
}

void watchdog_free(Watchdog *watchdog)
{
    g_mutex_lock(&watchdog->lock);
    watchdog->is_ending = true;
    g_cond_signal(&watchdog->changed);
    g_mutex_unlock(&watchdog->lock);
    g_clear_pointer(&watchdog->thread, g_thread_join);
    g_cond_clear(&watchdog->changed);
    g_mutex_clear(&watchdog->lock);
    g_free(watchdog);
}

/* `job` must last until the step is left. */
static void watchdog_enter(Watchdog *watchdog, const char *job, int64_t run)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&watchdog->lock);

    watchdog->job = job;
    watchdog->run = run;
    watchdog->steps++;
    if (watchdog->is_awake)
        return;
    if (!watchdog->thread)
        watchdog->thread = g_thread_try_new("watchdog", watch, watchdog, NULL);
    watchdog->is_awake = watchdog->thread != NULL;
    g_cond_signal(&watchdog->changed);
}

static void watchdog_leave(Watchdog *watchdog)
{
    g_mutex_lock(&watchdog->lock);
    watchdog->job = NULL;
    g_mutex_unlock(&watchdog->lock);
}

typedef struct {
    Execution execution;
    RotaRun *run;
    RotaJobState job_state;
    PluginCall call;
} LoopRun;

static RotaScheduler *scheduler_of(gpointer execution)
{
    return ((Execution *)execution)->runners->scheduler;
}

static RotaUptime now(gpointer data)
{
    return rota_scheduler_update_now(scheduler_of(data));
}

static bool slice_is_over(gpointer data)
{
    return rota_task_should_yield(scheduler_of(data));
}

static bool overdue(gpointer data)
{
    return rota_task_is_overdue(scheduler_of(data));
}

static void check_timeout(Execution *execution)
{
    RotaDuration timeout = execution->params.job->policy.timeout;

    if (timeout != ROTA_NEVER && !execution->stop && execution->params.time_out &&
        now(execution) - execution->began >= timeout)
        execution->params.time_out(execution->data);
}

static void on_calling(gpointer data, gconstpointer function)
{
    Execution *execution = data;

    if (execution->listener->calling)
        execution->listener->calling(execution->data, function);
}

static void on_step_returned(gpointer data, bool was_last)
{
    Execution *execution = data;

    if (was_last)
        check_timeout(execution);
    else if (execution->listener->stepped)
        execution->listener->stepped(execution->data);
}

static void take_command(gpointer data, GBytes *command)
{
    Execution *execution = data;

    g_clear_pointer(&execution->command, g_bytes_unref);
    execution->command = command;
}

static const RotaRunHost host = {
    .now = now,
    .slice_is_over = slice_is_over,
    .overdue = overdue,
    .send = report_message,
    .calling = on_calling,
    .step_returned = on_step_returned,
    .take_command = take_command,
};

static bool start(Execution *execution, GError **error)
{
    LoopRun *self = (LoopRun *)execution;
    const RotaPlugin *plugin = rota_image_load(execution->input->plugin->image, error);

    if (!plugin)
        return false;
    self->call = (PluginCall){ execution->input->plugin, execution->params.job->name,
                               execution->params.facts.run };
    crash_set_latest_run(&self->call);
    self->job_state = job_cache_take(execution);
    self->run = rota_run_new(plugin, execution->input, &self->job_state, &host, execution);
    return true;
}

static RotaPause turn(Execution *execution)
{
    LoopRun *self = (LoopRun *)execution;
    Watchdog *watchdog = execution->runners->watchdog;
    const PluginCall *outer = crash_enter(&self->call);

    watchdog_enter(watchdog, execution->params.job->name, execution->params.facts.run);
    std_streams_enter_step(execution);
    RotaPause pause = rota_run_advance(self->run);
    std_streams_leave_step();
    watchdog_leave(watchdog);
    crash_leave(outer);

    if (pause.kind == ROTA_PAUSE_END) {
        const char *message;
        Ending ending = rota_run_ending(self->run, &message);

        if (ending != ENDING_DONE || !execution->command)
            execution_conclude(execution, ending, message);
        job_cache_keep(execution, &self->job_state);
    }
    return pause;
}

static void stop(Execution *execution)
{
    LoopRun *self = (LoopRun *)execution;

    if (execution->stop == STOP_ASKED)
        rota_run_stop(self->run);
    else
        rota_run_kill(self->run);
}

static void confirm_sync(Execution *execution, int64_t number)
{
    rota_run_confirm_sync(((LoopRun *)execution)->run, number);
}

static void clear(Execution *execution)
{
    LoopRun *self = (LoopRun *)execution;

    if (!self->run)
        return;
    rota_run_kill(self->run);
    rota_run_free(self->run);
    rota_job_state_clear(&self->job_state);
}

const Runner loop_runner = { sizeof(LoopRun), start, turn, stop, confirm_sync, clear };
