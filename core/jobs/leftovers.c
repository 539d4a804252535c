/* Gives each of a dead daemon's runs its grace, and tells when its processes are gone. */

#include "jobs/leftovers.h"

#include <signal.h>

#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/plugin/process.h"
#include "lib/plugin/report.h"
#include "lib/plugin/sweep.h"
#include "lib/sched/host.h"

/* A process that KILL has not ended by then is stuck in the kernel, and must not stop its job for
 * ever. */
#define KILL_TIMEOUT (10 * ROTA_SECOND)

typedef struct {
    RotaSweep *processes;
    gpointer owner;
    RotaDuration grace;
    bool is_killing;
} Target;

struct Sweep {
    RotaScheduler *scheduler;
    RotaFunc gone;
    GThread *thread;
    GArray *targets; /* those with processes left */
};

/* False once there is nothing more to wait for. */
static bool follow(Target *target, RotaDuration elapsed)
{
    if (rota_sweep_is_done(target->processes))
        return false;
    if (elapsed > target->grace && !target->is_killing) {
        target->is_killing = true;
        rota_sweep_start(target->processes, SIGKILL);
    }
    if (elapsed < rota_time_add(target->grace, KILL_TIMEOUT))
        return true;
    rota_log_about(ROTA_LOG_ERROR, NULL, 0, "some leftover processes cannot be killed");
    return false;
}

static void follow_all(Sweep *sweep, RotaDuration elapsed)
{
    for (unsigned i = sweep->targets->len; i-- > 0;) {
        Target *target = &g_array_index(sweep->targets, Target, i);

        if (follow(target, elapsed))
            continue;
        if (target->owner)
            rota_scheduler_post(sweep->scheduler, sweep->gone, target->owner);
        rota_sweep_free(target->processes);
        g_array_remove_index_fast(sweep->targets, i);
    }
}

static gpointer sweep_until_clean(gpointer data)
{
    Sweep *sweep = data;
    RotaUptime start = rota_clock_uptime();

    while (sweep->targets->len > 0) {
        g_usleep(ROTA_PROCESS_POLL / (ROTA_SECOND / G_USEC_PER_SEC));
        follow_all(sweep, rota_clock_uptime() - start);
    }
    return NULL;
}

Sweep *sweep_new(RotaScheduler *scheduler, RotaFunc gone)
{
    Sweep *sweep = g_new0(Sweep, 1);

    sweep->scheduler = scheduler;
    sweep->gone = gone;
    sweep->targets = g_array_new(FALSE, FALSE, sizeof(Target));
    return sweep;
}

void sweep_add(Sweep *sweep, const char *tag, GArray *leaders, RotaDuration grace, gpointer owner)
{
    Target target = { rota_sweep_new(tag, 0), owner, grace, false };

    for (unsigned i = 0; leaders && i < leaders->len; i++) {
        const SavedProcess *leader = &g_array_index(leaders, SavedProcess, i);

        rota_sweep_add_session(target.processes, leader->pid, leader->seen);
    }
    rota_report_remove_all(tag);
    rota_sweep_start(target.processes, SIGTERM);
    g_array_append_val(sweep->targets, target);
}

void sweep_start(Sweep *sweep)
{
    if (sweep->targets->len == 0)
        return;
    sweep->thread = g_thread_try_new("rota-leftovers", sweep_until_clean, sweep, NULL);

    /* The leftovers may be why there is no thread to be had, and then no job could start either. */
    if (!sweep->thread)
        sweep_until_clean(sweep);
}

void sweep_free(Sweep *sweep)
{
    if (sweep->thread)
        g_thread_join(sweep->thread);
    g_array_unref(sweep->targets);
    g_free(sweep);
}
