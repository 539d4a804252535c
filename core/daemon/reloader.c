/* Replaces the Config in force, for a reload or for a new zone of the machine. One reading goes at
 * a time, on a thread. */

#include "daemon/reloader.h"

#include "daemon/limit-check.h"
#include "daemon/sources.h"
#include "daemon/zone-watch.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/plugin/process.h"
#include "lib/sched/work.h"
#include "runners/catalog.h"

/* A bad file is tried again, for what mends it may lie in a folder that is not yet watched. */
#define RETRY_TIME (5 * ROTA_SECOND)

enum { MOST_NAMES_LOGGED = 10 };

typedef struct {
    ReloadedFunc func;
    gpointer data;
} ReloadWaiter;

/* One reading of the file. Its thread has it to itself until it is posted back. */
typedef struct {
    Config *previous; /* the one in force; NULL between readings, and for the first */
    Config *config;
    ReloadPlan *plan; /* may be NULL */
    GError *error;
    uint64_t fingerprint;        /* of what was read; 0 if that changed meanwhile */
    int snapshot_fd;             /* goes with `config`; -1 for none */
    WebCredentials *credentials; /* NULL without a dashboard */
} ConfigReading;

struct Reloader {
    RotaScheduler *scheduler;
    Systemd *systemd;
    Catalog *catalog;
    char *path;
    SupervisorLink *supervisor; /* NULL for none */
    bool prefers_last;
    Jobs *jobs;
    const WebModule *web_module;
    GMutex web_lock; /* a reading holds it while it uses `web` */
    Web *web;        /* NULL for none */
    SourceCheck *check;
    uint64_t in_force; /* the fingerprint of the file in force */

    RotaWorkQueue *queue;
    ConfigReading reading;
    GArray *waiters;      /* of ReloadWaiter: those whom the reading under way answers */
    GArray *next_waiters; /* those who asked since it began */

    ZoneWatch *zone_watch;
    RotaTimer zone_settle;
    bool zone_is_stale; /* its file has been touched since it was read */

    bool is_watching;
    bool awaits_check;
    RotaTimer settle; /* a watched file is read once it has stayed the same for SETTLE_TIME */
    RotaTimer retry;
    uint64_t last_seen;
    uint64_t last_tried;
    char *last_error; /* of the last reload, if it failed */
};

static Config *load(const Reloader *reloader, Snapshot *snapshot, GError **error)
{
    Config *config =
        config_load_to_run(reloader->path, catalog_lookup(reloader->catalog), snapshot, error);

    catalog_end_load(reloader->catalog);
    return config;
}

static int descriptor_of(const Snapshot *snapshot)
{
    g_autoptr(GBytes) packed = snapshot_pack(snapshot);

    return rota_descriptor_of_bytes("the file in force", g_bytes_get_data(packed, NULL),
                                    g_bytes_get_size(packed), NULL);
}

/* Their errors are the file's, so that a reload stays all or nothing. */
static void read_credentials(Reloader *reloader, ConfigReading *reading)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reloader->web_lock);
    g_autoptr(GError) error = NULL;

    if (reloader->web)
        reading->credentials =
            reloader->web_module->read(reloader->web, &reading->config->web, &error);
    if (error)
        rota_error_set(&reading->error, ROTA_ERROR_INVALID, "%s", error->message);
}

static void read_file(gpointer data)
{
    Reloader *reloader = data;
    ConfigReading *reading = &reloader->reading;
    uint64_t before = sources_fingerprint(reloader->path, reading->previous);
    g_autoptr(Snapshot) snapshot = snapshot_new(NULL);

    zone_watch_renew(reloader->zone_watch);
    reading->config = load(reloader, snapshot, &reading->error);
    if (reading->config)
        read_credentials(reloader, reading);
    if (reading->config && reloader->supervisor)
        reading->snapshot_fd = descriptor_of(snapshot);
    if (reading->previous && reading->config) {
        zone_record_change(reading->previous, &reading->config);
        reading->plan = reload_plan_new(reading->previous, reading->config);
    }

    reading->fingerprint =
        reading->config ? sources_fingerprint(reloader->path, reading->config) : before;
    if (sources_fingerprint(reloader->path, reading->previous) != before)
        reading->fingerprint = 0;
}

static void clear_reading(Reloader *reloader)
{
    ConfigReading *reading = &reloader->reading;

    if (reading->credentials)
        reloader->web_module->discard(g_steal_pointer(&reading->credentials));
    g_clear_pointer(&reading->plan, reload_plan_free);
    g_clear_pointer(&reading->previous, config_unref);
    g_clear_pointer(&reading->config, config_unref);
    g_clear_error(&reading->error);
    descriptor_close(&reading->snapshot_fd);
}

static void append_names(GString *text, const char *verb, char **names)
{
    unsigned count = g_strv_length(names);

    for (unsigned i = 0; i < MIN(count, MOST_NAMES_LOGGED); i++) {
        if (i == 0)
            g_string_append_printf(text, "%s%s %s", text->len ? "; " : "", verb, names[i]);
        else
            g_string_append_printf(text, ", %s", names[i]);
    }
    if (count > MOST_NAMES_LOGGED)
        g_string_append_printf(text, " and %u more", count - MOST_NAMES_LOGGED);
}

static void log_changes(const JobChanges *changes)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_names(text, "added", changes->added);
    append_names(text, "changed", changes->changed);
    append_names(text, "removed", changes->removed);
    rota_log_about(ROTA_LOG_INFO, NULL, 0, "reloaded: %s",
                   text->len ? text->str : "no job changed");
}

static void log_refusal(const GError *error)
{
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", 0);

    for (char **line = lines; *line; line++)
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "%s", *line);
    rota_log_about(ROTA_LOG_ERROR, NULL, 0, "not reloaded: the earlier file stays in force");
}

static bool changes_cluster(const Config *before, const Config *after)
{
    return g_strcmp0(before->cluster.url, after->cluster.url) != 0 ||
           before->cluster.lease != after->cluster.lease;
}

static void set_in_force(Reloader *reloader, ConfigReading *reading)
{
    if (reading->snapshot_fd >= 0)
        link_keep_file(reloader->supervisor, g_steal_fd(&reading->snapshot_fd),
                       reading->fingerprint);
    reloader->in_force = reading->fingerprint;
    source_check_set_config(reloader->check, reading->config, reading->fingerprint);
}

/* NULL if the reading has an error, or gets one here. */
static JobChanges *put_in_force(Reloader *reloader, ConfigReading *reading)
{
    if (!reading->error && jobs_are_stopping(reloader->jobs))
        rota_error_set(&reading->error, ROTA_ERROR_FAILED, "the daemon is stopping");

    if (!reading->error && changes_cluster(jobs_config(reloader->jobs), reading->config))
        rota_error_set(&reading->error, ROTA_ERROR_INVALID,
                       "%s: \"cluster\" has changed, which a reload cannot apply; stop rota and "
                       "start it again",
                       reading->config->path);

    const char *refusal = reading->error ? reading->error->message : NULL;
    bool is_repeat = reloader->waiters->len == 0 && g_strcmp0(refusal, reloader->last_error) == 0;
    g_free(reloader->last_error);
    reloader->last_error = g_strdup(refusal);
    reloader->last_tried = reading->fingerprint;
    if (refusal) {
        if (!is_repeat)
            log_refusal(reading->error);
        return NULL;
    }

    if (!web_spec_equal(&reading->previous->web, &reading->config->web))
        rota_log_about(ROTA_LOG_WARNING, NULL, 0, "the change to `web` waits for a restart");
    if (reloader->web && reading->credentials)
        reloader->web_module->renew(reloader->web, g_steal_pointer(&reading->credentials));

    JobChanges *changes = jobs_apply(reloader->jobs, reading->config, reading->plan);
    set_in_force(reloader, reading);
    log_changes(changes);
    return changes;
}

static void begin_reading(Reloader *reloader);
static void begin_reading_zone(Reloader *reloader);

static void end_reading(Reloader *reloader)
{
    clear_reading(reloader);
    if (reloader->is_watching)
        start_settling(&reloader->settle);
    if (reloader->next_waiters->len > 0)
        begin_reading(reloader);
    else if (reloader->zone_is_stale)
        begin_reading_zone(reloader);
}

static void on_read(gpointer data, const GError *error)
{
    Reloader *reloader = data;
    ConfigReading *reading = &reloader->reading;

    if (error) {
        reading->error = g_error_copy(error);
        reading->fingerprint = source_check_seen(reloader->check);
    }

    g_autoptr(JobChanges) changes = put_in_force(reloader, reading);
    systemd_ready(reloader->systemd);
    for (unsigned i = 0; i < reloader->waiters->len; i++) {
        const ReloadWaiter *waiter = &g_array_index(reloader->waiters, ReloadWaiter, i);
        if (waiter->func)
            waiter->func(changes, reading->error, waiter->data);
    }
    g_array_set_size(reloader->waiters, 0);
    if (reloader->is_watching && !changes)
        rota_timer_start(&reloader->retry, RETRY_TIME, 0);
    end_reading(reloader);
}

static void begin_reading(Reloader *reloader)
{
    static const RotaWorkKind reading_file = { read_file, .done = on_read };
    GArray *none = reloader->waiters;

    reloader->waiters = reloader->next_waiters;
    reloader->next_waiters = none;
    reloader->reading.previous = config_ref(jobs_config(reloader->jobs));
    rota_timer_stop(&reloader->retry);
    systemd_reloading(reloader->systemd);
    rota_work_submit(reloader->queue, &reading_file, reloader);
}

static void on_zone_read(gpointer data, const GError *error)
{
    Reloader *reloader = data;
    Config *config = reloader->reading.config;

    if (error)
        rota_timer_start(&reloader->zone_settle, RETRY_TIME, 0);
    if (config && !jobs_are_stopping(reloader->jobs)) {
        job_changes_free(jobs_apply(reloader->jobs, config, NULL));
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "the machine's time zone is now %s",
                       rota_zone_name(config->machine_zone));
    }
    end_reading(reloader);
}

static void read_zone(gpointer data)
{
    Reloader *reloader = data;

    reloader->reading.config = zone_watch_update(reloader->zone_watch, reloader->reading.previous);
}

static void begin_reading_zone(Reloader *reloader)
{
    static const RotaWorkKind reading_zone = { read_zone, .done = on_zone_read };

    reloader->zone_is_stale = false;
    reloader->reading.previous = config_ref(jobs_config(reloader->jobs));
    rota_work_submit(reloader->queue, &reading_zone, reloader);
}

static void on_zone_touched(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Reloader *reloader = data;

    reloader->zone_is_stale = true;
    if (!reloader->reading.previous)
        begin_reading_zone(reloader);
}

void reloader_reload(Reloader *reloader, ReloadedFunc func, gpointer data)
{
    g_array_append_vals(reloader->next_waiters, &(ReloadWaiter){ func, data }, 1);
    if (!reloader->reading.previous)
        begin_reading(reloader);
}

static void reload_if_settled(bool is_fresh, gpointer data)
{
    Reloader *reloader = data;
    uint64_t seen_before = reloader->last_seen;

    reloader->awaits_check = false;

    /* The end of a reading asks for another check. */
    if (reloader->reading.previous || jobs_are_stopping(reloader->jobs))
        return;

    reloader->last_seen = source_check_seen(reloader->check);
    if (is_fresh && reloader->last_seen == reloader->last_tried)
        return;
    if (is_fresh && reloader->last_seen == seen_before)
        reloader_reload(reloader, NULL, NULL);
    else
        rota_timer_start(&reloader->settle, SETTLE_TIME, 0);
}

static void on_settle_timer(RotaTimer *timer, gpointer data)
{
    Reloader *reloader = data;

    if (reloader->awaits_check) {
        rota_timer_start(timer, SETTLE_TIME, 0);
        return;
    }
    reloader->awaits_check = true;
    source_check_request(reloader->check, reload_if_settled, reloader);
}

static void on_retry_timer(RotaTimer *timer, gpointer data)
{
    Reloader *reloader = data;

    if (reloader->reading.previous)
        rota_timer_start(timer, SETTLE_TIME, 0);
    else if (!jobs_are_stopping(reloader->jobs))
        begin_reading(reloader);
}

bool reloader_watch(Reloader *reloader, GError **error)
{
    SourceWatch *watch = source_watch_new(reloader->scheduler, &reloader->settle, error);

    if (!watch)
        return false;
    source_check_set_watch(reloader->check, watch);
    reloader->is_watching = true;
    start_settling(&reloader->settle);
    return true;
}

void reloader_continue(Reloader *reloader, SupervisorLink *supervisor, bool prefers_last)
{
    reloader->supervisor = supervisor;
    reloader->prefers_last = prefers_last;
}

/* False if there is none, or this build or its plugins refuse it. */
static bool read_last_file(Reloader *reloader)
{
    ConfigReading *reading = &reloader->reading;
    g_autoptr(GBytes) packed =
        reloader->supervisor ? link_take_file(reloader->supervisor, &reading->fingerprint) : NULL;
    g_autoptr(Snapshot) snapshot = packed ? snapshot_new(packed) : NULL;

    zone_watch_renew(reloader->zone_watch);
    reading->config = snapshot ? load(reloader, snapshot, NULL) : NULL;
    if (reading->config && reading->error) {
        log_refusal(reading->error);
        reloader->last_error = g_strdup(reading->error->message);
        g_clear_error(&reading->error);
    }
    return reading->config != NULL;
}

Config *reloader_load(Reloader *reloader, const char *path, GError **error)
{
    ConfigReading *first = &reloader->reading;

    reloader->path = g_strdup(path);
    if (!reloader->prefers_last || !read_last_file(reloader))
        read_file(reloader);
    if (first->error && !read_last_file(reloader)) {
        g_propagate_error(error, g_steal_pointer(&first->error));
        return NULL;
    }
    reloader->check = source_check_new(reloader->scheduler, reloader->path);
    reloader->last_tried = first->fingerprint;
    set_in_force(reloader, first);
    return g_steal_pointer(&first->config);
}

static void check_files(Reloader *reloader, CheckedFunc func, gpointer data)
{
    source_check_request(reloader->check, func, data);
}

static FileStatus file_status(const Reloader *reloader)
{
    return (FileStatus){ source_check_seen(reloader->check) != reloader->in_force,
                         reloader->last_error };
}

void reloader_attach(Reloader *reloader, Daemon *daemon)
{
    reloader->jobs = daemon->jobs;
    daemon->reloader = reloader;
    daemon->reload = reloader_reload;
    daemon->check_files = check_files;
    daemon->file_status = file_status;
}

void reloader_set_web(Reloader *reloader, const WebModule *module, Web *web)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&reloader->web_lock);

    reloader->web_module = module;
    reloader->web = web;
}

Reloader *reloader_new(RotaScheduler *scheduler, Systemd *systemd, const Quarantine *quarantine)
{
    Reloader *reloader = g_new0(Reloader, 1);

    g_mutex_init(&reloader->web_lock);
    reloader->scheduler = scheduler;
    reloader->reading.snapshot_fd = -1;
    reloader->systemd = systemd;
    reloader->queue = rota_work_queue_new(scheduler, "rota-reload");
    reloader->catalog = catalog_new(CATALOG_COPIES);
    catalog_set_quarantine(reloader->catalog, quarantine);
    rota_timer_init(&reloader->zone_settle, scheduler, on_zone_touched, reloader);
    reloader->zone_watch = zone_watch_new(scheduler, &reloader->zone_settle);
    reloader->waiters = g_array_new(FALSE, FALSE, sizeof(ReloadWaiter));
    reloader->next_waiters = g_array_new(FALSE, FALSE, sizeof(ReloadWaiter));
    rota_timer_init(&reloader->settle, scheduler, on_settle_timer, reloader);
    rota_timer_init(&reloader->retry, scheduler, on_retry_timer, reloader);
    return reloader;
}

void reloader_free(Reloader *reloader)
{
    rota_work_queue_free(reloader->queue, ROTA_WORK_FINISH_CURRENT);
    clear_reading(reloader);
    g_mutex_clear(&reloader->web_lock);
    rota_timer_stop(&reloader->settle);
    rota_timer_stop(&reloader->retry);
    g_clear_pointer(&reloader->check, source_check_free);
    rota_timer_stop(&reloader->zone_settle);
    zone_watch_free(reloader->zone_watch);
    g_array_unref(reloader->waiters);
    g_array_unref(reloader->next_waiters);
    catalog_free(reloader->catalog);
    g_free(reloader->last_error);
    g_free(reloader->path);
    g_free(reloader);
}
