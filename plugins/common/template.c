/* Fills in placeholders, escaped for the place that they land in. */

#include "template.h"

#include "failure.h"

/* In characters. Servers refuse a header of more than a few kilobytes. */
enum { LONGEST_IN_HEADER = 500 };

#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z "._-"

static const char *const keys[] = {
    "job",           "run",          "attempt",       "due",
    "date",          "cause",        "dir",           "node",
    "fence",         "about.job",    "about.run",     "about.status",
    "about.message", "about.output", "about.due",     "about.date",
    "failed.job",    "failed.run",   "failed.status", "failed.message",
    "failed.output", "failed.due",   "failed.date",   NULL,
};

void escape_text(GString *out, const char *value)
{
    for (const char *at = value; at && *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        bool is_plain = !g_unichar_iscntrl(c) || c == '\n' || c == '\t';

        if (!g_str_has_prefix(at, "\r\n"))
            g_string_append_unichar(out, is_plain ? c : 0xfffd);
    }
}

void escape_header(GString *out, const char *value)
{
    const char *at = value ? value : "";

    for (size_t count = 0; *at && count < LONGEST_IN_HEADER; at = g_utf8_next_char(at), count++) {
        gunichar c = g_utf8_get_char(at);

        g_string_append_unichar(out, g_unichar_iscntrl(c) ? ' ' : c);
    }
    if (*at)
        g_string_append(out, "...");
}

void escape_url(GString *out, const char *value)
{
    if (value)
        g_string_append_uri_escaped(out, value, NULL, FALSE);
}

static bool ends_inside_string(const char *json)
{
    bool inside = false;

    for (; *json; json++) {
        if (*json == '\\' && json[1])
            json++;
        else if (*json == '"')
            inside = !inside;
    }
    return inside;
}

void escape_json(GString *out, const char *value)
{
    const char *quote = ends_inside_string(out->str) ? "" : "\"";

    if (!value) {
        g_string_append(out, *quote ? "null" : "");
        return;
    }
    g_string_append(out, quote);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            g_string_append_c(out, '\\');
        if ((guchar)*value < ' ')
            g_string_append_printf(out, "\\u%04x", (unsigned)*value);
        else
            g_string_append_c(out, *value);
    }
    g_string_append(out, quote);
}

/* XML cannot hold control characters, even as references. */
void escape_markup(GString *out, const char *value)
{
    g_autoptr(GString) text = g_string_new(NULL);

    escape_text(text, value);
    g_autofree char *markup = g_markup_escape_text(text->str, -1);
    g_string_append(out, markup);
}

/* rota has refused a file that names a param or a result which nothing supplies. */
static bool is_value(const char *name)
{
    return g_str_has_prefix(name, "param.") || g_str_has_prefix(name, "result.");
}

static bool is_known(const char *name)
{
    return is_value(name) || g_strv_contains(keys, name);
}

/* If a placeholder begins at `text`, returns its name, which the caller frees, and its end. */
static char *read_placeholder(const char *text, const char **end)
{
    if (!g_str_has_prefix(text, "{{"))
        return NULL;

    const char *name = text + 2 + strspn(text + 2, " ");
    size_t length = strspn(name, is_value(name) ? NAME_LETTERS G_CSET_DIGITS : NAME_LETTERS);
    const char *close = name + length + strspn(name + length, " ");
    if (length == 0 || !g_str_has_prefix(close, "}}"))
        return NULL;
    *end = close + 2;
    return g_strndup(name, length);
}

static bool is_doubled_brace(const char *text)
{
    return g_str_has_prefix(text, "{{{{");
}

bool template_check(const char *text, const char *option, GError **error)
{
    for (; text && *text; text += is_doubled_brace(text) ? 4 : 1) {
        const char *end;
        g_autofree char *name = read_placeholder(text, &end);

        if (name && !is_known(name)) {
            g_autofree char *known = g_strjoinv(", ", (char **)keys);
            return failure(error,
                           "\"%s\" has the unknown placeholder {{%s}}; use one of %s, param.NAME, "
                           "result.JOB.NAME",
                           option, name, known);
        }
    }
    return true;
}

char *template_expand(RotaRun *run, const char *text, Escape escape)
{
    GString *out = g_string_new(NULL);

    while (*text) {
        const char *end = text;
        g_autofree char *name = read_placeholder(text, &end);

        if (name && is_known(name)) {
            const char *value = rota_run_info(run, name);
            g_autofree char *valid = value ? g_utf8_make_valid(value, -1) : NULL;

            escape(out, valid);
            text = end;
        } else if (is_doubled_brace(text)) {
            g_string_append(out, "{{");
            text += 4;
        } else {
            g_string_append_c(out, *text++);
        }
    }
    return g_string_free(out, FALSE);
}
