/* Answers those who look at the jobs or steer them from outside. */

#include "base/error.h"
#include "base/log.h"
#include "base/time.h"
#include "jobs/job.h"

/* A removed job can still be seen and cancelled, while it finishes its runs. */
static Job *find_job(Jobs *jobs, const char *name, bool even_removed, GError **error)
{
    Job *job = even_removed ? g_hash_table_lookup(jobs->by_name, name) : roster_find(jobs, name);

    if (!job)
        config_find_job(jobs->config, name, error);
    return job;
}

static void show(const Job *job, JobViewFunc func, gpointer data)
{
    g_autoptr(GArray) runs = g_array_sized_new(FALSE, FALSE, sizeof(RunView), job->runs.length);

    for (const GList *link = job->runs.head; link; link = link->next) {
        const Run *run = link->data;
        RotaInstant not_before = rota_time_add(run->not_before, job->jobs->wall_offset);
        RunView view = { run, &run->record, run->phase, not_before, run->done, run->total };

        g_array_append_val(runs, view);
    }

    JobView view = {
        .spec = job->spec,
        .state = &job->state,
        .jitter = job->jitter,
        .paused = job->state.paused,
        .removed = job->state.retired,
        .next = job->next,
        .last = job->last,
        .runs = (const RunView *)(const void *)runs->data,
        .run_count = runs->len,
    };
    func(&view, data);
}

Runners *jobs_runners(const Jobs *jobs)
{
    return jobs->runners;
}

void jobs_view_all(Jobs *jobs, JobViewFunc func, gpointer data)
{
    for (unsigned i = 0; i < jobs->listed->len; i++)
        show(jobs->listed->pdata[i], func, data);
    jobs_view_removed(jobs, func, data);
}

void jobs_view_removed(Jobs *jobs, JobViewFunc func, gpointer data)
{
    for (unsigned i = 0; i < jobs->removed->len; i++)
        show(jobs->removed->pdata[i], func, data);
}

bool jobs_view(Jobs *jobs, const char *name, JobViewFunc func, gpointer data, GError **error)
{
    Job *job = find_job(jobs, name, true, error);

    if (job)
        show(job, func, data);
    return job != NULL;
}

void jobs_refresh(Jobs *jobs G_GNUC_UNUSED, RefreshedFunc func, gpointer data)
{
    func(data);
}

bool jobs_are_clustered(const Jobs *jobs G_GNUC_UNUSED)
{
    return false;
}

struct Follower {
    Jobs *jobs;
    char *name;
    RotaListener listener;
    gpointer data;
};

static void pass_on(const RotaEvent *event, gpointer data)
{
    Follower *follower = data;

    if (g_str_equal(event->run->job, follower->name))
        follower->listener(event, follower->data);
}

Follower *jobs_follow(Jobs *jobs, const char *name, RotaListener listener, gpointer data)
{
    Follower *follower = g_new(Follower, 1);

    *follower = (Follower){ jobs, g_strdup(name), listener, data };
    rota_events_listen(jobs->setup.events, pass_on, follower);
    return follower;
}

void jobs_unfollow(Follower *follower)
{
    rota_events_unlisten(follower->jobs->setup.events, pass_on, follower);
    g_free(follower->name);
    g_free(follower);
}

static Steered trigger(Job *job)
{
    static const TriggerOutcome outcomes[] = {
        [ADMIT_START] = TRIGGER_STARTS,
        [ADMIT_WAIT] = TRIGGER_QUEUED,
        [ADMIT_STOP_OTHERS] = TRIGGER_REPLACES,
        [ADMIT_SKIP] = TRIGGER_SKIPPED,
    };
    RotaRecord record = job_new_record(job, ROTA_CAUSE_TRIGGER, jobs_now(job->jobs));

    return (Steered){ .outcome = outcomes[job_request(job, &record)], .run = record.id };
}

static Steered cancel(Job *job)
{
    Steered result = { .cancelled = job->runs.length };

    job_cancel_runs(job, "cancelled on request", NULL);
    return result;
}

static Steered set_paused(Job *job, bool paused)
{
    if (job->state.paused == paused)
        return (Steered){ .changed = false };

    rota_log_about(ROTA_LOG_INFO, job->name, 0, "%s", paused ? "paused" : "resumed");
    job->state.paused = paused;
    if (!paused)
        timetable_skip_to_now(job, "the job was paused");
    job_save(job);
    timetable_arm(job);
    return (Steered){ .changed = true };
}

void jobs_steer(Jobs *jobs, Steer steer, const char *name, SteeredFunc func, gpointer data)
{
    g_autoptr(GError) error = NULL;
    Job *job = find_job(jobs, name, steer == STEER_CANCEL, &error);

    if (job && steer == STEER_TRIGGER && jobs->is_stopping)
        rota_error_set(&error, ROTA_ERROR_FAILED, "the daemon is stopping, and starts nothing new");
    if (error) {
        func(NULL, error, data);
        return;
    }

    Steered result = steer == STEER_TRIGGER  ? trigger(job)
                     : steer == STEER_CANCEL ? cancel(job)
                                             : set_paused(job, steer == STEER_PAUSE);
    func(&result, NULL, data);
}
