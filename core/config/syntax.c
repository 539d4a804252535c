/* Finds the cause of a YAML error in the line that has it. */

#include "config/syntax.h"

#include <string.h>

#include "config/keys.h"

#define CURLY_QUOTES "\u201c\u201d\u201e\u2018\u2019\u201a"
#define BYTE_ORDER_MARK "\ufeff"

/* libyaml's words for what it met, and what most often mends that. */
static const struct {
    const char *problem, *hint;
} hints[] = {
    { "mapping values are not allowed",
      "indent the keys of one map alike, and put text that holds \": \" in quotes" },
    { "could not find expected ':'", "write key: value, with a space after the colon" },
    { "escape", "write \\\\ for a backslash between double quotes, or use single quotes" },
    { "hexdecimal", "write \\\\ for a backslash between double quotes, or use single quotes" },
    { "unexpected end of stream", "close the quote" },
    { "unexpected document indicator", "close the quote" },
    { "',' or ']'", "close the list with ], and quote each item that holds any of , : [ ] { }" },
    { "',' or '}'", "close the map with }, and quote each value that holds any of , : [ ] { }" },
    { "", "indent the keys of one map alike, and quote the whole of a value that begins with a "
          "quote or a bracket" },
};

/* The first `size` bytes as UTF-8, by the encoding that libyaml found and as far as they are sound.
 * The caller frees them. */
static char *decode(const YamlSource *source, size_t size)
{
    yaml_encoding_t encoding = source->parser->encoding;
    const char *bytes = source->bytes->str;
    gsize taken; /* asking for it lets the last character be a partial one */

    if (encoding != YAML_UTF16LE_ENCODING && encoding != YAML_UTF16BE_ENCODING) {
        const char *start = bytes + (g_str_has_prefix(bytes, BYTE_ORDER_MARK) ? MIN(size, 3) : 0);
        const char *end;

        g_utf8_validate(start, bytes + size - start, &end);
        return g_strndup(start, (size_t)(end - start));
    }

    char *text = g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", &taken, NULL, NULL);
    return text ? text : g_strdup("");
}

/* NULL after the last line. */
static const char *next_line(const char *line)
{
    const char *end = line + strcspn(line, "\r\n");

    return *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
}

/* The caller frees it. */
static char *line_at(const YamlSource *source, FilePlace place)
{
    g_autofree char *text = decode(source, source->bytes->len);
    const char *line = text;

    for (uint32_t number = 1; line && number < place.line; number++)
        line = next_line(line);
    return line ? g_strndup(line, strcspn(line, "\r\n")) : g_strdup("");
}

static const char *at_column(const char *line, FilePlace place)
{
    return g_utf8_offset_to_pointer(line, MIN((glong)place.column - 1, g_utf8_strlen(line, -1)));
}

/* What `pattern` captures in `text`; NULL if it does not match. The caller frees it. */
static char *capture(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

/* No plugin has yet said which of its options are secret, so a value is shown only if it stands
 * under one of rota's own keys or looks like a schedule. */
static bool may_show(const char *key, const char *value)
{
    const Key *known = key ? keys_find(job_keys, key) : NULL;
    g_autofree char *schedule = capture("^([*?][-*?/,0-9]*( +[-*?/,#\\w]+){4,6}|@every [ .\\w]+|"
                                        "@(reboot|(hour|dai|week|month|year)ly))$",
                                        value);

    return schedule || (known && !known->may_hold_secrets && !strstr(value, "with:"));
}

/* `key: "value"`, or the value alone. The caller frees it. */
static char *quoted(const char *key, const char *value)
{
    GString *out = g_string_new(may_show(key, value) ? value : "...");
    const char *quote = strpbrk(out->str, "\"\\") ? "'" : "\"";

    if (*quote == '\'')
        g_string_replace(out, "'", "''", 0);
    g_string_append(g_string_prepend(out, quote), quote);
    if (key)
        g_string_prepend(g_string_prepend(out, ": "), key);
    return g_string_free(out, FALSE);
}

void syntax_report_unquoted(const YamlSource *source, FilePlace place, const char *cause)
{
    g_autofree char *line = line_at(source, place);
    const char *start = at_column(line, place);
    g_autofree char *before = g_strndup(line, (gsize)(start - line));
    g_autofree char *key = capture("([-\\w]+):\\s+$", before);
    bool in_flow = strpbrk(before, "[{") != NULL;
    g_autofree char *value =
        capture(in_flow ? "^(.*?)\\s*(, |[]}]|$)" : "^(.*?)(\\s+#.*|\\s*)$", start);
    g_autofree char *mended = quoted(key, value ? value : "");

    problems_add(source->problems, place, "%s; put the text in quotes: %s", cause, mended);
}

static void report_tab(const YamlSource *source, FilePlace place, const char *line)
{
    size_t indent = strspn(line, " \t");
    g_autofree char *key = capture("^\\s*([^\\s:]+):(\\s|$)", line);
    const char *value = key ? line + indent + strlen(key) + 1 : line + indent;
    g_autoptr(GString) mended = g_string_new_len(line, value - line);

    g_string_append(mended, !*value || may_show(key, value) ? value : key ? " ..." : "...");
    g_string_replace(mended, "\t", "  ", 0);
    if (line[indent])
        problems_add(source->problems, place,
                     "a tab indents this line, and YAML allows only spaces; write \"%s\"",
                     mended->str);
    else
        problems_add(source->problems, place,
                     "this blank line holds a tab, and YAML allows only spaces; empty the line");
}

/* For bytes that are no text, libyaml tells their offset alone. */
static void report_encoding(const YamlSource *source)
{
    const yaml_parser_t *parser = source->parser;
    g_autofree char *text = decode(source, parser->problem_offset);
    const char *line = text;
    FilePlace place = { source->file, 1, 1 };

    for (const char *next; (next = next_line(line)); line = next)
        place.line++;
    place.column += (uint32_t)g_utf8_strlen(line, -1);
    if (strstr(parser->problem, "control") && parser->problem_value != 0)
        problems_add(source->problems, place,
                     "YAML allows no control character such as this U+%04X; remove it",
                     (unsigned)parser->problem_value);
    else
        problems_add(source->problems, place,
                     "the file is not UTF-8 text, nor UTF-16 with a byte-order mark; save it as "
                     "UTF-8");
}

static void report_as_libyaml_does(const YamlSource *source, FilePlace place)
{
    const yaml_parser_t *parser = source->parser;
    g_autofree char *context = NULL;
    size_t row = 0;

    while (!strstr(parser->problem, hints[row].problem))
        row++;
    if (parser->context)
        context = g_strdup_printf(" %s that begins on line %zu", parser->context,
                                  parser->context_mark.line + 1);
    problems_add(source->problems, place, "this is not YAML: %s%s; %s", parser->problem,
                 context ? context : "", hints[row].hint);
}

static bool is_curly_quote(const char *at)
{
    return *at && g_utf8_strchr(CURLY_QUOTES, -1, g_utf8_get_char(at));
}

static bool has_curly_quote(const char *text)
{
    while (*text && !is_curly_quote(text))
        text = g_utf8_next_char(text);
    return *text;
}

/* With a no-break space after its colon a key is mere text, which goes wrong only lines later. */
static bool report_no_break_space(const YamlSource *source, FilePlace stop)
{
    g_autofree char *text = decode(source, source->bytes->len);
    FilePlace place = { source->file, 1, 1 };

    for (const char *line = text; line && place.line <= stop.line; line = next_line(line)) {
        const char *at = line + strspn(line, " ");

        if (*at != '#' && !g_str_has_prefix(at, NO_BREAK_SPACE)) {
            at += strcspn(at, ":\r\n");
            at += *at == ':';
        }
        if (g_str_has_prefix(at, NO_BREAK_SPACE)) {
            place.column += (uint32_t)g_utf8_pointer_to_offset(line, at);
            problems_add(source->problems, place, NO_BREAK_SPACE_MESSAGE);
            return true;
        }
        place.line++;
    }
    return false;
}

void syntax_report(const YamlSource *source)
{
    const yaml_parser_t *parser = source->parser;

    if (parser->error == YAML_MEMORY_ERROR)
        g_error("no memory to parse YAML");
    if (parser->error == YAML_READER_ERROR) {
        report_encoding(source);
        return;
    }

    /* These errors are noticed past their cause, which is where the scanner's token began. */
    bool is_alias = g_strcmp0(parser->context, "while scanning an alias") == 0;
    bool is_late = is_alias || strstr(parser->problem, "expected ':'") ||
                   strstr(parser->problem, "end of stream");
    FilePlace place = source_place(source, is_late ? parser->context_mark : parser->problem_mark);
    g_autofree char *line = line_at(source, place);
    char culprit = *at_column(line, place);
    g_autofree char *cause = g_strdup_printf("unquoted text cannot begin with %c in YAML", culprit);

    if (culprit == '\t')
        report_tab(source, place, line);
    else if (g_str_has_prefix(line, "```"))
        problems_add(source->problems, place, "this ``` line is Markdown, not YAML; remove it");
    else if (is_alias || (culprit && strstr(parser->problem, "cannot start any token")))
        syntax_report_unquoted(source, place, cause);
    else if (has_curly_quote(line))
        problems_add(source->problems, place,
                     "YAML does not take this line's curly quotes for quotes; type straight ones");
    else if (!report_no_break_space(source, place))
        report_as_libyaml_does(source, place);
}

/* A crontab shows itself in its first line that is no comment and sets no variable. */
bool syntax_report_crontab(const YamlSource *source)
{
    const char *line = source->bytes->str;
    FilePlace place = { source->file, 1, 1 };

    line += g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    for (; line; line = next_line(line), place.line++) {
        line += strspn(line, " \t");
        if (!strchr("#\r\n", *line) && line[strcspn(line, "=:*/\r\n")] != '=')
            break;
    }
    if (!line || !(g_ascii_isdigit(*line) || *line == '*' || *line == '@'))
        return false;

    g_autofree char *first = g_strndup(line, strcspn(line, "\r\n"));
    g_autofree char *times = capture("^(@[a-z]+|[-*/,~0-9]+(\\s+[-*/,~\\w]+){4})\\s+\\S", first);
    if (!times)
        return false;

    problems_add(source->problems, place,
                 "this is a crontab, not YAML; turn it into YAML with `rota import %s`, and add "
                 "--system if its lines name a user",
                 problems_file_name(source->problems, source->file));
    return true;
}

void syntax_mend_typography(const YamlSource *source, FilePlace place, const char *key, char *text)
{
    if (g_str_has_prefix(text, NO_BREAK_SPACE)) {
        problems_add(source->problems, place, NO_BREAK_SPACE_MESSAGE);
        return;
    }
    if (!is_curly_quote(text) || problems_are_too_many(source->problems))
        return;

    /* Prose may begin with a quotation; a quote that ends the text, or never closes, was syntax. */
    char *inside = g_utf8_next_char(text);
    char *last = g_utf8_prev_char(text + strlen(text));
    if (last > text && is_curly_quote(last))
        *last = '\0';
    else if (has_curly_quote(inside))
        return;
    memmove(text, inside, strlen(inside) + 1);

    g_autofree char *mended = quoted(key, text);
    problems_add(source->problems, place,
                 "YAML does not take curly quotes for quotes; type straight ones: %s", mended);
}
