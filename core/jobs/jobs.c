/* The life of the daemon's jobs as a whole: from the first file to the stop. */

#include "jobs/live.h"
#include "lib/base/log.h"
#include "lib/base/time.h"

/* How long past its grace a run is waited for, before its step is taken never to return. */
#define STUCK_TIMEOUT (3 * ROTA_SECOND)

LiveJob *live_job_new(Jobs *jobs, const char *name)
{
    LiveJob *job = g_malloc0(jobs->coordinator->job_size);

    job_init(&job->base, NULL, name);
    job->jobs = jobs;
    timetable_init(job);
    g_hash_table_insert(jobs->by_name, job->base.name, job);
    return job;
}

LiveJob *jobs_find_or_stand_in(Jobs *jobs, const Inherited *inherited)
{
    const char *name = inherited->record->job;
    LiveJob *job = g_hash_table_lookup(jobs->by_name, name);

    if (job)
        return job;
    job = live_job_new(jobs, name);
    job->config = config_ref(jobs->config);
    job->base.spec = job->stand_in = stand_in_new(inherited, job->base.name, job->config);
    job->is_removed = true;
    g_ptr_array_add(jobs->removed, job);
    return job;
}

static void job_free(gpointer data)
{
    LiveJob *job = data;

    if (job->jobs->coordinator->forget)
        job->jobs->coordinator->forget(job);
    timetable_clear(job);
    g_clear_pointer(&job->cache, job_cache_free);
    job_clear(&job->base);
    g_clear_pointer(&job->stand_in, stand_in_free);
    config_unref(job->config);
    g_free(job);
}

static void list_first(Jobs *jobs, Config *config)
{
    jobs->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, job_free);
    jobs->removed = g_ptr_array_new();
    reload_list_first(jobs, config);
}

static void free_listed(Jobs *jobs)
{
    reload_clear(jobs);
    g_hash_table_unref(jobs->by_name);
    g_clear_pointer(&jobs->listed, g_ptr_array_unref);
    g_ptr_array_unref(jobs->removed);
    g_clear_pointer(&jobs->config, config_unref);
}

/* Stopping */

static void abandon_runs(Jobs *jobs)
{
    if (jobs->coordinator->leave)
        jobs->coordinator->leave(jobs);

    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);

    for (unsigned i = 0; i < runs->len; i++) {
        const Run *run = runs->pdata[i];

        if (!restart_leaves(runs->pdata[i]))
            rota_log_about(ROTA_LOG_ERROR, run->record.job, run->record.id,
                           "%s, so the daemon leaves without it",
                           run->phase == PHASE_CLAIMING ? "the store does not answer"
                                                        : "it does not stop");
    }
    jobs_report_stopped(jobs);
}

static void end_drain(Jobs *jobs)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);
    RotaDuration grace = 0;

    jobs->is_drained = true;
    for (unsigned i = 0; i < runs->len; i++) {
        Run *run = runs->pdata[i];

        if (restart_leaves((LiveRun *)run))
            continue;
        grace = MAX(grace, (run->spec ? run->spec : run->job->spec)->policy.grace);
        if (run->phase == PHASE_RUNNING)
            run_halt((LiveRun *)run, ROTA_STATUS_INTERRUPTED, jobs_stop_reason(jobs));
    }
    jobs->coordinator->drain(jobs);
    rota_timer_start(&jobs->stop_timer, rota_time_add(grace, STUCK_TIMEOUT), 0);
}

static void on_stop_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Jobs *jobs = data;

    if (jobs->is_drained)
        abandon_runs(jobs);
    else
        end_drain(jobs);
}

static void begin_drain(Jobs *jobs)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);

    jobs->is_stopping = true;
    jobs->stopping_since = jobs_now(jobs);
    watchers_stop(jobs->watchers);
    for (unsigned i = 0; i < jobs->listed->len; i++) {
        LiveJob *job = jobs->listed->pdata[i];

        timetable_set(job, job->next);
    }
    for (unsigned i = 0; i < runs->len; i++)
        run_hand_over(runs->pdata[i]);
    jobs->coordinator->drain(jobs);
}

void jobs_stop_now(Jobs *jobs)
{
    begin_drain(jobs);
    end_drain(jobs);
    jobs_wake(jobs);
}

void jobs_stop(Jobs *jobs, RotaDuration drain, StoppedFunc func, gpointer data)
{
    bool was_stopping = jobs->is_stopping;

    if (jobs_are_leaving(jobs))
        return;
    jobs->is_restarting = false;
    rota_timer_stop(&jobs->restart_timer);
    jobs->stopped = func;
    jobs->stopped_data = data;
    if (!was_stopping)
        begin_drain(jobs);
    if (!was_stopping || (!jobs->is_drained && drain < rota_timer_time_left(&jobs->stop_timer)))
        rota_timer_start(&jobs->stop_timer, drain, 0);
    jobs_wake(jobs);
}

/* Starting */

static void do_nothing(Jobs *jobs G_GNUC_UNUSED)
{
}

static bool has_no_work(Jobs *jobs G_GNUC_UNUSED)
{
    return false;
}

/* While the stored state cannot be read, any job may be paused or have run, so this starts none. */
static const Coordinator standby_coordinator = {
    .job_size = sizeof(LiveJob),
    .open = do_nothing,
    .start = do_nothing,
    .close = do_nothing,
    .configure = do_nothing,
    .work = has_no_work,
    .drain = do_nothing,

};

static void take_up(Jobs *jobs, Config *config)
{
    const Store *store = jobs->setup.store;

    jobs->coordinator = jobs->setup.cluster      ? jobs->setup.cluster
                        : store_is_unread(store) ? &standby_coordinator
                                                 : &local_coordinator;
    jobs->wall_offset = timetable_read_offset(jobs->setup.scheduler);
    if (jobs->coordinator != &standby_coordinator)
        takeover_begin(jobs, config);
    jobs->coordinator->open(jobs);
    list_first(jobs, config);
    jobs->coordinator->start(jobs);
    takeover_end(jobs);
}

static void end_standby(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Jobs *jobs = data;
    g_autoptr(Config) config = config_ref(jobs->config);

    if (jobs->is_stopping)
        return;
    rota_log_about(ROTA_LOG_INFO, NULL, 0, "the jobs' state has been read, and they may start");
    free_listed(jobs);
    take_up(jobs, config);
}

Jobs *jobs_new(const JobsSetup *setup, Config *config)
{
    Jobs *jobs = g_new0(Jobs, 1);

    jobs->setup = *setup;
    jobs->runners = runners_new(setup->scheduler, setup->supervisor);
    jobs->watchers = watchers_new(jobs);
    takeover_init(jobs);
    restart_init(jobs);
    rota_timer_init(&jobs->stop_timer, setup->scheduler, on_stop_timer, jobs);
    take_up(jobs, config);
    store_when_read(setup->store, end_standby, jobs);
    return jobs;
}

void jobs_free(Jobs *jobs)
{
    g_assert(jobs->run_count == 0);
    store_when_read(jobs->setup.store, NULL, NULL);
    rota_task_cancel(jobs->setup.scheduler, jobs->worker);
    rota_timer_stop(&jobs->stop_timer);
    rota_timer_stop(&jobs->restart_timer);
    takeover_clear(jobs);
    free_listed(jobs);
    g_clear_pointer(&jobs->sweep, sweep_free);
    jobs->coordinator->close(jobs);
    runners_free(jobs->runners);
    watchers_free(jobs->watchers);
    g_free(jobs);
}

bool jobs_are_stopping(const Jobs *jobs)
{
    return jobs->is_stopping;
}

bool jobs_are_clustered(const Jobs *jobs)
{
    return jobs->setup.cluster != NULL;
}

Runners *jobs_runners(const Jobs *jobs)
{
    return jobs->runners;
}

Config *jobs_config(const Jobs *jobs)
{
    return jobs->config;
}
