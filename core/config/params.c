/* Reads the params that a job declares. */

#include "model/params.h"

#include <string.h>

#include "config/reader.h"
#include "config/spec.h"

/* A value comes from outside and is matched on the main loop, so the work is bounded. Without
 * automatic possession, every step back counts against that bound. */
#define WHOLE_VALUE "(*LIMIT_MATCH=500000)(*LIMIT_RECURSION=10000)(*NO_AUTO_POSSESS)\\A(?:%s\\E)\\z"

enum { PARAM_DEFAULT, PARAM_CHOICES, PARAM_PATTERN };

const Key param_keys[] = {
    [PARAM_DEFAULT] = { "default", NULL, "text", 0,
                        "Its value when none is given; without this it is required",
                        .mistaken_for = " value required " },
    [PARAM_CHOICES] = { "choices", NULL, "texts", 0, "The values that it may have",
                        .mistaken_for = " enum options values " },
    [PARAM_PATTERN] = { "pattern", NULL, "text", 0, "A regular expression for its whole value",
                        .mistaken_for = " regex regexp match " },
    { 0 },
};

/* As it is written, with any blanks around it. */
static const char *read_verbatim(ConfigReader *reader, const char *key, const Node *value)
{
    return value && reader_word(reader, key, value) ? value->text : NULL;
}

static const char *const *read_choices(ConfigReader *reader, const Node *value)
{
    size_t count = node_item_count(value);
    const char **choices = rota_arena_new(&reader->loaded->arena, const char *, count + 1);

    if (count == 0)
        reader_refuse(reader, "choices", value, "there are none, so no value would do; list some");
    for (size_t i = 0; i < count; i++)
        choices[i] = read_verbatim(reader, "choices", node_item(value, i));
    return choices;
}

/* It is first compiled by itself, so that "a)|(b" cannot escape the anchors. */
static GRegex *compile(const char *pattern, GError **error)
{
    g_autoptr(GRegex) alone = g_regex_new(pattern, 0, 0, error);
    g_autofree char *whole = g_strdup_printf(WHOLE_VALUE, pattern);

    return alone ? g_regex_new(whole, 0, 0, error) : NULL;
}

static void read_pattern(ConfigReader *reader, const Node *value, ParamSpec *param)
{
    GHashTable *known = reader->loaded->regexes;
    g_autoptr(GError) error = NULL;

    param->pattern = reader_word(reader, "pattern", value);
    if (!param->pattern || (param->regex = g_hash_table_lookup(known, param->pattern)))
        return;
    if ((param->regex = compile(param->pattern, &error))) {
        g_hash_table_insert(known, (gpointer)param->pattern, param->regex);
        return;
    }

    const char *cause = g_strrstr(error->message, ": ");
    reader_refuse(reader, "pattern", value,
                  "this is no regular expression (%s); write one such as '[a-z]+\\.csv'",
                  cause ? cause + 2 : error->message);
}

static void read_param(ConfigReader *reader, const Node *value, ParamSpec *param)
{
    size_t problems = problems_count(reader->problems);
    const Node *values[MOST_KEYS] = { [PARAM_DEFAULT] = value->kind == NODE_TEXT ? value : NULL };
    g_autoptr(GError) error = NULL;

    param->name = node_key_of(value)->text;
    reader_expect_value_name(reader, "params", node_key_of(value), param->name);
    if (value->kind == NODE_MAP)
        reader_gather(reader, param_keys, value, "a param", NULL, values);
    if (value->kind == NODE_LIST)
        reader_refuse(reader, param->name, value,
                      "this is a list, where a default is wanted; write one value, or {default: a, "
                      "choices: [a, b]}");

    param->fallback = read_verbatim(reader, "default", values[PARAM_DEFAULT]);
    if (values[PARAM_CHOICES] && values[PARAM_PATTERN])
        reader_refuse(reader, param->name, value,
                      "\"choices\" and \"pattern\" both say what it may be; leave out one");
    else if (values[PARAM_CHOICES])
        param->choices = read_choices(reader, values[PARAM_CHOICES]);
    else if (values[PARAM_PATTERN])
        read_pattern(reader, values[PARAM_PATTERN], param);
    if (param->fallback && problems_count(reader->problems) == problems &&
        !param_check(param, param->fallback, &error))
        reader_refuse(reader, "default", values[PARAM_DEFAULT], "%s", error->message);
}

bool reader_expect_value_name(ConfigReader *reader, const char *key, const Node *node,
                              const char *name)
{
    if (!value_name_is_valid(name))
        reader_refuse(reader, key, node, "\"%s\" will not do as a name; " VALUE_NAME_RULE, name);
    return value_name_is_valid(name);
}

Inputs *reader_new_inputs(ConfigReader *reader, const ParamSpec *params, size_t count)
{
    static const char *const no_results[] = { NULL };
    ValuesBuilder *defaults = values_builder_new();

    for (size_t i = 0; i < count; i++) {
        if (params[i].fallback)
            values_builder_set(defaults, VALUE_PARAM, params[i].name, params[i].fallback);
    }

    Inputs inputs = { params, count, values_builder_end(defaults), no_results };
    g_ptr_array_add(reader->loaded->values, inputs.defaults);
    return rota_arena_copy(&reader->loaded->arena, &inputs, sizeof inputs);
}

static void read_params(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    if (!reader_expect_map(reader, key->name, value, "{region: eu}") || value->count == 0)
        return;
    if (value->count > MOST_VALUES)
        reader_refuse(reader, key->name, node_key_of(node_value(value, MOST_VALUES)),
                      "this is past the limit of %d params; pass the name of a file instead",
                      MOST_VALUES);

    size_t count = MIN(value->count, MOST_VALUES);
    ParamSpec *params = rota_arena_new(&reader->loaded->arena, ParamSpec, count);
    for (size_t i = 0; i < count; i++)
        read_param(reader, node_value(value, i), &params[i]);

    const Inputs *inputs = *(const Inputs **)field = reader_new_inputs(reader, params, count);
    size_t size = values_size(inputs->defaults, VALUE_PARAM);
    if (size > MOST_VALUE_BYTES)
        reader_refuse(reader, key->name, node_key_of(value),
                      "the defaults have %zu bytes, and a run may have 64 KiB; pass the name of a "
                      "file instead",
                      size);
}

static bool equal_params(const ParamSpec *a, const ParamSpec *b)
{
    return g_str_equal(a->name, b->name) && g_strcmp0(a->fallback, b->fallback) == 0 &&
           g_strcmp0(a->pattern, b->pattern) == 0 &&
           (a->choices && b->choices ? g_strv_equal(a->choices, b->choices)
                                     : a->choices == b->choices);
}

/* The results that a job names are among its settings, and are compared there. */
static bool equal_inputs(const Key *key G_GNUC_UNUSED, const void *first, const void *second)
{
    const Inputs *a = *(const Inputs *const *)first, *b = *(const Inputs *const *)second;

    if (!a || !b || a->param_count != b->param_count)
        return a == b;
    for (size_t i = 0; i < a->param_count; i++) {
        if (!equal_params(&a->params[i], &b->params[i]))
            return false;
    }
    return true;
}

char *param_describe(const ParamSpec *param)
{
    const char *fallback = param->fallback;
    GString *words = g_string_new(!fallback ? "required" : *fallback ? fallback : "\"\"");
    g_autofree char *choices = param->choices ? g_strjoinv(", ", (char **)param->choices) : NULL;

    if (choices)
        g_string_append_printf(words, " (one of %s)", choices);
    if (param->pattern)
        g_string_append_printf(words, " (matching %s)", param->pattern);
    return g_string_free(words, FALSE);
}

static void show_inputs(const Key *key, const void *field, Json *json)
{
    const Inputs *inputs = *(const Inputs *const *)field;

    if (!inputs || inputs->param_count == 0)
        return;
    json_open_object(json, key->name);
    for (size_t i = 0; i < inputs->param_count; i++) {
        g_autofree char *words = param_describe(&inputs->params[i]);

        json_put_text(json, inputs->params[i].name, words);
    }
    json_close_object(json);
}

const KeyType type_params = { read_params, .equal = equal_inputs, .show = show_inputs };
