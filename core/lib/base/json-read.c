/* Reads JSON from anyone.
 *
 * json-glib takes more than JSON, leaks some of it, and recurses without limit. So it is handed
 * only what has passed the grammar of RFC 8259. */

#include <string.h>

#include "lib/base/json.h"

enum { DEEPEST = 32 };

static bool take(const char **at, const char *word)
{
    bool is_there = strncmp(*at, word, strlen(word)) == 0;

    *at += is_there ? strlen(word) : 0;
    return is_there;
}

static void skip_blanks(const char **at)
{
    *at += strspn(*at, " \t\r\n");
}

static bool take_digits(const char **at)
{
    size_t length = strspn(*at, G_CSET_DIGITS);

    *at += length;
    return length > 0;
}

static bool take_number(const char **at)
{
    take(at, "-");
    if (!(take(at, "0") || take_digits(at)) || (take(at, ".") && !take_digits(at)))
        return false;
    if (!take(at, "e") && !take(at, "E"))
        return true;
    *at += **at == '+' || **at == '-';
    return take_digits(at);
}

/* The value of a \uXXXX, or -1. */
static int take_code_unit(const char **at)
{
    int unit = 0;

    if (!take(at, "\\u"))
        return -1;
    for (int i = 0; i < 4; i++, ++*at) {
        if (!g_ascii_isxdigit(**at))
            return -1;
        unit = unit * 16 + g_ascii_xdigit_value(**at);
    }
    return unit;
}

/* Half of a surrogate pair is no character. */
static bool take_escape(const char **at)
{
    enum { HALF_MASK = ~0x3ff, FIRST_HALF = 0xd800, SECOND_HALF = 0xdc00 };

    if ((*at)[1] && strchr("\"\\/bfnrt", (*at)[1])) {
        *at += 2;
        return true;
    }

    int unit = take_code_unit(at);
    if ((unit & HALF_MASK) == FIRST_HALF)
        return (take_code_unit(at) & HALF_MASK) == SECOND_HALF;
    return unit >= 0 && (unit & HALF_MASK) != SECOND_HALF;
}

static bool take_string(const char **at)
{
    if (!take(at, "\""))
        return false;
    while (**at != '"') {
        if ((guchar)(*at)[0] < ' ')
            return false;
        if (**at != '\\')
            ++*at;
        else if (!take_escape(at))
            return false;
    }
    return take(at, "\"");
}

static bool take_key(const char **at)
{
    skip_blanks(at);
    if (!take_string(at))
        return false;
    skip_blanks(at);
    return take(at, ":");
}

static bool take_value(const char **at, int depth);

/* All that follows the opening of an object or an array. */
static bool take_items(const char **at, const char *closing, int depth)
{
    skip_blanks(at);
    if (take(at, closing))
        return true;
    do {
        if ((*closing == '}' && !take_key(at)) || !take_value(at, depth))
            return false;
        skip_blanks(at);
    } while (take(at, ","));
    return take(at, closing);
}

static bool take_value(const char **at, int depth)
{
    skip_blanks(at);
    if (take(at, "{"))
        return depth < DEEPEST && take_items(at, "}", depth + 1);
    if (take(at, "["))
        return depth < DEEPEST && take_items(at, "]", depth + 1);
    if (**at == '"')
        return take_string(at);
    return take(at, "true") || take(at, "false") || take(at, "null") || take_number(at);
}

static bool is_json(const char *text)
{
    if (!take_value(&text, 0))
        return false;
    skip_blanks(&text);
    return *text == '\0';
}

JsonObject *json_parse_object(const char *text, GError **error)
{
    g_autoptr(JsonNode) node = is_json(text) ? json_from_string(text, NULL) : NULL;

    if (node && JSON_NODE_HOLDS_OBJECT(node))
        return json_node_dup_object(node);
    g_set_error_literal(error, ROTA_ERROR, ROTA_ERROR_INVALID, "a JSON object was expected");
    return NULL;
}

const char *json_text_of(JsonObject *object, const char *key)
{
    JsonNode *node = json_object_get_member(object, key);

    return node && JSON_NODE_HOLDS_VALUE(node) ? json_node_get_string(node) : NULL;
}

JsonObject *json_object_of(JsonObject *object, const char *key)
{
    JsonNode *node = json_object_get_member(object, key);

    return node && JSON_NODE_HOLDS_OBJECT(node) ? json_node_get_object(node) : NULL;
}
