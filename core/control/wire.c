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

static bool use_address(int fd, const struct sockaddr_un *address, SocketUse use)
{
    const struct sockaddr *plain = (const struct sockaddr *)address;

    return (use == SOCKET_BIND ? bind(fd, plain, sizeof *address)
                               : TEMP_FAILURE_RETRY(connect(fd, plain, sizeof *address))) == 0;
}

/* An address holds only 107 bytes, so a longer path goes by way of a descriptor for its folder. */
bool control_socket_use(int fd, const char *folder, SocketUse use)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    g_autofree char *path = control_socket_path(folder);

    if (g_strlcpy(address.sun_path, path, sizeof address.sun_path) < sizeof address.sun_path)
        return use_address(fd, &address, use);

    int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder_fd < 0)
        return false;
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME,
               folder_fd);

    bool worked = use_address(fd, &address, use);
    int failure = errno;
    close(folder_fd);
    errno = failure;
    return worked;
}
