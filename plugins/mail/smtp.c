/* Speaks SMTP through libcurl. */

#include "smtp.h"

#include <stdatomic.h>

#include "../common/failure.h"
#include "refusal.h"

struct Smtp {
    Remote remote;
    CURLU *url;
    char *user, *password; /* from the URL or the options; NULL for none */
    struct curl_slist *recipients;
    GString *text;
    size_t sent; /* bytes of it */
    GString *refusal;
    atomic_bool abandoned;
};

static size_t on_read(char *buffer, size_t size, size_t count, void *data)
{
    Smtp *smtp = data;
    size_t length = MIN(size * count, smtp->text->len - smtp->sent);

    memcpy(buffer, smtp->text->str + smtp->sent, length);
    smtp->sent += length;
    return length;
}

static size_t on_reply(char *line, size_t size, size_t count, void *data)
{
    refusal_add_reply(((Smtp *)data)->refusal, line, size * count);
    return size * count;
}

/* libcurl calls this at least once a second. */
static int on_progress(void *data, curl_off_t to_get G_GNUC_UNUSED, curl_off_t got G_GNUC_UNUSED,
                       curl_off_t to_send G_GNUC_UNUSED, curl_off_t sent G_GNUC_UNUSED)
{
    return ((Smtp *)data)->abandoned;
}

static GString *with_network_newlines(const GString *text)
{
    GString *copy = g_string_sized_new(text->len);

    for (const char *at = text->str; *at; at++) {
        if (*at == '\n')
            g_string_append_c(copy, '\r');
        g_string_append_c(copy, *at);
    }
    return copy;
}

static void set_letter(Smtp *smtp, const Letter *letter)
{
    CURL *easy = smtp->remote.easy;

    smtp->text = with_network_newlines(letter->text);
    for (char **recipient = letter->recipients; *recipient; recipient++)
        smtp->recipients = curl_slist_append(smtp->recipients, *recipient);
    curl_easy_setopt(easy, CURLOPT_MAIL_FROM, letter->sender);
    curl_easy_setopt(easy, CURLOPT_MAIL_RCPT, smtp->recipients);
    curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_read);
    curl_easy_setopt(easy, CURLOPT_READDATA, smtp);
}

/* libcurl greets with the URL's path. If there is none, it cuts the host's name at its first dot.
 */
static void set_greeting(Smtp *smtp, const char *host)
{
    g_autofree char *path = url_part(smtp->url, CURLUPART_PATH, 0);
    g_autofree char *own_path = g_strconcat("/", host, NULL);

    if (g_strcmp0(path, "/") == 0)
        curl_url_set(smtp->url, CURLUPART_PATH, own_path, CURLU_URLENCODE);

    g_autofree char *url = url_part(smtp->url, CURLUPART_URL, 0);
    curl_easy_setopt(smtp->remote.easy, CURLOPT_URL, url);
}

/* As in libcurl, an option goes before the URL. The caller frees the result. */
static char *login_part(RotaRun *run, const char *option, CURLU *url, CURLUPart which)
{
    const char *given = rota_option_string(run, option);

    return given ? g_strdup(given) : url_part(url, which, CURLU_URLDECODE);
}

static void listen_for_refusal(Smtp *smtp, RotaRun *run)
{
    smtp->user = login_part(run, "user", smtp->url, CURLUPART_USER);
    smtp->password = login_part(run, "password", smtp->url, CURLUPART_PASSWORD);
    curl_easy_setopt(smtp->remote.easy, CURLOPT_HEADERFUNCTION, on_reply);
    curl_easy_setopt(smtp->remote.easy, CURLOPT_HEADERDATA, smtp);
}

Smtp *smtp_new(RotaRun *run, const Letter *letter, const char *host, GError **error)
{
    Smtp *smtp = g_new0(Smtp, 1);
    const char *url = rota_option_string(run, "url");

    smtp->url = curl_url();
    smtp->refusal = g_string_new(NULL);
    if (!remote_init(&smtp->remote, run, url, "smtp", error)) {
        smtp_free(smtp);
        return NULL;
    }

    CURL *easy = smtp->remote.easy;
    curl_url_set(smtp->url, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME);
    set_greeting(smtp, host);
    set_letter(smtp, letter);
    listen_for_refusal(smtp, run);
    if (rota_option_bool(run, "starttls"))
        curl_easy_setopt(easy, CURLOPT_USE_SSL, (long)CURLUSESSL_ALL);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, smtp);

    /* This brings QUIT into the errand; otherwise it would be said when the handle is freed. */
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    return smtp;
}

void smtp_free(gpointer data)
{
    Smtp *smtp = data;

    remote_clear(&smtp->remote);
    curl_url_cleanup(smtp->url);
    g_free(smtp->user);
    g_free(smtp->password);
    g_string_free(smtp->refusal, TRUE);
    curl_slist_free_all(smtp->recipients);
    if (smtp->text)
        g_string_free(smtp->text, TRUE);
    g_free(smtp);
}

Remote *smtp_remote(Smtp *smtp)
{
    return &smtp->remote;
}

static void explain(const Smtp *smtp, CURLcode result, GError **error)
{
    g_autofree char *reason = refusal_quote(smtp->refusal, smtp->user, smtp->password);
    g_autoptr(GError) cause = NULL;

    remote_explain(&smtp->remote, smtp->abandoned ? CURLE_OPERATION_TIMEDOUT : result, &cause);
    set_failure(error, "%s%s%s", cause->message, *reason ? "; the server said: " : "", reason);
}

bool smtp_send(gpointer data, GError **error)
{
    Smtp *smtp = data;
    CURLcode result = remote_note_result(&smtp->remote, curl_easy_perform(smtp->remote.easy));

    if (result != CURLE_OK)
        explain(smtp, result, error);
    g_clear_pointer(&smtp->remote.easy, curl_easy_cleanup);
    return result == CURLE_OK;
}

void smtp_abandon(Smtp *smtp)
{
    smtp->abandoned = true;
}
