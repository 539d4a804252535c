/* Feeds a file to libcrypto, which uses the processor's SHA instructions. */

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../common/failure.h"
#include "checksum.h"

/* Hashing this much takes a small part of a slice. */
enum { BLOCK_SIZE = 32 * 1024 };

static bool open_regular(Hasher *hasher, int root, GError **error)
{
    struct stat status;

    /* Without O_NONBLOCK, a named pipe in the file's place would hold the loop for ever. */
    hasher->fd = openat(root, hasher->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (hasher->fd < 0 || fstat(hasher->fd, &status) < 0)
        return system_failure(error, "cannot read %s", hasher->path);
    if (!S_ISREG(status.st_mode))
        return failure(error, "%s is not a regular file", hasher->path);
    return true;
}

/* Each function of libcrypto's gives 1 for success. */
static bool check(int result, GError **error)
{
    return result == 1 || failure(error, "libcrypto cannot compute SHA-256");
}

Hasher *hasher_open(int root, const char *path, GError **error)
{
    Hasher *hasher = g_new0(Hasher, 1);

    hasher->path = g_strdup(path);
    hasher->sum = EVP_MD_CTX_new();
    if (open_regular(hasher, root, error) &&
        check(hasher->sum && EVP_DigestInit_ex(hasher->sum, EVP_sha256(), NULL), error))
        return hasher;
    hasher_free(hasher);
    return NULL;
}

void hasher_free(Hasher *hasher)
{
    if (hasher->fd >= 0)
        close(hasher->fd);
    EVP_MD_CTX_free(hasher->sum);
    g_free(hasher->path);
    g_free(hasher);
}

static bool finish(Hasher *hasher, GError **error)
{
    guchar bytes[DIGEST_LENGTH / 2];

    if (!check(EVP_DigestFinal_ex(hasher->sum, bytes, NULL), error))
        return false;
    for (size_t i = 0; i < sizeof bytes; i++)
        g_snprintf(hasher->digest + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

bool hasher_step(Hasher *hasher, GError **error)
{
    guchar block[BLOCK_SIZE];
    ssize_t size = read(hasher->fd, block, sizeof block);

    if (size < 0)
        return system_failure(error, "cannot read %s", hasher->path);
    hasher->done += size;
    return size == 0 ? finish(hasher, error)
                     : check(EVP_DigestUpdate(hasher->sum, block, (size_t)size), error);
}
