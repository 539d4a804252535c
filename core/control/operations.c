/* The table of operations, against which the name and the arguments of a call are checked. */

#include "control/operation.h"
#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/suggest.h"

extern const Operation operation_backfill, operation_backfill_progress, operation_cancel,
    operation_chain, operation_failures, operation_output, operation_checkpoint, operation_daemon,
    operation_history, operation_job, operation_logs, operation_nodes, operation_overview,
    operation_pause, operation_refresh, operation_reload, operation_restart, operation_resume,
    operation_status, operation_trace, operation_trigger, operation_trigger_outcome, operation_web;

static const Operation *const operations[] = {
    &operation_daemon,   &operation_status,
    &operation_job,      &operation_history,
    &operation_logs,     &operation_trigger,
    &operation_cancel,   &operation_pause,
    &operation_resume,   &operation_reload,
    &operation_trace,    &operation_web,
    &operation_overview, &operation_refresh,
    &operation_nodes,    &operation_checkpoint,
    &operation_backfill, &operation_backfill_progress,
    &operation_restart,  &operation_trigger_outcome,
    &operation_chain,    &operation_failures,
    &operation_output,
};

const Operation *operation_find(const char *name, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(operations); i++) {
        if (g_str_equal(operations[i]->name, name))
            return operations[i];
    }
    rota_error_set(error, ROTA_ERROR_NOT_FOUND,
                   "the daemon, which is rota " PACKAGE_VERSION ", has no operation \"%s\"", name);
    return NULL;
}

const Parameter one_job_parameters[] = {
    { "job", PARAMETER_TEXT, offsetof(OneJob, job), .is_required = true },
    { 0 },
};

static const Parameter *find_parameter(const Operation *operation, const char *name, GError **error)
{
    RotaSuggestion suggestion = { .typed = name };

    for (const Parameter *each = operation->parameters; each && each->name; each++) {
        if (g_str_equal(each->name, name))
            return each;
        rota_suggestion_offer(&suggestion, each->name);
    }

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "");
    rota_error_set(error, ROTA_ERROR_INVALID, "%s has no argument \"%s\"%s", operation->name, name,
                   hint);
    return NULL;
}

static bool read_text(ParameterType type, const char *text, gpointer field, GError **error)
{
    switch (type) {
    case PARAMETER_TEXT:
        *(char **)field = g_strdup(text);
        return true;
    case PARAMETER_TRUTH:
        return rota_bool_parse(text, field, error);
    case PARAMETER_DURATION:
        return rota_duration_parse(text, field, error) &&
               (*(RotaDuration *)field > 0 || rota_invalid(error, "give a time above zero"));
    case PARAMETER_COUNT:
        return (rota_int_parse(text, field, NULL) && *(int64_t *)field > 0) ||
               rota_invalid(error, "\"%s\" is not a whole number above zero", text);
    case PARAMETER_PARAMS:
        break;
    }
    g_assert_not_reached();
}

/* The caller frees the result. */
static char *read_scalar(const json_t *value, GError **error)
{
    g_autofree char *text = json_scalar_text(value);

    if (text && strlen(text) >= json_string_length(value))
        return g_steal_pointer(&text);
    rota_error_set(error, ROTA_ERROR_INVALID, "%s",
                   text ? "it may not hold a NUL" : "it takes a single value");
    return NULL;
}

static bool read_params(json_t *object, Values **params, GError **error)
{
    if (!json_is_object(object))
        return rota_invalid(error, "it takes an object, in a JSON body such as {\"params\": "
                                   "{\"region\": \"eu\"}}");

    ValuesBuilder *values = values_builder_new();
    void *at = json_object_iter(object);
    for (; at; at = json_object_iter_next(object, at)) {
        g_autofree char *text = read_scalar(json_object_iter_value(at), error);

        if (!text) {
            g_prefix_error(error, "%s: ", json_object_iter_key(at));
            break;
        }
        values_builder_set(values, VALUE_PARAM, json_object_iter_key(at), text);
    }
    *params = values_builder_end(values);
    return !at;
}

static bool read_value(const Parameter *parameter, json_t *value, gpointer state, GError **error)
{
    gpointer field = (char *)state + parameter->offset;

    if (!value || json_is_null(value))
        return !parameter->is_required || rota_invalid(error, "this argument is required");
    if (parameter->type == PARAMETER_PARAMS)
        return read_params(value, field, error);

    g_autofree char *text = read_scalar(value, error);
    return text && read_text(parameter->type, text, field, error);
}

/* Each is read as text, so that JSON and a URL's query are judged alike. */
bool arguments_read(const Operation *operation, json_t *arguments, gpointer state, GError **error)
{
    for (void *at = json_object_iter(arguments); at; at = json_object_iter_next(arguments, at)) {
        if (!find_parameter(operation, json_object_iter_key(at), error))
            return false;
    }
    for (const Parameter *each = operation->parameters; each && each->name; each++) {
        if (!read_value(each, json_object_get(arguments, each->name), state, error)) {
            g_prefix_error(error, "%s: ", each->name);
            return false;
        }
    }
    return true;
}

void arguments_clear(const Operation *operation, gpointer state)
{
    for (const Parameter *each = operation->parameters; each && each->name; each++) {
        if (each->type == PARAMETER_TEXT)
            g_free(G_STRUCT_MEMBER(char *, state, each->offset));
        else if (each->type == PARAMETER_PARAMS)
            values_unref(G_STRUCT_MEMBER(Values *, state, each->offset));
    }
}
