/* Compares and shows the fields of a job, as the rows of its table of keys say. */

#include <string.h>

#include "config/reader.h"
#include "config/spec.h"
#include "lib/base/quantity.h"

#define FIELD(type, field) (*(type const *)(field))

bool keys_equal(const Key *keys, const void *a, const void *b)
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
const KeyType type_limit = { read_limit, sizeof(RotaDuration), .show = show_duration };
const KeyType type_choice = { read_choice, sizeof(int), .show = show_choice };
const KeyType type_section = { read_section, .equal = equal_sections, .show = show_section };
const KeyType type_retry = { read_retry, .equal = equal_sections, .show = show_section };
const KeyType type_zone = { read_zone, .equal = equal_zones, .show = show_zone };
const KeyType type_pool = { read_pool, .equal = equal_pools, .show = show_pool };
const KeyType type_jobs = { read_job_list, .equal = equal_job_lists };
const KeyType type_nodes = { read_nodes, .equal = equal_placements };
const KeyType type_plugin = { read_plugin, .equal = equal_plugins };
const KeyType type_trigger = { .read = read_trigger };
