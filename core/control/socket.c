/* Listens on the control socket, and decides who is let in. */

#include "control/socket.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "control/connection.h"
#include "control/wire.h"
#include "lib/base/error.h"
#include "lib/sched/host.h"

/* Each takes one of the descriptors that are set aside from runs. */
enum { MOST_CLIENTS = 100 };

/* How long to leave new clients waiting when the process is out of descriptors. */
#define REST_TIME (100 * ROTA_MILLISECOND)

struct ControlSocket {
    const Daemon *daemon;
    char *path;
    int fd;          /* negative until it listens */
    ino_t file;      /* the one that was made at `path` */
    GSource *source; /* NULL while it rests */
    RotaTimer rest;
    GQueue connections; /* oldest first */
};

static bool is_trusted(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

/* Silent clients must not lock the others out, so the oldest of them gives up its place. */
static bool make_room(ControlSocket *self)
{
    if (self->connections.length < MOST_CLIENTS)
        return true;
    for (GList *link = self->connections.head; link; link = link->next) {
        if (connection_is_silent(link->data)) {
            connection_close(link->data);
            return true;
        }
    }
    return false;
}

static void stop_accepting(ControlSocket *self)
{
    if (self->source)
        g_source_destroy(self->source);
    g_clear_pointer(&self->source, g_source_unref);
}

static void stop_listening(ControlSocket *self)
{
    stop_accepting(self);
    rota_timer_stop(&self->rest);
    if (self->fd >= 0)
        close(self->fd);
}

static gboolean on_client(int listener, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    ControlSocket *self = data;
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

    if (fd < 0) {
        stop_accepting(self);
        rota_timer_start(&self->rest, REST_TIME, 0);
    } else if (!is_trusted(fd)) {
        connection_refuse(fd, "only the daemon's user and root may control it");
    } else if (!make_room(self)) {
        connection_refuse(fd, "the daemon has too many clients; end a `rota logs --follow` or a "
                              "`rota trigger --wait`, and try again");
    } else {
        connection_open(self->daemon, fd, &self->connections);
    }
    return G_SOURCE_CONTINUE;
}

static void start_accepting(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    ControlSocket *self = data;

    self->source = g_unix_fd_source_new(self->fd, G_IO_IN);
    g_source_set_callback(self->source, G_SOURCE_FUNC(on_client), self, NULL);
    g_source_attach(self->source, rota_scheduler_context(self->daemon->scheduler));
}

/* The folder is locked, so a socket that is there already belongs to a daemon that has died. */
static int listen_at(const char *folder, const char *path, GError **error)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    /* The file is made with the socket's mode, so there is no moment in which it is open to all. */
    unlink(path);
    if (fd >= 0 && fchmod(fd, 0600) == 0 && control_socket_use(fd, folder, SOCKET_BIND) &&
        listen(fd, SOMAXCONN) == 0)
        return fd;

    rota_error_set(error, ROTA_ERROR_FAILED, "cannot listen on %s: %s", path, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

static ino_t file_at(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 ? status.st_ino : 0;
}

ControlSocket *control_socket_new(const Daemon *daemon)
{
    ControlSocket *self = g_new(ControlSocket, 1);

    *self = (ControlSocket){ daemon, control_socket_path(daemon->folder), .fd = -1 };
    rota_timer_init(&self->rest, daemon->scheduler, start_accepting, self);
    return self;
}

bool control_socket_listen(ControlSocket *self, GError **error)
{
    if (self->fd >= 0 && file_at(self->path) == self->file)
        return true;

    int fd = listen_at(self->daemon->folder, self->path, error);
    if (fd < 0)
        return false;
    stop_listening(self);
    self->fd = fd;
    self->file = file_at(self->path);
    start_accepting(NULL, self);
    return true;
}

void control_socket_close(ControlSocket *self)
{
    /* Another daemon may have the folder by now. */
    if (self->fd >= 0 && file_at(self->path) == self->file)
        unlink(self->path);
    stop_listening(self);
    while (self->connections.head)
        connection_close(self->connections.head->data);
    g_free(self->path);
    g_free(self);
}
