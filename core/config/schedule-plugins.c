/* Reads a schedule that a plugin gives: {plugin: NAME, with: {...}}. */

#include <string.h>
#include <sys/stat.h>

#include "config/reader.h"
#include "config/spec.h"
#include "lib/base/digest.h"
#include "lib/base/time.h"

/* Of a file whose contents are compared at a reload. */
enum { LARGEST_FILE = 64 << 20 };

/* The settings are summed, so that their order does not matter. */
static uint64_t digest_of(const ScheduleSpec *spec, bool with_tuning)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < spec->settings.count; i++) {
        const RotaSetting *setting = &spec->settings.items[i];
        uint64_t digest = rota_digest_text(ROTA_DIGEST_START, setting->option->name);

        for (size_t j = 0; j < setting->count; j++) {
            digest = rota_digest_text(digest, setting->items[j].key ? setting->items[j].key : "");
            digest = rota_digest_text(digest, setting_text(setting, j, spec->dir));
        }
        if (with_tuning || !(setting->option->tuning || setting->option->secret))
            sum += rota_digest_number(ROTA_DIGEST_START, digest);
    }
    return rota_digest_number(rota_digest_text(ROTA_DIGEST_START, spec->plugin->name), sum);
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

static RotaSchedule *open_schedule(ConfigReader *reader, const Node *map, const ScheduleSpec *spec)
{
    g_autoptr(GError) error = NULL;
    uint64_t files = add_files(reader->loaded, &spec->settings);
    RotaSlotSource *source = reader->lookup->open_schedule(reader->lookup->data, spec, &error);

    if (!source) {
        reader_refuse_plugin_map(reader, map, spec->plugin, error->message);
        return NULL;
    }

    GString *words = g_string_new("by ");
    settings_describe(spec->plugin, &spec->settings, spec->dir, words);
    source->words = g_string_free(words, FALSE);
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

RotaSchedule *reader_read_plugin_schedule(ConfigReader *reader, const char *key, const Node *map)
{
    /* Slots must be the same at each start and on each node, so no value may be looked up later. */
    const PluginRole role = { key, "schedule", offsetof(RotaPluginInfo, has_next),
                              "cannot say when; name one that has a .next, such as sun or ical",
                              .takes_secrets = false };
    ScheduleSpec spec = { .dir = reader->job.spec->dir,
                          .zone = reader_settle_zone(reader),
                          .skips_check = snapshot_is_replayed(reader->snapshot) };

    if (!reader_read_plugin_map(reader, &role, map, &spec.plugin, &spec.settings) ||
        !reader->job.name || !reader->lookup->open_schedule)
        return NULL;

    /* Jobs that write a schedule alike share one. */
    g_autofree char *identity =
        g_strdup_printf("%p %p %" G_GINT64_MODIFIER "x %s", (void *)spec.plugin, (void *)spec.zone,
                        digest_of(&spec, true), spec.dir);
    RotaSchedule *schedule = g_hash_table_lookup(reader->plugin_schedules, identity);
    if (!schedule && (schedule = open_schedule(reader, map, &spec)))
        g_hash_table_insert(reader->plugin_schedules, g_steal_pointer(&identity), schedule);
    return schedule;
}
