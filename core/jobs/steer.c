/* Answers those who look at the jobs or steer them from outside. */

#include "base/error.h"
#include "base/log.h"
#include "jobs/job.h"
#include "jobs/rules/rules.h"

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
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(RunView));
    JobView view = {
        .spec = job->account.spec,
        .jitter = policy_jitter(job->account.spec, store_id(job->jobs->setup.store)),
        .removed = job->is_removed,
    };

    job->jobs->keeper->show(job, &view, runs);
    view.paused = view.state->paused;
    view.isolation =
        view.spec->isolation ? view.spec->isolation : crashes_isolation(view.state, view.spec);
    view.runs = (const RunView *)(const void *)runs->data;
    view.run_count = runs->len;
    func(&view, data);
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

void jobs_refresh(Jobs *jobs, RefreshedFunc func, gpointer data)
{
    if (jobs->keeper->refresh)
        jobs->keeper->refresh(jobs, func, data);
    else
        func(data);
}

const char *jobs_view_error(const Jobs *jobs)
{
    return jobs->keeper->view_error ? jobs->keeper->view_error(jobs) : NULL;
}

/* Jobs that were on standby when the daemon began to stop stay so, even if their state is read. */
static bool may_steer(const Jobs *jobs, Steer steer, GError **error)
{
    if (store_is_unread(jobs->setup.store))
        return rota_throw(error, ROTA_ERROR_FAILED, "%s", store_trouble(jobs->setup.store));
    if (!jobs->keeper->steer || (jobs->is_stopping && steer == STEER_TRIGGER))
        return rota_throw(error, ROTA_ERROR_FAILED,
                          "the daemon is stopping, and starts nothing new");
    return true;
}

void jobs_steer(Jobs *jobs, Steer steer, const char *name, SteeredFunc func, gpointer data)
{
    g_autoptr(GError) error = NULL;
    Job *job = find_job(jobs, name, steer == STEER_CANCEL, &error);

    if (!job || !may_steer(jobs, steer, &error)) {
        func(NULL, error, data);
        return;
    }
    if (steer == STEER_PAUSE || steer == STEER_RESUME)
        rota_log_about(ROTA_LOG_INFO, name, 0, "%s", steer == STEER_PAUSE ? "paused" : "resumed");
    jobs->keeper->steer(job, steer, func, data);
}
