/* Takes a crontab apart into its lines: comments, variables and jobs. */

#include <string.h>

#include "import/crontab-reader.h"
#include "lib/base/text.h"

static void clear_job(gpointer job)
{
    g_array_unref(((CrontabJob *)job)->variables);
}

Crontabs *crontabs_new(void)
{
    Crontabs *crontabs = g_new(Crontabs, 1);

    *crontabs = (Crontabs){
        .jobs = g_array_new(FALSE, FALSE, sizeof(CrontabJob)),
        .mailers = g_array_new(FALSE, FALSE, sizeof(CrontabMailer)),
        .preamble = g_string_new(NULL),
        .comments = g_string_new(NULL),
        .warnings = g_string_new(NULL),
        .errors = g_string_new(NULL),
        .strings = g_string_chunk_new(4096),
        .names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    g_array_set_clear_func(crontabs->jobs, clear_job);
    return crontabs;
}

void crontabs_free(Crontabs *crontabs)
{
    g_array_unref(crontabs->jobs);
    g_array_unref(crontabs->mailers);
    g_string_free(crontabs->preamble, TRUE);
    g_string_free(crontabs->comments, TRUE);
    g_string_free(crontabs->warnings, TRUE);
    g_string_free(crontabs->errors, TRUE);
    g_string_chunk_free(crontabs->strings);
    g_hash_table_unref(crontabs->names);
    g_free(crontabs);
}

G_GNUC_PRINTF(4, 0)
static void report(GString *out, const CrontabReader *reader, const char *kind, const char *format,
                   va_list arguments)
{
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    g_autofree char *line =
        g_strdup_printf("%s:%u: %s%s", reader->origin->name, reader->line, kind, what);

    rota_text_append_printable(out, line, strlen(line));
    g_string_append_c(out, '\n');
}

void crontab_warn(CrontabReader *reader, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(reader->crontabs->warnings, reader, "warning: ", format, arguments);
    va_end(arguments);
}

void crontab_error(CrontabReader *reader, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    report(reader->crontabs->errors, reader, "", format, arguments);
    va_end(arguments);
}

const char *crontab_keep(const CrontabReader *reader, const char *text)
{
    return text ? g_string_chunk_insert_const(reader->crontabs->strings, text) : NULL;
}

const char *crontab_take_word(const CrontabReader *reader, const char **at)
{
    size_t length = strcspn(*at, BLANKS);
    g_autofree char *word = g_strndup(*at, length);

    *at += length + strspn(*at + length, BLANKS);
    return crontab_keep(reader, word);
}

static void read_comment(CrontabReader *reader, char *line)
{
    GString *comments = reader->crontabs->comments;

    if (!g_utf8_validate(line, -1, NULL))
        crontab_warn(reader, "this comment is not UTF-8, so some of its bytes are spelt out");
    g_strchomp(line);
    rota_text_append_printable(comments, line, strlen(line));
    g_string_append_c(comments, '\n');
}

/* Comments that a blank line or a variable follows are not about the next job alone. */
static void end_paragraph(Crontabs *crontabs)
{
    GString *comments = crontabs->comments;

    if (comments->len > 0 && !g_str_has_suffix(comments->str + comments->len - 2, "\n\n"))
        g_string_append_c(comments, '\n');
    if (crontabs->jobs->len == 0) {
        g_string_append(crontabs->preamble, comments->str);
        g_string_truncate(comments, 0);
    }
}

static void read_line(CrontabReader *reader, char *line)
{
    line += strspn(line, BLANKS);
    if (*line == '#')
        read_comment(reader, line);
    else if (!g_utf8_validate(line, -1, NULL))
        crontab_error(reader, "this line is not UTF-8; convert the file, as with "
                              "`iconv -f latin1 -t utf-8`");
    else if (*line == '\0' || crontab_read_variable(reader, line))
        end_paragraph(reader->crontabs);
    else
        crontab_read_job(reader, line);
}

/* A line ends with LF, CRLF, CR or the file. */
static void read_lines(CrontabReader *reader, char *text)
{
    for (; *text; reader->line++) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");

        if (reader->line > MOST_CRONTAB_LINES) {
            crontab_error(reader, "the crontab is past the limit of %d lines; split it",
                          MOST_CRONTAB_LINES);
            return;
        }
        text = end + (end[0] == '\r' && end[1] == '\n') + (*end != '\0');
        *end = '\0';
        read_line(reader, line);
    }
    end_paragraph(reader->crontabs);
}

void crontabs_read(Crontabs *crontabs, const CrontabOrigin *origin, const char *bytes, size_t size)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    CrontabReader reader = { .crontabs = crontabs, .origin = origin, .line = 1 };

    if (size > MOST_CRONTAB_BYTES) {
        crontab_error(&reader, "the crontab is larger than the limit of 1 MB; split it");
        return;
    }
    if (memchr(bytes, '\0', size)) {
        crontab_error(&reader, "the file has NUL bytes, so it is UTF-16 or no text at all; "
                               "save it as UTF-8");
        return;
    }

    if (origin->is_passed_over)
        crontab_warn(&reader, "Debian's cron passes over a file of this name, and other crons over "
                              "backups; leave it out, unless its jobs are to run");

    g_autofree char *text = g_strndup(bytes, size);
    crontab_start_variables(&reader);
    read_lines(&reader, text + (g_str_has_prefix(text, byte_order_mark) ? 3 : 0));
    g_array_unref(reader.variables);
}
