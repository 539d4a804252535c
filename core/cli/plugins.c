/* rota plugins: shows what plugins declare. */

#include <stdio.h>

#include "cli/inventory.h"
#include "cli/print.h"
#include "cli/table.h"
#include "cli/where.h"
#include "lib/base/text.h"

/* A secret option's fallback is a secret too. */
static const char *shown_fallback(const RotaOption *option)
{
    return option->secret || option->hidden ? NULL : option->fallback;
}

static void put_option(Json *json, const RotaOption *option)
{
    json_open_object(json, NULL);
    json_put_text(json, "name", option->name);
    json_put_text(json, "type", rota_option_type_name(option->type));
    json_put_text(json, "default", shown_fallback(option));
    json_put_truth(json, "required", option->required);
    json_put_truth(json, "secret", option->secret);
    json_put_truth(json, "hidden", option->hidden);
    json_put_texts(json, "choices", option->choices);
    json_put_text(json, "help", option->help);
    json_close_object(json);
}

static Json *plugin_to_json(const char *name, const RotaPluginInfo *info)
{
    Json *json = json_begin();

    json_put_text(json, "name", name);
    json_put_text(json, "summary", info->summary);
    json_put_text(json, "path", info->path);
    json_put_truth(json, "blocks", info->flags & ROTA_PLUGIN_BLOCKS);
    json_put_truth(json, "keeps_checkpoint", info->flags & ROTA_PLUGIN_KEEPS_CHECKPOINT);
    json_open_array(json, "options");
    for (size_t i = 0; i < info->option_count; i++)
        put_option(json, &info->options[i]);
    json_close_array(json);
    return json;
}

static void add_option_row(Table *table, const RotaOption *option)
{
    const char *kind = option->secret ? "secret " : option->hidden ? "hidden " : "";
    g_autofree char *type = g_strconcat(kind, rota_option_type_name(option->type), NULL);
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

static ExitStatus show_one(Inventory *inventory, const char *wanted, bool as_json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RotaPluginInfo) info = inventory_describe(inventory, wanted, &error);
    JsonList list = { 0 };

    if (!info)
        return complain(STATUS_USAGE, "%s", error->message);
    if (as_json) {
        list_add(&list, plugin_to_json(info->name, info));
        list_end(&list);
    } else {
        print_details(info->name, info);
    }
    return STATUS_OK;
}

/* One file that is no plugin does not hide the others. */
static ExitStatus show_all(Inventory *inventory, bool as_json)
{
    g_auto(GStrv) names = inventory_names(inventory);
    g_autoptr(Table) table = table_new("PLUGIN", "SUMMARY", "FILE", NULL);
    JsonList list = { 0 };
    ExitStatus status = STATUS_OK;

    for (char **name = names; *name; name++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(RotaPluginInfo) info = inventory_describe(inventory, *name, &error);

        if (!info)
            status = complain(STATUS_FAILED, "%s", error->message);
        else if (as_json)
            list_add(&list, plugin_to_json(*name, info));
        else
            table_add_row(table, *name, info->summary, info->path, NULL);
    }
    if (as_json)
        list_end(&list);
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
