/* Works on the tree of a YAML document. */

#include "config/node.h"

#include <string.h>

#include "config/bounds.h"

/* Up to this many keys, comparing each with each is quicker than a hash table. */
enum { FEW_KEYS = 16 };

/* The pairs of a map that is being made. */
typedef struct {
    Node *items;
    size_t count;
    GHashTable *keys; /* text to key, unless there are few */
} Pairs;

const Node *node_find(const Node *map, const char *key)
{
    for (size_t i = 0; map && map->kind == NODE_MAP && i < map->count; i++) {
        const Node *value = node_value(map, i);

        if (value->kind != NODE_NULL && g_str_equal(node_key_of(value)->text, key))
            return value;
    }
    return NULL;
}

const char *node_kind_name(const Node *node)
{
    static const char *const names[] = { "nothing", "text", "a list", "a map" };

    return names[node->kind];
}

static const Node *find_key(const Pairs *pairs, const Node *key)
{
    if (pairs->keys)
        return g_hash_table_lookup(pairs->keys, key->text);
    for (const Node *known = pairs->items; known < pairs->items + 2 * pairs->count; known += 2) {
        if (known->count == key->count && memcmp(known->text, key->text, key->count) == 0)
            return known;
    }
    return NULL;
}

static void add_pair(Pairs *pairs, const Node *key)
{
    Node *copy = memcpy(&pairs->items[2 * pairs->count++], key, 2 * sizeof *key);

    if (pairs->keys)
        g_hash_table_insert(pairs->keys, (gpointer)copy->text, copy);
}

static bool is_merge(const Node *key)
{
    return key->kind == NODE_TEXT && key->count == 2 && strcmp(key->text, "<<") == 0;
}

/* The most pairs that a written pair can come to. */
static size_t room_for(const Node *key)
{
    size_t room = 0;

    if (!is_merge(key))
        return 1;
    for (size_t i = 0; i < node_item_count(key + 1); i++) {
        const Node *source = node_item(key + 1, i);
        room += source->kind == NODE_MAP ? source->count : 0;
    }
    return room;
}

static void add_own_pair(Pairs *pairs, const Node *key, Problems *problems)
{
    if (!node_is_scalar(key)) {
        problems_add(problems, key->place,
                     "a key must be text, not %s; put text that begins with [ or { in quotes",
                     node_kind_name(key));
        return;
    }

    const Node *first = find_key(pairs, key);
    if (first)
        problems_add(problems, key->place,
                     "the key \"%s\" is repeated (it is first on line %u); remove or rename one",
                     key->text, first->place.line);
    else
        add_pair(pairs, key);
}

static void add_merged_pairs(Pairs *pairs, const Node *source, Problems *problems)
{
    if (source->kind != NODE_MAP) {
        problems_add(problems, source->place, "<< merges a map, not %s; write <<: *anchor",
                     node_kind_name(source));
        return;
    }
    for (size_t i = 0; i < source->count; i++) {
        const Node *key = node_key_of(node_value(source, i));
        if (!find_key(pairs, key))
            add_pair(pairs, key);
    }
}

void node_fill_map(Node *map, const Node *pairs, size_t count, RotaArena *arena, Problems *problems)
{
    const Node *end = pairs + 2 * count;
    const Node *merge = NULL;
    size_t room = 0;

    for (const Node *key = pairs; key < end; key += 2)
        room += room_for(key);

    g_autoptr(GHashTable) keys = room > FEW_KEYS ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;
    Pairs made = { .items = rota_arena_new(arena, Node, 2 * room), .keys = keys };
    for (const Node *key = pairs; key < end; key += 2) {
        if (!is_merge(key))
            add_own_pair(&made, key, problems);
        else if (merge)
            problems_add(problems, key->place, "the key \"<<\" is repeated; write <<: [*a, *b]");
        else
            merge = key + 1;
    }

    /* Whatever comes first wins: the map's own pairs, then each merged map's. */
    for (size_t i = 0; merge && i < node_item_count(merge); i++)
        add_merged_pairs(&made, node_item(merge, i), problems);
    map->items = made.items;
    map->count = made.count & NODE_COUNT_MASK;
}

void node_measure(const Node *node, TreeSize *size)
{
    size_t items = node->kind == NODE_MAP ? 2 * (size_t)node->count : node->count;

    size->values++;
    if (node_is_scalar(node)) {
        size->bytes += node->count;
        return;
    }
    for (size_t i = 0; i < items; i++)
        node_measure(&node->items[i], size);
}

static bool is_within_limits(TreeSize size)
{
    return size.values <= MOST_NODES && size.bytes <= MOST_TEXT_BYTES;
}

bool tree_size_add(TreeSize *total, TreeSize more, FilePlace place, Problems *problems)
{
    if (!is_within_limits(*total))
        return false;
    total->values += more.values;
    total->bytes += more.bytes;
    if (is_within_limits(*total))
        return true;
    problems_add(problems, place,
                 "with aliases and defaults written out, the file passes the limit of %d million "
                 "values or %d MB of text; make the parts that are repeated smaller",
                 MOST_NODES / (1000 * 1000), MOST_TEXT_BYTES / MEGABYTE);
    return false;
}
