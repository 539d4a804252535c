/* The nodes operation: who is in the cluster, and whose file differs. */

#include <inttypes.h>

#include "cluster/protocol.h"
#include "control/operation.h"
#include "lib/base/error.h"

static void give_node(Call *call, const SeenNode *node)
{
    const Daemon *daemon = call_daemon(call);
    g_autofree char *file = g_strdup_printf("%016" PRIx64, node->file);
    Json *json = json_begin();

    json_put_text(json, "node", node->name);
    json_put_text(json, "state", node->state);
    json_put_texts(json, "labels", (const char *const *)node->labels);
    json_put_number(json, "running", node->running);
    json_put_text(json, "version", node->version);
    json_put_text(json, "file_digest", file);
    json_put_truth(json, "file_differs", node->file != jobs_config(daemon->jobs)->digest);
    json_put_instant(json, "joined", node->joined);
    json_put_instant(json, "seen", node->seen);
    call_give(call, json);
}

static void on_seen(gpointer seen, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    const GArray *nodes = seen;

    for (unsigned i = 0; nodes && i < nodes->len && !call_has_ended(call); i++)
        give_node(call, &g_array_index(nodes, SeenNode, i));
    call_end(call, error);
}

static void begin(Call *call, gpointer state G_GNUC_UNUSED)
{
    Store *store = call_daemon(call)->store;
    g_autoptr(GError) error = NULL;

    if (store_cluster(store)) {
        store_cluster(store)->look(store, &(ClusterQuery){ .at = QUERY_NODES }, on_seen,
                                   call_hold(call));
        return;
    }
    rota_error_set(&error, ROTA_ERROR_FAILED,
                   "this daemon is in no cluster; its file would name one under \"cluster\"");
    call_end(call, error);
}

const Operation operation_nodes = { .name = "nodes", .begin = begin };
