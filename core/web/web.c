/* Puts the web module together. */

#include "web/web.h"

#include "lib/base/log.h"
#include "lib/base/module.h"
#include "web/handlers.h"
#include "web/server.h"
#include "web/token.h"

struct Web {
    Site site;
    Token *token;
    Server *server;
    char *link;
};

static void close_web(Web *web)
{
    if (web->server)
        reply_queue_finish(web->site.replies);
    g_clear_pointer(&web->server, server_free);
    g_clear_pointer(&web->site.replies, reply_queue_free);
    g_clear_pointer(&web->site.metrics, run_metrics_free);
    g_clear_pointer(&web->site.guard, guard_free);
    g_clear_pointer(&web->site.sign_in, sign_in_page_free);
    g_clear_pointer(&web->site.scheduler, rota_scheduler_free);
    g_clear_pointer(&web->token, token_free);
    g_free(web->link);
    g_free(web);
}

static void announce(const Web *web, const WebSpec *spec, bool has_socket)
{
    const char *url = server_url(web->server);

    if (has_socket)
        rota_log_about(ROTA_LOG_INFO, NULL, 0,
                       "the dashboard is at %s; `rota web` prints a link that signs in", url);
    else
        rota_log_about(ROTA_LOG_INFO, NULL, 0, "the dashboard is at %s; its token is in %s", url,
                       web->token->path);
    if (!spec->tls_key && !server_is_on_loopback(web->server))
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
        .sign_in = sign_in_page_new(),
        .replies = reply_queue_new(daemon->scheduler, scheduler),
        .has_public_metrics = spec->public_metrics,
        .daemon = daemon,
        .metrics = run_metrics_new(daemon),
    };
    return true;
}

static Web *open_web(const Daemon *daemon, const WebSpec *spec, const char *folder, GError **error)
{
    Web *web = g_new0(Web, 1);

    if (!(web->token = token_get(spec->token_file, folder, error)) ||
        !prepare_site(web, daemon, spec, error) ||
        !(web->server = server_new(&web->site, spec, error))) {
        close_web(web);
        return NULL;
    }

    /* A browser sends no fragment, so the token reaches no proxy's log either. */
    g_autofree char *escaped = g_uri_escape_string(web->token->text, NULL, FALSE);
    web->link = g_strconcat(server_url(web->server), "#token=", escaped, NULL);
    announce(web, spec, folder != NULL);
    return web;
}

static const char *get_link(const Web *web)
{
    return web->link;
}

static void restore(const Web *web)
{
    token_restore(web->token);
}

static const WebModule functions = { open_web, get_link, restore, close_web };

ROTA_MODULE(&functions);
