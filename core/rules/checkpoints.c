/* Decides which run gets a job's checkpoint, and when it is discarded. */

#include "config/spec.h"
#include "lib/base/log.h"
#include "rules/rules.h"

static bool is_cursor(const JobSpec *spec)
{
    return spec->plugin->flags & ROTA_PLUGIN_KEEPS_CHECKPOINT;
}

static void replace(Job *job, const Checkpoint *checkpoint)
{
    g_autoptr(GBytes) old = job->checkpoint.bytes;

    if (!old && !checkpoint->bytes)
        return;
    job->checkpoint = *checkpoint;
    if (checkpoint->bytes)
        g_bytes_ref(checkpoint->bytes);
    effects_of(job)->save_checkpoint(job, true);
}

static void discard(Job *job)
{
    replace(job, &(Checkpoint){ 0 });
}

static bool is_stale(const Checkpoint *checkpoint, const JobSpec *spec)
{
    return checkpoint->bytes && checkpoint->work_digest != job_spec_work_digest(spec);
}

bool checkpoint_is_in_doubt(const Checkpoint *checkpoint, const JobSpec *spec)
{
    return is_cursor(spec) && is_stale(checkpoint, spec);
}

char *checkpoint_describe_doubt(const char *job)
{
    g_autofree char *quoted = job[strspn(job, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")]
                                  ? g_shell_quote(job)
                                  : g_strdup(job);

    return g_strdup_printf("its checkpoint was saved under other options, or another "
                           "checkpoint_version; the job fails until `rota checkpoint %s --keep` "
                           "or `--clear`",
                           quoted);
}

/* A cursor outlasts a time for which the job has another plugin, which never sees it. */
static void remember_kind(Job *job, const JobSpec *spec)
{
    if (job->state.has_cursor == is_cursor(spec))
        return;
    job->state.has_cursor = is_cursor(spec);
    effects_of(job)->save(job);
}

/* Half-done work can be done again, so nobody is asked about it. */
static void discard_stale_work(Job *job)
{
    if (!is_cursor(job->spec) && !job->state.has_cursor && is_stale(&job->checkpoint, job->spec))
        discard(job);
}

void checkpoint_review(Job *job)
{
    if (job->checkpoint.bytes && !is_stale(&job->checkpoint, job->spec))
        remember_kind(job, job->spec);
    discard_stale_work(job);
    if (!checkpoint_is_in_doubt(&job->checkpoint, job->spec))
        return;

    g_autofree char *advice = checkpoint_describe_doubt(job->name);
    rota_log_about(ROTA_LOG_WARNING, job->name, 0, "%s", advice);
}

ActionResult checkpoint_decide(Job *job, bool keeps)
{
    Checkpoint *checkpoint = &job->checkpoint;

    if (!checkpoint->bytes || (keeps && !is_stale(checkpoint, job->spec)))
        return (ActionResult){ .changed = false };
    if (job->checkpoint_holder)
        return (ActionResult){ .run = job->checkpoint_holder };
    if (keeps) {
        checkpoint->work_digest = job_spec_work_digest(job->spec);
        effects_of(job)->save_checkpoint(job, false);
    } else {
        discard(job);
    }
    return (ActionResult){ .changed = true };
}

void checkpoint_lend(Run *run)
{
    Job *job = run->job;

    /* A run from before a reload may have saved one since. */
    discard_stale_work(job);
    if (!job->checkpoint_holder && !checkpoint_is_in_doubt(&job->checkpoint, job->spec))
        job->checkpoint_holder = run->record.id;

    /* Two runs must not both go on with the same half-done work, but both may read a cursor. */
    if (job->checkpoint.bytes &&
        (is_cursor(job->spec) ||
         (job->checkpoint_holder == run->record.id && !job->state.has_cursor))) {
        run->first_checkpoint = job->checkpoint;
        g_bytes_ref(job->checkpoint.bytes);
    }
}

void checkpoint_save(Run *run, GBytes *bytes)
{
    Job *job = run->job;

    if (!job->checkpoint_holder)
        job->checkpoint_holder = run->record.id;
    if (job->checkpoint_holder != run->record.id && !is_cursor(run->spec))
        return;
    remember_kind(job, run->spec);
    if (!run->work_digest)
        run->work_digest = job_spec_work_digest(run->spec);
    crashes_count_progress(job, bytes);
    replace(job, &(Checkpoint){ bytes, run->work_digest, run->record.id });
}

bool checkpoint_resumes(const Run *run)
{
    const Job *job = run->job;
    const Checkpoint *checkpoint = &job->checkpoint;

    if (!checkpoint->bytes || is_stale(checkpoint, job->spec))
        return false;
    if (checkpoint->run == run->record.id)
        return true;

    /* A cursor that an earlier run left says nothing of how far this one is. */
    return job->checkpoint_holder == run->record.id &&
           (!is_cursor(job->spec) || run->record.cause == ROTA_CAUSE_RESUME);
}

void checkpoint_settle(Run *run)
{
    Job *job = run->job;
    RotaStatus status = run->record.status;
    bool was_holder = job->checkpoint_holder == run->record.id;

    if (was_holder)
        job->checkpoint_holder = 0;
    if (job->checkpoint_holder || (status != ROTA_STATUS_OK && status != ROTA_STATUS_CANCELLED))
        return;

    if (!is_cursor(run->spec ? run->spec : job->spec) && !job->state.has_cursor &&
        (was_holder || run->record.attempt > 1))
        discard(job);
}
