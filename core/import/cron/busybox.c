/* Reads a crontab as the crond of BusyBox does. */

#include <glib-unix.h>
#include <pwd.h>
#include <string.h>

#include "import/cron/crontab.h"

enum { MINUTE, HOUR, DAY, MONTH, WEEKDAY, FIELDS };

/* Its days begin at 0, so a step from a star gives the even ones. */
static const struct {
    int first, last;
    const char *names; /* three letters for each value */
} fields[FIELDS] = {
    [MINUTE] = { 0, 59, "" },
    [HOUR] = { 0, 23, "" },
    [DAY] = { 0, 31, "" },
    [MONTH] = { 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec" },
    [WEEKDAY] = { 0, 6, "sunmontuewedthufrisat" },
};

/* Times */

/* Negative if there is none at the cursor. */
static int take_value(size_t field, const char **at)
{
    const char *names = fields[field].names;
    char *end;

    for (const char *name = names; *name; name += 3) {
        if (g_ascii_strncasecmp(name, *at, 3) == 0) {
            *at += 3;
            return fields[field].first + (int)(name - names) / 3;
        }
    }
    if (!g_ascii_isdigit(**at))
        return -1;

    guint64 number = g_ascii_strtoull(*at, &end, 10);
    *at = end;
    return (int)MIN(number, G_MAXINT16);
}

/* A range wraps. One whose end is out of range goes round and round, and is an error. */
static bool add_range(FieldValues *set, int from, int until, int step)
{
    enum { MOST_TURNS = 1023 };
    int count = set->last - set->first + 1;

    for (int turn = 0; turn < MOST_TURNS; turn++) {
        int index = (from - set->first + count + turn) % count;

        set->has[index] |= turn == 0 || (step > 0 && turn % step == 0);
        if (set->first + index == until)
            return true;
    }
    return false;
}

static bool take_item(size_t field, const char **at, FieldValues *set)
{
    bool is_star = **at == '*';
    int from = is_star ? set->first : take_value(field, at);
    int until = is_star ? set->last : from;
    int step = 1;

    *at += is_star;
    if (from >= 0 && !is_star && **at == '-') {
        ++*at;
        until = take_value(field, at);
    }
    if (until >= 0 && **at == '/') {
        ++*at;
        step = take_value(MINUTE, at);
    }
    return until >= 0 && add_range(set, from, until, step);
}

/* After an error, crond goes on with the values that it has found so far. */
static FieldValues read_field(CrontabReader *reader, size_t field, const char *text)
{
    FieldValues set = { .first = fields[field].first, .last = fields[field].last };
    const char *at = text;
    bool is_sound = take_item(field, &at, &set);

    while (is_sound && *at == ',') {
        at++;
        is_sound = take_item(field, &at, &set);
    }
    if (!is_sound || *at)
        import_warn(&reader->place,
                    "busybox finds an error in \"%s\" and reads it as \"%s\", and "
                    "so does this job",
                    text, field_format(&reader->place, &set, true));
    return set;
}

static bool is_full(const FieldValues *set)
{
    return field_count(set) == set->last - set->first + 1;
}

/* A day field that leaves nothing out gives way to the other. Otherwise either may match. False if
 * no day does. */
static bool format_days(const ImportPlace *place, const FieldValues *sets, const char **texts)
{
    FieldValues days = { .first = 1, .last = 31 };

    memcpy(days.has, sets[DAY].has + 1, 31);

    bool has_days = !is_full(&sets[DAY]) && field_count(&days) > 0;
    bool has_weekdays = !is_full(&sets[WEEKDAY]) && field_count(&sets[WEEKDAY]) > 0;
    texts[DAY] = has_days ? field_format(place, &days, !has_weekdays) : "*";
    texts[WEEKDAY] = has_weekdays ? field_format(place, &sets[WEEKDAY], !has_days) : "*";
    return has_days || has_weekdays || (is_full(&sets[DAY]) && is_full(&sets[WEEKDAY]));
}

static void read_times(CrontabReader *reader, const char **at, ImportJob *job)
{
    const ImportPlace *place = &reader->place;
    const char *line = *at;
    FieldValues sets[FIELDS];
    const char *texts[FIELDS + 1] = { 0 };
    bool matches = true;

    for (size_t field = 0; field < FIELDS; field++) {
        sets[field] = read_field(reader, field, import_take_word(place, at));
        texts[field] = field_format(place, &sets[field], true);
        matches &= *texts[field] || field == DAY || field == WEEKDAY;
    }
    matches &= format_days(place, sets, texts);

    g_autofree char *expression = g_strjoinv(" ", (char **)texts);
    g_autofree char *written = g_strchomp(g_strndup(line, (size_t)(*at - line)));
    if (matches && import_is_schedule(expression, NULL))
        job->keys[KEY_SCHEDULE] = import_keep(place, expression);
    else
        crontab_leave_unscheduled(reader, written);
}

/* Jobs */

/* crond passes on its own environment, which `user` would clear. It runs as root, so only another
 * user's job needs that key. */
static void set_user(CrontabReader *reader, ImportJob *job)
{
    const ImportPlace *place = &reader->place;
    const char *name = reader->owner ? reader->owner : g_get_user_name();

    if (reader->owner && !g_str_equal(name, "root")) {
        job->keys[KEY_USER] = name;
        if (import_is_first(place, "environment", name))
            import_warn(place, "with a `user`, a job gets neither the container's PATH nor its "
                               "other variables; list those that it needs in `env`");
        return;
    }

    g_autofree struct passwd *entry = reader->owner ? g_unix_get_passwd_entry(name, NULL) : NULL;
    job->keys[KEY_DIR] = import_keep(place, entry ? entry->pw_dir : g_get_home_dir());
    import_set_variable(place, job->variables, "HOME", job->keys[KEY_DIR]);
    import_set_variable(place, job->variables, "LOGNAME", name);
    import_set_variable(place, job->variables, "USER", name);
}

static bool read_job(CrontabReader *reader, const char *line, ImportJob *job)
{
    size_t length = strcspn(line, "#");
    const char *at = import_printf(&reader->place, "%.*s", (int)length, line);

    if (*at != '@')
        read_times(reader, &at, job);
    else if (!crontab_read_name(reader, &at, job))
        return false;
    if (line[length] && !strchr(BLANKS, line[length - 1]))
        import_warn(&reader->place, "busybox ends the line at the #, and so does this job");
    if (!crontab_set_command(reader, job, at))
        return false;
    set_user(reader, job);
    if (crontab_variable(reader, "MAILTO"))
        mail_set(reader, job, false);
    import_set_variable(&reader->place, job->variables, "MAILTO", NULL);
    import_set_variable(&reader->place, job->variables, "SHELL", job->keys[KEY_SHELL]);
    return true;
}

/* A value is one word, with any quotes that it has. Only the mail's header takes them off. */
static void read_variable(CrontabReader *reader, const char *line)
{
    const char *name = crontab_variable_name(reader, line);
    const char *written = crontab_find_equals(line) + 1;
    const char *value =
        import_printf(&reader->place, "%.*s", (int)strcspn(written, BLANKS "#"), written);

    if (g_str_has_prefix(line, "MAILTO=") && crontab_unquote(reader, value))
        crontab_set_variable(reader, name, crontab_unquote(reader, value));
    else if (g_str_has_prefix(line, "PATH=") || g_str_has_prefix(line, "SHELL="))
        crontab_set_variable(reader, name, value);
    else if (name)
        import_warn(&reader->place, "busybox reads only MAILTO=, PATH= and SHELL=, so this line "
                                    "is left out");
}

const Dialect dialect_busybox = { NULL, read_variable, read_job };
