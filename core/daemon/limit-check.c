/* Holds a file's limits against the cgroup that rota has. */

#include "daemon/limit-check.h"

#include "lib/base/error.h"
#include "lib/plugin/process.h"
#include "supervisor/delegation.h"

bool limit_check(const Config *config, const JobSpec *jobs, size_t count, GError **error)
{
    g_auto(Descriptor) delegated = -1;
    g_autoptr(GError) cause = NULL;

    for (const JobSpec *job = jobs; job < jobs + count; job++) {
        if (!limits_are_set(&job->policy.limits))
            continue;
        if (delegated < 0)
            delegated = delegation_claim(&cause);
        if (delegated < 0 || !delegation_allows(delegated, &job->policy.limits, &cause))
            return rota_invalid(error, "%s: job \"%s\" has \"limits\", but %s", config->path,
                                job->name, cause->message);
    }
    return true;
}

Config *config_load_to_run(const char *path, const PluginLookup *lookup, Snapshot *snapshot,
                           GError **error)
{
    g_autoptr(Config) config = config_load_with(path, lookup, snapshot, error);

    if (!config || !limit_check(config, config->jobs, config->job_count, error))
        return NULL;
    return g_steal_pointer(&config);
}
