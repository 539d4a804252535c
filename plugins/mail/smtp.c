/* Speaks SMTP through libcurl. */

#include <stdatomic.h>

#include "../common/failure.h"
#include "../common/template.h"
#include "mail.h"

#define RECIPIENT_COMMAND "RCPT TO:"

enum { MOST_REFUSAL_BYTES = 4096 };

/* What the server has refused, in its own words. */
typedef struct {
    char *user, *password; /* to be hidden if the server quotes them; may be NULL */
    char *recipient;       /* the one that the last command named, or NULL */
    GString *text;
    size_t kept; /* bytes of it, which are about recipients and so outlast the next command */
    bool has_quit;
} Refusals;

/* A refusal that libcurl gets past, as it does that of EHLO by saying HELO, is forgotten. */
static void refusals_add_command(Refusals *refusals, const char *line)
{
    refusals->has_quit |= g_str_equal(line, "QUIT");
    if (refusals->has_quit)
        return;
    g_string_truncate(refusals->text, refusals->kept);
    g_clear_pointer(&refusals->recipient, g_free);
    if (g_str_has_prefix(line, RECIPIENT_COMMAND))
        refusals->recipient = g_strdup(line + strlen(RECIPIENT_COMMAND));
}

static void refusals_add_reply(Refusals *refusals, const char *line)
{
    GString *text = refusals->text;
    bool is_negative = *line == '4' || *line == '5';
    bool is_last_line = line[strspn(line, G_CSET_DIGITS)] != '-';

    if (!is_negative || refusals->has_quit || text->len >= MOST_REFUSAL_BYTES)
        return;
    g_string_append_printf(text, "%s%s", text->len ? " " : "", line);
    if (refusals->recipient && is_last_line) {
        g_string_append_printf(text, " (for %s)", refusals->recipient);
        refusals->kept = text->len;
    }
}

static void hide_base64(GString *text, const char *secret, size_t size)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)secret, size);

    g_string_replace(text, encoded, "***", 0);
}

/* As AUTH PLAIN sends it, as AUTH LOGIN does, and as it is. */
static void hide_password(GString *text, const char *user, const char *password)
{
    g_autoptr(GString) plain = g_string_new(NULL);

    g_string_append(g_string_append_c(plain, '\0'), user);
    g_string_append(g_string_append_c(plain, '\0'), password);
    hide_base64(text, plain->str, plain->len);
    hide_base64(text, password, strlen(password));
    g_string_replace(text, password, "***", 0);
}

/* The negative replies to any recipient and to the last command before QUIT, as one short line of
 * text. It is empty if there were none. The caller frees it. */
static char *refusals_quote(const Refusals *refusals)
{
    g_autoptr(GString) text = g_string_new(refusals->text->str);
    GString *line = g_string_new(NULL);

    if (refusals->user && refusals->password && *refusals->password)
        hide_password(text, refusals->user, refusals->password);

    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    escape_header(line, valid);
    return g_string_free(line, FALSE);
}

struct Smtp {
    Remote remote;
    CURLU *url;
    struct curl_slist *recipients;
    GString *text;
    size_t sent; /* bytes of it */
    Refusals refusals;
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
        refusals_add_command(refusals, line);
    else
        refusals_add_reply(refusals, line);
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

static void set_email(Smtp *smtp, const Email *email)
{
    CURL *easy = smtp->remote.easy;

    for (char **recipient = email->recipients; *recipient; recipient++)
        smtp->recipients = curl_slist_append(smtp->recipients, *recipient);
    curl_easy_setopt(easy, CURLOPT_MAIL_FROM, email->sender);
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
    smtp->refusals.user = login_part(run, "user", smtp->url, CURLUPART_USER);
    smtp->refusals.password = login_part(run, "password", smtp->url, CURLUPART_PASSWORD);
    curl_easy_setopt(smtp->remote.easy, CURLOPT_DEBUGFUNCTION, on_dialogue);
    curl_easy_setopt(smtp->remote.easy, CURLOPT_DEBUGDATA, &smtp->refusals);
    curl_easy_setopt(smtp->remote.easy, CURLOPT_VERBOSE, 1L);
}

Smtp *smtp_new(RotaRun *run, const Email *email, const char *host, gint64 began, GError **error)
{
    Smtp *smtp = g_new0(Smtp, 1);
    const char *url = rota_option_string(run, "url");

    smtp->url = curl_url();
    smtp->text = with_network_newlines(email->text);
    smtp->refusals.text = g_string_new(NULL);
    if (!remote_init(&smtp->remote, run, url, "smtp", began, error)) {
        smtp_free(smtp);
        return NULL;
    }

    CURL *easy = smtp->remote.easy;
    curl_url_set(smtp->url, CURLUPART_URL, url, CURLU_NON_SUPPORT_SCHEME);
    set_greeting(smtp, host);
    set_email(smtp, email);
    listen_for_refusals(smtp, run);
    if (rota_option_bool(run, "starttls"))
        curl_easy_setopt(easy, CURLOPT_USE_SSL, (long)CURLUSESSL_ALL);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, smtp);

    /* This brings QUIT into the blocking call; otherwise it would be said when the handle is freed.
     */
    curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L);
    return smtp;
}

void smtp_free(gpointer data)
{
    Smtp *smtp = data;

    remote_clear(&smtp->remote);
    curl_url_cleanup(smtp->url);
    g_free(smtp->refusals.user);
    g_free(smtp->refusals.password);
    g_free(smtp->refusals.recipient);
    g_string_free(smtp->refusals.text, TRUE);
    curl_slist_free_all(smtp->recipients);
    g_string_free(smtp->text, TRUE);
    g_free(smtp);
}

const Remote *smtp_remote(const Smtp *smtp)
{
    return &smtp->remote;
}

static bool judge(const Smtp *smtp, CURLcode result, GError **error)
{
    g_autofree char *reason = refusals_quote(&smtp->refusals);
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
    CURLcode result = remote_refine_result(&smtp->remote, curl_easy_perform(smtp->remote.easy));
    bool is_sent = judge(smtp, result, error);

    g_clear_pointer(&smtp->remote.easy, curl_easy_cleanup);
    return is_sent;
}

void smtp_abandon(Smtp *smtp)
{
    smtp->abandoned = true;
}
