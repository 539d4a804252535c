/* Clears up after an earlier daemon of this node that crashed. */

#include <inttypes.h>
#include <string.h>

#include "cluster/node.h"
#include "lib/base/time.h"

/* A run that starts process after process keeps only the newest on record. */
enum { LONGEST_RECORD = 2000 };

/* The note that tells of an orphan's end waits in here, until its processes are gone. */
typedef struct {
    ClusterNode *node;
    Update *update; /* NULL if another node has ended the run already */
} Orphan;

/* Each process is a word, BOOT:PID:SEEN. This is stored, so it stays as it is. */
char *cluster_add_process(const ClusterNode *node, char *processes, pid_t pid)
{
    g_autofree char *earlier = processes;
    const char *kept = earlier ? earlier : "";

    if (strlen(kept) > LONGEST_RECORD)
        kept = strchr(kept, ' ') + 1;
    return g_strdup_printf("%s%" PRIu64 ":%d:%" PRId64 " ", kept, node->jobs->setup.boot, pid,
                           rota_clock_uptime());
}

/* Those of this boot, as an array of SavedProcess. */
static GArray *read_processes(const char *processes, uint64_t boot)
{
    GArray *leaders = g_array_new(FALSE, FALSE, sizeof(SavedProcess));
    g_auto(GStrv) words = g_strsplit(processes ? processes : "", " ", 0);

    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, ":", 0);

        if (g_strv_length(parts) == 3 && g_ascii_strtoull(parts[0], NULL, 10) == boot) {
            SavedProcess leader = { (pid_t)g_ascii_strtoll(parts[1], NULL, 10),
                                    g_ascii_strtoll(parts[2], NULL, 10) };
            g_array_append_val(leaders, leader);
        }
    }
    return leaders;
}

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
        g_autoptr(GArray) leaders = read_processes(assignment->processes, jobs->setup.boot);
        Orphan orphan = { node, assignment->fence ? note_end(jobs, assignment) : NULL };

        sweep_add(jobs->sweep, run_tag(jobs, assignment->run).text, leaders,
                  job ? job->base.spec->policy.grace : STRAY_GRACE,
                  g_memdup2(&orphan, sizeof orphan));
    }
    node->sweeping = assignments->len;
    sweep_start(jobs->sweep);
    cluster_tell(node, NULL);
}
