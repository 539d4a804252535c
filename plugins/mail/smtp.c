/* Speaks SMTP through libcurl. */

#include "smtp.h"

#include <stdatomic.h>

#include "../common/failure.h"
#include "refusal.h"

struct Smtp {
    Remote remote;
    CURLU *url;
    struct curl_slist *recipients;
    GString *text;
    size_t sent; /* bytes of it */
    Refusals *refusals;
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

static int on_dialogue(CURL *easy G_GNUC_UNUSED, curl_infotype kind, char *bytes, size_t size,
                       void *refusals)
{
    if (kind != CURLINFO_HEADER_OUT && kind != CURLINFO_HEADER_IN)
        return 0;

    g_autofree char *line = g_strchomp(g_strndup(bytes, size));
    if (kind == CURLINFO_HEADER_OUT)
        refusals_note_command(refusals, line);
    else
        refusals_note_reply(refusals, line);
    return 0;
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

    /* One address that has gone must not keep an alert from the others. The three Ls are libcurl's.
     */
    curl_easy_setopt(easy, CURLOPT_MAIL_RCPT_ALLLOWFAILS, 1L);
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

/* libcurl's own errors have a reply's number at most. Its verbose mode shows the whole dialogue. */
static void listen_for_refusals(Smtp *smtp, RotaRun *run)
{
    g_autofree char *user = login_part(run, "user", smtp->url, CURLUPART_USER);
    g_autofree char *password = login_part(run, "password", smtp->url, CURLUPART_PASSWORD);

    smtp->refusals = refusals_new(user, password);
    curl_easy_setopt(smtp->remote.easy, CURLOPT_DEBUGFUNCTION, on_dialogue);
    curl_easy_setopt(smtp->remote.easy, CURLOPT_DEBUGDATA, smtp->refusals);
    curl_easy_setopt(smtp->remote.easy, CURLOPT_VERBOSE, 1L);
}

Smtp *smtp_new(RotaRun *run, const Letter *letter, const char *host, GError **error)
{
    Smtp *smtp = g_new0(Smtp, 1);
    const char *url = rota_option_string(run, "url");

    smtp->url = curl_url();
    if (!remote_init(&smtp->remote, run, url, "smtp", error)) {
        smtp_free(smtp);
        return NULL;
    }

    CURL *easy = smtp->remote.easy;
    curl_url_set(smtp->url, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME);
    set_greeting(smtp, host);
    set_letter(smtp, letter);
    listen_for_refusals(smtp, run);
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
    g_clear_pointer(&smtp->refusals, refusals_free);
    curl_slist_free_all(smtp->recipients);
    if (smtp->text)
        g_string_free(smtp->text, TRUE);
    g_free(smtp);
}

Remote *smtp_remote(Smtp *smtp)
{
    return &smtp->remote;
}

static bool judge(const Smtp *smtp, CURLcode result, GError **error)
{
    g_autofree char *reason = refusals_quote(smtp->refusals);
    g_autoptr(GError) cause = NULL;

    if (result == CURLE_OK)
        return !*reason ||
               failure(error, "%s: only some recipients got the mail; the server said: %s",
                       smtp->remote.name, reason);
    remote_explain(&smtp->remote, smtp->abandoned ? CURLE_OPERATION_TIMEDOUT : result, &cause);
    return failure(error, "%s%s%s", cause->message, *reason ? "; the server said: " : "", reason);
}

bool smtp_send(gpointer data, GError **error)
{
    Smtp *smtp = data;
    CURLcode result = remote_note_result(&smtp->remote, curl_easy_perform(smtp->remote.easy));
    bool is_sent = judge(smtp, result, error);

    g_clear_pointer(&smtp->remote.easy, curl_easy_cleanup);
    return is_sent;
}

void smtp_abandon(Smtp *smtp)
{
    smtp->abandoned = true;
}
