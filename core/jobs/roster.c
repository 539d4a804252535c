/* Keeps the set of live jobs in step with the file. */

#include "config/spec.h"
#include "jobs/job.h"

typedef struct {
    GStrvBuilder *added, *changed, *removed;
} ChangeList;

static Job *job_new(Jobs *jobs, const char *name)
{
    Job *job = g_malloc0(jobs->keeper->job_size);

    account_init(&job->account, NULL, name);
    job->jobs = jobs;
    timetable_init(job);
    g_hash_table_insert(jobs->by_name, job->account.name, job);
    return job;
}

static void job_free(gpointer data)
{
    Job *job = data;

    if (job->jobs->keeper->forget)
        job->jobs->keeper->forget(job);
    timetable_clear(job);
    g_clear_pointer(&job->memory, job_memory_free);
    account_clear(&job->account);
    config_unref(job->config);
    g_free(job);
}

Job *roster_find(Jobs *jobs, const char *name)
{
    Job *job = g_hash_table_lookup(jobs->by_name, name);

    return job && !job->is_removed ? job : NULL;
}

static void set_spec(Job *job, const JobSpec *spec)
{
    g_autoptr(Config) previous = job->config;

    job->config = config_ref(job->jobs->config);
    job->account.spec = spec;
}

static void remove_job(Job *job)
{
    job->is_removed = true;
    timetable_set(job, ROTA_NEVER);
    g_ptr_array_add(job->jobs->removed, job);
    if (job->jobs->keeper->retire)
        job->jobs->keeper->retire(job);
}

static void list_job(Jobs *jobs, const JobSpec *spec, const ChangeList *changes)
{
    Job *job = g_hash_table_lookup(jobs->by_name, spec->name);
    bool is_new = !job || job->is_removed;
    bool differs = is_new || !job_spec_equal(job->account.spec, spec);

    if (!job)
        job = job_new(jobs, spec->name);
    else if (is_new)
        g_ptr_array_remove(jobs->removed, job);
    job->is_removed = false;
    g_ptr_array_add(jobs->listed, job);
    set_spec(job, spec);

    if (differs)
        g_clear_pointer(&job->memory, job_memory_free);
    if (differs && changes)
        g_strv_builder_add(is_new ? changes->added : changes->changed, spec->name);
    if (jobs->keeper->adopt)
        jobs->keeper->adopt(job, differs);
}

/* `changes` is NULL for the daemon's first file. */
static void apply(Jobs *jobs, Config *config, const ChangeList *changes)
{
    g_autoptr(GPtrArray) before = g_steal_pointer(&jobs->listed);
    g_autoptr(Config) old_config = g_steal_pointer(&jobs->config);

    jobs->config = config_ref(config);
    jobs->listed = g_ptr_array_sized_new((unsigned)config->job_count);
    runners_learn_secrets(jobs->runners, config);
    jobs->keeper->configure(jobs);

    for (unsigned i = 0; changes && i < before->len; i++) {
        Job *job = before->pdata[i];

        if (!config_find_job(config, job->account.name, NULL)) {
            g_strv_builder_add(changes->removed, job->account.name);
            remove_job(job);
        }
    }
    for (size_t i = 0; i < config->job_count; i++)
        list_job(jobs, &config->jobs[i], changes);
    jobs_wake(jobs);
}

JobChanges *jobs_apply(Jobs *jobs, Config *config)
{
    g_autoptr(GStrvBuilder) added = g_strv_builder_new();
    g_autoptr(GStrvBuilder) changed = g_strv_builder_new();
    g_autoptr(GStrvBuilder) removed = g_strv_builder_new();
    JobChanges *changes = g_new(JobChanges, 1);

    apply(jobs, config, &(ChangeList){ added, changed, removed });
    changes->added = g_strv_builder_end(added);
    changes->changed = g_strv_builder_end(changed);
    changes->removed = g_strv_builder_end(removed);
    return changes;
}

void job_changes_free(JobChanges *changes)
{
    g_strfreev(changes->added);
    g_strfreev(changes->changed);
    g_strfreev(changes->removed);
    g_free(changes);
}

void roster_tidy(Jobs *jobs)
{
    for (unsigned i = jobs->removed->len; i-- > 0;) {
        Job *job = jobs->removed->pdata[i];

        if (job->account.runs.length == 0) {
            g_ptr_array_remove_index_fast(jobs->removed, i);
            g_hash_table_remove(jobs->by_name, job->account.name);
        }
    }
}

void roster_init(Jobs *jobs, Config *config)
{
    jobs->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, job_free);
    jobs->removed = g_ptr_array_new();
    apply(jobs, config, NULL);
}

void roster_clear(Jobs *jobs)
{
    g_hash_table_unref(jobs->by_name);
    g_clear_pointer(&jobs->listed, g_ptr_array_unref);
    g_ptr_array_unref(jobs->removed);
    g_clear_pointer(&jobs->config, config_unref);
}
