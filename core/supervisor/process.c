/* Process mode: a run's steps are taken in a helper, whose death ends nothing but that run. */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "lib/plugin/cgroup-files.h"
#include "lib/plugin/report.h"
#include "lib/plugin/sweep.h"
#include "supervisor/held-run.h"

/* The group of one of the helper's children, which outlives a helper that crashes. */
typedef struct {
    pid_t pid;
    RotaUptime started;
} ChildGroup;

typedef struct {
    HeldRun held;
    Helper *helper; /* NULL while it waits for one */
    int image_fd;   /* the plugin's copy, meanwhile; or -1 */
    RotaUptime began;
    GArray *groups;
    RotaUsage usage;  /* as the helper tells it: with the processor time of all its runs */
    RotaSweep *sweep; /* set once the helper is dead or being killed; it is then heard no more */
} ProcessRun;

/* A helper stays in its cgroup, since the memory that it holds would not move with it. But what an
 * earlier run has left there is not this run's, to be limited or stopped with it. */
static bool prepare_cgroup(HeldRun *held, Helper *helper)
{
    Cgroup *cgroup = helper->cgroup;

    if (!cgroup)
        return !limits_are_set(&held->order.limits);
    if (memcmp(&cgroup->limits, &held->order.limits, sizeof(Limits)) != 0)
        return false;
    if (!cgroup_has_others(cgroup, helper->process.pid)) {
        cgroup_count_usage(cgroup, &(RotaUsage){ 0 });
        return true;
    }
    held_run_make_cgroup(held, &helper->cgroup, NULL);

    bool has_moved = helper->cgroup && rota_cgroup_write(helper->cgroup->fd, "cgroup.procs", "%d",
                                                         helper->process.pid);
    cgroup_release(cgroup);
    return has_moved;
}

/* `idle` if it can serve, or else a new one. It takes that, which may be NULL, and the caller owns
 * the result. */
static Helper *choose_helper(HeldRun *held, Helper *idle, int image_fd, GError **error)
{
    const Order *order = &held->order;
    HelperOutput output = order->split_output ? OUTPUT_SPLIT : OUTPUT_MERGED;
    Cgroup *cgroup;

    if (idle)
        idle->plugin_key = 0;
    if (idle && (idle->outputs[1] >= 0) == order->split_output && prepare_cgroup(held, idle))
        return idle;
    if (idle)
        helper_pool_keep(held->server, idle, 0);
    if (!held_run_make_cgroup(held, &cgroup, error))
        return NULL;
    return helper_new(order->helper, order->plugin_path, image_fd, output, cgroup, error);
}

static bool begin(ProcessRun *self, Helper *idle, int image_fd, GError **error)
{
    const Order *order = &self->held.order;
    RotaMessage input = message_of_bytes(WIRE_RUN, order->expires, order->work);

    self->began = rota_clock_uptime();
    self->helper = choose_helper(&self->held, idle, image_fd, error);
    if (!self->helper)
        return false;
    input.second = self->helper->cgroup != NULL;
    wire_send(&self->helper->wire, &input);
    return true;
}

static bool start(HeldRun *held, int image_fd, GError **error)
{
    ProcessRun *self = (ProcessRun *)held;
    Helper *idle = helper_pool_take(held);

    self->groups = g_array_new(FALSE, FALSE, sizeof(ChildGroup));
    self->image_fd = -1;
    if (idle || !helper_pool_wait(held))
        return begin(self, idle, image_fd, error);
    return image_fd < 0 || (self->image_fd = fcntl(image_fd, F_DUPFD_CLOEXEC, 0)) >= 0 ||
           rota_throw(error, ROTA_ERROR_FAILED, "cannot start a helper: %s", g_strerror(errno));
}

void held_process_go_on(HeldRun *held, Helper *helper)
{
    ProcessRun *self = (ProcessRun *)held;
    g_autoptr(GError) error = NULL;

    if (!begin(self, helper, self->image_fd, &error))
        held_run_conclude(held, ENDING_FAILED, error->message);
    descriptor_close(&self->image_fd);
    poll_task_wake(&held->task, ROTA_PRIORITY_NORMAL);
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
    self->sweep = rota_sweep_new(self->held.order.tag, self->began);

    RotaUptime now = rota_clock_uptime();
    forget_empty_groups(self->groups);
    for (unsigned i = 0; i < self->groups->len; i++)
        rota_sweep_add_session(self->sweep, g_array_index(self->groups, ChildGroup, i).pid, now);
    rota_sweep_add_session(self->sweep, self->helper->process.pid, now);
    if (self->helper->cgroup)
        rota_sweep_set_cgroup(self->sweep, self->helper->cgroup->fd);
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
    rota_pipe_drain(&self->helper->outputs[0], STDOUT_FILENO, held_run_report, self);
    rota_pipe_drain(&self->helper->outputs[1], STDERR_FILENO, held_run_report, self);
}

static void blame_plugin(HeldRun *held, const char *what)
{
    g_autofree char *message = g_strdup_printf("plugin \"%s\" %s", held->order.plugin_name, what);

    held_run_conclude(held, held->stop ? ENDING_STOPPED : ENDING_FAILED, message);
}

static void account(ProcessRun *self)
{
    Helper *helper = self->helper;
    RotaUsage usage = { MAX(self->usage.cpu - helper->cpu, 0), self->usage.peak_memory };

    helper->cpu = MAX(self->usage.cpu, helper->cpu);
    held_run_account(&self->held, usage, helper->cgroup);
}

/* The peak of a helper that has served before may be that of an earlier run's child. */
static void account_for_dead(ProcessRun *self)
{
    RotaUsage usage = server_discount_own_peak(self->held.server, self->helper->process.usage);

    self->usage.cpu = usage.cpu;
    if (!self->helper->cpu)
        self->usage.peak_memory = usage.peak_memory;
    account(self);
}

static RotaPause await_death(ProcessRun *self)
{
    RotaProcess *process = &self->helper->process;
    RotaUptime now = rota_scheduler_now(self->held.server->scheduler);

    kill_processes(self);
    if (!rota_process_reap(process, false) || !rota_sweep_is_done(self->sweep))
        return helper_pause(self->helper, false, now + ROTA_PROCESS_POLL);

    g_autofree char *end = rota_process_describe_end(process->status);
    blame_plugin(&self->held, end);
    drain(self);
    account_for_dead(self);
    return PAUSE_END;
}

/* A helper that is stopped ends only the processes of a plugin that has used rota_spawn(). */
static RotaPause finish(ProcessRun *self, bool is_free)
{
    HeldRun *held = &self->held;
    Helper *helper = self->helper;

    if (held->ending == ENDING_STOPPED && helper->cgroup &&
        cgroup_has_others(helper->cgroup, helper->process.pid))
        return await_death(self);
    drain(self);
    account(self);
    helper->plugin_key = is_free ? held->order.plugin_key : 0;
    helper_pool_keep(held->server, g_steal_pointer(&self->helper), held->order.helper_key);
    return PAUSE_END;
}

static RotaPause handle_message(ProcessRun *self, const RotaMessage *message)
{
    if (message->kind == ROTA_MESSAGE_SPAWNED && !accept_child(self, (pid_t)message->pid))
        return PAUSE_YIELD;
    if (message->kind == ROTA_MESSAGE_USAGE)
        self->usage = (RotaUsage){ message->cpu, message->peak_memory };
    else
        held_run_report(&self->held, message);
    return message->kind == WIRE_END ? finish(self, message->second) : PAUSE_YIELD;
}

static RotaPause turn(HeldRun *held)
{
    ProcessRun *self = (ProcessRun *)held;
    Helper *helper = self->helper;
    RotaMessage message;

    if (!helper)
        return held->has_concluded ? PAUSE_END : pause_for(NULL, 0, ROTA_NEVER);
    rota_pipe_read(&helper->outputs[0], STDOUT_FILENO, held_run_report, held);
    rota_pipe_read(&helper->outputs[1], STDERR_FILENO, held_run_report, held);
    if (self->sweep)
        return await_death(self);

    /* Asked first, so that whatever a dead helper had sent is still read. */
    bool is_dead = rota_process_reap(&helper->process, false);
    wire_flush(&helper->wire);
    Received received = wire_receive(&helper->wire, &message);
    if (received == RECEIVED_MESSAGE)
        return handle_message(self, &message);
    if (received == RECEIVED_NOTHING && !is_dead)
        return helper_pause(helper, true, ROTA_NEVER);
    if (received == RECEIVED_NONSENSE)
        blame_plugin(held, "wrote nonsense to rota's own descriptor");
    return await_death(self);
}

static void stop(HeldRun *held)
{
    ProcessRun *self = (ProcessRun *)held;

    if (!self->helper) {
        helper_pool_leave(held);
        held_run_conclude(held, ENDING_STOPPED, NULL);
    }
    if (!self->helper || self->sweep)
        return;
    if (held->stop != STOP_OVERDUE) {
        wire_send(&self->helper->wire,
                  &(RotaMessage){ .kind = held->stop == STOP_ASKED ? WIRE_STOP : WIRE_KILL });
        return;
    }

    g_autofree char *what = g_strdup_printf("did not stop within its grace of %s, and was killed",
                                            rota_duration_format(held->order.grace).text);
    blame_plugin(held, what);
    kill_processes(self);
}

void held_process_confirm_sync(HeldRun *held, int64_t number)
{
    ProcessRun *self = (ProcessRun *)held;

    if (self->helper && !self->sweep)
        wire_send(&self->helper->wire, &(RotaMessage){ WIRE_SYNCED, .first = number });
}

static void clear(HeldRun *held)
{
    ProcessRun *self = (ProcessRun *)held;

    helper_pool_leave(held);
    descriptor_close(&self->image_fd);
    if (self->helper) {
        kill_processes(self);
        if (!rota_sweep_is_done(self->sweep))
            rota_sweep_flush();
    }
    if (self->sweep && held->order.tag)
        rota_report_remove_all(held->order.tag);
    g_clear_pointer(&self->sweep, rota_sweep_free);
    g_clear_pointer(&self->helper, helper_free);
    g_array_unref(self->groups);
}

const HeldKind held_process = { sizeof(ProcessRun), start, turn, stop, clear };
