/* Picks the negative replies that matter out of an SMTP dialogue. */

#include "refusal.h"

#include "../common/template.h"

#define RECIPIENT_COMMAND "RCPT TO:"

enum { MOST_BYTES = 4096 };

struct Refusals {
    char *user, *password;
    char *recipient; /* the one that the last command named, or NULL */
    GString *text;
    size_t kept; /* bytes of it, which are about recipients and so outlast the next command */
    bool has_quit;
};

Refusals *refusals_new(const char *user, const char *password)
{
    Refusals *refusals = g_new0(Refusals, 1);

    refusals->user = g_strdup(user);
    refusals->password = g_strdup(password);
    refusals->text = g_string_new(NULL);
    return refusals;
}

void refusals_free(Refusals *refusals)
{
    g_free(refusals->user);
    g_free(refusals->password);
    g_free(refusals->recipient);
    g_string_free(refusals->text, TRUE);
    g_free(refusals);
}

/* A refusal that libcurl gets past, as it does that of EHLO by saying HELO, is forgotten. */
void refusals_note_command(Refusals *refusals, const char *line)
{
    refusals->has_quit |= g_str_equal(line, "QUIT");
    if (refusals->has_quit)
        return;
    g_string_truncate(refusals->text, refusals->kept);
    g_clear_pointer(&refusals->recipient, g_free);
    if (g_str_has_prefix(line, RECIPIENT_COMMAND))
        refusals->recipient = g_strdup(line + strlen(RECIPIENT_COMMAND));
}

void refusals_note_reply(Refusals *refusals, const char *line)
{
    GString *text = refusals->text;
    bool is_negative = *line == '4' || *line == '5';
    bool is_last_line = line[strspn(line, G_CSET_DIGITS)] != '-';

    if (!is_negative || refusals->has_quit || text->len >= MOST_BYTES)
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

char *refusals_quote(const Refusals *refusals)
{
    g_autoptr(GString) text = g_string_new(refusals->text->str);
    GString *line = g_string_new(NULL);

    if (refusals->user && refusals->password && *refusals->password)
        hide_password(text, refusals->user, refusals->password);

    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    escape_header(line, valid);
    return g_string_free(line, FALSE);
}
