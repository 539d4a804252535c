/* Several nodes on one virtual clock, over a real PostgreSQL whose rota_now() follows that clock.
 *
 * Only the threads are not the product's: each exchange, query and renewal runs in a timer's
 * callback, and takes no time. The lease is 30s, so a node renews it every 5s and does its upkeep
 * every 7.5s, both counted from its start. Times are told from the test's beginning, at midnight.
 */

#pragma once

#include "jobs-rig.h"

typedef struct TestNode TestNode;

/* Adds a test that has an empty database. Its nodes are stopped after it. */
void cluster_add_with(const char *name, RigTest test, gconstpointer data);
#define ADD_CLUSTER(group, test) cluster_add_with("/" group "/" #test, test, NULL)

/* `jobs` is as for rig_start(). The node's one label is its name. */
TestNode *node_start(Rig *rig, const char *name, const char *jobs);

/* The same, where `listener` hears all its events with the rig, in place of the rig's story. */
TestNode *node_start_with(Rig *rig, const char *name, const char *jobs, RotaListener listener);

Jobs *node_jobs(const TestNode *node);
void node_reload(TestNode *node, const char *jobs);
void node_begin_stop(TestNode *node, const char *drain);
void node_stop(TestNode *node);

/* Breaks the node's connections and refuses new ones, or no longer. */
void node_cut_off(TestNode *node, bool is_cut_off);

/* Ends the node without a word to the database. If it has runs, that takes a second. */
void node_kill(TestNode *node);

ActionResult node_act(TestNode *node, Action action, const char *job);

/* Why the node starts nothing, or NULL. */
const char *node_trouble(const TestNode *node);

/* The jobs of the runs that the node is executing, sorted: "backup report report". */
const char *node_executing(const TestNode *node);

/* When the node has tried an exchange while it was cut off: "1s 1.1s". */
const char *node_tries(const TestNode *node);

/* The first column of what a statement gives, as "a, b". */
const char *cluster_sql(Rig *rig, const char *sql);

/* A job's history in the database: "a 0s-10s ok, skipped x2, b 20s- running". */
const char *cluster_history(Rig *rig, const char *job);

#define ASSERT_EXECUTING(node, text) g_assert_cmpstr(node_executing(node), ==, text)
#define ASSERT_HISTORY(job, text) g_assert_cmpstr(cluster_history(rig, job), ==, text)
#define ASSERT_NODES(text)                                                                         \
    g_assert_cmpstr(cluster_sql(rig, "SELECT name || ' ' || state FROM rota_nodes ORDER BY 1"),    \
                    ==, text)
