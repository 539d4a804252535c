/* Speaks SMTP through libcurl. */

#include "smtp.h"

#include <stdatomic.h>

struct Smtp {
    Remote remote;
    struct curl_slist *recipients;
    GString *text;
    size_t sent; /* bytes of it */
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

Smtp *smtp_new(RotaRun *run, const Letter *letter, GError **error)
{
    Smtp *smtp = g_new0(Smtp, 1);

    if (!remote_init(&smtp->remote, run, rota_option_string(run, "url"), "smtp", error)) {
        smtp_free(smtp);
        return NULL;
    }

    CURL *easy = smtp->remote.easy;
    set_letter(smtp, letter);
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
    curl_slist_free_all(smtp->recipients);
    if (smtp->text)
        g_string_free(smtp->text, TRUE);
    g_free(smtp);
}

const Remote *smtp_remote(const Smtp *smtp)
{
    return &smtp->remote;
}

bool smtp_send(gpointer data, GError **error)
{
    Smtp *smtp = data;
    CURLcode result = remote_note_result(&smtp->remote, curl_easy_perform(smtp->remote.easy));

    if (result != CURLE_OK)
        remote_explain(&smtp->remote, smtp->abandoned ? CURLE_OPERATION_TIMEDOUT : result, error);
    g_clear_pointer(&smtp->remote.easy, curl_easy_cleanup);
    return result == CURLE_OK;
}

void smtp_abandon(Smtp *smtp)
{
    smtp->abandoned = true;
}
