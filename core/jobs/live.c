/* Has the coordinator do whatever is due, from one task, so that no two pieces of its work nest.
 *
 * Each job has one timer, on the uptime clock, for the wall time at which it is next due. Timers
 * and callbacks only record what there is to do, and wake the task. */

#include "jobs/live.h"

/* A drain that is shorter than this leaves its slots to the next daemon. */
#define LONG_DRAIN (5 * ROTA_SECOND)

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

LiveJob *jobs_find(Jobs *jobs, const char *name)
{
    LiveJob *job = g_hash_table_lookup(jobs->by_name, name);

    return job && !job->is_removed ? job : NULL;
}

GPtrArray *jobs_list_runs(Jobs *jobs)
{
    GPtrArray *runs = g_ptr_array_sized_new((unsigned)jobs->run_count);

    for (const GList *job = jobs->busy.head; job; job = job->next) {
        for (GList *link = ((LiveJob *)job->data)->base.runs.tail; link; link = link->prev)
            g_ptr_array_add(runs, link->data);
    }
    return runs;
}

/* The task */

/* Those that have left the file go once their runs have ended. */
static void free_removed(Jobs *jobs)
{
    for (unsigned i = jobs->removed->len; i-- > 0;) {
        LiveJob *job = jobs->removed->pdata[i];

        if (job->base.runs.length == 0) {
            g_ptr_array_remove_index_fast(jobs->removed, i);
            g_hash_table_remove(jobs->by_name, job->base.name);
        }
    }
}

void jobs_report_stopped(Jobs *jobs)
{
    StoppedFunc func = g_steal_pointer(&jobs->stopped);

    rota_timer_stop(&jobs->stop_timer);
    if (jobs_are_leaving(jobs))
        restart_release_runs(jobs);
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

static bool is_settled(Jobs *jobs)
{
    return (jobs->run_count == 0 || restart_leaves_all(jobs)) &&
           !watchers_are_stopping(jobs->watchers) &&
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
    free_removed(jobs);
    if (jobs->setup.page && !jobs->setup.page->holds_runs_of && !jobs->takeover.is_in_doubt)
        takeover_review(jobs);
    if (jobs->is_stopping && is_settled(jobs))
        jobs_report_stopped(jobs);
    restart_review(jobs);
    return rota_task_done();
}

void jobs_wake(Jobs *jobs)
{
    if (!jobs->worker)
        jobs->worker = rota_task_add(jobs->setup.scheduler, ROTA_PRIORITY_IMMEDIATE, work, jobs);
}

/* The timers */

static void on_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    LiveJob *job = data;

    if (!job->due_link.data) {
        job->due_link.data = job;
        g_queue_push_tail_link(&job->jobs->due, &job->due_link);
    }
    jobs_wake(job->jobs);
}

void timetable_init(LiveJob *job)
{
    rota_timer_init(&job->timer, job->jobs->setup.scheduler, on_timer, job);
    job->next = ROTA_NEVER;
}

/* During a long drain a slot gets a run, for the next daemon to start. Otherwise it would be
 * missed, however quickly that daemon came. No run is replaced for it, and they do not pile up. */
static RotaInstant next_during_drain(const LiveJob *job, RotaInstant next)
{
    const Policy *policy = &job->base.spec->policy;
    bool always_starts = policy->overlap == OVERLAP_REPLACE || policy->overlap == OVERLAP_ALLOW;

    if (!store_is_durable(job->jobs->setup.store) || policy->catch_up == CATCH_UP_ALL ||
        job->base.startup != ROTA_NEVER || (always_starts && job->base.runs.length > 0))
        return ROTA_NEVER;
    return MAX(next, job->jobs->stopping_since + LONG_DRAIN);
}

void timetable_set(LiveJob *job, RotaInstant next)
{
    Jobs *jobs = job->jobs;

    job->next = jobs->is_stopping ? next_during_drain(job, next) : next;
    if (job->next == ROTA_NEVER) {
        rota_timer_stop(&job->timer);
        return;
    }

    RotaInstant cached_now = rota_scheduler_now(jobs->setup.scheduler) + jobs->wall_offset;
    rota_timer_start(&job->timer, MAX(job->next - cached_now, 0), 0);
}

void timetable_clear(LiveJob *job)
{
    rota_timer_stop(&job->timer);
    if (job->due_link.data)
        g_queue_unlink(&job->jobs->due, &job->due_link);
}

/* The wall clock is read first, so time lost between the readings makes a run late, never early.
 * The best of three makes that a matter of nanoseconds. */
RotaDuration timetable_read_offset(RotaScheduler *scheduler)
{
    RotaDuration best = INT64_MIN;

    for (int i = 0; i < 3; i++) {
        RotaInstant wall = rota_scheduler_wall_time(scheduler);
        RotaDuration offset = wall - rota_scheduler_update_now(scheduler);

        best = MAX(best, offset);
    }
    return best;
}
