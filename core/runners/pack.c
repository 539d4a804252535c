/* Puts a plugin's description or a run's input into a GVariant, and takes it out again. Texts are
 * byte strings, since they need not be UTF-8. */

#include "lib/base/error.h"
#include "runners/wire.h"

#define OPTION_TYPE "(ayumaymaybbmaayb)"
#define DESCRIPTION_TYPE "(ayayuubaaya" OPTION_TYPE ")"
#define VALUE_TYPE "(maaymaay)"
#define INPUT_TYPE "(xibbba" VALUE_TYPE "amayay)"

/* Takes the floating `variant`. */
static void send_variant(Wire *wire, unsigned kind, int64_t first, GVariant *variant)
{
    g_autoptr(GVariant) whole = g_variant_ref_sink(variant);

    wire_send(wire, &(RotaMessage){ kind, .first = first, .bytes = g_variant_get_data(whole),
                                    .size = g_variant_get_size(whole) });
}

static GVariant *variant_of(const RotaMessage *message, const char *type)
{
    g_autoptr(GBytes) bytes = g_bytes_new(message->bytes, message->size);

    return g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(type), bytes, FALSE));
}

void send_description(Wire *wire, const RotaPluginInfo *plugin)
{
    GVariantBuilder options = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" OPTION_TYPE));

    for (const RotaOption *option = plugin->options; option->name; option++)
        g_variant_builder_add(&options, "(^ayum^aym^aybbm^aayb)", option->name, option->type,
                              option->fallback, option->help, option->required, option->secret,
                              option->choices, option->hidden);
    send_variant(wire, WIRE_DESCRIPTION, 0,
                 g_variant_new("(^ay^ayuub^aaya" OPTION_TYPE ")", plugin->name, plugin->summary,
                               plugin->flags, plugin->checkpoint_version, plugin->has_check,
                               plugin->libraries, &options));
}

static void clear_option(gpointer option)
{
    g_free((gpointer)((RotaOption *)option)->choices);
}

/* The texts point into the variant. */
static GArray *unpack_options(GVariantIter *rows)
{
    GArray *options = g_array_new(TRUE, TRUE, sizeof(RotaOption));
    RotaOption option = { 0 };
    gboolean required, secret, hidden;

    g_array_set_clear_func(options, clear_option);
    while (g_variant_iter_next(rows, "(^&ayum^&aym^&aybbm^a&ayb)", &option.name, &option.type,
                               &option.fallback, &option.help, &required, &secret, &option.choices,
                               &hidden)) {
        option.required = required;
        option.secret = secret;
        option.hidden = hidden;
        g_array_append_val(options, option);
    }
    return options;
}

RotaPluginInfo *unpack_description(const RotaMessage *message, const char *path, RotaImage *image,
                                   GError **error)
{
    g_autoptr(GVariant) description = variant_of(message, DESCRIPTION_TYPE);
    g_autoptr(GVariantIter) rows = NULL;
    g_auto(GStrv) libraries = NULL;
    RotaPlugin declared = { 0 };
    gboolean has_check;

    if (!g_variant_is_normal_form(description)) {
        rota_error_set(error, ROTA_ERROR_INVALID, "%s garbled its own description", path);
        return NULL;
    }
    g_variant_get(description, "(^&ay^&ayuub^aaya" OPTION_TYPE ")", &declared.name,
                  &declared.summary, &declared.flags, &declared.checkpoint_version, &has_check,
                  &libraries, &rows);

    g_autoptr(GArray) options = unpack_options(rows);
    declared.options = (const RotaOption *)(void *)options->data;
    declared.check = has_check ? rota_done : NULL; /* only its presence is kept */

    RotaPluginInfo *plugin = rota_plugin_info_new(path, &declared, image, error);
    if (plugin) {
        g_strfreev(plugin->libraries);
        plugin->libraries = g_steal_pointer(&libraries);
    }
    return plugin;
}

/* Secrets go as plain values: the daemon masks what comes back. */
void send_input(Wire *wire, unsigned kind, int64_t first, const RotaRunInput *input)
{
    GVariantBuilder values = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a" VALUE_TYPE));
    GVariantBuilder facts = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("amay"));
    g_autoptr(GBytes) none = g_bytes_new(NULL, 0);
    GVariant *checkpoint = g_variant_new_from_bytes(
        G_VARIANT_TYPE_BYTESTRING, input->checkpoint ? input->checkpoint : none, TRUE);

    for (size_t i = 0; i < input->plugin->option_count; i++)
        g_variant_builder_add(&values, "(m^aaym^aay)", input->values[i].items,
                              input->values[i].keys);
    for (size_t i = 0; i < ROTA_FACT_COUNT; i++)
        g_variant_builder_add(&facts, "m^ay", input->facts[i]);
    send_variant(wire, kind, first,
                 g_variant_new("(xibbba" VALUE_TYPE "amay@ay)", input->grace, input->priority,
                               input->needs_check, input->yield_always, input->split_output,
                               &values, &facts, checkpoint));
}

static GStrv keep_list(RotaRunInput *input, GStrv texts)
{
    GStrv items = texts ? rota_input_new_list(input, g_strv_length(texts)) : NULL;

    for (size_t i = 0; texts && texts[i]; i++)
        items[i] = rota_input_keep(input, texts[i]);
    return items;
}

static void unpack_texts(RotaRunInput *input, GVariantIter *values, GVariantIter *facts)
{
    RotaValue *value = input->values;
    const char *fact;

    for (GStrv items, keys; g_variant_iter_loop(values, "(m^a&aym^a&ay)", &items, &keys);)
        *value++ = (RotaValue){ keep_list(input, items), keep_list(input, keys),
                                items ? g_strv_length(items) : 0 };
    for (size_t i = 0; i < ROTA_FACT_COUNT && g_variant_iter_next(facts, "m^&ay", &fact); i++)
        input->facts[i] = rota_input_keep(input, fact);
}

RotaRunInput *unpack_input(const RotaMessage *message, RotaPluginInfo *plugin)
{
    g_autoptr(GVariant) packed = variant_of(message, INPUT_TYPE);
    g_autoptr(RotaRunInput) input = rota_input_new(plugin, NULL);
    g_autoptr(GVariantIter) values = NULL;
    g_autoptr(GVariantIter) facts = NULL;
    g_autoptr(GVariant) checkpoint = NULL;
    gboolean needs_check, yield_always, split_output;

    g_variant_get(packed, "(xibbba" VALUE_TYPE "amay@ay)", &input->grace, &input->priority,
                  &needs_check, &yield_always, &split_output, &values, &facts, &checkpoint);
    if (g_variant_iter_n_children(values) != plugin->option_count)
        return NULL;
    unpack_texts(input, values, facts);
    input->needs_check = needs_check;
    input->yield_always = yield_always;
    input->split_output = split_output;

    /* A copy, so that it is aligned for whatever struct the plugin saved. */
    input->checkpoint = g_bytes_new(g_variant_get_data(checkpoint), g_variant_get_size(checkpoint));
    return g_steal_pointer(&input);
}
