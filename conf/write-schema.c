/* Prints the JSON Schema of the YAML file, from the reader's own tables of keys. */

#include <json-glib/json-glib.h>
#include <stdio.h>

#include "config/keys.h"

#define REF(name) "{'$ref': '#/definitions/" name "'}"
#define OR_NULL(schemas) "{'anyOf': [" schemas ", {'type': 'null'}]}"
#define MAP_OF(schema) "{'type': ['object', 'null'], 'additionalProperties': " schema "}"
#define ONE_OR_LIST(schema) "{'anyOf': [" schema ", {'type': 'array', 'items': " schema "}]}"
#define MATCHING(pattern) "{'type': 'string', 'pattern': '^\\\\s*(" pattern ")\\\\s*$'}"
#define QUANTITY "([0-9]*[.]?[0-9]+ *[A-Za-z]+ *)+"

/* What each Key.shape allows, in JSON with ' for ". An editor reads 010 and no as a number and a
 * truth value where rota reads text, and an empty value is a key left out. */
static const struct {
    const char *name, *schema;
} shapes[] = {
    { "text", "{'type': ['string', 'number', 'boolean', 'null']}" },
    { "texts", ONE_OR_LIST(REF("text")) },
    { "secret", "{'type': 'object', 'minProperties': 1, 'maxProperties': 1, "
                "'additionalProperties': false, 'properties': {"
                "'file': {'type': 'string', 'description': 'Read this file at each run'}, "
                "'env': {'type': 'string', 'description': 'Read this variable at each run'}}}" },
    { "word", "{'anyOf': [" REF("text") ", " REF("secret") "]}" },
    { "words", ONE_OR_LIST(REF("word")) },
    { "variables", MAP_OF(REF("word")) },
    { "options", MAP_OF("{'anyOf': [" REF("words") ", " REF("variables") "]}") },
    { "truth", OR_NULL("{'type': 'boolean'}, " MATCHING("[Tt](rue|RUE)|[Ff](alse|ALSE)|[Yy](es|ES)|"
                                                        "[Nn][Oo]|[Oo]([Nn]|ff|FF)")) },
    { "integer", OR_NULL("{'type': 'integer'}, " MATCHING("[-+]?[0-9]+")) },
    { "count", OR_NULL("{'type': 'integer', 'minimum': 1}, " MATCHING("0*[1-9][0-9]*")) },
    { "factor", OR_NULL("{'type': 'number', 'minimum': 1}, " MATCHING("[1-9][0-9.]*")) },
    { "duration", OR_NULL("{'const': 0}, " MATCHING("0|" QUANTITY)) },
    { "limit", OR_NULL("{'const': 'none'}, " MATCHING("None|NONE|" QUANTITY)) },
    { "size", OR_NULL("{'type': 'integer', 'minimum': 0}, " MATCHING("[0-9]+|" QUANTITY)) },
    { "pools", MAP_OF(REF("count")) },
    { "jobs", MAP_OF(REF("job")) },
};

static void add_text(JsonBuilder *out, const char *name, const char *text)
{
    json_builder_add_string_value(json_builder_set_member_name(out, name), text);
}

static void add_json(JsonBuilder *out, const char *source)
{
    g_autofree char *json = g_strdelimit(g_strdup(source), "'", '"');
    g_autoptr(GError) error = NULL;
    JsonNode *node = json_from_string(json, &error);

    if (!node)
        g_error("%s: %s", json, error->message);
    json_builder_add_value(out, node);
}

/* The list is what an editor offers, and the pattern lets any letter case pass. */
static void add_choices(JsonBuilder *out, const char *const *choices)
{
    g_autofree char *listed = g_strjoinv("', '", (char **)choices);
    g_autofree char *words = g_strjoinv("|", (char **)choices);
    g_autoptr(GString) pattern = g_string_new(NULL);

    for (const char *at = words; *at; at++)
        g_string_append_printf(pattern, *at == '|' ? "|" : "[%c%c]", g_ascii_toupper(*at), *at);

    g_autofree char *offered = g_strdup_printf("{'enum': ['%s', null]}", listed);
    g_autofree char *allowed = g_strdup_printf(MATCHING("%s"), pattern->str);
    add_json(out, offered);
    add_json(out, allowed);
}

static void add_keys(JsonBuilder *out, const Key *keys);

static void add_key(JsonBuilder *out, const Key *key)
{
    json_builder_begin_object(json_builder_set_member_name(out, key->name));
    add_text(out, "description", key->help);
    if (key->fallback)
        add_text(out, "default", key->fallback);
    json_builder_begin_array(json_builder_set_member_name(out, "anyOf"));
    if (key->shape) {
        g_autofree char *reference = g_strdup_printf(REF("%s"), key->shape);
        add_json(out, reference);
    }
    if (key->choices)
        add_choices(out, key->choices);
    if (key->keys) {
        add_keys(json_builder_begin_object(out), key->keys);
        json_builder_end_object(out);
    }
    json_builder_end_object(json_builder_end_array(out));
}

/* Adds the members that describe a map of these keys. */
static void add_keys(JsonBuilder *out, const Key *keys)
{
    add_json(json_builder_set_member_name(out, "type"), "['object', 'null']");
    json_builder_begin_object(json_builder_set_member_name(out, "properties"));
    for (; keys->name; keys++)
        add_key(out, keys);
    json_builder_end_object(out);
    add_json(json_builder_set_member_name(out, "patternProperties"), "{'^x-': true, '^<<$': true}");
    json_builder_add_boolean_value(json_builder_set_member_name(out, "additionalProperties"),
                                   FALSE);
}

static void add_definitions(JsonBuilder *out)
{
    json_builder_begin_object(json_builder_set_member_name(out, "definitions"));
    add_keys(json_builder_begin_object(json_builder_set_member_name(out, "job")), job_keys);
    json_builder_end_object(out);
    for (size_t i = 0; i < G_N_ELEMENTS(shapes); i++)
        add_json(json_builder_set_member_name(out, shapes[i].name), shapes[i].schema);
    json_builder_end_object(out);
}

int main(void)
{
    g_autoptr(JsonBuilder) out = json_builder_new();

    json_builder_begin_object(out);
    add_text(out, "$schema", "http://json-schema.org/draft-07/schema#");
    add_text(out, "$comment", "Made from rota's tables of keys by `make update-schema`.");
    add_text(out, "title", "A file of rota jobs");
    add_keys(out, file_keys);
    add_definitions(out);
    json_builder_end_object(out);

    g_autoptr(JsonNode) root = json_builder_get_root(out);
    g_autofree char *text = json_to_string(root, TRUE);
    return puts(text) < 0 || fflush(stdout) != 0;
}
