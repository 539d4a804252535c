/* A site that is a cluster of two nodes. */

#include "cluster-rig.h"
#include "cluster/node.h"
#include "site.h"

static const char *const names[] = { "one", "two" };
static TestNode *nodes[G_N_ELEMENTS(names)];
static unsigned turn;

const unsigned site_programs = 2;

void site_add(const char *name, RigTest test, gconstpointer data)
{
    cluster_add_with(name, test, data);
}

static void pass_on(const RotaEvent *event, gpointer rig)
{
    rota_events_announce(((Rig *)rig)->events, event);
}

static void start_node(Rig *rig, unsigned place, const char *jobs)
{
    nodes[place] = node_start_with(rig, names[place], jobs, pass_on);
}

void site_start(Rig *rig, const char *jobs)
{
    turn = 0;
    rota_events_unlisten(rig->events, story_hear, rig);
    start_node(rig, 0, jobs);
    start_node(rig, 1, NULL);
}

void site_reload(Rig *rig G_GNUC_UNUSED, const char *jobs)
{
    node_reload(nodes[0], jobs);
    node_reload(nodes[1], NULL);
}

void site_restart(Rig *rig, const char *downtime)
{
    node_begin_stop(nodes[1], "0");
    node_stop(nodes[0]);
    node_stop(nodes[1]);
    rota_virtual_spend(rig->scheduler, duration_of(downtime));
    start_node(rig, 0, NULL);
    start_node(rig, 1, NULL);
}

void site_crash(Rig *rig)
{
    unsigned place = turn++ % G_N_ELEMENTS(nodes);

    node_kill(nodes[place]);
    rig_pass(rig, "31s");
    start_node(rig, place, NULL);

    /* A thread looks for the processes of its old runs, in real time. */
    int64_t deadline = g_get_monotonic_time() + G_TIME_SPAN_MINUTE;
    for (; ((ClusterNode *)node_jobs(nodes[place])->kept)->sweeping > 0; rig_settle(rig)) {
        g_assert_cmpint(g_get_monotonic_time(), <, deadline);
        g_usleep(1000);
    }
}

const JobsSetup *site_pick(Rig *rig G_GNUC_UNUSED, Jobs **jobs)
{
    *jobs = node_jobs(nodes[turn++ % G_N_ELEMENTS(nodes)]);
    return &(*jobs)->setup;
}
