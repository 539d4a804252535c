/* Makes an HTTP request from a job's options, or from a redirect of the last one. */

#include "request.h"

#include "../common/failure.h"
#include "../common/remote.h"
#include "../common/template.h"

#define JSON_TYPE "application/json"
#define FORM_TYPE "application/x-www-form-urlencoded"
#define TEXT_TYPE "text/plain; charset=utf-8"

/* What a handler sends if its job gives no body. */
static const char report[] =
    "{\"job\": {{about.job}}, \"run\": {{about.run}}, \"status\": {{about.status}}, "
    "\"message\": {{about.message}}, \"output\": {{about.output}}, \"node\": {{node}}}";

/* By a part of the content type, so that application/problem+json counts as JSON. */
static const struct {
    const char *part;
    Escape escape;
} escapes[] = {
    { "json", escape_json },
    { "x-www-form-urlencoded", escape_url },
    { "xml", escape_markup },
    { "html", escape_markup },
};

static Escape escape_for(const char *type)
{
    g_autofree char *lower = g_ascii_strdown(type, (gssize)strcspn(type, ";"));

    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++) {
        if (strstr(lower, escapes[i].part))
            return escapes[i].escape;
    }
    return escape_text;
}

static const char *given_type(RotaRun *run)
{
    for (size_t i = 0; i < rota_option_count(run, "headers"); i++) {
        if (g_ascii_strcasecmp(rota_option_key(run, "headers", i), "Content-Type") == 0)
            return rota_option_item(run, "headers", i);
    }
    return NULL;
}

/* An object or an array, as opposed to "{{job}} failed" or "[rota] {{job}} failed". */
static const char *guess_type(const char *body)
{
    static const char json[] = "^\\s*(\\{\\s*[\"}]|\\[.*\\]\\s*$)";
    bool is_json = g_regex_match_simple(json, body, G_REGEX_DOTALL | G_REGEX_RAW, 0);

    return is_json ? JSON_TYPE : TEXT_TYPE;
}

static void add_header(HttpRequest *request, const char *name, const char *value)
{
    /* libcurl takes "Name:" as a wish to leave the header out, and "Name;" as an empty one. */
    g_autofree char *line = g_strconcat(name, *value ? ": " : ";", value, NULL);

    request->headers = curl_slist_append(request->headers, line);
}

static void add_headers(HttpRequest *request, RotaRun *run)
{
    for (size_t i = 0; i < rota_option_count(run, "headers"); i++) {
        g_autofree char *value =
            template_expand(run, rota_option_item(run, "headers", i), escape_header);

        add_header(request, rota_option_key(run, "headers", i), g_strstrip(value));
    }
}

static char *encode_form(RotaRun *run)
{
    GString *form = g_string_new(NULL);

    for (size_t i = 0; i < rota_option_count(run, "form"); i++) {
        g_autofree char *value =
            template_expand(run, rota_option_item(run, "form", i), escape_text);

        g_string_append(form, i > 0 ? "&" : "");
        escape_url(form, rota_option_key(run, "form", i));
        g_string_append_c(form, '=');
        escape_url(form, value);
    }
    return g_string_free(form, FALSE);
}

static bool has_content(RotaRun *run)
{
    return rota_option_is_set(run, "body") || rota_option_is_set(run, "form");
}

static bool wants_body(const char *method)
{
    return g_strv_contains((const char *const[]){ "POST", "PUT", "PATCH", NULL }, method);
}

static void add_body(HttpRequest *request, RotaRun *run)
{
    const char *body = rota_option_string(run, "body");
    const char *type = given_type(run);

    if (rota_option_is_set(run, "form")) {
        request->body = encode_form(run);
        if (!type)
            add_header(request, "Content-Type", FORM_TYPE);
        return;
    }
    if (!body && !wants_body(request->method))
        return;
    if (!body)
        body = rota_run_info(run, "about.job") ? report : "";
    if (!type)
        add_header(request, "Content-Type", type = guess_type(body));
    request->body = template_expand(run, body, body == report ? escape_json : escape_for(type));
}

HttpRequest *request_new(RotaRun *run)
{
    HttpRequest *request = g_new0(HttpRequest, 1);
    const char *method = rota_option_string(run, "method");

    request->method = g_ascii_strup(method ? method : has_content(run) ? "POST" : "GET", -1);
    request->url = g_strstrip(template_expand(run, rota_option_string(run, "url"), escape_url));
    add_headers(request, run);
    add_body(request, run);
    return request;
}

void request_free(HttpRequest *request)
{
    g_free(request->method);
    g_free(request->url);
    curl_slist_free_all(request->headers);
    g_free(request->body);
    g_free(request);
}

void request_apply(const HttpRequest *request, CURL *easy)
{
    const char *implied = request->body ? "POST" : "GET";

    curl_easy_setopt(easy, CURLOPT_USERAGENT, "rota/" PACKAGE_VERSION);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
    if (request->is_anonymous) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, NULL);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, NULL);
    }
    if (request->body)
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body);
    if (g_str_equal(request->method, "HEAD"))
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    else if (!g_str_equal(request->method, implied))
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
}

static bool is_token(const char *text)
{
    static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!#$%&'*+-.^_`|~";

    return *text && strspn(text, allowed) == strlen(text);
}

static bool check_header(const char *name, const char *value, GError **error)
{
    g_autofree char *stripped = g_strstrip(g_strdup(value ? value : ""));

    if (!is_token(name))
        return failure(error, "\"headers\" has a name with a space, a colon or the like in it; "
                              "write each header as Name: value");
    if (strpbrk(stripped, "\r\n"))
        return failure(error, "the header %s has more than one line", name);
    return template_check(value, "headers", error);
}

static bool check_method(RotaRun *run, GError **error)
{
    const char *method = rota_option_string(run, "method");

    if (method && !is_token(method))
        return failure(error, "\"method\" must be one word, such as GET or POST");
    if (method && g_ascii_strcasecmp(method, "HEAD") == 0 && has_content(run))
        return failure(error, "a HEAD request has no body; change \"method\"");
    return true;
}

bool request_check(RotaRun *run, GError **error)
{
    if (rota_option_is_set(run, "body") && rota_option_is_set(run, "form"))
        return failure(error, "\"body\" and \"form\" both say what to send; leave out one");
    for (size_t i = 0; i < rota_option_count(run, "headers"); i++) {
        if (!check_header(rota_option_key(run, "headers", i), rota_option_item(run, "headers", i),
                          error))
            return false;
    }
    for (size_t i = 0; i < rota_option_count(run, "form"); i++) {
        if (!template_check(rota_option_item(run, "form", i), "form", error))
            return false;
    }
    return check_method(run, error) &&
           template_check(rota_option_string(run, "url"), "url", error) &&
           template_check(rota_option_string(run, "body"), "body", error);
}

/* libcurl does not follow redirects here. It would drop the body after a 301 or a 302, keep a
 * method such as DELETE after a 303, and send the job's headers to any host. */

enum { STATUS_SEE_OTHER = 303 };

static bool part_is(CURLU *url, CURLUPart which, const char *wanted)
{
    g_autofree char *part = url_part(url, which, CURLU_DEFAULT_PORT);

    return part && wanted && g_ascii_strcasecmp(part, wanted) == 0;
}

static bool have_same(CURLU *a, CURLU *b, CURLUPart which)
{
    g_autofree char *part = url_part(a, which, CURLU_DEFAULT_PORT);

    return part_is(b, which, part);
}

static bool is_encrypted(CURLU *url)
{
    return part_is(url, CURLUPART_SCHEME, "https");
}

/* The same scheme, host and port; or the usual move of a host from HTTP to HTTPS. */
static bool is_same_server(CURLU *from, CURLU *to)
{
    if (!have_same(from, to, CURLUPART_HOST))
        return false;
    if (have_same(from, to, CURLUPART_SCHEME))
        return have_same(from, to, CURLUPART_PORT);
    return is_encrypted(to) && part_is(from, CURLUPART_PORT, "80") &&
           part_is(to, CURLUPART_PORT, "443");
}

static bool describes_body(const char *header)
{
    return g_ascii_strncasecmp(header, "Content-", strlen("Content-")) == 0;
}

static bool may_be_secret(const char *header)
{
    return g_ascii_strncasecmp(header, "Content-Type:", strlen("Content-Type:")) != 0;
}

static void drop_headers(HttpRequest *request, bool (*is_dropped)(const char *header))
{
    struct curl_slist *kept = NULL;

    for (const struct curl_slist *header = request->headers; header; header = header->next) {
        if (!is_dropped(header->data))
            kept = curl_slist_append(kept, header->data);
    }
    curl_slist_free_all(request->headers);
    request->headers = kept;
}

/* The request has been carried out, and its result is to be fetched. */
static void turn_into_get(HttpRequest *request)
{
    if (g_str_equal(request->method, "HEAD"))
        return;
    g_free(request->method);
    request->method = g_strdup("GET");
    g_clear_pointer(&request->body, g_free);
    drop_headers(request, describes_body);
}

/* The part of a URL before its @, unless the target has one of its own. */
static void carry_login(CURLU *from, CURLU *to)
{
    g_autofree char *user = url_part(from, CURLUPART_USER, 0);
    g_autofree char *password = url_part(from, CURLUPART_PASSWORD, 0);
    g_autofree char *own = url_part(to, CURLUPART_USER, 0);

    if (own)
        return;
    curl_url_set(to, CURLUPART_USER, user, 0);
    curl_url_set(to, CURLUPART_PASSWORD, password, 0);
}

/* Servers send spaces and other raw bytes in a Location, which are encoded as browsers do. */
static bool resolve(CURLU *url, const char *location)
{
    return curl_url_set(url, CURLUPART_URL, location, CURLU_URLENCODE | CURLU_ALLOW_SPACE) ==
               CURLUE_OK &&
           (is_encrypted(url) || part_is(url, CURLUPART_SCHEME, "http"));
}

bool request_redirect(HttpRequest *request, long status, const char *location, GError **error)
{
    g_autoptr(CURLU) from = curl_url();

    curl_url_set(from, CURLUPART_URL, request->url, 0);

    g_autoptr(CURLU) to = curl_url_dup(from);
    if (!resolve(to, location))
        return failure(error, "status %ld redirects to no http:// or https:// URL", status);
    if (status == STATUS_SEE_OTHER)
        turn_into_get(request);
    if (request->body && *request->body && is_encrypted(from) && !is_encrypted(to))
        return failure(error,
                       "status %ld redirects to http://, where the body would go in the clear; "
                       "if that is meant, name the new address in \"url\"",
                       status);
    if (is_same_server(from, to)) {
        carry_login(from, to);
    } else {
        request->is_anonymous = true;
        drop_headers(request, may_be_secret);
    }
    g_free(request->url);
    request->url = url_part(to, CURLUPART_URL, 0);
    return true;
}
