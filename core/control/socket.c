/* Serves the control socket: lets clients in, and answers them without ever waiting for one. */

#include "control/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <pwd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/sched/host.h"
#include "lib/sched/work.h"

/* The address */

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

/* One client, from its request to the end of the answer. */
struct ControlConnection {
    GSource source;
    const Daemon *daemon;
    GQueue *list;
    GList link;
    int fd;
    gpointer poll;
    char *user;

    GString *request; /* NULL once it is whole */
    Call *call;       /* NULL before that, and once the answer's last line is in `unsent` */
    GString *unsent;
};

static void append_line(GString *lines, LinePrefix prefix, const char *text)
{
    g_string_append_c(lines, (char)prefix);
    g_string_append(lines, text);
    g_string_append_c(lines, '\n');
}

static void append_end(GString *lines, const GError *error)
{
    g_autofree char *text = error ? call_error_json(error) : NULL;

    append_line(lines, error ? PREFIX_ERROR : PREFIX_END, text ? text : "");
}

static void take_answer(ControlConnection *self)
{
    for (char *object; (object = call_take(self->call)); g_free(object))
        append_line(self->unsent, PREFIX_OBJECT, object);
    if (call_is_over(self->call)) {
        append_end(self->unsent, call_error(self->call));
        g_clear_pointer(&self->call, call_free);
    }
}

/* More is taken only once all is sent, which holds the answer back. False if the client is gone. */
static bool send_answer(ControlConnection *self)
{
    for (;;) {
        if (self->unsent->len == 0 && self->call)
            take_answer(self);
        if (self->unsent->len == 0)
            return true;

        ssize_t sent = send(self->fd, self->unsent->str, self->unsent->len, MSG_NOSIGNAL);
        if (sent < 0)
            return errno == EAGAIN;
        g_string_erase(self->unsent, 0, sent);
    }
}

static void hang_up(ControlConnection *self)
{
    g_queue_unlink(self->list, &self->link);
    g_clear_pointer(&self->call, call_free);
    if (self->request)
        g_string_free(self->request, TRUE);
    g_string_free(self->unsent, TRUE);
    g_free(self->user);
    g_source_destroy(&self->source);
    close(self->fd);
    g_source_unref(&self->source);
}

static void move_on(gpointer data)
{
    ControlConnection *self = data;

    if (!send_answer(self) || !(self->request || self->call || self->unsent->len)) {
        hang_up(self);
        return;
    }
    g_source_modify_unix_fd(&self->source, self->poll,
                            (self->request ? G_IO_IN : 0) | (self->unsent->len ? G_IO_OUT : 0));
}

static bool begin_call(ControlConnection *self, const char *line, GError **error)
{
    if (!strchr(line, '\n'))
        return rota_invalid(
            error, "a request is a line of at most %d bytes, and a run may have 64 KiB of params",
            MOST_REQUEST_BYTES);

    g_autoptr(json_t) request = json_parse_object(line, error);
    if (!request)
        return false;

    const char *operation = json_text_of(request, "operation");
    if (!operation)
        return rota_invalid(error, "the request names no operation");
    self->call = call_new(self->daemon, operation, json_object_of(request, "arguments"), self->user,
                          move_on, self);
    return true;
}

/* False if the client has gone. */
static bool read_request(ControlConnection *self)
{
    char bytes[8192];
    ssize_t size =
        read(self->fd, bytes, MIN(sizeof bytes, MOST_REQUEST_BYTES - self->request->len));

    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    g_string_append_len(self->request, bytes, size);
    if (self->request->len < MOST_REQUEST_BYTES && !memchr(bytes, '\n', (size_t)size))
        return true;

    g_autofree char *line = g_string_free(g_steal_pointer(&self->request), FALSE);
    g_autoptr(GError) error = NULL;
    if (!begin_call(self, line, &error))
        append_end(self->unsent, error);
    return true;
}

static gboolean dispatch(GSource *source, GSourceFunc callback G_GNUC_UNUSED,
                         gpointer data G_GNUC_UNUSED)
{
    ControlConnection *self = (ControlConnection *)source;
    GIOCondition condition = g_source_query_unix_fd(source, self->poll);

    if (condition & (G_IO_HUP | G_IO_ERR) || (self->request && !read_request(self)))
        hang_up(self);
    else
        move_on(self);
    return G_SOURCE_CONTINUE;
}

void connection_open(const Daemon *daemon, int fd, const char *user, GQueue *list)
{
    static const GSourceFuncs funcs = { .dispatch = dispatch };
    ControlConnection *self =
        (ControlConnection *)g_source_new((GSourceFuncs *)&funcs, sizeof(ControlConnection));

    self->daemon = daemon;
    self->list = list;
    self->link.data = self;
    self->fd = fd;
    self->user = g_strdup(user);
    self->poll = g_source_add_unix_fd(&self->source, fd, G_IO_IN);
    self->request = g_string_new(NULL);
    self->unsent = g_string_new(NULL);
    g_queue_push_tail_link(list, &self->link);
    g_source_attach(&self->source, rota_scheduler_context(daemon->scheduler));

    append_line(self->unsent, PREFIX_GREETING, "rota " PACKAGE_VERSION);
    move_on(self);
}

void connection_close(ControlConnection *self)
{
    if (self->call)
        call_hurry(self->call);
    send_answer(self);
    hang_up(self);
}

/* Tells a new client why it is not served, and closes `fd`. */
static void connection_refuse(int fd, const char *reason)
{
    g_autoptr(GError) error = g_error_new_literal(ROTA_ERROR, ROTA_ERROR_FAILED, reason);
    g_autoptr(GString) line = g_string_new(NULL);

    append_end(line, error);
    send(fd, line->str, line->len, MSG_NOSIGNAL);
    close(fd);
}

/* Listening */

/* Each takes one of the descriptors that are set aside from runs. */
enum { MOST_CLIENTS = 100 };

/* How long to leave new clients waiting when the process is out of descriptors. */
#define REST_TIME (100 * ROTA_MILLISECOND)

/* How long the first client waits for a name service to tell the name of the daemon's user. */
#define NAME_TIMEOUT ROTA_SECOND

struct ControlSocket {
    const Daemon *daemon;
    char *path;
    int fd;          /* negative until it listens */
    ino_t file;      /* the one that was made at `path` */
    GSource *source; /* NULL while it rests */
    RotaTimer rest;
    GQueue connections; /* oldest first */

    char *user;            /* the daemon's: a number until its name is known */
    RotaWorkQueue *lookup; /* of that name; NULL until a client comes */
};

/* NULL unless it is root or the daemon's user. */
static const char *find_trusted_user(const ControlSocket *self, int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return NULL;
    return peer.uid == 0 ? "root" : peer.uid == geteuid() ? self->user : NULL;
}

/* Silent clients must not lock the others out, so the oldest of them gives up its place. */
static bool make_room(ControlSocket *self)
{
    if (self->connections.length < MOST_CLIENTS)
        return true;
    for (GList *link = self->connections.head; link; link = link->next) {
        if (((ControlConnection *)link->data)->request) {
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

typedef struct {
    ControlSocket *socket;
    struct passwd entry, *found;
    char texts[16 << 10];
} UserLookup;

static void look_up_user(gpointer data)
{
    UserLookup *lookup = data;

    getpwuid_r(geteuid(), &lookup->entry, lookup->texts, sizeof lookup->texts, &lookup->found);
}

static void on_user(gpointer data, const GError *error G_GNUC_UNUSED)
{
    UserLookup *lookup = data;
    ControlSocket *self = lookup->socket;

    if (lookup->found) {
        g_free(self->user);
        self->user = g_strdup(lookup->found->pw_name);
    }
    if (!self->source)
        rota_timer_start(&self->rest, 0, 0);
}

static void rest_until_user_is_known(ControlSocket *self)
{
    static const RotaWorkKind kind = { look_up_user, on_user, g_free };
    UserLookup *lookup = g_new0(UserLookup, 1);

    lookup->socket = self;
    self->lookup = rota_work_queue_new(self->daemon->scheduler, "rota-user");
    rota_work_submit(self->lookup, &kind, lookup);
    stop_accepting(self);
    rota_timer_start(&self->rest, NAME_TIMEOUT, 0);
}

static void accept_client(ControlSocket *self)
{
    int fd = accept4(self->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    const char *user = fd < 0 ? NULL : find_trusted_user(self, fd);

    if (fd < 0) {
        stop_accepting(self);
        rota_timer_start(&self->rest, REST_TIME, 0);
    } else if (!user) {
        connection_refuse(fd, "only the daemon's user and root may control it");
    } else if (!make_room(self)) {
        connection_refuse(fd, "the daemon has too many clients; end a `rota logs --follow` or a "
                              "`rota trigger --wait`, and try again");
    } else {
        connection_open(self->daemon, fd, user, &self->connections);
    }
}

static gboolean on_client(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    ControlSocket *self = data;

    if (self->lookup || geteuid() == 0)
        accept_client(self);
    else
        rest_until_user_is_known(self);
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
    self->user = g_strdup_printf("%u", geteuid());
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
    if (self->lookup)
        rota_work_queue_free(self->lookup, ROTA_WORK_ABANDON);
    g_free(self->user);
    g_free(self->path);
    g_free(self);
}
