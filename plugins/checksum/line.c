/* Converts between a manifest's lines and what they say. */

#include "line.h"

#include <stdbool.h>

/* In a line that begins with a backslash, each of these is written as a backslash and a letter. */
static const char awkward[] = "\\\n\r";
static const char letters[] = "\\nr";

char *line_format(const char *digest, const char *path)
{
    GString *line = g_string_new(strpbrk(path, awkward) ? "\\" : "");

    /* sha256sum would take a bare dash for its standard input. */
    g_string_append_printf(line, "%s  %s", digest, g_str_equal(path, "-") ? "./" : "");
    for (; *path; path++) {
        const char *found = strchr(awkward, *path);

        if (found)
            g_string_append_c(line, '\\');
        g_string_append_c(line, found ? letters[found - awkward] : *path);
    }
    return g_string_free(g_string_append_c(line, '\n'), FALSE);
}

static char *unescape(const char *text)
{
    g_autoptr(GString) path = g_string_new(NULL);

    for (; *text; text++) {
        if (*text != '\\') {
            g_string_append_c(path, *text);
            continue;
        }

        const char *found = *++text ? strchr(letters, *text) : NULL;
        if (!found)
            return NULL;
        g_string_append_c(path, awkward[found - letters]);
    }
    return g_strdup(path->str);
}

char *line_parse(const char *line, char digest[DIGEST_LENGTH + 1])
{
    bool is_escaped = *line == '\\';

    line += is_escaped;
    for (size_t i = 0; i < DIGEST_LENGTH; i++) {
        if (!g_ascii_isxdigit(*line))
            return NULL;
        digest[i] = g_ascii_tolower(*line++);
    }
    digest[DIGEST_LENGTH] = '\0';

    /* The star marks binary mode, which changes nothing on Linux. */
    if (!(g_str_has_prefix(line, "  ") || g_str_has_prefix(line, " *")) || !line[2])
        return NULL;
    return is_escaped ? unescape(line + 2) : g_strdup(line + 2);
}
