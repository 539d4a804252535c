/* Composes a mail. What its job leaves out becomes a report on the run that called it. */

#include "../common/failure.h"
#include "../common/template.h"
#include "mail.h"

/* A mailbox that began with a dash could pass for an option of sendmail, and one with a bar or a
 * slash for a command or a file. */
#define MAILBOX "(?![-|/])[^\\x00-\\x20\\x7f<>()\\[\\],;:\\\\\"]+"
#define NAME "\"(?<quoted>[^\"\\r\\n]*)\"|(?<plain>[^\"<>,\\r\\n]*?)"

/* An address as people write it: root, ada@example.org, or Ada <ada@example.org>. */
static const char address_pattern[] = "\\G\\s*(?:(?:" NAME ")[ \\t]*<(?<inner>" MAILBOX ")>"
                                      "|(?<bare>" MAILBOX "))\\s*(?:,\\s*|$)";

/* The text of whichever group has some, or NULL. */
static char *fetch_either(const GMatchInfo *match, const char *first, const char *second)
{
    g_autofree char *one = g_match_info_fetch_named(match, first);
    g_autofree char *other = g_match_info_fetch_named(match, second);

    if (one && *one)
        return g_steal_pointer(&one);
    return other && *other ? g_steal_pointer(&other) : NULL;
}

enum {
    LONGEST_LINE = 76,
    LONGEST_PLAIN_HEADER = 900, /* no line of a mail may pass 998 */
    WORD_BYTES = 36,            /* up to 3 more finish a character; in base64 that fits a line */
};

/* Headers are encoded by RFC 2047 and bodies by RFC 2045: in ASCII, and in lines that every server
 * accepts. */

static bool is_plain(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (!g_ascii_isprint(*at))
            return false;
    }
    return strlen(text) <= LONGEST_PLAIN_HEADER && !strstr(text, "=?");
}

static void add_encoded_words(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);

    for (const char *word = valid, *end = valid; *word; word = end) {
        while (*end && end - word < WORD_BYTES)
            end = g_utf8_next_char(end);

        g_autofree char *encoded = g_base64_encode((const guchar *)word, (size_t)(end - word));
        g_string_append_printf(out, "=?UTF-8?B?%s?=%s", encoded, *end ? "\n " : "");
    }
}

static void add_address(GString *out, const char *name, const char *mailbox)
{
    if (!name) {
        g_string_append(out, mailbox);
        return;
    }
    if (is_plain(name) && !strpbrk(name, "\"\\"))
        g_string_append_printf(out, "\"%s\"", name);
    else
        add_encoded_words(out, name);
    g_string_append_printf(out, " <%s>", mailbox);
}

/* Adds the addresses of `text`, which commas part, to the header that `out` ends in. `mailboxes`
 * lists those of that header. `option` is for the message. */
static bool add_addresses(GString *out, GPtrArray *mailboxes, const char *text, const char *option,
                          GError **error)
{
    g_autoptr(GRegex) regex = g_regex_new(address_pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;

    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = fetch_either(match, "quoted", "plain");
        char *mailbox = fetch_either(match, "inner", "bare");

        add_address(g_string_append(out, mailboxes->len ? ",\n " : ""), name, mailbox);
        g_ptr_array_add(mailboxes, mailbox);
        g_match_info_fetch_pos(match, 0, NULL, &end);
    }
    if (end > 0 && !text[end])
        return true;
    return failure(error,
                   "\"%s\" has \"%s\"; write an address as me@example.org or "
                   "Name <me@example.org>",
                   option, text + end);
}

/* Servers may drop a space that ends a line, and give a meaning to a dot that begins one. */
static bool needs_quoting(const char *at, size_t column)
{
    if (*at == ' ' || *at == '\t')
        return at[1] == '\n' || at[1] == '\0';
    return !g_ascii_isprint(*at) || *at == '=' || (*at == '.' && column == 0);
}

static void add_quoted_line(GString *out, const char *line, size_t length)
{
    size_t start = out->len;

    for (const char *at = line; at < line + length; at++) {
        if (out->len - start + strlen("=XX=") > LONGEST_LINE)
            start = g_string_append(out, "=\n")->len;
        if (needs_quoting(at, out->len - start))
            g_string_append_printf(out, "=%02X", (guchar)*at);
        else
            g_string_append_c(out, *at);
    }
    g_string_append_c(out, '\n');
}

/* The headers that describe a body of plain text, the empty line, and that body. */
static void mime_add_body(GString *out, const char *text)
{
    g_string_append(out, "MIME-Version: 1.0\n"
                         "Content-Type: text/plain; charset=utf-8\n"
                         "Content-Transfer-Encoding: quoted-printable\n\n");
    while (*text) {
        size_t length = strcspn(text, "\n");

        add_quoted_line(out, text, length);
        text += length + (text[length] == '\n');
    }
}

/* By about.status. */
static const struct {
    const char *status, *words;
} outcomes[] = {
    { "ok", "has recovered" },  { "timeout", "timed out" }, { "interrupted", "was interrupted" },
    { "missed", "was missed" }, { "late", "is late" },
};

/* Each line of a report is there only if its key has some text. */
static const struct {
    const char *key, *text;
} report_lines[] = {
    { "about.status", "\nStatus:  {{about.status}}\n" },
    { "about.message", "Message: {{about.message}}\n" },
    { "about.run", "Run:     {{about.run}}\n" },
    { "about.due", "Due:     {{about.due}}\n" },
    { "about.output", "\nOutput:\n\n{{about.output}}" },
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

    if (!rota_run_info(run, "about.job"))
        return g_strdup_printf("{{job}} ran on %s", place);
    if (!rota_run_info(run, "failed.job"))
        return g_strdup_printf(
            "{{about.job}} %s on %s: {{about.status}}",
            g_str_equal(rota_run_info(run, "cause"), "output") ? "printed output" : "ended", place);
    return g_strdup_printf("{{about.job}} %s on %s",
                           outcome_in_words(rota_run_info(run, "about.status")), place);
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

    g_strdelimit(g_strstrip(subject), "\r\n\t", ' ');
    g_string_append(out, "\nSubject: ");
    if (is_plain(subject))
        g_string_append(out, subject);
    else
        add_encoded_words(out, subject);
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

    g_string_append_printf(out, "\nDate: %s\nMessage-ID: <%s@%s>\nAuto-Submitted: auto-generated\n",
                           date, id, g_get_host_name());
}

static bool add_sender(GString *out, GPtrArray *from, RotaRun *run, GError **error)
{
    const char *given = rota_option_string(run, "from");
    g_autofree char *usual = g_strconcat("rota@", g_get_host_name(), NULL);

    g_string_append(out, "From: ");
    if (!add_addresses(out, from, given ? given : usual, "from", error))
        return false;
    return from->len == 1 || failure(error, "\"from\" must be one address");
}

static bool add_recipients(GString *out, GPtrArray *to, RotaRun *run, GError **error)
{
    g_string_append(out, "\nTo: ");
    for (size_t i = 0; i < rota_option_count(run, "to"); i++) {
        if (!add_addresses(out, to, rota_option_item(run, "to", i), "to", error))
            return false;
    }
    return to->len > 0 || failure(error, "\"to\" is empty; list an address");
}

Email *email_new(RotaRun *run, GError **error)
{
    g_autoptr(GPtrArray) from = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) to = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) text = g_string_new(NULL);

    if (!add_sender(text, from, run, error) || !add_recipients(text, to, run, error) ||
        !template_check(rota_option_string(run, "subject"), "subject", error) ||
        !template_check(rota_option_string(run, "body"), "body", error))
        return NULL;
    g_ptr_array_add(to, NULL);
    add_subject(text, run);
    add_origin(text);
    add_body(text, run);

    Email email = { g_strdup(from->pdata[0]), (GStrv)g_ptr_array_steal(to, NULL),
                    g_steal_pointer(&text) };
    return g_memdup2(&email, sizeof email);
}

void email_free(Email *email)
{
    g_free(email->sender);
    g_strfreev(email->recipients);
    g_string_free(email->text, TRUE);
    g_free(email);
}
