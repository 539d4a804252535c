/* Counts what runs do, and writes the metrics family by family, a few hundred jobs at a turn. */

#include "web/request.h"

#include <inttypes.h>

#include "lib/base/table.h"
#include "lib/sched/host.h"

enum { BUCKET_COUNT = 11 };

typedef struct {
    const RotaDuration *bounds;        /* BUCKET_COUNT of them, rising */
    uint64_t counts[BUCKET_COUNT + 1]; /* of the values up to each bound and above the one before */
    double seconds;                    /* their sum */
} Histogram;

typedef struct {
    int64_t runs[ROTA_STATUS_COUNT];
} JobCounts;

struct RunMetrics {
    const Daemon *daemon;
    RotaInstant began;
    GHashTable *jobs; /* name to JobCounts, for the jobs that have ended a run */
    Histogram durations, lateness;
};

#define MS ROTA_MILLISECOND
#define S ROTA_SECOND

static const RotaDuration duration_bounds[BUCKET_COUNT] = {
    10 * MS, 100 * MS, 500 * MS, S, 5 * S, 15 * S, 60 * S, 300 * S, 900 * S, 3600 * S, 14400 * S,
};

static const RotaDuration lateness_bounds[BUCKET_COUNT] = {
    MS, 5 * MS, 10 * MS, 50 * MS, 100 * MS, 500 * MS, S, 5 * S, 30 * S, 60 * S, 300 * S,
};

/* A clock that was set back can make a difference of two instants negative. */
static void observe(Histogram *histogram, RotaDuration value)
{
    size_t bucket = 0;

    while (bucket < BUCKET_COUNT && value > histogram->bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->seconds += (double)MAX(value, 0) / (double)ROTA_SECOND;
}

static void count_start(RunMetrics *metrics, const RotaRecord *run)
{
    if (run->cause == ROTA_CAUSE_SCHEDULE)
        observe(&metrics->lateness, run->started - record_ready(run));
}

static gboolean has_left(gpointer name, gpointer counts G_GNUC_UNUSED, gpointer config)
{
    return !config_find_job(config, name, NULL);
}

/* Jobs that have left the file are forgotten once they outnumber the others. A daemon that is still
 * taking up its jobs has none to forget. */
static JobCounts *add_job(RunMetrics *metrics, const char *name)
{
    Config *config = metrics->daemon->jobs ? jobs_config(metrics->daemon->jobs) : NULL;
    JobCounts *job = g_new0(JobCounts, 1);

    if (config && g_hash_table_size(metrics->jobs) > 2 * config->job_count)
        g_hash_table_foreach_remove(metrics->jobs, has_left, config);
    g_hash_table_insert(metrics->jobs, g_strdup(name), job);
    return job;
}

static void count_end(RunMetrics *metrics, const RotaRecord *run, int64_t added)
{
    JobCounts *job = g_hash_table_lookup(metrics->jobs, run->job);

    (job ? job : add_job(metrics, run->job))->runs[run->status] += added;
    if (run->started != ROTA_NEVER && run->finished != ROTA_NEVER)
        observe(&metrics->durations, run->finished - run->started);
}

static void on_event(const RotaEvent *event, gpointer metrics)
{
    if (event->kind == ROTA_EVENT_STARTED)
        count_start(metrics, event->run);
    else if (event->kind == ROTA_EVENT_ENDED)
        count_end(metrics, event->run, event->added);
}

RunMetrics *run_metrics_new(const Daemon *daemon)
{
    RunMetrics *metrics = g_new(RunMetrics, 1);

    *metrics = (RunMetrics){
        .daemon = daemon,
        .began = rota_scheduler_wall_time(daemon->scheduler),
        .jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .durations.bounds = duration_bounds,
        .lateness.bounds = lateness_bounds,
    };
    rota_events_listen(daemon->events, on_event, metrics);
    return metrics;
}

void run_metrics_free(RunMetrics *metrics)
{
    rota_events_unlisten(metrics->daemon->events, on_event, metrics);
    g_hash_table_unref(metrics->jobs);
    g_free(metrics);
}

enum { MOST_JOBS_A_TURN = 2000 };

typedef struct Scrape Scrape;

typedef struct {
    const char *name, *type, *help;
} MetricFamily;

typedef struct {
    MetricFamily family;
    JobViewFunc write; /* its data is the Scrape */
} JobFamily;

struct Scrape {
    const Daemon *daemon;
    const RunMetrics *metrics;
    Rights *rights; /* NULL for a scrape without a token */
    Call *refresh;  /* until it is over, other nodes' doings are not yet known */
    Config *config; /* held, so that a reload meanwhile repeats no series */
    const JobFamily *family;
    size_t next_job;
    int64_t running, waiting;
    GString *out;
};

static void write_heading(GString *out, MetricFamily family)
{
    g_string_append_printf(out, "# HELP %s %s.\n# TYPE %s %s\n", family.name, family.help,
                           family.name, family.type);
}

static NumberCell decimal(double value)
{
    NumberCell number;

    g_ascii_formatd(number.text, sizeof number.text, "%.14g", value);
    return number;
}

static NumberCell seconds(int64_t nanoseconds)
{
    return decimal((double)nanoseconds / (double)ROTA_SECOND);
}

/* For each job */

/* A job's name has no control characters, so these two are all that need an escape. */
static void write_sample(Scrape *scrape, const JobView *job, const char *status, NumberCell value)
{
    GString *out = scrape->out;

    g_string_append(out, scrape->family->family.name);
    g_string_append(out, "{job_name=\"");
    for (const char *at = job->spec->name; *at; at++) {
        if (*at == '"' || *at == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
    if (status) {
        g_string_append(out, "\",status=\"");
        g_string_append(out, status);
    }
    g_string_append(out, "\"} ");
    g_string_append(out, value.text);
    g_string_append_c(out, '\n');
}

static void write_runs(const JobView *job, gpointer data)
{
    Scrape *scrape = data;
    const JobCounts *counts = g_hash_table_lookup(scrape->metrics->jobs, job->spec->name);

    for (RotaStatus status = ROTA_STATUS_OK; status < ROTA_STATUS_COUNT; status++)
        write_sample(scrape, job, rota_status_name(status),
                     number_cell(counts ? counts->runs[status] : 0));
    for (size_t i = 0; i < job->run_count; i++) {
        Phase phase = job->runs[i].phase;

        scrape->running += phase == PHASE_RUNNING || phase == PHASE_STOPPING;
        scrape->waiting += phase == PHASE_QUEUED || phase == PHASE_WAITING;
    }
}

static void write_last_success(const JobView *job, gpointer scrape)
{
    write_sample(scrape, job, NULL, seconds(job->state->last_success));
}

static void write_next_run(const JobView *job, gpointer scrape)
{
    if (job->next != ROTA_NEVER)
        write_sample(scrape, job, NULL, seconds(job->next));
}

static void write_last_duration(const JobView *job, gpointer scrape)
{
    const RotaRecord *last = job->last;

    if (last && last->started != ROTA_NEVER && last->finished != ROTA_NEVER)
        write_sample(scrape, job, NULL, seconds(last->finished - last->started));
}

static void write_failing(const JobView *job, gpointer scrape)
{
    write_sample(scrape, job, NULL,
                 number_cell(job_state_is_failing(job->state) || job->state->late));
}

static void write_late(const JobView *job, gpointer scrape)
{
    if (job->state->late)
        write_sample(scrape, job, NULL, number_cell(1));
}

static void write_paused(const JobView *job, gpointer scrape)
{
    write_sample(scrape, job, NULL, number_cell(job->paused));
}

static void write_locked(const JobView *job, gpointer scrape)
{
    if (job->locked)
        write_sample(scrape, job, NULL, number_cell(1));
}

static const JobFamily job_families[] = {
    { { "rota_runs_total", "counter", "Runs that have ended, by status" }, write_runs },
    { { "rota_job_last_success_timestamp_seconds", "gauge",
        "When the job last succeeded, or 0 if it never has" },
      write_last_success },
    { { "rota_job_next_run_timestamp_seconds", "gauge", "When the clock next starts the job" },
      write_next_run },
    { { "rota_job_last_duration_seconds", "gauge", "How long the job's last run took" },
      write_last_duration },
    { { "rota_job_failing", "gauge",
        "Whether the job has failed since it last succeeded, or is late" },
      write_failing },
    { { "rota_job_late", "gauge", "1 while the job is late" }, write_late },
    { { "rota_job_paused", "gauge", "Whether the job is paused" }, write_paused },
    { { "rota_job_locked", "gauge", "1 while a lock in the database holds the job up" },
      write_locked },
    { { 0 }, NULL },
};

/* False when the family is complete. */
static bool write_some_jobs(Scrape *scrape)
{
    size_t end = MIN(scrape->next_job + MOST_JOBS_A_TURN, scrape->config->job_count);

    if (scrape->next_job == 0)
        write_heading(scrape->out, scrape->family->family);
    while (scrape->next_job < end && scrape->out->len < TURN_SIZE) {
        const char *name = scrape->config->jobs[scrape->next_job++].name;

        if (rights_see(scrape->rights, name))
            jobs_view(scrape->daemon->jobs, name, scrape->family->write, scrape, NULL);
    }
    return scrape->next_job < scrape->config->job_count;
}

/* For the whole daemon */

static void write_histogram(GString *out, const char *name, const char *help,
                            const Histogram *histogram)
{
    uint64_t count = 0;

    write_heading(out, (MetricFamily){ name, "histogram", help });
    for (size_t i = 0; i <= BUCKET_COUNT; i++) {
        NumberCell bound =
            i < BUCKET_COUNT ? seconds(histogram->bounds[i]) : (NumberCell){ "+Inf" };

        count += histogram->counts[i];
        g_string_append_printf(out, "%s_bucket{le=\"%s\"} %" PRIu64 "\n", name, bound.text, count);
    }
    g_string_append_printf(out, "%s_sum %s\n%s_count %" PRIu64 "\n", name,
                           decimal(histogram->seconds).text, name, count);
}

static void write_totals(const Scrape *scrape)
{
    RotaLoad load = rota_scheduler_load(scrape->daemon->scheduler);
    const struct {
        MetricFamily family;
        NumberCell value;
    } rows[] = {
        { { "rota_running_runs", "gauge", "Runs that are going" }, number_cell(scrape->running) },
        { { "rota_waiting_runs", "gauge", "Runs that wait for room or for an earlier run" },
          number_cell(scrape->waiting) },
        { { "rota_queue_depth", "gauge", "Tasks that wait for their turn on the main loop" },
          number_cell((int64_t)load.ready) },
        { { "rota_yields_total", "counter", "Steps that gave way and went on later" },
          number_cell((int64_t)load.yields) },
        { { "rota_loop_stalls_total", "counter", "Times that the main loop was held for 100 ms" },
          number_cell((int64_t)load.stalls) },
        { { "rota_loop_stalled_seconds_total", "counter", "The time of those stalls" },
          seconds(load.stalled) },
        { { "rota_store_failing", "gauge", "Whether history is not being kept" },
          number_cell(store_trouble(scrape->daemon->store) != NULL) },
        { { "rota_start_timestamp_seconds", "gauge", "When the daemon started" },
          seconds(scrape->metrics->began) },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        write_heading(scrape->out, rows[i].family);
        g_string_append_printf(scrape->out, "%s %s\n", rows[i].family.name, rows[i].value.text);
    }
}

static void write_daemon(const Scrape *scrape)
{
    write_histogram(scrape->out, "rota_run_duration_seconds", "How long runs took",
                    &scrape->metrics->durations);
    write_histogram(scrape->out, "rota_run_lateness_seconds",
                    "How long after their time scheduled runs started", &scrape->metrics->lateness);
    write_totals(scrape);
    write_heading(scrape->out, (MetricFamily){ "rota_build_info", "gauge", "The version of rota" });
    g_string_append(scrape->out, "rota_build_info{version=\"" PACKAGE_VERSION "\"} 1\n");
}

/* The reply */

static NextTurn take_turn(Reply *reply, gpointer state, ReplyPart *part)
{
    Scrape *scrape = state;

    if (!scrape->refresh) {
        scrape->config = config_ref(jobs_config(scrape->daemon->jobs));
        scrape->refresh = call_new(scrape->daemon, "refresh", NULL, NULL, reply_wake, reply);
    }
    if (!call_is_over(scrape->refresh))
        return TURN_WHEN_WOKEN;

    scrape->out = part->text;
    if (!scrape->family->write) {
        if (!rights_are_limited(scrape->rights))
            write_daemon(scrape);
        return TURN_WAS_LAST;
    }
    if (!write_some_jobs(scrape)) {
        scrape->family++;
        scrape->next_job = 0;
    }
    return TURN_AGAIN;
}

static void scrape_free(gpointer data)
{
    Scrape *scrape = data;

    g_clear_pointer(&scrape->refresh, call_free);
    g_clear_pointer(&scrape->config, config_unref);
    g_clear_pointer(&scrape->rights, rights_unref);
    g_free(scrape);
}

void serve_metrics(WebRequest *request)
{
    static const ReplyKind kind = { "text/plain; version=0.0.4; charset=utf-8", take_turn,
                                    .free = scrape_free };
    Scrape *scrape = g_new(Scrape, 1);

    *scrape = (Scrape){ request->site->daemon, request->site->metrics, .family = job_families };
    scrape->rights = request->rights ? rights_ref(request->rights) : NULL;
    http_defer(request, &kind, scrape);
}
