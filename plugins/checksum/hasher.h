/* Takes one file's SHA-256, a block at a time. */

#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char *path;
    int fd;
    GChecksum *sum;
    int64_t done;       /* bytes */
    const char *digest; /* in hexadecimal; NULL until the whole file has been read */
} Hasher;

/* `path` is relative to the folder `root`, and names a regular file. The caller owns the result. */
Hasher *hasher_open(int root, const char *path, GError **error);
void hasher_free(Hasher *hasher);

bool hasher_step(Hasher *hasher, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hasher, hasher_free)
