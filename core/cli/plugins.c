/* rota plugins: shows what plugins declare. */

#include <stdio.h>
#include <unistd.h>

#include "cli/command.h"
#include "lib/base/error.h"
#include "lib/base/suggest.h"
#include "lib/base/table.h"
#include "lib/base/text.h"

/* Every plugin that a job could name: those of a YAML file, then those on the search path. */
typedef struct {
    Catalog *catalog;
    GTree *paths; /* by name; the first to be found hides the others */
} PluginIndex;

static void add(PluginIndex *index, const char *name, const char *path)
{
    if (!g_tree_lookup(index->paths, name))
        g_tree_insert(index->paths, g_strdup(name), g_strdup(path));
}

static RotaPluginInfo *describe(PluginIndex *index, const char *path, GError **error)
{
    const PluginLookup *lookup = catalog_lookup(index->catalog);

    return lookup->describe(lookup->data, path, error);
}

/* Listening in on the reader works for a file with errors too, which is when options are wanted. */
static RotaPluginInfo *describe_and_add(gpointer index, const char *path, GError **error)
{
    RotaPluginInfo *info = describe(index, path, error);

    if (info)
        add(index, info->name, path);
    return info;
}

static bool check_nothing(gpointer index G_GNUC_UNUSED, const JobSpec *job G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    return true;
}

static void add_folder(PluginIndex *index, const char *folder)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

    for (const char *file; dir && (file = g_dir_read_name(dir));) {
        if (!g_str_has_suffix(file, ".so"))
            continue;

        g_autofree char *name = g_strndup(file, strlen(file) - strlen(".so"));
        g_autofree char *path = g_build_filename(folder, file, NULL);
        add(index, name, path);
    }
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

/* `file` may be NULL. False if it has errors: it then gives the plugins that it got as far as
 * naming. */
static bool index_fill(PluginIndex *index, const char *file)
{
    const PluginLookup listener = { describe_and_add, check_nothing, .data = index };
    g_autoptr(Config) config = file ? config_load(file, &listener, NULL) : NULL;
    g_auto(GStrv) folders = config_plugin_folders(config ? config->plugin_path : NULL);
    for (char **folder = folders; *folder; folder++)
        add_folder(index, *folder);
    return config || !file;
}

static void refuse_name(const PluginIndex *index, const char *name, GError **error)
{
    RotaSuggestion suggestion = { .typed = name };

    for (GTreeNode *node = g_tree_node_first(index->paths); node; node = g_tree_node_next(node))
        rota_suggestion_offer(&suggestion, g_tree_node_key(node));

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "; `rota plugins` lists them");
    rota_error_set(error, ROTA_ERROR_NOT_FOUND, "there is no plugin \"%s\"%s", name, hint);
}

static RotaPluginInfo *index_describe(PluginIndex *index, const char *name, GError **error)
{
    bool is_path = strchr(name, '/') || g_str_has_suffix(name, ".so");
    g_autofree char *path =
        is_path ? g_canonicalize_filename(name, NULL) : g_strdup(g_tree_lookup(index->paths, name));

    if (!path) {
        refuse_name(index, name, error);
        return NULL;
    }

    /* Describing a plugin runs its code, so root is as wary here as in reading a file. */
    if (geteuid() == 0 && !trust_check(path, is_path ? TRUST_NAMED : TRUST_SEARCHED, error)) {
        g_prefix_error(error, "cannot use %s: ", path);
        return NULL;
    }
    return describe(index, path, error);
}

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
    json_put_text(json, "min", option->min);
    json_put_text(json, "max", option->max);
    json_put_truth(json, "tuning", option->tuning);
    json_put_text(json, "help", option->help);
    json_close_object(json);
}

static Json *plugin_to_json(const char *name, const RotaPluginInfo *info)
{
    Json *json = json_begin();

    json_put_text(json, "name", name);
    json_put_text(json, "summary", info->summary);
    json_put_text(json, "path", info->path);
    json_put_truth(json, "runs", info->has_start);
    json_put_truth(json, "schedules", info->has_next);
    json_put_truth(json, "watches", info->has_events);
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
    g_autofree char *bounds = rota_option_describe_bounds(option);

    if (option->choices) {
        g_autofree char *choices = g_strjoinv(", ", (char **)option->choices);
        g_string_append_printf(help, "%s(one of %s)", help->len ? " " : "", choices);
    }
    if (bounds)
        g_string_append_printf(help, "%s(%s)", help->len ? " " : "", bounds);
    if (option->tuning)
        g_string_append_printf(help, "%s(a change keeps the checkpoint)", help->len ? " " : "");
    table_add_row(table, option->name, type, fallback ? fallback : "", help->str, NULL);
}

static void print_details(const char *name, const RotaPluginInfo *info)
{
    g_autoptr(Table) table = table_new("OPTION", "TYPE", "DEFAULT", "MEANING", NULL);
    g_autofree char *title = g_strconcat(name, *info->summary ? ": " : "", info->summary, NULL);
    g_autofree char *printable_title = rota_text_printable(title);
    g_autofree char *path = rota_text_printable(info->path);

    printf("%s\n%s\n", printable_title, path);
    if (info->has_next)
        printf("It says when a job runs, as in schedule: {plugin: %s, with: {...}}\n", name);
    if (info->has_events)
        printf("It gives a job events, as in events: {plugin: %s, with: {...}}\n", name);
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

static ExitStatus show_one(PluginIndex *index, const char *wanted, bool as_json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RotaPluginInfo) info = index_describe(index, wanted, &error);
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
static ExitStatus show_all(PluginIndex *index, bool as_json)
{
    g_autoptr(Table) table = table_new("PLUGIN", "SUMMARY", "FILE", NULL);
    JsonList list = { 0 };
    ExitStatus status = STATUS_OK;

    for (GTreeNode *node = g_tree_node_first(index->paths); node; node = g_tree_node_next(node)) {
        const char *name = g_tree_node_key(node);
        g_autoptr(GError) error = NULL;
        g_autoptr(RotaPluginInfo) info = index_describe(index, name, &error);

        if (!info)
            status = complain(STATUS_FAILED, "%s", error->message);
        else if (as_json)
            list_add(&list, plugin_to_json(name, info));
        else
            table_add_row(table, name, info->summary, info->path, NULL);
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

    if (file && !g_file_test(file, G_FILE_TEST_EXISTS))
        return complain(STATUS_USAGE, "there is no file %s", file);

    g_autoptr(Catalog) catalog = catalog_new(CATALOG_COPIES);
    g_autoptr(GTree) paths = g_tree_new_full(compare_names, NULL, g_free, g_free);
    PluginIndex index = { catalog, paths };

    if (!index_fill(&index, file))
        complain(STATUS_OK, "%s has errors, so its plugins may be missing; see `rota check`", file);
    if (invocation->count > 0)
        return show_one(&index, invocation->arguments[0], as_json);
    return show_all(&index, as_json);
}

const Command command_plugins = {
    .name = "plugins",
    .arguments = "[NAME]",
    .most = 1,
    .summary = "List the plugins, or show the options of one",
    .flags = (const Flag[]){ FLAG_JSON, { 0 } },
    .run = plugins,
};
