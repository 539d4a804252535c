/* Spells out whatever could forge a line or control a terminal. */

#include "lib/base/text.h"

#include <string.h>

bool rota_text_is_harmless(gunichar c)
{
    bool separates_or_reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    bool is_character = g_unichar_validate(c) && c != 0xfffe && c != 0xffff;

    return c == '\t' || (is_character && !g_unichar_iscntrl(c) && !separates_or_reorders);
}

/* How many bytes at the front may be shown as they are. */
static size_t harmless_length(const char *bytes, const char *end)
{
    const char *at = bytes;

    while (at < end) {
        if (g_ascii_isprint(*at))
            at++;
        else if (rota_text_is_harmless(g_utf8_get_char_validated(at, end - at)))
            at = g_utf8_next_char(at);
        else
            break;
    }
    return (size_t)(at - bytes);
}

bool rota_text_is_printable(const char *text)
{
    return !text[harmless_length(text, text + strlen(text))] && !strchr(text, '\t');
}

static void append_spelt_out(GString *out, guchar byte)
{
    static const char hex[] = "0123456789abcdef";
    const char code[] = { '\\', 'x', hex[byte >> 4], hex[byte & 15] };

    if (byte == '\n' || byte == '\r')
        g_string_append(out, byte == '\n' ? "\\n" : "\\r");
    else
        g_string_append_len(out, code, sizeof code);
}

static void append(GString *out, const char *bytes, size_t size, bool keep_newlines)
{
    for (const char *end = bytes + size; bytes < end; bytes++) {
        size_t length = harmless_length(bytes, end);

        g_string_append_len(out, bytes, (gssize)length);
        bytes += length;
        if (bytes == end)
            break;
        if (keep_newlines && *bytes == '\n')
            g_string_append_c(out, '\n');
        else
            append_spelt_out(out, (guchar)*bytes);
    }
}

void rota_text_append_printable(GString *out, const char *bytes, size_t size)
{
    append(out, bytes, size, false);
}

char *rota_text_printable(const char *text)
{
    GString *out = g_string_new(NULL);

    append(out, text, strlen(text), false);
    return g_string_free(out, FALSE);
}

char *rota_text_printable_lines(const char *bytes, size_t size)
{
    GString *out = g_string_sized_new(size);

    append(out, bytes, size, true);
    return g_string_free(out, FALSE);
}

size_t rota_text_whole_size(const char *bytes, size_t size)
{
    const char *end = bytes + size;
    const char *last = g_utf8_find_prev_char(bytes, end);
    bool is_cut = last && *last && end - last < 4 &&
                  g_utf8_get_char_validated(last, end - last) == (gunichar)-2;

    return is_cut ? (size_t)(last - bytes) : size;
}

size_t rota_text_width(const char *text)
{
    size_t width = 0;

    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        if (c < 0x80)
            width++;
        else if (!g_unichar_iszerowidth(c))
            width += g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}
