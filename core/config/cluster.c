/* Reads the keys that are about several machines. */

#include <string.h>

#include "config/reader.h"
#include "lib/base/module.h"
#include "lib/base/quantity.h"

#define EXAMPLE "{url: \"postgresql://rota@db.example.org/rota\"}"

/* A lease has to cover a few round trips, and the stopping of runs. */
#define SHORTEST_LEASE (2 * ROTA_SECOND)
#define LONGEST_LEASE (24 * ROTA_HOUR)

/* Between braces, YAML ends a URL without quotes at a comma, and takes the rest for keys. The
 * message for an unknown key would repeat those. */
static bool refuse_split_url(ConfigReader *reader, const Key *key, const Node *map)
{
    for (size_t i = 0; i < map->count; i++) {
        const Node *name = node_key_of(node_value(map, i));
        bool is_known = g_str_equal(name->text, "url") || g_str_equal(name->text, "lease");

        if (!is_known && (node_value(map, i)->kind == NODE_NULL || strpbrk(name->text, ":/@"))) {
            reader_refuse(reader, key->name, name,
                          "this may be part of a URL; put the URL in quotes, like " EXAMPLE);
            return true;
        }
    }
    return false;
}

void read_cluster(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    size_t earlier_problems = problems_count(reader->problems);
    const ClusterSpec *cluster = field;

    if (!reader_expect_map(reader, key->name, value, EXAMPLE) ||
        refuse_split_url(reader, key, value))
        return;
    read_section(reader, key, value, field);
    if (!cluster->url && problems_count(reader->problems) == earlier_problems)
        reader_refuse(reader, key->name, value, "it names no database; write it like " EXAMPLE);
    reader_need_module(reader, key, value, "postgres");
}

/* read_cluster() reports a module that is missing, and the store one that does not load. */
static void check_with_libpq(ConfigReader *reader, const Key *key, const Node *value,
                             const char *url)
{
    const UrlCheck *check = rota_module_load("postgres", NULL);
    g_autoptr(GError) error = NULL;

    if (check && !(*check)(url, &error))
        reader_refuse(reader, key->name, value, "%s", error->message);
}

/* The text may hold a password, so no message repeats it. */
void read_database_url(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *url = reader_word(reader, key->name, value);

    if (url && !g_str_has_prefix(url, "postgresql://") && !g_str_has_prefix(url, "postgres://"))
        reader_refuse(reader, key->name, value,
                      "this is no PostgreSQL URL; begin it with postgresql://");
    else if (url)
        check_with_libpq(reader, key, value, url);
    *(const char **)field = url;
}

void read_lease(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const RotaDuration *lease = field;

    read_duration(reader, key, value, field);
    if (*lease < SHORTEST_LEASE || *lease > LONGEST_LEASE)
        reader_refuse(reader, key->name, value, "%s is out of range; write from %s to %s",
                      value->text, rota_duration_format(SHORTEST_LEASE).text,
                      rota_duration_format(LONGEST_LEASE).text);
}

bool is_label(const char *text)
{
    return g_regex_match_simple("^[\\w.=/-]+$", text, G_REGEX_DOLLAR_ENDONLY, 0) &&
           g_ascii_strcasecmp(text, "all") != 0 && g_ascii_strcasecmp(text, "any") != 0;
}

void read_nodes(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char **labels =
        rota_arena_new(&reader->loaded->arena, const char *, node_item_count(value));
    Placement *nodes = field;

    *nodes = (Placement){ .labels = labels };
    for (size_t i = 0; i < node_item_count(value); i++) {
        const Node *item = node_item(value, i);
        const char *word = reader_word(reader, key->name, item);

        if (!word || g_ascii_strcasecmp(word, "any") == 0)
            continue;
        if (g_ascii_strcasecmp(word, "all") == 0)
            nodes->all = true;
        else if (is_label(word))
            labels[nodes->label_count++] = word;
        else
            reader_refuse(reader, key->name, item,
                          "\"%s\" is no label; write all, or labels as in [gpu, eu-west]", word);
    }
}

bool placement_allows(const Placement *nodes, const char *const *labels)
{
    for (size_t i = 0; i < nodes->label_count; i++) {
        if (!g_strv_contains(labels, nodes->labels[i]))
            return false;
    }
    return true;
}
