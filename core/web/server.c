/* Opens the port, and runs the server on a thread with a main loop of its own. */

#include "web/web.h"

#include <gio/gio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/module.h"
#include "lib/base/thread.h"
#include "lib/sched/host.h"
#include "web/credentials.h"
#include "web/listener.h"

enum {
    NICENESS = 10, /* where cores are short, jobs come before clients */
    LAST_ROUNDS = 1000,
};

struct Web {
    Daemon *daemon;
    char *folder; /* as for token_get() */
    Token *token;
    GSocket *socket;
    char *url, *link;
    bool is_on_loopback, has_tls;
    GThread *thread;
    GAsyncQueue *renewals; /* of WebCredentials, on their way to the thread */

    /* These are the thread's once it runs. */
    Site site;
    Connections connections;
    GPtrArray *listeners; /* the last one accepts the connections */
    bool is_stopping;
};

/* The thread */

static void renew_certificate(Web *web, const WebCredentials *credentials)
{
    Listener *old = web->listeners->pdata[web->listeners->len - 1];
    g_autoptr(GError) error = NULL;

    if (!web->has_tls || !credentials->key ||
        listener_has_certificate(old, credentials->certificate, credentials->key))
        return;

    Listener *new = listener_new(&web->connections, g_socket_get_fd(web->socket),
                                 credentials->certificate, credentials->key, &error);
    if (!new) {
        rota_log_about(ROTA_LOG_ERROR, NULL, 0, "the old certificate stays: %s", error->message);
        return;
    }
    listener_retire(old);
    g_ptr_array_add(web->listeners, new);
}

/* A stream must not outlast the rights that it was opened with. A reload is still answered, even if
 * it has replaced the token that asked for it. */
static void renew_guard(Web *web, WebCredentials *credentials)
{
    guard_free(web->site.guard);
    web->site.guard = g_steal_pointer(&credentials->guard);
    for (GList *link = web->connections.requests.head; link; link = link->next) {
        WebRequest *request = link->data;
        const Rights *now =
            guard_find_rights(web->site.guard, http_header(request, "Authorization"));
        bool is_reloading = request->kind && request->route->access == ACCESS_DAEMON;

        if (request->rights && !is_reloading && !(now && rights_equal(now, request->rights)))
            http_break_off(request);
    }
}

/* Renewals come first, so no request that follows a reload's answer meets the old tokens. */
static RotaDuration run_listeners(Web *web)
{
    RotaDuration soonest = ROTA_NEVER;

    rota_scheduler_update_now(web->site.scheduler);
    for (WebCredentials *renewal; (renewal = g_async_queue_try_pop(web->renewals));) {
        renew_guard(web, renewal);
        renew_certificate(web, renewal);
        credentials_free(renewal);
    }
    for (unsigned i = web->listeners->len; i-- > 0;) {
        RotaDuration wait = listener_run(web->listeners->pdata[i]);

        soonest = MIN(soonest, wait);
        if (listener_is_spent(web->listeners->pdata[i]))
            g_ptr_array_remove_index(web->listeners, i);
    }
    return soonest;
}

static void drive(RotaTimer *timer, gpointer web)
{
    RotaDuration wait = run_listeners(web);

    if (wait == ROTA_NEVER)
        rota_timer_stop(timer);
    else
        rota_timer_start(timer, wait, 0);
}

static void on_renewal(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer web)
{
    rota_timer_start(&((Web *)web)->connections.driver, 0, 0);
}

static void on_stop(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer web)
{
    ((Web *)web)->is_stopping = true;
}

/* Sends what can be sent without waiting for a client. */
static void flush(Web *web)
{
    for (int round = 0; round < LAST_ROUNDS && run_listeners(web) == 0;)
        round++;
}

static gpointer serve(gpointer data)
{
    Web *web = data;

    /* On Linux each thread has a niceness of its own. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), getpriority(PRIO_PROCESS, 0) + NICENESS);
    drive(&web->connections.driver, web);
    while (!web->is_stopping)
        g_main_context_iteration(rota_scheduler_context(web->site.scheduler), TRUE);

    flush(web);
    for (GList *link = web->connections.requests.head; link; link = link->next)
        http_break_off(link->data);
    g_ptr_array_set_size(web->listeners, 0);
    rota_timer_stop(&web->connections.driver);
    return NULL;
}

/* Setting up */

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

static bool open_port(Web *web, const WebSpec *spec, GError **error)
{
    web->socket = listen_on(&spec->listen, error);

    g_autoptr(GSocketAddress) bound =
        web->socket ? g_socket_get_local_address(web->socket, error) : NULL;
    if (!bound) {
        g_prefix_error(error, "the dashboard needs another address or port: ");
        return false;
    }
    web->url = format_url(spec, G_INET_SOCKET_ADDRESS(bound));
    web->is_on_loopback = g_inet_address_get_is_loopback(
        g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(bound)));
    return true;
}

static void close_web(Web *web)
{
    if (web->thread) {
        reply_queue_finish(web->site.replies);
        rota_scheduler_post(web->site.scheduler, on_stop, web);
        g_thread_join(web->thread);
    }
    g_clear_pointer(&web->listeners, g_ptr_array_unref);
    g_clear_pointer(&web->renewals, g_async_queue_unref);
    g_clear_pointer(&web->site.replies, reply_queue_free);
    g_clear_pointer(&web->site.metrics, run_metrics_free);
    g_clear_pointer(&web->site.guard, guard_free);
    g_clear_pointer(&web->site.scheduler, rota_scheduler_free);
    g_clear_pointer(&web->token, token_unref);
    g_clear_object(&web->socket);
    g_strfreev(web->site.hosts);
    g_free(web->folder);
    g_free(web->url);
    g_free(web->link);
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

static bool open_site(Web *web, const WebSpec *spec, WebCredentials *credentials, GError **error)
{
    g_autoptr(GMainContext) context = g_main_context_new();
    RotaScheduler *scheduler = rota_scheduler_new(context, error);

    if (!scheduler)
        return false;
    web->site = (Site){
        .scheduler = scheduler,
        .guard = g_steal_pointer(&credentials->guard),
        .hosts = spec->hosts ? g_strdupv((char **)spec->hosts) : g_new0(char *, 1),
        .replies = reply_queue_new(web->daemon->scheduler, scheduler),
        .has_public_metrics = spec->public_metrics,
        .daemon = web->daemon,
        .metrics = run_metrics_new(web->daemon),
    };
    web->connections =
        (Connections){ &web->site, .clients.scheduler = scheduler, .drive = drive, .data = web };
    rota_timer_init(&web->connections.driver, scheduler, drive, web);
    web->renewals = g_async_queue_new_full((GDestroyNotify)credentials_free);
    web->listeners = g_ptr_array_new_with_free_func((GDestroyNotify)listener_free);

    Listener *listener = listener_new(&web->connections, g_socket_get_fd(web->socket),
                                      credentials->certificate, credentials->key, error);
    if (listener)
        g_ptr_array_add(web->listeners, listener);
    return listener != NULL;
}

static bool check_web(const WebSpec *spec, GError **error)
{
    Web *web = g_new0(Web, 1);
    bool is_sound = credentials_check(spec, error) && open_port(web, spec, error);

    close_web(web);
    return is_sound;
}

/* A browser sends no fragment, so the token reaches no proxy's log either. */
static void take_token(Web *web, WebCredentials *credentials)
{
    g_autofree char *escaped = g_uri_escape_string(credentials->token->text, NULL, FALSE);

    g_clear_pointer(&web->token, token_unref);
    web->token = g_steal_pointer(&credentials->token);
    g_free(web->link);
    web->daemon->web_link = web->link = g_strconcat(web->url, "#token=", escaped, NULL);
}

static Web *open_web(Daemon *daemon, const WebSpec *spec, const char *folder, GError **error)
{
    Web *web = g_new(Web, 1);
    g_autoptr(WebCredentials) credentials = credentials_read(spec, folder, NULL, error);

    *web = (Web){ daemon, g_strdup(folder), .has_tls = spec->tls_key != NULL };
    if (!credentials || !open_port(web, spec, error) || !open_site(web, spec, credentials, error) ||
        !(web->thread = rota_thread_start("rota-web", serve, web, error))) {
        close_web(web);
        return NULL;
    }
    take_token(web, credentials);
    announce(web, spec, folder != NULL);
    return web;
}

static WebCredentials *read_again(const Web *web, const WebSpec *spec, GError **error)
{
    return credentials_read(spec, web->folder, web->token, error);
}

static void renew(Web *web, WebCredentials *credentials)
{
    take_token(web, credentials);
    g_async_queue_push(web->renewals, credentials);
    rota_scheduler_post(web->site.scheduler, on_renewal, web);
}

static void restore(const Web *web)
{
    token_restore(web->token);
}

static const WebModule functions = {
    open_web, restore, close_web, check_web, read_again, renew, credentials_free,
};

ROTA_MODULE(&functions);
