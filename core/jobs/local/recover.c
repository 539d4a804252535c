/* Takes up the runs that the last daemon did not see to their end. */

#include "jobs/late-output.h"
#include "jobs/local/local.h"
#include "rules/slots.h"

static void on_leftovers_gone(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    Run *run = data;

    run_end(run, run->verdict, run->reason, ((LocalRun *)run)->saved_output);
}

static void sweep_for(Jobs *jobs, const SavedRun *saved, RotaDuration grace, Run *owner)
{
    RunTag tag = run_tag(jobs, saved->record->id);

    sweep_add(jobs->sweep, tag.text, saved->processes, grace, owner);
}

static void end_stray(Jobs *jobs, const SavedRun *saved)
{
    RotaRecord record = *saved->record;

    record.status = saved->parked ? ROTA_STATUS_CANCELLED : ROTA_STATUS_INTERRUPTED;
    record.message = saved->parked ? "the job was removed" : CRASH_MESSAGE;
    if (saved->cancelled) {
        record.status = ROTA_STATUS_CANCELLED;
        record.message = saved->cancelled;
    }
    if (saved->parked)
        record.finished = jobs_now(jobs);
    jobs_announce(jobs, &(RotaEvent){ .kind = ROTA_EVENT_ENDED, .run = &record, .added = 1 });
    if (!saved->parked)
        sweep_for(jobs, saved, STRAY_GRACE, NULL);
}

/* It ends only when its processes have, so that another crash cannot make them forgotten. */
static void recover_orphan(Run *run, const SavedRun *saved)
{
    Job *job = run->job;
    g_autofree char *cause = jobs_explain_crash(local_of(job)->jobs, job->name, run->record.id);

    local_orphan(run);
    if (saved->cancelled)
        run_stop(run, ROTA_STATUS_CANCELLED, saved->cancelled);
    else
        run_stop(run, ROTA_STATUS_INTERRUPTED, cause);
    if (saved->output)
        ((LocalRun *)run)->saved_output = g_bytes_ref(saved->output);
    checkpoint_recover(run);
    sweep_for(local_of(job)->jobs, saved, job->spec->policy.grace, run);
}

static void recover_parked(Run *run, const SavedRun *saved)
{
    const Policy *policy = &run->job->spec->policy;
    RotaInstant now = job_now(run->job);
    RotaDuration downtime = now - MAX(saved->not_before, saved->last_alive);

    if (run->record.cause == ROTA_CAUSE_SCHEDULE && policy->catch_up == CATCH_UP_NONE &&
        downtime > SLOT_TOLERANCE && !job_state_holds(&run->job->state, &run->record)) {
        run_end(run, ROTA_STATUS_MISSED, "the daemon stopped before it could start", NULL);
        return;
    }

    RotaDuration delay =
        CLAMP(saved->not_before - now, 0, policy_longest_wait(policy, &run->record));
    if (delay > 0 && delay == saved->not_before - now)
        local_go_on_waiting(run, delay);
    else
        local_submit(run, delay);
}

/* The daemon died between its claim and its start. */
static void recover_unstarted(Run *run, const SavedRun *saved)
{
    run->record.started = run->record.finished = ROTA_NEVER;
    if (saved->cancelled) {
        run_end(run, ROTA_STATUS_CANCELLED, saved->cancelled, NULL);
        return;
    }
    store_park(local_of(run->job)->jobs->setup.store, &run->record, job_now(run->job));
    local_submit(run, 0);
}

/* `saved` may be NULL. */
static Run *reopen(Job *job, const RotaRecord *record, const SavedRun *saved)
{
    Run *run = local_open(job, record, NULL);

    if (saved)
        checkpoint_copy(&run->checkpoint, &saved->checkpoint);
    run->takes_turn = job->spec->policy.overlap != OVERLAP_ALLOW && !record_about(record);
    return run;
}

static void recover_some(Jobs *jobs, GPtrArray *saved_runs, GHashTable *left, bool have_started)
{
    for (unsigned i = 0; i < saved_runs->len; i++) {
        const SavedRun *saved = saved_runs->pdata[i];
        LiveJob *job = jobs_find(jobs, saved->record->job);
        bool has_started = !saved->parked && !(job && takeover_never_began(jobs, job->base.spec));

        if (has_started != have_started || !g_hash_table_contains(left, &saved->record->id))
            continue;
        if (!job)
            end_stray(jobs, saved);
        else if (has_started)
            recover_orphan(reopen(&job->base, saved->record, saved), saved);
        else if (saved->parked)
            recover_parked(reopen(&job->base, saved->record, saved), saved);
        else
            recover_unstarted(reopen(&job->base, saved->record, saved), saved);
    }
}

/* The runs that the supervisor has */

static Job *find_job(Jobs *jobs, const Inherited *inherited)
{
    LiveJob *job = jobs_find_or_stand_in(jobs, inherited);

    if (!job->base.context) {
        job->base.context = &((Local *)jobs->kept)->context;
        retired_wake((LocalJob *)job);
        job->base.state.retired = true;
    }
    return &job->base;
}

static void adopt(Jobs *jobs, const Inherited *inherited, const SavedRun *saved)
{
    Run *run = reopen(find_job(jobs, inherited), inherited->record, saved);
    PoolSpec pool = { .name = json_text_of(inherited->note, "pool") };

    local_occupy(run, pool.name ? &pool : NULL);
    checkpoint_recover(run);
    run_adopt((LiveRun *)run, inherited);
    if (saved && saved->cancelled)
        run_halt((LiveRun *)run, ROTA_STATUS_CANCELLED, saved->cancelled);
}

/* A store that does not have it open has its end, unless it has never heard of it. */
static bool has_stored_end(const Inherited *inherited, const Saved *saved)
{
    const InheritedRun *held = inherited->held;

    return held->has_ended && (held->is_confirmed || inherited->record->id <= saved->last_run_id);
}

/* Takes each run that it adopts out of `left`. */
static void adopt_all(Jobs *jobs, const Saved *saved, GHashTable *left)
{
    for (unsigned i = 0; i < jobs->takeover.runs->len; i++) {
        const Inherited *inherited = &g_array_index(jobs->takeover.runs, Inherited, i);
        const SavedRun *open = g_hash_table_lookup(left, &inherited->record->id);

        if (open || !has_stored_end(inherited, saved))
            adopt(jobs, inherited, open);
        else
            late_output_adopt(jobs, inherited);
        g_hash_table_remove(left, &inherited->record->id);
    }
}

/* Those that have started come first, whatever their ids, since the others have to wait for them.
 */
void recover_runs(Jobs *jobs, const Saved *saved)
{
    g_autoptr(GHashTable) left = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (unsigned i = 0; i < saved->runs->len; i++) {
        SavedRun *run = saved->runs->pdata[i];

        g_hash_table_insert(left, &run->record->id, run);
    }
    jobs->sweep = sweep_new(jobs->setup.scheduler, on_leftovers_gone);
    adopt_all(jobs, saved, left);
    recover_some(jobs, saved->runs, left, true);
    recover_some(jobs, saved->runs, left, false);
    for (unsigned i = 0; i < jobs->listed->len; i++) {
        rounds_review_runs(jobs->listed->pdata[i]);
        events_review_runs(jobs->listed->pdata[i]);
        if (((const Job *)jobs->listed->pdata[i])->runs.length > 0)
            local_arm(jobs->listed->pdata[i]);
    }
    sweep_start(jobs->sweep);
}
