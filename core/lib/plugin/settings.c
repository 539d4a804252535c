/* Judges text against the declaration of an option. */

#include "lib/plugin/settings.h"

#include <string.h>

#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/suggest.h"

const char *rota_option_type_name(RotaOptionType type)
{
    static const char *const names[] = {
        [ROTA_OPTION_STRING] = "text",  [ROTA_OPTION_INT] = "integer",
        [ROTA_OPTION_BOOL] = "boolean", [ROTA_OPTION_DURATION] = "duration",
        [ROTA_OPTION_SIZE] = "size",    [ROTA_OPTION_PATH] = "path",
        [ROTA_OPTION_LIST] = "list",    [ROTA_OPTION_MAP] = "map",
    };

    return names[type];
}

static bool has_type(RotaOptionType type, const char *text, GError **error)
{
    int64_t number;
    bool truth;

    switch (type) {
    case ROTA_OPTION_INT:
        return rota_int_parse(text, &number, error);
    case ROTA_OPTION_BOOL:
        return rota_bool_parse(text, &truth, error);
    case ROTA_OPTION_DURATION:
        return rota_duration_parse(text, &number, error);
    case ROTA_OPTION_SIZE:
        return rota_size_parse(text, &number, error);
    case ROTA_OPTION_PATH:
        return *text || rota_invalid(error, "a path cannot be empty");
    default:
        return true;
    }
}

static bool refuse_choice(const RotaOption *option, const char *text, GError **error)
{
    g_autofree char *choices = g_strjoinv(", ", (char **)option->choices);
    RotaSuggestion suggestion = { .typed = text };

    if (option->secret)
        return rota_invalid(error, "the value is not one of %s", choices);
    for (const char *const *choice = option->choices; *choice; choice++)
        rota_suggestion_offer(&suggestion, *choice);

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "");
    return rota_invalid(error, "\"%s\" is not one of %s%s", text, choices, hint);
}

bool rota_option_accepts(const RotaOption *option, const char *text, GError **error)
{
    if (option->choices && !g_strv_contains(option->choices, text))
        return refuse_choice(option, text, error);
    if (!option->secret)
        return has_type(option->type, text, error);
    return has_type(option->type, text, NULL) ||
           rota_invalid(error, "the value is not a valid %s", rota_option_type_name(option->type));
}

static bool is_between(const char *text, char first, char last)
{
    size_t length = strlen(text);

    return length >= 2 && text[0] == first && text[length - 1] == last;
}

static void add_scalar(GStrvBuilder *items, char *text)
{
    g_strstrip(text);
    if (is_between(text, '"', '"') || is_between(text, '\'', '\'')) {
        text[strlen(text) - 1] = '\0';
        text++;
    }
    g_strv_builder_add(items, text);
}

static bool add_pair(GStrvBuilder *items, char *text)
{
    char *colon = strstr(text, ": ");

    if (!colon)
        return false;
    *colon = '\0';
    add_scalar(items, text);
    add_scalar(items, colon + 1);
    return true;
}

/* Reads YAML's flow style as far as a fallback needs it: one level, and no comma within an item. */
static bool add_flow(GStrvBuilder *items, const char *flow, bool is_map)
{
    g_autofree char *inside = g_strndup(flow + 1, strlen(flow) - 2);
    g_auto(GStrv) parts = g_strsplit(g_strstrip(inside), ",", -1);

    for (char **part = parts; *part; part++) {
        if (!is_map)
            add_scalar(items, *part);
        else if (!add_pair(items, *part))
            return false;
    }
    return true;
}

GStrv rota_option_split_fallback(const RotaOption *option, GError **error)
{
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    const char *text = option->fallback;

    if (option->type == ROTA_OPTION_LIST && is_between(text, '[', ']')) {
        add_flow(items, text, false);
    } else if (option->type != ROTA_OPTION_MAP) {
        g_strv_builder_add(items, text);
    } else if (!is_between(text, '{', '}') || !add_flow(items, text, true)) {
        rota_error_set(error, ROTA_ERROR_INVALID, "a map is written {key: value, key: value}");
        return NULL;
    }
    return g_strv_builder_end(items);
}
