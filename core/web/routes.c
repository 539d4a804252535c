/* The table of routes, and the checks that a request passes on its way to one. */

#include "web/request.h"

/* Anyone may ask a probe, so it tells no more than yes or no, and a word on why. The main loop
 * answers it, so that a stuck loop fails both. */
static NextTurn write_health(Reply *reply G_GNUC_UNUSED, gpointer state G_GNUC_UNUSED,
                             ReplyPart *part)
{
    g_string_append(part->text, "ok\n");
    return TURN_WAS_LAST;
}

static NextTurn write_readiness(Reply *reply, gpointer state, ReplyPart *part)
{
    const Daemon *daemon = state;
    const char *reason = jobs_are_stopping(daemon->jobs) ? "the daemon is stopping\n"
                         : store_trouble(daemon->store)  ? "the store is failing\n"
                                                         : NULL;

    if (!reason)
        return write_health(reply, state, part);
    part->status = MHD_HTTP_SERVICE_UNAVAILABLE;
    g_string_append(part->text, reason);
    return TURN_WAS_LAST;
}

static void serve_health(WebRequest *request)
{
    static const ReplyKind kind = { TEXT_TYPE, .turn = write_health };

    http_defer(request, &kind, NULL);
}

static void serve_readiness(WebRequest *request)
{
    static const ReplyKind kind = { TEXT_TYPE, .turn = write_readiness };

    http_defer(request, &kind, (gpointer)request->site->daemon);
}

/* clang-format off */
static const Route routes[] = {
    { "GET",  "/healthz",                   ACCESS_PROBE,   .serve = serve_health },
    { "GET",  "/readyz",                    ACCESS_PROBE,   .serve = serve_readiness },
    { "GET",  "/metrics",                   ACCESS_METRICS, .serve = serve_metrics },

    { "GET",  "/api/v1/daemon",             ACCESS_READ,    .operation = "daemon" },
    { "GET",  "/api/v1/jobs",               ACCESS_READ,    .operation = "status", .is_array = true },
    { "GET",  "/api/v1/jobs/:job",          ACCESS_READ,    .operation = "job" },
    { "GET",  "/api/v1/jobs/:job/logs",     ACCESS_READ,    .operation = "logs", { "follow" } },
    { "GET",  "/api/v1/runs",               ACCESS_READ,    .operation = "history", .is_array = true },
    { "GET",  "/api/v1/runs/:run",          ACCESS_READ,    .operation = "history" },
    { "POST", "/api/v1/jobs/:job/trigger",  ACCESS_TRIGGER, .operation = "trigger", { "wait", "wait_all" } },
    { "POST", "/api/v1/jobs/:job/backfill", ACCESS_ALL,     .operation = "backfill" },
    { "POST", "/api/v1/jobs/:job/cancel",   ACCESS_ALL,     .operation = "cancel" },
    { "POST", "/api/v1/jobs/:job/pause",    ACCESS_ALL,     .operation = "pause" },
    { "POST", "/api/v1/jobs/:job/resume",   ACCESS_ALL,     .operation = "resume" },
    { "POST", "/api/v1/reload",             ACCESS_DAEMON,  .operation = "reload" },

    /* The rest is for the page of the same version, and is no promise. */
    { "GET",  "/",                          ACCESS_PASS,    .serve = serve_file },
    { "GET",  "/page/:file",                ACCESS_PASS,    .serve = serve_file },
    { "GET",  "/rights",                    ACCESS_READ,    .serve = serve_rights },
    { "GET",  "/overview",                  ACCESS_READ,    .operation = "overview", .is_array = true },
    { "GET",  "/failures",                  ACCESS_READ,    .operation = "failures" },
    { "GET",  "/chain",                     ACCESS_READ,    .operation = "chain", .is_array = true },
    { "GET",  "/output",                    ACCESS_READ,    .operation = "output" },
    { "GET",  "/nodes",                     ACCESS_READ,    .operation = "nodes", .is_array = true },
    { "POST", "/sign-in",                   ACCESS_READ,    .serve = serve_pass },
};
/* clang-format on */

static bool matches(const char *pattern, const char *path)
{
    while (*pattern && *path) {
        if (*pattern == ':' && *path != '/') {
            pattern += strcspn(pattern, "/");
            path += strcspn(path, "/");
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return !*pattern && !*path;
}

static const Route *find_route(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++) {
        if (matches(routes[i].path, path))
            return &routes[i];
    }
    return NULL;
}

/* The name in "name:port" or "[address]:port"; NULL if it is neither. The caller frees it. */
static char *name_in(const char *authority)
{
    char *name = NULL;

    if (authority && !strpbrk(authority, "/?#@%")) {
        g_autofree char *uri = g_strconcat("http://", authority, NULL);
        g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &name, NULL, NULL);
    }
    return name;
}

static bool is_listed(const Site *site, const char *name)
{
    for (char **host = site->hosts; *host; host++) {
        if (g_ascii_strcasecmp(*host, name) == 0)
            return true;
    }
    return false;
}

/* Whether Host names this daemon. Any other name may be an attacker's that now resolves to it. */
static bool knows_host(const Site *site, const char *host)
{
    g_autofree char *name = name_in(host);

    return name && (g_hostname_is_ip_address(name) || g_ascii_strcasecmp(name, "localhost") == 0 ||
                    g_ascii_strcasecmp(name, g_get_host_name()) == 0 || is_listed(site, name));
}

/* Whether the request comes from the dashboard's own page, or from no page at all. Behind a proxy
 * the scheme may differ from the server's, and Host from what the browser saw. */
static bool knows_origin(const Site *site, const char *origin, const char *host)
{
    if (!origin)
        return true;
    if (!g_str_has_prefix(origin, "http://") && !g_str_has_prefix(origin, "https://"))
        return false;

    const char *authority = strchr(origin, '/') + 2;
    g_autofree char *name = name_in(authority);
    return name && (g_ascii_strcasecmp(authority, host) == 0 || is_listed(site, name));
}

static bool check_sender(WebRequest *request)
{
    const Site *site = request->site;
    const char *host = http_header(request, "Host");
    const char *refusal = NULL;

    if (!knows_host(site, host))
        refusal = "the Host header names no host that rota knows; list that name under web.hosts";
    else if (!knows_origin(site, http_header(request, "Origin"), host))
        refusal = "the request comes from another site's page; if that is a proxy of yours, list "
                  "its name under web.hosts";
    if (refusal)
        http_answer(request, MHD_HTTP_FORBIDDEN, response_new_error("forbidden", "%s", refusal));
    return !refusal;
}

static bool has_pass(const WebRequest *request)
{
    const Guard *guard = request->site->guard;

    return guard_accepts_pass(
        guard, MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, guard->pass_name));
}

static bool check_token(WebRequest *request, RouteAccess access)
{
    Rights *rights = guard_find_rights(request->site->guard, http_header(request, "Authorization"));

    request->rights = rights ? rights_ref(rights) : NULL;
    if (rights || (access == ACCESS_PASS && has_pass(request)) ||
        (access == ACCESS_METRICS && request->site->has_public_metrics))
        return true;

    struct MHD_Response *response =
        g_str_equal(request->path, "/")
            ? sign_in_page_response()
            : response_new_error("unauthorized", "send the token as `Authorization: Bearer TOKEN`; "
                                                 "`rota web --token` prints it");
    MHD_add_response_header(response, "WWW-Authenticate", "Bearer realm=\"rota\"");
    http_answer(request, MHD_HTTP_UNAUTHORIZED, response);
    return false;
}

static bool check_route(WebRequest *request, const Route *route)
{
    const char *method = g_str_equal(request->method, "HEAD") ? "GET" : request->method;

    if (!route) {
        http_answer(request, MHD_HTTP_NOT_FOUND,
                    response_new_error("not-found", "there is no such path; the API begins at "
                                                    "/api/v1/jobs and /api/v1/runs"));
        return false;
    }
    if (g_str_equal(method, route->method))
        return true;

    struct MHD_Response *response =
        response_new_error("invalid", "this path takes %s alone", route->method);
    MHD_add_response_header(response, "Allow", *route->method == 'G' ? "GET, HEAD" : "POST");
    http_answer(request, MHD_HTTP_METHOD_NOT_ALLOWED, response);
    return false;
}

bool routes_check_access(WebRequest *request, RouteAccess access, const char *what)
{
    if (access >= ACCESS_READ)
        return true;

    const Rights *rights = request->rights;
    TokenAccess needed = access == ACCESS_TRIGGER ? TOKEN_TRIGGER : TOKEN_ALL;
    if (rights->access >= needed && !(access == ACCESS_DAEMON && rights_are_limited(rights)))
        return true;
    http_answer(request, MHD_HTTP_FORBIDDEN,
                response_new_error("forbidden",
                                   "the token \"%s\" may not use %s; that needs `access: %s`%s",
                                   rights->name, what, token_access_names[needed],
                                   access == ACCESS_DAEMON ? ", and no `jobs`" : ""));
    return false;
}

static bool check_size(WebRequest *request, uint64_t size)
{
    size_t most = http_most_body_bytes(request);

    if (size > most)
        http_answer(request, 413,
                    response_new_error("invalid", "a body may have at most %zu bytes", most));
    return size <= most;
}

/* A client without the token does not even learn which paths there are. */
void routes_admit(WebRequest *request)
{
    const Route *route = find_route(request->path);
    const char *length = http_header(request, "Content-Length");
    RouteAccess access = route ? route->access : ACCESS_READ;

    if (access != ACCESS_PROBE && !(check_sender(request) && check_token(request, access)))
        return;
    if (check_route(request, route) && routes_check_access(request, access, route->operation) &&
        check_size(request, length ? g_ascii_strtoull(length, NULL, 10) : 0))
        request->route = route;
}

void routes_serve(WebRequest *request)
{
    if (!request->route || !check_size(request, request->body->len))
        return;

    unsigned most = !request->rights ? 0 : request->rights->name ? MOST_NAMED : MOST_TRUSTED;
    if (client_begin(request->client, most))
        (request->route->serve ? request->route->serve : serve_api)(request);
    else
        http_answer(
            request, MHD_HTTP_TOO_MANY_REQUESTS,
            response_new_error("unavailable", "%u requests are being served already", most));
}
