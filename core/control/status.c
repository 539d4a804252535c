/* The operations that describe the daemon: daemon, status, job, nodes, web and refresh. */

#include <inttypes.h>
#include <unistd.h>

#include "cluster/protocol.h"
#include "control/operation.h"
#include "control/waits.h"

static void describe_daemon(bool is_fresh G_GNUC_UNUSED, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    const Daemon *daemon = call->daemon;
    const Config *config = jobs_config(daemon->jobs);
    const char *trouble = store_trouble(daemon->store);
    FileStatus files = daemon->file_status(daemon->reloader);
    g_autofree char *file = g_canonicalize_filename(config->path, NULL);
    Json *json = json_begin();

    json_put_text(json, "version", PACKAGE_VERSION);
    json_put_number(json, "pid", getppid());
    json_put_number(json, "daemon_pid", getpid());
    json_put_text(json, "node", daemon->node);
    json_put_truth(json, "clustered", jobs_are_clustered(daemon->jobs));
    json_put_text(json, "file", file);
    json_put_number(json, "jobs", (int64_t)config->job_count);
    json_put_instant(json, "now", rota_scheduler_wall_time(daemon->scheduler));
    json_put_truth(json, "stopping",
                   jobs_are_stopping(daemon->jobs) && !jobs_are_restarting(daemon->jobs));
    json_put_truth(json, "restarting", jobs_are_restarting(daemon->jobs));
    json_put_truth(json, "file_changed", files.has_changed);
    json_put_text(json, "reload_error", files.reload_error);
    json_put_text(json, "history_error", trouble ? trouble : jobs_view_error(daemon->jobs));
    call_answer(call, json);
}

static void begin_daemon(Call *call, gpointer state G_GNUC_UNUSED)
{
    const Daemon *daemon = call->daemon;

    daemon->check_files(daemon->reloader, describe_daemon, call_hold(call));
}

const Operation operation_daemon = { .name = "daemon", .begin = begin_daemon };

/* It walks the file that was in force at its start, so that a reload doubles and skips no job. */
typedef struct {
    Config *config;
    size_t next;
} StatusCall;

static void begin_status(Call *call, gpointer state)
{
    StatusCall *listing = state;

    listing->config = config_ref(jobs_config(call->daemon->jobs));
    call_wake_when_fresh(call);
}

static void give_job(const JobView *view, gpointer call)
{
    Json *json = json_begin();

    put_job(json, ((Call *)call)->daemon->jobs, view);
    call_give(call, json);
}

static void give_unless_removed(const JobView *view, gpointer call)
{
    if (!view->removed)
        give_job(view, call);
}

static bool list_next_job(Call *call, gpointer state)
{
    StatusCall *listing = state;
    Jobs *jobs = call->daemon->jobs;

    if (listing->next < listing->config->job_count) {
        jobs_view(jobs, listing->config->jobs[listing->next++].name, give_unless_removed, call,
                  NULL);
        return true;
    }
    jobs_view_removed(jobs, give_job, call);
    call_end(call, NULL);
    return false;
}

static void clear_status(gpointer state)
{
    g_clear_pointer(&((StatusCall *)state)->config, config_unref);
}

const Operation operation_status = {
    .name = "status",
    .state_size = sizeof(StatusCall),
    .begin = begin_status,
    .more = list_next_job,
    .clear = clear_status,
};

static void give_details(const JobView *view, gpointer data)
{
    Call *call = data;
    Json *json = json_begin();

    put_job(json, call->daemon->jobs, view);
    put_waits(json, call->daemon->jobs, view);
    put_checkpoint(json, view);
    put_backfill(json, view);
    put_job_details(json, view, jobs_config(call->daemon->jobs));
    call_give(call, json);
}

const Operation operation_job = {
    .name = "job",
    .parameters = one_job_parameters,
    .state_size = sizeof(OneJob),
    .give = give_details,
};

static void give_node(Call *call, const SeenNode *node)
{
    const Daemon *daemon = call->daemon;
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

static void on_nodes(gpointer seen, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    const GArray *nodes = seen;

    for (unsigned i = 0; nodes && i < nodes->len && !call->has_ended; i++)
        give_node(call, &g_array_index(nodes, SeenNode, i));
    call_end(call, error);
}

static void begin_nodes(Call *call, gpointer state G_GNUC_UNUSED)
{
    Store *store = call->daemon->store;

    if (store_cluster(store))
        store_cluster(store)->query(store, &(ClusterQuery){ .kind = QUERY_NODES }, on_nodes,
                                    call_hold(call));
    else
        call_fail(call, ROTA_ERROR_FAILED,
                  "this daemon is in no cluster; its file would name one under \"cluster\"");
}

const Operation operation_nodes = { .name = "nodes", .begin = begin_nodes };

static void give_link(Call *call, gpointer state G_GNUC_UNUSED)
{
    const char *link = call->daemon->web_link;

    if (!link) {
        call_fail(call, ROTA_ERROR_FAILED,
                  "this daemon serves no dashboard; start it with `rota run --web 8080`, or "
                  "with `web: {listen: 8080}` in its file");
        return;
    }

    Json *json = json_begin();
    json_put_text(json, "link", link);
    call_answer(call, json);
}

const Operation operation_web = { .name = "web", .begin = give_link };

/* `refresh` precedes a scrape of the metrics. */
const Operation operation_refresh = { .name = "refresh" };
