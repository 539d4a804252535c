/* Puts bytes behind a descriptor, for another process or for dlopen to read. */

#include "lib/plugin/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "lib/base/error.h"

static bool fill(int fd, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(fd, bytes + done, size - done, (off_t)done);

        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0;
}

int rota_descriptor_of_bytes(const char *name, const void *bytes, size_t size, GError **error)
{
    g_autofree char *short_name = g_strndup(name, 200);
    g_auto(Descriptor) fd = memfd_create(short_name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

    if (fd >= 0 && fill(fd, bytes, size))
        return g_steal_fd(&fd);
    rota_error_set(error, ROTA_ERROR_FAILED, "cannot hold %s in memory: %s", name,
                   g_strerror(errno));
    return -1;
}
