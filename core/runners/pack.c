/* Lays numbers, strings and lists of strings end to end, and reads them back. */

#include "runners/pack.h"

#include <string.h>

#include "lib/base/error.h"

/* Past the end it reads zeros, so one look at `is_short` afterwards is enough. */
typedef struct {
    const char *at, *end;
    bool is_short;
} Reader;

static void put_number(GString *out, int64_t number)
{
    g_string_append_len(out, (const char *)&number, sizeof number);
}

static int64_t get_number(Reader *in)
{
    int64_t number = 0;

    in->is_short |= (size_t)(in->end - in->at) < sizeof number;
    if (in->is_short)
        return 0;
    memcpy(&number, in->at, sizeof number);
    in->at += sizeof number;
    return number;
}

static void put_text(GString *out, const char *text)
{
    put_number(out, text != NULL);
    if (text)
        g_string_append_len(out, text, (gssize)strlen(text) + 1);
}

/* The result points into the message. */
static const char *get_text(Reader *in)
{
    if (!get_number(in))
        return NULL;

    const char *text = in->at;
    const char *nul = memchr(text, '\0', (size_t)(in->end - text));
    in->is_short = !nul;
    in->at = nul ? nul + 1 : in->end;
    return nul ? text : NULL;
}

static void put_texts(GString *out, const char *const *texts)
{
    put_number(out, texts != NULL);
    for (; texts && *texts; texts++)
        put_text(out, *texts);
    put_text(out, NULL);
}

static GStrv get_texts(Reader *in)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    bool is_there = get_number(in);

    for (const char *text; (text = get_text(in));)
        g_strv_builder_add(texts, text);
    return is_there ? g_strv_builder_end(texts) : NULL;
}

void send_description(Wire *wire, const RotaPluginInfo *plugin)
{
    g_autoptr(GString) out = g_string_new(NULL);

    put_text(out, plugin->name);
    put_text(out, plugin->summary);
    put_number(out, plugin->flags);
    put_number(out, plugin->checkpoint_version);
    put_number(out, plugin->has_check);
    for (const RotaOption *option = plugin->options; option->name; option++) {
        put_text(out, option->name);
        put_number(out, option->type);
        put_text(out, option->fallback);
        put_text(out, option->help);
        put_number(out, option->required);
        put_number(out, option->secret);
        put_texts(out, option->choices);
        put_number(out, option->hidden);
    }
    put_text(out, NULL);
    put_texts(out, (const char *const *)plugin->libraries);
    wire_send(wire, &(Message){ .kind = WIRE_DESCRIPTION, .bytes = out->str, .size = out->len });
}

static void clear_option(gpointer option)
{
    g_strfreev((GStrv)((RotaOption *)option)->choices);
}

static GArray *get_options(Reader *in)
{
    GArray *options = g_array_new(TRUE, TRUE, sizeof(RotaOption));

    g_array_set_clear_func(options, clear_option);
    for (RotaOption option; (option.name = get_text(in));) {
        option.type = (RotaOptionType)get_number(in);
        option.fallback = get_text(in);
        option.help = get_text(in);
        option.required = get_number(in);
        option.secret = get_number(in);
        option.choices = (const char *const *)get_texts(in);
        option.hidden = get_number(in);
        g_array_append_val(options, option);
    }
    return options;
}

RotaPluginInfo *unpack_description(const Message *message, const char *path, RotaImage *image,
                                   GError **error)
{
    Reader in = { message->bytes, message->bytes + message->size, false };
    RotaPlugin declared = { 0 };

    declared.name = get_text(&in);
    declared.summary = get_text(&in);
    declared.flags = (uint32_t)get_number(&in);
    declared.checkpoint_version = (uint32_t)get_number(&in);
    declared.check = get_number(&in) ? rota_done : NULL; /* only its presence is kept */

    g_autoptr(GArray) options = get_options(&in);
    declared.options = (const RotaOption *)(void *)options->data;

    g_auto(GStrv) libraries = get_texts(&in);
    if (in.is_short || !libraries) {
        rota_error_set(error, ROTA_ERROR_INVALID, "%s garbled its own description", path);
        return NULL;
    }

    RotaPluginInfo *plugin = rota_plugin_info_new(path, &declared, image, error);
    if (plugin) {
        g_strfreev(plugin->libraries);
        plugin->libraries = g_steal_pointer(&libraries);
    }
    return plugin;
}

/* Secrets go as plain values: the daemon masks what comes back. */
void send_input(Wire *wire, WireKind kind, int64_t first, const RotaRunInput *input)
{
    g_autoptr(GString) out = g_string_new(NULL);
    size_t size = 0;

    put_number(out, (int64_t)input->plugin->option_count);
    for (size_t i = 0; i < input->plugin->option_count; i++) {
        put_texts(out, (const char *const *)input->values[i].items);
        put_texts(out, (const char *const *)input->values[i].keys);
    }
    for (size_t i = 0; i < ROTA_FACT_COUNT; i++)
        put_text(out, input->facts[i]);
    put_number(out, input->grace);
    put_number(out, input->priority);
    put_number(out, input->needs_check);
    put_number(out, input->yield_always);
    put_number(out, input->split_output);

    const char *checkpoint = input->checkpoint ? g_bytes_get_data(input->checkpoint, &size) : NULL;
    g_string_append_len(out, checkpoint, (gssize)size);
    wire_send(wire, &(Message){ kind, first, 0, out->str, out->len });
}

static GStrv get_items(Reader *in, RotaRunInput *input)
{
    g_auto(GStrv) texts = get_texts(in);
    GStrv items = texts ? rota_input_new_list(input, g_strv_length(texts)) : NULL;

    for (size_t i = 0; texts && texts[i]; i++)
        items[i] = rota_input_keep(input, texts[i]);
    return items;
}

RotaRunInput *unpack_input(const Message *message, RotaPluginInfo *plugin)
{
    Reader in = { message->bytes, message->bytes + message->size, false };

    if (get_number(&in) != (int64_t)plugin->option_count)
        return NULL;

    RotaRunInput *input = rota_input_new(plugin, NULL);
    for (RotaValue *value = input->values; value != input->values + plugin->option_count; value++) {
        value->items = get_items(&in, input);
        value->keys = get_items(&in, input);
        value->count = value->items ? g_strv_length(value->items) : 0;
    }
    for (size_t i = 0; i < ROTA_FACT_COUNT; i++)
        input->facts[i] = rota_input_keep(input, get_text(&in));
    input->grace = get_number(&in);
    input->priority = (RotaPriority)get_number(&in);
    input->needs_check = get_number(&in);
    input->yield_always = get_number(&in);
    input->split_output = get_number(&in);
    input->checkpoint = g_bytes_new(in.at, (size_t)(in.end - in.at));
    return input;
}
