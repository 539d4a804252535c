/* The coordinator of a daemon that is on its own: it applies the rules to the jobs in memory. */

#include "jobs/local/local.h"

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/sched/host.h"

static void log_step(RotaDuration step)
{
    bool starts_again = step < -ROTA_CLOCK_CORRECTION_LIMIT;

    rota_log_about(ROTA_LOG_WARNING, NULL, 0, "the clock was set %s by %s%s",
                   step < 0 ? "back" : "forward", rota_duration_format_rough(ABS(step)).text,
                   starts_again ? "; schedules start again from now" : "");
}

/* Slots are wall times and timers count uptime, so each timer is armed anew. */
static void follow_clock(RotaScheduler *scheduler, gpointer data)
{
    Jobs *jobs = data;
    RotaDuration offset = timetable_read_offset(scheduler);

    /* In whole milliseconds, as grids are. Waking from a suspend comes here with a step of none. */
    RotaDuration step = offset - jobs->wall_offset + ROTA_MILLISECOND / 2;
    step = rota_floor_div(step, ROTA_MILLISECOND) * ROTA_MILLISECOND;
    jobs->wall_offset = offset;

    if (ABS(step) >= ROTA_SECOND)
        log_step(step);
    for (unsigned i = 0; i < jobs->listed->len; i++) {
        LiveJob *job = jobs->listed->pdata[i];

        if (step != 0)
            job_follow_clock(&job->base, step);
        local_arm(job);
    }
}

static void open_local(Jobs *jobs)
{
    Local *local = g_new(Local, 1);

    *local = (Local){
        .context = { &local_effects, store_id(jobs->setup.store), jobs->setup.boot,
                     page_served(jobs->setup.page) },
        .jobs = jobs,
        .admission = admission_new(),
        .saved = store_take_saved(jobs->setup.store),
        .unclaimed = g_ptr_array_new(),
    };
    jobs->kept = local;
    rota_timer_init(&local->claim_timer, jobs->setup.scheduler, local_take_claims_back, local);
    for (unsigned i = 0; i < jobs->takeover.runs->len; i++)
        store_reserve_run_id(jobs->setup.store,
                             g_array_index(jobs->takeover.runs, Inherited, i).record->id);
    retired_init(local);
    used_keys_init(local);
    rota_scheduler_watch_clock(jobs->setup.scheduler, follow_clock, jobs);
}

static void start(Jobs *jobs)
{
    Local *local = jobs->kept;
    g_autoptr(Saved) saved = g_steal_pointer(&local->saved);

    retired_settle(local);
    recover_runs(jobs, saved);
}

static void close_local(Jobs *jobs)
{
    Local *local = jobs->kept;

    rota_scheduler_unwatch_clock(jobs->setup.scheduler, follow_clock, jobs);
    rota_timer_stop(&local->claim_timer);
    g_hash_table_unref(local->retired);
    used_keys_clear(local);
    g_ptr_array_unref(local->unclaimed);
    admission_free(local->admission);
    g_free(local);
}

static void configure(Jobs *jobs)
{
    Local *local = jobs->kept;

    admission_configure(local->admission, jobs->config, jobs_max_running(jobs));
    store_set_limits(jobs->setup.store, &jobs->config->history);
}

static void adopt(LiveJob *job, bool differs)
{
    Local *local = job->jobs->kept;

    if (!job->base.context) {
        job->base.context = &local->context;
        retired_wake((LocalJob *)job);
    }
    if (differs) {
        job_adopt(&job->base, local->saved != NULL);
        local_review(job);
    }

    /* Even an unchanged job's zone may have been read anew, and its followers may be others. */
    job->base.recheck = 0;
    if (!differs) {
        rounds_want_review(&job->base);
        events_adopt(&job->base);
    }
    local_arm(job);
}

static void retire(LiveJob *job)
{
    job_retire(&job->base);
}

static void forget(LiveJob *job)
{
    if (job->is_removed)
        retired_keep((LocalJob *)job);
    rota_record_free(((LocalJob *)job)->last);
    checkpoint_clear(&((LocalJob *)job)->cursor);
}

/* Where this leaves the timer unarmed, the end of a run arms it. */
static void fire(LiveJob *job)
{
    if (((LocalJob *)job)->orphans > 0)
        return;
    job_fire(&job->base);
    local_arm(job);
}

static void drain(Jobs *jobs)
{
    ((Local *)jobs->kept)->context.has_no_future = !store_is_durable(jobs->setup.store);
    for (unsigned i = 0; i < jobs->listed->len; i++)
        local_review(jobs->listed->pdata[i]);
}

static void checkpoint(LiveRun *run, GBytes *bytes)
{
    checkpoint_save(&run->base, bytes, run->base.record.results);
}

typedef struct {
    Jobs *jobs;
    LocalRun *run; /* NULL if it has ended, or has asked again */
} CheckpointSync;

static void on_checkpoint_synced(const char *trouble, gpointer data)
{
    g_autofree CheckpointSync *sync = data;

    sync->jobs->unanswered--;
    jobs_wake(sync->jobs);
    if (!sync->run)
        return;
    sync->run->syncing = NULL;
    run_confirm_sync(&sync->run->run, trouble);
}

static void sync_checkpoint(LiveRun *run)
{
    LocalRun *self = (LocalRun *)run;
    CheckpointSync *sync = g_new(CheckpointSync, 1);

    *sync = (CheckpointSync){ job_of(run)->jobs, self };
    if (self->syncing)
        *self->syncing = NULL;
    self->syncing = &sync->run;
    sync->jobs->unanswered++;
    store_sync(sync->jobs->setup.store, on_checkpoint_synced, sync);
}

static bool can_resume(const LiveRun *run)
{
    return store_is_durable(job_of(run)->jobs->setup.store) && checkpoint_resumes(&run->base);
}

static void finish(LiveRun *run, RotaStatus status, const char *message)
{
    g_autoptr(GBytes) output = capture_bytes(&run->started->capture);
    Jobs *jobs = job_of(run)->jobs;
    int64_t held = run->held;

    run_end(&run->base, status, message, output);
    takeover_confirm(jobs, held);
}

static void release(LiveRun *run)
{
    local_effects.close(&run->base);
}

/* An action that has been carried out, and is answered once that is on disk. */
typedef struct {
    Jobs *jobs;
    ActionResult result;
    ActionFunc func;
    gpointer data;
} Unconfirmed;

static void on_synced(const char *trouble, gpointer data)
{
    g_autofree Unconfirmed *request = data;
    g_autoptr(GError) error = NULL;

    if (trouble)
        rota_error_set(&error, ROTA_ERROR_FAILED,
                       "this was done, but holds only until a restart, since it could not be "
                       "stored: %s",
                       trouble);
    request->jobs->unanswered--;
    jobs_wake(request->jobs);
    request->func(&request->result, error, request->data);
    checkpoint_clear(&request->result.cursor);
}

static bool is_busy(const Jobs *jobs)
{
    return jobs->unanswered > 0;
}

static bool act_unless_repeated(Job *job, const ActionRequest *asked, const GPtrArray *history,
                                ActionResult *result, GError **error)
{
    g_autoptr(GError) mismatch = NULL;

    if (asked->action == ACTION_TRIGGER && repeat_answer(job, asked, result, &mismatch))
        return !mismatch || rota_invalid(error, "%s", mismatch->message);
    if (!job_act(job, asked, history, result, error))
        return false;
    if (asked->action == ACTION_TRIGGER)
        repeat_remember(job, asked, result);
    return true;
}

static void act_with_history(LiveJob *job, const ActionRequest *asked, const GPtrArray *history,
                             ActionFunc func, gpointer data)
{
    Unconfirmed request = { job->jobs, .func = func, .data = data };
    g_autoptr(GError) error = NULL;

    if (!act_unless_repeated(&job->base, asked, history, &request.result, &error)) {
        func(NULL, error, data);
        return;
    }
    if (request.result.changed) {
        local_review(job);
        local_arm(job);
    }
    job->jobs->unanswered++;
    store_sync(job->jobs->setup.store, on_synced, g_memdup2(&request, sizeof request));
}

/* A trigger for a slot, while that slot's runs are read from the history. */
typedef struct {
    ActionRequest asked;
    ActionFunc func;
    gpointer data;
} WaitingTrigger;

static void on_recalled(LiveJob *job, RotaInstant slot G_GNUC_UNUSED, const GPtrArray *runs,
                        const GError *error, gpointer data)
{
    g_autofree WaitingTrigger *trigger = data;
    g_autoptr(GError) removed = NULL;

    if (!job)
        rota_error_set(&removed, ROTA_ERROR_NOT_FOUND, "the job has just been removed");
    if (job && !error)
        act_with_history(job, &trigger->asked, runs, trigger->func, trigger->data);
    else
        trigger->func(NULL, error ? error : removed, trigger->data);
    action_request_clear(&trigger->asked);
}

static void act(LiveJob *job, const ActionRequest *asked, ActionFunc func, gpointer data)
{
    if (!asked->slot) {
        act_with_history(job, asked, NULL, func, data);
        return;
    }

    g_autoptr(GArray) lookups = rounds_list_lookups(&job->base, asked->slot);
    WaitingTrigger trigger = { action_request_copy(asked), func, data };
    local_recall(job, asked->slot, lookups, on_recalled, g_memdup2(&trigger, sizeof trigger));
}

static void show(const LiveJob *job, JobView *view, GArray *runs)
{
    if (view->checkpoint->bytes)
        view->checkpoint_size = g_bytes_get_size(view->checkpoint->bytes);
    if (!job->jobs->is_stopping)
        view->next = job_next(&job->base);
    view->last = ((const LocalJob *)job)->last;
    for (const GList *link = job->base.runs.head; link; link = link->next) {
        const LocalRun *self = link->data;
        const LiveRun *run = &self->run;
        RotaInstant not_before = rota_time_add(self->not_before, job->jobs->wall_offset);
        RunView shown = { run,
                          &run->base.record,
                          run->base.phase,
                          not_before,
                          run->started ? run->started->done : 0,
                          run->started ? run->started->total : 0 };

        g_array_append_val(runs, shown);
    }
}

const Coordinator local_coordinator = {
    .job_size = sizeof(LocalJob),
    .open = open_local,
    .start = start,
    .close = close_local,
    .configure = configure,
    .adopt = adopt,
    .retire = retire,
    .forget = forget,
    .fire = fire,
    .work = local_work,
    .drain = drain,
    .leave = local_leave,
    .is_busy = is_busy,
    .release = release,
    .checkpoint = checkpoint,
    .sync = sync_checkpoint,
    .can_resume = can_resume,
    .finish = finish,
    .act = act,
    .show = show,
};
