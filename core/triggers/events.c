/* The trigger that runs a job for each event of a plugin. Trigger.data is the watcher, which has
 * the form of a job so that the runners can execute it. jobs/watchers.c keeps it going. */

#include "config/reader.h"
#include "config/spec.h"

extern const TriggerKind trigger_events;

static void read_events(ConfigReader *reader, const Key *key, const Node *value)
{
    static const PluginRole role = { "events", "watcher", offsetof(RotaPluginInfo, has_events),
                                     "gives no events; name one that has .events, such as files",
                                     .takes_secrets = true };
    JobSpec watcher = { .name = reader->job.spec->name, .dir = reader->job.spec->dir };

    if (!reader_expect_map(reader, key->name, value, "{plugin: files, with: {dir: incoming}}") ||
        !reader_read_plugin_map(reader, &role, value, &watcher.plugin, &watcher.settings))
        return;
    reader->job.watcher = rota_arena_copy(&reader->loaded->arena, &watcher, sizeof watcher);
    reader->job.spec->when.watcher = reader->job.watcher;
    reader_trigger(reader, &trigger_events)->data = reader->job.watcher;
}

static bool equal(const Trigger *a, const Trigger *b)
{
    return job_spec_equal(a->data, b->data);
}

static void describe(const Trigger *trigger, const Triggers *when G_GNUC_UNUSED, GString *words)
{
    const JobSpec *watcher = trigger->data;

    g_string_append(words, "on events from ");
    settings_describe(watcher->plugin, &watcher->settings, watcher->dir, words);
}

const TriggerKind trigger_events = {
    .keys = (const char *const[]){ "events", NULL },
    .read = read_events,
    .equal = equal,
    .describe = describe,
};
