/* rota once: one run of a job in this process, with no daemon and nothing stored. */

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/foreground-run.h"
#include "daemon/signals.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/plugin/sweep.h"
#include "lib/sched/host.h"
#include "model/job.h"
#include "runners/std-streams.h"

/* Past the grace, a runner needs a little time to kill what is left. */
#define KILL_TIME (3 * ROTA_SECOND)

typedef struct {
    RotaScheduler *scheduler;
    const char *tag; /* identifies the run's processes */
    const ForegroundRun *foreground;
    Console *console;
    Execution *execution; /* NULL once it has finished */
    int write_failure;    /* an errno value */
    bool has_overrun;
    Ending ending;
    char *message;
    Values *results;
    unsigned attempt;
    Continuation continuation; /* of the last attempt that was deferred */
    RotaUptime began;
    bool is_stopped;

    /* The signal watcher's thread has these to itself during the run. */
    bool is_stopping, has_timed_out;
} Once;

static void stop(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Once *once = data;

    once->is_stopped = true;
    if (once->execution)
        execution_stop(once->execution, ROTA_STATUS_CANCELLED, NULL);
}

static void write_output(Once *once, const RotaMessage *output)
{
    if (once->write_failure ||
        console_output(once->console, (int)output->stream, output->bytes, output->size))
        return;
    once->write_failure = errno;
    stop(NULL, once);
}

static void keep_continuation(Once *once, const RotaMessage *message)
{
    g_autoptr(GBytes) bytes = g_bytes_new(message->bytes, message->size);

    continuation_copy(&once->continuation,
                      &(Continuation){ .delay = message->delay, .checkpoint = bytes });
}

static void on_message(gpointer data, const RotaMessage *message)
{
    Once *once = data;

    if (message->kind == ROTA_MESSAGE_LOG)
        rota_log_about((RotaLogLevel)message->level, once->foreground->job->name, 0, "%s",
                       message->bytes);
    else if (message->kind == ROTA_MESSAGE_OUTPUT)
        write_output(once, message);
    else if (message->kind == ROTA_MESSAGE_PROGRESS)
        console_progress(once->console, message->done, message->total);
    else if (message->kind == ROTA_MESSAGE_SYNC)
        execution_confirm_sync(once->execution, message->first);
    else if (message->kind == ROTA_MESSAGE_DEFER)
        keep_continuation(once, message);
}

static void on_results(gpointer data, Values *results)
{
    Once *once = data;

    values_unref(once->results);
    once->results = values_ref(results);
}

static void time_out(gpointer data)
{
    Once *once = data;

    once->has_overrun = true;
    stop(NULL, once);
}

static void on_stopping(gpointer data, RotaStatus status, const char *reason G_GNUC_UNUSED)
{
    ((Once *)data)->has_overrun = status == ROTA_STATUS_TIMEOUT;
}

static void on_finished(gpointer data, Ending ending, const char *message)
{
    Once *once = data;

    once->execution = NULL;
    once->ending = ending;
    g_free(once->message);
    once->message = g_strdup(message);
}

static const RunListener listener = {
    .message = on_message, .results = on_results, .finished = on_finished, .stopping = on_stopping
};

G_GNUC_NORETURN static void exit_without_run(const Once *once)
{
    rota_sweep_start(rota_sweep_new(once->tag, 0), SIGKILL);
    rota_sweep_flush();
    rota_log_about(ROTA_LOG_ERROR, once->foreground->job->name, 0,
                   "it did not stop within its grace, so rota ends without it");
    _exit(STATUS_FAILED);
}

/* A step may hold the main thread, so the watcher's also times the run: the first deadline is the
 * job's timeout, and the second the end of its grace. */
static void on_signal_or_deadline(int number, pid_t sender G_GNUC_UNUSED, RotaUptime *deadline,
                                  gpointer data)
{
    Once *once = data;

    if (once->is_stopping && !number)
        exit_without_run(once);
    if (once->is_stopping)
        return;
    once->is_stopping = true;
    once->has_timed_out = !number;
    *deadline = rota_time_add(rota_clock_uptime() + KILL_TIME, once->foreground->job->policy.grace);
    rota_scheduler_post(once->scheduler, stop, once);
}

static void run_attempt(Once *once, Runners *runners, bool yield_always)
{
    g_autoptr(Values) results = values_ref(once->results);
    RunParams params = foreground_run_params(once->foreground, once->tag, ++once->attempt);

    params.results = results;
    params.checkpoint = once->continuation.checkpoint;
    params.yield_always = yield_always;
    params.time_spent = rota_scheduler_update_now(once->scheduler) - once->began;
    params.time_out = time_out;
    once->execution = runners_start(runners, &params, &listener, once);
    while (once->execution)
        g_main_context_iteration(NULL, TRUE);
}

static void do_nothing(RotaTimer *timer G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
}

/* False if the run is stopped meanwhile. */
static bool await_deferral(Once *once)
{
    RotaTimer timer;

    rota_log_about(ROTA_LOG_INFO, once->foreground->job->name, 0, "deferred; it goes on in %s",
                   rota_duration_format_rough(once->continuation.delay).text);
    rota_timer_init(&timer, once->scheduler, do_nothing, NULL);
    rota_timer_start(&timer, once->continuation.delay, 0);
    while (rota_timer_is_active(&timer) && !once->is_stopped)
        g_main_context_iteration(NULL, TRUE);
    rota_timer_stop(&timer);
    if (once->is_stopped)
        once->ending = ENDING_STOPPED;
    return !once->is_stopped;
}

static void execute(Once *once, bool yield_always)
{
    g_autoptr(Runners) runners = runners_new(once->scheduler, NULL);
    G_GNUC_UNUSED g_autoptr(Signals) signals =
        signals_watch(rota_time_add(once->began, once->foreground->job->policy.timeout),
                      on_signal_or_deadline, once);

    runners_learn_secrets(runners, once->foreground->config);
    do
        run_attempt(once, runners, yield_always);
    while (once->ending == ENDING_DEFERRED && await_deferral(once));
    g_clear_pointer(&once->continuation.checkpoint, g_bytes_unref);
}

static ExitStatus report_outcome(const Once *once, RotaDuration time)
{
    const char *stopped = once->has_timed_out || once->has_overrun ? "timeout" : "cancelled";
    const char *word =
        once->ending == ENDING_STOPPED ? stopped : rota_status_name(status_of_ending(once->ending));

    if (once->write_failure)
        return complain(STATUS_FAILED, "cannot write the output: %s",
                        g_strerror(once->write_failure));
    for (const char *const *pair = values_pairs(once->results); *pair; pair += 2)
        rota_log_about(ROTA_LOG_INFO, once->foreground->job->name, 0, "result %s=%s", pair[0],
                       pair[1]);
    rota_log_about(ROTA_LOG_INFO, once->foreground->job->name, 0, "%s after %s%s%s", word,
                   rota_duration_format_rough(time).text, once->message ? ": " : "",
                   once->message ? once->message : "");
    return once->ending == ENDING_DONE || once->ending == ENDING_SKIPPED ? STATUS_OK
                                                                         : STATUS_FAILED;
}

static ExitStatus run_job(const ForegroundRun *foreground, const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RotaScheduler) scheduler = rota_scheduler_new(NULL, &error);

    if (!scheduler)
        return complain(STATUS_FAILED, "%s", error->message);

    g_autoptr(Console) console =
        console_new(invocation_flag(invocation, "verbose") ? ROTA_LOG_DEBUG : ROTA_LOG_INFO);
    g_autofree char *tag = g_uuid_string_random();
    Once once = { .scheduler = scheduler,
                  .tag = tag,
                  .foreground = foreground,
                  .console = console,
                  .began = rota_clock_uptime() };

    if (!std_streams_capture(scheduler, true, &error))
        return complain(STATUS_FAILED, "%s", error->message);
    signal(SIGPIPE, SIG_IGN);
    rota_log_set_handler(console_log, console);
    execute(&once, invocation_flag(invocation, "yield-always") != NULL);
    std_streams_release();

    ExitStatus status = report_outcome(&once, rota_clock_uptime() - once.began);
    rota_log_set_handler(NULL, NULL);
    g_free(once.message);
    values_unref(once.results);
    return status;
}

static ExitStatus run(const Invocation *invocation)
{
    g_auto(ForegroundRun) foreground = { 0 };

    return foreground_run_read(&foreground, invocation) ? run_job(&foreground, invocation)
                                                        : STATUS_USAGE;
}

static const Flag flags[] = {
    FOREGROUND_RUN_FLAGS,
    { "yield-always", 0, NULL, "Make every rota_should_yield() true" },
    { "verbose", 'v', NULL, "Also show the plugin's debug messages" },
    FLAG_STATE,
    { 0 },
};

const Command command_once = {
    .name = "once",
    .arguments = "JOB",
    .fewest = 1,
    .most = 1,
    .summary = "Run one job now, in this process, with nothing stored",
    .flags = flags,
    .run = run,
};
