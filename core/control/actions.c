/* The operations that change something: trigger, cancel, pause, resume, checkpoint and reload. */

#include <inttypes.h>

#include "control/operation.h"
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
    bool wait;
    const char *outcome;
    GArray *awaited; /* the ids of the attempts that have yet to end; NULL until it is answered */
    GSList *early;   /* of RotaRecord: the runs that were cancelled before it was */
    RotaRecord *failed; /* of a job for all nodes, a failure that is to be told last */
} TriggerCall;

static void give_attempt(Call *call, const TriggerCall *trigger, const RotaRecord *run)
{
    Json *json = json_begin();

    put_run(json, run);
    json_put_text(json, "outcome", trigger->outcome);
    call_give(call, json);
}

/* Replaces the attempt that has ended with the next, if there is one. False if it was not awaited.
 */
static bool advance_awaited(GArray *awaited, const RotaEvent *end)
{
    for (unsigned i = 0; i < awaited->len; i++) {
        if (g_array_index(awaited, int64_t, i) != end->run->id)
            continue;
        g_array_remove_index_fast(awaited, i);
        if (end->successor)
            g_array_append_val(awaited, end->successor->id);
        return true;
    }
    return false;
}

/* The last object is the outcome of the whole, so it is a failure if any node had one. */
static void await_attempt(Call *call, gpointer state, const RotaEvent *event)
{
    TriggerCall *trigger = state;

    if (event->kind != ROTA_EVENT_ENDED)
        return;
    if (!trigger->awaited && event->run->status == ROTA_STATUS_CANCELLED)
        trigger->early = g_slist_prepend(trigger->early, rota_record_copy(event->run));
    if (!trigger->awaited || !advance_awaited(trigger->awaited, event))
        return;

    if (!event->successor && event->run->status != ROTA_STATUS_OK && !trigger->failed)
        trigger->failed = rota_record_copy(event->run);
    else
        give_attempt(call, trigger, event->run);
    if (trigger->awaited->len > 0)
        return;
    if (trigger->failed)
        give_attempt(call, trigger, trigger->failed);
    call_end(call, NULL);
}

static GArray *list_runs(const ActionResult *result)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(int64_t));

    return result->runs ? g_array_append_vals(ids, result->runs->data, result->runs->len)
                        : g_array_append_val(ids, result->run);
}

static void on_triggered(const ActionResult *result, const GError *error, gpointer data)
{
    static const char *const outcomes[] = {
        [REQUEST_STARTS] = "started",
        [REQUEST_QUEUED] = "queued",
        [REQUEST_REPLACES] = "replacing",
        [REQUEST_SKIPPED] = "skipped",
    };
    g_autoptr(HeldCall) call = data;
    TriggerCall *trigger = call->state;

    /* Whoever waits for the outcome needs no promise that the run would outlast a restart. */
    if (result && trigger->wait && result->outcome != REQUEST_SKIPPED) {
        trigger->outcome = outcomes[result->outcome];
        trigger->awaited = list_runs(result);
        for (const GSList *each = trigger->early; each; each = each->next)
            await_attempt(call, trigger, &(RotaEvent){ ROTA_EVENT_ENDED, .run = each->data });
        return;
    }

    Json *json = begin_answer(call, trigger->job, error);
    if (!json || !result)
        return;
    json_put_number(json, "id", result->run);
    json_put_text(json, "outcome", outcomes[result->outcome]);
    call_answer(call, json);
}

static void begin_trigger(Call *call, gpointer state)
{
    TriggerCall *trigger = state;

    if (trigger->wait)
        call_follow(call, trigger->job);
    jobs_act(call->daemon->jobs, &(ActionRequest){ .action = ACTION_TRIGGER }, trigger->job,
             on_triggered, call_hold(call));
}

static void clear_trigger(gpointer state)
{
    TriggerCall *trigger = state;

    g_clear_pointer(&trigger->awaited, g_array_unref);
    g_slist_free_full(trigger->early, (GDestroyNotify)rota_record_free);
    rota_record_free(trigger->failed);
}

const Operation operation_trigger = {
    .name = "trigger",
    .parameters =
        (const Parameter[]){
            { "job", PARAMETER_TEXT, offsetof(TriggerCall, job), .is_required = true },
            { "wait", PARAMETER_TRUTH, offsetof(TriggerCall, wait), .is_required = false },
            { 0 },
        },
    .state_size = sizeof(TriggerCall),
    .begin = begin_trigger,
    .on_event = await_attempt,
    .clear = clear_trigger,
};

static void on_acted(const ActionResult *result, const GError *error, gpointer data)
{
    g_autoptr(HeldCall) call = data;
    Action action = call->operation->action;
    Json *json = begin_answer(call, ((OneJob *)call->state)->job, error);

    if (!json)
        return;
    if (action == ACTION_CANCEL) {
        json_put_number(json, "cancelled", result->cancelled);
        if (result->unreachable)
            json_put_number(json, "unreachable", result->unreachable);
    } else {
        json_put_truth(json, "paused", action == ACTION_PAUSE);
        json_put_truth(json, "changed", result->changed);
    }
    call_answer(call, json);
}

static void begin_action(Call *call, gpointer state)
{
    jobs_act(call->daemon->jobs, &(ActionRequest){ .action = call->operation->action },
             ((OneJob *)state)->job, on_acted, call_hold(call));
}

const Operation operation_cancel = {
    "cancel", one_job_parameters, sizeof(OneJob), ACTION_CANCEL, .begin = begin_action,
};

const Operation operation_pause = {
    "pause", one_job_parameters, sizeof(OneJob), ACTION_PAUSE, .begin = begin_action,
};

const Operation operation_resume = {
    "resume", one_job_parameters, sizeof(OneJob), ACTION_RESUME, .begin = begin_action,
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
