/* The table of routes, and the checks that a request passes on its way to one. */

#include "web/handlers.h"

/* clang-format off */
static const Route routes[] = {
    { "GET",  "/healthz",                  serve_health,    .access = ACCESS_PROBE },
    { "GET",  "/readyz",                   serve_readiness, .access = ACCESS_PROBE },
    { "GET",  "/metrics",                  serve_metrics,   .access = ACCESS_METRICS },

    { "GET",  "/api/v1/daemon",            serve_object,    .operation = "daemon" },
    { "GET",  "/api/v1/jobs",              serve_array,     .operation = "status" },
    { "GET",  "/api/v1/jobs/:job",         serve_object,    .operation = "job" },
    { "GET",  "/api/v1/jobs/:job/logs",    serve_object,    .operation = "logs", "follow" },
    { "GET",  "/api/v1/runs",              serve_array,     .operation = "history" },
    { "GET",  "/api/v1/runs/:run",         serve_object,    .operation = "history" },
    { "POST", "/api/v1/jobs/:job/trigger", serve_object,    .operation = "trigger", "wait" },
    { "POST", "/api/v1/jobs/:job/cancel",  serve_object,    .operation = "cancel" },
    { "POST", "/api/v1/jobs/:job/pause",   serve_object,    .operation = "pause" },
    { "POST", "/api/v1/jobs/:job/resume",  serve_object,    .operation = "resume" },
    { "POST", "/api/v1/reload",            serve_object,    .operation = "reload" },

    /* The rest is for the page of the same version, and is no promise. */
    { "GET",  "/",                         serve_file,      .access = ACCESS_PASS },
    { "GET",  "/page/:file",               serve_file,      .access = ACCESS_PASS },
    { "GET",  "/overview",                 serve_array,     .operation = "overview" },
    { "POST", "/sign-in",                  serve_pass,      .access = ACCESS_TOKEN },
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

static bool check_sender(WebRequest *request)
{
    const Guard *guard = request->site->guard;
    const char *host = http_header(request, "Host");
    const char *refusal = NULL;

    if (!guard_knows_host(guard, host))
        refusal = "the Host header names no host that rota knows; list that name under web.hosts";
    else if (!guard_knows_origin(guard, http_header(request, "Origin"), host))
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
    request->has_token =
        guard_accepts_token(request->site->guard, http_header(request, "Authorization"));
    if (request->has_token || (access == ACCESS_PASS && has_pass(request)) ||
        (access == ACCESS_METRICS && request->site->has_public_metrics))
        return true;

    struct MHD_Response *response =
        g_str_equal(request->path, "/")
            ? sign_in_page_response(request->site->sign_in)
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

static bool check_size(WebRequest *request, uint64_t size)
{
    if (size > MOST_BODY_BYTES)
        http_answer(
            request, 413,
            response_new_error("invalid", "a body may have at most %d bytes", MOST_BODY_BYTES));
    return size <= MOST_BODY_BYTES;
}

/* A client without the token does not even learn which paths there are. */
void routes_admit(WebRequest *request)
{
    const Route *route = find_route(request->path);
    const char *length = http_header(request, "Content-Length");
    RouteAccess access = route ? route->access : ACCESS_TOKEN;

    if (access != ACCESS_PROBE && !(check_sender(request) && check_token(request, access)))
        return;
    if (check_route(request, route) &&
        check_size(request, length ? g_ascii_strtoull(length, NULL, 10) : 0))
        request->route = route;
}

void routes_serve(WebRequest *request)
{
    if (!request->route || !check_size(request, request->body->len))
        return;
    if (client_begin(request->client, request->has_token))
        request->route->serve(request);
    else
        http_answer(request, MHD_HTTP_TOO_MANY_REQUESTS,
                    response_new_error("unavailable", "%d requests are being served already",
                                       MOST_TRUSTED));
}
