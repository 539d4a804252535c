/* Prints the JSON Schema of the YAML file, from the reader's own tables of keys. */

#include <jansson.h>
#include <stdio.h>

#include "config/keys.h"

#define REF(name) "{'$ref': '#/definitions/" name "'}"
#define OR_NULL(schemas) "{'anyOf': [" schemas ", {'type': 'null'}]}"
#define MAP_OF(schema) "{'type': ['object', 'null'], 'additionalProperties': " schema "}"
#define ONE_OR_LIST(schema) "{'anyOf': [" schema ", {'type': 'array', 'items': " schema "}]}"
#define MATCHING(pattern) "{'type': 'string', 'pattern': '^\\\\s*(" pattern ")\\\\s*$'}"
#define QUANTITY "([0-9]*[.]?[0-9]+ *[A-Za-z]+ *)+"

/* What each Key.schema allows, in JSON with ' for ". An editor reads 010 and no as a number and a
 * truth value where rota reads text, and an empty value is a key left out. */
static const struct {
    const char *name, *schema;
} value_schemas[] = {
    { "text", "{'type': ['string', 'number', 'boolean', 'null']}" },
    { "texts", ONE_OR_LIST(REF("text")) },
    { "secret", "{'type': 'object', 'minProperties': 1, 'maxProperties': 1, "
                "'additionalProperties': false, 'properties': {"
                "'file': {'type': 'string', 'description': 'Read this file at each run'}, "
                "'env': {'type': 'string', 'description': 'Read this variable at each run'}}}" },
    { "value",
      "{'type': 'object', 'minProperties': 1, 'maxProperties': 1, "
      "'additionalProperties': false, 'properties': {"
      "'param': {'type': 'string', 'description': 'The name of a param of the run'}, "
      "'result': {'type': 'string', 'description': 'A result from above, as JOB.NAME'}}}" },
    { "word", "{'anyOf': [" REF("text") ", " REF("secret") ", " REF("value") "]}" },
    { "text-or-value", "{'anyOf': [" REF("text") ", " REF("value") "]}" },
    { "integer-or-value", "{'anyOf': [" REF("integer") ", " REF("value") "]}" },
    { "params", "{'type': ['object', 'null'], 'maxProperties': 64, "
                "'propertyNames': {'pattern': '^([a-z][a-z0-9_]*|<<)$'}, "
                "'additionalProperties': {'anyOf': [" REF("text") ", " REF("param") "]}}" },
    { "schedules", ONE_OR_LIST("{'anyOf': [" REF("text") ", " REF("plugin-map") "]}") },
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
    { "percentage", OR_NULL(MATCHING("0*[1-9][0-9]* *%")) },
    { "none", MATCHING("none|None|NONE") },
    { "pools", MAP_OF(REF("count")) },
    { "tokens", MAP_OF(REF("token")) },
    { "jobs", MAP_OF(REF("job")) },
};

static json_t *parse(const char *source)
{
    g_autofree char *json = g_strdelimit(g_strdup(source), "'", '"');
    json_error_t error;
    json_t *value = json_loads(json, 0, &error);

    if (!value)
        g_error("%s: %s", json, error.text);
    return value;
}

/* The list is what an editor offers, and the pattern lets any letter case pass. */
static void add_choices(json_t *forms, const char *const *choices)
{
    g_autofree char *listed = g_strjoinv("', '", (char **)choices);
    g_autofree char *words = g_strjoinv("|", (char **)choices);
    g_autoptr(GString) pattern = g_string_new(NULL);

    for (const char *at = words; *at; at++)
        g_string_append_printf(pattern, *at == '|' ? "|" : "[%c%c]", g_ascii_toupper(*at), *at);

    g_autofree char *offered = g_strdup_printf("{'enum': ['%s', null]}", listed);
    g_autofree char *allowed = g_strdup_printf(MATCHING("%s"), pattern->str);
    json_array_append_new(forms, parse(offered));
    json_array_append_new(forms, parse(allowed));
}

static json_t *describe_map(const Key *keys);

static json_t *describe_key(const Key *key)
{
    json_t *forms = json_array();

    if (key->schema)
        json_array_append_new(forms, json_pack("{ss+}", "$ref", "#/definitions/", key->schema));
    if (key->choices)
        add_choices(forms, key->choices);
    if (key->keys)
        json_array_append_new(forms, describe_map(key->keys));
    return json_pack("{ss ss* so}", "description", key->help, "default", key->fallback, "anyOf",
                     forms);
}

static json_t *describe_map(const Key *keys)
{
    json_t *properties = json_object();

    for (; keys->name; keys++)
        json_object_set_new(properties, keys->name, describe_key(keys));
    return json_pack("{s[ss] so so sb}", "type", "object", "null", "properties", properties,
                     "patternProperties", parse("{'^x-': true, '^<<$': true}"),
                     "additionalProperties", false);
}

static json_t *describe_plugin_map(void)
{
    json_t *schema = describe_map(plugin_map_keys);

    json_object_set_new(schema, "required", parse("['plugin']"));
    return schema;
}

int main(void)
{
    json_t *definitions =
        json_pack("{so so}", "job", describe_map(job_keys), "param", describe_map(param_keys));
    json_t *schema = json_pack(
        "{ss ss ss}", "$schema", "http://json-schema.org/draft-07/schema#", "$comment",
        "Made from rota's tables of keys by `make update-schema`.", "title", "A file of rota jobs");

    for (size_t i = 0; i < G_N_ELEMENTS(value_schemas); i++)
        json_object_set_new(definitions, value_schemas[i].name, parse(value_schemas[i].schema));
    json_object_set_new(definitions, "token", describe_map(token_keys));
    json_object_set_new(definitions, "plugin-map", describe_plugin_map());
    json_object_update_new(schema, describe_map(file_keys));
    json_object_set_new(schema, "definitions", definitions);

    bool has_failed = json_dumpf(schema, stdout, JSON_INDENT(2)) != 0;
    json_decref(schema);
    return has_failed || puts("") < 0 || fflush(stdout) != 0;
}
