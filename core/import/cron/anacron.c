/* Reads an anacrontab. */

#include <string.h>

#include "import/cron/crontab.h"
#include "lib/base/quantity.h"

#define STAMP_FOLDER "/var/spool/anacron"

enum {
    DAY_MINUTES = 24 * 60,
    DEBIAN_START = 7 * 60 + 30, /* the minute of the day at which Debian first starts anacron */
    LONGEST_PERIOD = 10000,     /* days */
    MONTHLY = -2,
    YEARLY = -3,
};

/* In days, or one of the two longer ones. -1 if it is none. */
static int read_period(const char *word)
{
    static const struct {
        const char *name;
        int period;
    } names[] = {
        { "@daily", 1 },       { "@weekly", 7 },        { "@monthly", MONTHLY },
        { "@yearly", YEARLY }, { "@annually", YEARLY },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_str_equal(word, names[i].name))
            return names[i].period;
    }
    return import_read_number(word) <= LONGEST_PERIOD ? import_read_number(word) : -1;
}

/* Negative if START_HOURS_RANGE is unreadable. */
static int first_minute(const char *range)
{
    if (!range)
        return DEBIAN_START;
    if (!g_regex_match_simple("^\\s*([01]?\\d|2[0-3])-\\d\\d?\\s*$", range, 0, 0))
        return -1;
    return 60 * (int)g_ascii_strtoll(range, NULL, 10);
}

/* The day on which anacron last ran the job, which it keeps as YYYYMMDD. */
static bool read_stamp(const char *id, GDate *day)
{
    g_autofree char *path = g_build_filename(STAMP_FOLDER, id, NULL);
    g_autofree char *text = NULL;
    int stamp =
        g_file_get_contents(path, &text, NULL, NULL) ? import_read_number(g_strstrip(text)) : -1;

    if (stamp < 19700101 || stamp > 21000101 ||
        !g_date_valid_dmy((GDateDay)(stamp % 100), stamp / 100 % 100, (GDateYear)(stamp / 10000)))
        return false;
    g_date_set_dmy(day, (GDateDay)(stamp % 100), stamp / 100 % 100, (GDateYear)(stamp / 10000));
    return true;
}

/* One period after the last run; if that is past or unknown, the next time that the minute comes.
 */
static const char *first_slot(const ImportPlace *place, const char *id, int period, int minute)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    GDate soonest = { 0 }, due = { 0 };

    g_date_set_time_t(&soonest, (time_t)g_date_time_to_unix(now));
    g_date_add_days(&soonest,
                    60 * g_date_time_get_hour(now) + g_date_time_get_minute(now) >= minute);
    if (read_stamp(id, &due))
        g_date_add_days(&due, (unsigned)period);
    if (!g_date_valid(&due) || g_date_compare(&due, &soonest) < 0)
        due = soonest;
    return import_printf(place, "%d-%02d-%02d %02d:%02d", g_date_get_year(&due),
                         g_date_get_month(&due), g_date_get_day(&due), minute / 60, minute % 60);
}

static void set_times(CrontabReader *reader, ImportJob *job, int period, int minute)
{
    const ImportPlace *place = &reader->place;
    const char *days = period == MONTHLY ? "1 *" : period == YEARLY ? "1 1" : "* *";

    if (period > 1) {
        job->keys[KEY_EVERY] = import_printf(place, "%dd", period);
        job->keys[KEY_FROM] = first_slot(place, job->name, period, minute);
    } else if (period == 0) { /* whenever anacron is started, which is each hour */
        job->keys[KEY_SCHEDULE] = import_printf(place, "%d %d-23 * * *", minute % 60, minute / 60);
    } else {
        job->keys[KEY_SCHEDULE] =
            import_printf(place, "%d %d %s *", minute % 60, minute / 60, days);
    }
    if (reader->random_delay > 0)
        job->keys[KEY_JITTER] = import_keep(place, rota_duration_format(reader->random_delay).text);
    job->keys[KEY_CATCH_UP] = "latest";
}

static bool read_job(CrontabReader *reader, const char *line, ImportJob *job)
{
    const ImportPlace *place = &reader->place;
    int period = read_period(import_take_word(place, &line));
    int delay = import_read_number(import_take_word(place, &line));
    int start = MAX(first_minute(crontab_variable(reader, "START_HOURS_RANGE")), 0);

    job->name = import_take_word(place, &line);
    if (period == -1 || delay < 0 || !*line || strpbrk(job->name, "/*"))
        return import_refuse(place, "write a period in days or @monthly, a delay in minutes, a "
                                    "name and a command; for a crontab, leave out --from anacron");
    set_times(reader, job, period, (start + delay % DAY_MINUTES) % DAY_MINUTES);
    job->keys[KEY_USER] = g_str_has_suffix(reader->path, "/etc/anacrontab") ? "root" : NULL;
    crontab_set_user(reader, job);
    job->keys[KEY_DIR] = "/";
    job->keys[KEY_POOL] = "anacron"; /* distributions start it with -s, for one job at a time */
    job->keys[KEY_ENV_FILE] = LOCALE_FILES;
    if (!crontab_variable(reader, "NO_MAIL_OUTPUT"))
        mail_set(reader, job, false);
    return crontab_set_command(reader, job, line);
}

/* A value keeps its blanks and quotes, but for those of anacron's own settings. */
static void read_variable(CrontabReader *reader, const char *line)
{
    static const char *const settings[] = { "MAILFROM", "MAILTO", "RANDOM_DELAY", NULL };
    static const char *const paths[] = { "HOME", "PATH", "SHELL", NULL };
    const char *name = crontab_variable_name(reader, line);
    const char *value = crontab_find_equals(line) + 1;

    if (!name)
        return;
    if (g_strv_contains(settings, name) && crontab_unquote(reader, value))
        value = crontab_unquote(reader, value);
    if (g_str_equal(name, "START_HOURS_RANGE") && first_minute(value) < 0)
        import_error(&reader->place, "START_HOURS_RANGE must be two hours, such as 3-22");
    else if (g_str_equal(name, "START_HOURS_RANGE"))
        import_warn(&reader->place, "jobs start at the first of these hours, but one that was "
                                    "missed is made up at any hour");
    else if (g_str_equal(name, "PREFERRED_HOUR"))
        import_warn(&reader->place, "only commands see PREFERRED_HOUR; change the jobs' times");
    else if (g_strv_contains(paths, name) && g_regex_match_simple("^[\\s\"']|\\s$", value, 0, 0))
        import_warn(&reader->place,
                    "anacron keeps the blanks and quotes around a value, and so do these jobs; "
                    "remove them");
    crontab_set_variable(reader, name, value);
}

const Dialect dialect_anacron = { NULL, read_variable, read_job };
