/* Compares, shows, hashes and describes jobs. The table of keys says how for each field. */

#include "config/spec.h"

#include <string.h>

#include "config/reader.h"
#include "lib/base/digest.h"
#include "lib/base/quantity.h"

#define FIELD(type, field) (*(type const *)(field))

/* Whether two structs that the table fills have equal fields. Triggers, and keys with no type, have
 * no field. */
static bool keys_equal(const Key *keys, const void *a, const void *b)
{
    for (const Key *key = keys; key->name; key++) {
        const KeyType *type = key->type;
        const char *first = (const char *)a + key->offset, *second = (const char *)b + key->offset;

        if (!type || type == &type_trigger)
            continue;
        g_assert(type->equal || type->size);
        if (type->equal ? !type->equal(key, first, second) : memcmp(first, second, type->size) != 0)
            return false;
    }
    return true;
}

void keys_show(const Key *keys, const void *fields, Json *json)
{
    for (const Key *key = keys; key->name; key++) {
        if (key->type && key->type->show && !key->is_no_setting)
            key->type->show(key, (const char *)fields + key->offset, json);
    }
}

static bool equal_texts(const Key *key G_GNUC_UNUSED, const void *a, const void *b)
{
    return g_strcmp0(FIELD(char *, a), FIELD(char *, b)) == 0;
}

static void show_text(const Key *key, const void *field, Json *json)
{
    json_put_text(json, key->name, FIELD(char *, field));
}

static void show_truth(const Key *key, const void *field, Json *json)
{
    json_put_truth(json, key->name, FIELD(bool, field));
}

static void show_count(const Key *key, const void *field, Json *json)
{
    json_put_number(json, key->name, FIELD(unsigned, field));
}

static void show_factor(const Key *key, const void *field, Json *json)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];

    json_put_raw(json, key->name,
                 g_ascii_formatd(text, sizeof text, "%.15g", FIELD(double, field)));
}

static void show_duration(const Key *key, const void *field, Json *json)
{
    RotaDuration duration = FIELD(RotaDuration, field);

    json_put_text(json, key->name,
                  duration == ROTA_NEVER ? "none" : rota_duration_format(duration).text);
}

/* No limit is 0, so one that is was not given. */
static void show_limit(const Key *key, const void *field, Json *json)
{
    if (FIELD(RotaDuration, field))
        show_duration(key, field, json);
}

static void show_choice(const Key *key, const void *field, Json *json)
{
    json_put_text(json, key->name, key->choices[FIELD(int, field) - key->least]);
}

static bool equal_zones(const Key *key G_GNUC_UNUSED, const void *a, const void *b)
{
    return g_str_equal(rota_zone_name(FIELD(RotaZone *, a)), rota_zone_name(FIELD(RotaZone *, b)));
}

static void show_zone(const Key *key, const void *field, Json *json)
{
    json_put_text(json, key->name, rota_zone_name(FIELD(RotaZone *, field)));
}

static const char *pool_name(const void *field)
{
    const PoolSpec *pool = FIELD(PoolSpec *, field);

    return pool ? pool->name : "none";
}

static bool equal_pools(const Key *key G_GNUC_UNUSED, const void *a, const void *b)
{
    return g_str_equal(pool_name(a), pool_name(b));
}

static void show_pool(const Key *key, const void *field, Json *json)
{
    json_put_text(json, key->name, pool_name(field));
}

static void show_placement(const Key *key, const void *field, Json *json)
{
    const Placement *nodes = field;

    if (!nodes->all && nodes->label_count == 0)
        return;
    json_open_array(json, key->name);
    if (nodes->all)
        json_put_text(json, NULL, "all");
    for (size_t i = 0; i < nodes->label_count; i++)
        json_put_text(json, NULL, nodes->labels[i]);
    json_close_array(json);
}

static bool equal_sections(const Key *key, const void *a, const void *b)
{
    return keys_equal(key->keys, a, b);
}

static void show_section(const Key *key, const void *field, Json *json)
{
    json_open_object(json, key->name);
    keys_show(key->keys, field, json);
    json_close_object(json);
}

static bool equal_job_lists(const Key *key G_GNUC_UNUSED, const void *a, const void *b)
{
    return job_list_equal(a, b);
}

static bool equal_placements(const Key *key G_GNUC_UNUSED, const void *first, const void *second)
{
    const Placement *a = first, *b = second;

    for (size_t i = 0; a->label_count == b->label_count && i < a->label_count; i++) {
        if (!g_str_equal(a->labels[i], b->labels[i]))
            return false;
    }
    return a->label_count == b->label_count && a->all == b->all;
}

static bool equal_plugins(const Key *key G_GNUC_UNUSED, const void *first, const void *second)
{
    const RotaPluginInfo *a = FIELD(RotaPluginInfo *, first), *b = FIELD(RotaPluginInfo *, second);

    return a->image == b->image && g_str_equal(a->path, b->path);
}

const KeyType type_text = { read_text, .equal = equal_texts, .show = show_text };
const KeyType type_truth = { read_truth, sizeof(bool), .show = show_truth };
const KeyType type_count = { read_count, sizeof(unsigned), .show = show_count };
const KeyType type_factor = { read_factor, sizeof(double), .show = show_factor };
const KeyType type_duration = { read_duration, sizeof(RotaDuration), .show = show_duration };
const KeyType type_limit = { read_limit, sizeof(RotaDuration), .show = show_limit };
const KeyType type_choice = { read_choice, sizeof(int), .show = show_choice };
const KeyType type_section = { read_section, .equal = equal_sections, .show = show_section };
const KeyType type_retry = { read_retry, .equal = equal_sections, .show = show_section };
const KeyType type_zone = { read_zone, .equal = equal_zones, .show = show_zone };
const KeyType type_pool = { read_pool, .equal = equal_pools, .show = show_pool };
const KeyType type_jobs = { read_job_list, .equal = equal_job_lists };
const KeyType type_nodes = { read_nodes, .equal = equal_placements, .show = show_placement };
const KeyType type_plugin = { read_plugin, .equal = equal_plugins };
const KeyType type_trigger = { .read = read_trigger };

/* Whole jobs */

bool job_list_equal(const JobList *a, const JobList *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        if (!g_str_equal(a->items[i]->name, b->items[i]->name))
            return false;
    }
    return a->count == b->count;
}

static bool equal_triggers(const Triggers *a, const Triggers *b)
{
    for (unsigned i = 0; i < a->count; i++) {
        const Trigger *mine = &a->items[i], *theirs = triggers_find(b, mine->kind);

        if (!theirs || !mine->kind->equal(mine, theirs))
            return false;
    }
    return a->count == b->count && filter_equal(a->filter, b->filter);
}

static bool equal_values(const RotaSetting *a, const RotaSetting *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        const RotaText *x = &a->items[i], *y = &b->items[i];

        if (x->source != y->source || g_strcmp0(x->key, y->key) != 0 ||
            !g_str_equal(x->text, y->text))
            return false;
    }
    return a->count == b->count;
}

static bool has_setting(const RotaSettings *settings, const RotaSetting *wanted)
{
    for (size_t i = 0; i < settings->count; i++) {
        if (g_str_equal(settings->items[i].option->name, wanted->option->name))
            return equal_values(&settings->items[i], wanted);
    }
    return false;
}

static bool equal_settings(const RotaSettings *a, const RotaSettings *b)
{
    for (size_t i = 0; i < a->count; i++) {
        if (!has_setting(b, &a->items[i]))
            return false;
    }
    return a->count == b->count;
}

static bool equal_conditions(const Condition *a, const Condition *b)
{
    return a->argv && b->argv ? g_strv_equal(a->argv, b->argv) : a->argv == b->argv;
}

bool job_spec_equal(const JobSpec *a, const JobSpec *b)
{
    return g_str_equal(a->name, b->name) && g_str_equal(a->dir, b->dir) &&
           keys_equal(job_keys, a, b) && equal_triggers(&a->when, &b->when) &&
           equal_settings(&a->settings, &b->settings) &&
           equal_conditions(&a->condition, &b->condition);
}

/* Here and below, the parts are summed so that their order does not matter. */
uint64_t triggers_format_1_digest(const Triggers *when)
{
    ScheduleList schedules = triggers_schedules(when);
    uint64_t sum = 0;

    for (size_t i = 0; i < schedules.count; i++)
        sum += rota_digest_number(ROTA_DIGEST_START, rota_schedule_digest(schedules.items[i]));
    return rota_digest_number(ROTA_DIGEST_START, sum);
}

uint64_t triggers_schedule_digest(const Triggers *when)
{
    ScheduleList schedules = triggers_schedules(when);
    uint64_t digest = triggers_format_1_digest(when);

    for (size_t i = 0; i < schedules.count; i++) {
        if (rota_schedule_zone(schedules.items[i]) == when->zone)
            return digest + rota_zone_nameless_digest(when->zone);
    }
    return digest;
}

static uint64_t digest_setting(const RotaSetting *setting)
{
    uint64_t name = rota_digest_text(ROTA_DIGEST_START, setting->option->name);
    uint64_t sum = 0;

    for (size_t i = 0; i < setting->count && !setting->option->secret; i++) {
        const RotaText *item = &setting->items[i];
        uint64_t slot = item->key ? rota_digest_text(name, item->key) : rota_digest_number(name, i);

        /* The hash's last bytes stir it little, and sums of such hashes would collide. */
        if (item->source == ROTA_TEXT_LITERAL || rota_text_is_value(item))
            sum += rota_digest_number(ROTA_DIGEST_START, rota_digest_text(slot, item->text));
    }
    return sum;
}

uint64_t job_spec_work_digest(const JobSpec *job)
{
    uint64_t digest = rota_digest_text(ROTA_DIGEST_START, job->plugin->name);
    uint64_t sum = 0;

    for (size_t i = 0; i < job->settings.count; i++) {
        if (!job->settings.items[i].option->tuning)
            sum += digest_setting(&job->settings.items[i]);
    }
    return rota_digest_number(rota_digest_number(digest, job->plugin->checkpoint_version), sum);
}

const RotaZone *job_spec_zone_at(const JobSpec *job, RotaInstant slot)
{
    ScheduleList schedules = triggers_schedules(&job->when);

    for (size_t i = 0; i < schedules.count; i++) {
        const RotaZone *zone = rota_schedule_zone(schedules.items[i]);

        if (zone && zone != job->when.zone &&
            rota_schedule_next(schedules.items[i], slot - 1) == slot)
            return zone;
    }
    return job->when.zone;
}

const char *setting_text(const RotaSetting *setting, size_t index, const char *dir)
{
    const char *text = setting->items[index].text;
    size_t length = strlen(dir);
    bool is_inside = setting->option->type == ROTA_OPTION_PATH && g_str_has_prefix(text, dir) &&
                     text[length] == '/';

    return is_inside ? text + length + 1 : text;
}

static void describe_setting(const RotaSetting *setting, const char *dir, GString *words)
{
    g_string_append_printf(words, ", %s", setting->option->name);
    for (size_t i = 0; i < setting->count; i++) {
        const RotaText *item = &setting->items[i];

        g_string_append_printf(words, " %s%s%s", item->key ? item->key : "", item->key ? "=" : "",
                               item->source == ROTA_TEXT_LITERAL ? setting_text(setting, i, dir)
                                                                 : "***");
    }
}

void settings_describe(const RotaPluginInfo *plugin, const RotaSettings *settings, const char *dir,
                       GString *words)
{
    g_string_append(words, plugin->name);
    for (size_t i = 0; i < settings->count; i++) {
        if (!settings->items[i].option->secret && !settings->items[i].option->hidden)
            describe_setting(&settings->items[i], dir, words);
    }
}

/* Describes either the triggers that jitter delays, or the others. */
static void describe_triggers(const Triggers *when, bool with_jitter, GString *words)
{
    for (const TriggerKind *const *kind = trigger_kinds; *kind; kind++) {
        const Trigger *trigger = triggers_find(when, *kind);

        if (trigger && (*kind)->takes_jitter == with_jitter)
            (*kind)->describe(trigger, when, words->len ? g_string_append(words, "; ") : words);
    }
}

char *job_spec_describe(const JobSpec *job)
{
    const Triggers *when = &job->when;
    GString *words = g_string_new(when->count ? NULL : "when asked for");

    describe_triggers(when, true, words);
    if (when->filter)
        g_string_append(words, when->filter->words);
    if (when->count && words->len && when->jitter)
        g_string_append_printf(words, ", up to %s late", rota_duration_format(when->jitter).text);
    describe_triggers(when, false, words);
    if (job->condition.argv) {
        const char *text = job->condition.text;
        size_t line = strcspn(text, "\n");

        g_string_append_printf(words, "; only if `%.*s%s` succeeds", (int)line, text,
                               text[line] ? " ..." : "");
    }
    return g_string_free(words, FALSE);
}
