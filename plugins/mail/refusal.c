/* Makes a message out of an SMTP server's negative replies. */

#include "refusal.h"

#include "../common/template.h"

enum { MOST_BYTES = 4096 };

void refusal_add_reply(GString *refusal, const char *line, size_t size)
{
    g_autofree char *reply = g_strstrip(g_utf8_make_valid(line, (gssize)size));
    bool is_negative = *reply == '4' || *reply == '5';
    bool is_goodbye = g_str_has_prefix(reply, "221");

    if (is_negative && refusal->len < MOST_BYTES)
        g_string_append_printf(refusal, "%s%s", refusal->len ? " " : "", reply);
    else if (!is_negative && !is_goodbye)
        g_string_truncate(refusal, 0);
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

char *refusal_quote(const GString *refusal, const char *user, const char *password)
{
    g_autoptr(GString) text = g_string_new(refusal->str);
    GString *line = g_string_new(NULL);

    if (user && password && *password)
        hide_password(text, user, password);

    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    escape_header(line, valid);
    return g_string_free(line, FALSE);
}
