/* Takes a file apart into lines and words. */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "import/import.h"
#include "lib/base/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

GBytes *import_read_bytes(const char *path, GError **error)
{
    FILE *file = g_str_equal(path, "-") ? stdin : fopen(path, "re");
    g_autoptr(GString) bytes = g_string_sized_new(MOST_IMPORT_BYTES + 1);
    size_t size = file ? fread(bytes->str, 1, MOST_IMPORT_BYTES + 1, file) : 0;
    int cause = !file || ferror(file) ? errno : 0;

    if (file && file != stdin)
        fclose(file);
    if (!cause)
        return g_bytes_new(bytes->str, size);
    rota_error_set(error, ROTA_ERROR_FAILED, "cannot read %s: %s%s", path, g_strerror(cause),
                   cause == EISDIR ? "; name the files in it" : "");
    return NULL;
}

/* The caller frees the result. NULL if the file is too large, or no text. */
static char *text_of(const ImportPlace *place, GBytes *file)
{
    size_t size;
    const char *bytes = g_bytes_get_data(file, &size);

    if (size > MOST_IMPORT_BYTES)
        import_error(place, "the file is larger than the limit of 1 MB; split it");
    else if (size > 0 && memchr(bytes, '\0', size))
        import_error(place, "the file has NUL bytes, so it is UTF-16 or no text at all; "
                            "save it as UTF-8");
    else
        return g_strndup(size > 0 ? bytes : "", size);
    return NULL;
}

/* A line ends with LF, CRLF, CR or the file. */
static char *cut_line(char **at)
{
    char *line = *at;
    char *end = line + strcspn(line, "\r\n");

    *at = end + (end[0] == '\r' && end[1] == '\n') + (*end != '\0');
    *end = '\0';
    return line;
}

/* Removes the backslash at the end of a line that goes on. */
static bool take_joint(GString *line, LineJoining joining)
{
    size_t count = 0;

    while (count < line->len && line->str[line->len - 1 - count] == '\\')
        count++;
    if (joining == JOIN_NEVER || count == 0 || (joining == JOIN_UNIT && count % 2 == 0))
        return false;
    g_string_truncate(line, line->len - 1);
    g_string_append(line, joining == JOIN_UNIT ? " " : "");
    return true;
}

/* It moves the place on by the lines that it takes. The caller frees the result. */
static char *take_line(ImportPlace *place, char **at, LineJoining joining)
{
    GString *line = g_string_new(NULL);

    for (bool goes_on = true; goes_on && **at; place->line++) {
        const char *part = cut_line(at);
        char first = part[strspn(part, BLANKS)];

        if (joining == JOIN_UNIT && (first == '#' || first == ';'))
            goes_on = line->len > 0;
        else
            goes_on = take_joint(g_string_append(line, part), joining);
    }
    return g_string_free(line, FALSE);
}

GArray *import_split_lines(ImportPlace place, GBytes *bytes, LineJoining joining)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(ImportLine));
    g_autofree char *text = text_of(&place, bytes);
    char *at = text && g_str_has_prefix(text, BYTE_ORDER_MARK) ? text + 3 : text;

    while (at && *at && place.line <= MOST_IMPORT_LINES) {
        ImportPlace start = place;
        g_autofree char *whole = take_line(&place, &at, joining);
        ImportLine line = { start.line, import_keep(&place, whole + strspn(whole, BLANKS)) };

        if (g_str_has_prefix(line.text, "\033["))
            import_error(&start, "this line has a terminal's colour codes; remove them");
        else if (*line.text == '#' || g_utf8_validate(line.text, -1, NULL))
            g_array_append_val(lines, line);
        else
            import_error(&start, "this line is not UTF-8; convert the file, as with "
                                 "`iconv -f latin1 -t utf-8`");
    }
    if (at && *at)
        import_error(&place, "the file is past the limit of %d lines; split it", MOST_IMPORT_LINES);
    return lines;
}

const char *import_take_word(const ImportPlace *place, const char **at)
{
    size_t length = strcspn(*at, BLANKS);
    g_autofree char *word = g_strndup(*at, length);

    *at += length + strspn(*at + length, BLANKS);
    return import_keep(place, word);
}
