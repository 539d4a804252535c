/* Loop mode: a run's steps are turns on the main loop. */

#include "runners/crash.h"
#include "runners/execution.h"
#include "runners/memory.h"
#include "runners/worker.h"

typedef struct {
    Execution execution;
    RotaRun *run;
    RotaJobState job_state;
    PluginCall call;
} LoopRun;

static RotaScheduler *scheduler_of(gpointer execution)
{
    return ((Execution *)execution)->runners->scheduler;
}

static RotaUptime now(gpointer data)
{
    return rota_scheduler_update_now(scheduler_of(data));
}

static bool slice_is_over(gpointer data)
{
    return rota_task_should_yield(scheduler_of(data));
}

static bool overdue(gpointer data)
{
    return rota_task_is_overdue(scheduler_of(data));
}

static void check_timeout(gpointer data)
{
    Execution *execution = data;
    RotaDuration timeout = execution->order.job->policy.timeout;

    if (timeout != ROTA_NEVER && !execution->stop && execution->order.time_out &&
        now(execution) - execution->began >= timeout)
        execution->order.time_out(execution->data);
}

static const RotaRunHost host = {
    .now = now,
    .slice_is_over = slice_is_over,
    .overdue = overdue,
    .send = report_message,
    .last_step_returned = check_timeout,
};

static bool start(Execution *execution, GError **error)
{
    LoopRun *self = (LoopRun *)execution;
    const RotaPlugin *plugin = rota_image_load(execution->input->plugin->image, error);

    if (!plugin)
        return false;
    self->call = (PluginCall){ execution->input->plugin, execution->order.job->name,
                               execution->order.facts.run };
    crash_note_run(&self->call);
    self->job_state = job_memory_take_state(execution->order.memory, execution->order.job);
    self->run = rota_run_new(plugin, execution->input, &self->job_state, &host, execution);
    return true;
}

static RotaPause turn(Execution *execution)
{
    LoopRun *self = (LoopRun *)execution;
    Watchdog *watchdog = execution->runners->watchdog;
    const PluginCall *outer = crash_enter(&self->call);

    watchdog_enter(watchdog, execution->order.job->name, execution->order.facts.run);
    std_streams_enter_step(execution);
    RotaPause pause = rota_run_advance(self->run);
    std_streams_leave_step();
    watchdog_leave(watchdog);
    crash_leave(outer);

    if (pause.kind == ROTA_PAUSE_END) {
        RotaOutcome outcome = rota_run_outcome(self->run);

        execution_conclude(execution, ending_of(outcome), outcome.message);
        job_memory_keep_state(execution->order.memory, execution->order.job, &self->job_state);
        self->job_state = (RotaJobState){ 0 };
    }
    return pause;
}

static void stop(Execution *execution)
{
    LoopRun *self = (LoopRun *)execution;

    if (execution->stop == STOP_ASKED)
        rota_run_stop(self->run);
    else
        rota_run_kill(self->run);
}

static void clear(Execution *execution)
{
    LoopRun *self = (LoopRun *)execution;

    if (!self->run)
        return;
    rota_run_kill(self->run);
    rota_run_free(self->run);
    rota_job_state_clear(&self->job_state);
}

const Runner loop_runner = { sizeof(LoopRun), start, turn, stop, clear };
