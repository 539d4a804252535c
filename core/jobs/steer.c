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
        .paused = job->state.paused,
        .removed = job->state.retired,
        .next = job->next,
        .last = job->last,
        .runs = (const RunView *)(const void *)runs->data,
        .run_count = runs->len,
    };
    func(&view, data);
}

void jobs_view_all(Jobs *jobs, JobViewFunc func, gpointer data)
{
    for (unsigned i = 0; i < jobs->listed->len; i++)
        show(jobs->listed->pdata[i], func, data);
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

bool jobs_trigger(Jobs *jobs, const char *name, TriggerOutcome *outcome, int64_t *run,
                  GError **error)
{
    static const TriggerOutcome outcomes[] = {
        [ADMIT_START] = TRIGGER_STARTS,
        [ADMIT_WAIT] = TRIGGER_QUEUED,
        [ADMIT_STOP_OTHERS] = TRIGGER_REPLACES,
        [ADMIT_SKIP] = TRIGGER_SKIPPED,
    };
    Job *job = find_job(jobs, name, false, error);

    if (!job)
        return false;
    if (jobs->is_stopping)
        return rota_throw(error, ROTA_ERROR_FAILED,
                          "the daemon is stopping, and starts nothing new");

    RotaRecord record = job_new_record(job, ROTA_CAUSE_TRIGGER, jobs_now(jobs));
    *outcome = outcomes[job_request(job, &record)];
    *run = record.id;
    return true;
}

bool jobs_cancel(Jobs *jobs, const char *name, unsigned *count, GError **error)
{
    Job *job = find_job(jobs, name, true, error);

    if (!job)
        return false;
    *count = job->runs.length;
    job_cancel_runs(job, "cancelled on request", NULL);
    return true;
}

bool jobs_set_paused(Jobs *jobs, const char *name, bool paused, bool *changed, GError **error)
{
    Job *job = find_job(jobs, name, false, error);

    if (!job)
        return false;
    *changed = job->state.paused != paused;
    if (!*changed)
        return true;

    rota_log_about(ROTA_LOG_INFO, job->name, 0, "%s", paused ? "paused" : "resumed");
    job->state.paused = paused;
    if (!paused)
        timetable_skip_to_now(job, "the job was paused");
    job_save(job);
    timetable_arm(job);
    return true;
}
