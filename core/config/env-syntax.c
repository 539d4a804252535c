/* Parses NAME=value lines by the rules of EnvironmentFile= in systemd.exec(5).
 *
 * It also takes a byte order mark, CRLF anywhere, and "export". It refuses a bad name and an
 * unclosed quote, with which systemd would start the command without some of its variables. */

#include <string.h>

#include "config/env-file.h"
#include "lib/base/error.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"

enum {
    MOST_VARIABLES = 1000,        /* a command's start compares each with every other */
    LONGEST_VARIABLE = 128 << 10, /* the kernel's limit for NAME=value and its NUL */
};

typedef struct {
    const char *at;
    unsigned line; /* that `at` is in */
} Cursor;

static char take(Cursor *cursor)
{
    cursor->line += *cursor->at == '\n';
    return *cursor->at++;
}

static bool is_at(const Cursor *cursor, const char *set)
{
    return *cursor->at && strchr(set, *cursor->at);
}

static bool is_at_line_end(const Cursor *cursor)
{
    return !*cursor->at || is_at(cursor, LINE_ENDS);
}

static void skip(Cursor *cursor, const char *set)
{
    while (is_at(cursor, set))
        take(cursor);
}

/* After a backslash between double quotes. */
static void read_quoted_escape(Cursor *cursor, GString *value)
{
    if (is_at(cursor, "\n"))
        take(cursor);
    else
        g_string_append_c(value, is_at(cursor, "\"\\`$") ? take(cursor) : '\\');
}

static bool read_quoted(Cursor *cursor, GString *value, GError **error)
{
    char quote = take(cursor);

    while (*cursor->at) {
        char next = take(cursor);

        if (next == quote)
            return true;
        if (next == '\\' && quote == '"')
            read_quoted_escape(cursor, value);
        else
            g_string_append_c(value, next);
    }
    return rota_invalid(error, "a quote in this value never closes; close it, or put \\ before it");
}

/* To the end of the line, without the blanks there. Quotes are plain characters here. Returns
 * whether it has a # after a blank. */
static bool read_unquoted(Cursor *cursor, GString *value)
{
    size_t kept = value->len;
    bool has_comment = false;

    while (!is_at_line_end(cursor)) {
        has_comment |= *cursor->at == '#' && strchr(BLANKS, cursor->at[-1]);

        char next = take(cursor);
        if (next != '\\')
            g_string_append_c(value, next);
        else if (is_at(cursor, LINE_ENDS))
            take(cursor);
        else if (*cursor->at)
            g_string_append_c(value, take(cursor));
        if (!strchr(BLANKS, next))
            kept = value->len;
    }
    g_string_truncate(value, kept);
    return has_comment;
}

/* Any number of quoted parts, and then perhaps one that is not. */
static bool read_value(Cursor *cursor, EnvVariable *variable, GError **error)
{
    g_autoptr(GString) value = g_string_new(NULL);

    for (skip(cursor, BLANKS); is_at(cursor, "'\""); skip(cursor, BLANKS)) {
        if (!read_quoted(cursor, value, error))
            return false;
    }
    variable->has_comment = read_unquoted(cursor, value);
    variable->value = g_strdup(value->str);
    return true;
}

/* There must be a "=" in the line. The caller frees the result. */
static char *read_name(Cursor *cursor)
{
    const char *start = cursor->at, *equals = strchr(start, '=');

    if (g_str_has_prefix(start, "export")) {
        const char *rest = start + strlen("export");
        size_t blanks = strspn(rest, BLANKS);

        if (blanks > 0 && rest + blanks < equals)
            start = rest + blanks;
    }
    cursor->at = equals + 1;
    return g_strchomp(g_strndup(start, (size_t)(equals - start)));
}

static bool check_variable(const EnvVariable *variable, GError **error)
{
    const char *name = variable->name;

    if (!*name || g_ascii_isdigit(*name) ||
        name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")])
        return rota_invalid(error, "what stands before \"=\" is no name; write letters, digits and "
                                   "_, with no digit first, or put a value of several lines in "
                                   "quotes");
    if (!g_utf8_validate(variable->value, -1, NULL))
        return rota_invalid(error, "this value is not UTF-8; save the file as UTF-8");
    if (strlen(name) + strlen(variable->value) + sizeof "=" > LONGEST_VARIABLE)
        return rota_invalid(error, "this variable is longer than Linux allows, which is 128 KiB; "
                                   "pass the name of a file instead");
    return true;
}

static bool read_line(Cursor *cursor, EnvFile *file, GError **error)
{
    bool is_comment = is_at(cursor, "#;");

    if (is_comment || cursor->at[strcspn(cursor->at, "=" LINE_ENDS)] != '=') {
        if (!is_comment && !file->ignored_line)
            file->ignored_line = cursor->line;
        cursor->at += strcspn(cursor->at, LINE_ENDS);
        return true;
    }
    if (file->variables->len == MOST_VARIABLES)
        return rota_invalid(error, "this is past the limit of %d variables; remove some",
                            MOST_VARIABLES);

    g_array_set_size(file->variables, file->variables->len + 1);
    EnvVariable *variable = &g_array_index(file->variables, EnvVariable, file->variables->len - 1);
    variable->line = cursor->line;
    variable->name = read_name(cursor);
    return read_value(cursor, variable, error) && check_variable(variable, error);
}

static bool read_lines(const char *path, const char *text, EnvFile *file, GError **error)
{
    Cursor cursor = { text, 1 };

    for (skip(&cursor, BLANKS LINE_ENDS); *cursor.at; skip(&cursor, BLANKS LINE_ENDS)) {
        unsigned line = cursor.line;

        if (!read_line(&cursor, file, error)) {
            g_prefix_error(error, "%s:%u: ", path, line);
            return false;
        }
    }
    return true;
}

/* Without a byte order mark, and with LF for each CRLF. The caller frees it. */
static char *decode(const char *path, const char *bytes, size_t size, GError **error)
{
    if (memchr(bytes, 0, size)) {
        rota_error_set(error, ROTA_ERROR_INVALID,
                       "%s holds a NUL byte, as UTF-16 does; save it as UTF-8", path);
        return NULL;
    }

    GString *text = g_string_sized_new(size);
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != '\r' || i + 1 == size || bytes[i + 1] != '\n')
            g_string_append_c(text, bytes[i]);
    }
    if (g_str_has_prefix(text->str, "\xef\xbb\xbf"))
        g_string_erase(text, 0, 3);
    return g_string_free(text, FALSE);
}

static void clear_variable(gpointer data)
{
    EnvVariable *variable = data;

    g_free(variable->name);
    g_free(variable->value);
}

static EnvFile *env_file_new(void)
{
    EnvFile *file = g_new0(EnvFile, 1);

    file->variables = g_array_new(FALSE, TRUE, sizeof(EnvVariable));
    g_array_set_clear_func(file->variables, clear_variable);
    return file;
}

void env_file_free(EnvFile *file)
{
    g_array_unref(file->variables);
    g_free(file);
}

EnvFile *env_file_parse(const char *path, const char *bytes, size_t size, GError **error)
{
    g_autofree char *text = decode(path, bytes, size, error);

    if (!text)
        return NULL;

    EnvFile *file = env_file_new();
    if (!read_lines(path, text, file, error))
        g_clear_pointer(&file, env_file_free);
    return file;
}
