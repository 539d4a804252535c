/* The keeper of a daemon that is on its own. */

#include "jobs/solo.h"

#include "base/error.h"
#include "base/log.h"
#include "base/quantity.h"
#include "base/time.h"
#include "sched/host.h"

static void log_step(RotaDuration step)
{
    bool starts_again = step < -ROTA_CLOCK_CORRECTION_LIMIT;

    rota_log_about(ROTA_LOG_WARNING, NULL, 0, "the clock was set %s by %s%s",
                   step < 0 ? "back" : "forward", rota_duration_format_rough(ABS(step)).text,
                   starts_again ? "; schedules start again from now" : "");
}

/* Marks are wall times and timers count uptime, so each timer is armed anew. */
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
        Job *job = jobs->listed->pdata[i];

        if (step != 0)
            account_follow_clock(&job->account, step);
        solo_arm(job);
    }
}

static void open_solo(Jobs *jobs)
{
    Solo *solo = g_new(Solo, 1);

    *solo = (Solo){
        .ledger = { &solo_ledger, store_id(jobs->setup.store), jobs->setup.boot },
        .jobs = jobs,
        .gate = gate_new(),
        .saved = store_take_saved(jobs->setup.store),
        .unclaimed = g_ptr_array_new(),
    };
    jobs->kept = solo;
    dormant_init(solo);
    rota_scheduler_watch_clock(jobs->setup.scheduler, follow_clock, jobs);
}

static void start(Jobs *jobs)
{
    Solo *solo = jobs->kept;
    g_autoptr(Saved) saved = g_steal_pointer(&solo->saved);

    dormant_settle(solo);
    recover_runs(jobs, saved->runs);
}

static void close_solo(Jobs *jobs)
{
    Solo *solo = jobs->kept;

    rota_scheduler_unwatch_clock(jobs->setup.scheduler, follow_clock, jobs);
    g_hash_table_unref(solo->dormant);
    g_ptr_array_unref(solo->unclaimed);
    gate_free(solo->gate);
    g_free(solo);
}

static void configure(Jobs *jobs)
{
    Solo *solo = jobs->kept;

    gate_configure(solo->gate, jobs->config, jobs_max_running(jobs));
    store_set_limits(jobs->setup.store, &jobs->config->history);
}

static void adopt(Job *job, bool differs)
{
    Solo *solo = job->jobs->kept;

    if (!job->account.ledger) {
        job->account.ledger = &solo->ledger;
        dormant_wake((SoloJob *)job);
    }
    if (differs) {
        account_adopt(&job->account, solo->saved != NULL);
        solo_review(job);
    }

    /* Even an unchanged job's zone may have been read anew. */
    solo_arm(job);
}

static void retire(Job *job)
{
    account_retire(&job->account);
}

static void forget(Job *job)
{
    if (job->is_removed)
        dormant_keep((SoloJob *)job);
    rota_record_free(((SoloJob *)job)->last);
}

/* Where this leaves the timer unarmed, the end of a run arms it. */
static void fire(Job *job)
{
    if (((SoloJob *)job)->orphans == 0 && account_fire(&job->account))
        solo_arm(job);
}

/* It comes last, so that the drain does not count as time for which the daemon was down. */
static void leave(Jobs *jobs)
{
    g_autoptr(GPtrArray) runs = jobs_list_runs(jobs);

    for (unsigned i = 0; i < runs->len; i++) {
        if (open_run_is_waiting(runs->pdata[i]))
            solo_leave(runs->pdata[i]);
    }
}

/* Admitting comes first, so that all who get in share one claim. */
static bool work(Jobs *jobs)
{
    Solo *solo = jobs->kept;
    OpenRun *admitted = gate_admit(solo->gate);

    if (admitted) {
        solo_admitted(admitted);
        return true;
    }
    if (solo->unclaimed->len > 0) {
        claims_send(solo);
        return true;
    }
    if (jobs->is_stopping && gate_is_empty(solo->gate))
        leave(jobs);
    return false;
}

static void drain(Jobs *jobs)
{
    ((Solo *)jobs->kept)->ledger.has_no_future = !store_is_durable(jobs->setup.store);
    for (unsigned i = 0; i < jobs->listed->len; i++)
        solo_review(jobs->listed->pdata[i]);
}

static void checkpoint(Run *run, GBytes *bytes)
{
    checkpoint_save(&run->open, bytes);
}

static bool can_resume(const Run *run)
{
    return store_is_durable(job_of(run)->jobs->setup.store) && checkpoint_resumes(&run->open);
}

static void finish(Run *run, RotaStatus status, const char *message)
{
    g_autoptr(GBytes) output = capture_bytes(&run->capture);

    run_end(&run->open, status, message, output);
}

/* A request that has been carried out, and is answered once that is on disk. */
typedef struct {
    Jobs *jobs;
    Steered result;
    SteeredFunc func;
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
}

static bool is_busy(const Jobs *jobs)
{
    return jobs->unanswered > 0;
}

static void steer(Job *job, Steer how, SteeredFunc func, gpointer data)
{
    Unconfirmed request = { job->jobs, account_steer(&job->account, how), func, data };

    if (request.result.changed) {
        solo_review(job);
        solo_arm(job);
    }
    job->jobs->unanswered++;
    store_sync(job->jobs->setup.store, on_synced, g_memdup2(&request, sizeof request));
}

static void show(const Job *job, JobView *view, GArray *runs)
{
    view->state = &job->account.state;
    view->next = job->next;
    view->checkpoint = &job->account.checkpoint;
    if (view->checkpoint->bytes)
        view->checkpoint_size = g_bytes_get_size(view->checkpoint->bytes);
    view->last = ((const SoloJob *)job)->last;
    for (const GList *link = job->account.runs.head; link; link = link->next) {
        const SoloRun *self = link->data;
        const Run *run = &self->run;
        RotaInstant not_before = rota_time_add(self->not_before, job->jobs->wall_offset);
        RunView shown = {
            run, &run->open.record, run->open.phase, not_before, run->done, run->total
        };

        g_array_append_val(runs, shown);
    }
}

const Keeper solo_keeper = {
    .job_size = sizeof(SoloJob),
    .open = open_solo,
    .start = start,
    .close = close_solo,
    .configure = configure,
    .adopt = adopt,
    .retire = retire,
    .forget = forget,
    .fire = fire,
    .work = work,
    .drain = drain,
    .leave = leave,
    .is_busy = is_busy,
    .checkpoint = checkpoint,
    .can_resume = can_resume,
    .finish = finish,
    .steer = steer,
    .show = show,
};
