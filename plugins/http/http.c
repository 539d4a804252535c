/* The http plugin: makes one request, and judges the status of its answer. */

#include "../common/failure.h"
#include "../common/result.h"
#include "request.h"
#include "transfer.h"

enum { MOST_REDIRECTS = 10 };

typedef struct {
    HttpRequest *request; /* as the redirects so far have changed it */
    Transfer *transfer;   /* of that request */
    int redirects;
    gint64 began; /* by g_get_monotonic_time(); one timeout covers every redirect */
} Http;

static RotaStep send_request(RotaRun *run);

static long answer_status(const Http *http)
{
    long status = 0;

    curl_easy_getinfo(http->transfer->remote.easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* An answer may quote the request, secrets and all, so it is kept only if the job asks for that. */
static size_t on_data(char *bytes, size_t size, size_t count, void *data)
{
    RotaRun *run = data;
    bool is_last =
        !rota_option_bool(run, "follow") || answer_status(rota_run_state(run)) / 100 != 3;

    if (is_last && rota_option_bool(run, "show-response"))
        rota_output(run, bytes, size * count);
    return size * count;
}

/* "204", or a whole class such as "2xx". */
static bool is_status_pattern(const char *text)
{
    return g_regex_match_simple("^[1-5]([0-9][0-9]|xx)$", text, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool is_expected(RotaRun *run, long status)
{
    g_autofree char *digits = g_strdup_printf("%03ld", status);

    for (size_t i = 0; i < rota_option_count(run, "expect"); i++) {
        const char *pattern = rota_option_item(run, "expect", i);

        if (strncmp(pattern, digits, strspn(pattern, G_CSET_DIGITS)) == 0)
            return true;
    }
    return false;
}

static RotaStep follow(RotaRun *run, Http *http, const char *location)
{
    const char *server = http->transfer->remote.name;
    g_autoptr(GError) error = NULL;

    if (http->redirects++ == MOST_REDIRECTS)
        return rota_fail(run, "%s: Maximum (%d) redirects followed", server, MOST_REDIRECTS);
    if (!request_redirect(http->request, answer_status(http), location, &error))
        return rota_fail(run, "%s: %s", server, error->message);
    g_clear_pointer(&http->transfer, transfer_free);
    return rota_yield(run, send_request);
}

static const char *hint_for(const HttpRequest *request, const char *location)
{
    if (location)
        return "; \"follow: true\" would follow the redirect";
    if (request->is_anonymous)
        return "; a redirect led to another server, so no headers or login were sent";
    return "";
}

static RotaStep judge_answer(RotaRun *run, Http *http)
{
    const Remote *remote = &http->transfer->remote;
    const char *method = http->request->method;
    long status = answer_status(http);
    char *location = NULL;

    curl_easy_getinfo(remote->easy, CURLINFO_REDIRECT_URL, &location);
    if (location && rota_option_bool(run, "follow"))
        return follow(run, http, location);
    set_count(run, "status", status);
    if (!is_expected(run, status))
        return rota_fail(run, "%s %s: unexpected status %ld%s", method, remote->name, status,
                         hint_for(http->request, location));
    rota_log(run, ROTA_LOG_INFO, "%s %s: status %ld", method, remote->name, status);
    return rota_done(run);
}

static RotaStep exchange(RotaRun *run)
{
    Http *http = rota_run_state(run);
    const Remote *remote = &http->transfer->remote;
    g_autoptr(GError) error = NULL;
    CURLcode result;

    if (!transfer_advance(http->transfer, run, &result))
        return transfer_wait(http->transfer, run, exchange);
    if (result == CURLE_OK)
        return judge_answer(run, http);
    remote_explain(remote, result, &error);
    return end_run(run, error);
}

static RotaStep send_request(RotaRun *run)
{
    Http *http = rota_run_state(run);
    g_autoptr(GError) error = NULL;

    http->transfer = transfer_new();

    Remote *remote = &http->transfer->remote;
    if (!remote_init(remote, run, http->request->url, "http", http->began, &error))
        return end_run(run, error);
    request_apply(http->request, remote->easy);
    curl_easy_setopt(remote->easy, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(remote->easy, CURLOPT_WRITEDATA, run);
    return exchange(run);
}

static bool check_options(RotaRun *run, GError **error)
{
    if (rota_option_count(run, "expect") == 0)
        return failure(error, "\"expect\" is empty, so no run could succeed; list a status");
    for (size_t i = 0; i < rota_option_count(run, "expect"); i++) {
        const char *item = rota_option_item(run, "expect", i);

        if (!is_status_pattern(item))
            return failure(error, "\"expect\" has \"%s\"; write a status as 204 or 2xx", item);
    }
    return request_check(run, error);
}

static RotaStep start(RotaRun *run)
{
    Http *http = rota_run_state(run);

    http->request = request_new(run);
    http->began = g_get_monotonic_time();
    return send_request(run);
}

static void cleanup(RotaRun *run)
{
    Http *http = rota_run_state(run);

    g_clear_pointer(&http->transfer, transfer_free);
    g_clear_pointer(&http->request, request_free);
}

static RotaStep check(RotaRun *run)
{
    g_autoptr(GError) error = NULL;

    if (check_options(run, &error)) {
        g_autoptr(HttpRequest) request = request_new(run);
        remote_check(run, request->url, "http", &error);
    }
    return end_run(run, error);
}

static const RotaOption options[] = {
    { .name = "url",
      .type = ROTA_OPTION_STRING,
      .help = "Where to send the request",
      .required = true,
      .secret = true },
    { .name = "method",
      .type = ROTA_OPTION_STRING,
      .help = "GET, or POST with a body, if left out" },
    { .name = "headers", .type = ROTA_OPTION_MAP, .help = "Headers to send", .hidden = true },
    { .name = "body", .type = ROTA_OPTION_STRING, .help = "Text to send", .hidden = true },
    { .name = "form", .type = ROTA_OPTION_MAP, .help = "Fields to send as a form", .hidden = true },
    { .name = "expect",
      .type = ROTA_OPTION_LIST,
      .fallback = "2xx",
      .help = "The statuses that count as success" },
    { .name = "follow", .type = ROTA_OPTION_BOOL, .fallback = "false", .help = "Follow redirects" },
    { .name = "show-response",
      .type = ROTA_OPTION_BOOL,
      .fallback = "false",
      .help = "Keep the answer's body as the run's output" },
    REMOTE_OPTIONS,
    { 0 },
};

ROTA_PLUGIN(.name = "http", .summary = "Makes an HTTP request", .options = options,
            .state_size = sizeof(Http), .start = start, .check = check, .cleanup = cleanup,
            .load = remote_load);
