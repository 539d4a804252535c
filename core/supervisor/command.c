/* A held command, which is a run of librota's own one-step plugin. */

#include "lib/base/time.h"
#include "lib/plugin/exec.h"
#include "supervisor/held-run.h"

typedef struct {
    HeldRun held;
    RotaRunInput *input;
    RotaRun *run;
    RotaJobState job_state;
    Cgroup *cgroup; /* NULL for none */
} CommandRun;

static RotaUptime now(gpointer run)
{
    return rota_scheduler_update_now(((HeldRun *)run)->server->scheduler);
}

/* That plugin never asks whether to yield. */
static const RotaRunHost host = { .now = now, .send = held_run_report };

static bool start(HeldRun *held, int image_fd G_GNUC_UNUSED, GError **error)
{
    CommandRun *self = (CommandRun *)held;
    const Order *order = &held->order;
    g_autoptr(RotaPluginInfo) plugin = rota_plugin_info_new("", &rota_command_plugin, NULL, error);

    if (!plugin || !held_run_make_cgroup(held, &self->cgroup, error))
        return false;
    self->input = rota_input_new(plugin, &(RotaRunFacts){ .dir = order->dir, .tag = order->tag });
    self->input->command = g_bytes_ref(order->work);
    self->input->grace = order->grace;
    self->input->split_output = order->split_output;
    self->run = rota_run_new(&rota_command_plugin, self->input, &self->job_state, &host, held);
    if (self->cgroup)
        rota_run_set_cgroup(self->run, self->cgroup->fd, false);
    return true;
}

static RotaPause turn(HeldRun *held)
{
    CommandRun *self = (CommandRun *)held;
    RotaPause pause = rota_run_advance(self->run);

    if (pause.kind == ROTA_PAUSE_END) {
        const char *message;
        Ending ending = rota_run_ending(self->run, &message);

        held_run_conclude(held, ending, message);
        held_run_account(held, server_discount_own_peak(held->server, rota_run_usage(self->run)),
                         self->cgroup);
    }
    return pause;
}

static void stop(HeldRun *held)
{
    CommandRun *self = (CommandRun *)held;

    if (held->stop == STOP_ASKED)
        rota_run_stop(self->run);
    else
        rota_run_kill(self->run);
}

static void clear(HeldRun *held)
{
    CommandRun *self = (CommandRun *)held;

    if (!self->run)
        return;
    if (!held->has_concluded)
        rota_run_kill(self->run);
    rota_run_free(self->run);
    rota_input_free(self->input);
    g_clear_pointer(&self->cgroup, cgroup_release);
}

const HeldKind held_command = { sizeof(CommandRun), start, turn, stop, clear };
