/* The functions of <rota/plugin.h> about what a run was given. A wrong question about an option
 * gets a harmless answer, and fails the run. */

#include "lib/base/quantity.h"
#include "lib/base/suggest.h"
#include "lib/plugin/run-private.h"

#define TYPE(name) (1U << ROTA_OPTION_##name)
#define ANY_TYPE (~0U)

static void refuse_name(RotaRun *run, const char *name)
{
    const RotaPluginInfo *plugin = run->input->plugin;
    RotaSuggestion suggestion = { .typed = name };

    for (size_t i = 0; i < plugin->option_count; i++)
        rota_suggestion_offer(&suggestion, plugin->options[i].name);

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "");
    run_misuse(run, "asked for the option \"%s\", which it does not declare%s", name, hint);
}

/* NULL after a mistake. */
static const RotaValue *find(RotaRun *run, const char *name, unsigned types, const char *getter)
{
    const RotaPluginInfo *plugin = run->input->plugin;
    const RotaOption *option = name ? rota_plugin_info_find(plugin, name) : NULL;

    if (!option) {
        refuse_name(run, name ? name : "(null)");
        return NULL;
    }
    if (!(types & (1U << option->type))) {
        run_misuse(run, "read the %s option \"%s\" with %s()", rota_option_type_name(option->type),
                   name, getter);
        return NULL;
    }
    return &run->input->values[option - plugin->options];
}

/* A plugin that is sure of an option does not test for NULL, so a mistake gives empty text. */
static const char *item_of(const RotaValue *value, size_t index)
{
    if (!value)
        return index == 0 ? "" : NULL;
    return index < value->count ? value->items[index] : NULL;
}

static int64_t number_of(const RotaValue *value, bool (*parse)(const char *, int64_t *, GError **))
{
    int64_t number = 0;

    if (value && value->count)
        parse(value->items[0], &number, NULL);
    return number;
}

bool rota_option_is_set(RotaRun *run, const char *name)
{
    const RotaValue *value = find(run, name, ANY_TYPE, __func__);

    return value && value->items;
}

const char *rota_option_string(RotaRun *run, const char *name)
{
    return item_of(find(run, name, TYPE(STRING) | TYPE(PATH), __func__), 0);
}

const char *rota_option_path(RotaRun *run, const char *name)
{
    return item_of(find(run, name, TYPE(PATH), __func__), 0);
}

int64_t rota_option_int(RotaRun *run, const char *name)
{
    return number_of(find(run, name, TYPE(INT), __func__), rota_int_parse);
}

RotaDuration rota_option_duration(RotaRun *run, const char *name)
{
    return number_of(find(run, name, TYPE(DURATION), __func__), duration_parse_signed);
}

int64_t rota_option_size(RotaRun *run, const char *name)
{
    return number_of(find(run, name, TYPE(SIZE), __func__), rota_size_parse);
}

double rota_option_real(RotaRun *run, const char *name)
{
    const RotaValue *value = find(run, name, TYPE(REAL), __func__);
    double number = 0;

    if (value && value->count)
        real_parse(value->items[0], &number, NULL);
    return number;
}

bool rota_option_bool(RotaRun *run, const char *name)
{
    const RotaValue *value = find(run, name, TYPE(BOOL), __func__);
    bool truth = false;

    if (value && value->count)
        rota_bool_parse(value->items[0], &truth, NULL);
    return truth;
}

size_t rota_option_count(RotaRun *run, const char *name)
{
    const RotaValue *value = find(run, name, TYPE(LIST) | TYPE(MAP), __func__);

    return value ? value->count : 0;
}

const char *rota_option_item(RotaRun *run, const char *name, size_t index)
{
    return item_of(find(run, name, TYPE(LIST) | TYPE(MAP), __func__), index);
}

const char *rota_option_key(RotaRun *run, const char *name, size_t index)
{
    const RotaValue *value = find(run, name, TYPE(MAP), __func__);

    if (!value)
        return item_of(NULL, index);
    return index < value->count ? value->keys[index] : NULL;
}

RotaStep rota_reject(RotaRun *run, const char *option, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = run_format(format ? format : "it will not do", arguments);
    va_end(arguments);

    if (find(run, option, ANY_TYPE, __func__))
        run_set_failure(run, g_strdup_printf(ROTA_OPTION_PREFIX "%s", option, reason));
    return rota_done(run);
}

/* Only a warning, since a plugin may ask for a fact that a later rota has. */
static void warn_of_key(RotaRun *run, const char *key)
{
    RotaSuggestion suggestion = { .typed = key };

    if (!run->unknown_keys)
        run->unknown_keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!g_hash_table_add(run->unknown_keys, g_strdup(key)))
        return;
    for (size_t i = 0; i < ROTA_FACT_COUNT; i++) {
        if (fact_names[i].key)
            rota_suggestion_offer(&suggestion, fact_names[i].key);
    }
    for (GStrv pair = run->input->given; pair && *pair; pair += 2)
        rota_suggestion_offer(&suggestion, *pair);

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "; rota-plugin(3) lists the keys");
    rota_log(run, ROTA_LOG_WARNING, "rota_run_info() has no key \"%s\"%s", key, hint);
}

const char *rota_run_info(RotaRun *run, const char *key)
{
    if (!key)
        return NULL;
    for (size_t i = 0; i < ROTA_FACT_COUNT; i++) {
        if (g_strcmp0(fact_names[i].key, key) == 0)
            return run->input->facts[i];
    }
    if (rota_is_given_name(key))
        return rota_input_find_given(run->input, key);
    warn_of_key(run, key);
    return NULL;
}
