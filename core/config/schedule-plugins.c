/* Reads a schedule that a plugin gives: {plugin: NAME, with: {...}}. */

#include <string.h>
#include <sys/stat.h>

#include "config/reader.h"
#include "lib/base/digest.h"
#include "lib/base/time.h"

/* Of a file whose contents are compared at a reload. */
enum { LARGEST_FILE = 64 << 20 };

/* Slots must be the same at each start and on each node, so no value may be looked up later. */
static void refuse_lookups(ConfigReader *reader, const RotaOption *option, const Node *value)
{
    bool is_map = option->type == ROTA_OPTION_MAP && value->kind == NODE_MAP;

    for (size_t i = 0; i < (is_map ? value->count : node_item_count(value)); i++) {
        const Node *item = is_map ? node_value(value, i) : node_item(value, i);

        if (item->kind == NODE_MAP)
            reader_refuse(reader, option->name, item,
                          "a schedule takes no {file:}, {env:}, {param:} or {result:}; write the "
                          "value itself");
    }
}

/* NULL, and reported, unless the map names a plugin that has a .next. */
static RotaPluginInfo *find_plugin(ConfigReader *reader, const Node *map, const Node *value)
{
    const char *name = value ? reader_word(reader, "plugin", value) : NULL;
    RotaPluginInfo *plugin = name ? reader_find_plugin(reader, value, name) : NULL;

    if (!value)
        reader_refuse(reader, "schedule", map,
                      "this map names no plugin; write {plugin: NAME, with: {...}}, or a cron "
                      "expression");
    if (!plugin || plugin->has_next)
        return plugin;
    reader_refuse(reader, "plugin", value,
                  "\"%s\" does a job's work, and cannot say when; name one that has a .next, such "
                  "as sun or ical",
                  plugin->name);
    return NULL;
}

static bool read_spec(ConfigReader *reader, const Node *map, ScheduleSpec *spec)
{
    size_t problems = problems_count(reader->problems);
    const Node *values[SCHEDULE_KEY_COUNT] = { 0 };

    reader_gather(reader, schedule_keys, map, "a schedule", NULL, values);
    spec->plugin = find_plugin(reader, map, values[SCHEDULE_PLUGIN]);

    const Node *with = values[SCHEDULE_WITH];
    if (!spec->plugin || (with && !reader_expect_map(reader, "with", with, "{option: value}")))
        return false;
    for (const RotaOption *option = spec->plugin->options; option->name; option++) {
        if (node_find(with, option->name))
            refuse_lookups(reader, option, node_find(with, option->name));
    }
    if (problems_count(reader->problems) == problems)
        spec->settings = reader_read_schedule_options(reader, spec->plugin, map);
    return problems_count(reader->problems) == problems;
}

/* A path counts from the file's folder, which need not be the same on every node. */
static const char *text_of(const ScheduleSpec *spec, const RotaSetting *setting, size_t index)
{
    const char *text = setting->items[index].text;
    size_t length = strlen(spec->dir);
    bool is_inside = setting->option->type == ROTA_OPTION_PATH &&
                     g_str_has_prefix(text, spec->dir) && text[length] == '/';

    return is_inside ? text + length + 1 : text;
}

/* The settings are summed, so that their order does not matter. */
static uint64_t digest_of(const ScheduleSpec *spec, bool with_tuning)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < spec->settings.count; i++) {
        const RotaSetting *setting = &spec->settings.items[i];
        uint64_t digest = rota_digest_text(ROTA_DIGEST_START, setting->option->name);

        for (size_t j = 0; j < setting->count; j++) {
            digest = rota_digest_text(digest, setting->items[j].key ? setting->items[j].key : "");
            digest = rota_digest_text(digest, text_of(spec, setting, j));
        }
        if (with_tuning || !(setting->option->tuning || setting->option->secret))
            sum += rota_digest_number(ROTA_DIGEST_START, digest);
    }
    return rota_digest_number(rota_digest_text(ROTA_DIGEST_START, spec->plugin->name), sum);
}

static void append_setting(GString *words, const ScheduleSpec *spec, const RotaSetting *setting)
{
    g_string_append_printf(words, ", %s", setting->option->name);
    for (size_t i = 0; i < setting->count; i++) {
        const char *key = setting->items[i].key;

        g_string_append_printf(words, " %s%s%s", key ? key : "", key ? "=" : "",
                               text_of(spec, setting, i));
    }
}

/* "by sun, event sunset, latitude 52.52". The caller frees it. */
static char *describe(const ScheduleSpec *spec)
{
    GString *words = g_string_new("by ");

    g_string_append(words, spec->plugin->name);
    for (size_t i = 0; i < spec->settings.count; i++) {
        const RotaSetting *setting = &spec->settings.items[i];

        if (!setting->option->secret && !setting->option->hidden)
            append_setting(words, spec, setting);
    }
    return g_string_free(words, FALSE);
}

static uint64_t digest_file(uint64_t digest, const char *path)
{
    g_autofree char *bytes = NULL;
    struct stat status;
    size_t size;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE ||
        !g_file_get_contents(path, &bytes, &size, NULL))
        return digest;
    return rota_digest_bytes(digest, bytes, size);
}

/* A file that an option names counts as one of the Config's own: --watch follows it, and nodes
 * whose copies differ are told so. Returns a digest of them all. */
static uint64_t add_files(Loaded *loaded, const RotaSettings *settings)
{
    uint64_t digest = ROTA_DIGEST_START;

    for (size_t i = 0; i < settings->count; i++) {
        const RotaSetting *setting = &settings->items[i];

        if (setting->option->type != ROTA_OPTION_PATH)
            continue;
        g_ptr_array_add(loaded->plugin_paths, (gpointer)setting->items[0].text);
        digest = digest_file(digest, setting->items[0].text);
    }
    loaded->bytes_digest = rota_digest_number(loaded->bytes_digest, digest);
    return digest;
}

static void refuse(ConfigReader *reader, const Node *map, const RotaPluginInfo *plugin,
                   const char *message)
{
    const char *reason;
    const RotaOption *option = rota_plugin_info_find_blamed(plugin, message, &reason);
    const Node *value = option ? node_find(node_find(map, "with"), option->name) : NULL;

    if (value)
        reader_refuse(reader, option->name, value, "%s", reason);
    else
        reader_refuse(reader, "schedule", map, "plugin \"%s\": %s", plugin->name, message);
}

static RotaSchedule *open_schedule(ConfigReader *reader, const Node *map, const ScheduleSpec *spec)
{
    g_autoptr(GError) error = NULL;
    uint64_t files = add_files(reader->loaded, &spec->settings);
    RotaSlotSource *source = reader->lookup->open_schedule(reader->lookup->data, spec, &error);

    if (!source) {
        refuse(reader, map, spec->plugin, error->message);
        return NULL;
    }
    source->words = describe(spec);
    source->digest = digest_of(spec, false);
    source->edition =
        rota_digest_number(files + digest_of(spec, true), rota_image_digest(spec->plugin->image));

    RotaSchedule *schedule = rota_schedule_new_plugin(source, spec->zone);
    rota_slot_source_unref(source);
    g_ptr_array_add(reader->loaded->schedules, schedule);

    /* The first answer may be slow, or never come. This is not the main loop, which would wait. */
    rota_schedule_next(schedule, reader->reviews ? reader->now : rota_clock_wall());
    return schedule;
}

RotaSchedule *reader_read_plugin_schedule(ConfigReader *reader, const Node *map)
{
    ScheduleSpec spec = { .dir = reader->job.spec->dir,
                          .zone = reader_settle_zone(reader),
                          .skips_check = snapshot_is_replayed(reader->snapshot) };

    if (!read_spec(reader, map, &spec) || !reader->job.name || !reader->lookup->open_schedule)
        return NULL;

    /* Jobs that write a schedule alike share one. */
    g_autofree char *key = g_strdup_printf("%p %p %" G_GINT64_MODIFIER "x %s", (void *)spec.plugin,
                                           (void *)spec.zone, digest_of(&spec, true), spec.dir);
    RotaSchedule *schedule = g_hash_table_lookup(reader->plugin_schedules, key);
    if (!schedule && (schedule = open_schedule(reader, map, &spec)))
        g_hash_table_insert(reader->plugin_schedules, g_steal_pointer(&key), schedule);
    if (schedule)
        review_plugin_schedule(reader, map, schedule);
    return schedule;
}
