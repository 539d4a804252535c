/* Listens to the daemon's events for the metrics. */

#include "web/tally.h"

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

static void get_jitter(const JobView *view, gpointer jitter)
{
    *(RotaDuration *)jitter = view->jitter;
}

static void count_start(Tally *tally, const RotaRecord *run)
{
    RotaDuration jitter = 0;

    if (run->cause != ROTA_CAUSE_SCHEDULE)
        return;
    jobs_view(tally->daemon->jobs, run->job, get_jitter, &jitter, NULL);
    observe(&tally->lateness, run->started - run->due - jitter);
}

static gboolean has_left(gpointer name, gpointer counts G_GNUC_UNUSED, gpointer config)
{
    return !config_find_job(config, name, NULL);
}

/* Jobs that have left the file are forgotten once they outnumber the others. A daemon that is still
 * taking up its jobs has none to forget. */
static JobTally *add_job(Tally *tally, const char *name)
{
    Config *config = tally->daemon->jobs ? jobs_config(tally->daemon->jobs) : NULL;
    JobTally *job = g_new0(JobTally, 1);

    if (config && g_hash_table_size(tally->jobs) > 2 * config->job_count)
        g_hash_table_foreach_remove(tally->jobs, has_left, config);
    g_hash_table_insert(tally->jobs, g_strdup(name), job);
    return job;
}

static void count_end(Tally *tally, const RotaRecord *run, int64_t added)
{
    JobTally *job = g_hash_table_lookup(tally->jobs, run->job);

    (job ? job : add_job(tally, run->job))->runs[run->status] += added;
    if (run->started != ROTA_NEVER && run->finished != ROTA_NEVER)
        observe(&tally->durations, run->finished - run->started);
}

static void on_event(const RotaEvent *event, gpointer tally)
{
    if (event->kind == ROTA_EVENT_STARTED)
        count_start(tally, event->run);
    else if (event->kind == ROTA_EVENT_ENDED)
        count_end(tally, event->run, event->added);
}

Tally *tally_new(const Daemon *daemon)
{
    Tally *tally = g_new(Tally, 1);

    *tally = (Tally){
        .daemon = daemon,
        .began = rota_scheduler_wall_time(daemon->scheduler),
        .jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .durations.bounds = duration_bounds,
        .lateness.bounds = lateness_bounds,
    };
    rota_events_listen(daemon->events, on_event, tally);
    return tally;
}

void tally_free(Tally *tally)
{
    rota_events_unlisten(tally->daemon->events, on_event, tally);
    g_hash_table_unref(tally->jobs);
    g_free(tally);
}
