/* Makes untrusted bytes safe to show. Any thread may call these. */

#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether a character may be shown as it is. */
bool rota_text_is_harmless(gunichar c);

/* Whether text can stand on one line as it is, and has no tab. */
bool rota_text_is_printable(const char *text);

/* Appends bytes as one line of valid UTF-8. Control characters but the tab, those that reorder
 * text, and bytes that are no UTF-8 are spelt out, as \n or \x1b. */
void rota_text_append_printable(GString *out, const char *bytes, size_t size);

/* The same for a string. The caller frees the result. */
char *rota_text_printable(const char *text);

/* The same, but for keeping newlines. The caller frees the result. */
char *rota_text_printable_lines(const char *bytes, size_t size);

/* How many bytes are left once a character that the end cuts through is taken off. */
size_t rota_text_whole_size(const char *bytes, size_t size);

/* How many columns of a terminal some valid UTF-8 takes. */
size_t rota_text_width(const char *text);
