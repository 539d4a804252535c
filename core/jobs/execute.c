/* Hands a run to its runner, and passes on what the runner reports. */

#include "base/quantity.h"
#include "jobs/job.h"

/* How often the output so far is announced, and so how much of it a crash can lose. */
#define CAPTURE_PERIOD ROTA_SECOND

#define PROGRESS_PERIOD ROTA_SECOND

static void announce(Run *run, RotaEvent event)
{
    event.run = &run->record;
    jobs_announce(run->job->jobs, &event);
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
    RotaUptime now = rota_scheduler_now(run->job->jobs->setup.scheduler);

    run->done = done;
    run->total = total;
    if (now < run->next_progress)
        return;
    run->next_progress = now + PROGRESS_PERIOD;
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_PROGRESSED, .done = done, .total = total });
}

static void on_hand_over(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    run_stop(run, ROTA_STATUS_INTERRUPTED, "the daemon stopped");
}

/* By a timer, since this may be called from within one of the run's own steps. */
void run_hand_over(Run *run)
{
    if (store_is_durable(run->job->jobs->setup.store) && checkpoint_resumes(run))
        run_set_timer(run, 0, on_hand_over);
}

static void on_checkpoint(gpointer data, GBytes *bytes)
{
    Run *run = data;

    checkpoint_save(run, bytes);
    if (run->job->jobs->is_stopping && run->phase == PHASE_RUNNING)
        run_hand_over(run);
}

static void on_spawned(gpointer run, pid_t pid)
{
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_SPAWNED, .pid = pid });
}

static void on_finished(gpointer data, Ending ending, const char *message)
{
    Run *run = data;

    rota_timer_stop(&run->capture_timer);

    /* A cancel that crossed with a failure must still rule out another attempt. */
    if (ending == ENDING_STOPPED ||
        (ending == ENDING_FAILED && run->verdict == ROTA_STATUS_CANCELLED)) {
        g_autofree char *both = g_strjoin("; ", run->reason, message, NULL);
        run_end(run, run->verdict, both);
    } else {
        run_end(run, ending == ENDING_DONE ? ROTA_STATUS_OK : ROTA_STATUS_FAILED, message);
    }
}

static const RunListener listener = {
    .log = on_log,
    .output = on_output,
    .progress = on_progress,
    .checkpoint = on_checkpoint,
    .spawned = on_spawned,
    .finished = on_finished,
};

static void on_timeout(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    Run *run = data;
    g_autofree char *reason =
        g_strdup_printf("timed out after %s", rota_duration_format(run->spec->policy.timeout).text);

    run_stop(run, ROTA_STATUS_TIMEOUT, reason);
}

static RotaRunFacts facts_of(const Run *run)
{
    const RotaRecord *record = &run->record;
    RotaRunFacts facts = {
        .job = record->job,
        .run = record->id,
        .attempt = record->attempt,
        .due = record->due,
        .cause = rota_cause_name(record->cause),
        .dir = run->spec->dir,
        .node = run->job->jobs->setup.node,
        .fence = record->id,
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

void run_execute(Run *run)
{
    Job *job = run->job;
    Jobs *jobs = job->jobs;

    run->phase = PHASE_RUNNING;
    run->config = config_ref(job->config);
    run->spec = job->spec;
    run->tag = run_tag(jobs, run->record.id);
    run->capture.limit = job->config->history.output;
    run->record.started = jobs_now(jobs);
    run->next_progress = rota_scheduler_now(jobs->setup.scheduler) + PROGRESS_PERIOD;
    if (run->record.attempt == 1)
        job->state.started = jobs_new_stamp(jobs);
    if (!job->memory)
        job->memory = job_memory_new();
    checkpoint_lend(run);

    rota_timer_init(&run->capture_timer, jobs->setup.scheduler, on_capture_timer, run);
    if (run->spec->policy.timeout != ROTA_NEVER)
        run_set_timer(run, run->spec->policy.timeout, on_timeout);
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_STARTED });

    RunOrder order = {
        .job = run->spec,
        .facts = facts_of(run),
        .checkpoint = run->first_checkpoint.bytes,
        .memory = job->memory,
    };
    run->execution = runners_start(jobs->runners, &order, &listener, run);
}
