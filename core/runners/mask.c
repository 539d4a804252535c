/* Finds secrets in bytes that may come in pieces. */

#include "runners/mask.h"

#include <string.h>

#include "plugin/run.h"

/* The length of the longest secret that stands at `bytes`, or 0. Unless `whole_only`, it is more
 * than `size` if the bytes end in what may be the beginning of one. */
static size_t match(const GPtrArray *secrets, const char *bytes, size_t size, bool whole_only)
{
    size_t longest = 0;

    for (unsigned i = 0; i < secrets->len; i++) {
        const char *secret = secrets->pdata[i];
        size_t length = 0;

        while (length < size && secret[length] && secret[length] == bytes[length])
            length++;
        if (!secret[length])
            longest = MAX(longest, length);
        else if (length == size && !whole_only)
            return size + 1;
    }
    return longest;
}

size_t mask_bytes(const GPtrArray *secrets, const char *bytes, size_t size, bool is_end,
                  GString *out)
{
    size_t at = 0;

    while (at < size) {
        size_t length = secrets ? match(secrets, bytes + at, size - at, is_end) : 0;

        if (length > size - at)
            break;
        if (length)
            g_string_append(out, "***");
        else
            g_string_append_c(out, bytes[at]);
        at += MAX(length, 1);
    }
    return at;
}

char *mask_text(const GPtrArray *secrets, const char *text)
{
    if (!secrets || !text)
        return g_strdup(text);

    /* A message that was cut off may end within a secret. */
    size_t size = strlen(text);
    GString *out = g_string_sized_new(size);
    mask_bytes(secrets, text, size, size < ROTA_LONGEST_MESSAGE, out);
    return g_string_free(out, FALSE);
}
