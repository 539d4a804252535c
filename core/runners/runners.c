/* The part of a run that is the same in every mode, from its start to its finish. */

#include <string.h>
#include <unistd.h>

#include "lib/base/time.h"
#include "lib/plugin/process.h"
#include "lib/sched/host.h"
#include "model/params.h"
#include "runners/execution.h"

static const Runner *const runner_of[] = {
    [MODE_LOOP] = &loop_runner,
    [MODE_THREAD] = &thread_runner,
    [MODE_PROCESS] = &supervised_runner,
};

/* Reporting. This is the only way from a run to its listener, so no secret escapes the mask. */

static void tell(Execution *execution, const RotaMessage *message)
{
    execution->has_reported = true;
    execution->listener->message(execution->data, message);
}

static void tell_text(Execution *execution, RotaMessage message)
{
    g_autofree char *text = message_text(&message);
    g_autofree char *masked = mask_message(&execution->mask, text);

    message.bytes = masked ? masked : "";
    message.size = strlen(message.bytes);
    tell(execution, &message);
}

/* It goes back to the plugin unmasked. A run that resumed from it would lack a refused result. */
static void tell_checkpoint(Execution *execution, const RotaMessage *message)
{
    results_tell(execution);
    if (!execution->results.refusal)
        tell(execution, message);
}

static void tell_output(gpointer execution, int stream, const char *bytes, size_t size)
{
    tell(execution,
         &(RotaMessage){ ROTA_MESSAGE_OUTPUT, .stream = stream, .bytes = bytes, .size = size });
}

void report_output(Execution *execution, int stream, const char *bytes, size_t size)
{
    mask_output(&execution->mask, execution->params.split_output ? stream : STDOUT_FILENO, bytes,
                size, tell_output, execution);
}

void report_last_output(Execution *execution)
{
    static const PipeListener reader = { background_take, background_end, NULL };
    bool has_pipes = execution->left_pipes && execution->left_pipes->len;
    const BackgroundListener *listener = NULL;
    gpointer data = NULL;

    if (!has_pipes && !supervised_may_print(execution->supervised)) {
        mask_end_output(&execution->mask, tell_output, execution);
        return;
    }
    if (execution->listener->leaves_output)
        listener = execution->listener->leaves_output(execution->data, &data);
    else
        mask_end_output(&execution->mask, tell_output, execution);

    Background *background = background_new(&execution->mask, listener, data);
    if (has_pipes)
        left_pipes_add(execution->runners->left_pipes, g_steal_pointer(&execution->left_pipes),
                       &reader, background);
    else
        supervised_go_on(execution->supervised, background);
}

void execution_conclude(Execution *execution, Ending ending, const char *message)
{
    if (execution->has_concluded)
        return;
    if (execution->results.refusal && ending != ENDING_STOPPED) {
        ending = ENDING_FAILED;
        message = execution->results.refusal;
    }
    if (ending == ENDING_DEFERRED && !execution->has_continuation) {
        ending = ENDING_FAILED;
        message = "the plugin misused a descriptor of rota's";
    }
    execution->has_concluded = true;
    execution->ending = ending == ENDING_STOPPED && !execution->stop ? ENDING_FAILED : ending;
    execution->message = mask_message(&execution->mask, message);
}

void report_message(gpointer data, const RotaMessage *message)
{
    Execution *execution = data;
    g_autofree char *text = NULL;

    switch (message->kind) {
    case ROTA_MESSAGE_LOG:
        std_streams_deliver(); /* what a plugin has printed comes before what it logs next */
        tell_text(execution, *message);
        break;
    case ROTA_MESSAGE_OUTPUT:
        report_output(execution, (int)message->stream, message->bytes, message->size);
        break;
    case ROTA_MESSAGE_CHECKPOINT:
        tell_checkpoint(execution, message);
        break;
    case ROTA_MESSAGE_DEFER:
        execution->has_continuation = true;
        tell(execution, message);
        break;
    case ROTA_MESSAGE_FIRE:
        tell(execution, message);
        break;
    case ROTA_MESSAGE_RESULT:
        execution->has_reported = true;
        results_take(execution, message);
        break;
    case ROTA_MESSAGE_LEFT:
        left_pipes_collect(&execution->left_pipes, message);
        break;
    case WIRE_END:
        text = message_text(message);
        execution_conclude(execution, (Ending)message->first, text);
        break;
    default:
        if (message->kind < ROTA_MESSAGE_KINDS)
            tell_text(execution, *message);
    }
}

/* From the start to the finish */

void execution_free(Execution *execution)
{
    poll_task_clear(&execution->task);
    rota_timer_stop(&execution->stop_timer);
    g_clear_pointer(&execution->reading, input_read_cancel);
    if (execution->has_started)
        execution->runner->clear(execution);
    g_queue_unlink(&execution->runners->executions, &execution->link);
    g_clear_pointer(&execution->params.cache, g_rc_box_release);
    g_clear_pointer(&execution->params.checkpoint, g_bytes_unref);
    g_clear_pointer(&execution->input, rota_input_free);
    g_clear_pointer(&execution->left_pipes, g_array_unref);
    g_clear_pointer(&execution->command, g_bytes_unref);
    g_free(execution->stop_reason);
    mask_clear(&execution->mask);
    results_clear(&execution->results);
    g_free(execution->message);
    g_free(execution);
}

/* The caller frees it. */
static char *last_message(const Execution *execution)
{
    if (!execution->left_pipes)
        return g_strdup(execution->message);
    if (!execution->message)
        return g_strdup(LEFT_MESSAGE);
    return g_strconcat(execution->message, "; " LEFT_MESSAGE, NULL);
}

void execution_finish(Execution *execution)
{
    /* What its thread has printed must not outlast it. */
    if (execution->runner == &thread_runner)
        std_streams_deliver();

    g_autofree char *message = last_message(execution);
    const RunListener *listener = execution->listener;
    gpointer data = execution->data;
    Ending ending = execution->ending;

    results_tell(execution);
    if (execution->left_pipes && listener->leaves_processes)
        listener->leaves_processes(data);
    report_last_output(execution);
    execution_free(execution);
    listener->finished(data, ending, message);
}

/* Takes the input, which is complete unless there is an error. */
static void set_input(Execution *execution, RotaRunInput *input, const GError *error)
{
    execution->input = input;
    execution->given_digest = input->given_digest;
    mask_set_own(&execution->mask, input->secrets);
    if (input->secrets)
        std_streams_add_secrets(input->secrets);
    if (error)
        execution_conclude(execution, ENDING_FAILED, error->message);
}

/* A skip would hide work that is half done, or the failure before a retry. A run with a checkpoint
 * that finds another file may have moved its own away. */
static void heed_change(Execution *execution, FileChange change)
{
    const RotaRunInput *input = execution->input;

    if (input->checkpoint && g_bytes_get_size(input->checkpoint) > 0) {
        if (change == FILE_REWRITTEN)
            execution_conclude(execution, ENDING_GAVE_UP,
                               "its file was rewritten before it was done");
    } else if (g_strcmp0(input->facts[ROTA_FACT_CAUSE], "retry") == 0) {
        execution_conclude(execution, ENDING_GAVE_UP, "it failed, and its file has changed since");
    } else {
        execution_conclude(execution, ENDING_SKIPPED, "its file has changed since");
    }
}

static void on_files_read(gpointer data, RotaRunInput *input, FileChange change,
                          const GError *error)
{
    Execution *execution = data;

    execution->reading = NULL;
    set_input(execution, input, error);
    if (change != FILE_UNCHANGED)
        heed_change(execution, change);
    if (!execution->stop)
        poll_task_wake(&execution->task, execution->task.priority);
}

static void gather_input(Execution *execution)
{
    RunParams *params = &execution->params;
    RotaRunFacts facts = params->facts;
    g_autoptr(GError) error = NULL;

    facts.values = values_pairs(params->values);

    RotaRunInput *input = rota_input_new(params->job->plugin, &facts);
    input->checkpoint = g_steal_pointer(&params->checkpoint);
    input->condition = rota_input_keep_list(input, (GStrv)params->job->condition.argv);
    input->grace = params->job->policy.grace;
    input->priority = params->job->policy.priority;
    input->yield_always = params->yield_always;
    input->skips_sleep = params->skips_sleep;
    input->split_output = params->split_output;
    input->is_watcher = params->is_watcher;

    const char *event_file = params->checks_file && rota_input_find_given(input, VALUE_FILE_VERSION)
                                 ? rota_input_find_given(input, VALUE_FILE_PATH)
                                 : NULL;
    if (params_check_whole(params->job, params->values, &error) &&
        rota_input_resolve(input, &params->job->settings, &error) && (input->unread || event_file))
        execution->reading =
            input_files_read(execution->runners, input, event_file, on_files_read, execution);
    else
        set_input(execution, input, error);
}

static void start_runner(Execution *execution)
{
    g_autoptr(GError) error = NULL;

    execution->has_started = true;
    if (!execution->runner->start(execution, &error))
        execution_conclude(execution, ENDING_FAILED, error->message);
}

/* Takes the run as far towards its start as it can go now, or concludes it. */
static void start(Execution *execution)
{
    if (execution->stop)
        execution_conclude(execution, ENDING_STOPPED,
                           execution->reading ? "its files were still being read" : NULL);
    else if (!execution->input && !execution->reading)
        gather_input(execution);
    if (!execution->has_concluded && !execution->reading)
        start_runner(execution);
}

/* A run on the loop that ends without a conclusion has a command for the supervisor. */
static RotaPause advance(Execution *execution)
{
    RotaPause pause = execution->runner->turn(execution);

    if (pause.kind != ROTA_PAUSE_END || execution->has_concluded)
        return pause;
    execution->runner->clear(execution);
    execution->runner = &supervised_runner;
    start_runner(execution);
    return execution->has_concluded ? PAUSE_END : execution->runner->turn(execution);
}

static RotaPause take_turn(gpointer data)
{
    Execution *execution = data;
    const Runners *runners = execution->runners;
    bool was_started = execution->has_started;

    if (G_UNLIKELY(runners->turn_hook))
        runners->turn_hook(&execution->params, runners->turn_hook_data);
    if (!was_started)
        start(execution);
    if (execution->reading && !execution->has_concluded)
        return pause_for(NULL, 0, ROTA_NEVER);

    RotaPause pause = was_started || !execution->has_concluded ? advance(execution) : PAUSE_END;
    if (pause.kind == ROTA_PAUSE_END)
        execution_finish(execution);
    return pause;
}

/* Takes a stop to its next stage. However low its job's priority, a run that is told to stop must
 * get the turns to do so. */
static void escalate_stop(RotaTimer *timer, gpointer data)
{
    Execution *execution = data;
    PollTask *task = &execution->task;

    execution->stop++;
    if (execution->stop == STOP_ASKED) {
        rota_timer_start(timer, execution->params.job->policy.grace, 0);
        task->priority = MIN(task->priority, ROTA_PRIORITY_NORMAL);
    } else if (execution->stop == STOP_GRACE_OVER) {
        rota_timer_start(timer, ROTA_CLEANUP_TIME, 0);
        task->priority = MIN(task->priority, ROTA_PRIORITY_HIGH);
    }
    if (execution->has_started)
        execution->runner->stop(execution);
    poll_task_wake(task, ROTA_PRIORITY_IMMEDIATE);
}

Execution *execution_new(Runners *runners, const Runner *runner, const RunParams *params,
                         const RunListener *listener, gpointer data)
{
    const Policy *policy = &params->job->policy;
    Execution *execution = g_malloc0(runner->size);

    *execution = (Execution){ .runners = runners,
                              .runner = runner,
                              .params = *params,
                              .listener = listener,
                              .data = data,
                              .mask.shared = runners->secrets,
                              .link.data = execution };
    execution->began = rota_scheduler_now(runners->scheduler);
    execution->expires = rota_time_add(execution->began, rota_priority_timeout(policy->priority));
    execution->began -= params->time_spent;
    if (params->checkpoint)
        g_bytes_ref(params->checkpoint);
    execution->params.cache =
        params->cache && !params->is_isolated ? g_rc_box_acquire(params->cache) : NULL;
    g_queue_push_tail_link(&runners->executions, &execution->link);
    rota_timer_init(&execution->stop_timer, runners->scheduler, escalate_stop, execution);

    /* A run that works elsewhere takes little of the loop, and should not wait long for that. */
    RotaPriority priority =
        runner == &loop_runner ? policy->priority : MIN(policy->priority, ROTA_PRIORITY_NORMAL);
    poll_task_init(&execution->task, runners->scheduler, priority, take_turn, execution);
    return execution;
}

bool job_is_supervised(const JobSpec *job)
{
    return job->policy.mode == MODE_PROCESS || g_str_equal(job->plugin->name, "exec");
}

/* A command in thread mode gets a helper: that too keeps a slow folder from holding up the others,
 * and it outlives the daemon. */
static Mode mode_of(const RunParams *params)
{
    Mode mode = params->job->policy.mode;

    return params->is_isolated || (mode == MODE_THREAD && job_is_supervised(params->job))
               ? MODE_PROCESS
               : mode;
}

Execution *runners_start(Runners *runners, const RunParams *params, const RunListener *listener,
                         gpointer data)
{
    Execution *execution =
        execution_new(runners, runner_of[mode_of(params)], params, listener, data);

    poll_task_wake(&execution->task, execution->task.priority);
    return execution;
}

void execution_stop(Execution *execution, RotaStatus status, const char *reason)
{
    if (execution->stop)
        return;
    execution->stop_status = status;
    execution->stop_reason = g_strdup(reason);
    rota_scheduler_update_now(execution->runners->scheduler);
    escalate_stop(&execution->stop_timer, execution);
}

void execution_hurry(Execution *execution, RotaDuration time)
{
    if (execution->stop == STOP_ASKED && time < rota_timer_time_left(&execution->stop_timer))
        rota_timer_start(&execution->stop_timer, time, 0);
}

void execution_confirm_sync(Execution *execution, int64_t number)
{
    execution->runner->confirm_sync(execution, number);
    poll_task_wake(&execution->task, execution->task.priority);
}

RotaStatus status_of_ending(Ending ending)
{
    static const RotaStatus statuses[] = {
        [ENDING_DONE] = ROTA_STATUS_OK,           [ENDING_FAILED] = ROTA_STATUS_FAILED,
        [ENDING_STOPPED] = ROTA_STATUS_CANCELLED, [ENDING_SKIPPED] = ROTA_STATUS_SKIPPED,
        [ENDING_GAVE_UP] = ROTA_STATUS_FAILED,    [ENDING_DEFERRED] = ROTA_STATUS_DEFERRED,
    };

    return statuses[ending];
}

bool runners_set_turn_hook(Runners *runners, TurnHook hook, gpointer data)
{
    if (hook && runners->turn_hook)
        return false;
    runners->turn_hook = hook;
    runners->turn_hook_data = data;
    return true;
}

void runners_add_secrets(Runners *runners, const GPtrArray *values)
{
    secrets_add(runners->secrets, values);
}

void runners_learn_secrets(Runners *runners, const Config *config)
{
    g_autoptr(GPtrArray) values = secrets_list_shared(config);

    runners_add_secrets(runners, values);
}

Runners *runners_new(RotaScheduler *scheduler, SupervisorLink *link)
{
    Runners *runners = g_new0(Runners, 1);

    runners->scheduler = scheduler;
    runners->secrets = secrets_new();
    runners->stray_line = g_string_new(NULL);
    std_streams_attach(runners);
    runners->link = link;
    runners->left_pipes = left_pipes_new(scheduler);
    runners->watchdog = watchdog_new();
    return runners;
}

void runners_leave(Runners *runners)
{
    link_pause(runners->link);
    supervised_leave_all(runners);
}

void runners_free(Runners *runners)
{
    std_streams_attach(NULL);
    g_string_free(runners->stray_line, TRUE);
    for (Execution *execution; (execution = g_queue_peek_head(&runners->executions));)
        execution_free(execution);
    if (runners->link)
        link_finish(runners->link);
    supervised_leave_all(runners);
    if (runners->link && link_is_private(runners->link))
        link_free(runners->link);
    left_pipes_free(runners->left_pipes);
    g_clear_pointer(&runners->file_queues, g_hash_table_unref);
    secrets_free(runners->secrets);
    watchdog_free(runners->watchdog);
    g_free(runners);
}
