/* Process mode: a run's steps are taken in a helper, whose death ends nothing but that run. */

#include <signal.h>
#include <sys/ioctl.h>

#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/plugin/descriptors.h"
#include "lib/plugin/sweep.h"
#include "runners/execution.h"
#include "runners/helper.h"

enum { MOST_IDLE = 32 };

#define IDLE_TIMEOUT (10 * ROTA_MINUTE)

/* A helper between two runs. */
typedef struct {
    HelperPool *pool;
    GList link; /* in the pool's `idle` while it has a memory, then in `exiting` */
    Helper *helper;
    JobMemory *memory;   /* which keeps it; NULL once it is told to exit */
    RotaUptime deadline; /* for its next run, or for its exit */
    Turns turns;
    struct pollfd watched[3];
} IdleHelper;

static Helper *idle_take_helper(IdleHelper *idle)
{
    Helper *helper = idle->helper;

    turns_clear(&idle->turns);
    g_queue_unlink(idle->memory ? &idle->pool->idle : &idle->pool->exiting, &idle->link);
    g_free(idle);
    return helper;
}

/* Hanging up tells the helper to close its job state and exit. */
static void dismiss(gpointer data)
{
    IdleHelper *idle = data;

    g_queue_unlink(&idle->pool->idle, &idle->link);
    g_queue_push_tail_link(&idle->pool->exiting, &idle->link);
    idle->memory = NULL;
    idle->deadline = rota_scheduler_update_now(idle->turns.scheduler) + HELPER_EXIT_TIMEOUT;
    wire_clear(&idle->helper->wire);
    turns_wake(&idle->turns, ROTA_PRIORITY_NORMAL);
}

/* What is printed between runs belongs to none of them. */
static struct pollfd drop_output(int *fd)
{
    char bytes[ROTA_LARGEST_OUTPUT];

    if (*fd >= 0 && read(*fd, bytes, sizeof bytes) == 0)
        descriptor_close(fd);
    return (struct pollfd){ .fd = *fd, .events = POLLIN };
}

static RotaPause attend_idle(gpointer data)
{
    IdleHelper *idle = data;
    RotaProcess *process = &idle->helper->process;
    RotaUptime now = rota_scheduler_now(idle->turns.scheduler);
    bool has_exited = rota_process_reap(process, false);

    if (idle->memory && (has_exited || now >= idle->deadline)) {
        job_memory_forget(idle->memory);
        return PAUSE_YIELD;
    }
    if (has_exited) {
        helper_free(idle_take_helper(idle));
        return PAUSE_END;
    }
    if (now >= idle->deadline) {
        rota_process_signal(process, SIGKILL);
        idle->deadline = now + HELPER_EXIT_TIMEOUT;
    }
    idle->watched[0] = drop_output(&idle->helper->outputs[0]);
    idle->watched[1] = drop_output(&idle->helper->outputs[1]);
    idle->watched[2] = (struct pollfd){ .fd = process->pidfd, .events = POLLIN };
    return pause_for(idle->watched, G_N_ELEMENTS(idle->watched), idle->deadline);
}

/* Takes over a helper whose run has ended normally, and keeps it for its job's next run. */
static void keep_idle_helper(Execution *execution, Helper *helper)
{
    Runners *runners = execution->runners;
    IdleHelper *idle = g_new0(IdleHelper, 1);

    *idle = (IdleHelper){ .pool = &runners->helpers,
                          .link.data = idle,
                          .helper = helper,
                          .memory = execution->order.memory,
                          .deadline = rota_scheduler_now(runners->scheduler) + IDLE_TIMEOUT };
    g_queue_push_tail_link(&idle->pool->idle, &idle->link);
    turns_init(&idle->turns, runners->scheduler, ROTA_PRIORITY_NORMAL, attend_idle, idle);
    rota_timer_unref(&idle->turns.timer);
    turns_wake(&idle->turns, ROTA_PRIORITY_NORMAL);
    job_memory_keep(idle->memory, execution->order.job, idle, dismiss);
    if (runners->helpers.idle.length > MOST_IDLE)
        job_memory_forget(((IdleHelper *)runners->helpers.idle.head->data)->memory);
}

/* The helper that last served this run's job, if it is still usable; or NULL. The caller owns it.
 */
static Helper *take_idle_helper(Execution *execution)
{
    IdleHelper *idle = job_memory_take(execution->order.memory, execution->order.job);

    if (!idle)
        return NULL;

    bool is_split = idle->helper->outputs[1] >= 0;
    if (is_split == execution->order.split_output &&
        !rota_process_reap(&idle->helper->process, false))
        return idle_take_helper(idle);
    dismiss(idle);
    return NULL;
}

void helper_pool_clear(HelperPool *pool)
{
    RotaUptime deadline = rota_clock_uptime() + HELPER_EXIT_TIMEOUT;

    for (IdleHelper *idle; (idle = g_queue_peek_head(&pool->idle));)
        job_memory_forget(idle->memory);
    for (IdleHelper *idle; (idle = g_queue_peek_head(&pool->exiting));) {
        g_autoptr(Helper) helper = idle_take_helper(idle);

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
    struct pollfd watched[4];
} ProcessRun;

static bool start(Execution *execution, GError **error)
{
    ProcessRun *self = (ProcessRun *)execution;
    const RotaPluginInfo *plugin = execution->input->plugin;
    HelperOutput output = execution->order.split_output ? OUTPUT_SPLIT : OUTPUT_MERGED;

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

/* Passes on one piece of what the plugin printed, and returns its size. */
static size_t read_output(ProcessRun *self, int index)
{
    int *fd = &self->helper->outputs[index];
    char bytes[ROTA_LARGEST_OUTPUT];
    ssize_t size = *fd < 0 ? -1 : read(*fd, bytes, sizeof bytes);

    if (size == 0)
        descriptor_close(fd);
    if (size <= 0)
        return 0;
    report_output(self, STDOUT_FILENO + index, bytes, (size_t)size);
    return (size_t)size;
}

static void drain(ProcessRun *self)
{
    for (int i = 0; i < 2; i++) {
        int held = 0;

        if (self->helper->outputs[i] >= 0)
            ioctl(self->helper->outputs[i], FIONREAD, &held);
        for (size_t size; held > 0 && (size = read_output(self, i));)
            held -= (int)size;
    }
}

static RotaPause await_helper(ProcessRun *self, bool needs_polling)
{
    Helper *helper = self->helper;
    RotaUptime now = rota_scheduler_now(self->execution.runners->scheduler);

    self->watched[0] = (struct pollfd){ .fd = helper->process.pidfd, .events = POLLIN };
    self->watched[1] = (struct pollfd){ .fd = helper->outputs[0], .events = POLLIN };
    self->watched[2] = (struct pollfd){ .fd = helper->outputs[1], .events = POLLIN };
    self->watched[3] = self->sweep ? (struct pollfd){ .fd = -1 } : wire_watch(&helper->wire);
    return pause_for(self->watched, G_N_ELEMENTS(self->watched),
                     needs_polling ? now + ROTA_PROCESS_POLL : ROTA_NEVER);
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

    kill_processes(self);
    if (!rota_process_reap(process, false) || !rota_sweep_is_done(self->sweep))
        return await_helper(self, true);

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

    read_output(self, 0);
    read_output(self, 1);
    if (self->sweep)
        return await_death(self);

    /* Asked first, so that whatever a dead helper had sent is still read. */
    bool is_dead = rota_process_reap(&helper->process, false);
    wire_flush(&helper->wire);
    Received received = wire_receive(&helper->wire, &message);
    if (received == RECEIVED_MESSAGE)
        return handle_message(self, &message);
    if (received == RECEIVED_NOTHING && !is_dead)
        return await_helper(self, false);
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
    g_clear_pointer(&self->sweep, rota_sweep_free);
    g_array_unref(self->groups);
}

const Runner process_runner = { sizeof(ProcessRun), start, turn, stop, clear };
