/* Puts the web module together. */

#include "web/web.h"

#include "base/log.h"
#include "base/module.h"
#include "web/files.h"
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
    g_clear_pointer(&web->server, server_free);
    g_clear_pointer(&web->site.relay, relay_free);
    g_clear_pointer(&web->site.tally, tally_free);
    g_clear_pointer(&web->site.guard, guard_free);
    g_clear_pointer(&web->site.sign_in, sign_in_page_free);
    g_clear_pointer(&web->site.scheduler, rota_scheduler_free);
    g_clear_pointer(&web->token, token_free);
    g_free(web->link);
    g_free(web);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Web, close_web)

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

static Web *open_web(const Daemon *daemon, const WebSpec *spec, const char *folder, GError **error)
{
    g_autoptr(GMainContext) context = g_main_context_new();
    g_autoptr(Web) web = g_new0(Web, 1);
    Site *site = &web->site;

    if (!(web->token = token_get(spec->token_file, folder, error)) ||
        !(site->scheduler = rota_scheduler_new(context, error)))
        return NULL;
    site->daemon = daemon;
    site->has_public_metrics = spec->public_metrics;
    site->guard = guard_new(spec, web->token->text);
    site->sign_in = sign_in_page_new();
    site->tally = tally_new(daemon);
    site->relay = relay_new(daemon->scheduler, site->scheduler);
    if (!(web->server = server_new(site, spec, error)))
        return NULL;

    /* A browser sends no fragment, so the token reaches no proxy's log either. */
    g_autofree char *escaped = g_uri_escape_string(web->token->text, NULL, FALSE);
    web->link = g_strconcat(server_url(web->server), "#token=", escaped, NULL);
    announce(web, spec, folder != NULL);
    return g_steal_pointer(&web);
}

static const char *get_link(const Web *web)
{
    return web->link;
}

static const WebModule functions = { open_web, get_link, close_web };

ROTA_MODULE(&functions);
