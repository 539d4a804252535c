/* Keeps the set of live jobs in step with the file. */

#include "config/spec.h"
#include "jobs/live.h"

typedef struct {
    GStrvBuilder *added, *changed, *removed;
} ChangeList;

static LiveJob *job_new(Jobs *jobs, const char *name)
{
    LiveJob *job = g_malloc0(jobs->coordinator->job_size);

    job_init(&job->base, NULL, name);
    job->jobs = jobs;
    timetable_init(job);
    g_hash_table_insert(jobs->by_name, job->base.name, job);
    return job;
}

static void job_free(gpointer data)
{
    LiveJob *job = data;

    if (job->jobs->coordinator->forget)
        job->jobs->coordinator->forget(job);
    timetable_clear(job);
    g_clear_pointer(&job->memory, job_memory_free);
    job_clear(&job->base);
    config_unref(job->config);
    g_free(job);
}

LiveJob *jobs_find(Jobs *jobs, const char *name)
{
    LiveJob *job = g_hash_table_lookup(jobs->by_name, name);

    return job && !job->is_removed ? job : NULL;
}

static void set_spec(LiveJob *job, const JobSpec *spec)
{
    g_autoptr(Config) previous = job->config;

    job->config = config_ref(job->jobs->config);
    job->base.spec = spec;
}

static void remove_job(LiveJob *job)
{
    job->is_removed = true;
    timetable_set(job, ROTA_NEVER);
    g_ptr_array_add(job->jobs->removed, job);
    if (job->jobs->coordinator->retire)
        job->jobs->coordinator->retire(job);
}

static void list_job(Jobs *jobs, const JobSpec *spec, const ChangeList *changes)
{
    LiveJob *job = g_hash_table_lookup(jobs->by_name, spec->name);
    bool is_new = !job || job->is_removed;
    bool differs = is_new || !job_spec_equal(job->base.spec, spec);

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
    if (jobs->coordinator->adopt)
        jobs->coordinator->adopt(job, differs);
}

/* `changes` is NULL for the daemon's first file. */
static void apply(Jobs *jobs, Config *config, const ChangeList *changes)
{
    g_autoptr(GPtrArray) before = g_steal_pointer(&jobs->listed);
    g_autoptr(Config) old_config = g_steal_pointer(&jobs->config);

    jobs->config = config_ref(config);
    jobs->listed = g_ptr_array_sized_new((unsigned)config->job_count);
    runners_learn_secrets(jobs->runners, config);
    jobs->coordinator->configure(jobs);

    for (unsigned i = 0; changes && i < before->len; i++) {
        LiveJob *job = before->pdata[i];

        if (!config_find_job(config, job->base.name, NULL)) {
            g_strv_builder_add(changes->removed, job->base.name);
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

void jobs_free_removed(Jobs *jobs)
{
    for (unsigned i = jobs->removed->len; i-- > 0;) {
        LiveJob *job = jobs->removed->pdata[i];

        if (job->base.runs.length == 0) {
            g_ptr_array_remove_index_fast(jobs->removed, i);
            g_hash_table_remove(jobs->by_name, job->base.name);
        }
    }
}

void jobs_list_first(Jobs *jobs, Config *config)
{
    jobs->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, job_free);
    jobs->removed = g_ptr_array_new();
    apply(jobs, config, NULL);
}

void jobs_free_listed(Jobs *jobs)
{
    g_hash_table_unref(jobs->by_name);
    g_clear_pointer(&jobs->listed, g_ptr_array_unref);
    g_ptr_array_unref(jobs->removed);
    g_clear_pointer(&jobs->config, config_unref);
}
