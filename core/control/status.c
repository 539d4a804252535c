/* The operations that show how things are now: daemon, status and job. */

#include <unistd.h>

#include "control/job-json.h"
#include "control/operation.h"

static void describe_daemon(bool is_fresh G_GNUC_UNUSED, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    const Daemon *daemon = call_daemon(call);
    const Config *config = jobs_config(daemon->jobs);
    const char *trouble = store_trouble(daemon->store);
    FileStatus files = daemon->file_status(daemon->reloader);
    g_autofree char *file = g_canonicalize_filename(config->path, NULL);
    Json *json = json_begin();

    json_put_text(json, "version", PACKAGE_VERSION);
    json_put_number(json, "pid", getpid());
    json_put_text(json, "node", daemon->node);
    json_put_truth(json, "clustered", jobs_are_clustered(daemon->jobs));
    json_put_text(json, "file", file);
    json_put_number(json, "jobs", (int64_t)config->job_count);
    json_put_instant(json, "now", rota_scheduler_wall_time(daemon->scheduler));
    json_put_truth(json, "stopping", jobs_are_stopping(daemon->jobs));
    json_put_truth(json, "file_changed", files.has_changed);
    json_put_text(json, "reload_error", files.reload_error);
    json_put_text(json, "history_error", trouble ? trouble : jobs_view_error(daemon->jobs));
    call_answer(call, json);
}

static void begin_daemon(Call *call, gpointer state G_GNUC_UNUSED)
{
    const Daemon *daemon = call_daemon(call);

    daemon->check_files(daemon->reloader, describe_daemon, call_hold(call));
}

const Operation operation_daemon = { .name = "daemon", .begin = begin_daemon };

/* It walks the file that was in force at its start, so that a reload doubles and skips no job. */
typedef struct {
    Config *config;
    size_t next;
} Listing;

static void begin_status(Call *call, gpointer state)
{
    Listing *listing = state;

    listing->config = config_ref(jobs_config(call_daemon(call)->jobs));
    call_wake_when_fresh(call);
}

static void give_job(const JobView *view, gpointer call)
{
    Json *json = json_begin();

    put_job(json, view);
    call_give(call, json);
}

static void give_unless_removed(const JobView *view, gpointer call)
{
    if (!view->removed)
        give_job(view, call);
}

static bool list_next_job(Call *call, gpointer state)
{
    Listing *listing = state;
    Jobs *jobs = call_daemon(call)->jobs;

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
    g_clear_pointer(&((Listing *)state)->config, config_unref);
}

const Operation operation_status = {
    .name = "status",
    .state_size = sizeof(Listing),
    .begin = begin_status,
    .more = list_next_job,
    .clear = clear_status,
};

static void begin_job(Call *call, gpointer state G_GNUC_UNUSED)
{
    call_wake_when_fresh(call);
}

static void give_details(const JobView *view, gpointer call)
{
    Json *json = json_begin();

    put_job(json, view);
    put_checkpoint(json, view);
    put_job_details(json, view, jobs_config(call_daemon(call)->jobs));
    call_give(call, json);
}

static bool describe_job(Call *call, gpointer state)
{
    g_autoptr(GError) error = NULL;

    jobs_view(call_daemon(call)->jobs, ((OneJob *)state)->job, give_details, call, &error);
    call_end(call, error);
    return false;
}

const Operation operation_job = {
    .name = "job",
    .parameters = one_job_parameters,
    .state_size = sizeof(OneJob),
    .begin = begin_job,
    .more = describe_job,
};
