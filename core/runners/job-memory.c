/* Keeps what a job hands from one run to the next: its job state, or the helper that has it. */

#include "runners/crash.h"
#include "runners/execution.h"

struct JobMemory {
    bool is_abandoned; /* by its owner */
    gpointer kept;
    GDestroyNotify destroy;
    RotaPluginInfo *plugin; /* whose it is */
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

JobMemory *job_memory_hold(JobMemory *memory)
{
    return memory ? g_rc_box_acquire(memory) : NULL;
}

void job_memory_release(JobMemory *memory)
{
    if (memory)
        g_rc_box_release(memory);
}

void job_memory_forget(JobMemory *memory)
{
    if (memory->kept)
        memory->destroy(g_steal_pointer(&memory->kept));
    g_clear_pointer(&memory->plugin, rota_plugin_info_unref);
}

gpointer job_memory_take(JobMemory *memory, const JobSpec *job)
{
    if (!memory || !memory->kept)
        return NULL;

    bool fits = memory->plugin->image == job->plugin->image && memory->mode == job->policy.mode;
    gpointer taken = fits ? g_steal_pointer(&memory->kept) : NULL;
    job_memory_forget(memory);
    return taken;
}

bool job_memory_keep(JobMemory *memory, const JobSpec *job, gpointer kept, GDestroyNotify destroy)
{
    if (!memory || memory->is_abandoned || memory->kept) {
        destroy(kept);
        return false;
    }
    *memory = (JobMemory){ .kept = kept,
                           .destroy = destroy,
                           .plugin = rota_plugin_info_ref(job->plugin),
                           .mode = job->policy.mode };
    return true;
}

/* It may outlast its job, which is named if .close crashes. */
typedef struct {
    RotaJobState state;
    const RotaPluginInfo *plugin;
    char job[];
} KeptState;

RotaJobState job_memory_take_state(JobMemory *memory, const JobSpec *job)
{
    g_autofree KeptState *kept = job_memory_take(memory, job);

    return kept ? kept->state : (RotaJobState){ 0 };
}

static void close_state(gpointer data)
{
    g_autofree KeptState *kept = data;
    PluginCall call = { .plugin = kept->plugin, .job = kept->job };
    const PluginCall *outer = crash_enter(&call);

    rota_job_state_clear(&kept->state);
    crash_leave(outer);
}

void job_memory_keep_state(JobMemory *memory, const JobSpec *job, const RotaJobState *state)
{
    if (!state->bytes)
        return;

    KeptState *kept = g_malloc(sizeof *kept + strlen(job->name) + 1);
    kept->state = *state;
    kept->plugin = job->plugin;
    g_stpcpy(kept->job, job->name);
    job_memory_keep(memory, job, kept, close_state);
}
