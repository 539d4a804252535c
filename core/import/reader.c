/* Keeps what the lines of a crontab have given so far: its variables, texts and problems. */

#include <string.h>

#include "import/reader.h"
#include "lib/base/text.h"
#include "lib/calendar/zone.h"

/* cronie's own limit, in minutes. */
enum { LONGEST_RANDOM_DELAY = 24 * 60 };

void crontab_report(const CrontabReader *reader, bool is_error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    GString *out = is_error ? reader->crontabs->errors : reader->crontabs->warnings;
    g_autofree char *line = g_strdup_printf("%s:%u: %s%s", reader->origin->name, reader->line,
                                            is_error ? "" : "warning: ", what);

    rota_text_append_printable(out, line, strlen(line));
    g_string_append_c(out, '\n');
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

/* Variables */

static CrontabVariable *find(const CrontabReader *reader, const char *name)
{
    for (unsigned i = 0; i < reader->variables->len; i++) {
        CrontabVariable *variable = &g_array_index(reader->variables, CrontabVariable, i);

        if (g_str_equal(variable->name, name))
            return variable;
    }
    return NULL;
}

const char *crontab_variable(const CrontabReader *reader, const char *name)
{
    const CrontabVariable *variable = find(reader, name);

    return variable && *variable->value ? variable->value : NULL;
}

static void store(CrontabReader *reader, const char *name, const char *value)
{
    CrontabVariable variable = { crontab_keep(reader, name), crontab_keep(reader, value) };
    CrontabVariable *old = find(reader, name);

    if (old)
        *old = variable;
    else if (reader->variables->len < MOST_VARIABLES)
        g_array_append_val(reader->variables, variable);
    else
        crontab_error(reader, "the crontab is past the limit of %d variables", MOST_VARIABLES);
}

void crontab_start_variables(CrontabReader *reader)
{
    reader->variables = g_array_new(FALSE, FALSE, sizeof(CrontabVariable));
    store(reader, "SHELL", "/bin/sh");
    store(reader, "PATH", "/usr/bin:/bin");
}

static bool check_zone(CrontabReader *reader, const char *value)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RotaZone) zone = rota_zone_get(*value ? value : "UTC", &error);

    return zone || crontab_refuse(reader, "CRON_TZ: %s", error->message);
}

static bool set_random_delay(CrontabReader *reader, const char *value)
{
    guint64 minutes = 0;

    if (*value && !g_ascii_string_to_unsigned(value, 10, 0, LONGEST_RANDOM_DELAY, &minutes, NULL))
        return crontab_refuse(reader, "RANDOM_DELAY must be a number of minutes from 0 to %d",
                              LONGEST_RANDOM_DELAY);
    reader->random_delay = (RotaDuration)minutes * ROTA_MINUTE;
    return true;
}

/* Deals with a variable that means something to cron. False if the variable is to be left out. */
static bool apply(CrontabReader *reader, const char *name, const char *value)
{
    static const char *const headers[] = { "CONTENT_TRANSFER_ENCODING", "CONTENT_TYPE", NULL };
    static const char *const paths[] = { "HOME", "PATH", "SHELL", NULL };

    if (g_str_equal(name, "CRON_TZ"))
        return check_zone(reader, value);
    if (g_str_equal(name, "RANDOM_DELAY"))
        return set_random_delay(reader, value);
    if (g_str_equal(name, "LOGNAME")) {
        crontab_warn(reader, "cron does not let a crontab set LOGNAME, so it is left out");
        return false;
    }
    if (g_str_equal(name, "MAILTO")) {
        reader->mailto_line = reader->line;
        reader->warned_of_mail = false;
    }
    if (g_strv_contains(headers, name))
        crontab_warn(reader,
                     "rota's mail is always plain text in UTF-8; only commands will see this");
    if (g_strv_contains(paths, name) && (strchr(value, '$') || *value == '~'))
        crontab_warn(reader, "neither cron nor rota expands $ or ~ here; write the path out");
    return true;
}

/* Takes off the blanks around the text, and then a pair of quotes. NULL if a quote is unpaired. */
static char *unquote(char *text)
{
    size_t length = strlen(g_strstrip(text));

    if (*text != '"' && *text != '\'')
        return text;
    if (length < 2 || text[length - 1] != *text)
        return NULL;
    text[length - 1] = '\0';
    return text + 1;
}

bool crontab_read_variable(CrontabReader *reader, const char *line)
{
    size_t name_length = strcspn(line, BLANKS "=");
    const char *equals = line + name_length + strspn(line + name_length, BLANKS);

    if (*equals != '=')
        return false;

    g_autofree char *written_name = g_strndup(line, name_length);
    g_autofree char *written_value = g_strdup(equals + 1);
    const char *name = unquote(written_name);
    const char *value = unquote(written_value);
    if (!name || !*name || g_str_equal(name, "<<")) { /* as a key, that would be a merge */
        crontab_error(reader, "this variable has no proper name; write NAME=value");
    } else if (!value) {
        crontab_error(reader,
                      "the value of %s does not end with the quote that it begins with; close it, "
                      "and put any comment on a line of its own",
                      name);
    } else {
        if (value == written_value && (strstr(value, " #") || strstr(value, "\t#")))
            crontab_warn(reader, "to cron the # starts no comment, so it is part of %s", name);
        if (apply(reader, name, value))
            store(reader, name, value);
    }
    return true;
}
