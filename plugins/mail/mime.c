/* Encodes headers by RFC 2047 and bodies by RFC 2045. */

#include "mime.h"

#include "address.h"

enum {
    LONGEST_LINE = 76,
    LONGEST_PLAIN_HEADER = 900, /* no line of a mail may pass 998 */
    WORD_BYTES = 36,            /* up to 3 more finish a character; in base64 that fits a line */
};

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

void mime_add_text_header(GString *out, const char *name, const char *text)
{
    g_autofree char *line = g_strdelimit(g_strstrip(g_strdup(text)), "\r\n\t", ' ');

    g_string_append_printf(out, "%s: ", name);
    if (is_plain(line))
        g_string_append(out, line);
    else
        add_encoded_words(out, line);
    g_string_append_c(out, '\n');
}

static void add_address(GString *out, const Address *address)
{
    if (!address->name) {
        g_string_append(out, address->mailbox);
        return;
    }
    if (is_plain(address->name) && !strpbrk(address->name, "\"\\"))
        g_string_append_printf(out, "\"%s\"", address->name);
    else
        add_encoded_words(out, address->name);
    g_string_append_printf(out, " <%s>", address->mailbox);
}

void mime_add_address_header(GString *out, const char *name, const GPtrArray *addresses)
{
    g_string_append_printf(out, "%s: ", name);
    for (unsigned i = 0; i < addresses->len; i++) {
        add_address(out, addresses->pdata[i]);
        g_string_append(out, i + 1 < addresses->len ? ",\n " : "\n");
    }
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

void mime_add_body(GString *out, const char *text)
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
