/* Text with placeholders such as {{about.job}}, which stand for what rota_run_info() says. */

#pragma once

#include <glib.h>
#include <rota/plugin.h>

/* Appends a value in a form that is only text where it lands. The value is valid UTF-8, or NULL if
 * it does not apply to this run. `out` holds all that comes before it. */
typedef void (*Escape)(GString *out, const char *value);

/* For people to read: no control characters but newlines and tabs. */
void escape_text(GString *out, const char *value);

/* One line of a bounded length. */
void escape_header(GString *out, const char *value);

/* Any part of a URL after its host, or of a form. */
void escape_url(GString *out, const char *value);

/* Part of a JSON string; outside quotes, a whole string or null. */
void escape_json(GString *out, const char *value);

/* XML or HTML. */
void escape_markup(GString *out, const char *value);

/* Refuses a placeholder that means nothing. `text` may be NULL; `option` is for the message. */
bool template_check(const char *text, const char *option, GError **error);

/* Fills the placeholders; one that means nothing stays as it is. The caller frees the result. */
char *template_expand(RotaRun *run, const char *text, Escape escape);
