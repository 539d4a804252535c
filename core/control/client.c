/* The caller's end of an operation, over the socket or with no daemon at all. */

#include "control/socket.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "store/folder.h"

/* How often to knock while the supervisor is between two daemons. */
#define RETRY_PAUSE (10 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    char *path;
    RotaDuration timeout;
    FILE *stream;
    char *line; /* the last that was read, without its newline */
    size_t capacity;
} SocketClient;

static void client_clear(SocketClient *client)
{
    if (client->stream)
        fclose(client->stream);
    free(client->line);
    g_free(client->path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SocketClient, client_clear)

/* 0 is for ever. The limit on sending also holds for connecting. */
static void set_timeout(int fd, RotaDuration timeout)
{
    struct timeval limit = { (time_t)(timeout / ROTA_SECOND),
                             (suseconds_t)(timeout % ROTA_SECOND / 1000) };

    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

/* Puts errno into words, and is false. */
static bool fail(const SocketClient *client, GError **error)
{
    if (errno == ENOENT || errno == ECONNREFUSED) {
        g_set_error(error, NO_DAEMON_ERROR, 0, "no daemon is listening on %s", client->path);
        return false;
    }
    if (errno == EAGAIN)
        return rota_throw(error, ROTA_ERROR_FAILED,
                          "the daemon on %s did not answer within %s, so nothing was done; it may "
                          "be frozen, or stuck in a job's step",
                          client->path, rota_duration_format(client->timeout).text);
    if (errno == EPIPE || errno == ECONNRESET) {
        g_set_error_literal(error, HANG_UP_ERROR, ROTA_ERROR_FAILED, "the daemon has stopped");
        return false;
    }
    return rota_throw(error, ROTA_ERROR_FAILED, "cannot use %s: %s%s", client->path,
                      g_strerror(errno),
                      errno == EACCES ? "; only the daemon's user and root may" : "");
}

static bool connect_to(SocketClient *client, const char *folder, GError **error)
{
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0 || !(client->stream = fdopen(fd, "r")))
        return fail(client, error);
    set_timeout(fd, client->timeout);
    return control_socket_use(fd, folder, SOCKET_CONNECT) || fail(client, error);
}

/* A socket that has a time limit fails with EINTR when its process is suspended and continued. */
static ssize_t get_line(SocketClient *client)
{
    clearerr(client->stream);
    errno = 0;
    return getline(&client->line, &client->capacity, client->stream);
}

/* A line that tells of an error is a failure. */
static bool read_line(SocketClient *client, GError **error)
{
    ssize_t size = TEMP_FAILURE_RETRY(get_line(client));

    if (size <= 0 || client->line[size - 1] != '\n') {
        errno = ferror(client->stream) ? errno : EPIPE;
        return fail(client, error);
    }
    client->line[size - 1] = '\0';
    if (client->line[0] != PREFIX_ERROR)
        return true;

    g_autoptr(json_t) object = json_parse_object(client->line + 1, error);
    if (object)
        g_propagate_error(error, call_error_from_json(object));
    return false;
}

static bool send_request(SocketClient *client, const ClientCall *request, GError **error)
{
    Json *json = json_begin();

    json_put_text(json, "operation", request->operation);
    json_put_raw(json, "arguments", request->arguments);

    g_autofree char *object = json_finish(json);
    g_autofree char *line = g_strconcat(object, "\n", NULL);
    int fd = fileno(client->stream);

    set_timeout(fd, 0);
    return send(fd, line, MIN(strlen(line), MOST_REQUEST_BYTES), MSG_NOSIGNAL) >= 0 ||
           fail(client, error);
}

/* Nothing is sent before the greeting, so up to there it is safe to try again. */
static bool await_greeting(SocketClient *client, const char *folder, GError **error)
{
    RotaUptime deadline = rota_clock_uptime() + client->timeout;
    g_autoptr(GError) cause = NULL;

    while (!connect_to(client, folder, &cause) || !read_line(client, &cause)) {
        if (cause->domain == ROTA_ERROR || !folder_is_supervised(folder)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        if (rota_clock_uptime() >= deadline)
            return rota_throw(
                error, ROTA_ERROR_FAILED,
                "rota is running on %s, but has had no daemon for %s; its log says why", folder,
                rota_duration_format(client->timeout).text);
        g_clear_error(&cause);
        g_clear_pointer(&client->stream, fclose);
        g_usleep(RETRY_PAUSE);
    }
    return true;
}

bool client_ask(const ClientCall *request, RotaDuration timeout, GError **error)
{
    g_auto(SocketClient)
        client = { .path = control_socket_path(request->folder), .timeout = timeout };

    if (!await_greeting(&client, request->folder, error) || !send_request(&client, request, error))
        return false;
    while (read_line(&client, error)) {
        if (client.line[0] != PREFIX_OBJECT || !request->func(client.line + 1, request->data))
            return true;
    }
    return false;
}

static void ignore_ready(gpointer data G_GNUC_UNUSED)
{
}

bool client_ask_folder(const ClientCall *request, GError **error)
{
    g_autoptr(RotaScheduler) scheduler = rota_virtual_new(0);
    g_autoptr(GHashTable) abandoned = abandoned_calls_new();
    Daemon absent = { .scheduler = scheduler, .folder = request->folder, .abandoned = abandoned };
    g_autoptr(json_t) arguments = json_parse_object(request->arguments, NULL);
    g_autoptr(Call) call =
        call_new(&absent, request->operation, arguments, NULL, ignore_ready, NULL);

    while (!call_is_over(call)) {
        call_hurry(call);

        g_autofree char *object = call_take(call);
        if (object && !request->func(object, request->data))
            return true;
    }
    if (call_error(call))
        g_propagate_error(error, g_error_copy(call_error(call)));
    return !call_error(call);
}
