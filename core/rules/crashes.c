/* Keeps a job under which daemons die from bringing down one after another.
 *
 * A daemon names a plugin that crashes it. But it can say nothing of one that gets it killed, as
 * by using up the memory, and what it says stays on its own node. */

#include "rules/rules.h"

enum { MOST_FRUITLESS_RESUMES = 3 };

/* Only the daemon that started a run knows its spec, and that one has not ended it. */
static bool has_lost_its_daemon(const Run *run)
{
    return run->record.status == ROTA_STATUS_INTERRUPTED && !run->spec;
}

/* 0 for a command, which has a process of its own already. */
static uint64_t digest_of_plugin(const JobSpec *spec)
{
    const RotaPluginInfo *plugin = spec->plugin;

    return plugin->image && !g_str_equal(plugin->name, "exec") ? rota_image_digest(plugin->image)
                                                               : 0;
}

/* One machine can afford to take a first crash for chance. A cluster would lose a second node. */
static void count_crash(const Run *run)
{
    JobState *state = &run->job->state;

    if (++state->crashes > 1 || run->record.node)
        state->suspect = digest_of_plugin(run->job->spec);
}

bool crashes_count_end(Run *run)
{
    JobState *state = &run->job->state;
    JobState before = *state;
    bool gives_up = false;

    if (has_lost_its_daemon(run)) {
        count_crash(run);
        gives_up = MIN(state->crashes - 1, run->record.resumes) >= MOST_FRUITLESS_RESUMES &&
                   checkpoint_resumes(run);
    }
    if (gives_up || (run->spec && run->record.status != ROTA_STATUS_INTERRUPTED))
        state->crashes = 0;
    if (record_is_done(&run->record))
        state->suspect = 0;
    if (state->crashes != before.crashes || state->suspect != before.suspect)
        effects_of(run->job)->save(run->job);
    return gives_up;
}

void crashes_count_progress(Job *job, GBytes *old, GBytes *bytes)
{
    if (!job->state.crashes || (old && bytes && g_bytes_equal(old, bytes)))
        return;
    job->state.crashes = 0;
    effects_of(job)->save(job);
}

const char *crashes_isolation(const JobState *state, const JobSpec *spec)
{
    if (!state->suspect || state->suspect != digest_of_plugin(spec) ||
        spec->policy.mode == MODE_PROCESS)
        return NULL;
    return "until a run succeeds or the plugin's file changes, because a daemon died under it";
}
