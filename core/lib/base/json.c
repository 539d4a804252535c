/* Turns values into JSON text, and back. */

#include "lib/base/json.h"

#include <string.h>

#include "lib/base/digits.h"
#include "lib/base/error.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

static Json *begin(char bracket)
{
    Json *json = g_new(Json, 1);

    json->text = g_string_append_c(g_string_sized_new(500), bracket);
    return json;
}

Json *json_begin(void)
{
    return begin('{');
}

Json *json_begin_array(void)
{
    return begin('[');
}

bool json_is_empty(const Json *json)
{
    return json->text->len == 1;
}

char *json_finish(Json *json)
{
    char bracket = *json->text->str == '{' ? '}' : ']';
    char *text = g_string_free(g_string_append_c(json->text, bracket), FALSE);

    g_free(json);
    return text;
}

/* Returns how many bytes it has dealt with. All that is escaped lies below U+10000. */
static size_t append_character(GString *text, const char *at, const char *end)
{
    gunichar c = *at ? g_utf8_get_char_validated(at, end - at) : 0;

    if (!g_unichar_validate(c)) {
        g_string_append(text, "\\ufffd");
        return 1;
    }
    if (c == '"' || c == '\\')
        g_string_append_c(g_string_append_c(text, '\\'), *at);
    else if (c == '\n' || c == '\t')
        g_string_append(text, c == '\n' ? "\\n" : "\\t");
    else if (rota_text_is_harmless(c))
        g_string_append_unichar(text, c);
    else
        g_string_append_printf(text, "\\u%04x", c);
    return (size_t)(g_utf8_next_char(at) - at);
}

static void append_string(GString *text, const char *bytes, size_t size)
{
    g_string_append_c(text, '"');
    for (const char *at = bytes, *end = bytes + size; at < end;) {
        const char *plain = at;

        while (at < end && g_ascii_isprint(*at) && *at != '"' && *at != '\\')
            at++;
        g_string_append_len(text, plain, at - plain);
        if (at < end)
            at += append_character(text, at, end);
    }
    g_string_append_c(text, '"');
}

/* Writes what stands before a value, and returns the text that the value goes to. */
static GString *begin_value(Json *json, const char *key)
{
    char last = json->text->str[json->text->len - 1];

    if (last != '{' && last != '[')
        g_string_append_c(json->text, ',');
    if (key) {
        append_string(json->text, key, strlen(key));
        g_string_append_c(json->text, ':');
    }
    return json->text;
}

void json_put_raw(Json *json, const char *key, const char *value)
{
    g_string_append(begin_value(json, key), value);
}

void json_open_object(Json *json, const char *key)
{
    json_put_raw(json, key, "{");
}

void json_close_object(Json *json)
{
    g_string_append_c(json->text, '}');
}

void json_open_array(Json *json, const char *key)
{
    json_put_raw(json, key, "[");
}

void json_close_array(Json *json)
{
    g_string_append_c(json->text, ']');
}

void json_put_bytes(Json *json, const char *key, const char *bytes, size_t size)
{
    append_string(begin_value(json, key), size ? bytes : "", size);
}

void json_put_text(Json *json, const char *key, const char *text)
{
    if (text)
        json_put_bytes(json, key, text, strlen(text));
    else
        json_put_raw(json, key, "null");
}

void json_put_texts(Json *json, const char *key, const char *const *texts)
{
    if (!texts) {
        json_put_raw(json, key, "null");
        return;
    }
    json_open_array(json, key);
    for (; *texts; texts++)
        json_put_text(json, NULL, *texts);
    json_close_array(json);
}

void json_put_number(Json *json, const char *key, int64_t number)
{
    char digits[1 + ROTA_DIGITS_SIZE] = "-";

    rota_digits(digits + (number < 0), number < 0 ? -(uint64_t)number : (uint64_t)number, 1);
    json_put_raw(json, key, digits);
}

void json_put_truth(Json *json, const char *key, bool truth)
{
    json_put_raw(json, key, truth ? "true" : "false");
}

void json_put_instant(Json *json, const char *key, RotaInstant instant)
{
    json_put_text(json, key, instant == ROTA_NEVER ? NULL : rota_instant_format(instant).text);
}

json_t *json_parse_object(const char *text, GError **error)
{
    g_autoptr(json_t) value = json_loads(text, JSON_ALLOW_NUL, NULL);

    if (json_is_object(value))
        return g_steal_pointer(&value);
    rota_error_set(error, ROTA_ERROR_INVALID, "a JSON object was expected");
    return NULL;
}

const char *json_text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

json_t *json_object_of(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);

    return json_is_object(value) ? value : NULL;
}

int64_t json_number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool json_truth_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_true(value);
}

char *json_scalar_text(const json_t *value)
{
    if (json_is_number(value) || json_is_boolean(value))
        return json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    return g_strdup(json_string_value(value));
}
