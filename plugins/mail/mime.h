/* Writes the parts of a mail in ASCII, in lines that every server accepts. Lines end with \n. */

#pragma once

#include <glib.h>

/* A header of free text, such as the subject. */
void mime_add_text_header(GString *out, const char *name, const char *text);

/* A header that lists an array of Address. */
void mime_add_address_header(GString *out, const char *name, const GPtrArray *addresses);

/* The headers that describe a body of plain text, the empty line, and that body. */
void mime_add_body(GString *out, const char *text);
