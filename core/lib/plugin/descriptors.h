/* File descriptors that close themselves, and ones that hold given bytes. */

#pragma once

#include <glib.h>
#include <unistd.h>

/* For g_auto(): closed at the end of its scope, unless it is -1. */
typedef int Descriptor;

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

static inline void descriptor_close(int *fd)
{
    if (*fd >= 0)
        close(g_steal_fd(fd));
}

/* A sealed file in memory that holds a copy of the bytes, to be read from its start; or -1. The
 * caller owns it. `name` is only what /proc shows. */
int rota_descriptor_of_bytes(const char *name, const void *bytes, size_t size, GError **error);
