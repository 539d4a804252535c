/* Reads {plugin: NAME, with: {...}}, by which a schedule or a watcher names its plugin. */

#include "config/reader.h"

static void refuse_lookups(ConfigReader *reader, const PluginRole *role, const RotaOption *option,
                           const Node *value)
{
    bool is_map = option->type == ROTA_OPTION_MAP && value->kind == NODE_MAP;

    for (size_t i = 0; i < (is_map ? value->count : node_item_count(value)); i++) {
        const Node *item = is_map ? node_value(value, i) : node_item(value, i);

        if (role->takes_secrets ? node_is_reference(item) : item->kind == NODE_MAP)
            reader_refuse(reader, option->name, item,
                          "a %s takes no %s{param:} or {result:}; write the value itself",
                          role->noun, role->takes_secrets ? "" : "{file:}, {env:}, ");
    }
}

/* NULL, and reported, unless the map names a plugin that suits the role. */
static RotaPluginInfo *find_plugin(ConfigReader *reader, const PluginRole *role, const Node *map,
                                   const Node *value)
{
    const char *name = value ? reader_word(reader, "plugin", value) : NULL;
    RotaPluginInfo *plugin = name ? reader_find_plugin(reader, value, name) : NULL;

    if (!value)
        reader_refuse(reader, role->key, map,
                      "this map names no plugin; write {plugin: NAME, with: {...}}");
    if (!plugin || G_STRUCT_MEMBER(bool, plugin, role->ability))
        return plugin;
    reader_refuse(reader, "plugin", value, "\"%s\" %s%s", plugin->name,
                  plugin->has_start ? "does a job's work, and " : "", role->inability);
    return NULL;
}

bool reader_read_plugin_map(ConfigReader *reader, const PluginRole *role, const Node *map,
                            RotaPluginInfo **plugin, RotaSettings *settings)
{
    size_t problems = problems_count(reader->problems);
    const Node *values[MAP_KEY_COUNT] = { 0 };
    g_autofree char *owner = g_strconcat("a ", role->noun, NULL);

    reader_gather(reader, plugin_map_keys, map, owner, NULL, values);
    *plugin = find_plugin(reader, role, map, values[MAP_PLUGIN]);

    const Node *with = values[MAP_WITH];
    if (!*plugin || (with && !reader_expect_map(reader, "with", with, "{option: value}")))
        return false;
    for (const RotaOption *option = (*plugin)->options; option->name; option++) {
        if (node_find(with, option->name))
            refuse_lookups(reader, role, option, node_find(with, option->name));
    }
    if (problems_count(reader->problems) == problems)
        *settings = reader_read_map_options(reader, *plugin, map, role->noun);
    return problems_count(reader->problems) == problems;
}

void reader_refuse_plugin_map(ConfigReader *reader, const Node *map, const RotaPluginInfo *plugin,
                              const char *message)
{
    const char *reason;
    const RotaOption *option = rota_plugin_info_find_blamed(plugin, message, &reason);
    const Node *value = option ? node_find(node_find(map, "with"), option->name) : NULL;

    if (value)
        reader_refuse(reader, option->name, value, "%s", reason);
    else
        problems_add(reader->problems, map->place, "plugin \"%s\": %s", plugin->name, message);
}
