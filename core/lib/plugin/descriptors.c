/* Carries bytes to other processes in sealed files, and from them in pipes. */

#include "lib/plugin/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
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

bool rota_pipe_open(int *ours, int *theirs)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *ours = ends[0];
    *theirs = ends[1];
    return fcntl(*ours, F_SETFL, O_NONBLOCK) == 0;
}

size_t rota_pipe_read(int *fd, int stream, RotaMessageFunc send, gpointer data)
{
    char bytes[ROTA_LARGEST_OUTPUT];
    ssize_t size = *fd < 0 ? 0 : read(*fd, bytes, sizeof bytes);

    if (size == 0 || (size < 0 && errno != EAGAIN))
        descriptor_close(fd);
    if (size > 0 && send)
        send(data, &(RotaMessage){ ROTA_MESSAGE_OUTPUT, .stream = stream, .bytes = bytes,
                                   .size = (size_t)size });
    return (size_t)MAX(size, 0);
}

size_t rota_pipe_held(int fd)
{
    int held;

    return fd >= 0 && ioctl(fd, FIONREAD, &held) == 0 ? (size_t)held : 0;
}

/* The last read finds the pipe's end, if that is all that is left. */
void rota_pipe_drain(int *fd, int stream, RotaMessageFunc send, gpointer data)
{
    size_t held = rota_pipe_held(*fd);

    for (size_t size; (size = rota_pipe_read(fd, stream, send, data)) && held;)
        held -= MIN(held, size);
}
