/* Reads values as the rows of a key table say. */

#include <math.h>
#include <string.h>

#include "config/reader.h"
#include "config/syntax.h"
#include "lib/base/quantity.h"
#include "lib/base/suggest.h"

void reader_refuse(ConfigReader *reader, const char *key, const Node *value, const char *format,
                   ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    problems_add(reader->problems, value->place, "%s: %s", key, message);
}

bool reader_can_suggest_among(const ConfigReader *reader, size_t names)
{
    return problems_count(reader->problems) * names < 1000000;
}

const char *reader_word(ConfigReader *reader, const char *key, const Node *value)
{
    if (!node_is_scalar(value)) {
        reader_refuse(reader, key, value, "this is %s, where one value is wanted; %s",
                      node_kind_name(value),
                      value->kind == NODE_LIST
                          ? "write just one, in quotes if it begins with ["
                          : "write just one, in quotes if it begins with { or holds \": \"");
        return NULL;
    }

    const char *text = value->text;
    if (!*text || (!g_ascii_isspace(*text) && !g_ascii_isspace(text[value->count - 1])))
        return text;
    return g_strstrip(rota_arena_text(&reader->loaded->arena, text, value->count));
}

bool reader_expect_map(ConfigReader *reader, const char *key, const Node *value,
                       const char *example)
{
    if (node_is_scalar(value) && strstr(value->text, ":" NO_BREAK_SPACE))
        problems_add(reader->problems, value->place, NO_BREAK_SPACE_MESSAGE);
    else if (value->kind != NODE_MAP)
        reader_refuse(reader, key, value, "this is %s, where a map is wanted; write it like %s",
                      node_kind_name(value), example);
    return value->kind == NODE_MAP;
}

void read_text(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *text = reader_word(reader, key->name, value);

    *(const char **)field = text && *text ? text : NULL;
}

void read_truth(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *text = reader_word(reader, key->name, value);
    g_autoptr(GError) error = NULL;

    if (text && !rota_bool_parse(text, field, &error))
        reader_refuse(reader, key->name, value, "%s", error->message);
}

typedef bool ParseNumber(const char *text, int64_t *number, GError **error);

static bool parse_number(ConfigReader *reader, const Key *key, const Node *value,
                         ParseNumber *parse, int64_t *number)
{
    const char *text = reader_word(reader, key->name, value);
    g_autoptr(GError) error = NULL;

    if (text && !parse(text, number, &error))
        reader_refuse(reader, key->name, value, "%s", error->message);
    return text && !error;
}

void read_count(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    int64_t count;

    if (!parse_number(reader, key, value, rota_int_parse, &count))
        return;
    if (count < key->least || count > INT32_MAX)
        reader_refuse(reader, key->name, value, "%s is out of range; write a number from %d to %d",
                      value->text, key->least, INT32_MAX);
    else
        *(unsigned *)field = (unsigned)count;
}

void read_factor(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const char *text = reader_word(reader, key->name, value);
    char *end;

    if (!text)
        return;

    double factor = g_ascii_strtod(text, &end);
    if (*end || !isfinite(factor) || factor < 1)
        reader_refuse(reader, key->name, value,
                      "\"%s\" is not a factor; write a number of at least 1, such as 2 or 1.5",
                      text);
    else
        *(double *)field = factor;
}

void read_size(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    enum { MOST_MEBIBYTES = 64 };
    int64_t size;

    if (!parse_number(reader, key, value, rota_size_parse, &size))
        return;
    if (size > MOST_MEBIBYTES << 20)
        reader_refuse(reader, key->name, value, "%s is too much; write at most %dMiB", value->text,
                      MOST_MEBIBYTES);
    else
        *(size_t *)field = (size_t)size;
}

void read_duration(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    parse_number(reader, key, value, rota_duration_parse, field);
}

static bool parse_limit(const char *text, RotaDuration *limit, GError **error)
{
    *limit = ROTA_NEVER;
    return g_ascii_strcasecmp(text, "none") == 0 || rota_duration_parse(text, limit, error);
}

/* Elsewhere 0 often means "no limit", so it is refused rather than taken either way. */
void read_limit(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    RotaDuration *limit = field;

    if (parse_number(reader, key, value, parse_limit, limit) && *limit < ROTA_MILLISECOND)
        reader_refuse(reader, key->name, value, "%s is too short; write at least 1ms, or none",
                      value->text);
}

void read_choice(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    RotaSuggestion suggestion = { .typed = reader_word(reader, key->name, value) };

    if (!suggestion.typed)
        return;
    for (int i = 0; key->choices[i]; i++) {
        if (g_ascii_strcasecmp(key->choices[i], suggestion.typed) == 0) {
            *(int *)field = key->least + i;
            return;
        }
    }
    for (int i = 0; key->choices[i]; i++)
        rota_suggestion_offer(&suggestion, key->choices[i]);

    g_autofree char *choices = g_strjoinv(", ", (char **)key->choices);
    g_autofree char *hint = rota_suggestion_hint(&suggestion, "; write one of those");
    reader_refuse(reader, key->name, value, "\"%s\" is not one of %s%s", suggestion.typed, choices,
                  hint);
}

/* The end of the message about a key that the table lacks. The caller frees it. */
static char *hint_for_key(const Key *keys, const char *name, bool names_a_plugin)
{
    RotaSuggestion suggestion = { .typed = name };
    g_autofree char *spaced = g_strconcat(" ", name, " ", NULL);
    g_autoptr(GString) all = g_string_new("; the keys are ");

    if (keys == file_keys && keys_find(job_keys, name) && !g_str_equal(name, "plugin"))
        return g_strdup("; indent it under a job, or under \"defaults\"");
    if (keys == job_keys && keys_find(file_keys, name) && !g_str_equal(name, "plugins"))
        return g_strdup("; it belongs at the top of the file, with no indent");
    for (const Key *key = keys; key->name; key++) {
        if (key->mistaken_for && strstr(key->mistaken_for, spaced))
            return g_strdup_printf("; did you mean \"%s\"?", key->name);
        rota_suggestion_offer(&suggestion, key->name);
        g_string_append_printf(all, "%s%s", key == keys ? "" : ", ", key->name);
    }
    if (strchr(name, ':'))
        g_string_assign(all, "; put a space after the colon");
    else if (names_a_plugin)
        g_string_assign(all, "; a plugin's options go under \"with\"");
    return rota_suggestion_hint(&suggestion, all->str);
}

/* `dir: ~` is YAML's null, but was surely meant as a home folder: the option's reader says so. */
static bool is_left_out(const Key *key, const Node *value)
{
    return value->kind == NODE_NULL && !(key == &job_keys[JOB_DIR] && *value->text == '~');
}

static bool is_unknown(const Key *key, const Node *name)
{
    return !key && !g_str_has_prefix(name->text, "x-");
}

/* Unknown keys are reported last, since their hints depend on the known ones. */
void reader_gather(ConfigReader *reader, const Key *keys, const Node *map, const char *owner,
                   const char *job, const Node **values)
{
    bool has_unknown = false;

    for (size_t i = 0; i < map->count; i++) {
        const Node *value = node_value(map, i);
        const Key *key = keys_find(keys, node_key_of(value)->text);

        if (key && !is_left_out(key, value))
            values[key - keys] = value;
        has_unknown |= is_unknown(key, node_key_of(value));
    }
    for (size_t i = 0; has_unknown && i < map->count && !problems_are_too_many(reader->problems);
         i++) {
        const Node *name = node_key_of(node_value(map, i));

        if (!is_unknown(keys_find(keys, name->text), name))
            continue;

        g_autofree char *hint =
            hint_for_key(keys, name->text, keys == plugin_map_keys || (job && values[JOB_PLUGIN]));
        g_autofree char *subject = job ? g_strdup_printf("job \"%s\"", job) : g_strdup(owner);
        problems_add(reader->problems, name->place, "%s has no key \"%s\"%s", subject, name->text,
                     hint);
    }
}

void reader_fill(ConfigReader *reader, const Key *keys, const Node *const *values, void *target)
{
    for (const Key *key = keys; key->name; key++) {
        if (values[key - keys] && key->type)
            key->type->read(reader, key, values[key - keys], (char *)target + key->offset);
    }
}

void reader_fill_fallbacks(ConfigReader *reader, const Key *keys, void *target)
{
    for (const Key *key = keys; key->name; key++) {
        void *field = (char *)target + key->offset;
        Node value = { .kind = NODE_TEXT, .text = key->fallback };

        if (key->keys)
            reader_fill_fallbacks(reader, key->keys, field);
        if (key->fallback) {
            value.count = strlen(key->fallback) & NODE_COUNT_MASK;
            key->type->read(reader, key, &value, field);
        }
    }
}

void read_section(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const Node *values[MOST_KEYS] = { 0 };
    char example[64];

    if (value->kind != NODE_MAP) {
        g_snprintf(example, sizeof example, "{%s: %s}", key->keys->name, key->keys->fallback);
        reader_expect_map(reader, key->name, value, example);
        return;
    }
    reader_gather(reader, key->keys, value, key->name, NULL, values);
    reader_fill(reader, key->keys, values, field);
}

void read_retry(ConfigReader *reader, const Key *key, const Node *value, void *field)
{
    const Key attempts = { .name = key->name, .least = 1 };
    Retry *retry = field;

    if (node_is_scalar(value))
        read_count(reader, &attempts, value, &retry->attempts);
    else
        read_section(reader, key, value, retry);
}
