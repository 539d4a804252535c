/* The operations that change something at once: cancel, pause, resume, checkpoint, reload and
 * restart. */

#include <inttypes.h>
#include <unistd.h>

#include "control/operation.h"
#include "lib/base/quantity.h"
#include "rules/rules.h"

/* The answer so far; NULL if the call has ended with the error. */
static Json *begin_answer(Call *call, const char *job, const GError *error)
{
    if (error) {
        call_end(call, error);
        return NULL;
    }

    Json *json = json_begin();
    json_put_text(json, "job", job);
    return json;
}

typedef struct {
    char *job;
    int64_t run;
} CancelCall;

static void on_cancelled(const ActionResult *result, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    const CancelCall *asked = call->state;

    if (!error && asked->run && result->cancelled == 0) {
        call_fail(call, ROTA_ERROR_NOT_FOUND,
                  "job \"%s\" has no run %" PRId64 " that is running or waiting; `rota status` "
                  "with the job's name lists those that are",
                  asked->job, asked->run);
        return;
    }

    Json *json = begin_answer(call, asked->job, error);
    if (!json)
        return;
    json_put_number(json, "cancelled", result->cancelled);
    if (result->unreachable)
        json_put_number(json, "unreachable", result->unreachable);
    if (result->backfill)
        json_put_truth(json, "ended_backfill", true);
    call_answer(call, json);
}

static void begin_cancel(Call *call, gpointer state)
{
    const CancelCall *asked = state;
    g_autoptr(Values) who = call_make_values(call, NULL);

    jobs_act(call->daemon->jobs,
             &(ActionRequest){ ACTION_CANCEL, .run = asked->run, .values = who }, asked->job,
             on_cancelled, call_hold(call));
}

const Operation operation_cancel = {
    .name = "cancel",
    .parameters =
        (const Parameter[]){
            { "job", PARAMETER_TEXT, offsetof(CancelCall, job), .is_required = true },
            { "run", PARAMETER_COUNT, offsetof(CancelCall, run), .is_required = false },
            { 0 },
        },
    .state_size = sizeof(CancelCall),
    .begin = begin_cancel,
};

enum { LONGEST_REASON = 1000 };

/* For a resume too. */
typedef struct {
    char *job;
    RotaDuration period;
    char *reason;
    bool is_for_all;
} PauseCall;

static void on_paused(const ActionResult *result, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    Json *json = begin_answer(call, ((PauseCall *)call->state)->job, error);

    if (!json)
        return;
    json_put_truth(json, "paused", result->is_paused);
    json_put_instant(json, "paused_until", result->due ? result->due : ROTA_NEVER);
    json_put_truth(json, "changed", result->changed);
    call_answer(call, json);
}

static void begin_pause(Call *call, gpointer state)
{
    const PauseCall *asked = state;
    g_autoptr(Values) who = call_make_values(call, NULL);

    if (asked->reason && strlen(asked->reason) > LONGEST_REASON)
        call_fail(call, ROTA_ERROR_INVALID, "the reason has %zu bytes; give at most %d",
                  strlen(asked->reason), LONGEST_REASON);
    else
        jobs_act(
            call->daemon->jobs,
            &(ActionRequest){ call->operation->action, .values = who, .period = asked->period,
                              .is_for_all = asked->is_for_all,
                              .reason = asked->reason && *asked->reason ? asked->reason : NULL },
            asked->job, on_paused, call_hold(call));
}

static const Parameter pause_parameters[] = {
    { "job", PARAMETER_TEXT, offsetof(PauseCall, job), .is_required = true },
    { "for", PARAMETER_DURATION, offsetof(PauseCall, period), .is_required = false },
    { "reason", PARAMETER_TEXT, offsetof(PauseCall, reason), .is_required = false },
    { "all", PARAMETER_TRUTH, offsetof(PauseCall, is_for_all), .is_required = false },
    { 0 },
};

const Operation operation_pause = {
    "pause", pause_parameters, sizeof(PauseCall), ACTION_PAUSE, .begin = begin_pause,
};

const Operation operation_resume = {
    "resume", one_job_parameters, sizeof(PauseCall), ACTION_RESUME, .begin = begin_pause,
};

/* Shows a checkpoint, after keeping or clearing it if asked to. A plugin may save anything, so no
 * route of the HTTP API leads here. */
typedef struct {
    char *job;
    bool keep, clear;
    bool changed;
} CheckpointCall;

static void on_checkpoint_settled(const ActionResult *result, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;

    if (error) {
        call_end(call, error);
    } else if (result->run) {
        call_fail(call, ROTA_ERROR_FAILED,
                  "run %" PRId64 " is using the checkpoint; wait for it, or use `rota cancel`",
                  result->run);
    } else {
        ((CheckpointCall *)call->state)->changed = result->changed;
        call_wake_when_fresh(call);
    }
}

static void begin_checkpoint(Call *call, gpointer state)
{
    const CheckpointCall *asked = state;

    if (asked->keep && asked->clear) {
        call_fail(call, ROTA_ERROR_INVALID,
                  "a checkpoint is either kept or cleared; ask for one of the two");
    } else if (asked->keep || asked->clear) {
        jobs_act(call->daemon->jobs,
                 &(ActionRequest){ .action = asked->keep ? ACTION_KEEP_CHECKPOINT
                                                         : ACTION_CLEAR_CHECKPOINT },
                 asked->job, on_checkpoint_settled, call_hold(call));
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

static void give_checkpoint(const JobView *view, gpointer data)
{
    Call *call = data;
    Json *json = json_begin();

    json_put_text(json, "job", view->spec->name);
    json_put_truth(json, "changed", ((CheckpointCall *)call->state)->changed);
    put_checkpoint(json, view);
    put_head(json, view->checkpoint->bytes);
    call_give(call, json);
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
    .begin = begin_checkpoint,
    .give = give_checkpoint,
};

/* The state of a reload is its JobChanges. */
static void on_reloaded(const JobChanges *changes, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;

    if (error) {
        call_end(call, error);
        return;
    }
    *(JobChanges *)call->state = (JobChanges){
        g_strdupv(changes->added),
        g_strdupv(changes->changed),
        g_strdupv(changes->removed),
    };
    call_wake_when_fresh(call);
}

static void warn_of_checkpoint(const JobView *view, gpointer warnings)
{
    if (!checkpoint_is_in_doubt(view->checkpoint, view->spec))
        return;

    g_autofree char *advice = checkpoint_describe_doubt(view->spec->name);
    g_autofree char *warning = g_strdup_printf("%s: %s", view->spec->name, advice);
    g_strv_builder_add(warnings, warning);
}

static bool describe_reload(Call *call, gpointer state)
{
    const JobChanges *changes = state;
    Jobs *jobs = call->daemon->jobs;
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();

    for (char **name = changes->added; *name; name++)
        jobs_view(jobs, *name, warn_of_checkpoint, found, NULL);
    for (char **name = changes->changed; *name; name++)
        jobs_view(jobs, *name, warn_of_checkpoint, found, NULL);

    g_auto(GStrv) warnings = g_strv_builder_end(found);
    Json *json = json_begin();

    json_put_texts(json, "added", (const char *const *)changes->added);
    json_put_texts(json, "changed", (const char *const *)changes->changed);
    json_put_texts(json, "removed", (const char *const *)changes->removed);
    if (*warnings)
        json_put_texts(json, "warnings", (const char *const *)warnings);
    call_answer(call, json);
    return false;
}

static void begin_reload(Call *call, gpointer state G_GNUC_UNUSED)
{
    const Daemon *daemon = call->daemon;

    daemon->reload(daemon->reloader, on_reloaded, call_hold(call));
}

static void clear_reload(gpointer state)
{
    JobChanges *changes = state;

    g_strfreev(changes->added);
    g_strfreev(changes->changed);
    g_strfreev(changes->removed);
}

const Operation operation_reload = {
    .name = "reload",
    .state_size = sizeof(JobChanges),
    .begin = begin_reload,
    .more = describe_reload,
    .clear = clear_reload,
};

static void on_restarting(const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;

    if (error) {
        call_end(call, error);
        return;
    }

    Json *json = json_begin();
    json_put_number(json, "daemon_pid", getpid());
    json_put_number(json, "waits_for", jobs_count_restart_waits(call->daemon->jobs));
    call_answer(call, json);
}

static void begin_restart(Call *call, gpointer state G_GNUC_UNUSED)
{
    const Daemon *daemon = call->daemon;

    daemon->restart(daemon->restarter, on_restarting, call_hold(call));
}

const Operation operation_restart = { .name = "restart", .begin = begin_restart };
