/* Reads JSON with Jansson, and writes it straight into one line of text: the log cannot allocate
 * for each line, and a run's output may be any bytes.
 *
 * `key` names a member of the object that is open, and is NULL for an item of an array. */

#pragma once

#include <jansson.h>
#include <rota/rota.h>

/* To write into a buffer of your own, begin its text with "{", and end with json_close_object(). */
typedef struct Json {
    GString *text;
} Json;

/* An open object, or array. The caller hands it to json_finish(), or to something that does. */
Json *json_begin(void);
Json *json_begin_array(void);

/* Whether nothing has been put into it. */
bool json_is_empty(const Json *json);

/* Closes it and frees `json`. The caller frees the result. */
char *json_finish(Json *json);

void json_open_object(Json *json, const char *key);
void json_close_object(Json *json);
void json_open_array(Json *json, const char *key);
void json_close_array(Json *json);

/* Any bytes: what is no UTF-8 becomes U+FFFD, and what could control a terminal is escaped. */
void json_put_bytes(Json *json, const char *key, const char *bytes, size_t size);

/* The same for a string; null for NULL. */
void json_put_text(Json *json, const char *key, const char *text);

void json_put_number(Json *json, const char *key, int64_t number);
void json_put_truth(Json *json, const char *key, bool truth);

/* An array of strings that end with NULL; null for NULL. */
void json_put_texts(Json *json, const char *key, const char *const *texts);

/* RFC 3339 in UTC; null for ROTA_NEVER. */
void json_put_instant(Json *json, const char *key, RotaInstant instant);

/* A value that is JSON already. */
void json_put_raw(Json *json, const char *key, const char *value);

/* The caller owns a reference. Its strings may hold NULs; see json_string_length(). */
json_t *json_parse_object(const char *text, GError **error);

/* These give NULL, 0 or false for a member that is missing or of another type. */
const char *json_text_of(const json_t *object, const char *key);
json_t *json_object_of(const json_t *object, const char *key);
int64_t json_number_of(const json_t *object, const char *key);
bool json_truth_of(const json_t *object, const char *key);

/* A string without its quotes, or a number or truth value as it is written. NULL for any other
 * value. The caller frees it. */
char *json_scalar_text(const json_t *value);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)
