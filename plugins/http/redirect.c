/* Decides what goes along to a redirect's target. */

#include "redirect.h"

#include "../common/failure.h"
#include "../common/remote.h"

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

static void drop_headers(Request *request, bool (*is_dropped)(const char *header))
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
static void turn_into_get(Request *request)
{
    if (g_str_equal(request->method, "HEAD"))
        return;
    g_free(request->method);
    request->method = g_strdup("GET");
    g_clear_pointer(&request->body, g_free);
    drop_headers(request, describes_body);
}

static void make_anonymous(Request *request)
{
    request->is_anonymous = true;
    drop_headers(request, may_be_secret);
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

bool redirect_request(Request *request, long status, const char *location, GError **error)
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
    if (is_same_server(from, to))
        carry_login(from, to);
    else
        make_anonymous(request);
    g_free(request->url);
    request->url = url_part(to, CURLUPART_URL, 0);
    return true;
}
