/* Decides which checkpoint a run has, and when that is discarded.
 *
 * A job's checkpoint passes from run to run. A run that does other work has one of its own, which
 * passes only to its next attempt. */

#include "config/spec.h"
#include "lib/base/log.h"
#include "model/params.h"
#include "rules/rules.h"

static bool is_cursor(const JobSpec *spec)
{
    return spec->plugin->flags & ROTA_PLUGIN_KEEPS_CHECKPOINT;
}

static void replace(Job *job, const Checkpoint *checkpoint)
{
    if (!job->checkpoint.bytes && !checkpoint->bytes)
        return;
    checkpoint_copy(&job->checkpoint, checkpoint);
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

static uint64_t digest_of_params(const Values *values)
{
    return values_digest(values, VALUE_PARAM);
}

/* Half-done work is also about each result that the run can read. A cursor outlasts those. */
static uint64_t digest_of_run(const Run *run)
{
    const Values *values = run->record.values;

    return digest_of_params(values) + (is_cursor(run->spec ? run->spec : run->job->spec)
                                           ? 0
                                           : values_digest(values, VALUE_RESULT));
}

static uint64_t digest_of_defaults(const JobSpec *spec)
{
    return digest_of_params(spec->inputs ? spec->inputs->defaults : NULL);
}

/* One from before the job had params is for their defaults. */
static uint64_t params_of_checkpoint(const Job *job)
{
    uint64_t saved = job->checkpoint.params_digest;

    return saved ? saved : digest_of_defaults(job->spec);
}

static bool has_other_params(const Run *run)
{
    const Job *job = run->job;
    uint64_t params = job->checkpoint.bytes ? digest_of_run(run) : 0;

    return job->checkpoint.bytes && params != job->checkpoint.params_digest &&
           params != params_of_checkpoint(job);
}

/* Its work is not the job's usual. */
static bool is_one_off(const Run *run)
{
    return run->record.slot_kind >= SLOT_CHOSEN || record_is_for_event(&run->record);
}

static bool has_own(const Run *run)
{
    return is_one_off(run) || run->checkpoint.bytes || has_other_params(run);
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
    bool has_other_options = is_stale(checkpoint, job->spec);
    uint64_t defaults = digest_of_defaults(job->spec);
    bool suits =
        !has_other_options && (!is_cursor(job->spec) || params_of_checkpoint(job) == defaults);

    if (!checkpoint->bytes || (keeps && suits))
        return (ActionResult){ .changed = false };
    if (job->checkpoint_holder)
        return (ActionResult){ .run = job->checkpoint_holder };
    if (keeps) {
        checkpoint->work_digest = job_spec_work_digest(job->spec);
        checkpoint->params_digest = has_other_options ? checkpoint->params_digest : defaults;
        effects_of(job)->save_checkpoint(job, false);
    } else {
        discard(job);
    }
    return (ActionResult){ .changed = true };
}

static void lend_shared(Run *run)
{
    Job *job = run->job;

    if (!job->checkpoint_holder && !checkpoint_is_in_doubt(&job->checkpoint, job->spec))
        job->checkpoint_holder = run->record.id;

    /* Two runs must not both go on with the same half-done work, but both may read a cursor. */
    if (job->checkpoint.bytes &&
        (is_cursor(job->spec) ||
         (job->checkpoint_holder == run->record.id && !job->state.has_cursor)))
        checkpoint_copy(&run->first_checkpoint, &job->checkpoint);

    /* The results are for the run that is still at that work. */
    if (job->checkpoint_holder != run->record.id && run->record.attempt == 1)
        g_clear_pointer(&run->first_checkpoint.results, values_unref);
}

/* Nobody has chosen other params for such a run, so it may be a surprise that it starts afresh. */
static void warn_of_unused_cursor(const Run *run)
{
    const Job *job = run->job;

    if (is_cursor(job->spec) && !is_one_off(run) && has_other_params(run) &&
        digest_of_params(run->record.values) == digest_of_defaults(job->spec))
        rota_log_about(ROTA_LOG_WARNING, job->name, run->record.id,
                       "the job's checkpoint was saved under other params, so this run goes "
                       "without it; see `rota checkpoint --help`");
}

/* Whether a run has the job's checkpoint, or a retry or a resume is waiting to go on from it. */
static bool is_spoken_for(const Job *job)
{
    for (const GList *link = job->runs.head; link; link = link->next) {
        const Run *run = link->data;

        if (run->record.attempt > 1 && !has_own(run))
            return true;
    }
    return job->checkpoint_holder != 0;
}

/* A run with params that somebody has set spares the work that the job's usual runs will finish. */
static bool spares_usual_work(const Run *run)
{
    uint64_t defaults = digest_of_defaults(run->job->spec);

    return defaults && run->job->checkpoint.params_digest == defaults &&
           !record_follows(&run->record);
}

/* Half-done work for other values would otherwise keep every later run from leaving its own. */
static void discard_abandoned_work(const Run *run)
{
    Job *job = run->job;

    if (!is_cursor(job->spec) && !job->state.has_cursor && !is_one_off(run) &&
        !run->checkpoint.bytes && has_other_params(run) && !spares_usual_work(run) &&
        !is_spoken_for(job))
        discard(job);
}

void checkpoint_lend(Run *run)
{
    /* A run from before a reload may have saved one since. */
    discard_stale_work(run->job);
    discard_abandoned_work(run);
    warn_of_unused_cursor(run);
    if (!has_own(run))
        lend_shared(run);
    else if (!is_stale(&run->checkpoint, run->job->spec))
        checkpoint_copy(&run->first_checkpoint, &run->checkpoint);
    values_unref(run->record.results);
    run->record.results = g_steal_pointer(&run->first_checkpoint.results);
}

bool checkpoint_is_kept_for(const Run *run)
{
    return has_own(run) || run->job->checkpoint_holder == run->record.id;
}

/* It had the job's if it saved that, or may have begun with it. */
void checkpoint_recover(Run *run)
{
    Job *job = run->job;
    bool began = run->record.started != ROTA_NEVER || run->record.attempt > 1;

    if (job->checkpoint.run == run->record.id ||
        (began && !job->checkpoint_holder && !has_own(run)))
        job->checkpoint_holder = run->record.id;
}

static void replace_own(Run *run, const Checkpoint *checkpoint)
{
    checkpoint_copy(&run->checkpoint, checkpoint);
    effects_of(run->job)->save_run_checkpoint(run);
}

static void save_shared(Run *run, const Checkpoint *checkpoint)
{
    Job *job = run->job;

    if (!job->checkpoint_holder)
        job->checkpoint_holder = run->record.id;
    if (job->checkpoint_holder != run->record.id && !is_cursor(run->spec))
        return;
    remember_kind(job, run->spec);
    crashes_count_progress(job, job->checkpoint.bytes, checkpoint->bytes);
    replace(job, checkpoint);
}

static Checkpoint checkpoint_of(Run *run, GBytes *bytes, Values *results)
{
    if (!run->work_digest)
        run->work_digest = job_spec_work_digest(run->spec);
    return (Checkpoint){ bytes, run->work_digest, run->record.id, digest_of_run(run), results };
}

/* A deferred run takes its half-done work along, so that no other run goes on with it meanwhile. A
 * cursor stays the job's. */
void checkpoint_hand_on(Run *ended, Run *next)
{
    Job *job = ended->job;

    if (ended->record.status != ROTA_STATUS_DEFERRED) {
        if (ended->checkpoint.bytes)
            replace_own(next, &ended->checkpoint);
        return;
    }

    Checkpoint last = checkpoint_of(ended, ended->continuation.checkpoint, ended->record.results);
    if (is_cursor(ended->spec) && !has_own(ended)) {
        save_shared(ended, &last);
        return;
    }
    if (job->checkpoint_holder == ended->record.id && !job->state.has_cursor)
        discard(job);
    replace_own(next, &last);
}

void checkpoint_save(Run *run, GBytes *bytes, Values *results)
{
    Checkpoint checkpoint = checkpoint_of(run, bytes, results);

    if (has_own(run)) {
        crashes_count_progress(run->job, run->checkpoint.bytes, bytes);
        replace_own(run, &checkpoint);
    } else {
        save_shared(run, &checkpoint);
    }
}

bool checkpoint_resumes(const Run *run)
{
    const Job *job = run->job;
    const Checkpoint *checkpoint = has_own(run) ? &run->checkpoint : &job->checkpoint;

    if (!checkpoint->bytes || is_stale(checkpoint, job->spec))
        return false;
    if (checkpoint == &run->checkpoint)
        return g_bytes_get_size(checkpoint->bytes) > 0;
    if (checkpoint->run == run->record.id)
        return true;

    /* A cursor that an earlier run left says nothing of how far this one is. */
    return job->checkpoint_holder == run->record.id &&
           (!is_cursor(job->spec) || run->record.cause == ROTA_CAUSE_RESUME);
}

/* A cursor outlasts a success, but its results have then gone to the followers. */
static void forget_results(Job *job)
{
    if (!job->checkpoint.results)
        return;
    g_clear_pointer(&job->checkpoint.results, values_unref);
    effects_of(job)->save_checkpoint(job, false);
}

void checkpoint_settle(Run *run)
{
    Job *job = run->job;
    RotaStatus status = run->record.status;
    bool was_holder = job->checkpoint_holder == run->record.id;

    if (was_holder)
        job->checkpoint_holder = 0;
    if (record_is_done(&run->record) && is_cursor(job->spec) &&
        (was_holder || job->checkpoint.run == run->record.id))
        forget_results(job);
    if (job->checkpoint_holder || has_own(run) ||
        (!record_is_done(&run->record) && status != ROTA_STATUS_CANCELLED))
        return;

    if (!is_cursor(run->spec ? run->spec : job->spec) && !job->state.has_cursor &&
        (was_holder || run->record.attempt > 1))
        discard(job);
}
