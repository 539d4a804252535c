/* Sets up libcurl for one server. */

#include "remote.h"

#include <errno.h>

#include "failure.h"

const char *remote_load(void)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return "libcurl cannot start";
    if (!(curl_version_info(CURLVERSION_NOW)->features & CURL_VERSION_ASYNCHDNS))
        return "this libcurl would block on name lookups; use one that has AsynchDNS";
    return NULL;
}

char *url_part(CURLU *url, CURLUPart which, unsigned flags)
{
    char *part = NULL;

    curl_url_get(url, which, &part, flags);
    char *copy = g_strdup(part);
    curl_free(part);
    return copy;
}

/* Returns the URL's harmless parts. No message quotes the rest, which often holds a token. */
static char *name_server(const char *text, const char *scheme, GError **error)
{
    g_autoptr(CURLU) url = curl_url();
    g_autofree char *secure = g_strconcat(scheme, "s", NULL);
    CURLUcode code = curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
    g_autofree char *found = url_part(url, CURLUPART_SCHEME, 0);
    g_autofree char *host = url_part(url, CURLUPART_HOST, 0);
    g_autofree char *port = url_part(url, CURLUPART_PORT, 0);

    if (code != CURLUE_OK && strstr(text, "://"))
        set_failure(error, "\"url\" is malformed: %s", curl_url_strerror(code));
    else if (g_strcmp0(found, scheme) != 0 && g_strcmp0(found, secure) != 0)
        set_failure(error, "\"url\" must begin with %s:// or %s://", scheme, secure);
    else
        return g_strconcat(found, "://", host, port ? ":" : NULL, port, NULL);
    return NULL;
}

bool remote_check(RotaRun *run, const char *url, const char *scheme, GError **error)
{
    if (rota_option_is_set(run, "password") && !rota_option_is_set(run, "user"))
        return failure(error, "\"password\" is of no use without \"user\"");

    g_autofree char *name = url ? name_server(url, scheme, error) : NULL;
    return !url || name;
}

static void set_trust(CURL *easy, RotaRun *run)
{
    const char *ca_file = rota_option_path(run, "ca-file");
    bool verifies = rota_option_bool(run, "verify-tls");

    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, verifies ? 1L : 0L);
    curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, verifies ? 2L : 0L);
    if (ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, ca_file);
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
}

/* libcurl reports a socket that it cannot make as a server that it cannot reach. */
static curl_socket_t open_socket(void *data, curlsocktype purpose G_GNUC_UNUSED,
                                 struct curl_sockaddr *address)
{
    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);

    ((Remote *)data)->socket_errno = fd < 0 && errno != EAFNOSUPPORT ? errno : 0;
    return fd;
}

bool remote_init(Remote *remote, RotaRun *run, const char *url, const char *scheme, gint64 began,
                 GError **error)
{
    remote->began = began;
    remote->timeout = rota_option_duration(run, "timeout");
    if (!(remote->name = name_server(url, scheme, error)))
        return false;
    if (!(remote->easy = curl_easy_init()))
        return failure(error, "libcurl cannot start");

    CURL *easy = remote->easy;
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_USERNAME, rota_option_string(run, "user"));
    curl_easy_setopt(easy, CURLOPT_PASSWORD, rota_option_string(run, "password"));
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, remote->detail);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, remote);

    /* The plugins keep the time, because when libcurl gives up it waits for its name lookup. */
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)INT32_MAX / 2);
    set_trust(easy, run);
    return true;
}

void remote_clear(Remote *remote)
{
    g_clear_pointer(&remote->easy, curl_easy_cleanup);
    g_clear_pointer(&remote->name, g_free);
}

RotaDuration remote_time_left(const Remote *remote)
{
    RotaDuration spent = (g_get_monotonic_time() - remote->began) * 1000;

    return MAX(remote->timeout - spent, 0);
}

/* Later versions make a socket for each multi handle, and call its lack a lack of memory. */
CURLcode remote_refine_result(Remote *remote, CURLcode code)
{
    if (code != CURLE_OUT_OF_MEMORY || (errno != EMFILE && errno != ENFILE))
        return code;
    remote->socket_errno = errno;
    return CURLE_COULDNT_CONNECT;
}

static const char *hint_for(CURLcode code)
{
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        return "; if the server has a private certificate, name it in \"ca-file\"";
    if (code == CURLE_USE_SSL_FAILED)
        return "; \"starttls: false\" would send without encryption";
    return "";
}

void remote_explain(const Remote *remote, CURLcode code, GError **error)
{
    if (code == CURLE_OPERATION_TIMEDOUT && remote_time_left(remote) == 0) {
        set_failure(error, "%s: timed out after %gs", remote->name,
                    (double)remote->timeout / ROTA_SECOND);
        return;
    }

    if (code == CURLE_COULDNT_CONNECT && remote->socket_errno) {
        set_failure(error, "%s: cannot make a socket: %s", remote->name,
                    g_strerror(remote->socket_errno));
        return;
    }

    /* The details of these two quote a whole URL. */
    bool has_detail =
        *remote->detail && code != CURLE_COULDNT_RESOLVE_PROXY && code != CURLE_URL_MALFORMAT;
    set_failure(error, "%s: %s%s", remote->name,
                has_detail ? remote->detail : curl_easy_strerror(code), hint_for(code));
}
