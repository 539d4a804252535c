/* The values that a job gives to its plugin's options, as the file has them. */

#pragma once

#include <rota/rota.h>

typedef enum {
    ROTA_TEXT_LITERAL,
    ROTA_TEXT_FILE, /* {file: PATH}: secret, and read at each run */
    ROTA_TEXT_ENV,  /* {env: NAME}: likewise */
} RotaTextSource;

typedef struct {
    RotaTextSource source;
    const char *key;  /* in a map; otherwise NULL */
    const char *text; /* the value, an absolute path or a variable's name, by `source` */
} RotaText;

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

/* Judges literal text against an option's type and choices. The message does not name the option,
 * and never shows a secret one's value. Any thread may call it. */
bool rota_option_accepts(const RotaOption *option, const char *text, GError **error);

/* "text", "integer", "duration" and so on. */
const char *rota_option_type_name(RotaOptionType type);

/* Takes an option's fallback apart into its items; in a map, each key comes before its item. The
 * caller frees the result. */
GStrv rota_option_split_fallback(const RotaOption *option, GError **error);
