/* Runs libmicrohttpd from the server's own main loop, so that timers and posts reach its thread. */

#include "web/server.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <glib-unix.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/thread.h"
#include "lib/sched/host.h"
#include "web/routes.h"

enum {
    MOST_HEADER_BYTES = 32 * 1024,
    NICENESS = 10, /* where cores are short, jobs come before clients */
    LAST_ROUNDS = 1000,
};

struct Server {
    const Site *site;
    char *url;
    bool is_on_loopback;
    char *certificate, *key; /* as PEM; NULL without TLS */
    GThread *thread;

    /* These are the thread's once it runs. */
    struct MHD_Daemon *daemon;
    HttpClients clients;
    GQueue requests;
    RotaTimer timer;
    bool is_stopping;
};

/* What libmicrohttpd calls */

static void on_connection(void *data, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode code)
{
    Server *server = data;

    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        client_free(*client);
        return;
    }
    *client = client_new(
        &server->clients,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
}

/* It is called for the headers, for each piece of the body, and then until there is an answer. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *upload, size_t *upload_size, void **context)
{
    Server *server = data;
    WebRequest *request = *context;

    if (!request) {
        request = *context = http_new(server->site, &server->timer, connection, method, path);
        g_queue_push_tail(&server->requests, request);
        routes_admit(request);
    } else if (*upload_size > 0) {
        http_add_body(request, upload, *upload_size);
        *upload_size = 0;
    } else if (request->is_deferred) {
        http_proceed(request);
    } else {
        routes_serve(request);
    }
    return request->is_broken ? MHD_NO : MHD_YES;
}

static void on_completed(void *data, struct MHD_Connection *connection G_GNUC_UNUSED,
                         void **context, enum MHD_RequestTerminationCode code G_GNUC_UNUSED)
{
    Server *server = data;

    if (g_queue_remove(&server->requests, *context))
        http_free(g_steal_pointer(context));
}

/* A job's name may hold a slash, so a path is split before it is decoded. */
static size_t leave_escaped(void *data G_GNUC_UNUSED,
                            struct MHD_Connection *connection G_GNUC_UNUSED, char *text)
{
    return strlen(text);
}

/* The thread */

static void drive(Server *server)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;

    rota_scheduler_update_now(server->site->scheduler);
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES)
        rota_timer_start(&server->timer, (RotaDuration)milliseconds * ROTA_MILLISECOND, 0);
    else
        rota_timer_stop(&server->timer);
}

static gboolean on_ready(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                         gpointer server)
{
    drive(server);
    return G_SOURCE_CONTINUE;
}

static void on_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer server)
{
    drive(server);
}

static void on_stop(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer server)
{
    ((Server *)server)->is_stopping = true;
}

/* Sends what can be sent without waiting for a client. */
static void flush(Server *server)
{
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;

    for (int round = 0; round < LAST_ROUNDS && milliseconds == 0; round++) {
        MHD_run(server->daemon);
        if (MHD_get_timeout(server->daemon, &milliseconds) != MHD_YES)
            return;
    }
}

static gpointer serve(gpointer data)
{
    Server *server = data;
    GMainContext *context = rota_scheduler_context(server->site->scheduler);
    int fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    g_autoptr(GSource) source = g_unix_fd_source_new(fd, G_IO_IN);

    /* On Linux each thread has a niceness of its own. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    g_source_set_callback(source, G_SOURCE_FUNC(on_ready), server, NULL);
    g_source_attach(source, context);
    drive(server);
    while (!server->is_stopping)
        g_main_context_iteration(context, TRUE);

    g_source_destroy(source);
    flush(server);
    for (GList *link = server->requests.head; link; link = link->next)
        http_break_off(link->data);
    MHD_stop_daemon(server->daemon);
    rota_timer_stop(&server->timer);
    return NULL;
}

/* Setting up */

static bool read_pem(const char *key, const char *path, char **pem, GError **error)
{
    if (!path || g_file_get_contents(path, pem, NULL, error))
        return true;
    g_prefix_error(error, "web.%s: ", key);
    return false;
}

/* A certificate is for a name that the file lists. Without one, such a name may be a proxy's, with
 * another port. The caller frees the result. */
static char *name_to_link(const WebSpec *spec, GInetAddress *address)
{
    if (spec->tls_key && spec->hosts && spec->hosts[0])
        return g_strdup(spec->hosts[0]);
    return g_inet_address_get_is_any(address) ? g_strdup(g_get_host_name())
                                              : g_inet_address_to_string(address);
}

/* The caller frees the result. */
static char *format_url(const WebSpec *spec, GInetSocketAddress *bound)
{
    g_autofree char *host = name_to_link(spec, g_inet_socket_address_get_address(bound));

    return g_uri_join(G_URI_FLAGS_NONE, spec->tls_key ? "https" : "http", NULL, host,
                      g_inet_socket_address_get_port(bound), "/", NULL, NULL);
}

static GSocket *listen_on(const WebAddress *wanted, GError **error)
{
    g_autoptr(GSocketAddress) address =
        g_inet_socket_address_new_from_string(wanted->host, wanted->port);
    g_autoptr(GSocket) socket = g_socket_new(g_socket_address_get_family(address),
                                             G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, error);

    if (!socket)
        return NULL;
    g_socket_set_listen_backlog(socket, SOMAXCONN);
    if (!g_socket_bind(socket, address, TRUE, error) || !g_socket_listen(socket, error))
        return NULL;
    return g_steal_pointer(&socket);
}

/* With no MHD_USE_ERROR_LOG, nothing that a client sends can reach the log. */
static bool start_daemon(Server *server, GSocket *socket, GError **error)
{
    struct MHD_OptionItem tls[] = {
        { MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, server->key },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
        { MHD_OPTION_END, 0, NULL },
    };

    /* clang-format off */
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (server->key ? MHD_USE_TLS : 0), 0,
        NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, fcntl(g_socket_get_fd(socket), F_DUPFD_CLOEXEC, 0),
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MOST_HEADER_BYTES,
        MHD_OPTION_ARRAY, server->key ? tls : &tls[G_N_ELEMENTS(tls) - 1],
        MHD_OPTION_END);
    /* clang-format on */
    if (server->daemon)
        return true;
    if (server->key && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return rota_invalid(error, "web: this libmicrohttpd was built without TLS; install one "
                                   "that has it, or put a proxy in front");
    if (server->key)
        return rota_invalid(error, "web: cannot set up TLS; tls-certificate and tls-key must be "
                                   "PEM files that belong together, with no password on the key");
    return rota_throw(error, ROTA_ERROR_FAILED, "web: cannot start: %s", g_strerror(errno));
}

static bool open_port(Server *server, const WebSpec *spec, GError **error)
{
    g_autoptr(GSocket) socket = listen_on(&spec->listen, error);
    g_autoptr(GSocketAddress) bound = socket ? g_socket_get_local_address(socket, error) : NULL;

    if (!bound) {
        g_prefix_error(error, "the dashboard needs another address or port: ");
        return false;
    }
    server->url = format_url(spec, G_INET_SOCKET_ADDRESS(bound));
    server->is_on_loopback = g_inet_address_get_is_loopback(
        g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(bound)));
    return start_daemon(server, socket, error);
}

Server *server_new(const Site *site, const WebSpec *spec, GError **error)
{
    Server *server = g_new(Server, 1);

    *server = (Server){ .site = site, .clients.scheduler = site->scheduler };
    rota_timer_init(&server->timer, site->scheduler, on_timer, server);
    if (!read_pem("tls-certificate", spec->tls_certificate, &server->certificate, error) ||
        !read_pem("tls-key", spec->tls_key, &server->key, error) ||
        !open_port(server, spec, error)) {
        server_free(server);
        return NULL;
    }
    server->thread = rota_thread_start("rota-web", serve, server, error);
    if (!server->thread) {
        MHD_stop_daemon(server->daemon);
        g_clear_pointer(&server, server_free);
    }
    return server;
}

void server_free(Server *server)
{
    if (server->thread) {
        rota_scheduler_post(server->site->scheduler, on_stop, server);
        g_thread_join(server->thread);
    }
    g_free(server->url);
    g_free(server->certificate);
    g_free(server->key);
    g_free(server);
}

const char *server_url(const Server *server)
{
    return server->url;
}

bool server_is_on_loopback(const Server *server)
{
    return server->is_on_loopback;
}
