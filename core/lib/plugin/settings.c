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
        [ROTA_OPTION_REAL] = "number",
    };

    return names[type];
}

/* A value that can be compared. Its type uses one member, and leaves the other 0. */
typedef struct {
    int64_t whole;
    double real;
} Amount;

static bool is_less(Amount a, Amount b)
{
    return a.whole < b.whole || a.real < b.real;
}

static bool parse(const RotaOption *option, const char *text, Amount *amount, GError **error)
{
    bool truth;

    *amount = (Amount){ 0 };
    switch (option->type) {
    case ROTA_OPTION_INT:
        return rota_int_parse(text, &amount->whole, error);
    case ROTA_OPTION_REAL:
        return real_parse(text, &amount->real, error);
    case ROTA_OPTION_BOOL:
        return rota_bool_parse(text, &truth, error);
    case ROTA_OPTION_DURATION:
        /* A plugin that sets no .min counts on never seeing a negative one. */
        return option->min ? duration_parse_signed(text, &amount->whole, error)
                           : rota_duration_parse(text, &amount->whole, error);
    case ROTA_OPTION_SIZE:
        return rota_size_parse(text, &amount->whole, error);
    case ROTA_OPTION_PATH:
        return *text || rota_invalid(error, "a path cannot be empty");
    default:
        return true;
    }
}

bool option_validate_bounds(const RotaOption *option, GError **error)
{
    RotaOptionType type = option->type;
    Amount min = { 0 }, max = { 0 };

    if (!option->min && !option->max)
        return true;
    if (type != ROTA_OPTION_INT && type != ROTA_OPTION_REAL && type != ROTA_OPTION_DURATION &&
        type != ROTA_OPTION_SIZE)
        return rota_invalid(error, "only a number, a size or a duration can have .min and .max");
    if ((option->min && !parse(option, option->min, &min, error)) ||
        (option->max && !parse(option, option->max, &max, error)))
        return false;
    return !option->min || !option->max || !is_less(max, min) ||
           rota_invalid(error, ".min is above .max");
}

char *rota_option_describe_bounds(const RotaOption *option)
{
    if (option->min && option->max)
        return g_strdup_printf("from %s to %s", option->min, option->max);
    if (option->min)
        return g_strconcat("at least ", option->min, NULL);
    return option->max ? g_strconcat("at most ", option->max, NULL) : NULL;
}

static bool is_within_bounds(const RotaOption *option, Amount amount)
{
    Amount bound;

    if (option->min && parse(option, option->min, &bound, NULL) && is_less(amount, bound))
        return false;
    return !(option->max && parse(option, option->max, &bound, NULL) && is_less(bound, amount));
}

static bool refuse_amount(const RotaOption *option, const char *text, GError **error)
{
    g_autofree char *bounds = rota_option_describe_bounds(option);

    return rota_invalid(error, "%s is out of range; it must be %s",
                        option->secret ? "the value" : text, bounds);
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
    Amount amount;

    if (option->choices && !g_strv_contains(option->choices, text))
        return refuse_choice(option, text, error);
    if (parse(option, text, &amount, option->secret ? NULL : error))
        return is_within_bounds(option, amount) || refuse_amount(option, text, error);
    if (option->secret)
        return rota_invalid(error, "the value is not a valid %s",
                            rota_option_type_name(option->type));
    return false;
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
