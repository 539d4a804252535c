/* Makes way for another daemon, and keeps to the schedules until the last moment. */

#include "jobs/live.h"
#include "lib/base/time.h"
#include "lib/plugin/run.h"

/* Whether the daemon has to stay for it. One that can resume is stopped only at the end, so that
 * its next attempt is the next daemon's. */
static bool holds_up(const LiveRun *run)
{
    bool can_wait = run->base.phase == PHASE_RUNNING && !record_about(&run->base.record) &&
                    job_of(run)->jobs->coordinator->can_resume(run);

    return run->execution && !run->is_supervised && !can_wait;
}

static unsigned count_runs(Jobs *jobs, bool (*test)(const LiveRun *run))
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);
    unsigned count = 0;

    for (unsigned i = 0; i < runs->len; i++)
        count += test(runs->pdata[i]);
    return count;
}

unsigned jobs_count_restart_waits(Jobs *jobs)
{
    return count_runs(jobs, holds_up);
}

/* The drain is over. A run that is still there after its grace never returns from its step. */
static void on_restart_timer(RotaTimer *timer, gpointer data)
{
    Jobs *jobs = data;
    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);
    RotaDuration grace = -1;

    for (unsigned i = 0; i < runs->len; i++) {
        LiveRun *run = runs->pdata[i];

        if (holds_up(run) && run->base.phase == PHASE_RUNNING) {
            grace = MAX(grace, run->base.spec->policy.grace);
            run_halt(run, ROTA_STATUS_INTERRUPTED, jobs_stop_reason(jobs));
        }
    }
    if (grace >= 0)
        rota_timer_start(timer, rota_time_add(grace, ROTA_CLEANUP_TIME), 0);
    else
        jobs_stop_now(jobs);
}

void restart_init(Jobs *jobs)
{
    rota_timer_init(&jobs->restart_timer, jobs->setup.scheduler, on_restart_timer, jobs);
}

void jobs_restart(Jobs *jobs, RotaDuration drain, StoppedFunc func, gpointer data)
{
    if (jobs->is_restarting)
        return;
    jobs->is_restarting = true;
    jobs->stopped = func;
    jobs->stopped_data = data;
    rota_timer_start(&jobs->restart_timer, drain, 0);
    jobs_wake(jobs);
}

void restart_review(Jobs *jobs)
{
    if (!jobs->is_restarting || jobs->is_stopping || count_runs(jobs, holds_up) > 0)
        return;
    rota_timer_stop(&jobs->restart_timer);
    jobs_stop_now(jobs);
}

bool restart_leaves(const LiveRun *run)
{
    return run->is_supervised && jobs_are_leaving(job_of(run)->jobs);
}

static bool is_ready_to_leave(const LiveRun *run)
{
    return run->execution && run->held;
}

bool restart_leaves_all(Jobs *jobs)
{
    return jobs_are_leaving(jobs) && count_runs(jobs, is_ready_to_leave) == jobs->run_count;
}

/* The supervisor keeps an end that the store has been too slow for, and the next daemon sends it.
 */
static bool has_unrecorded_end(const LiveRun *run)
{
    return run->held && run->base.phase == PHASE_CLAIMING;
}

void restart_release_runs(Jobs *jobs)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);

    runners_leave(jobs->runners);
    for (unsigned i = 0; i < runs->len; i++) {
        LiveRun *run = runs->pdata[i];

        if (is_ready_to_leave(run) || has_unrecorded_end(run)) {
            run->execution = NULL;
            jobs->coordinator->release(run);
        }
    }
}

bool jobs_are_restarting(const Jobs *jobs)
{
    return jobs->is_restarting;
}

bool jobs_are_leaving(const Jobs *jobs)
{
    return jobs->is_restarting && jobs->is_stopping;
}
