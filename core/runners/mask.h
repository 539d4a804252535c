/* Replaces secrets with "***" in what a run reports. `secrets` holds strings, or is NULL. */

#pragma once

#include <glib.h>
#include <stdbool.h>

/* Appends to `out` as much of a stream as is settled, and returns how many bytes that was. The rest
 * may be the beginning of a secret, and must come again; unless this is the stream's end. */
size_t mask_bytes(const GPtrArray *secrets, const char *bytes, size_t size, bool is_end,
                  GString *out);

/* A message, which may be NULL. The caller frees the result. */
char *mask_text(const GPtrArray *secrets, const char *text);
