/* Checks a request's key, and makes the digest under which it is stored. */

#include "model/keys.h"

#include <string.h>

#include "lib/base/error.h"

bool key_check(const char *key, GError **error)
{
    if (!*key)
        return rota_invalid(error, "the key is empty; give a text that names the request");
    if (strlen(key) > LONGEST_KEY)
        return rota_invalid(error, "the key has %zu bytes; give at most %d, such as a hash of it",
                            strlen(key), LONGEST_KEY);
    return true;
}

/* Keys come from outside, so nobody must be able to make two that collide. */
KeyDigest key_digest(const char *job, const char *key)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    KeyDigest digest;

    g_checksum_update(sum, (const guchar *)job, (gssize)strlen(job) + 1);
    g_checksum_update(sum, (const guchar *)key, (gssize)strlen(key));
    g_strlcpy(digest.text, g_checksum_get_string(sum), sizeof digest.text);
    return digest;
}
