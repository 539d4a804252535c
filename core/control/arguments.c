/* Reads each argument as text, so that JSON and a URL's query are judged alike. */

#include "control/arguments.h"

#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/suggest.h"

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
        return rota_duration_parse(text, field, error);
    case PARAMETER_COUNT:
        return (rota_int_parse(text, field, NULL) && *(int64_t *)field > 0) ||
               rota_invalid(error, "\"%s\" is not a whole number above zero", text);
    }
    g_assert_not_reached();
}

static bool read_value(const Parameter *parameter, JsonNode *node, gpointer state, GError **error)
{
    if (!node || JSON_NODE_HOLDS_NULL(node))
        return !parameter->is_required || rota_invalid(error, "this argument is required");
    if (!JSON_NODE_HOLDS_VALUE(node))
        return rota_invalid(error, "it takes a single value");

    g_autofree char *text = json_node_get_value_type(node) == G_TYPE_STRING
                                ? json_node_dup_string(node)
                                : json_to_string(node, FALSE);
    return read_text(parameter->type, text, (char *)state + parameter->offset, error);
}

bool arguments_read(const Operation *operation, JsonObject *arguments, gpointer state,
                    GError **error)
{
    g_autoptr(GList) names = arguments ? json_object_get_members(arguments) : NULL;

    for (const GList *name = names; name; name = name->next) {
        if (!find_parameter(operation, name->data, error))
            return false;
    }
    for (const Parameter *each = operation->parameters; each && each->name; each++) {
        JsonNode *node = arguments ? json_object_get_member(arguments, each->name) : NULL;

        if (!read_value(each, node, state, error)) {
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
    }
}
