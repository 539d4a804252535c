/* Puts a file in force.
 *
 * What it changes, it changes in one step. A job that is the same as before goes on with its former
 * spec for a moment, since a large file has too many to hand the new one in a slice. */

#include "config/spec.h"
#include "jobs/live.h"
#include "runners/mask.h"

/* So many of those get their new spec within that step. */
enum { MOVED_AT_ONCE = 1000 };

#define NO_JOB SIZE_MAX

struct ReloadPlan {
    size_t *former;     /* for each job, its index in the file before; or NO_JOB */
    GPtrArray *urgent;  /* of JobSpec: those that cannot do with their former spec */
    GPtrArray *removed; /* of JobSpec, in the file before */
    GPtrArray *secrets;
};

typedef struct {
    GStrvBuilder *added, *changed, *removed;
} ChangeList;

/* The plan */

static bool depends_on_others(const JobSpec *job)
{
    return job->followers.count || job->when.after.count || job->is_handler || job->when.former;
}

static bool can_wait(const JobSpec *before, const JobSpec *after)
{
    return !depends_on_others(before) && !depends_on_others(after) &&
           g_strcmp0(before->isolation, after->isolation) == 0 && job_spec_equal(before, after);
}

ReloadPlan *reload_plan_new(const Config *before, const Config *after)
{
    ReloadPlan plan = { g_new(size_t, after->job_count), g_ptr_array_new(), g_ptr_array_new(),
                        secrets_list_shared(after) };

    for (const JobSpec *job = after->jobs; job < after->jobs + after->job_count; job++) {
        const JobSpec *former = before ? config_find_job(before, job->name, NULL) : NULL;

        plan.former[job->index] = former ? former->index : NO_JOB;
        if (!former || !can_wait(former, job))
            g_ptr_array_add(plan.urgent, (gpointer)job);
    }
    for (size_t i = 0; before && i < before->job_count; i++) {
        if (!config_find_job(after, before->jobs[i].name, NULL))
            g_ptr_array_add(plan.removed, (gpointer)&before->jobs[i]);
    }
    return g_memdup2(&plan, sizeof plan);
}

void reload_plan_free(ReloadPlan *plan)
{
    g_free(plan->former);
    g_ptr_array_unref(plan->urgent);
    g_ptr_array_unref(plan->removed);
    g_ptr_array_unref(plan->secrets);
    g_free(plan);
}

/* Jobs that are as they were */

static void set_spec(LiveJob *job, const JobSpec *spec)
{
    g_autoptr(Config) previous = job->config;

    job->config = config_ref(job->jobs->config);
    job->base.spec = spec;
}

/* False if none is left. */
static bool move_next(Jobs *jobs)
{
    if (jobs->reload.moved == jobs->listed->len)
        return false;

    size_t index = jobs->reload.moved++;
    LiveJob *job = jobs->listed->pdata[index];
    if (job->config == jobs->config)
        return true;
    set_spec(job, &jobs->config->jobs[index]);
    if (jobs->coordinator->adopt)
        jobs->coordinator->adopt(job, false);
    return true;
}

static void release_files(gpointer files)
{
    g_ptr_array_set_size(files, 0);
}

/* Even freeing so large a file takes longer than a slice. */
static RotaNext move_some(RotaScheduler *scheduler, gpointer data)
{
    static const RotaWorkKind releasing = { release_files,
                                            .free = (GDestroyNotify)g_ptr_array_unref };
    Jobs *jobs = data;
    Reload *reload = &jobs->reload;

    while (move_next(jobs)) {
        if (rota_task_should_yield(scheduler))
            return rota_task_continue(move_some);
    }
    reload->task = 0;
    if (!reload->releaser)
        reload->releaser = rota_work_queue_new(scheduler, "rota-free");
    rota_work_submit(reload->releaser, &releasing, g_steal_pointer(&reload->former_files));
    return rota_task_done();
}

static void move_all(Jobs *jobs, Config *former)
{
    Reload *reload = &jobs->reload;

    for (reload->moved = 0; reload->moved < MOVED_AT_ONCE;) {
        if (!move_next(jobs))
            return;
    }
    if (!reload->task) {
        reload->former_files = g_ptr_array_new_with_free_func((GDestroyNotify)config_unref);
        reload->task =
            rota_task_add_full(jobs->setup.scheduler, ROTA_PRIORITY_NORMAL, 0, ROTA_TIMEOUT_DEFAULT,
                               ROTA_TASK_FAIR, move_some, jobs, NULL);
    }
    g_ptr_array_add(reload->former_files, config_ref(former));
}

void reload_clear(Jobs *jobs)
{
    Reload *reload = &jobs->reload;

    rota_task_cancel(jobs->setup.scheduler, reload->task);
    if (reload->releaser)
        rota_work_queue_free(reload->releaser, ROTA_WORK_FINISH_ALL);
    g_clear_pointer(&reload->former_files, g_ptr_array_unref);
    *reload = (Reload){ 0 };
}

/* The step */

static void remove_job(LiveJob *job)
{
    job->is_removed = true;
    timetable_set(job, ROTA_NEVER);
    g_ptr_array_add(job->jobs->removed, job);
    watchers_review(job->jobs->watchers, job->base.spec);
    if (job->jobs->coordinator->retire)
        job->jobs->coordinator->retire(job);
}

static void list_job(Jobs *jobs, const JobSpec *spec, const ChangeList *changes)
{
    LiveJob *job = g_hash_table_lookup(jobs->by_name, spec->name);
    bool is_new = !job || job->is_removed;
    bool differs = is_new || !job_spec_equal(job->base.spec, spec);

    if (!job)
        job = live_job_new(jobs, spec->name);
    else if (is_new)
        g_ptr_array_remove(jobs->removed, job);
    job->is_removed = false;
    jobs->listed->pdata[spec->index] = job;
    set_spec(job, spec);

    if (differs) {
        g_clear_pointer(&job->cache, job_cache_free);
        watchers_review(jobs->watchers, spec);
    }
    if (differs && changes)
        g_strv_builder_add(is_new ? changes->added : changes->changed, spec->name);
    if (jobs->coordinator->adopt)
        jobs->coordinator->adopt(job, differs);
}

/* `changes` is NULL for the daemon's first file. */
static void apply(Jobs *jobs, Config *config, const ReloadPlan *plan, const ChangeList *changes)
{
    g_autoptr(GPtrArray) before = g_steal_pointer(&jobs->listed);
    g_autoptr(Config) old_config = g_steal_pointer(&jobs->config);

    jobs->config = config_ref(config);
    jobs->listed = g_ptr_array_sized_new((unsigned)config->job_count);
    for (const size_t *former = plan->former; former < plan->former + config->job_count; former++)
        g_ptr_array_add(jobs->listed, *former == NO_JOB ? NULL : before->pdata[*former]);
    runners_add_secrets(jobs->runners, plan->secrets);
    if (jobs->setup.page)
        jobs->setup.page->drain = config->drain;
    jobs->coordinator->configure(jobs);

    for (unsigned i = 0; changes && i < plan->removed->len; i++) {
        const JobSpec *spec = plan->removed->pdata[i];

        g_strv_builder_add(changes->removed, spec->name);
        remove_job(before->pdata[spec->index]);
    }
    for (unsigned i = 0; i < plan->urgent->len; i++)
        list_job(jobs, plan->urgent->pdata[i], changes);
    if (old_config)
        move_all(jobs, old_config);
    takeover_review(jobs);
    jobs_wake(jobs);
}

void reload_list_first(Jobs *jobs, Config *config)
{
    g_autoptr(ReloadPlan) plan = reload_plan_new(NULL, config);

    apply(jobs, config, plan, NULL);
}

JobChanges *jobs_apply(Jobs *jobs, Config *config, const ReloadPlan *plan)
{
    g_autoptr(ReloadPlan) own = plan ? NULL : reload_plan_new(jobs->config, config);
    g_autoptr(GStrvBuilder) added = g_strv_builder_new();
    g_autoptr(GStrvBuilder) changed = g_strv_builder_new();
    g_autoptr(GStrvBuilder) removed = g_strv_builder_new();
    JobChanges *changes = g_new(JobChanges, 1);

    apply(jobs, config, plan ? plan : own, &(ChangeList){ added, changed, removed });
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
