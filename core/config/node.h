/* A YAML document as a tree, in which aliases and merges are already resolved. */

#pragma once

#include "config/problems.h"
#include "lib/base/arena.h"

typedef enum {
    NODE_NULL, /* nothing, ~ or null, unquoted; it has its text too */
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
} NodeKind;

/* The limits keep every count below this; masking with it tells the compiler so. */
enum { NODE_COUNT_MASK = (1 << 30) - 1 };

typedef struct Node Node;

struct Node {
    FilePlace place;
    uint32_t kind : 2;
    uint32_t count : 30; /* bytes of text, items of a list, or pairs of a map */
    union {
        const char *text;
        const Node *items; /* of a map: each key, which is a scalar, and then its value */
    };
};

static inline bool node_is_scalar(const Node *node)
{
    return node->kind == NODE_NULL || node->kind == NODE_TEXT;
}

static inline const Node *node_value(const Node *map, size_t index)
{
    return &map->items[2 * index + 1];
}

/* The key that a map's value stands under. */
static inline const Node *node_key_of(const Node *value)
{
    return value - 1;
}

/* These two read any node as a list: what is no list is a list of one. */
static inline size_t node_item_count(const Node *node)
{
    return node->kind == NODE_LIST ? node->count : 1;
}

static inline const Node *node_item(const Node *node, size_t index)
{
    return node->kind == NODE_LIST ? &node->items[index] : node;
}

/* The value of that key. NULL if it is left out or null, or if `map` is NULL or no map. */
const Node *node_find(const Node *map, const char *key);

/* "a list" and so on, for messages. */
const char *node_kind_name(const Node *node);

/* Makes a map's items from `count` pairs as they were written. A key that is repeated or is no
 * scalar is reported and left out, and "<<" gives way to the pairs that it merges in. */
void node_fill_map(Node *map, const Node *pairs, size_t count, RotaArena *arena,
                   Problems *problems);

/* How much a tree holds when its aliases are written out. */
typedef struct {
    size_t values, bytes;
} TreeSize;

/* Adds the size of the tree to `size`. */
void node_measure(const Node *node, TreeSize *size);

/* Adds to `total`. False once that is past the limits, which is reported the first time. */
bool tree_size_add(TreeSize *total, TreeSize more, FilePlace place, Problems *problems);

/* document.c: turns the bytes of a YAML file into a tree. */

/* Where the trees of all the files of one Config are kept. */
typedef struct {
    RotaArena *nodes;
    RotaArena *texts; /* of scalars; apart from the nodes, so that they can outlive them */
    Problems *problems;
    TreeSize size; /* of all the documents so far */
} TreeStore;

/* `bytes` are followed by a NUL, and `start` is their file's. Reports every problem, and is false
 * after one that leaves no tree. */
bool document_parse(TreeStore *trees, const GString *bytes, FilePlace start, Node *root);
