/* Runs libmicrohttpd from the server's own main loop, so that timers and posts reach its thread. */

#include "web/web.h"

#include <errno.h>
#include <fcntl.h>
#include <gio/gio.h>
#include <glib-unix.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/base/log.h"
#include "lib/base/module.h"
#include "lib/base/thread.h"
#include "lib/sched/host.h"
#include "web/request.h"
#include "web/token.h"

enum {
    MOST_HEADER_BYTES = 32 * 1024,
    NICENESS = 10, /* where cores are short, jobs come before clients */
    LAST_ROUNDS = 1000,
};

struct Web {
    Site site;
    Token *token;
    char *url, *link;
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
    Web *web = data;

    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        client_free(*client);
        return;
    }
    *client = client_new(
        &web->clients,
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
}

/* It is called for the headers, for each piece of the body, and then until there is an answer. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version G_GNUC_UNUSED,
                                  const char *upload, size_t *upload_size, void **context)
{
    Web *web = data;
    WebRequest *request = *context;

    if (!request) {
        request = *context = http_new(&web->site, &web->timer, connection, method, path);
        g_queue_push_tail(&web->requests, request);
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
    Web *web = data;

    if (g_queue_remove(&web->requests, *context))
        http_free(g_steal_pointer(context));
}

/* A job's name may hold a slash, so a path is split before it is decoded. */
static size_t leave_escaped(void *data G_GNUC_UNUSED,
                            struct MHD_Connection *connection G_GNUC_UNUSED, char *text)
{
    return strlen(text);
}

/* The thread */

static void drive(Web *web)
{
    MHD_UNSIGNED_LONG_LONG milliseconds;

    rota_scheduler_update_now(web->site.scheduler);
    MHD_run(web->daemon);
    if (MHD_get_timeout(web->daemon, &milliseconds) == MHD_YES)
        rota_timer_start(&web->timer, (RotaDuration)milliseconds * ROTA_MILLISECOND, 0);
    else
        rota_timer_stop(&web->timer);
}

static gboolean on_ready(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED, gpointer web)
{
    drive(web);
    return G_SOURCE_CONTINUE;
}

static void on_timer(RotaTimer *timer G_GNUC_UNUSED, gpointer web)
{
    drive(web);
}

static void on_stop(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer web)
{
    ((Web *)web)->is_stopping = true;
}

/* Sends what can be sent without waiting for a client. */
static void flush(Web *web)
{
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;

    for (int round = 0; round < LAST_ROUNDS && milliseconds == 0; round++) {
        MHD_run(web->daemon);
        if (MHD_get_timeout(web->daemon, &milliseconds) != MHD_YES)
            return;
    }
}

static gpointer serve(gpointer data)
{
    Web *web = data;
    GMainContext *context = rota_scheduler_context(web->site.scheduler);
    int fd = MHD_get_daemon_info(web->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    g_autoptr(GSource) source = g_unix_fd_source_new(fd, G_IO_IN);

    /* On Linux each thread has a niceness of its own. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    g_source_set_callback(source, G_SOURCE_FUNC(on_ready), web, NULL);
    g_source_attach(source, context);
    drive(web);
    while (!web->is_stopping)
        g_main_context_iteration(context, TRUE);

    g_source_destroy(source);
    flush(web);
    for (GList *link = web->requests.head; link; link = link->next)
        http_break_off(link->data);
    g_clear_pointer(&web->daemon, MHD_stop_daemon);
    rota_timer_stop(&web->timer);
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
static bool start_daemon(Web *web, GSocket *socket, GError **error)
{
    struct MHD_OptionItem tls[] = {
        { MHD_OPTION_HTTPS_MEM_CERT, 0, web->certificate },
        { MHD_OPTION_HTTPS_MEM_KEY, 0, web->key },
        { MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1" },
        { MHD_OPTION_END, 0, NULL },
    };

    /* clang-format off */
    web->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (web->key ? MHD_USE_TLS : 0), 0,
        NULL, NULL, on_request, web,
        MHD_OPTION_LISTEN_SOCKET, fcntl(g_socket_get_fd(socket), F_DUPFD_CLOEXEC, 0),
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, web,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, web,
        MHD_OPTION_UNESCAPE_CALLBACK, leave_escaped, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MOST_HEADER_BYTES,
        MHD_OPTION_ARRAY, web->key ? tls : &tls[G_N_ELEMENTS(tls) - 1],
        MHD_OPTION_END);
    /* clang-format on */
    if (web->daemon)
        return true;
    if (web->key && MHD_is_feature_supported(MHD_FEATURE_TLS) != MHD_YES)
        return rota_invalid(error, "web: this libmicrohttpd was built without TLS; install one "
                                   "that has it, or put a proxy in front");
    if (web->key)
        return rota_invalid(error, "web: cannot set up TLS; tls-certificate and tls-key must be "
                                   "PEM files that belong together, with no password on the key");
    return rota_throw(error, ROTA_ERROR_FAILED, "web: cannot start: %s", g_strerror(errno));
}

static bool open_port(Web *web, const WebSpec *spec, GError **error)
{
    g_autoptr(GSocket) socket = listen_on(&spec->listen, error);
    g_autoptr(GSocketAddress) bound = socket ? g_socket_get_local_address(socket, error) : NULL;

    if (!bound) {
        g_prefix_error(error, "the dashboard needs another address or port: ");
        return false;
    }
    web->url = format_url(spec, G_INET_SOCKET_ADDRESS(bound));
    web->is_on_loopback = g_inet_address_get_is_loopback(
        g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(bound)));
    return start_daemon(web, socket, error);
}

static void close_web(Web *web)
{
    if (web->thread) {
        reply_queue_finish(web->site.replies);
        rota_scheduler_post(web->site.scheduler, on_stop, web);
        g_thread_join(web->thread);
    }
    g_clear_pointer(&web->daemon, MHD_stop_daemon);
    g_clear_pointer(&web->site.replies, reply_queue_free);
    g_clear_pointer(&web->site.metrics, run_metrics_free);
    g_clear_pointer(&web->site.guard, guard_free);
    g_clear_pointer(&web->site.scheduler, rota_scheduler_free);
    g_clear_pointer(&web->token, token_free);
    g_free(web->url);
    g_free(web->link);
    g_free(web->certificate);
    g_free(web->key);
    g_free(web);
}

static void announce(const Web *web, const WebSpec *spec, bool has_socket)
{
    if (has_socket)
        rota_log_about(ROTA_LOG_INFO, NULL, 0,
                       "the dashboard is at %s; `rota web` prints a link that signs in", web->url);
    else
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "the dashboard is at %s; its token is in %s",
                       web->url, web->token->path);
    if (!spec->tls_key && !web->is_on_loopback)
        rota_log_about(ROTA_LOG_WARNING, NULL, 0,
                       "the dashboard is on the network without TLS, so its token travels in the "
                       "clear; set web.tls-certificate and web.tls-key");
}

static bool prepare_site(Web *web, const Daemon *daemon, const WebSpec *spec, GError **error)
{
    g_autoptr(GMainContext) context = g_main_context_new();
    RotaScheduler *scheduler = rota_scheduler_new(context, error);

    if (!scheduler)
        return false;
    web->site = (Site){
        .scheduler = scheduler,
        .guard = guard_new(spec, web->token->text),
        .replies = reply_queue_new(daemon->scheduler, scheduler),
        .has_public_metrics = spec->public_metrics,
        .daemon = daemon,
        .metrics = run_metrics_new(daemon),
    };
    web->clients.scheduler = scheduler;
    rota_timer_init(&web->timer, scheduler, on_timer, web);
    return true;
}

static bool open_site(Web *web, const WebSpec *spec, GError **error)
{
    return read_pem("tls-certificate", spec->tls_certificate, &web->certificate, error) &&
           read_pem("tls-key", spec->tls_key, &web->key, error) && open_port(web, spec, error);
}

static bool check_web(const WebSpec *spec, GError **error)
{
    Web *web = g_new0(Web, 1);
    bool is_sound =
        (!spec->token_file || (web->token = token_get(spec->token_file, NULL, error))) &&
        open_site(web, spec, error);

    close_web(web);
    return is_sound;
}

static Web *open_web(Daemon *daemon, const WebSpec *spec, const char *folder, GError **error)
{
    Web *web = g_new0(Web, 1);

    if (!(web->token = token_get(spec->token_file, folder, error)) ||
        !prepare_site(web, daemon, spec, error) || !open_site(web, spec, error) ||
        !(web->thread = rota_thread_start("rota-web", serve, web, error))) {
        close_web(web);
        return NULL;
    }

    /* A browser sends no fragment, so the token reaches no proxy's log either. */
    g_autofree char *escaped = g_uri_escape_string(web->token->text, NULL, FALSE);
    daemon->web_link = web->link = g_strconcat(web->url, "#token=", escaped, NULL);
    announce(web, spec, folder != NULL);
    return web;
}

static void restore(const Web *web)
{
    token_restore(web->token);
}

static const WebModule functions = { open_web, restore, close_web, check_web };

ROTA_MODULE(&functions);
