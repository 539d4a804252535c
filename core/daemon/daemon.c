/* Puts the daemon together, and runs it until it is told to stop. */

#include "daemon/daemon.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cluster/node.h"
#include "control/socket.h"
#include "daemon/event-log.h"
#include "daemon/logger.h"
#include "daemon/process.h"
#include "daemon/reloader.h"
#include "daemon/restarter.h"
#include "daemon/signals.h"
#include "daemon/summary.h"
#include "daemon/supervision.h"
#include "jobs/proc.h"
#include "lib/base/log.h"
#include "lib/base/module.h"
#include "lib/base/quantity.h"
#include "lib/plugin/process.h"
#include "lib/sched/host.h"
#include "runners/std-streams.h"
#include "store/folder.h"
#include "web/web.h"

/* All of the daemon: `daemon` is the part that operations see. */
typedef struct {
    const DaemonOptions *options;
    Supervision supervision;
    SupervisorLink *supervisor;
    Daemon daemon;
    Systemd *systemd;
    Logger *logger;
    const Quarantine *quarantine;
    ControlSocket *socket;
    const WebModule *web_module;
    Web *web;
    Table *summary; /* with --for, once the jobs have stopped */
    RotaTimer time_limit;
    unsigned stop_signals; /* that came directly; counted on the signal watcher's thread */
    Shutdown shutdown;     /* that has been acted on */
    bool lacks_socket;     /* the log has said so */
    bool has_stopped;
    bool is_replaced; /* it has stopped for another daemon */
    bool has_stuck_runs;
    bool has_lost_state;
} Assembly;

static void on_stopped(bool clean, gpointer data)
{
    Assembly *self = data;

    self->has_stopped = true;
    self->has_stuck_runs = !clean;
}

static void stop(Assembly *self, RotaDuration drain)
{
    if (drain > 0)
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "stopping; running jobs have %s to finish",
                       rota_duration_format(drain).text);
    else
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "stopping now");
    systemd_stopping(self->systemd);
    jobs_stop(self->daemon.jobs, drain, on_stopped, self);
}

/* What is asked for is in the page, so that it also holds for a daemon that follows this one. */
static void follow_shutdown(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Assembly *self = data;
    Shutdown asked = (Shutdown)self->supervision.page->shutdown;

    if (asked == self->shutdown)
        return;
    self->shutdown = asked;
    stop(self, asked == SHUTDOWN_DRAIN ? jobs_config(self->daemon.jobs)->drain : 0);
}

static void stop_as_for(Assembly *self, int signal)
{
    page_ask_shutdown(self->supervision.page, signal, 1);
    follow_shutdown(NULL, self);
}

static void on_time_limit(RotaTimer *timer G_GNUC_UNUSED, gpointer self)
{
    stop_as_for(self, SIGINT);
}

static void restart(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Assembly *self = data;
    Jobs *jobs = self->daemon.jobs;
    RotaDuration drain = jobs_config(jobs)->drain;
    unsigned waits = jobs_count_restart_waits(jobs);

    if (waits > 0)
        rota_log_about(
            ROTA_LOG_INFO, NULL, 0, "restarting; %u run%s inside the daemon %s %s to finish", waits,
            waits == 1 ? "" : "s", waits == 1 ? "has" : "have", rota_duration_format(drain).text);
    else
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "restarting");
    jobs_restart(jobs, drain, on_stopped, self);
}

static void on_reload(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Assembly *self = data;

    reloader_reload(self->daemon.reloader, NULL, NULL);
}

/* SIGHUP reloads, a first SIGTERM drains, and SIGINT or a second SIGTERM stops the runs. A third
 * signal to stop ends the process at once, even if its loop is stuck. The supervisor counts those
 * that it passes on, so one that is sent to both processes counts once. */
static void on_signal(int number, pid_t sender, RotaUptime *deadline G_GNUC_UNUSED, gpointer data)
{
    Assembly *self = data;
    SharedPage *page = self->supervision.page;

    if (number != SIGHUP && sender != getppid())
        page_ask_shutdown(page, number, ++self->stop_signals);
    if (self->stop_signals == LAST_STOP_SIGNAL) {
        page->stage = DAEMON_STOPPED;
        _exit(STATUS_FAILED);
    }
    rota_scheduler_post(self->daemon.scheduler, number == SIGHUP ? on_reload : follow_shutdown,
                        self);
}

/* It runs in a signal handler, so it must not allocate. */
static void on_crash(const Crash *crash, gpointer data)
{
    const Assembly *self = data;
    char text[LOG_SHORT_TEXT] = "";
    const char *advice = "give its jobs `mode: process`";

    if (crash->plugin && quarantine_add(self->quarantine, crash))
        advice = "from the next start it runs in process mode, until its file changes";
    crash_describe(crash, text, sizeof text);
    g_strlcat(text, ", which ends the daemon; ", sizeof text);
    g_strlcat(text, advice, sizeof text);
    logger_write_last(self->logger, &(RotaLogLine){ .level = ROTA_LOG_ERROR,
                                                    .job = crash->job,
                                                    .run = crash->run,
                                                    .message = text });
}

/* Jobs matter more than the means to control them, so the daemon goes on without a socket. A state
 * folder that is unusable or deleted gets one when it is back. */
static void ensure_socket(Assembly *self)
{
    g_autoptr(GError) error = NULL;

    if (!store_holds_folder(self->daemon.store))
        return;
    link_send(self->supervisor, 0, &(RotaMessage){ .kind = ORDER_LOCK },
              folder_open_lock(self->daemon.folder));
    if (!self->socket)
        self->socket = control_socket_new(&self->daemon);
    control_socket_listen(self->socket, &error);
    if (error && !self->lacks_socket)
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "there is no live control: %s", error->message);
    self->lacks_socket = error != NULL;
}

static void on_store_changed(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Assembly *self = data;
    const char *lost = store_lost(self->daemon.store);

    if (lost) {
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "this daemon has lost its state: %s", lost);
        self->has_lost_state = true;
        stop_as_for(self, SIGTERM);
        return;
    }
    ensure_socket(self);
    if (self->web)
        self->web_module->restore(self->web);
}

/* It precedes the jobs, so that a port that is taken ends the first daemon before anything has
 * run. A later one has runs to see to, and goes on without. */
static bool open_web(Assembly *self, WebSpec spec, GError **error)
{
    Daemon *daemon = &self->daemon;
    const char *folder = store_holds_folder(daemon->store) ? daemon->folder : NULL;

    if (!*spec.listen.host)
        return true;
    self->web_module = rota_module_load("web", error);
    self->web = self->web_module ? self->web_module->open(daemon, &spec, folder, error) : NULL;
    daemon->web_port = self->web ? spec.listen.port : 0;
    if (self->web || !self->supervision.page->first_served)
        return self->web != NULL;
    rota_log_about(ROTA_LOG_ERROR, NULL, 0, "there is no dashboard: %s", (*error)->message);
    g_clear_error(error);
    return true;
}

static void announce_start(const DaemonOptions *options, const Config *config)
{
    const char *state = config->cluster.url ? "the cluster's database" : options->folder;

    rota_log_about(ROTA_LOG_INFO, NULL, 0, "rota %s is ready: %zu job%s from %s, %s%s",
                   PACKAGE_VERSION, config->job_count, config->job_count == 1 ? "" : "s",
                   options->file, state ? "state in " : "no state kept", state ? state : "");
}

static void announce_crash(const SharedPage *page)
{
    g_autofree char *end = page->crash < 0 ? NULL : rota_process_describe_end(page->crash);

    if (end)
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "the last daemon %s, and this one takes over", end);
}

/* `--for` counts from the first daemon's start. */
static void begin_serving(Assembly *self)
{
    SharedPage *page = self->supervision.page;
    RotaUptime now = rota_scheduler_update_now(self->daemon.scheduler);

    if (!page->first_served)
        page->first_served = now;
    page->stage = DAEMON_SERVING;
    page->owes_reload = false;
    if (self->options->duration != ROTA_NEVER)
        rota_timer_start(&self->time_limit,
                         MAX(self->options->duration - (now - page->first_served), 0), 0);
    announce_start(self->options, jobs_config(self->daemon.jobs));
    systemd_ready(self->systemd);
    follow_shutdown(NULL, self);
}

static void serve(Assembly *self)
{
    Daemon *daemon = &self->daemon;
    g_autoptr(Restarter) restarter = restarter_new(daemon, self->options->words, restart, self);

    daemon->restarter = restarter;
    daemon->restart = restarter_ask;
    reloader_set_web(daemon->reloader, self->web_module, self->web);
    ensure_socket(self);
    store_watch(daemon->store, on_store_changed, self);
    rota_timer_init(&self->time_limit, daemon->scheduler, on_time_limit, self);
    process_trim_memory();
    begin_serving(self);

    while (!self->has_stopped)
        g_main_context_iteration(NULL, TRUE);

    self->is_replaced = jobs_are_leaving(daemon->jobs);
    if (self->is_replaced)
        store_stay(daemon->store);
    rota_timer_stop(&self->time_limit);
    g_clear_pointer(&self->socket, control_socket_close);
    reloader_set_web(daemon->reloader, self->web_module, NULL);
    if (self->web)
        self->web_module->close(self->web);
}

/* Takes `first`, so that no file is kept after it has been replaced. */
static void run_jobs(Assembly *self, Config *first, uint64_t boot)
{
    const DaemonOptions *options = self->options;
    Daemon *daemon = &self->daemon;
    JobsSetup setup = {
        .scheduler = daemon->scheduler,
        .events = daemon->events,
        .store = daemon->store,
        .node = options->node,
        .boot = boot,
        .max_running = process_most_runs(),
        .cluster = store_cluster(daemon->store) ? &cluster_coordinator : NULL,
        .quarantine = self->quarantine,
        .supervisor = self->supervisor,
        .page = self->supervision.page,
    };
    g_autoptr(EventLog) event_log = event_log_new(daemon->events);
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    bool has_summary = options->duration != ROTA_NEVER;

    if (has_summary)
        rota_events_listen(daemon->events, summary_count, counts);
    daemon->jobs = jobs_new(&setup, first);
    config_unref(first);
    reloader_attach(daemon->reloader, daemon);
    serve(self);

    if (has_summary) {
        rota_events_unlisten(daemon->events, summary_count, counts);
        if (!self->is_replaced)
            self->summary = summary_table(counts, jobs_config(daemon->jobs));
    }
    if (!self->has_stuck_runs)
        jobs_free(daemon->jobs);
    g_clear_pointer(&daemon->store, store_close);
    if (!self->is_replaced)
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "stopped");
}

static ExitStatus load_and_run(Assembly *self, GError **error)
{
    const DaemonOptions *options = self->options;
    Daemon *daemon = &self->daemon;
    g_autoptr(Config) config = reloader_load(daemon->reloader, options->file, error);

    if (!config)
        return STATUS_USAGE;
    if (options->watches && !reloader_watch(daemon->reloader, error))
        return STATUS_FAILED;

    StoreSetup setup = {
        .folder = options->folder,
        .boot = proc_boot(),
        .limits = config->history,
        .cluster = config->cluster,
        .node = options->node,
        .labels = options->labels,
        .page = self->supervision.page,
    };
    logger_fit(self->logger, config);
    daemon->store = store_open(&setup, daemon->scheduler, daemon->events, error);
    if (!daemon->store)
        return STATUS_FAILED;
    if (!open_web(self, daemon_web_spec(options, config), error)) {
        g_clear_pointer(&daemon->store, store_close);
        return STATUS_FAILED;
    }
    announce_crash(self->supervision.page);
    run_jobs(self, g_steal_pointer(&config), setup.boot);

    /* A trial with `--for` that a crash has cut in two must not pass for a sound one. */
    bool has_failed_trial = self->summary && self->supervision.page->crashes > 0;
    return self->has_lost_state || has_failed_trial ? STATUS_FAILED : STATUS_OK;
}

/* What is printed directly waits for the end of the log, or the two would mix. */
static void finish_output(Assembly *self)
{
    logger_flush(self->logger);
    if (self->summary)
        table_print(self->summary);
    g_clear_pointer(&self->summary, table_free);
    fflush(stdout);
}

/* A crash is no reload: a file that is half edited must not come into force by it. */
static void continue_file(Assembly *self)
{
    const SharedPage *page = self->supervision.page;

    reloader_continue(self->daemon.reloader, self->supervisor,
                      page->crash >= 0 && !page->owes_reload);
}

/* Once there has been a log, it keeps its format. */
static void log_failure_to_start(const Assembly *self, GError **error)
{
    if (!*error || !self->supervision.page->first_served)
        return;
    rota_log_about(ROTA_LOG_ERROR, NULL, 0, "the next daemon cannot start: %s", (*error)->message);
    g_clear_error(error);
}

static ExitStatus assemble_and_run(Assembly *self)
{
    RotaScheduler *scheduler = self->daemon.scheduler;
    g_autoptr(GError) error = NULL;
    g_autoptr(Signals) signals = signals_watch(ROTA_NEVER, on_signal, self);
    g_autoptr(Logger) logger =
        logger_new((LogFormat)self->options->log_format, (RotaLogLevel)self->options->log_level);
    g_autoptr(RotaEvents) events = rota_events_new();
    g_autoptr(Systemd) systemd = systemd_new(scheduler, self->supervision.notify_fd);
    g_autoptr(SupervisorLink) supervisor =
        link_new(scheduler, self->supervision.socket_fd, self->supervision.page);
    g_autoptr(GHashTable) abandoned = abandoned_calls_new();
    g_autoptr(Quarantine) quarantine = quarantine_new(self->options->folder);
    g_autoptr(Reloader) reloader = reloader_new(scheduler, systemd, quarantine);

    self->logger = logger;
    self->systemd = systemd;
    self->quarantine = quarantine;
    self->daemon.events = events;
    self->daemon.reloader = reloader;
    self->daemon.abandoned = abandoned;
    self->supervisor = supervisor;
    logger_continue(logger, self->supervision.page);
    link_watch_position(supervisor, logger_set_position, logger);
    continue_file(self);
    crash_set_handler(on_crash, self);

    ExitStatus status =
        std_streams_capture(scheduler, false, &error) ? load_and_run(self, &error) : STATUS_FAILED;
    std_streams_release();
    crash_set_handler(crash_report_plainly, NULL);
    log_failure_to_start(self, &error);
    finish_output(self);
    if (self->has_stopped)
        self->supervision.page->stage = self->is_replaced ? DAEMON_LEAVING : DAEMON_STOPPED;

    /* A stuck thread still uses what would be freed from here on. */
    if (self->has_stuck_runs)
        _exit(self->is_replaced ? STATUS_OK : STATUS_FAILED);
    if (error && status == STATUS_USAGE)
        return complain_of_file(error);
    return error ? complain(status, "%s", error->message) : status;
}

ExitStatus daemon_run(const DaemonOptions *options)
{
    g_autoptr(GError) error = NULL;
    Supervision supervision;

    if (restart_check_is_wanted())
        return restart_check(options);
    signals_block();
    if (!supervision_enter(&supervision, options, &error))
        return complain(STATUS_FAILED, "%s", error->message);

    g_autoptr(RotaScheduler) scheduler = rota_scheduler_new(NULL, &error);
    if (!scheduler)
        return complain(STATUS_FAILED, "%s", error->message);

    Assembly self = {
        options, supervision,
        .daemon = { .scheduler = scheduler, .folder = options->folder, .node = options->node }
    };
    return assemble_and_run(&self);
}
