/* Addresses the control socket. */

#include "control/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "control.sock"

G_DEFINE_QUARK(rota_no_daemon_error, no_daemon_error)

char *control_socket_path(const char *folder)
{
    return g_build_filename(folder, SOCKET_NAME, NULL);
}

static bool use_address(int fd, const struct sockaddr_un *address, bool binds)
{
    const struct sockaddr *plain = (const struct sockaddr *)address;

    return (binds ? bind(fd, plain, sizeof *address)
                  : TEMP_FAILURE_RETRY(connect(fd, plain, sizeof *address))) == 0;
}

/* An address holds only 107 bytes, so a longer path goes by way of a descriptor for its folder. */
static bool use_path(int fd, const char *folder, bool binds)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    g_autofree char *path = control_socket_path(folder);

    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) < sizeof address.sun_path)
        return use_address(fd, &address, binds);

    int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0)
        return false;
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME,
               folder_fd);

    bool worked = use_address(fd, &address, binds);
    int failure = errno;
    close(folder_fd);
    errno = failure;
    return worked;
}

bool control_socket_bind(int fd, const char *folder)
{
    return use_path(fd, folder, true);
}

bool control_socket_connect(int fd, const char *folder)
{
    return use_path(fd, folder, false);
}
