/* Carries an operation's answer to its caller, at the caller's pace. */

#include "control/operation.h"
#include "lib/base/error.h"

/* How many bytes an answer may be ahead of its caller. */
#define MOST_AHEAD ((size_t)64 * 1024)

/* An answer goes before all jobs until it is this long, and from then on takes turns with them. */
#define MOST_URGENT ((size_t)256 * 1024)

static bool can_make_more(const Call *call)
{
    return call->has_more && !call->has_ended && call->ahead < MOST_AHEAD;
}

static void make_more(Call *call)
{
    const Operation *operation = call->operation;
    g_autoptr(GError) error = NULL;

    /* Cleared first, so as not to undo a call_wake() that comes from within `more`. */
    call->has_more = false;
    if (operation->give)
        jobs_view(call->daemon->jobs, ((OneJob *)call->state)->job, operation->give, call, &error);
    if (!operation->more)
        call_end(call, error);
    else if (operation->more(call, call->state))
        call->has_more = true;
}

static void schedule(Call *call);

static RotaNext work(RotaScheduler *scheduler, gpointer data)
{
    Call *call = data;

    while (can_make_more(call)) {
        make_more(call);
        if (rota_task_should_yield(scheduler))
            break;
    }

    bool must_notify = call->must_notify;
    call->must_notify = false;
    call->task = 0;
    schedule(call);
    if (must_notify)
        call->func(call->data);
    return rota_task_done();
}

static void schedule(Call *call)
{
    bool is_long = call->given > MOST_URGENT && !call->has_ended;

    if (!call->task && call->func && (call->must_notify || can_make_more(call)))
        call->task =
            rota_task_add(call->daemon->scheduler,
                          is_long ? ROTA_PRIORITY_NORMAL : ROTA_PRIORITY_IMMEDIATE, work, call);
}

/* The operation's side */

void call_give(Call *call, Json *json)
{
    g_autofree char *whole = json_finish(json);
    g_autofree char *text =
        call->redactor ? redact_object(call->redactor, whole) : g_steal_pointer(&whole);

    if (call->has_ended || !text)
        return;

    size_t size = strlen(text);
    g_queue_push_tail(&call->objects, g_steal_pointer(&text));
    call->ahead += size;
    call->given += size;
    call->must_notify = true;
    schedule(call);
}

void call_wake(Call *call)
{
    call->has_more = true;
    schedule(call);
}

void call_end(Call *call, const GError *error)
{
    if (call->has_ended)
        return;
    call->has_ended = call->must_notify = true;
    call->error = error ? g_error_copy(error) : NULL;
    schedule(call);
}

void call_fail(Call *call, RotaError code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GError) error = g_error_new_valist(ROTA_ERROR, (int)code, format, arguments);
    va_end(arguments);

    call_end(call, error);
}

void call_answer(Call *call, Json *json)
{
    call_give(call, json);
    call_end(call, NULL);
}

static void destroy(gpointer data)
{
    Call *call = data;

    if (call->operation) {
        if (call->operation->clear)
            call->operation->clear(call->state);
        arguments_clear(call->operation, call->state);
    }
    g_clear_error(&call->error);
    g_free(call->state);
    g_free(call->by);
    g_clear_pointer(&call->redactor, redactor_free);
    g_clear_pointer(&call->rights, rights_unref);
    g_free(call);
}

GHashTable *abandoned_calls_new(void)
{
    return g_hash_table_new_full(NULL, NULL, destroy, NULL);
}

Call *call_hold(Call *call)
{
    call->holds++;
    return call;
}

void call_release(Call *call)
{
    if (--call->holds == 0 && !call->func)
        g_hash_table_remove(call->daemon->abandoned, call);
}

static void pass_event(const RotaEvent *event, gpointer data)
{
    Call *call = data;

    if (!call->has_ended)
        call->operation->on_event(call, call->state, event);
}

void call_follow(Call *call, const char *job)
{
    call->subscription = subscription_new(call->daemon->jobs, job, pass_event, call);
}

Values *call_make_values(const Call *call, const Values *params)
{
    ValuesBuilder *values = values_builder_new();

    values_builder_add(values, params);
    if (call->by)
        values_builder_set(values, "", VALUE_BY, call->by);
    return values_builder_end(values);
}

static void on_fresh(gpointer data)
{
    g_autoptr(HeldCall) call = data;

    call_wake(call);
}

void call_wake_when_fresh(Call *call)
{
    jobs_refresh(call->daemon->jobs, on_fresh, call_hold(call));
}

/* The caller's side */

/* A hidden job gets the same answer as one that does not exist, and neither gets a suggestion. */
static bool check_job(const Call *call, const json_t *arguments, GError **error)
{
    g_autofree char *job = json_scalar_text(json_object_get(arguments, "job"));

    return !job || rights_see(call->rights, job) ||
           rota_throw(error, ROTA_ERROR_NOT_FOUND, "there is no job \"%s\" for this token", job);
}

static Call *begin(Call *call, const char *operation, json_t *arguments)
{
    g_autoptr(GError) error = NULL;

    call->operation = operation_find(operation, &error);
    if (call->operation)
        call->state = g_malloc0(call->operation->state_size);
    if (!call->operation || !arguments_read(call->operation, arguments, call->state, &error) ||
        !check_job(call, arguments, &error))
        call_end(call, error);
    else if (call->operation->begin)
        call->operation->begin(call, call->state);
    else
        call_wake_when_fresh(call);
    return call;
}

Call *call_new(const Daemon *daemon, const char *operation, json_t *arguments, const char *by,
               CallFunc func, gpointer data)
{
    Call *call = g_new(Call, 1);

    *call = (Call){ daemon, .by = g_strdup(by), .func = func, .data = data };
    return begin(call, operation, arguments);
}

Call *call_new_with_rights(const Daemon *daemon, const char *operation, json_t *arguments,
                           Rights *rights, CallFunc func, gpointer data)
{
    Call *call = g_new(Call, 1);

    *call = (Call){ daemon, .rights = rights_ref(rights), .func = func, .data = data };
    call->by = g_strdup(rights->name ? rights->name : "web");
    if (rights_are_limited(rights))
        call->redactor = redactor_new(rights, jobs_config(daemon->jobs));
    return begin(call, operation, arguments);
}

void call_free(Call *call)
{
    g_clear_pointer(&call->subscription, subscription_free);
    if (call->task)
        rota_task_cancel(call->daemon->scheduler, call->task);
    g_queue_clear_full(&call->objects, g_free);
    call->func = NULL;
    call->has_ended = true;
    if (call->holds > 0)
        g_hash_table_add(call->daemon->abandoned, call);
    else
        destroy(call);
}

char *call_take(Call *call)
{
    char *text = g_queue_pop_head(&call->objects);

    call->ahead -= text ? strlen(text) : 0;
    schedule(call);
    return text;
}

void call_hurry(Call *call)
{
    while (can_make_more(call))
        make_more(call);
}

bool call_is_over(const Call *call)
{
    return call->has_ended && call->objects.length == 0;
}

const GError *call_error(const Call *call)
{
    return call->error;
}

static const char *const error_names[] = {
    [ROTA_ERROR_FAILED] = "failed",
    [ROTA_ERROR_INVALID] = "invalid",
    [ROTA_ERROR_NOT_FOUND] = "not-found",
};

char *call_error_json(const GError *error)
{
    Json *json = json_begin();

    json_put_text(json, "error",
                  error_names[error->domain == ROTA_ERROR ? error->code : ROTA_ERROR_FAILED]);
    json_put_text(json, "message", error->message);
    return json_finish(json);
}

GError *call_error_from_json(json_t *object)
{
    const char *message = json_text_of(object, "message");
    int code = G_N_ELEMENTS(error_names) - 1;

    while (code > ROTA_ERROR_FAILED && g_strcmp0(error_names[code], json_text_of(object, "error")))
        code--;
    return g_error_new_literal(ROTA_ERROR, code, message ? message : "the daemon gave no reason");
}
