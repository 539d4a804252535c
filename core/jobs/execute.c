/* Hands a run to its runner, and passes on what the runner reports. */

#include "jobs/late-output.h"
#include "jobs/live.h"
#include "lib/base/digits.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "model/params.h"
#include "rules/rules.h"

/* How often the output so far is announced, and so how much of it a crash can lose. */
#define CAPTURE_PERIOD ROTA_SECOND

#define PROGRESS_PERIOD ROTA_SECOND

/* A run that starts so soon after its event needs no second look at the event's file. */
#define FRESH_EVENT_TIME (10 * ROTA_MILLISECOND)

static void announce(LiveRun *run, RotaEvent event)
{
    event.run = &run->base.record;
    jobs_announce(job_of(run)->jobs, &event);
}

GBytes *run_output(const LiveRun *run)
{
    GBytes *output = run->started ? capture_bytes(&run->started->capture) : NULL;

    return output ? output : g_bytes_new(NULL, 0);
}

static void on_capture_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    LiveRun *run = data;
    g_autoptr(GBytes) output = capture_bytes(&run->started->capture);

    announce(run, (RotaEvent){ .kind = ROTA_EVENT_CAPTURED, .output = output });
}

static void note_capture(LiveRun *run)
{
    if (!rota_timer_is_active(&run->started->capture_timer))
        rota_timer_start(&run->started->capture_timer, CAPTURE_PERIOD, 0);
}

void run_carry_out_verdict(LiveRun *run)
{
    if (run->base.phase == PHASE_RUNNING) {
        run->base.phase = PHASE_STOPPING;
        execution_stop(run->execution, run->base.verdict, run->base.reason);
    }
}

void run_halt(LiveRun *run, RotaStatus verdict, const char *reason)
{
    run_condemn(&run->base, verdict, reason);
    run_carry_out_verdict(run);
}

static void time_out(gpointer data)
{
    LiveRun *run = data;
    g_autofree char *reason = g_strdup_printf(
        "timed out after %s", rota_duration_format(run->base.spec->policy.timeout).text);

    run_halt(run, ROTA_STATUS_TIMEOUT, reason);
}

static void on_timeout(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    time_out(run);
}

void live_run_init(LiveRun *run, LiveJob *job, const RotaRecord *record, Run *previous)
{
    run_init(&run->base, &job->base, record, previous);
    rota_timer_init(&run->timer, job->jobs->setup.scheduler, on_timeout, run);
    job->jobs->run_count++;
    job->busy_link.data = job;
    if (job->base.runs.length == 1)
        g_queue_push_tail_link(&job->jobs->busy, &job->busy_link);
}

static void started_run_free(StartedRun *started)
{
    rota_timer_stop(&started->capture_timer);
    capture_clear(&started->capture);
    config_unref(started->config);
    g_free(started);
}

void live_run_clear(LiveRun *run)
{
    LiveJob *job = job_of(run);
    Jobs *jobs = job->jobs;

    if (job->base.runs.length == 1)
        g_queue_unlink(&jobs->busy, &job->busy_link);
    rota_timer_stop(&run->timer);
    run_clear(&run->base);
    g_clear_pointer(&run->started, started_run_free);
    jobs->run_count--;
    jobs_wake(jobs);
}

void run_set_timer(LiveRun *run, RotaDuration time, RotaTimerFunc func)
{
    rota_timer_stop(&run->timer);
    rota_timer_init(&run->timer, job_of(run)->jobs->setup.scheduler, func, run);
    rota_timer_start(&run->timer, time, 0);
}

static void on_log(LiveRun *run, RotaLogLevel level, const char *message)
{
    if (level > ROTA_LOG_DEBUG) {
        capture_add_line(&run->started->capture, message);
        note_capture(run);
    }
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_LOGGED, .level = level, .text = message });
}

static void on_output(LiveRun *run, const char *bytes, size_t size)
{
    run->base.has_printed |= size > 0;
    capture_add(&run->started->capture, bytes, size);
    note_capture(run);
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_PRINTED, .text = bytes, .size = size });
}

static void on_progress(LiveRun *run, int64_t done, int64_t total)
{
    RotaUptime now = rota_scheduler_now(job_of(run)->jobs->setup.scheduler);

    run->started->done = done;
    run->started->total = total;
    if (now < run->started->next_progress)
        return;
    run->started->next_progress = now + PROGRESS_PERIOD;
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_PROGRESSED, .done = done, .total = total });
}

static void on_hand_over(RotaTimer *timer G_GNUC_UNUSED, gpointer run)
{
    run_halt(run, ROTA_STATUS_INTERRUPTED, jobs_stop_reason(job_of(run)->jobs));
}

/* By a timer, since this may be called from within one of the run's own steps. */
void run_hand_over(LiveRun *run)
{
    /* A handler goes on, since its news should not wait for the next daemon. */
    if (run->base.phase == PHASE_RUNNING && !record_about(&run->base.record) &&
        !restart_leaves(run) && job_of(run)->jobs->coordinator->can_resume(run))
        run_set_timer(run, 0, on_hand_over);
}

static void on_checkpoint(LiveRun *run, const RotaMessage *message)
{
    g_autoptr(GBytes) bytes = g_bytes_new(message->bytes, message->size);
    Jobs *jobs = job_of(run)->jobs;

    /* So that the record of a run that a crash cuts off shows them. */
    if (run->started->has_new_results)
        announce(run, (RotaEvent){ .kind = ROTA_EVENT_CAPTURED });
    run->started->has_new_results = false;
    run->started->has_checkpointed = true;
    jobs->coordinator->checkpoint(run, bytes);
    if (jobs->is_stopping)
        run_hand_over(run);
    if (jobs->is_restarting)
        jobs_wake(jobs);
}

void run_confirm_sync(LiveRun *run, const char *trouble)
{
    g_autofree char *reason =
        trouble ? g_strconcat("its checkpoint could not be stored: ", trouble, NULL) : NULL;

    if (reason)
        run_halt(run, ROTA_STATUS_FAILED, reason);
    else if (run->execution)
        execution_confirm_sync(run->execution, run->started->sync);
    run->started->sync = 0;
}

static void on_sync(LiveRun *run, int64_t number)
{
    run->started->sync = number;
    job_of(run)->jobs->coordinator->sync(run);
}

static void on_defer(LiveRun *run, const RotaMessage *message)
{
    g_autoptr(GBytes) bytes = g_bytes_new(message->bytes, message->size);

    continuation_copy(&run->base.continuation,
                      &(Continuation){ .delay = message->delay, .checkpoint = bytes });
}

static void on_results(gpointer data, Values *results)
{
    LiveRun *run = data;

    values_unref(run->base.record.results);
    run->base.record.results = values_ref(results);
    run->started->has_new_results = true;
}

static void on_usage(LiveRun *run, const RotaMessage *message)
{
    run->base.record.cpu = message->cpu;
    run->base.record.peak_memory = message->peak_memory;
}

static void on_message(gpointer run, const RotaMessage *message)
{
    switch (message->kind) {
    case ROTA_MESSAGE_LOG:
        on_log(run, (RotaLogLevel)message->level, message->bytes);
        break;
    case ROTA_MESSAGE_OUTPUT:
        on_output(run, message->bytes, message->size);
        break;
    case ROTA_MESSAGE_PROGRESS:
        on_progress(run, message->done, message->total);
        break;
    case ROTA_MESSAGE_CHECKPOINT:
        on_checkpoint(run, message);
        break;
    case ROTA_MESSAGE_SYNC:
        on_sync(run, message->first);
        break;
    case ROTA_MESSAGE_DEFER:
        on_defer(run, message);
        break;
    case ROTA_MESSAGE_USAGE:
        on_usage(run, message);
        break;
    case ROTA_MESSAGE_SPAWNED:
        announce(run, (RotaEvent){ .kind = ROTA_EVENT_SPAWNED, .pid = (pid_t)message->pid });
        break;
    default:
        break;
    }
}

static void on_finished(gpointer data, Ending ending, const char *message)
{
    LiveRun *run = data;
    const Coordinator *coordinator = job_of(run)->jobs->coordinator;

    rota_timer_stop(&run->timer);
    rota_timer_stop(&run->started->capture_timer);
    run->execution = NULL;
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_EXECUTED });
    if (ending == ENDING_STOPPED) {
        g_autofree char *both = g_strjoin("; ", run->base.reason, message, NULL);
        coordinator->finish(run, run->base.verdict, both);
    } else {
        run->base.continuation.has_given_up = ending == ENDING_GAVE_UP;
        coordinator->finish(run, status_of_ending(ending), message);
    }
}

static void on_stopping(gpointer run, RotaStatus status, const char *reason)
{
    run_halt(run, status, reason);
}

static GBytes *on_held(gpointer data, int64_t id)
{
    LiveRun *run = data;

    run->held = id;
    run->is_supervised = true;
    if (job_of(run)->jobs->is_restarting)
        jobs_wake(job_of(run)->jobs);
    return takeover_note(run);
}

static GBytes *save(gpointer data)
{
    const LiveRun *run = data;

    return takeover_save(&run->started->capture,
                         (RunMarks){ run->started->has_checkpointed, run->base.has_printed });
}

static void on_ended_at(gpointer data, RotaUptime time)
{
    LiveRun *run = data;

    run->base.record.finished =
        MAX(time + job_of(run)->jobs->wall_offset, run->base.record.started);
}

static const RunListener listener = {
    .message = on_message,
    .results = on_results,
    .leaves_output = late_output_begin,
    .finished = on_finished,
    .stopping = on_stopping,
    .held = on_held,
    .save = save,
    .ended_at = on_ended_at,
};

/* By hand, as printf would be a fifteenth of all that a short run costs. */
RunTag run_tag(const Jobs *jobs, int64_t run)
{
    const Store *store = jobs->setup.store;
    RunTag tag;

    char *end = tag.text;
    uint64_t home = store_id(store) ^ store_home(store);

    for (int shift = 60; shift >= 0; shift -= 4)
        *end++ = "0123456789abcdef"[home >> shift & 15];
    *end++ = '-';
    rota_digits(end, (uint64_t)run, 1);
    return tag;
}

static RotaRunFacts facts_of(const LiveRun *run)
{
    const RotaRecord *record = &run->base.record;
    RotaRunFacts facts = {
        .job = record->job,
        .run = record->id,
        .attempt = record->attempt,
        .due = record->due,
        .date = run->started->date.text,
        .timezone = rota_zone_identifier(run->base.spec->when.zone),
        .cause = rota_cause_name(record->cause),
        .dir = run->base.spec->dir,
        .node = job_of(run)->jobs->setup.node,
        .fence = run->started->fence,
        .tag = run->started->tag.text,
    };

    if (record_about(record)) {
        News news = news_from_values(record->values);

        facts.about = (RotaAboutFacts){
            news.job,    news.run,
            news.status, news.message,
            news.output, news.due,
            news.date,   news_is_of_failing(&news) || news.cause == ROTA_CAUSE_LATE
        };
    }
    return facts;
}

static void fail_for_doubt(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    LiveRun *run = data;
    g_autofree char *message = checkpoint_describe_doubt(run->base.record.job);

    job_of(run)->jobs->coordinator->finish(run, ROTA_STATUS_FAILED, message);
}

/* A reload may have added a param since the run was asked for. */
static void complete_values(LiveRun *run)
{
    RotaRecord *record = &run->base.record;
    g_autoptr(Values) given = record->values;

    record->values = params_add_defaults(run->base.spec, given);
    run->started->date = record_date(record, run->base.spec);
}

static void prepare(LiveRun *run, int64_t fence)
{
    LiveJob *job = job_of(run);
    Jobs *jobs = job->jobs;

    run->started = g_new(StartedRun, 1);
    *run->started =
        (StartedRun){ config_ref(job->config), fence, .tag = run_tag(jobs, run->base.record.id),
                      .capture.limit = job->config->history.output,
                      .next_progress =
                          rota_scheduler_now(jobs->setup.scheduler) + PROGRESS_PERIOD };
    rota_timer_init(&run->started->capture_timer, jobs->setup.scheduler, on_capture_timer, run);
}

static RunParams params_of(const LiveRun *run)
{
    return (RunParams){
        .job = run->base.spec,
        .facts = facts_of(run),
        .values = run->base.record.values,
        .results = run->base.record.results,
        .time_spent = record_time_spent(&run->base.record),
        .is_leased = jobs_are_clustered(job_of(run)->jobs),
        .safe_until = run->safe_until,
        .time_out = time_out,
    };
}

static bool has_fresh_event(const RotaRecord *record)
{
    return record->cause == ROTA_CAUSE_EVENT && record->started - record->ready <= FRESH_EVENT_TIME;
}

/* While the daemon waits to restart, no further run may need this process. */
static void start_execution(LiveRun *run)
{
    LiveJob *job = job_of(run);
    bool is_supervised = job_is_supervised(run->base.spec);
    RunParams params = params_of(run);

    if (!job->cache)
        job->cache = job_cache_new();
    params.checkpoint = run->base.first_checkpoint.bytes;
    params.cache = job->cache;
    params.checks_file = !has_fresh_event(&run->base.record);
    params.is_isolated = run->base.isolation || (job->jobs->is_restarting && !is_supervised);
    run->is_supervised = is_supervised || params.is_isolated;
    run->execution = runners_start(job->jobs->runners, &params, &listener, run);
}

void run_execute(LiveRun *run, int64_t fence)
{
    RotaDuration timeout = run->base.spec->policy.timeout;
    RotaDuration left = timeout - record_time_spent(&run->base.record);

    prepare(run, fence);
    if (timeout != ROTA_NEVER)
        run_set_timer(run, MAX(left, 0), on_timeout);
    complete_values(run);
    announce(run, (RotaEvent){ .kind = ROTA_EVENT_STARTED });
    if (checkpoint_is_in_doubt(&run->base.first_checkpoint, run->base.spec)) {
        run->base.phase = PHASE_STOPPING;
        run_set_timer(run, 0, fail_for_doubt);
        return;
    }
    if (run->base.isolation)
        rota_log_about(ROTA_LOG_WARNING, run->base.record.job, run->base.record.id,
                       "the job runs in process mode %s", run->base.isolation);
    start_execution(run);
    if (left <= 0)
        time_out(run);
}

/* The supervisor has its timeout. */
void run_adopt(LiveRun *run, const Inherited *inherited)
{
    run->base.phase = PHASE_RUNNING;
    run->base.spec = run->base.job->spec;
    run->base.work_digest = inherited->work_digest;
    run->held = inherited->held->id;
    run->is_supervised = true;
    prepare(run, inherited->fence);
    run->started->is_adopted = true;

    RunMarks marks = takeover_restore(inherited, &run->started->capture);
    run->started->has_checkpointed = marks.has_checkpointed;
    run->base.has_printed = marks.has_printed;
    if (!inherited->held->has_ended)
        announce(run, (RotaEvent){ .kind = ROTA_EVENT_ADOPTED });

    RunParams params = params_of(run);
    run->execution =
        runners_adopt(job_of(run)->jobs->runners, inherited->held, &params, &listener, run);
}
