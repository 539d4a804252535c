/* rota once: one run of a job in this process, with no daemon and nothing stored. */

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/ask.h"
#include "cli/console.h"
#include "daemon/signals.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/plugin/sweep.h"
#include "lib/sched/host.h"
#include "runners/runners.h"
#include "runners/std-streams.h"

/* Past the grace, a runner needs a little time to kill what is left. */
#define KILL_TIME (3 * ROTA_SECOND)

typedef struct {
    RotaScheduler *scheduler;
    const char *tag; /* identifies the run's processes */
    const Config *config;
    const JobSpec *job;
    Console *console;
    Execution *execution; /* NULL once it has finished */
    int write_failure;    /* an errno value */
    bool has_overrun;
    Ending ending;
    char *message;

    /* The signal watcher's thread has these to itself during the run. */
    bool is_stopping, has_timed_out;
} Once;

static void stop(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Once *once = data;

    if (once->execution)
        execution_stop(once->execution);
}

static void write_output(Once *once, const RotaMessage *output)
{
    if (once->write_failure ||
        console_output(once->console, (int)output->stream, output->bytes, output->size))
        return;
    once->write_failure = errno;
    stop(NULL, once);
}

static void on_message(gpointer data, const RotaMessage *message)
{
    Once *once = data;

    if (message->kind == ROTA_MESSAGE_LOG)
        rota_log_about((RotaLogLevel)message->level, once->job->name, 0, "%s", message->bytes);
    else if (message->kind == ROTA_MESSAGE_OUTPUT)
        write_output(once, message);
    else if (message->kind == ROTA_MESSAGE_PROGRESS)
        console_progress(once->console, message->done, message->total);
}

static void time_out(gpointer data)
{
    Once *once = data;

    once->has_overrun = true;
    stop(NULL, once);
}

static void on_finished(gpointer data, Ending ending, const char *message)
{
    Once *once = data;

    once->execution = NULL;
    once->ending = ending;
    once->message = g_strdup(message);
}

static const RunListener listener = { .message = on_message, .finished = on_finished };

G_GNUC_NORETURN static void exit_without_run(const Once *once)
{
    rota_sweep_start(rota_sweep_new(once->tag, 0), SIGKILL);
    rota_sweep_flush();
    rota_log_about(ROTA_LOG_ERROR, once->job->name, 0,
                   "it did not stop within its grace, so rota ends without it");
    _exit(STATUS_FAILED);
}

/* A step may hold the main thread, so the watcher's also times the run: the first deadline is the
 * job's timeout, and the second the end of its grace. */
static void on_signal_or_deadline(int number, RotaUptime *deadline, gpointer data)
{
    Once *once = data;

    if (once->is_stopping && !number)
        exit_without_run(once);
    if (once->is_stopping)
        return;
    once->is_stopping = true;
    once->has_timed_out = !number;
    *deadline = rota_time_add(rota_clock_uptime() + KILL_TIME, once->job->policy.grace);
    rota_scheduler_post(once->scheduler, stop, once);
}

static void execute(Once *once, bool yield_always)
{
    g_autoptr(Runners) runners = runners_new(once->scheduler);
    RunParams params = { .job = once->job,
                         .facts = { .job = once->job->name,
                                    .run = 1,
                                    .attempt = 1,
                                    .due = rota_clock_wall_second(),
                                    .cause = "once",
                                    .dir = once->job->dir,
                                    .tag = once->tag },
                         .yield_always = yield_always,
                         .split_output = true,
                         .time_out = time_out };
    G_GNUC_UNUSED g_autoptr(Signals) signals = signals_watch(
        rota_time_add(rota_clock_uptime(), once->job->policy.timeout), on_signal_or_deadline, once);

    runners_learn_secrets(runners, once->config);
    once->execution = runners_start(runners, &params, &listener, once);
    while (once->execution)
        g_main_context_iteration(NULL, TRUE);
}

static ExitStatus report_outcome(const Once *once, RotaDuration time)
{
    const char *stopped = once->has_timed_out || once->has_overrun ? "timeout" : "cancelled";
    const char *words[] = {
        [ENDING_DONE] = "ok", [ENDING_FAILED] = "failed", [ENDING_STOPPED] = stopped
    };

    if (once->write_failure)
        return complain(STATUS_FAILED, "cannot write the output: %s",
                        g_strerror(once->write_failure));
    rota_log_about(ROTA_LOG_INFO, once->job->name, 0, "%s after %s%s%s", words[once->ending],
                   rota_duration_format_rough(time).text, once->message ? ": " : "",
                   once->message ? once->message : "");
    return once->ending == ENDING_DONE ? STATUS_OK : STATUS_FAILED;
}

static ExitStatus run_job(const Config *config, const JobSpec *job, const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RotaScheduler) scheduler = rota_scheduler_new(NULL, &error);

    if (!scheduler)
        return complain(STATUS_FAILED, "%s", error->message);

    g_autoptr(Console) console =
        console_new(invocation_flag(invocation, "verbose") ? ROTA_LOG_DEBUG : ROTA_LOG_INFO);
    g_autofree char *tag = g_uuid_string_random();
    Once once = {
        .scheduler = scheduler, .tag = tag, .config = config, .job = job, .console = console
    };
    RotaUptime began = rota_clock_uptime();

    if (!std_streams_capture(scheduler, true, &error))
        return complain(STATUS_FAILED, "%s", error->message);
    signal(SIGPIPE, SIG_IGN);
    rota_log_set_handler(console_log, console);
    execute(&once, invocation_flag(invocation, "yield-always") != NULL);
    std_streams_release();

    ExitStatus status = report_outcome(&once, rota_clock_uptime() - began);
    rota_log_set_handler(NULL, NULL);
    g_free(once.message);
    return status;
}

static ExitStatus run(const Invocation *invocation)
{
    g_autoptr(Config) config = load_or_complain(invocation, NULL, CATALOG_IN_PLACE, LOAD_PLAIN);
    g_autoptr(GError) error = NULL;

    if (!config)
        return STATUS_USAGE;

    const JobSpec *job = config_find_job(config, invocation->arguments[0], &error);
    if (!job)
        return complain(STATUS_USAGE, "%s", error->message);
    if (daemon_runs_job(invocation))
        complain(STATUS_OK,
                 "warning: a daemon is running \"%s\" just now, and this run goes beside it; "
                 "`rota trigger` obeys the job's `overlap`",
                 job->name);
    return run_job(config, job, invocation);
}

static const Flag flags[] = {
    { "yield-always", 0, NULL, "Make every rota_should_yield() true, to test resuming" },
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
