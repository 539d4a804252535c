/* Loads a Config: runs the passes of the reader, and owns what they make. */

#include <string.h>
#include <unistd.h>

#include "config/reader.h"
#include "lib/base/digest.h"
#include "lib/base/error.h"
#include "lib/base/suggest.h"
#include "lib/base/text.h"

static Loaded *loaded_new(const char *path)
{
    Loaded *loaded = g_atomic_rc_box_new0(Loaded);

    loaded->config.path = rota_arena_text(&loaded->arena, path, strlen(path));
    loaded->jobs_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    loaded->regexes =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_regex_unref);
    loaded->values = g_ptr_array_new_with_free_func((GDestroyNotify)values_unref);
    loaded->day_sets = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)day_set_free);
    loaded->pools = g_array_new(FALSE, FALSE, sizeof(PoolSpec));
    loaded->warnings = g_array_new(FALSE, FALSE, sizeof(ConfigWarning));
    loaded->plugin_folders = g_array_new(TRUE, FALSE, sizeof(const char *));
    loaded->files = g_ptr_array_new();
    loaded->patterns = g_ptr_array_new();
    loaded->plugin_paths = g_ptr_array_new();
    loaded->plugins = g_ptr_array_new_with_free_func((GDestroyNotify)rota_plugin_info_unref);
    loaded->schedules = g_ptr_array_new_with_free_func((GDestroyNotify)rota_schedule_unref);
    loaded->zones = g_ptr_array_new_with_free_func((GDestroyNotify)rota_zone_unref);
    return loaded;
}

static void loaded_clear(gpointer data)
{
    Loaded *loaded = data;

    g_hash_table_unref(loaded->jobs_by_name);
    g_clear_pointer(&loaded->readers, g_hash_table_unref);
    g_hash_table_unref(loaded->regexes);
    g_ptr_array_unref(loaded->values);
    g_hash_table_unref(loaded->day_sets);
    g_array_unref(loaded->pools);
    g_array_unref(loaded->warnings);
    g_array_unref(loaded->plugin_folders);
    g_ptr_array_unref(loaded->files);
    g_ptr_array_unref(loaded->patterns);
    g_ptr_array_unref(loaded->plugin_paths);
    g_ptr_array_unref(loaded->plugins);
    g_ptr_array_unref(loaded->schedules);
    g_ptr_array_unref(loaded->zones);
    rota_arena_clear(&loaded->arena);
    g_clear_pointer(&loaded->original, config_unref);
}

DaySet *loaded_day_set(Loaded *loaded, RotaSchedule *schedule)
{
    if (!g_hash_table_contains(loaded->day_sets, schedule))
        g_hash_table_insert(loaded->day_sets, schedule, day_set_new(schedule));
    return g_hash_table_lookup(loaded->day_sets, schedule);
}

static bool has_schedule_in(const Config *config, const RotaZone *zone)
{
    for (const JobSpec *job = config->jobs; job < config->jobs + config->job_count; job++) {
        ScheduleList schedules = triggers_schedules(&job->when);

        if (job->when.filter && job->when.zone == zone)
            return true;
        for (size_t i = 0; i < schedules.count; i++) {
            if (rota_schedule_is_read_in(schedules.items[i], zone))
                return true;
        }
    }
    return false;
}

/* Once the jobs are complete. */
static void loaded_set_digest(Loaded *loaded)
{
    Config *config = &loaded->config;
    const RotaZone *zone = config->machine_zone;

    config->digest = loaded->bytes_digest;
    if (has_schedule_in(config, zone))
        config->digest = rota_digest_number(rota_digest_text(config->digest, rota_zone_name(zone)),
                                            rota_zone_nameless_digest(zone));
}

static const char *const *end_with_null(GPtrArray *texts)
{
    g_ptr_array_add(texts, NULL);
    return (const char *const *)texts->pdata;
}

static Config *loaded_finish(Loaded *loaded)
{
    Config *config = &loaded->config;

    config->pools = (const PoolSpec *)loaded->pools->data;
    config->pool_count = loaded->pools->len;
    config->warnings = (const ConfigWarning *)loaded->warnings->data;
    config->warning_count = loaded->warnings->len;
    config->files = end_with_null(loaded->files);
    config->patterns = end_with_null(loaded->patterns);
    config->plugins = end_with_null(loaded->plugin_paths);
    config->plugin_path = (const char *const *)loaded->plugin_folders->data;
    loaded_set_digest(loaded);
    return config;
}

static void reader_open(ConfigReader *reader, const char *path)
{
    reader->loaded = loaded_new(path);
    reader->problems = problems_new();
    reader->trees =
        (TreeStore){ &reader->scratch, &reader->loaded->arena, reader->problems, { 0 } };
    reader->is_root = geteuid() == 0;
    reader->files = g_ptr_array_new();
    reader->files_by_inode = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reader->pools_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    reader->plugins_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reader->zones_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    reader->plugin_schedules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reader->reviewed = g_hash_table_new(g_str_hash, g_str_equal);
}

static void reader_close(ConfigReader *reader)
{
    g_ptr_array_unref(reader->files);
    g_hash_table_unref(reader->files_by_inode);
    g_hash_table_unref(reader->pools_by_name);
    g_hash_table_unref(reader->plugins_by_name);
    g_hash_table_unref(reader->zones_by_name);
    g_clear_pointer(&reader->schedules_by_text, g_hash_table_unref);
    g_hash_table_unref(reader->plugin_schedules);
    g_hash_table_unref(reader->reviewed);
    problems_free(reader->problems);
    rota_arena_clear(&reader->scratch);
    config_unref(&reader->loaded->config);
}

/* A key is read in every file before the next is in any, so that files may need each other. */
static void read_file_key(ConfigReader *reader, const Key *key)
{
    for (unsigned i = 0; i < reader->files->len; i++) {
        const ConfigFile *file = reader->files->pdata[i];
        const Node *value = file->values[key - file_keys];

        if (value && key->main_file_only && file->includer)
            reader_refuse(reader, key->name, node_key_of(value),
                          "this holds for the whole daemon; move it to %s",
                          reader->loaded->config.path);
        else if (value && key->type)
            key->type->read(reader, key, value, (char *)&reader->loaded->config + key->offset);
    }
}

static void read_files(ConfigReader *reader, const char *path)
{
    reader_add_files(reader, path);
    if (!reader_count_jobs(reader))
        return;
    reader_fill_fallbacks(reader, file_keys, &reader->loaded->config);
    for (const Key *key = file_keys; key->name; key++)
        read_file_key(reader, key);
    reader_read_jobs(reader);
    reader_refuse_cycles(reader);
    reader_list_followers(reader);
    if (problems_count(reader->problems) == 0)
        reader_place_followers(reader);
}

static Config *load(ConfigReader *reader, const char *path, GError **error)
{
    Config *config = NULL;

    rota_zone_forget_all();
    reader_open(reader, path);
    read_files(reader, path);
    if (problems_count(reader->problems) == 0) {
        config = config_ref(loaded_finish(reader->loaded));
    } else {
        g_autofree char *message = problems_format(reader->problems);
        rota_error_set(error, ROTA_ERROR_INVALID, "%s", message);
    }
    reader_close(reader);
    return config;
}

Config *config_load_with(const char *path, const PluginLookup *lookup, Snapshot *snapshot,
                         GError **error)
{
    return load(&(ConfigReader){ .lookup = lookup, .snapshot = snapshot }, path, error);
}

Config *config_load(const char *path, const PluginLookup *lookup, GError **error)
{
    return load(&(ConfigReader){ .lookup = lookup }, path, error);
}

Config *config_review(const char *path, const PluginLookup *lookup, RotaInstant now, GError **error)
{
    return load(&(ConfigReader){ .lookup = lookup, .reviews = true, .now = now }, path, error);
}

GStrv config_job_names(const char *path)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    ConfigReader reader = { 0 };

    reader_open(&reader, path);
    reader_add_files(&reader, path);
    for (unsigned i = 0; i < reader.files->len; i++) {
        const Node *jobs = ((const ConfigFile *)reader.files->pdata[i])->values[FILE_JOBS];

        for (size_t j = 0; jobs && jobs->kind == NODE_MAP && j < jobs->count; j++) {
            const char *name = node_key_of(node_value(jobs, j))->text;

            if (*name && rota_text_is_printable(name))
                g_strv_builder_add(names, name);
        }
    }
    reader_close(&reader);
    return g_strv_builder_end(names);
}

static void add_param_word(GStrvBuilder *words, const Node *param, const char *choice)
{
    g_autofree char *word = g_strconcat(node_key_of(param)->text, "=", choice, NULL);

    if (rota_text_is_printable(word))
        g_strv_builder_add(words, word);
}

static void add_param_words(GStrvBuilder *words, const Node *params)
{
    for (size_t i = 0; params && params->kind == NODE_MAP && i < params->count; i++) {
        const Node *param = node_value(params, i);
        const Node *choices = node_find(param, "choices");

        add_param_word(words, param, "");
        for (size_t j = 0; choices && j < node_item_count(choices); j++) {
            if (node_is_scalar(node_item(choices, j)))
                add_param_word(words, param, node_item(choices, j)->text);
        }
    }
}

GStrv config_param_words(const char *path, const char *job)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    ConfigReader reader = { 0 };

    reader_open(&reader, path);
    reader_add_files(&reader, path);
    for (unsigned i = 0; i < reader.files->len; i++) {
        const Node *jobs = ((const ConfigFile *)reader.files->pdata[i])->values[FILE_JOBS];

        add_param_words(words, node_find(node_find(jobs, job), "params"));
    }
    reader_close(&reader);
    return g_strv_builder_end(words);
}

Config *config_ref(Config *config)
{
    return g_atomic_rc_box_acquire(config);
}

void config_unref(Config *config)
{
    g_atomic_rc_box_release_full(config, loaded_clear);
}

/* With more jobs, the search for a hint would hold a daemon's main loop for longer than a slice. */
enum { MOST_JOBS_COMPARED = 10000 };

const JobSpec *config_find_job(const Config *config, const char *name, GError **error)
{
    const JobSpec *job = g_hash_table_lookup(((const Loaded *)config)->jobs_by_name, name);
    RotaSuggestion suggestion = { .typed = name };

    if (job || !error)
        return job;
    for (size_t i = 0; config->job_count <= MOST_JOBS_COMPARED && i < config->job_count; i++)
        rota_suggestion_offer(&suggestion, config->jobs[i].name);

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "; `rota check` lists the jobs");
    rota_error_set(error, ROTA_ERROR_NOT_FOUND, "there is no job \"%s\"%s", name, hint);
    return NULL;
}

/* Copying a Config into another zone of the machine, without reading its files again */

/* Moves schedules from the original's machine zone to `zone`. Jobs that shared one still do. */
typedef struct {
    Loaded *loaded;
    const RotaZone *original_zone;
    RotaZone *zone;
    GHashTable *moved; /* by the original's schedule */
} Move;

static RotaSchedule *move_schedule(Move *move, RotaSchedule *schedule)
{
    if (!rota_schedule_is_read_in(schedule, move->original_zone))
        return schedule;

    RotaSchedule *moved = g_hash_table_lookup(move->moved, schedule);
    if (!moved) {
        moved = rota_schedule_new_in_zone(schedule, move->zone);
        g_ptr_array_add(move->loaded->schedules, moved);
        g_hash_table_insert(move->moved, schedule, moved);
    }
    return moved;
}

static ScheduleList move_schedules(Move *move, ScheduleList list)
{
    RotaSchedule **moved = rota_arena_new(&move->loaded->arena, RotaSchedule *, list.count);

    for (size_t i = 0; i < list.count; i++)
        moved[i] = move_schedule(move, list.items[i]);
    return (ScheduleList){ moved, list.count };
}

static const SlotFilter *move_filter(Move *move, const SlotFilter *filter)
{
    SlotFilter *moved = rota_arena_copy(&move->loaded->arena, filter, sizeof *filter);

    moved->day_sets = rota_arena_new(&move->loaded->arena, DaySet *, filter->day_set_count);
    for (size_t i = 0; i < filter->day_set_count; i++)
        moved->day_sets[i] = loaded_day_set(
            move->loaded, move_schedule(move, day_set_schedule(filter->day_sets[i])));
    moved->digest = filter_compute_digest(moved, move->zone);
    return moved;
}

static void move_triggers(Move *move, Triggers *when)
{
    when->items = rota_arena_copy(&move->loaded->arena, when->items, when->count * sizeof(Trigger));
    when->zone = move->zone;
    if (when->filter)
        when->filter = move_filter(move, when->filter);
    for (unsigned i = 0; i < when->count; i++) {
        if (when->items[i].kind->has_schedules)
            when->items[i].schedules = move_schedules(move, when->items[i].schedules);
    }
}

/* Points a list at the copies of its jobs. */
static void relink(Loaded *loaded, JobList *list)
{
    const JobSpec **items = rota_arena_new(&loaded->arena, const JobSpec *, list->count);

    for (size_t i = 0; i < list->count; i++)
        items[i] = &loaded->config.jobs[list->items[i]->index];
    list->items = items;
}

static void copy_job(Move *before, Move *after, JobSpec *job)
{
    Loaded *loaded = after->loaded;

    g_hash_table_insert(loaded->jobs_by_name, (gpointer)job->name, job);
    relink(loaded, &job->when.after);
    for (HandlerKind kind = 0; kind < HANDLER_KINDS; kind++)
        relink(loaded, &job->policy.handlers[kind]);
    relink(loaded, &job->followers);
    if (job->chain.clock)
        job->chain.clock = &loaded->config.jobs[job->chain.clock->index];
    if (job->chain.source)
        job->chain.source = &loaded->config.jobs[job->chain.source->index];
    if (job->when.zone != after->original_zone)
        return;

    Triggers *former = rota_arena_copy(&loaded->arena, &job->when, sizeof job->when);
    move_triggers(before, former);
    move_triggers(after, &job->when);
    job->when.former = former;
}

Config *config_new_in_zone(Config *config, RotaZone *former, RotaZone *zone)
{
    /* Each copy is made from the original, so that copies never keep each other alive. */
    const Loaded *source = (Loaded *)config;
    Config *original = source->original ? source->original : config;
    Loaded *loaded = loaded_new(original->path);
    JobSpec *jobs =
        rota_arena_copy(&loaded->arena, original->jobs, original->job_count * sizeof *jobs);
    Move before = { loaded, original->machine_zone, former, g_hash_table_new(NULL, NULL) };
    Move after = { loaded, original->machine_zone, zone, g_hash_table_new(NULL, NULL) };

    g_ptr_array_add(loaded->zones, rota_zone_ref(former));
    g_ptr_array_add(loaded->zones, rota_zone_ref(zone));
    loaded->original = config_ref(original);
    loaded->bytes_digest = source->bytes_digest;
    loaded->config = *original;
    loaded->config.jobs = jobs;
    loaded->config.machine_zone = zone;
    for (size_t i = 0; i < original->job_count; i++)
        copy_job(&before, &after, &jobs[i]);
    g_hash_table_unref(before.moved);
    g_hash_table_unref(after.moved);
    loaded_set_digest(loaded);
    return &loaded->config;
}
