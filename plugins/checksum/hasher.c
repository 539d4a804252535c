/* Feeds a file to GChecksum. */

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

Hasher *hasher_open(int root, const char *path, GError **error)
{
    Hasher *hasher = g_new0(Hasher, 1);

    hasher->path = g_strdup(path);
    hasher->sum = g_checksum_new(G_CHECKSUM_SHA256);
    if (open_regular(hasher, root, error))
        return hasher;
    hasher_free(hasher);
    return NULL;
}

void hasher_free(Hasher *hasher)
{
    if (hasher->fd >= 0)
        close(hasher->fd);
    g_checksum_free(hasher->sum);
    g_free(hasher->path);
    g_free(hasher);
}

bool hasher_step(Hasher *hasher, GError **error)
{
    guchar block[BLOCK_SIZE];
    ssize_t size = read(hasher->fd, block, sizeof block);

    if (size < 0)
        return system_failure(error, "cannot read %s", hasher->path);
    if (size == 0)
        hasher->digest = g_checksum_get_string(hasher->sum);
    else
        g_checksum_update(hasher->sum, block, size);
    hasher->done += size;
    return true;
}
