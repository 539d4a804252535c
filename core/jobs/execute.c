/* Hands a run to its runner, and passes on what the runner reports. */

#include <inttypes.h>

#include "base/log.h"
#include "base/quantity.h"
#include "jobs/job.h"
#include "jobs/late-output.h"
#include "jobs/rules/rules.h"

/* How often the output so far is announced, and so how much of it a crash can lose. */
#define CAPTURE_PERIOD ROTA_SECOND

#define PROGRESS_PERIOD ROTA_SECOND

static void announce(Run *run, RotaEvent event)
{
    event.run = &run->open.record;
    jobs_announce(job_of(run)->jobs, &event);
}

GBytes *run_output(const Run *run)
{
    GBytes *output = capture_bytes(&run->capture);

    return output ? output : g_bytes_new(NULL, 0);
}

static void on_capture_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Run *run = data;
    g_autoptr(GBytes) output = capture_bytes(&run->capture);

    announce(run, (RotaEvent){ .kind = ROTA_EVENT_CAPTURED, .output = output });
}

static void note_capture(Run *run)
{
    if (!rota_timer_is_active(&run->capture_timer))
        rota_timer_start(&run->capture_timer, CAPTURE_PERIOD, 0);
}

void run_carry_out_verdict(Run *run)
{
    if (run->open.phase == PHASE_RUNNING) {
        run->open.phase = PHASE_STOPPING;
        execution_stop(run->execution);
    }
}

void run_halt(Run *run, RotaStatus verdict, const char *reason)
{
    open_run_condemn(&run->open, verdict, reason);
    run_carry_out_verdict(run);
}

static void time_out(gpointer data)
{
    Run *run = data;
    g_autofree char *reason = g_strdup_printf(
        "timed out after %s", rota_duration_format(run->open.spec->policy.timeout).text);

    run_halt(run, ROTA_STATUS_TIMEOUT, reason);
}

static void on_timeout(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    time_out(run);
}

void run_init(Run *run, Job *job, const RotaRecord *record, OpenRun *previous)
{
    open_run_init(&run->open, &job->account, record, previous);
    rota_timer_init(&run->timer, job->jobs->setup.scheduler, on_timeout, run);
    rota_timer_init(&run->capture_timer, job->jobs->setup.scheduler, on_capture_timer, run);
    job->jobs->run_count++;
}

void run_clear(Run *run)
{
    Jobs *jobs = job_of(run)->jobs;

    rota_timer_stop(&run->timer);
    capture_clear(&run->capture);
    open_run_clear(&run->open);
    g_clear_pointer(&run->config, config_unref);
    jobs->run_count--;
    jobs_wake(jobs);
}

void run_set_timer(Run *run, RotaDuration time, RotaTimerFunc func)
{
    rota_timer_stop(&run->timer);
    rota_timer_init(&run->timer, job_of(run)->jobs->setup.scheduler, func, run);
    rota_timer_start(&run->timer, time, 0);
}

static void on_log(gpointer data, RotaLogLevel level, const char *message)
{
    Run *run = data;

    if (level > ROTA_LOG_DEBUG) {
        capture_add_line(&run->capture, message);
        note_capture(run);
    }
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_LOGGED, .level = level, .text = message });
}

static void on_output(gpointer data, int stream G_GNUC_UNUSED, const char *bytes, size_t size)
{
    Run *run = data;

    capture_add(&run->capture, bytes, size);
    note_capture(run);
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_PRINTED, .text = bytes, .size = size });
}

static void on_progress(gpointer data, int64_t done, int64_t total)
{
    Run *run = data;
    RotaUptime now = rota_scheduler_now(job_of(run)->jobs->setup.scheduler);

    run->done = done;
    run->total = total;
    if (now < run->next_progress)
        return;
    run->next_progress = now + PROGRESS_PERIOD;
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_PROGRESSED, .done = done, .total = total });
}

static void on_hand_over(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    run_halt(run, ROTA_STATUS_INTERRUPTED, "the daemon stopped");
}

/* By a timer, since this may be called from within one of the run's own steps. */
void run_hand_over(Run *run)
{
    /* A handler goes on, since its news should not wait for the next daemon. */
    if (run->open.phase == PHASE_RUNNING && !run->open.record.failure &&
        job_of(run)->jobs->keeper->can_resume(run))
        run_set_timer(run, 0, on_hand_over);
}

static void on_checkpoint(gpointer data, GBytes *bytes)
{
    Run *run = data;
    Jobs *jobs = job_of(run)->jobs;

    jobs->keeper->checkpoint(run, bytes);
    if (jobs->is_stopping)
        run_hand_over(run);
}

static void on_spawned(gpointer run, pid_t pid)
{
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_SPAWNED, .pid = pid });
}

static void on_finished(gpointer data, Ending ending, const char *message)
{
    Run *run = data;
    const Keeper *keeper = job_of(run)->jobs->keeper;

    rota_timer_stop(&run->timer);
    rota_timer_stop(&run->capture_timer);
    run->execution = NULL;
    if (ending == ENDING_STOPPED) {
        g_autofree char *both = g_strjoin("; ", run->open.reason, message, NULL);
        keeper->finish(run, run->open.verdict, both);
    } else {
        keeper->finish(run, ending == ENDING_DONE ? ROTA_STATUS_OK : ROTA_STATUS_FAILED, message);
    }
}

static const RunListener listener = {
    .log = on_log,
    .output = on_output,
    .progress = on_progress,
    .checkpoint = on_checkpoint,
    .spawned = on_spawned,
    .leaves_output = late_output_begin,
    .finished = on_finished,
};

RunTag run_tag(const Jobs *jobs, int64_t run)
{
    const Store *store = jobs->setup.store;
    RunTag tag;

    g_snprintf(tag.text, sizeof tag.text, "%016" PRIx64 "-%" PRId64,
               store_id(store) ^ store_home(store), run);
    return tag;
}

static RotaRunFacts facts_of(const Run *run)
{
    const RotaRecord *record = &run->open.record;
    RotaRunFacts facts = {
        .job = record->job,
        .run = record->id,
        .attempt = record->attempt,
        .due = record->due,
        .cause = rota_cause_name(record->cause),
        .dir = run->open.spec->dir,
        .node = job_of(run)->jobs->setup.node,
        .fence = run->fence,
        .tag = run->tag.text,
    };

    if (record->failure) {
        facts.failed.job = record->failure->job;
        facts.failed.run = record->failure->run;
        facts.failed.status = rota_status_name(record->failure->status);
        facts.failed.message = record->failure->message;
        facts.failed.output = record->failure->output;
    }
    return facts;
}

static void fail_for_doubt(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Run *run = data;
    g_autofree char *message = checkpoint_describe_doubt(run->open.record.job);

    job_of(run)->jobs->keeper->finish(run, ROTA_STATUS_FAILED, message);
}

void run_execute(Run *run, int64_t fence)
{
    Job *job = job_of(run);
    Jobs *jobs = job->jobs;

    run->config = config_ref(job->config);
    run->fence = fence;
    run->tag = run_tag(jobs, run->open.record.id);
    run->capture.limit = job->config->history.output;
    run->next_progress = rota_scheduler_now(jobs->setup.scheduler) + PROGRESS_PERIOD;
    if (!job->memory)
        job->memory = job_memory_new();
    if (run->open.spec->policy.timeout != ROTA_NEVER)
        run_set_timer(run, run->open.spec->policy.timeout, on_timeout);
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_STARTED });
    if (checkpoint_is_in_doubt(&run->open.first_checkpoint, run->open.spec)) {
        run->open.phase = PHASE_STOPPING;
        run_set_timer(run, 0, fail_for_doubt);
        return;
    }

    if (run->open.isolation)
        rota_log_about(ROTA_LOG_WARNING, job->account.name, run->open.record.id,
                       "the job runs in process mode %s", run->open.isolation);

    RunOrder order = {
        .job = run->open.spec,
        .facts = facts_of(run),
        .checkpoint = run->open.first_checkpoint.bytes,
        .memory = job->memory,
        .is_isolated = run->open.isolation != NULL,
        .time_out = time_out,
    };
    run->execution = runners_start(jobs->runners, &order, &listener, run);
}
