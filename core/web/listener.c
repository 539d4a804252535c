/* Hands libmicrohttpd's connections and requests on to the rest of the server. */

#include "web/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/sched/host.h"

enum { MOST_HEADER_BYTES = 32 * 1024 };

struct Listener {
    struct MHD_Daemon *daemon;
    GSource *source;
    char *certificate, *key;
    bool is_retired;
};

/* What libmicrohttpd calls */

static void on_connection(void *data, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode code)
{
    Connections *all = data;

    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        client_free(*client);
        return;
    }
    *client = client_new(
        &all->clients,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
}

/* It is called for the headers, for each piece of the body, and then until there is an answer. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *upload, size_t *upload_size, void **context)
{
    Connections *all = data;
    WebRequest *request = *context;

    if (!request) {
        request = *context = http_new(all->site, &all->driver, connection, method, path);
        g_queue_push_tail(&all->requests, request);
        routes_admit(request);
    } else if (*upload_size > 0) {
        http_add_body(request, upload, *upload_size);
        *upload_size = 0;
    } else if (request->kind) {
        http_proceed(request);
    } else {
        routes_serve(request);
    }
    return request->is_broken ? MHD_NO : MHD_YES;
}

static void on_completed(void *data, struct MHD_Connection *connection G_GNUC_UNUSED,
                         void **context, enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    Connections *all = data;

    if (g_queue_remove(&all->requests, *context))
        http_free(g_steal_pointer(context));
}

/* A job's name may hold a slash, so a path is split before it is decoded. */
static size_t leave_escaped(void *data G_GNUC_UNUSED,
                            struct MHD_Connection *connection G_GNUC_UNUSED, char *text)
{
    return strlen(text);
}

/* Starting */

static void explain_failure(bool has_tls, GError **error)
{
    if (!has_tls)
        rota_error_set(error, ROTA_ERROR_FAILED, "web: cannot start: %s", g_strerror(errno));
    else if (MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        rota_error_set(error, ROTA_ERROR_INVALID,
                       "web: this libmicrohttpd was built without TLS; install one that has it, or "
                       "put a proxy in front");
    else
        rota_error_set(error, ROTA_ERROR_INVALID,
                       "web: cannot set up TLS; tls-certificate and tls-key must be PEM files that "
                       "belong together, with no password on the key");
}

/* It takes `fd`, which is -1 for a trial. With no MHD_USE_ERROR_LOG, nothing that a client sends
 * can reach the log. */
static struct MHD_Daemon *start(Connections *all, int fd, const char *certificate, const char *key,
                                GError **error)
{
    struct MHD_OptionItem options[] = {
        { MHD_OPTION_LISTEN_SOCKET, fd, NULL },
        { key ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, (void *)certificate },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)key },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
        { MHD_OPTION_END, 0, NULL },
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (key ? MHD_USE_TLS : 0) |
                     (fd < 0 ? MHD_USE_NO_LISTEN_SOCKET : 0);

    /* clang-format off */
    struct MHD_Daemon *daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, all,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, all,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, all,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MOST_HEADER_BYTES,
        MHD_OPTION_ARRAY, &options[fd < 0],
        MHD_OPTION_END);
    /* clang-format on */
    if (!daemon)
        explain_failure(key != NULL, error);
    return daemon;
}

bool listener_check_tls(const char *certificate, const char *key, GError **error)
{
    struct MHD_Daemon *daemon = start(NULL, -1, certificate, key, error);

    if (!daemon)
        return false;
    MHD_stop_daemon(daemon);
    return true;
}

static gboolean on_ready(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Connections *all = data;

    all->drive(&all->driver, all->data);
    return G_SOURCE_CONTINUE;
}

Listener *listener_new(Connections *connections, int fd, const char *certificate, const char *key,
                       GError **error)
{
    Listener *self = g_new(Listener, 1);
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

    *self = (Listener){ .certificate = g_strdup(certificate), .key = g_strdup(key) };
    if (copy < 0)
        explain_failure(false, error);
    else
        self->daemon = start(connections, copy, self->certificate, self->key, error);
    if (!self->daemon) {
        listener_free(self);
        return NULL;
    }
    self->source = g_unix_fd_source_new(
        MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, G_IO_IN);
    g_source_set_callback(self->source, G_SOURCE_FUNC(on_ready), connections, NULL);
    g_source_attach(self->source, rota_scheduler_context(connections->site->scheduler));
    return self;
}

void listener_free(Listener *self)
{
    if (self->source)
        g_source_destroy(self->source);
    g_clear_pointer(&self->source, g_source_unref);
    g_clear_pointer(&self->daemon, MHD_stop_daemon);
    g_free(self->certificate);
    g_free(self->key);
    g_free(self);
}

RotaDuration listener_run(Listener *self)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;

    MHD_run(self->daemon);
    if (MHD_get_timeout(self->daemon, &milliseconds) != MHD_YES)
        return ROTA_NEVER;
    return (RotaDuration)milliseconds * ROTA_MILLISECOND;
}

void listener_retire(Listener *self)
{
    close(MHD_quiesce_daemon(self->daemon));
    self->is_retired = true;
}

bool listener_is_spent(const Listener *self)
{
    return self->is_retired &&
           MHD_get_daemon_info(self->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)
                   ->num_connections == 0;
}

bool listener_has_certificate(const Listener *self, const char *certificate, const char *key)
{
    return g_strcmp0(self->certificate, certificate) == 0 && g_strcmp0(self->key, key) == 0;
}
