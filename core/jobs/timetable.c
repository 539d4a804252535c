/* Gives each job one timer, on the uptime clock, for the wall time at which it is next due. */

#include "jobs/live.h"
#include "rules/slots.h"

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

/* Such a slot gets a run, for the next daemon to start. Otherwise it would be missed if the drain
 * went on for a minute more, however quickly that daemon came. */
static bool fires_during_drain(const LiveJob *job, RotaInstant next)
{
    const Job *base = &job->base;
    const Policy *policy = &base->spec->policy;

    if (policy->overlap == OVERLAP_REPLACE && base->runs.length > 0)
        return false;
    return store_is_durable(job->jobs->setup.store) && policy->catch_up == CATCH_UP_NONE &&
           base->startup == ROTA_NEVER && slots_are_rare(&base->spec->when, next);
}

void timetable_set(LiveJob *job, RotaInstant next)
{
    Jobs *jobs = job->jobs;

    bool is_left = jobs->is_stopping && next != ROTA_NEVER && !fires_during_drain(job, next);

    job->next = is_left ? ROTA_NEVER : next;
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
