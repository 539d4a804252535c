/* The life of the daemon's jobs as a whole, from their start to their stop. */

#include "jobs/live.h"
#include "lib/base/log.h"
#include "lib/base/time.h"

/* How long past its grace a run is waited for, before its step is taken never to return. */
#define LAST_PATIENCE (3 * ROTA_SECOND)

RotaInstant jobs_now(const Jobs *jobs)
{
    return rota_scheduler_update_now(jobs->setup.scheduler) + jobs->wall_offset;
}

unsigned jobs_max_running(const Jobs *jobs)
{
    return jobs->config->max_running ? jobs->config->max_running : jobs->setup.max_running;
}

void jobs_announce(Jobs *jobs, const RotaEvent *event)
{
    rota_events_announce(jobs->setup.events, event);
}

char *jobs_explain_crash(const Jobs *jobs, const char *job, int64_t run)
{
    const Quarantine *quarantine = jobs->setup.quarantine;
    const Crash *crash = quarantine ? quarantine_find_run(quarantine, job, run) : NULL;

    return crash ? g_strdup_printf("its plugin %s, which ended the daemon", crash->cause)
                 : g_strdup(CRASH_MESSAGE);
}

static void report_stopped(Jobs *jobs)
{
    StoppedFunc func = g_steal_pointer(&jobs->stopped);

    rota_timer_stop(&jobs->stop_timer);
    if (func)
        func(jobs->run_count == 0, jobs->stopped_data);
}

/* Does one piece of the work that is waiting; false if there was none. Due jobs come first, so that
 * all that is due shares one transaction. */
static bool work_once(Jobs *jobs)
{
    GList *due = g_queue_pop_head_link(&jobs->due);

    if (!due)
        return jobs->coordinator->work(jobs);

    LiveJob *job = g_steal_pointer(&due->data);
    if (!jobs->is_stopping || job->next != ROTA_NEVER)
        jobs->coordinator->fire(job);
    return true;
}

static bool is_settled(const Jobs *jobs)
{
    return jobs->run_count == 0 &&
           !(jobs->coordinator->is_busy && jobs->coordinator->is_busy(jobs));
}

static RotaNext work(RotaScheduler *scheduler, gpointer data)
{
    Jobs *jobs = data;

    while (work_once(jobs)) {
        if (rota_task_should_yield(scheduler))
            return rota_task_continue(work);
    }
    jobs->worker = 0;
    jobs_free_removed(jobs);
    if (jobs->is_stopping && is_settled(jobs))
        report_stopped(jobs);
    return rota_task_done();
}

void jobs_wake(Jobs *jobs)
{
    if (!jobs->worker)
        jobs->worker = rota_task_add(jobs->setup.scheduler, ROTA_PRIORITY_IMMEDIATE, work, jobs);
}

GPtrArray *jobs_list_runs(Jobs *jobs)
{
    GPtrArray *runs = g_ptr_array_sized_new((unsigned)jobs->run_count);
    GHashTableIter each;
    gpointer job;

    g_hash_table_iter_init(&each, jobs->by_name);
    while (g_hash_table_iter_next(&each, NULL, &job)) {
        for (GList *link = ((LiveJob *)job)->base.runs.tail; link; link = link->prev)
            g_ptr_array_add(runs, link->data);
    }
    return runs;
}

static void abandon_runs(Jobs *jobs)
{
    if (jobs->coordinator->leave)
        jobs->coordinator->leave(jobs);

    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);

    for (unsigned i = 0; i < runs->len; i++) {
        const Run *run = runs->pdata[i];
        rota_log_about(
            ROTA_LOG_ERROR, run->record.job, run->record.id, "%s, so the daemon leaves without it",
            run->phase == PHASE_CLAIMING ? "the store does not answer" : "it does not stop");
    }
    report_stopped(jobs);
}

static void end_drain(Jobs *jobs)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);
    RotaDuration grace = 0;

    jobs->is_drained = true;
    for (unsigned i = 0; i < runs->len; i++) {
        Run *run = runs->pdata[i];

        grace = MAX(grace, (run->spec ? run->spec : run->job->spec)->policy.grace);
        if (run->phase == PHASE_RUNNING)
            run_halt((LiveRun *)run, ROTA_STATUS_INTERRUPTED, "the daemon stopped");
    }
    jobs->coordinator->drain(jobs);
    rota_timer_start(&jobs->stop_timer, rota_time_add(grace, LAST_PATIENCE), 0);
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
    for (unsigned i = 0; i < jobs->listed->len; i++) {
        LiveJob *job = jobs->listed->pdata[i];

        timetable_set(job, job->next);
    }
    for (unsigned i = 0; i < runs->len; i++)
        run_hand_over(runs->pdata[i]);
    jobs->coordinator->drain(jobs);
}

void jobs_stop(Jobs *jobs, RotaDuration drain, StoppedFunc func, gpointer data)
{
    bool was_stopping = jobs->is_stopping;

    jobs->stopped = func;
    jobs->stopped_data = data;
    if (!was_stopping)
        begin_drain(jobs);
    if (!was_stopping || (!jobs->is_drained && drain < rota_timer_time_left(&jobs->stop_timer)))
        rota_timer_start(&jobs->stop_timer, drain, 0);
    jobs_wake(jobs);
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

static void do_nothing(Jobs *jobs G_GNUC_UNUSED)
{
}

static bool has_no_work(Jobs *jobs G_GNUC_UNUSED)
{
    return false;
}

static void show_unknown(const LiveJob *job, JobView *view, GArray *runs G_GNUC_UNUSED)
{
    view->state = &job->base.state;
    view->next = ROTA_NEVER;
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
    .show = show_unknown,
};

static void take_up(Jobs *jobs, Config *config)
{
    const Store *store = jobs->setup.store;

    jobs->coordinator = jobs->setup.cluster      ? jobs->setup.cluster
                        : store_is_unread(store) ? &standby_coordinator
                                                 : &local_coordinator;
    jobs->wall_offset = timetable_read_offset(jobs->setup.scheduler);
    jobs->coordinator->open(jobs);
    jobs_list_first(jobs, config);
    jobs->coordinator->start(jobs);
}

static void end_standby(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Jobs *jobs = data;
    g_autoptr(Config) config = config_ref(jobs->config);

    if (jobs->is_stopping)
        return;
    rota_log_about(ROTA_LOG_INFO, NULL, 0, "the jobs' state has been read, and they may start");
    jobs_free_listed(jobs);
    take_up(jobs, config);
}

Jobs *jobs_new(const JobsSetup *setup, Config *config)
{
    Jobs *jobs = g_new0(Jobs, 1);

    jobs->setup = *setup;
    jobs->runners = runners_new(setup->scheduler);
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
    jobs_free_listed(jobs);
    g_clear_pointer(&jobs->sweep, sweep_free);
    jobs->coordinator->close(jobs);
    runners_free(jobs->runners);
    g_free(jobs);
}
