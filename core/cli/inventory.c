/* Finds plugins in the order in which the YAML reader would. */

#include "cli/inventory.h"

#include <unistd.h>

#include "config/trust.h"
#include "lib/base/error.h"
#include "lib/base/suggest.h"

struct Inventory {
    Catalog *catalog;
    GTree *paths; /* by name; the first to be found hides the others */
};

static void add(Inventory *inventory, const char *name, const char *path)
{
    if (!g_tree_lookup(inventory->paths, name))
        g_tree_insert(inventory->paths, g_strdup(name), g_strdup(path));
}

static RotaPluginInfo *describe(Inventory *inventory, const char *path, GError **error)
{
    const PluginLookup *lookup = catalog_lookup(inventory->catalog);

    return lookup->describe(lookup->data, path, error);
}

/* Listening in on the reader works for a file with errors too, which is when options are wanted. */
static RotaPluginInfo *describe_and_add(gpointer inventory, const char *path, GError **error)
{
    RotaPluginInfo *info = describe(inventory, path, error);

    if (info)
        add(inventory, info->name, path);
    return info;
}

static bool check_nothing(gpointer inventory G_GNUC_UNUSED, const JobSpec *job G_GNUC_UNUSED,
                          GError **error G_GNUC_UNUSED)
{
    return true;
}

static void add_folder(Inventory *inventory, const char *folder)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

    for (const char *file; dir && (file = g_dir_read_name(dir));) {
        if (!g_str_has_suffix(file, ".so"))
            continue;

        g_autofree char *name = g_strndup(file, strlen(file) - strlen(".so"));
        g_autofree char *path = g_build_filename(folder, file, NULL);
        add(inventory, name, path);
    }
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

Inventory *inventory_take(const char *file, bool *complete)
{
    Inventory *inventory = g_new(Inventory, 1);
    const PluginLookup listener = { describe_and_add, check_nothing, .data = inventory };

    inventory->catalog = catalog_new(CATALOG_COPIES);
    inventory->paths = g_tree_new_full(compare_names, NULL, g_free, g_free);

    g_autoptr(Config) config = file ? config_load(file, &listener, NULL) : NULL;
    g_auto(GStrv) folders = config_plugin_folders(config ? config->plugin_path : NULL);
    for (char **folder = folders; *folder; folder++)
        add_folder(inventory, *folder);
    *complete = config || !file;
    return inventory;
}

void inventory_free(Inventory *inventory)
{
    g_tree_unref(inventory->paths);
    catalog_free(inventory->catalog);
    g_free(inventory);
}

GStrv inventory_names(const Inventory *inventory)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (GTreeNode *node = g_tree_node_first(inventory->paths); node; node = g_tree_node_next(node))
        g_strv_builder_add(names, g_tree_node_key(node));
    return g_strv_builder_end(names);
}

static void refuse_name(const Inventory *inventory, const char *name, GError **error)
{
    g_auto(GStrv) names = inventory_names(inventory);
    RotaSuggestion suggestion = { .typed = name };

    for (char **known = names; *known; known++)
        rota_suggestion_offer(&suggestion, *known);

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "; `rota plugins` lists them");
    rota_error_set(error, ROTA_ERROR_NOT_FOUND, "there is no plugin \"%s\"%s", name, hint);
}

RotaPluginInfo *inventory_describe(Inventory *inventory, const char *name, GError **error)
{
    bool is_path = strchr(name, '/') || g_str_has_suffix(name, ".so");
    g_autofree char *path = is_path ? g_canonicalize_filename(name, NULL)
                                    : g_strdup(g_tree_lookup(inventory->paths, name));

    if (!path) {
        refuse_name(inventory, name, error);
        return NULL;
    }

    /* Describing a plugin runs its code, so root is as wary here as in reading a file. */
    if (geteuid() == 0 && !trust_check(path, is_path ? TRUST_NAMED : TRUST_SEARCHED, error)) {
        g_prefix_error(error, "cannot use %s: ", path);
        return NULL;
    }
    return describe(inventory, path, error);
}
