/* rota plugins: shows what plugins declare. */

#include <stdio.h>

#include "base/text.h"
#include "cli/inventory.h"
#include "cli/print.h"
#include "cli/where.h"

/* JSON wants UTF-8, and a plugin may declare any bytes. NULL becomes null. */
static JsonNode *text_to_json(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;

    return valid ? json_node_init_string(json_node_alloc(), valid) : json_node_new(JSON_NODE_NULL);
}

/* A secret option's fallback is a secret too. */
static const char *shown_fallback(const RotaOption *option)
{
    return option->secret ? NULL : option->fallback;
}

static JsonObject *option_to_json(const RotaOption *option)
{
    JsonObject *object = json_object_new();
    JsonArray *choices = option->choices ? json_array_new() : NULL;

    for (size_t i = 0; choices && option->choices[i]; i++)
        json_array_add_element(choices, text_to_json(option->choices[i]));
    json_object_set_string_member(object, "name", option->name);
    json_object_set_string_member(object, "type", rota_option_type_name(option->type));
    json_object_set_member(object, "default", text_to_json(shown_fallback(option)));
    json_object_set_boolean_member(object, "required", option->required);
    json_object_set_boolean_member(object, "secret", option->secret);
    json_object_set_array_member(object, "choices", choices);
    json_object_set_member(object, "help", text_to_json(option->help));
    return object;
}

static JsonObject *plugin_to_json(const char *name, const RotaPluginInfo *info)
{
    JsonObject *object = json_object_new();
    JsonArray *options = json_array_new();

    for (size_t i = 0; i < info->option_count; i++)
        json_array_add_object_element(options, option_to_json(&info->options[i]));
    json_object_set_member(object, "name", text_to_json(name));
    json_object_set_member(object, "summary", text_to_json(info->summary));
    json_object_set_member(object, "path", text_to_json(info->path));
    json_object_set_boolean_member(object, "blocks", (info->flags & ROTA_PLUGIN_BLOCKS) != 0);
    json_object_set_boolean_member(object, "keeps_checkpoint",
                                   (info->flags & ROTA_PLUGIN_KEEPS_CHECKPOINT) != 0);
    json_object_set_array_member(object, "options", options);
    return object;
}

static void add_option_row(Table *table, const RotaOption *option)
{
    g_autofree char *type =
        g_strconcat(option->secret ? "secret " : "", rota_option_type_name(option->type), NULL);
    const char *fallback = option->required ? "(required)" : shown_fallback(option);
    g_autoptr(GString) help = g_string_new(option->help);

    if (option->choices) {
        g_autofree char *choices = g_strjoinv(", ", (char **)option->choices);
        g_string_append_printf(help, "%s(one of %s)", help->len ? " " : "", choices);
    }
    table_add_row(table, option->name, type, fallback ? fallback : "", help->str, NULL);
}

static void print_details(const char *name, const RotaPluginInfo *info)
{
    g_autoptr(Table) table = table_new("OPTION", "TYPE", "DEFAULT", "MEANING", NULL);
    g_autofree char *title = g_strconcat(name, *info->summary ? ": " : "", info->summary, NULL);
    g_autofree char *printable_title = rota_text_printable(title);
    g_autofree char *path = rota_text_printable(info->path);

    printf("%s\n%s\n", printable_title, path);
    if (info->flags & ROTA_PLUGIN_BLOCKS)
        puts("It may block, so it runs in thread or process mode.");
    if (info->flags & ROTA_PLUGIN_KEEPS_CHECKPOINT)
        puts("It keeps its checkpoint from run to run.");
    for (size_t i = 0; i < info->option_count; i++)
        add_option_row(table, &info->options[i]);
    puts(info->option_count ? "" : "It has no options.");
    if (info->option_count)
        table_print(table);
}

static void print_json_array(JsonArray *array)
{
    g_autoptr(JsonNode) node = json_node_init_array(json_node_alloc(), array);

    print_json(node);
}

static ExitStatus show_one(Inventory *inventory, const char *wanted, bool as_json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RotaPluginInfo) info = inventory_describe(inventory, wanted, &error);
    g_autoptr(JsonArray) array = json_array_new();

    if (!info)
        return complain(STATUS_USAGE, "%s", error->message);
    json_array_add_object_element(array, plugin_to_json(info->name, info));
    if (as_json)
        print_json_array(array);
    else
        print_details(info->name, info);
    return STATUS_OK;
}

/* One file that is no plugin does not hide the others. */
static ExitStatus show_all(Inventory *inventory, bool as_json)
{
    g_auto(GStrv) names = inventory_names(inventory);
    g_autoptr(Table) table = table_new("PLUGIN", "SUMMARY", "FILE", NULL);
    g_autoptr(JsonArray) array = json_array_new();
    ExitStatus status = STATUS_OK;

    for (char **name = names; *name; name++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(RotaPluginInfo) info = inventory_describe(inventory, *name, &error);

        if (!info) {
            status = complain(STATUS_FAILED, "%s", error->message);
            continue;
        }
        json_array_add_object_element(array, plugin_to_json(*name, info));
        table_add_row(table, *name, info->summary, info->path, NULL);
    }
    if (as_json)
        print_json_array(array);
    else
        table_print(table);
    return status;
}

static ExitStatus plugins(const Invocation *invocation)
{
    g_autofree char *file = where_is_file(invocation, NULL, NULL);
    bool as_json = invocation_flag(invocation, "json") != NULL;
    bool complete;

    if (file && !g_file_test(file, G_FILE_TEST_EXISTS))
        return complain(STATUS_USAGE, "there is no file %s", file);

    g_autoptr(Inventory) inventory = inventory_take(file, &complete);
    if (!complete)
        complain(STATUS_OK, "%s has errors, so its plugins may be missing; see `rota check`", file);
    if (invocation->count > 0)
        return show_one(inventory, invocation->arguments[0], as_json);
    return show_all(inventory, as_json);
}

const Command command_plugins = {
    .name = "plugins",
    .arguments = "[NAME]",
    .most = 1,
    .summary = "List the plugins, or show the options of one",
    .flags = (const Flag[]){ FLAG_JSON, { 0 } },
    .run = plugins,
};
