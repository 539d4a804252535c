/* Keeps the set of live jobs in step with the file. */

#include "config/spec.h"
#include "jobs/job.h"

/* What a job that is not in the file gets back if it returns. */
typedef struct {
    JobState state;
    Checkpoint checkpoint;
    RotaRecord *last;
} Dormant;

typedef struct {
    GStrvBuilder *added, *changed, *removed;
} ChangeList;

static void free_dormant(gpointer data)
{
    Dormant *dormant = data;

    g_clear_pointer(&dormant->checkpoint.bytes, g_bytes_unref);
    rota_record_free(dormant->last);
    g_free(dormant);
}

/* Takes the checkpoint's bytes and `last`. */
static void keep_dormant(Jobs *jobs, const char *name, const JobState *state,
                         Checkpoint *checkpoint, RotaRecord *last)
{
    Dormant *dormant = g_new(Dormant, 1);

    *dormant = (Dormant){ *state, *checkpoint, last };
    checkpoint->bytes = NULL;
    g_hash_table_insert(jobs->dormant, g_strdup(name), dormant);
}

static Job *job_new(Jobs *jobs, const char *name)
{
    Dormant *dormant = g_hash_table_lookup(jobs->dormant, name);
    Job *job = g_new0(Job, 1);

    job->jobs = jobs;
    job->name = g_strdup(name);
    job->state.retired = true; /* and so without a past, until it is adopted */
    if (dormant) {
        job->state = dormant->state;
        job->checkpoint = dormant->checkpoint;
        job->last = g_steal_pointer(&dormant->last);
        dormant->checkpoint.bytes = NULL;
        g_hash_table_remove(jobs->dormant, name);
    }
    timetable_init(job);
    g_hash_table_insert(jobs->by_name, job->name, job);
    return job;
}

static void job_free(gpointer data)
{
    Job *job = data;

    rota_timer_stop(&job->timer);
    if (job->due_link.data)
        g_queue_unlink(&job->jobs->due, &job->due_link);
    g_clear_pointer(&job->memory, job_memory_free);
    g_clear_pointer(&job->followers, g_ptr_array_unref);
    g_clear_pointer(&job->checkpoint.bytes, g_bytes_unref);
    rota_record_free(job->last);
    rota_record_free(job->skipped);
    config_unref(job->config);
    g_free(job->name);
    g_free(job);
}

void job_save(Job *job)
{
    store_save_state(job->jobs->setup.store, job->name, &job->state);
}

Job *roster_find(Jobs *jobs, const char *name)
{
    Job *job = g_hash_table_lookup(jobs->by_name, name);

    return job && !job->state.retired ? job : NULL;
}

static void set_spec(Job *job, const JobSpec *spec)
{
    Config *previous = job->config;

    job->config = config_ref(job->jobs->config);
    job->spec = spec;
    g_clear_pointer(&previous, config_unref);
}

/* Makes a new or changed job live by its spec. Runs that have started go on under the old one. */
static void adopt(Job *job, bool at_startup)
{
    Jobs *jobs = job->jobs;

    if (job->state.retired)
        job->state.started = jobs_new_stamp(jobs);
    if (timetable_adopt(job, at_startup))
        job_save(job);
    checkpoint_review(job);
    g_clear_pointer(&job->memory, job_memory_free);

    /* Its pool or its priority may be another now. */
    for (GList *link = job->runs.head; link; link = link->next) {
        Run *run = link->data;

        if (run->phase == PHASE_WAITING) {
            gate_leave(jobs->gate, &run->ticket);
            run_proceed(run);
        }
    }
}

static bool has_not_started(const Run *run)
{
    return run->record.started == ROTA_NEVER;
}

static void retire(Job *job)
{
    job->state.retired = true;
    job_save(job);
    timetable_arm(job);
    job_cancel_runs(job, "the job was removed", has_not_started);
    g_ptr_array_add(job->jobs->removed, job);
}

static void link_followers(Jobs *jobs)
{
    for (unsigned i = 0; i < jobs->listed->len; i++) {
        Job *follower = jobs->listed->pdata[i];
        const JobList *after = &follower->spec->when.after;

        for (size_t j = 0; j < after->count; j++) {
            Job *leader = jobs->listed->pdata[after->items[j]->index];

            if (!leader->followers)
                leader->followers = g_ptr_array_new();
            g_ptr_array_add(leader->followers, follower);
        }
    }
}

static void list_job(Jobs *jobs, const JobSpec *spec, const ChangeList *changes)
{
    Job *job = g_hash_table_lookup(jobs->by_name, spec->name);
    bool is_new = !job || job->state.retired;
    bool differs = is_new || !job_spec_equal(job->spec, spec);

    if (!job)
        job = job_new(jobs, spec->name);
    else if (is_new)
        g_ptr_array_remove(jobs->removed, job);
    g_ptr_array_add(jobs->listed, job);
    set_spec(job, spec);

    if (differs)
        adopt(job, changes == NULL);
    else
        timetable_arm(job); /* its zone may have been read anew */
    if (differs && changes)
        g_strv_builder_add(is_new ? changes->added : changes->changed, job->name);
}

/* `changes` is NULL for the daemon's first file. */
static void apply(Jobs *jobs, Config *config, const ChangeList *changes)
{
    g_autoptr(GPtrArray) before = g_steal_pointer(&jobs->listed);
    g_autoptr(Config) old_config = g_steal_pointer(&jobs->config);

    jobs->config = config_ref(config);
    jobs->listed = g_ptr_array_sized_new((unsigned)config->job_count);
    gate_configure(jobs->gate, config,
                   config->max_running ? config->max_running : jobs->setup.max_running);
    store_set_limits(jobs->setup.store, &config->history);

    for (unsigned i = 0; changes && i < before->len; i++) {
        Job *job = before->pdata[i];

        g_clear_pointer(&job->followers, g_ptr_array_unref);
        if (!config_find_job(config, job->name, NULL)) {
            g_strv_builder_add(changes->removed, job->name);
            retire(job);
        }
    }
    for (size_t i = 0; i < config->job_count; i++)
        list_job(jobs, &config->jobs[i], changes);
    link_followers(jobs);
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

/* Nothing else of a job that has left is of use, and names may come and go without end. */
static bool is_worth_keeping(const JobState *state, const Checkpoint *checkpoint)
{
    return state->paused || checkpoint->bytes;
}

void roster_tidy(Jobs *jobs)
{
    for (unsigned i = jobs->removed->len; i-- > 0;) {
        Job *job = jobs->removed->pdata[i];

        if (job->runs.length > 0)
            continue;
        if (is_worth_keeping(&job->state, &job->checkpoint))
            keep_dormant(jobs, job->name, &job->state, &job->checkpoint, NULL);
        g_ptr_array_remove_index_fast(jobs->removed, i);
        g_hash_table_remove(jobs->by_name, job->name);
    }
}

/* For a stored job that the daemon's first file does not have. True if it can be forgotten. */
static gboolean retire_dormant(gpointer name, gpointer data, gpointer store)
{
    Dormant *dormant = data;

    if (!dormant->state.retired) {
        dormant->state.retired = true;
        store_save_state(store, name, &dormant->state);
    }
    return !is_worth_keeping(&dormant->state, &dormant->checkpoint);
}

void roster_init(Jobs *jobs, Config *config, GPtrArray *saved)
{
    jobs->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, job_free);
    jobs->dormant = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_dormant);
    jobs->removed = g_ptr_array_new();

    for (unsigned i = 0; i < saved->len; i++) {
        SavedJob *job = saved->pdata[i];

        jobs->stamp = MAX(jobs->stamp, MAX(job->state.started, job->state.succeeded));
        keep_dormant(jobs, job->name, &job->state, &job->checkpoint, g_steal_pointer(&job->last));
    }
    apply(jobs, config, NULL);
    g_hash_table_foreach_remove(jobs->dormant, retire_dormant, jobs->setup.store);
}

void roster_clear(Jobs *jobs)
{
    g_hash_table_unref(jobs->by_name);
    g_hash_table_unref(jobs->dormant);
    g_ptr_array_unref(jobs->listed);
    g_ptr_array_unref(jobs->removed);
    config_unref(jobs->config);
}
