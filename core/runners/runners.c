/* A run's start, stop and finish, which are the same in every mode. */

#include "lib/base/time.h"
#include "lib/sched/host.h"
#include "runners/execution.h"

/* After the grace, how long a run has to reap its children and clean up. */
#define CLEANUP_TIME ROTA_SECOND

#define LEFT_MESSAGE "it left processes running"

static const Runner *const runner_of[] = {
    [MODE_LOOP] = &loop_runner,
    [MODE_THREAD] = &thread_runner,
    [MODE_PROCESS] = &process_runner,
};

static void free_execution(Execution *execution)
{
    poll_task_clear(&execution->task);
    rota_timer_stop(&execution->stop_timer);
    g_clear_pointer(&execution->reading, secret_read_cancel);
    if (execution->has_started)
        execution->runner->clear(execution);
    g_queue_unlink(&execution->runners->executions, &execution->link);
    g_clear_pointer(&execution->params.cache, g_rc_box_release);
    g_clear_pointer(&execution->params.checkpoint, g_bytes_unref);
    g_clear_pointer(&execution->input, rota_input_free);
    g_clear_pointer(&execution->left_pipes, g_array_unref);
    mask_clear(&execution->mask);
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

static RotaPause finish(Execution *execution)
{
    /* What its thread has printed must not outlast it. */
    if (execution->runner == &thread_runner)
        std_streams_deliver();

    g_autofree char *message = last_message(execution);
    const RunListener *listener = execution->listener;
    gpointer data = execution->data;
    Ending ending = execution->ending;

    report_last_output(execution);
    free_execution(execution);
    listener->finished(data, ending, message);
    return PAUSE_END;
}

/* Takes the input, which is complete unless there is an error. */
static void set_input(Execution *execution, RotaRunInput *input, const GError *error)
{
    execution->input = input;
    mask_set_own(&execution->mask, input->secrets);
    if (input->secrets)
        std_streams_add_secrets(input->secrets);
    if (error)
        execution_conclude(execution, ENDING_FAILED, error->message);
}

static void on_secrets_read(gpointer data, RotaRunInput *input, const GError *error)
{
    Execution *execution = data;

    execution->reading = NULL;
    set_input(execution, input, error);
    if (!execution->stop)
        poll_task_wake(&execution->task, execution->task.priority);
}

static void gather_input(Execution *execution)
{
    RunParams *params = &execution->params;
    RotaRunInput *input = rota_input_new(params->job->plugin, &params->facts);
    g_autoptr(GError) error = NULL;

    input->checkpoint = g_steal_pointer(&params->checkpoint);
    input->grace = params->job->policy.grace;
    input->priority = params->job->policy.priority;
    input->yield_always = params->yield_always;
    input->split_output = params->split_output;
    if (rota_input_resolve(input, &params->job->settings, &error) && input->unread)
        execution->reading =
            secret_files_read(execution->runners, input, on_secrets_read, execution);
    else
        set_input(execution, input, error);
}

/* Takes the run as far towards its start as it can go now, or concludes it. */
static void start(Execution *execution)
{
    g_autoptr(GError) error = NULL;

    if (execution->stop)
        execution_conclude(execution, ENDING_STOPPED,
                           execution->reading ? "its secret files were still being read" : NULL);
    else if (!execution->input && !execution->reading)
        gather_input(execution);
    if (execution->has_concluded || execution->reading)
        return;
    execution->has_started = true;
    if (!execution->runner->start(execution, &error))
        execution_conclude(execution, ENDING_FAILED, error->message);
}

static RotaPause take_turn(gpointer data)
{
    Execution *execution = data;
    const Runners *runners = execution->runners;

    if (G_UNLIKELY(runners->turn_hook))
        runners->turn_hook(&execution->params, runners->turn_hook_data);
    if (!execution->has_started) {
        start(execution);
        if (execution->has_concluded)
            return finish(execution);
        if (execution->reading)
            return pause_for(NULL, 0, ROTA_NEVER);
    }

    RotaPause pause = execution->runner->turn(execution);
    return pause.kind == ROTA_PAUSE_END ? finish(execution) : pause;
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
        rota_timer_start(timer, CLEANUP_TIME, 0);
        task->priority = MIN(task->priority, ROTA_PRIORITY_HIGH);
    }
    if (execution->has_started)
        execution->runner->stop(execution);
    poll_task_wake(task, ROTA_PRIORITY_IMMEDIATE);
}

Execution *runners_start(Runners *runners, const RunParams *params, const RunListener *listener,
                         gpointer data)
{
    const Policy *policy = &params->job->policy;
    Mode mode = params->is_isolated ? MODE_PROCESS : policy->mode;
    Execution *execution = g_malloc0(runner_of[mode]->size);

    *execution = (Execution){ .runners = runners,
                              .runner = runner_of[mode],
                              .params = *params,
                              .listener = listener,
                              .data = data,
                              .mask.shared = runners->secrets,
                              .link.data = execution };
    execution->began = rota_scheduler_now(runners->scheduler);
    execution->expires = rota_time_add(execution->began, rota_priority_timeout(policy->priority));
    if (params->checkpoint)
        g_bytes_ref(params->checkpoint);
    execution->params.cache =
        params->cache && !params->is_isolated ? g_rc_box_acquire(params->cache) : NULL;
    g_queue_push_tail_link(&runners->executions, &execution->link);
    rota_timer_init(&execution->stop_timer, runners->scheduler, escalate_stop, execution);

    /* A run that works elsewhere takes little of the loop, and should not wait long for that. */
    RotaPriority priority =
        mode == MODE_LOOP ? policy->priority : MIN(policy->priority, ROTA_PRIORITY_NORMAL);
    poll_task_init(&execution->task, runners->scheduler, priority, take_turn, execution);
    poll_task_wake(&execution->task, priority);
    return execution;
}

void execution_stop(Execution *execution)
{
    if (execution->stop)
        return;
    rota_scheduler_update_now(execution->runners->scheduler);
    escalate_stop(&execution->stop_timer, execution);
}

void execution_hurry(Execution *execution, RotaDuration time)
{
    if (execution->stop == STOP_ASKED && time < rota_timer_time_left(&execution->stop_timer))
        rota_timer_start(&execution->stop_timer, time, 0);
}

bool runners_set_turn_hook(Runners *runners, TurnHook hook, gpointer data)
{
    if (hook && runners->turn_hook)
        return false;
    runners->turn_hook = hook;
    runners->turn_hook_data = data;
    return true;
}

void runners_learn_secrets(Runners *runners, const Config *config)
{
    secrets_add_shared(runners->secrets, config);
}

Runners *runners_new(RotaScheduler *scheduler)
{
    Runners *runners = g_new0(Runners, 1);

    runners->scheduler = scheduler;
    runners->secrets = secrets_new();
    printed_listen(runners);
    runners->watchdog = watchdog_new();
    return runners;
}

void runners_free(Runners *runners)
{
    printed_unlisten(runners);
    for (Execution *execution; (execution = g_queue_peek_head(&runners->executions));)
        free_execution(execution);
    helper_pool_clear(&runners->helpers);
    background_clear(&runners->background);
    g_clear_pointer(&runners->secret_queues, g_hash_table_unref);
    secrets_free(runners->secrets);
    watchdog_free(runners->watchdog);
    g_free(runners);
}
