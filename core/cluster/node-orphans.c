/* Clears up after an earlier daemon of this node that crashed. */

#include "cluster/node.h"

/* The note that tells of an orphan's end waits in here, until its processes are gone. */
typedef struct {
    ClusterNode *node;
    Update *update; /* NULL if another node has ended the run already */
} Orphan;

static void on_gone(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer data)
{
    g_autofree Orphan *orphan = data;

    orphan->node->sweeping--;
    cluster_tell(orphan->node, orphan->update);
}

static Update *note_end(const Jobs *jobs, const Assignment *assignment)
{
    Update *update = update_new(UPDATE_END, assignment->job);

    update->run = assignment->run;
    update->fence = assignment->fence;
    update->status = ROTA_STATUS_INTERRUPTED;
    update->message = jobs_explain_crash(jobs, assignment->job, assignment->run);
    return update;
}

void cluster_sweep(ClusterNode *node, const GArray *assignments)
{
    Jobs *jobs = node->jobs;

    jobs->sweep = sweep_new(jobs->setup.scheduler, on_gone);
    for (unsigned i = 0; i < assignments->len; i++) {
        const Assignment *assignment = &g_array_index(assignments, Assignment, i);
        const LiveJob *job = jobs_find(jobs, assignment->job);
        g_autoptr(GArray) leaders = processes_parse(assignment->processes, jobs->setup.boot);
        Orphan orphan = { node, assignment->fence ? note_end(jobs, assignment) : NULL };

        sweep_add(jobs->sweep, run_tag(jobs, assignment->run).text, leaders,
                  job ? job->base.spec->policy.grace : STRAY_GRACE,
                  g_memdup2(&orphan, sizeof orphan));
    }
    node->sweeping = assignments->len;
    sweep_start(jobs->sweep);
    cluster_tell(node, NULL);
}
