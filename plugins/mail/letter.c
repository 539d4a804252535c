/* Composes a mail. What its job leaves out becomes a report on the run that called it. */

#include "letter.h"

#include "../common/failure.h"
#include "../common/template.h"
#include "address.h"
#include "mime.h"

/* By failed.status. */
static const struct {
    const char *status, *words;
} outcomes[] = {
    { "ok", "has recovered" },
    { "timeout", "timed out" },
    { "interrupted", "was interrupted" },
    { "missed", "was missed" },
};

/* Each line of a report is there only if its key has some text. */
static const struct {
    const char *key, *text;
} report_lines[] = {
    { "failed.status", "\nStatus:  {{failed.status}}\n" },
    { "failed.message", "Message: {{failed.message}}\n" },
    { "failed.run", "Run:     {{failed.run}}\n" },
    { "failed.output", "\nOutput:\n\n{{failed.output}}" },
};

static const char *outcome_in_words(const char *status)
{
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++) {
        if (g_strcmp0(status, outcomes[i].status) == 0)
            return outcomes[i].words;
    }
    return "failed";
}

/* Both of these return templates. */
static char *headline(RotaRun *run)
{
    const char *place = rota_run_info(run, "node") ? "{{node}}" : g_get_host_name();

    if (!rota_run_info(run, "failed.job"))
        return g_strdup_printf("{{job}} ran on %s", place);
    return g_strdup_printf("{{failed.job}} %s on %s",
                           outcome_in_words(rota_run_info(run, "failed.status")), place);
}

static char *report(RotaRun *run)
{
    g_autofree char *first = headline(run);
    GString *text = g_string_new(NULL);

    g_string_append_printf(text, "The job %s.\n", first);
    for (size_t i = 0; i < G_N_ELEMENTS(report_lines); i++) {
        const char *value = rota_run_info(run, report_lines[i].key);

        if (value && *value)
            g_string_append(text, report_lines[i].text);
    }
    return g_string_free(text, FALSE);
}

static void add_subject(GString *out, RotaRun *run)
{
    const char *given = rota_option_string(run, "subject");
    g_autofree char *news = headline(run);
    g_autofree char *usual = g_strconcat("[rota] ", news, NULL);
    g_autofree char *subject = template_expand(run, given ? given : usual, escape_header);

    mime_add_text_header(out, "Subject", subject);
}

static void add_body(GString *out, RotaRun *run)
{
    const char *given = rota_option_string(run, "body");
    g_autofree char *usual = report(run);
    g_autoptr(GString) body = g_string_new(NULL);
    g_autofree char *filled = template_expand(run, given ? given : usual, escape_text);

    g_string_replace(g_string_assign(body, filled), "\r\n", "\n", 0);
    mime_add_body(out, body->str);
}

/* Auto-Submitted keeps holiday notices from answering. */
static void add_origin(GString *out)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *date = g_date_time_format(now, "%a, %d %b %Y %H:%M:%S %z");
    g_autofree char *id = g_uuid_string_random();

    g_string_append_printf(out, "Date: %s\nMessage-ID: <%s@%s>\nAuto-Submitted: auto-generated\n",
                           date, id, g_get_host_name());
}

static bool read_sender(GPtrArray *from, RotaRun *run, GError **error)
{
    const char *given = rota_option_string(run, "from");
    g_autofree char *usual = g_strconcat("rota@", g_get_host_name(), NULL);

    if (!addresses_parse(from, given ? given : usual, "from", error))
        return false;
    return from->len == 1 || failure(error, "\"from\" must be one address");
}

static bool read_recipients(GPtrArray *to, RotaRun *run, GError **error)
{
    for (size_t i = 0; i < rota_option_count(run, "to"); i++) {
        if (!addresses_parse(to, rota_option_item(run, "to", i), "to", error))
            return false;
    }
    return to->len > 0 || failure(error, "\"to\" is empty; list an address");
}

static GStrv mailboxes_of(const GPtrArray *addresses)
{
    GStrv mailboxes = g_new0(char *, addresses->len + 1);

    for (unsigned i = 0; i < addresses->len; i++)
        mailboxes[i] = g_strdup(((Address *)addresses->pdata[i])->mailbox);
    return mailboxes;
}

Letter *letter_new(RotaRun *run, GError **error)
{
    g_autoptr(GPtrArray) from = addresses_new();
    g_autoptr(GPtrArray) to = addresses_new();

    if (!read_sender(from, run, error) || !read_recipients(to, run, error) ||
        !template_check(rota_option_string(run, "subject"), "subject", error) ||
        !template_check(rota_option_string(run, "body"), "body", error))
        return NULL;

    Letter *letter = g_new(Letter, 1);
    letter->sender = g_strdup(((Address *)from->pdata[0])->mailbox);
    letter->recipients = mailboxes_of(to);
    letter->text = g_string_new(NULL);
    mime_add_address_header(letter->text, "From", from);
    mime_add_address_header(letter->text, "To", to);
    add_subject(letter->text, run);
    add_origin(letter->text);
    add_body(letter->text, run);
    return letter;
}

void letter_free(Letter *letter)
{
    g_free(letter->sender);
    g_strfreev(letter->recipients);
    g_string_free(letter->text, TRUE);
    g_free(letter);
}
