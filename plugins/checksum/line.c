/* Converts between a manifest's lines and what they say. */

#include "checksum.h"

/* In a line that begins with a backslash, each of these is written as a backslash and a letter. */
static const char awkward[] = "\\\n\r";
static const char letters[] = "\\nr";

/* How a tagged line begins: from `sha256sum --tag` or BSD, and from OpenSSL before and since 3.0.
 */
static const char *const tags[] = { "SHA256 (", "SHA256(", "SHA2-256(" };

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

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static bool read_digest(const char *text, char digest[DIGEST_LENGTH + 1])
{
    if (strspn(text, "0123456789abcdefABCDEF") != DIGEST_LENGTH)
        return false;
    for (size_t i = 0; i < DIGEST_LENGTH; i++)
        digest[i] = g_ascii_tolower(text[i]);
    digest[DIGEST_LENGTH] = '\0';
    return true;
}

/* "DIGEST  NAME". A star before the name marks binary mode, which changes nothing on Linux, and BSD
 * writes only one space. */
static char *parse_plain(const char *line, char digest[DIGEST_LENGTH + 1])
{
    if (!read_digest(line, digest) || (line[DIGEST_LENGTH] != ' ' && line[DIGEST_LENGTH] != '\t'))
        return NULL;

    const char *name = line + DIGEST_LENGTH + 1;
    return g_strdup(name + (*name == ' ' || *name == '*'));
}

/* What follows the bracket in "SHA256 (NAME) = DIGEST". The name may hold brackets too. */
static char *parse_tagged(const char *name, char digest[DIGEST_LENGTH + 1])
{
    const char *end = strrchr(name, ')');
    const char *sign = end ? skip_blanks(end + 1) : "";

    if (*sign != '=')
        return NULL;

    const char *digits = skip_blanks(sign + 1);
    if (!read_digest(digits, digest) || *skip_blanks(digits + DIGEST_LENGTH))
        return NULL;
    return g_strndup(name, (size_t)(end - name));
}

static char *parse_any(const char *line, char digest[DIGEST_LENGTH + 1])
{
    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
        if (g_str_has_prefix(line, tags[i]))
            return parse_tagged(line + strlen(tags[i]), digest);
    }
    return parse_plain(line, digest);
}

char *line_parse(const char *line, char digest[DIGEST_LENGTH + 1])
{
    const char *start = skip_blanks(line);
    bool is_escaped = *start == '\\';
    g_autofree char *path = parse_any(start + is_escaped, digest);

    if (!path || !*path)
        return NULL;
    return is_escaped ? unescape(path) : g_steal_pointer(&path);
}
