/* Reads the lines of a crontab that set variables. */

#include <string.h>

#include "import/cron/crontab.h"
#include "lib/calendar/zone.h"

/* cronie's own limit, in minutes. */
enum { LONGEST_RANDOM_DELAY = 24 * 60 };

const char *crontab_find_equals(const char *line)
{
    const char *name_end = line + strcspn(line, BLANKS "=");
    const char *equals = name_end + strspn(name_end, BLANKS);

    return *equals == '=' ? equals : NULL;
}

const char *crontab_variable(const CrontabReader *reader, const char *name)
{
    const char *value = import_variable(reader->variables, name);

    return value && *value ? value : NULL;
}

const char *crontab_unquote(const CrontabReader *reader, const char *text)
{
    g_autofree char *copy = g_strstrip(g_strdup(text));
    size_t length = strlen(copy);

    if (*copy != '"' && *copy != '\'')
        return import_keep(&reader->place, copy);
    if (length < 2 || copy[length - 1] != *copy)
        return NULL;
    copy[length - 1] = '\0';
    return import_keep(&reader->place, copy + 1);
}

const char *crontab_variable_name(CrontabReader *reader, const char *line)
{
    g_autofree char *written = g_strndup(line, strcspn(line, "="));
    const char *name = crontab_unquote(reader, written);

    if (name && *name && !g_str_equal(name, "<<")) /* as a key, that would be a merge */
        return name;
    import_error(&reader->place, "this variable has no proper name; write NAME=value");
    return NULL;
}

bool crontab_allow_cronie(CrontabReader *reader, const char *feature)
{
    const ImportPlace *place = &reader->place;

    if (reader->origin->format == FROM_CRON)
        return import_refuse(place, "Debian's cron has no %s; import this with --from cronie",
                             feature);
    if (reader->format == FROM_CRON && import_is_first(place, "cronie", place->file))
        import_warn(place,
                    "%s is carried over as cronie has it, but Debian's cron has none; say whose "
                    "file this is, with --from cronie or --from cron",
                    feature);
    return true;
}

static void set_zone(CrontabReader *reader, const char *value)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(RotaZone) zone = rota_zone_get(*value ? value : "UTC", &error);

    if (!zone)
        import_error(&reader->place, "CRON_TZ: %s", error->message);
    reader->zone = zone && *value ? value : NULL;
}

static void set_random_delay(CrontabReader *reader, const char *value)
{
    int minutes = *value ? import_read_number(value) : 0;

    if (minutes < 0 || minutes > LONGEST_RANDOM_DELAY)
        import_error(&reader->place, "RANDOM_DELAY must be a number of minutes from 0 to %d",
                     LONGEST_RANDOM_DELAY);
    else
        reader->random_delay = minutes * ROTA_MINUTE;
}

static void apply_cronie_setting(CrontabReader *reader, const char *name, const char *value)
{
    if (reader->origin->format == FROM_CRON)
        import_warn(&reader->place,
                    "%s means nothing to Debian's cron, so only commands see it; to have it "
                    "count, import this with --from cronie",
                    name);
    else if (crontab_allow_cronie(reader, name))
        (g_str_equal(name, "CRON_TZ") ? set_zone : set_random_delay)(reader, value);
}

void crontab_set_variable(CrontabReader *reader, const char *name, const char *value)
{
    static const char *const paths[] = { "HOME", "PATH", "SHELL", NULL };

    if (g_str_equal(name, "CRON_TZ") || g_str_equal(name, "RANDOM_DELAY"))
        apply_cronie_setting(reader, name, value);
    if (g_strv_contains(paths, name) && (strchr(value, '$') || *value == '~'))
        import_warn(&reader->place,
                    "neither cron nor rota expands $ or ~ here; write the path out");
    import_set_variable(&reader->place, reader->variables, name, value);
}

static void review_vixie_value(CrontabReader *reader, const char *name, const char *written)
{
    static const char *const headers[] = { "CONTENT_TRANSFER_ENCODING", "CONTENT_TYPE", NULL };
    const char *value = written + strspn(written, BLANKS);

    if (!*value)
        crontab_note_rejected(reader, "it wants an empty value in quotes");
    else if (!strchr("\"'", *value) && (strstr(value, " #") || strstr(value, "\t#")))
        import_warn(&reader->place, "to cron the # starts no comment, so it is part of %s", name);
    if (g_str_equal(name, "HOME") && *value == '/' && !g_file_test(value, G_FILE_TEST_IS_DIR))
        import_warn(&reader->place, "this machine has no such folder, so the jobs would fail");
    if (g_strv_contains(headers, name))
        import_warn(&reader->place,
                    "rota's mail is always plain text in UTF-8; only commands will see this");
}

void vixie_read_variable(CrontabReader *reader, const char *line)
{
    const char *name = crontab_variable_name(reader, line);
    const char *written = crontab_find_equals(line) + 1;
    const char *value = crontab_unquote(reader, written);

    if (!name)
        return;
    if (!value) {
        import_error(&reader->place,
                     "the value of %s does not end with the quote that it begins with; close it, "
                     "and put any comment on a line of its own",
                     name);
    } else if (g_str_equal(name, "LOGNAME") ||
               (g_str_equal(name, "USER") && reader->format == FROM_CRONIE)) {
        import_warn(&reader->place, "cron does not let a crontab set %s, so it is left out", name);
    } else {
        review_vixie_value(reader, name, written);
        crontab_set_variable(reader, name, value);
    }
}
