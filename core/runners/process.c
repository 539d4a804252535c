/* Process mode: a run's steps are taken in a helper, whose death ends nothing but that run. */

#include <signal.h>

#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/plugin/report.h"
#include "lib/plugin/sweep.h"
#include "runners/execution.h"
#include "runners/helper.h"

enum { MOST_IDLE = 32 };

#define IDLE_TIMEOUT (10 * ROTA_MINUTE)

static RotaPause await_helper(Helper *helper, bool reads_wire, RotaUptime deadline)
{
    helper->watched[0] = (struct pollfd){ .fd = helper->process.pidfd, .events = POLLIN };
    helper->watched[1] = (struct pollfd){ .fd = helper->outputs[0], .events = POLLIN };
    helper->watched[2] = (struct pollfd){ .fd = helper->outputs[1], .events = POLLIN };
    helper->watched[3] = reads_wire ? wire_watch(&helper->wire) : (struct pollfd){ .fd = -1 };
    return pause_for(helper->watched, G_N_ELEMENTS(helper->watched), deadline);
}

/* A helper that waits for its job's next run, or has been told to exit. */
typedef struct {
    Runners *runners;
    Helper *helper;
    JobCache *cache;     /* which keeps it, if any */
    RotaUptime deadline; /* for its next run, or for its exit */
    GQueue *queue;       /* one of the pool's */
    GList link;
    PollTask task;
} IdleHelper;

/* Only the struct's own memory is left to free. */
static Helper *detach_helper(IdleHelper *idle)
{
    poll_task_clear(&idle->task);
    g_queue_unlink(idle->queue, &idle->link);
    return idle->helper;
}

static RotaPause attend_idle(gpointer data)
{
    IdleHelper *idle = data;
    Helper *helper = idle->helper;
    RotaUptime now = rota_scheduler_now(idle->runners->scheduler);
    bool has_exited = rota_process_reap(&helper->process, false);

    if (idle->cache && (has_exited || now >= idle->deadline)) {
        job_cache_forget(idle->cache);
        return PAUSE_END;
    }
    if (has_exited) {
        helper_free(detach_helper(idle));
        g_free(idle);
        return PAUSE_END;
    }
    if (now >= idle->deadline) {
        rota_process_signal(&helper->process, SIGKILL);
        idle->deadline = now + HELPER_EXIT_TIMEOUT;
    }

    /* What is printed between runs belongs to none of them. */
    rota_pipe_read(&helper->outputs[0], STDOUT_FILENO, NULL, NULL);
    rota_pipe_read(&helper->outputs[1], STDERR_FILENO, NULL, NULL);
    return await_helper(helper, false, idle->deadline);
}

static IdleHelper *idle_new(Runners *runners, Helper *helper, GQueue *queue, RotaUptime deadline)
{
    IdleHelper *idle = g_new(IdleHelper, 1);

    *idle =
        (IdleHelper){ runners, helper, .deadline = deadline, .queue = queue, .link.data = idle };
    g_queue_push_tail_link(queue, &idle->link);
    poll_task_init(&idle->task, runners->scheduler, ROTA_PRIORITY_NORMAL, attend_idle, idle);
    rota_timer_unref(&idle->task.timer);
    poll_task_wake(&idle->task, ROTA_PRIORITY_NORMAL);
    return idle;
}

/* Hanging up tells the helper to close its job state and exit. The caller frees `data`. */
static void dismiss(gpointer data)
{
    Runners *runners = ((IdleHelper *)data)->runners;
    Helper *helper = detach_helper(data);

    wire_clear(&helper->wire);
    idle_new(runners, helper, &runners->helpers.exiting,
             rota_scheduler_update_now(runners->scheduler) + HELPER_EXIT_TIMEOUT);
}

/* Takes over a helper whose run has ended normally, and keeps it for its job's next run. */
static void keep_idle_helper(Execution *execution, Helper *helper)
{
    GQueue *queue = &execution->runners->helpers.idle;
    RotaUptime now = rota_scheduler_now(execution->runners->scheduler);
    IdleHelper *idle = idle_new(execution->runners, helper, queue, now + IDLE_TIMEOUT);

    idle->cache = execution->params.cache;
    job_cache_keep(execution, &(RotaJobState){ idle, dismiss });
    if (queue->length > MOST_IDLE)
        job_cache_forget(((IdleHelper *)queue->head->data)->cache);
}

/* The helper that last served this job, if it is still usable; or NULL. The caller owns it. */
static Helper *take_idle_helper(Execution *execution)
{
    g_autofree IdleHelper *idle = job_cache_take(execution).bytes;

    if (!idle)
        return NULL;

    bool is_split = idle->helper->outputs[1] >= 0;
    if (is_split == execution->params.split_output &&
        !rota_process_reap(&idle->helper->process, false))
        return detach_helper(idle);
    dismiss(idle);
    return NULL;
}

void helper_pool_clear(HelperPool *pool)
{
    RotaUptime deadline = rota_clock_uptime() + HELPER_EXIT_TIMEOUT;

    for (IdleHelper *idle; (idle = g_queue_peek_head(&pool->idle));)
        job_cache_forget(idle->cache);
    for (IdleHelper *idle; (idle = g_queue_peek_head(&pool->exiting)); g_free(idle)) {
        g_autoptr(Helper) helper = detach_helper(idle);

        helper_dismiss(helper, deadline);
    }
}

/* The group of one of the helper's children, which outlives a helper that crashes. */
typedef struct {
    pid_t pid;
    RotaUptime started;
} ChildGroup;

typedef struct {
    Execution execution;
    Helper *helper;
    RotaUptime began;
    GArray *groups;
    RotaSweep *sweep; /* set once the helper is dead or being killed; it is then heard no more */
} ProcessRun;

static bool start(Execution *execution, GError **error)
{
    ProcessRun *self = (ProcessRun *)execution;
    const RotaPluginInfo *plugin = execution->input->plugin;
    HelperOutput output = execution->params.split_output ? OUTPUT_SPLIT : OUTPUT_MERGED;

    self->began = rota_clock_uptime();
    self->groups = g_array_new(FALSE, FALSE, sizeof(ChildGroup));
    self->helper = take_idle_helper(execution);
    if (!self->helper && !(self->helper = helper_new(plugin->path, plugin->image, output, error)))
        return false;
    send_input(&self->helper->wire, WIRE_RUN, execution->expires, execution->input);
    return true;
}

static void forget_empty_groups(GArray *groups)
{
    for (unsigned i = groups->len; i-- > 0;) {
        ChildGroup group = g_array_index(groups, ChildGroup, i);
        RotaProcessStat stat;
        bool is_reused = rota_process_stat(group.pid, &stat) && stat.started != group.started;

        if (is_reused || kill(-group.pid, 0) != 0)
            g_array_remove_index_fast(groups, i);
    }
}

/* Kills the helper, and all that it started for this run. */
static void kill_processes(ProcessRun *self)
{
    if (self->sweep)
        return;
    self->sweep = rota_sweep_new(self->execution.input->facts[ROTA_FACT_TAG], self->began);

    RotaUptime now = rota_clock_uptime();
    forget_empty_groups(self->groups);
    for (unsigned i = 0; i < self->groups->len; i++)
        rota_sweep_add_session(self->sweep, g_array_index(self->groups, ChildGroup, i).pid, now);
    rota_sweep_add_session(self->sweep, self->helper->process.pid, now);
    rota_sweep_start(self->sweep, SIGKILL);
}

/* The helper waits for the answer, so a true child is still there to be seen as its own. Without
 * this check, a false message could have any process killed. */
static bool accept_child(ProcessRun *self, pid_t pid)
{
    Wire *wire = &self->helper->wire;
    RotaProcessStat stat;
    bool is_its_own = rota_process_stat(pid, &stat) && stat.parent == self->helper->process.pid;

    /* A helper that does not read must not make answers pile up. */
    if (!wire->out->len)
        wire_send(wire, &(RotaMessage){ .kind = WIRE_ACK });
    if (!is_its_own)
        return false;
    forget_empty_groups(self->groups);
    for (unsigned i = 0; i < self->groups->len; i++) {
        if (g_array_index(self->groups, ChildGroup, i).pid == pid)
            return false;
    }
    g_array_append_val(self->groups, ((ChildGroup){ pid, stat.started }));
    return true;
}

static void drain(ProcessRun *self)
{
    rota_pipe_drain(&self->helper->outputs[0], STDOUT_FILENO, report_message, self);
    rota_pipe_drain(&self->helper->outputs[1], STDERR_FILENO, report_message, self);
}

static void blame_plugin(Execution *execution, const char *what)
{
    g_autofree char *message =
        g_strdup_printf("plugin \"%s\" %s", execution->input->plugin->name, what);

    execution_conclude(execution, execution->stop ? ENDING_STOPPED : ENDING_FAILED, message);
}

static RotaPause await_death(ProcessRun *self)
{
    RotaProcess *process = &self->helper->process;
    RotaUptime now = rota_scheduler_now(self->execution.runners->scheduler);

    kill_processes(self);
    if (!rota_process_reap(process, false) || !rota_sweep_is_done(self->sweep))
        return await_helper(self->helper, false, now + ROTA_PROCESS_POLL);

    g_autofree char *end = rota_process_describe_end(process->status);
    blame_plugin(&self->execution, end);
    drain(self);
    return PAUSE_END;
}

static RotaPause handle_message(ProcessRun *self, const RotaMessage *message)
{
    if (message->kind == ROTA_MESSAGE_SPAWNED && !accept_child(self, (pid_t)message->pid))
        return PAUSE_YIELD;
    report_message(&self->execution, message);
    if (message->kind != WIRE_END)
        return PAUSE_YIELD;
    drain(self);
    keep_idle_helper(&self->execution, g_steal_pointer(&self->helper));
    return PAUSE_END;
}

static RotaPause turn(Execution *execution)
{
    ProcessRun *self = (ProcessRun *)execution;
    Helper *helper = self->helper;
    RotaMessage message;

    rota_pipe_read(&helper->outputs[0], STDOUT_FILENO, report_message, execution);
    rota_pipe_read(&helper->outputs[1], STDERR_FILENO, report_message, execution);
    if (self->sweep)
        return await_death(self);

    /* Asked first, so that whatever a dead helper had sent is still read. */
    bool is_dead = rota_process_reap(&helper->process, false);
    wire_flush(&helper->wire);
    Received received = wire_receive(&helper->wire, &message);
    if (received == RECEIVED_MESSAGE)
        return handle_message(self, &message);
    if (received == RECEIVED_NOTHING && !is_dead)
        return await_helper(helper, true, ROTA_NEVER);
    if (received == RECEIVED_NONSENSE)
        blame_plugin(execution, "wrote nonsense to rota's own descriptor");
    return await_death(self);
}

static void stop(Execution *execution)
{
    ProcessRun *self = (ProcessRun *)execution;

    if (!self->helper || self->sweep)
        return;
    if (execution->stop != STOP_OVERDUE) {
        wire_send(&self->helper->wire,
                  &(RotaMessage){ .kind = execution->stop == STOP_ASKED ? WIRE_STOP : WIRE_KILL });
        return;
    }

    g_autofree char *what = g_strdup_printf("did not stop within its grace of %s, and was killed",
                                            rota_duration_format(execution->input->grace).text);
    blame_plugin(execution, what);
    rota_process_signal(&self->helper->process, SIGKILL);
}

static void clear(Execution *execution)
{
    ProcessRun *self = (ProcessRun *)execution;

    if (self->helper) {
        kill_processes(self);
        if (!rota_sweep_is_done(self->sweep))
            rota_sweep_flush();
        helper_free(self->helper);
    }
    if (self->sweep && execution->input->facts[ROTA_FACT_TAG])
        rota_report_remove_all(execution->input->facts[ROTA_FACT_TAG]);
    g_clear_pointer(&self->sweep, rota_sweep_free);
    g_array_unref(self->groups);
}

const Runner process_runner = { sizeof(ProcessRun), start, turn, stop, clear };
