/* Builds a tree from libyaml's events, within the limits. */

#include <string.h>

#include "config/bounds.h"
#include "config/node.h"
#include "config/syntax.h"
#include "lib/base/suggest.h"

/* A list or a map whose end has not come yet. */
typedef struct {
    Node node;
    unsigned first;  /* where its items begin in Builder.stack */
    unsigned levels; /* of the deepest item so far */
    TreeSize before;
    const char *anchor;
} Open;

typedef struct {
    Node node;
    unsigned levels;
    TreeSize size;
} Anchor;

typedef struct {
    TreeStore *trees;
    YamlSource source;
    Open open[MOST_LEVELS + 1]; /* the first stands for the file, and holds its documents */
    unsigned depth;
    Node *stack; /* the items of all that is open */
    unsigned height, room;
    GHashTable *anchors;
} Builder;

static Node node_at(const Builder *builder, const yaml_event_t *event, NodeKind kind)
{
    return (Node){ .place = source_place(&builder->source, event->start_mark), .kind = kind & 3 };
}

static bool refuse_depth(const Builder *builder, FilePlace place)
{
    problems_add(builder->trees->problems, place,
                 "lists and maps are nested past the limit of %d levels; flatten them",
                 MOST_LEVELS);
    return false;
}

static void push(Builder *builder, Node node, unsigned levels)
{
    Open *parent = &builder->open[builder->depth];

    if (builder->height == builder->room) {
        builder->room = 2 * builder->room + 64;
        builder->stack = g_renew(Node, builder->stack, builder->room);
    }
    builder->stack[builder->height++] = node;
    parent->levels = MAX(parent->levels, levels);
}

static const char *keep_name(const Builder *builder, const yaml_char_t *name)
{
    const char *text = (const char *)name;

    return text ? rota_arena_text(builder->trees->nodes, text, strlen(text)) : NULL;
}

static void set_anchor(Builder *builder, const char *name, Anchor anchor)
{
    if (name)
        g_hash_table_insert(builder->anchors, (gpointer)name,
                            rota_arena_copy(builder->trees->nodes, &anchor, sizeof anchor));
}

/* A key decides its value's type, so YAML's own tags say nothing. Any other is unquoted text. */
static bool check_tag(const Builder *builder, const yaml_char_t *tag, FilePlace place)
{
    const char *name = (const char *)tag;

    if (!name || (g_str_has_prefix(name, "tag:yaml.org,2002:") && !strstr(name, ":binary")))
        return true;
    syntax_report_unquoted(&builder->source, place,
                           "YAML reads this ! as a tag, and rota has none");
    return false;
}

static bool spells_null(const char *text, size_t length)
{
    return length == 0 || (length == 1 && *text == '~') ||
           (length == 4 && g_ascii_strcasecmp(text, "null") == 0);
}

/* The key that the next node will stand under; NULL if there is none. */
static const char *pending_key(const Builder *builder)
{
    const Open *parent = &builder->open[builder->depth];

    if (parent->node.kind != NODE_MAP || (builder->height - parent->first) % 2 == 0)
        return NULL;

    const Node *key = &builder->stack[builder->height - 1];
    return node_is_scalar(key) ? key->text : NULL;
}

static bool add_scalar(Builder *builder, const yaml_event_t *event)
{
    TreeStore *trees = builder->trees;
    size_t length = event->data.scalar.length;
    char *text = rota_arena_text(trees->texts, (const char *)event->data.scalar.value, length);
    bool is_plain = event->data.scalar.plain_implicit;
    bool is_null = is_plain && spells_null(text, length);
    Node node = node_at(builder, event, is_null ? NODE_NULL : NODE_TEXT);

    if (!is_plain && strlen(text) < length)
        problems_add(trees->problems, node.place, "text cannot hold a NUL; remove the \\0");
    if (is_plain && (guchar)*text >= 0x80) {
        syntax_mend_typography(&builder->source, node.place, pending_key(builder), text);
        length = strlen(text);
    }
    node.text = text;
    node.count = length & NODE_COUNT_MASK;

    TreeSize size = { 1, length };
    set_anchor(builder, keep_name(builder, event->data.scalar.anchor), (Anchor){ node, 0, size });
    push(builder, node, 0);
    return check_tag(builder, event->data.scalar.tag, node.place) &&
           tree_size_add(&trees->size, size, node.place, trees->problems);
}

/* The message leaves the name out: it may be a password that begins with a star. */
static bool refuse_alias(const Builder *builder, const char *name, FilePlace place)
{
    RotaSuggestion suggestion = { .typed = name };
    GHashTableIter anchors;

    g_hash_table_iter_init(&anchors, builder->anchors);
    for (gpointer known; g_hash_table_iter_next(&anchors, &known, NULL);)
        rota_suggestion_offer(&suggestion, known);
    if (suggestion.nearest)
        problems_add(builder->trees->problems, place,
                     "this alias names no anchor above it; did you mean *%s?", suggestion.nearest);
    else
        syntax_report_unquoted(&builder->source, place,
                               "this * begins an alias, but no such anchor ends above it");
    return false;
}

static bool add_alias(Builder *builder, const yaml_event_t *event)
{
    const char *name = (const char *)event->data.alias.anchor;
    const Anchor *anchor = g_hash_table_lookup(builder->anchors, name);
    FilePlace place = source_place(&builder->source, event->start_mark);

    if (!anchor)
        return refuse_alias(builder, name, place);
    if (builder->depth + anchor->levels > MOST_LEVELS)
        return refuse_depth(builder, place);
    push(builder, anchor->node, anchor->levels);
    return tree_size_add(&builder->trees->size, anchor->size, place, builder->trees->problems);
}

static bool begin(Builder *builder, Node node, const yaml_char_t *anchor, const yaml_char_t *tag)
{
    TreeStore *trees = builder->trees;

    if (builder->depth == MOST_LEVELS)
        return refuse_depth(builder, node.place);
    builder->open[++builder->depth] = (Open){
        .node = node,
        .first = builder->height,
        .before = trees->size,
        .anchor = keep_name(builder, anchor),
    };
    return check_tag(builder, tag, node.place) &&
           tree_size_add(&trees->size, (TreeSize){ 1, 0 }, node.place, trees->problems);
}

static bool end(Builder *builder)
{
    TreeStore *trees = builder->trees;
    Open open = builder->open[builder->depth--];
    size_t count = builder->height - open.first;
    const Node *items = count ? &builder->stack[open.first] : &open.node;
    TreeSize size = { trees->size.values - open.before.values,
                      trees->size.bytes - open.before.bytes };

    if (open.node.kind == NODE_MAP) {
        node_fill_map(&open.node, items, count / 2, trees->nodes, trees->problems);
    } else {
        open.node.items = rota_arena_copy(trees->nodes, items, count * sizeof *items);
        open.node.count = count & NODE_COUNT_MASK;
    }
    builder->height = open.first;
    set_anchor(builder, open.anchor, (Anchor){ open.node, open.levels + 1, size });
    push(builder, open.node, open.levels + 1);
    return true;
}

/* A stray "---" makes an empty document, which does no harm. */
static bool end_document(Builder *builder)
{
    if (builder->height > 0 && builder->stack[builder->height - 1].kind == NODE_NULL)
        builder->height--;
    if (builder->height < 2)
        return true;
    problems_add(builder->trees->problems, builder->stack[--builder->height].place,
                 "a second document begins here; remove the --- above it and join the two, or move "
                 "it to a file of its own under \"include\"");
    return true;
}

static bool take_event(Builder *builder, const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_scalar(builder, event);
    case YAML_ALIAS_EVENT:
        return add_alias(builder, event);
    case YAML_SEQUENCE_START_EVENT:
        return begin(builder, node_at(builder, event, NODE_LIST), event->data.sequence_start.anchor,
                     event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return begin(builder, node_at(builder, event, NODE_MAP), event->data.mapping_start.anchor,
                     event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        return end(builder);
    case YAML_DOCUMENT_END_EVENT:
        return end_document(builder);
    default:
        return true;
    }
}

static bool take_events(Builder *builder, yaml_parser_t *parser)
{
    for (;;) {
        yaml_event_t event;

        if (!yaml_parser_parse(parser, &event)) {
            syntax_report(&builder->source);
            return false;
        }

        bool is_last = event.type == YAML_STREAM_END_EVENT;
        bool taken = take_event(builder, &event);
        yaml_event_delete(&event);
        if (is_last || !taken)
            return taken;
    }
}

bool document_parse(TreeStore *trees, const GString *bytes, FilePlace start, Node *root)
{
    g_autoptr(GHashTable) anchors = g_hash_table_new(g_str_hash, g_str_equal);
    yaml_parser_t parser;
    Builder builder = {
        .trees = trees,
        .source = { bytes, &parser, start.file, trees->problems },
        .anchors = anchors,
    };

    if (!yaml_parser_initialize(&parser))
        g_error("no memory for a YAML parser");
    yaml_parser_set_input_string(&parser, (const guchar *)bytes->str, bytes->len);

    bool built = !syntax_report_crontab(&builder.source) && take_events(&builder, &parser);
    *root = built && builder.height ? builder.stack[0] : (Node){ .place = start, .text = "" };
    yaml_parser_delete(&parser);
    g_free(builder.stack);
    return built;
}
