/* Keeps the job state that one run of a job hands to the next. */

#include "runners/crash.h"
#include "runners/execution.h"

struct JobCache {
    bool is_abandoned; /* by its owner */
    RotaJobState kept;
    RotaPluginInfo *plugin; /* whose it is */
    char *job;              /* a copy, for it is named if .close crashes after the job is gone */
    Mode mode;
    uint64_t given_digest; /* of the params and results that its options had */
};

static void close_state(RotaJobState *state, PluginCall call)
{
    const PluginCall *outer = crash_enter(&call);

    rota_job_state_clear(state);
    crash_leave(outer);
}

static void close_kept(JobCache *cache)
{
    if (cache->kept.bytes)
        close_state(&cache->kept, (PluginCall){ cache->plugin, cache->job, 0 });
    g_clear_pointer(&cache->plugin, rota_plugin_info_unref);
    g_clear_pointer(&cache->job, g_free);
}

JobCache *job_cache_new(void)
{
    return g_rc_box_new0(JobCache);
}

void job_cache_free(JobCache *cache)
{
    if (!cache)
        return;
    cache->is_abandoned = true;
    close_kept(cache);
    g_rc_box_release(cache);
}

RotaJobState job_cache_take(const Execution *execution)
{
    JobCache *cache = execution->params.cache;
    const JobSpec *job = execution->params.job;
    RotaJobState taken = { 0 };

    if (!cache || !cache->kept.bytes)
        return taken;
    if (cache->plugin->image == job->plugin->image && cache->mode == job->policy.mode &&
        cache->given_digest == execution->given_digest)
        taken = (RotaJobState){ g_steal_pointer(&cache->kept.bytes), cache->kept.close };
    close_kept(cache);
    return taken;
}

void job_cache_keep(const Execution *execution, RotaJobState *state)
{
    JobCache *cache = execution->params.cache;
    const JobSpec *job = execution->params.job;

    if (!state->bytes)
        return;
    if (!cache || cache->is_abandoned || cache->kept.bytes)
        close_state(state, (PluginCall){ job->plugin, job->name, 0 });
    else
        *cache = (JobCache){ .kept = *state,
                             .plugin = rota_plugin_info_ref(job->plugin),
                             .job = g_strdup(job->name),
                             .mode = job->policy.mode,
                             .given_digest = execution->given_digest };
    *state = (RotaJobState){ 0 };
}
