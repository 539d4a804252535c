/* One line of a manifest, as sha256sum(1) writes it with or without --tag. */

#pragma once

#include <glib.h>

enum { DIGEST_LENGTH = 64 }; /* in hexadecimal digits */

/* The line with its newline. The caller frees it. */
char *line_format(const char *digest, const char *path);

/* Takes apart a line that has no newline. Returns the path, which the caller frees, or NULL if the
 * line is malformed. `digest` gets lower-case digits. */
char *line_parse(const char *line, char digest[DIGEST_LENGTH + 1]);
