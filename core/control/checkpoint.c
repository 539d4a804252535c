/* The checkpoint operation: shows a job's checkpoint, after keeping or clearing it if asked to.
 *
 * A plugin may save anything, so no route of the HTTP API leads here. */

#include <inttypes.h>

#include "control/job-json.h"
#include "control/operation.h"

typedef struct {
    char *job;
    bool keep, clear;
    bool changed;
} CheckpointCall;

static void on_done(const ActionResult *result, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;

    if (error) {
        call_end(call, error);
    } else if (result->run) {
        call_fail(call, ROTA_ERROR_FAILED,
                  "run %" PRId64 " is using the checkpoint; wait for it, or use `rota cancel`",
                  result->run);
    } else {
        ((CheckpointCall *)call_state(call))->changed = result->changed;
        call_wake_when_fresh(call);
    }
}

static void begin(Call *call, gpointer state)
{
    const CheckpointCall *asked = state;

    if (asked->keep && asked->clear) {
        call_fail(call, ROTA_ERROR_INVALID,
                  "a checkpoint is either kept or cleared; ask for one of the two");
    } else if (asked->keep || asked->clear) {
        jobs_act(call_daemon(call)->jobs,
                 asked->keep ? ACTION_KEEP_CHECKPOINT : ACTION_CLEAR_CHECKPOINT, asked->job,
                 on_done, call_hold(call));
    } else {
        call_wake_when_fresh(call);
    }
}

static void put_head(Json *json, GBytes *bytes)
{
    size_t size = 0;
    const guchar *data = bytes ? g_bytes_get_data(bytes, &size) : NULL;
    g_autofree char *encoded = bytes ? g_base64_encode(data, MIN(size, CHECKPOINT_PREVIEW)) : NULL;

    json_put_text(json, "head_base64", encoded);
}

static void give_checkpoint(const JobView *view, gpointer call)
{
    Json *json = json_begin();

    json_put_text(json, "job", view->spec->name);
    json_put_truth(json, "changed", ((CheckpointCall *)call_state(call))->changed);
    put_checkpoint(json, view);
    put_head(json, view->checkpoint->bytes);
    call_give(call, json);
}

static bool describe(Call *call, gpointer state)
{
    g_autoptr(GError) error = NULL;

    jobs_view(call_daemon(call)->jobs, ((CheckpointCall *)state)->job, give_checkpoint, call,
              &error);
    call_end(call, error);
    return false;
}

const Operation operation_checkpoint = {
    .name = "checkpoint",
    .parameters =
        (const Parameter[]){
            { "job", PARAMETER_TEXT, offsetof(CheckpointCall, job), .is_required = true },
            { "keep", PARAMETER_TRUTH, offsetof(CheckpointCall, keep), .is_required = false },
            { "clear", PARAMETER_TRUTH, offsetof(CheckpointCall, clear), .is_required = false },
            { 0 },
        },
    .state_size = sizeof(CheckpointCall),
    .begin = begin,
    .more = describe,
};
