/* Signals a dead daemon's processes until they are gone.
 *
 * Two signs make a process a run's. Its pid may be on record, but the record is written a moment
 * after the start. Its environment may hold the run's tag, but a program can clear that. */

#include "jobs/leftovers.h"

#include <signal.h>
#include <unistd.h>

#include "base/log.h"
#include "base/time.h"
#include "jobs/proc.h"
#include "sched/host.h"

/* A process that KILL has not ended by then is stuck in the kernel, and must not stop its job for
 * ever. */
#define KILL_PATIENCE (10 * ROTA_SECOND)

enum { POLL_MICROSECONDS = 20000 };

typedef struct {
    gpointer owner;
    RotaDuration grace;
    unsigned alive; /* as of the last look */
} Target;

struct Sweep {
    RotaScheduler *scheduler;
    RotaFunc gone;
    GThread *thread;
    GPtrArray *targets;    /* those with processes left, once the thread has looked */
    GHashTable *by_tag;    /* owns every Target */
    GHashTable *by_leader; /* recorded pid to Lead */
    GHashTable *sessions;  /* id to Target, for those whose leader was seen to be the run's */
    GHashTable *warned;    /* pids that have had their TERM */
};

typedef struct {
    Target *target;
    RotaUptime seen;
} Lead;

static Target *target_by_tag(Sweep *sweep, pid_t pid)
{
    g_autofree char *tag = proc_variable(pid, "ROTA_TAG");

    return tag ? g_hash_table_lookup(sweep->by_tag, tag) : NULL;
}

static Target *target_of(Sweep *sweep, const Process *process)
{
    Target *target = g_hash_table_lookup(sweep->sessions, GINT_TO_POINTER(process->session));
    const Lead *lead = g_hash_table_lookup(sweep->by_leader, GINT_TO_POINTER(process->pid));

    if (target)
        return target;
    if (lead && process->began <= lead->seen)
        return lead->target;
    return target_by_tag(sweep, process->pid);
}

/* Every process of a run is in a session that the run began, so one member gives the rest away. */
static void find_sessions(Sweep *sweep, const GArray *processes)
{
    for (unsigned i = 0; i < processes->len; i++) {
        const Process *process = &g_array_index(processes, Process, i);
        Target *target = target_of(sweep, process);

        if (target && process->session > 0 && process->session != getsid(0))
            g_hash_table_insert(sweep->sessions, GINT_TO_POINTER(process->session), target);
    }
}

static void signal_processes(Sweep *sweep, const GArray *processes, RotaDuration elapsed)
{
    for (unsigned i = 0; i < processes->len; i++) {
        const Process *process = &g_array_index(processes, Process, i);
        Target *target = g_hash_table_lookup(sweep->sessions, GINT_TO_POINTER(process->session));

        if (!target)
            continue;
        target->alive++;
        if (elapsed > target->grace)
            kill(process->pid, SIGKILL);
        else if (g_hash_table_add(sweep->warned, GINT_TO_POINTER(process->pid)))
            kill(process->pid, SIGTERM);
    }
}

static void report_gone(Sweep *sweep, RotaDuration elapsed)
{
    for (unsigned i = sweep->targets->len; i-- > 0;) {
        Target *target = sweep->targets->pdata[i];
        unsigned alive = target->alive;

        target->alive = 0;
        if (alive && elapsed < rota_time_add(target->grace, KILL_PATIENCE))
            continue;
        if (alive)
            rota_log_about(ROTA_LOG_ERROR, NULL, 0, "%u leftover processes cannot be killed",
                           alive);
        if (target->owner)
            rota_scheduler_post(sweep->scheduler, sweep->gone, target->owner);
        g_ptr_array_remove_index_fast(sweep->targets, i);
    }
}

static gpointer sweep_until_clean(gpointer data)
{
    Sweep *sweep = data;
    RotaUptime start = rota_clock_uptime();

    for (;;) {
        RotaDuration elapsed = rota_clock_uptime() - start;
        g_autoptr(GArray) processes = proc_list_others();

        find_sessions(sweep, processes);
        signal_processes(sweep, processes, elapsed);
        report_gone(sweep, elapsed);
        if (sweep->targets->len == 0)
            return NULL;
        g_usleep(POLL_MICROSECONDS);
    }
}

Sweep *sweep_new(RotaScheduler *scheduler, RotaFunc gone)
{
    Sweep *sweep = g_new0(Sweep, 1);

    sweep->scheduler = scheduler;
    sweep->gone = gone;
    sweep->targets = g_ptr_array_new();
    sweep->by_tag = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    sweep->by_leader = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    sweep->sessions = g_hash_table_new(NULL, NULL);
    sweep->warned = g_hash_table_new(NULL, NULL);
    return sweep;
}

void sweep_add(Sweep *sweep, const char *tag, GArray *leaders, RotaDuration grace, gpointer owner)
{
    Target *target = g_new(Target, 1);

    *target = (Target){ .owner = owner, .grace = grace };
    g_ptr_array_add(sweep->targets, target);
    g_hash_table_insert(sweep->by_tag, g_strdup(tag), target);
    for (unsigned i = 0; leaders && i < leaders->len; i++) {
        const SavedProcess *leader = &g_array_index(leaders, SavedProcess, i);
        Lead *lead = g_new(Lead, 1);

        *lead = (Lead){ target, leader->seen };
        g_hash_table_insert(sweep->by_leader, GINT_TO_POINTER(leader->pid), lead);
    }
}

void sweep_start(Sweep *sweep)
{
    if (sweep->targets->len == 0)
        return;
    sweep->thread = g_thread_try_new("rota-sweep", sweep_until_clean, sweep, NULL);

    /* The leftovers may be why there is no thread to be had, and then no job could start either. */
    if (!sweep->thread)
        sweep_until_clean(sweep);
}

void sweep_free(Sweep *sweep)
{
    if (sweep->thread)
        g_thread_join(sweep->thread);
    g_ptr_array_unref(sweep->targets);
    g_hash_table_unref(sweep->by_tag);
    g_hash_table_unref(sweep->by_leader);
    g_hash_table_unref(sweep->sessions);
    g_hash_table_unref(sweep->warned);
    g_free(sweep);
}
