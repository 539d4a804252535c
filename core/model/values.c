/* Keeps names and their texts in one counted list. */

#include "model/values.h"

#include <string.h>

#include "lib/base/digest.h"
#include "lib/base/json.h"

struct Values {
    GStrv pairs;
    char *json; /* made once, for it is written each time that its run changes */
};

/* A file's name may have any bytes, and JSON only UTF-8. So a byte that is no part of a character
 * is stored as one of the last 256 code points, which are for private use; as are the bytes of
 * those. */
#define FIRST_BYTE_CODE 0x10ff00U
#define BYTE_CODE_LEAD '\xf4'

static void put_escaped(Json *json, const char *name, const char *text)
{
    if (!strchr(text, BYTE_CODE_LEAD) && g_utf8_validate(text, -1, NULL)) {
        json_put_text(json, name, text);
        return;
    }

    g_autoptr(GString) escaped = g_string_new(NULL);
    while (*text) {
        gunichar letter = g_utf8_get_char_validated(text, -1);
        bool is_byte = letter >= FIRST_BYTE_CODE;

        g_string_append_unichar(escaped, is_byte ? FIRST_BYTE_CODE + (guchar)*text : letter);
        text = is_byte ? text + 1 : g_utf8_next_char(text);
    }
    json_put_text(json, name, escaped->str);
}

static char *unescape(const char *text)
{
    GString *bytes = g_string_new(NULL);

    for (const char *next; *text; text = next) {
        next = g_utf8_next_char(text);
        if (*text == BYTE_CODE_LEAD && g_utf8_get_char(text) > FIRST_BYTE_CODE)
            g_string_append_c(bytes, (char)(g_utf8_get_char(text) - FIRST_BYTE_CODE));
        else
            g_string_append_len(bytes, text, next - text);
    }
    return g_string_free(bytes, FALSE);
}

Values *values_new(const char *const *pairs)
{
    Values *values = g_atomic_rc_box_new(Values);
    Json *json = json_begin();

    for (const char *const *pair = pairs; *pair; pair += 2)
        put_escaped(json, pair[0], pair[1]);
    *values = (Values){ g_strdupv((char **)pairs), json_finish(json) };
    return values;
}

Values *values_from_json(const char *json)
{
    if (!json)
        return NULL;

    g_autofree char *valid = g_utf8_make_valid(json, -1);
    g_autoptr(json_t) object = json_parse_object(valid, NULL);
    g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(g_free);

    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *text = json_string_value(json_object_iter_value(at));

        if (!text)
            return NULL;
        g_ptr_array_add(pairs, g_strdup(json_object_iter_key(at)));
        g_ptr_array_add(pairs, unescape(text));
    }
    g_ptr_array_add(pairs, NULL);
    return object ? values_new((const char *const *)pairs->pdata) : NULL;
}

const char *values_json(const Values *values)
{
    return values ? values->json : NULL;
}

Values *values_ref(Values *values)
{
    return values ? g_atomic_rc_box_acquire(values) : NULL;
}

static void clear(gpointer values)
{
    g_strfreev(((Values *)values)->pairs);
    g_free(((Values *)values)->json);
}

void values_unref(Values *values)
{
    if (values)
        g_atomic_rc_box_release_full(values, clear);
}

const char *const *values_pairs(const Values *values)
{
    static const char *const none[] = { NULL };

    return values ? (const char *const *)values->pairs : none;
}

const char *values_get(const Values *values, const char *name)
{
    for (const char *const *pair = values_pairs(values); *pair; pair += 2) {
        if (g_str_equal(pair[0], name))
            return pair[1];
    }
    return NULL;
}

const char *value_name_after(const char *name, const char *prefix)
{
    return g_str_has_prefix(name, prefix) ? name + strlen(prefix) : NULL;
}

const char *values_get_in(const Values *values, const char *prefix, const char *name)
{
    for (const char *const *pair = values_pairs(values); *pair; pair += 2) {
        if (g_strcmp0(value_name_after(pair[0], prefix), name) == 0)
            return pair[1];
    }
    return NULL;
}

size_t values_size(const Values *values, const char *prefix)
{
    size_t size = 0;

    for (const char *const *pair = values_pairs(values); *pair; pair += 2) {
        const char *name = value_name_after(pair[0], prefix);

        size += name ? strlen(name) + strlen(pair[1]) : 0;
    }
    return size;
}

guint64 values_digest(const Values *values, const char *prefix)
{
    guint64 sum = 0;

    for (const char *const *pair = values_pairs(values); *pair; pair += 2) {
        if (g_str_has_prefix(pair[0], prefix))
            sum += rota_digest_text(rota_digest_text(ROTA_DIGEST_START, pair[0]), pair[1]);
    }
    return sum;
}

static int compare_names(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

ValuesBuilder *values_builder_new(void)
{
    return g_tree_new_full(compare_names, NULL, g_free, g_free);
}

void values_builder_set(ValuesBuilder *builder, const char *prefix, const char *name,
                        const char *text)
{
    g_tree_insert(builder, g_strconcat(prefix, name, NULL), g_strdup(text));
}

void values_builder_set_number(ValuesBuilder *builder, const char *name, gint64 number)
{
    g_tree_insert(builder, g_strdup(name), g_strdup_printf("%" G_GINT64_FORMAT, number));
}

void values_builder_add(ValuesBuilder *builder, const Values *values)
{
    for (const char *const *pair = values_pairs(values); *pair; pair += 2)
        values_builder_set(builder, "", pair[0], pair[1]);
}

Values *values_builder_end(ValuesBuilder *builder)
{
    g_autoptr(GTree) tree = builder;
    g_autoptr(GPtrArray) pairs = g_ptr_array_sized_new(2 * (unsigned)g_tree_nnodes(tree) + 1);

    for (GTreeNode *node = g_tree_node_first(tree); node; node = g_tree_node_next(node)) {
        g_ptr_array_add(pairs, g_tree_node_key(node));
        g_ptr_array_add(pairs, g_tree_node_value(node));
    }
    g_ptr_array_add(pairs, NULL);
    return pairs->len > 1 ? values_new((const char *const *)pairs->pdata) : NULL;
}
