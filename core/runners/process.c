/* Process mode: a run's steps are taken in a helper, whose death ends nothing but that run. */

#include <signal.h>
#include <sys/ioctl.h>

#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/plugin/descriptors.h"
#include "lib/plugin/sweep.h"
#include "runners/spares.h"

/* The group of one of the helper's children, which outlives a helper that crashes. */
typedef struct {
    pid_t pid;
    RotaUptime started;
} Group;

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
    self->groups = g_array_new(FALSE, FALSE, sizeof(Group));
    self->helper = spare_take(execution);
    if (!self->helper && !(self->helper = helper_new(plugin->path, plugin->image, output, error)))
        return false;
    send_input(&self->helper->wire, WIRE_RUN, execution->expires, execution->input);
    return true;
}

static void forget_empty_groups(GArray *groups)
{
    for (unsigned i = groups->len; i-- > 0;) {
        Group group = g_array_index(groups, Group, i);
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
        rota_sweep_add_session(self->sweep, g_array_index(self->groups, Group, i).pid, now);
    rota_sweep_add_session(self->sweep, self->helper->process.pid, now);
    rota_sweep_start(self->sweep, SIGKILL);
}

/* The helper waits for the answer, so a true child is still there to be seen as its own. Without
 * this look, a false message could have any process killed. */
static bool note_child(ProcessRun *self, pid_t pid)
{
    Wire *wire = &self->helper->wire;
    RotaProcessStat stat;
    bool is_its_own = rota_process_stat(pid, &stat) && stat.parent == self->helper->process.pid;

    /* A helper that does not read gets no pile of answers. */
    if (!wire->out->len)
        wire_send(wire, &(RotaMessage){ .kind = WIRE_ACK });
    if (!is_its_own)
        return false;
    forget_empty_groups(self->groups);
    for (unsigned i = 0; i < self->groups->len; i++) {
        if (g_array_index(self->groups, Group, i).pid == pid)
            return false;
    }
    g_array_append_val(self->groups, ((Group){ pid, stat.started }));
    return true;
}

/* Passes on one piece of what the plugin printed, and returns its size. */
static size_t pump(ProcessRun *self, int index)
{
    int *fd = &self->helper->outlets[index];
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

        if (self->helper->outlets[i] >= 0)
            ioctl(self->helper->outlets[i], FIONREAD, &held);
        for (size_t size; held > 0 && (size = pump(self, i));)
            held -= (int)size;
    }
}

static RotaPause await_helper(ProcessRun *self, bool needs_polling)
{
    Helper *helper = self->helper;
    RotaUptime now = rota_scheduler_now(self->execution.runners->scheduler);

    self->watched[0] = (struct pollfd){ .fd = helper->process.pidfd, .events = POLLIN };
    self->watched[1] = (struct pollfd){ .fd = helper->outlets[0], .events = POLLIN };
    self->watched[2] = (struct pollfd){ .fd = helper->outlets[1], .events = POLLIN };
    self->watched[3] = self->sweep ? (struct pollfd){ .fd = -1 } : wire_watch(&helper->wire);
    return pause_for(self->watched, G_N_ELEMENTS(self->watched),
                     needs_polling ? now + ROTA_PROCESS_POLL : ROTA_NEVER);
}

static void conclude_badly(Execution *execution, const char *what)
{
    g_autofree char *message =
        g_strdup_printf("plugin \"%s\" %s", execution->input->plugin->name, what);

    execution_conclude(execution, execution->stop ? ENDING_STOPPED : ENDING_FAILED, message);
}

static RotaPause bury(ProcessRun *self)
{
    RotaProcess *process = &self->helper->process;

    kill_processes(self);
    if (!rota_process_reap(process, false) || !rota_sweep_is_done(self->sweep))
        return await_helper(self, true);

    g_autofree char *end = rota_process_describe_end(process->status);
    conclude_badly(&self->execution, end);
    drain(self);
    return PAUSE_END;
}

static RotaPause hear(ProcessRun *self, const RotaMessage *message)
{
    if (message->kind == ROTA_MESSAGE_SPAWNED && !note_child(self, (pid_t)message->pid))
        return PAUSE_YIELD;
    report_message(&self->execution, message);
    if (message->kind != WIRE_END)
        return PAUSE_YIELD;
    drain(self);
    spare_keep(&self->execution, g_steal_pointer(&self->helper));
    return PAUSE_END;
}

static RotaPause turn(Execution *execution)
{
    ProcessRun *self = (ProcessRun *)execution;
    Helper *helper = self->helper;
    RotaMessage message;

    pump(self, 0);
    pump(self, 1);
    if (self->sweep)
        return bury(self);

    /* Asked first, so that whatever a dead helper had sent is still read. */
    bool is_dead = rota_process_reap(&helper->process, false);
    wire_flush(&helper->wire);
    Received received = wire_receive(&helper->wire, &message);
    if (received == RECEIVED_MESSAGE)
        return hear(self, &message);
    if (received == RECEIVED_NOTHING && !is_dead)
        return await_helper(self, false);
    if (received == RECEIVED_NONSENSE)
        conclude_badly(execution, "wrote nonsense to rota's own descriptor");
    return bury(self);
}

static void stop(Execution *execution)
{
    ProcessRun *self = (ProcessRun *)execution;

    if (!self->helper || self->sweep)
        return;
    if (execution->stop != STOP_OVERSTAYED) {
        wire_send(&self->helper->wire,
                  &(RotaMessage){ .kind = execution->stop == STOP_ASKED ? WIRE_STOP : WIRE_KILL });
        return;
    }

    g_autofree char *what = g_strdup_printf("did not stop within its grace of %s, and was killed",
                                            rota_duration_format(execution->input->grace).text);
    conclude_badly(execution, what);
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
