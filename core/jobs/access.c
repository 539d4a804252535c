/* Passes what the operator asks about a job, or of it, to the coordinator. */

#include "jobs/live.h"
#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "rules/rules.h"

/* A removed job can still be seen and cancelled, while it finishes its runs. */
static LiveJob *find_job(Jobs *jobs, const char *name, bool even_removed, GError **error)
{
    LiveJob *job = even_removed ? g_hash_table_lookup(jobs->by_name, name) : jobs_find(jobs, name);

    if (!job)
        config_find_job(jobs->config, name, error);
    return job;
}

static void show(const LiveJob *job, JobViewFunc func, gpointer data)
{
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(RunView));
    JobView view = {
        .spec = job->base.spec,
        .jitter = policy_jitter(job->base.spec, store_id(job->jobs->setup.store)),
        .removed = job->is_removed,
        .state = &job->base.state,
        .chain = job->base.chain,
        .checkpoint = &job->base.checkpoint,
        .next = job->next,
    };

    if (job->jobs->coordinator->show)
        job->jobs->coordinator->show(job, &view, runs);
    watchers_show(job->jobs->watchers, &view);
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
    LiveJob *job = find_job(jobs, name, true, error);

    if (job)
        show(job, func, data);
    return job != NULL;
}

void jobs_refresh(Jobs *jobs, RefreshedFunc func, gpointer data)
{
    if (jobs->coordinator->refresh)
        jobs->coordinator->refresh(jobs, func, data);
    else
        func(data);
}

const char *jobs_view_error(const Jobs *jobs)
{
    return jobs->coordinator->view_error ? jobs->coordinator->view_error(jobs) : NULL;
}

/* Jobs that were on standby when the daemon began to stop stay so, even if their state is read. */
static bool may_act(const Jobs *jobs, Action action, GError **error)
{
    if (store_is_unread(jobs->setup.store))
        return rota_throw(error, ROTA_ERROR_FAILED, "%s", store_trouble(jobs->setup.store));
    if (!jobs->coordinator->act ||
        (jobs->is_stopping && (action == ACTION_TRIGGER || action == ACTION_BACKFILL)))
        return rota_throw(error, ROTA_ERROR_FAILED,
                          "the daemon is stopping, and starts nothing new");
    return true;
}

static void log_pause(const char *job, const ActionRequest *asked)
{
    g_autoptr(GString) words = g_string_new(asked->action == ACTION_PAUSE ? "paused" : "resumed");
    const char *by = values_get(asked->values, VALUE_BY);

    if (by)
        g_string_append_printf(words, " by %s", by);
    if (asked->period)
        g_string_append_printf(words, " for %s", rota_duration_format(asked->period).text);
    if (asked->reason)
        g_string_append_printf(words, ": %s", asked->reason);
    rota_log_about(ROTA_LOG_INFO, job, 0, "%s", words->str);
}

void jobs_act(Jobs *jobs, const ActionRequest *asked, const char *name, ActionFunc func,
              gpointer data)
{
    Action action = asked->action;
    g_autoptr(GError) error = NULL;
    LiveJob *job = find_job(jobs, name, action == ACTION_CANCEL, &error);

    if (!job || !may_act(jobs, action, &error) || (asked->key && !key_check(asked->key, &error))) {
        func(NULL, error, data);
        return;
    }
    if (action == ACTION_PAUSE || action == ACTION_RESUME)
        log_pause(name, asked);
    jobs->coordinator->act(job, asked, func, data);
}
