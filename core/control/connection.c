/* Reads a client's request and writes its answer, without ever waiting for the client. */

#include "control/connection.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/wire.h"
#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/sched/host.h"

struct ControlConnection {
    GSource source;
    const Daemon *daemon;
    GQueue *list;
    GList link;
    int fd;
    gpointer poll;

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
        return rota_invalid(error, "a request is a line of at most %d bytes", LONGEST_REQUEST);

    g_autoptr(json_t) request = json_parse_object(line, error);
    if (!request)
        return false;

    const char *operation = json_text_of(request, "operation");
    if (!operation)
        return rota_invalid(error, "the request names no operation");
    self->call =
        call_new(self->daemon, operation, json_object_of(request, "arguments"), move_on, self);
    return true;
}

/* False if the client has gone. */
static bool read_request(ControlConnection *self)
{
    char bytes[LONGEST_REQUEST];
    ssize_t size = read(self->fd, bytes, sizeof bytes - self->request->len);

    if (size <= 0)
        return size < 0 && errno == EAGAIN;
    g_string_append_len(self->request, bytes, size);
    if (self->request->len < LONGEST_REQUEST && !memchr(bytes, '\n', (size_t)size))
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

void connection_open(const Daemon *daemon, int fd, GQueue *list)
{
    static const GSourceFuncs funcs = { .dispatch = dispatch };
    ControlConnection *self =
        (ControlConnection *)g_source_new((GSourceFuncs *)&funcs, sizeof(ControlConnection));

    self->daemon = daemon;
    self->list = list;
    self->link.data = self;
    self->fd = fd;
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

bool connection_is_silent(const ControlConnection *self)
{
    return self->request != NULL;
}

void connection_refuse(int fd, const char *reason)
{
    g_autoptr(GError) error = g_error_new_literal(ROTA_ERROR, ROTA_ERROR_FAILED, reason);
    g_autoptr(GString) line = g_string_new(NULL);

    append_end(line, error);
    send(fd, line->str, line->len, MSG_NOSIGNAL);
    close(fd);
}
