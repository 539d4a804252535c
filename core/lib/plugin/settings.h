/* The values that a job gives to its plugin's options, as the file has them. */

#pragma once

#include <rota/rota.h>
#include <string.h>

typedef enum {
    ROTA_TEXT_LITERAL,
    ROTA_TEXT_FILE,     /* {file: PATH}: secret, and read at each run */
    ROTA_TEXT_ENV,      /* {env: NAME}: likewise */
    ROTA_TEXT_ENV_FILE, /* an item of a command's `env-file`, as env_file_find() takes it */

    /* {param: NAME} or {result: JOB.NAME}, whose text is "param.NAME" or "result.JOB.NAME". */
    ROTA_TEXT_VALUE,
    ROTA_TEXT_VALUE_IN_TEMPLATE, /* the plugin fills in placeholders there, so {{ is doubled */
} RotaTextSource;

typedef struct {
    RotaTextSource source;
    const char *key;  /* in a map; otherwise NULL */
    const char *text; /* the value, an absolute path or a name, by `source` */
} RotaText;

static inline bool rota_text_is_value(const RotaText *text)
{
    return text->source >= ROTA_TEXT_VALUE;
}

#define VALUE_NAME_RULE "write small letters, digits and _, beginning with a letter"

/* Whether a param or a result may have that name. */
static inline bool value_name_is_valid(const char *name)
{
    return g_ascii_islower(*name) && !name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "_")];
}

/* One option's value: a single item, but for a list or a map. A path is already absolute. */
typedef struct {
    const RotaOption *option; /* one of the RotaPluginInfo's */
    const RotaText *items;
    size_t count;
} RotaSetting;

/* The options that a job sets. Fallbacks are not among them. */
typedef struct {
    const RotaSetting *items;
    size_t count;
} RotaSettings;

/* How a message about one option begins, as a format for its name. */
#define ROTA_OPTION_PREFIX "option \"%s\": "

/* Whether .min and .max, where they are given, suit the option's type and each other. */
bool option_validate_bounds(const RotaOption *option, GError **error);

/* "at least 1", "from 0 to 9" and so on; NULL if it has no bounds. The caller frees it. */
char *rota_option_describe_bounds(const RotaOption *option);

/* Judges literal text against an option's type, bounds and choices. The message does not name the
 * option, and never shows a secret one's value. Any thread may call it. */
bool rota_option_accepts(const RotaOption *option, const char *text, GError **error);

/* "text", "integer", "duration" and so on. */
const char *rota_option_type_name(RotaOptionType type);

/* Takes an option's fallback apart into its items; in a map, each key comes before its item. The
 * caller frees the result. */
GStrv rota_option_split_fallback(const RotaOption *option, GError **error);
