/* Keeps what a job hands from one run to the next: its job state, or the helper that has it. */

#include "runners/crash.h"
#include "runners/execution.h"

struct JobMemory {
    bool is_abandoned; /* by its owner */
    RotaJobState kept;
    RotaPluginInfo *plugin; /* whose it is */
    char *job;              /* a copy, for it is named if .close crashes after the job is gone */
    Mode mode;
};

JobMemory *job_memory_new(void)
{
    return g_rc_box_new0(JobMemory);
}

void job_memory_free(JobMemory *memory)
{
    if (!memory)
        return;
    memory->is_abandoned = true;
    job_memory_forget(memory);
    g_rc_box_release(memory);
}

static void close_state(RotaJobState *state, PluginCall call)
{
    const PluginCall *outer = crash_enter(&call);

    rota_job_state_clear(state);
    crash_leave(outer);
}

void job_memory_forget(JobMemory *memory)
{
    if (memory->kept.bytes)
        close_state(&memory->kept, (PluginCall){ memory->plugin, memory->job, 0 });
    g_clear_pointer(&memory->plugin, rota_plugin_info_unref);
    g_clear_pointer(&memory->job, g_free);
}

RotaJobState job_memory_take(const Execution *execution)
{
    JobMemory *memory = execution->order.memory;
    const JobSpec *job = execution->order.job;
    RotaJobState taken = { 0 };

    if (!memory || !memory->kept.bytes)
        return taken;
    if (memory->plugin->image == job->plugin->image && memory->mode == job->policy.mode)
        taken = (RotaJobState){ g_steal_pointer(&memory->kept.bytes), memory->kept.close };
    job_memory_forget(memory);
    return taken;
}

void job_memory_keep(const Execution *execution, RotaJobState *state)
{
    JobMemory *memory = execution->order.memory;
    const JobSpec *job = execution->order.job;

    if (!state->bytes)
        return;
    if (!memory || memory->is_abandoned || memory->kept.bytes)
        close_state(state, (PluginCall){ job->plugin, job->name, 0 });
    else
        *memory = (JobMemory){ .kept = *state,
                               .plugin = rota_plugin_info_ref(job->plugin),
                               .job = g_strdup(job->name),
                               .mode = job->policy.mode };
    *state = (RotaJobState){ 0 };
}
