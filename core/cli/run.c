/* rota run: puts the daemon together, and runs it until it is told to stop. */

#include <stdio.h>
#include <unistd.h>

#include "cli/crash-report.h"
#include "cli/event-log.h"
#include "cli/logger.h"
#include "cli/print.h"
#include "cli/process.h"
#include "cli/signals.h"
#include "cli/summary.h"
#include "cli/where.h"
#include "cluster/node.h"
#include "control/socket.h"
#include "jobs/proc.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/module.h"
#include "lib/base/quantity.h"
#include "runners/std-streams.h"
#include "web/web.h"

typedef struct {
    char *file;
    char *folder; /* NULL for --state none */
    const char *node;
    const char *const *labels;
    RotaDuration duration; /* ROTA_NEVER without --for */
    WebAddress web;        /* empty without --web */
    bool watches;
    int log_format;
    int log_level;
} RunFlags;

typedef struct {
    RunFlags flags;
    Daemon daemon;
    Service *service;
    Logger *logger;
    const Quarantine *quarantine;
    ControlSocket *socket;
    const WebModule *web_module;
    Web *web;
    Table *summary; /* with --for, once the jobs have stopped */
    RotaTimer time_limit;
    bool lacks_socket; /* the log has said so */
    bool has_stopped;
    bool has_stuck_runs;
    bool has_lost_state;
} Host;

static void clear_host(Host *host)
{
    g_free(host->flags.file);
    g_free(host->flags.folder);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Host, clear_host)

static bool read_choice(const Invocation *invocation, const char *name, const char *const *choices,
                        int *choice, GError **error)
{
    const char *text = invocation_flag(invocation, name);

    for (int i = 0; text && choices[i]; i++) {
        if (g_ascii_strcasecmp(text, choices[i]) == 0) {
            *choice = i;
            return true;
        }
    }

    g_autofree char *known = g_strjoinv(", ", (char **)choices);
    return !text || rota_invalid(error, "--%s: \"%s\" is not one of %s", name, text, known);
}

static bool read_web(const Invocation *invocation, WebAddress *address, GError **error)
{
    const char *text = invocation_flag(invocation, "web");

    if (!text || web_address_parse(text, address, error))
        return true;
    g_prefix_error(error, "--web: ");
    return false;
}

static bool looks_like_job_name(const char *argument)
{
    return could_name_job(argument) && (!g_file_test(argument, G_FILE_TEST_EXISTS) ||
                                        g_file_test(argument, G_FILE_TEST_IS_DIR));
}

static bool check_node(const RunFlags *flags, GError **error)
{
    if (!g_utf8_validate(flags->node, -1, NULL))
        return rota_invalid(error, "--node: a name is some UTF-8 text, such as web-1");
    for (const char *const *label = flags->labels; *label; label++) {
        if (!g_utf8_validate(*label, -1, NULL) || !is_label(*label))
            return rota_invalid(
                error,
                "--label: \"%s\" is no label; give one word to each --label, as in --label gpu",
                *label);
    }
    return true;
}

static bool read_flags(const Invocation *invocation, RunFlags *flags, GError **error)
{
    static const char *const formats[] = { "text", "json", NULL };
    static const char *const levels[] = { "debug", "info", "warning", "error", NULL };
    const char *argument = invocation->arguments[0];
    const char *node = invocation_flag(invocation, "node");

    *flags = (RunFlags){
        .node = node ? node : g_get_host_name(),
        .labels = invocation_flags(invocation, "label"),
        .duration = ROTA_NEVER,
        .watches = invocation_flag(invocation, "watch") != NULL,
        .log_format = LOG_FORMAT_TEXT,
        .log_level = ROTA_LOG_INFO,
    };
    if (looks_like_job_name(argument))
        return rota_invalid(error, "there is no file \"%s\"; did you mean `rota once %s`?",
                            argument, argument);
    if (!invocation_duration(invocation, "for", &flags->duration, error) ||
        !check_node(flags, error) || !read_web(invocation, &flags->web, error) ||
        !read_choice(invocation, "log-format", formats, &flags->log_format, error) ||
        !read_choice(invocation, "log-level", levels, &flags->log_level, error) ||
        !(flags->file = where_is_file(invocation, argument, error)))
        return false;
    flags->folder = where_is_state(invocation, argument);
    if (g_str_equal(flags->folder, "none"))
        g_clear_pointer(&flags->folder, g_free);
    return true;
}

static void on_stopped(bool clean, gpointer data)
{
    Host *host = data;

    host->has_stopped = true;
    host->has_stuck_runs = !clean;
}

static void stop(Host *host, RotaDuration drain)
{
    if (drain > 0)
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "stopping; running jobs have %s to finish",
                       rota_duration_format(drain).text);
    else
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "stopping now");
    service_stopping(host->service);
    jobs_stop(host->daemon.jobs, drain, on_stopped, host);
}

static void on_drain(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Host *host = data;

    stop(host, jobs_config(host->daemon.jobs)->drain);
}

static void on_hurry(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer host)
{
    stop(host, 0);
}

static void on_time_limit(RotaTimer *timer G_GNUC_UNUSED, gpointer host)
{
    stop(host, 0);
}

static void on_reload(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Host *host = data;

    reloader_reload(host->daemon.reloader, NULL, NULL);
}

/* Jobs matter more than the means to steer them, so the daemon goes on without a socket. A state
 * folder that is unusable or deleted gets one when it is back. */
static void ensure_socket(Host *host)
{
    g_autoptr(GError) error = NULL;

    if (!store_holds_folder(host->daemon.store))
        return;
    if (host->socket)
        control_socket_restore(host->socket, &error);
    else
        host->socket = control_socket_open(&host->daemon, &error);
    if (error && !host->lacks_socket)
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "there is no live control: %s", error->message);
    host->lacks_socket = error != NULL;
}

static void on_store_changed(RotaScheduler *scheduler, gpointer data)
{
    Host *host = data;
    const char *lost = store_lost(host->daemon.store);

    if (lost) {
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "this daemon has lost its state: %s", lost);
        host->has_lost_state = true;
        on_drain(scheduler, host);
        return;
    }
    ensure_socket(host);
    if (host->web)
        host->web_module->restore(host->web);
}

/* It precedes the jobs, so that a port that is taken ends the daemon before anything has run. */
static bool open_web(Host *host, WebSpec spec, GError **error)
{
    Daemon *daemon = &host->daemon;
    const char *folder = store_holds_folder(daemon->store) ? daemon->folder : NULL;

    if (*host->flags.web.host)
        spec.listen = host->flags.web;
    if (!*spec.listen.host)
        return true;
    if (!(host->web_module = rota_module_load("web", error)) ||
        !(host->web = host->web_module->open(daemon, &spec, folder, error)))
        return false;
    daemon->web_link = host->web_module->link(host->web);
    return true;
}

static void announce_start(const RunFlags *flags, const Config *config)
{
    const char *state = config->cluster.url ? "the cluster's database" : flags->folder;

    rota_log_about(ROTA_LOG_INFO, NULL, 0, "rota %s is ready: %zu job%s from %s, %s%s",
                   PACKAGE_VERSION, config->job_count, config->job_count == 1 ? "" : "s",
                   flags->file, state ? "state in " : "no state kept", state ? state : "");
}

static void serve(Host *host)
{
    Daemon *daemon = &host->daemon;

    ensure_socket(host);
    store_watch(daemon->store, on_store_changed, host);
    rota_timer_init(&host->time_limit, daemon->scheduler, on_time_limit, host);
    if (host->flags.duration != ROTA_NEVER)
        rota_timer_start(&host->time_limit, host->flags.duration, 0);
    announce_start(&host->flags, jobs_config(daemon->jobs));
    service_ready(host->service);

    while (!host->has_stopped)
        g_main_context_iteration(NULL, TRUE);

    rota_timer_stop(&host->time_limit);
    g_clear_pointer(&host->socket, control_socket_close);
    if (host->web)
        host->web_module->close(host->web);
}

/* Takes `first`, so that no file is kept after it has been replaced. */
static void run_jobs(Host *host, Config *first, uint64_t boot)
{
    const RunFlags *flags = &host->flags;
    Daemon *daemon = &host->daemon;
    JobsSetup setup = {
        .scheduler = daemon->scheduler,
        .events = daemon->events,
        .store = daemon->store,
        .node = flags->node,
        .boot = boot,
        .max_running = process_most_runs(),
        .cluster = store_cluster(daemon->store) ? &cluster_coordinator : NULL,
        .quarantine = host->quarantine,
    };
    g_autoptr(EventLog) event_log = event_log_new(daemon->events);
    g_autoptr(Summary) summary = flags->duration != ROTA_NEVER ? summary_new(daemon->events) : NULL;

    daemon->jobs = jobs_new(&setup, first);
    config_unref(first);
    reloader_attach(daemon->reloader, daemon->jobs);
    serve(host);

    if (summary)
        host->summary = summary_table(summary, jobs_config(daemon->jobs));
    if (!host->has_stuck_runs)
        jobs_free(daemon->jobs);
    g_clear_pointer(&daemon->store, store_close);
    rota_log_about(ROTA_LOG_INFO, NULL, 0, "stopped");
}

static ExitStatus load_and_run(Host *host, GError **error)
{
    const RunFlags *flags = &host->flags;
    Daemon *daemon = &host->daemon;
    g_autoptr(Config) config = reloader_load(daemon->reloader, flags->file, error);

    if (!config)
        return STATUS_USAGE;
    if (flags->watches && !reloader_watch(daemon->reloader, error))
        return STATUS_FAILED;

    StoreSetup setup = {
        .folder = flags->folder,
        .boot = proc_boot(),
        .limits = config->history,
        .cluster = config->cluster,
        .node = flags->node,
        .labels = flags->labels,
    };
    logger_fit(host->logger, config);
    daemon->store = store_open(&setup, daemon->scheduler, daemon->events, error);
    if (!daemon->store)
        return STATUS_FAILED;
    if (!open_web(host, config->web, error)) {
        g_clear_pointer(&daemon->store, store_close);
        return STATUS_FAILED;
    }
    run_jobs(host, g_steal_pointer(&config), setup.boot);
    return host->has_lost_state ? STATUS_FAILED : STATUS_OK;
}

/* What is printed directly waits for the end of the log, or the two would mix. */
static void say_last_words(Host *host)
{
    logger_flush(host->logger);
    if (host->summary)
        table_print(host->summary);
    g_clear_pointer(&host->summary, table_free);
    fflush(stdout);
}

static ExitStatus run_daemon(Host *host, RotaScheduler *scheduler)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Signals) signals =
        signals_watch(scheduler, &(SignalActions){ on_reload, on_drain, on_hurry, host });
    g_autoptr(Logger) logger =
        logger_new((LogFormat)host->flags.log_format, (RotaLogLevel)host->flags.log_level);
    g_autoptr(RotaEvents) events = rota_events_new();
    g_autoptr(Service) service = service_new(scheduler);
    g_autoptr(GHashTable) abandoned = abandoned_calls_new();
    g_autoptr(Quarantine) quarantine = quarantine_new(host->flags.folder);
    g_autoptr(Reloader) reloader = reloader_new(scheduler, service, quarantine);

    host->logger = logger;
    host->service = service;
    host->quarantine = quarantine;
    host->daemon = (Daemon){
        .scheduler = scheduler,
        .events = events,
        .reloader = reloader,
        .folder = host->flags.folder,
        .node = host->flags.node,
        .abandoned = abandoned,
    };

    DaemonCrashReport crash_report = { logger, quarantine };
    crash_set_handler(crash_report_for_daemon, &crash_report);

    ExitStatus status =
        std_streams_capture(scheduler, false, &error) ? load_and_run(host, &error) : STATUS_FAILED;
    std_streams_release();
    crash_set_handler(crash_report_plainly, NULL);
    say_last_words(host);

    /* A stuck thread still uses what would be freed from here on. */
    if (host->has_stuck_runs)
        _exit(STATUS_FAILED);
    if (status == STATUS_USAGE)
        return complain_of_file(error);
    return error ? complain(status, "%s", error->message) : status;
}

static ExitStatus run(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_auto(Host) host = { 0 };

    if (!read_flags(invocation, &host.flags, &error))
        return complain(STATUS_USAGE, "%s", error->message);
    signals_hold();

    g_autoptr(RotaScheduler) scheduler = rota_scheduler_new(NULL, &error);
    if (!scheduler)
        return complain(STATUS_FAILED, "%s", error->message);

    /* A job is often named after its script, which has then been read as the file. */
    ExitStatus status = run_daemon(&host, scheduler);
    const char *argument = invocation->arguments[0];
    if (status == STATUS_USAGE && could_name_job(argument) &&
        g_file_test(argument, G_FILE_TEST_IS_EXECUTABLE))
        complain(status, "did you mean `rota once %s`?", argument);
    return status;
}

const Command command_run = {
    .name = "run",
    .arguments = "[FILE]",
    .most = 1,
    .summary = "Run the daemon, in the foreground",
    .flags =
        (const Flag[]){
            { "for", 0, "DURATION", "Stop after this long, and print a summary" },
            { "watch", 0, NULL, "Reload when the file, an include or a plugin changes" },
            { "state", 0, "DIR", "The state folder, or `none` to keep nothing" },
            { "web", 0, "[ADDRESS:]PORT", "Serve the dashboard, the API and the metrics" },
            { "log-format", 0, "text|json", "Aligned text (the default), or a JSON object a line" },
            { "log-level", 0, "LEVEL",
              "The least that is logged: debug, info (default), warning, error" },
            { "node", 0, "NAME", "This node's name in its cluster (default: the host's name)" },
            { "label", 0, "LABEL", "Take the jobs whose `nodes` ask for it; may be repeated" },
            { 0 },
        },
    .run = run,
};
