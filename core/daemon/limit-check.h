/* Refuses limits that this process could not enforce. A file is judged without that, since
 * `rota check` may run anywhere. These may block. */

#pragma once

#include "config/config.h"

/* Of jobs of that file. The error names the first such job, and says how to get a cgroup. */
bool limit_check(const Config *config, const JobSpec *jobs, size_t count, GError **error);

/* config_load_with(), and then the check of every job. */
Config *config_load_to_run(const char *path, const PluginLookup *lookup, Snapshot *snapshot,
                           GError **error);
