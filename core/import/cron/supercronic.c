/* Reads a crontab as supercronic does. */

#include <string.h>

#include "import/cron/crontab.h"

enum { SECOND, MINUTE, HOUR, DAY, MONTH, WEEKDAY, YEAR, FIELDS };

/* A command enters this before anything else, so it stays where `rota run` was started. */
#define DAEMON_FOLDER "/proc/self/cwd"

/* Only a bare star leaves a day field open. To rota, so does a star with a step. */
static const char *restrict_days(const ImportPlace *place, const char *field, const char *range)
{
    return g_str_has_prefix(field, "*/") ? import_printf(place, "%s%s", range, field + 1) : field;
}

/* Five fields begin with the minute, and so do six, which end with the year. */
static const char *take_times(const ImportPlace *place, const char **at, size_t count)
{
    const char *fields[FIELDS + 1] = { "0" };
    size_t first = count == FIELDS ? SECOND : MINUTE;

    for (size_t i = first; i < first + count; i++) {
        const char *word = import_take_word(place, at);

        fields[i] = g_str_equal(word, "?") ? "*" : word;
    }
    if (!g_str_equal(fields[DAY], "*") && !g_str_equal(fields[WEEKDAY], "*")) {
        fields[DAY] = restrict_days(place, fields[DAY], "1-31");
        fields[WEEKDAY] = restrict_days(place, fields[WEEKDAY], "0-6");
    }

    g_autofree char *expression =
        g_strjoinv(" ", (char **)fields + (fields[YEAR] ? SECOND : MINUTE));
    return import_keep(place, expression);
}

/* The most fields that make a schedule and leave a command are the times. */
static bool read_times(CrontabReader *reader, const char **at, ImportJob *job)
{
    g_autoptr(GError) error = NULL;

    for (size_t count = FIELDS; count >= FIELDS - 2; count--) {
        const char *rest = *at;
        const char *expression = take_times(&reader->place, &rest, count);

        g_clear_error(&error);
        if (*rest && import_is_schedule(expression, &error)) {
            job->keys[KEY_SCHEDULE] = expression;
            *at = rest;
            return true;
        }
    }
    return import_refuse(
        &reader->place, "%s",
        error ? error->message
              : "this line is too short; write five to seven fields, then the command");
}

static bool read_job(CrontabReader *reader, const char *line, ImportJob *job)
{
    if (!(*line == '@' ? crontab_read_name(reader, &line, job) : read_times(reader, &line, job)))
        return false;
    if (g_regex_match_simple("^[\\d*?][\\d*?,/-]*\\s", line, 0, 0))
        return import_refuse(&reader->place,
                             "the command begins with a field; to supercronic a sixth is the year, "
                             "so for seconds write seven");
    job->keys[KEY_TIMEZONE] = reader->zone;
    job->keys[KEY_DIR] = DAEMON_FOLDER;
    return crontab_set_command(reader, job, line);
}

/* A variable holds for the jobs above it too, so all are read first. */
static void start(CrontabReader *reader)
{
    for (unsigned i = 0; i < reader->lines->len; i++) {
        const ImportLine *line = &g_array_index(reader->lines, ImportLine, i);
        const char *equals = *line->text == '#' ? NULL : crontab_find_equals(line->text);

        reader->place.line = line->number;

        const char *name = equals ? crontab_variable_name(reader, line->text) : NULL;
        if (!name)
            continue;

        const char *value = crontab_unquote(reader, equals + 1);
        crontab_set_variable(reader, name, value ? value : equals + 1 + strspn(equals + 1, BLANKS));
    }
}

const Dialect dialect_supercronic = { start, NULL, read_job };
