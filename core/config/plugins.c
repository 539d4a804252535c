/* Finds the plugin that a name or a path stands for, once for all jobs. */

#include <string.h>

#include "config/reader.h"
#include "lib/base/module.h"
#include "lib/base/paths.h"
#include "lib/base/suggest.h"

/* The outcome of looking a plugin up. With neither field, its failure has been reported. */
typedef struct {
    RotaPluginInfo *info;
    const char *failure;
} KnownPlugin;

static bool is_path(const char *name)
{
    return strchr(name, '/') || g_str_has_suffix(name, ".so");
}

static KnownPlugin *remember(ConfigReader *reader, const char *name, KnownPlugin plugin)
{
    KnownPlugin *known = rota_arena_copy(&reader->scratch, &plugin, sizeof plugin);

    g_hash_table_insert(reader->plugins_by_name, g_strdup(name), known);
    return known;
}

/* Takes `message`. */
static KnownPlugin failure(ConfigReader *reader, char *message)
{
    return (KnownPlugin){ .failure = rota_arena_take(&reader->scratch, message) };
}

static KnownPlugin describe(ConfigReader *reader, const char *path, TrustKind trust)
{
    const KnownPlugin *known = g_hash_table_lookup(reader->plugins_by_name, path);
    Loaded *loaded = reader->loaded;
    g_autoptr(GError) error = NULL;

    if (known)
        return *known;
    if (reader->is_root && !trust_check(path, trust, &error))
        return failure(reader, g_strdup_printf("cannot use %s: %s", path, error->message));

    RotaPluginInfo *info = reader->lookup->describe(reader->lookup->data, path, &error);
    if (!info)
        return *remember(reader, path, failure(reader, g_strdup(error->message)));
    g_ptr_array_add(loaded->plugins, info);
    g_ptr_array_add(loaded->plugin_paths, rota_arena_text(&loaded->arena, path, strlen(path)));
    for (char **library = info->libraries; *library; library++)
        g_ptr_array_add(loaded->plugin_paths,
                        rota_arena_text(&loaded->arena, *library, strlen(*library)));
    return *remember(reader, path, (KnownPlugin){ .info = info });
}

GStrv config_plugin_folders(const char *const *plugin_path)
{
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
    const char *variable = g_getenv("ROTA_PLUGIN_PATH");
    g_auto(GStrv) named = g_strsplit(variable ? variable : "", ":", -1);
    g_autofree char *installed = rota_path_of_helper("plugins");

    for (; plugin_path && *plugin_path; plugin_path++)
        g_strv_builder_add(folders, *plugin_path);
    for (char **folder = named; *folder; folder++) {
        g_autofree char *absolute = **folder ? g_canonicalize_filename(*folder, NULL) : NULL;
        if (absolute)
            g_strv_builder_add(folders, absolute);
    }
    g_strv_builder_add(folders, installed);
    return g_strv_builder_end(folders);
}

static void offer_folder(ConfigReader *reader, RotaSuggestion *suggestion, const char *folder)
{
    g_autoptr(GDir) dir = g_dir_open(folder, 0, NULL);

    for (const char *file; dir && (file = g_dir_read_name(dir));) {
        if (g_str_has_suffix(file, ".so"))
            rota_suggestion_offer(
                suggestion, rota_arena_text(&reader->scratch, file, strlen(file) - strlen(".so")));
    }
}

static KnownPlugin not_found(ConfigReader *reader, const char *name, char **folders)
{
    RotaSuggestion suggestion = { .typed = name };
    GPtrArray *plugins = reader->loaded->plugins;

    if (reader->lacks_a_file)
        return (KnownPlugin){ 0 };

    char *left_out = rota_optional_explain(name, "plugin");
    if (left_out)
        return failure(reader, left_out);

    for (unsigned i = 0; i < plugins->len; i++)
        rota_suggestion_offer(&suggestion, ((const RotaPluginInfo *)plugins->pdata[i])->name);
    for (char **folder = folders; *folder; folder++)
        offer_folder(reader, &suggestion, *folder);

    g_autofree char *places = g_strjoinv(", ", folders);
    g_autofree char *hint = rota_suggestion_hint(
        &suggestion, "; list its file under \"plugins\", or its folder under \"plugin-path\"");
    return failure(reader,
                   g_strdup_printf("there is no plugin \"%s\" in %s%s", name, places, hint));
}

static KnownPlugin search(ConfigReader *reader, const char *name)
{
    g_auto(GStrv) folders = config_plugin_folders((void *)reader->loaded->plugin_folders->data);

    for (char **folder = folders; *folder; folder++) {
        g_autofree char *path = g_strdup_printf("%s/%s.so", *folder, name);

        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return describe(reader, path, TRUST_SEARCHED);
    }
    return not_found(reader, name, folders);
}

static KnownPlugin open_path(ConfigReader *reader, const char *path, const char *written)
{
    const char *hint = expansion_hint(written);

    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return describe(reader, path, TRUST_NAMED);
    return failure(reader,
                   g_strdup_printf("there is no plugin file %s%s", path,
                                   hint ? hint
                                        : "; build it, or mend the path, which starts from this "
                                          "file's folder"));
}

RotaPluginInfo *reader_find_plugin(ConfigReader *reader, const Node *node, const char *name)
{
    const ConfigFile *file = reader->files->pdata[node->place.file];
    g_autofree char *path = is_path(name) ? g_canonicalize_filename(name, file->dir) : NULL;
    const KnownPlugin *known = g_hash_table_lookup(reader->plugins_by_name, path ? path : name);

    if (!known && path)
        known = remember(reader, path, open_path(reader, path, name));
    else if (!known)
        known = remember(reader, name, search(reader, name));
    if (known->failure)
        problems_add(reader->problems, node->place, "%s", known->failure);
    return known->info;
}

void reader_need_module(ConfigReader *reader, const Key *key, const Node *value, const char *module)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *path = rota_module_find(module, &error);

    if (!path)
        reader_refuse(reader, key->name, node_key_of(value), "%s", error->message);
}

void read_plugin(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *name = reader_word(reader, key->name, value);

    if (name)
        *(RotaPluginInfo **)field = reader_find_plugin(reader, value, name);
}

void read_plugin_path(ConfigReader *reader, const Key *key, const Node *value,
                      void *field G_GNUC_UNUSED)
{
    for (size_t i = 0; i < node_item_count(value); i++) {
        const Node *item = node_item(value, i);
        const char *written = reader_word(reader, key->name, item);

        if (!written || !*written)
            continue;

        const char *folder = reader_path(reader, item, written);
        if (expansion_hint(written) && !g_file_test(folder, G_FILE_TEST_IS_DIR))
            reader_refuse(reader, key->name, item, "there is no folder %s%s", folder,
                          expansion_hint(written));
        g_array_append_val(reader->loaded->plugin_folders, folder);
    }
}

/* A listed plugin goes by the name that it declares, and by its file's unless that is taken. */
static void add_listed(ConfigReader *reader, const Node *item, const char *written)
{
    RotaPluginInfo *info = reader_find_plugin(reader, item, written);
    const KnownPlugin *namesake =
        info ? g_hash_table_lookup(reader->plugins_by_name, info->name) : NULL;
    g_autofree char *stem = g_path_get_basename(written);

    if (namesake && namesake->info && namesake->info != info &&
        g_str_equal(namesake->info->name, info->name))
        reader_refuse(reader, "plugins", item, "%s is called \"%s\" too; leave one of them out",
                      namesake->info->path, info->name);
    else if (info)
        remember(reader, info->name, (KnownPlugin){ .info = info });

    stem[strcspn(stem, ".")] = '\0';
    if (!info || !g_hash_table_contains(reader->plugins_by_name, stem))
        remember(reader, stem, (KnownPlugin){ .info = info });
}

void read_plugin_list(ConfigReader *reader, const Key *key, const Node *value,
                      void *field G_GNUC_UNUSED)
{
    for (size_t i = 0; i < node_item_count(value) && !problems_are_too_many(reader->problems);
         i++) {
        const Node *item = node_item(value, i);
        const char *written = reader_word(reader, key->name, item);

        if (written && *written)
            add_listed(reader, item, written);
    }
}
