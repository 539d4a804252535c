/* Carries over what cron takes from its machine: variables, limits and the state of accounts. */

#include <glob.h>
#include <grp.h>
#include <pwd.h>
#include <shadow.h>
#include <string.h>

#include "config/env-file.h"
#include "import/cron/crontab.h"

enum { DAY_SECONDS = 24 * 60 * 60 };

bool machine_is_like(const char *distribution)
{
    g_autofree char *id = g_get_os_info(G_OS_INFO_KEY_ID);
    g_autofree char *like = g_get_os_info("ID_LIKE");

    return g_strcmp0(id, distribution) == 0 || (like && strstr(like, distribution));
}

ImportFormat crontab_format(const ImportOrigin *origin)
{
    static const char *const with_cronie[] = { "arch", "fedora", "gentoo", "rhel", "suse" };

    if (origin->format != FROM_UNNAMED)
        return origin->format;
    for (size_t i = 0; i < G_N_ELEMENTS(with_cronie); i++) {
        if (machine_is_like(with_cronie[i]))
            return FROM_CRONIE;
    }
    return FROM_CRON;
}

/* Those that are neither blank nor comments. The caller frees the array of ImportLine. */
static GArray *read_settings(ImportPlace *place, const char *path)
{
    g_autoptr(GBytes) bytes = import_read_bytes(path, NULL);

    *place = (ImportPlace){ place->import, import_keep(place, path), 1, .is_unused = true };
    if (!bytes)
        return g_array_new(FALSE, FALSE, sizeof(ImportLine));

    GArray *lines = import_split_lines(*place, bytes, JOIN_NEVER);
    for (unsigned i = lines->len; i-- > 0;) {
        if (strchr("#", *g_array_index(lines, ImportLine, i).text))
            g_array_remove_index(lines, i);
    }
    return lines;
}

static void warn_of_lines(ImportPlace place, const char *path, const char *pattern,
                          const char *warning)
{
    if (!import_is_first(&place, "lines", path))
        return;

    g_autoptr(GArray) lines = read_settings(&place, path);
    for (unsigned i = 0; i < lines->len; i++) {
        place.line = g_array_index(lines, ImportLine, i).number;
        if (g_regex_match_simple(pattern, g_array_index(lines, ImportLine, i).text, 0, 0))
            import_warn(&place, "%s", warning);
    }
}

/* Variables */

/* PAM passes over a bad line, where rota would fail every run. */
static void add_env_file(const ImportPlace *place, ImportJob *job, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EnvFile) file = env_file_read(path, &error);

    if (file || error->domain == G_FILE_ERROR)
        import_append(place, job, KEY_ENV_FILE, import_printf(place, "-%s", path));
    else if (import_is_first(place, "unfit", path))
        import_warn(place, "the jobs lack cron's variables, since rota cannot read %s",
                    error->message);
    warn_of_lines(*place, path, "[#\\\\]|^(export )?(HOME|LOGNAME)=",
                  "rota reads this line as systemd does, so the jobs get another value than under "
                  "cron; set that one in `env`");
}

static void add_env_files(const CrontabReader *reader, ImportJob *job)
{
    bool is_debian = reader->format == FROM_CRON;

    add_env_file(&reader->place, job, is_debian ? "/etc/environment" : "/etc/locale.conf");
    add_env_file(&reader->place, job, is_debian ? "/etc/default/locale" : "/etc/environment");
    warn_of_lines(reader->place, "/etc/security/pam_env.conf", "",
                  "cron gave its jobs this variable, and rota does not; set it in `env`");
}

/* Limits */

static bool is_in_group(const struct passwd *user, const char *name)
{
    const struct group *group = getgrnam(name);

    return group && (group->gr_gid == user->pw_gid ||
                     g_strv_contains((const char *const *)group->gr_mem, user->pw_name));
}

/* On Debian only its own name stands for root. A range of ids is taken to hold anyone. */
static bool is_limited(const CrontabReader *reader, const struct passwd *user, const char *domain)
{
    if (g_str_equal(domain, user->pw_name) || strchr(domain, ':'))
        return true;
    if (user->pw_uid == 0 && reader->format == FROM_CRON)
        return false;
    return g_str_equal(domain, "*") || (*domain == '@' && is_in_group(user, domain + 1));
}

static void warn_of_limits(const CrontabReader *reader, const struct passwd *user, const char *path)
{
    ImportPlace file = reader->place;
    g_autoptr(GArray) lines = read_settings(&file, path);

    for (unsigned i = 0; i < lines->len; i++) {
        const ImportLine *line = &g_array_index(lines, ImportLine, i);
        const char *at = line->text;

        if (is_limited(reader, user, import_take_word(&file, &at)))
            import_warn(&reader->place,
                        "cron gave the jobs of %s the limit \"%s\" of %s:%u, and rota does not; "
                        "use ulimit in the command, or `limits`",
                        user->pw_name, at, path, line->number);
    }
}

static void review_limits(const CrontabReader *reader, const char *name)
{
    const struct passwd *user = getpwnam(name);
    glob_t found = { 0 };

    if (!user)
        return;
    glob("/etc/security/limits{.conf,.d/*.conf}", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        warn_of_limits(reader, user, found.gl_pathv[i]);
    globfree(&found);
}

/* Accounts */

/* The first day, counted from 1970, on which PAM refuses the account; G_MAXLONG for none. */
static long first_refused_day(const struct spwd *account)
{
    long day = account->sp_expire >= 0 ? account->sp_expire : G_MAXLONG;
    long today = (long)(g_get_real_time() / G_USEC_PER_SEC / DAY_SECONDS);

    /* A password that has yet to expire will be changed, so only the past counts. */
    if (account->sp_lstchg == 0 || (account->sp_lstchg > 0 && account->sp_max >= 0 &&
                                    today - account->sp_lstchg > account->sp_max))
        return 0;
    return day > today ? day : 0;
}

static void apply_expiry(CrontabReader *reader, ImportJob *job, const char *user)
{
    enum { LAST_DAY = 80000 }; /* in 2189, near the end of rota's calendar */
    const ImportPlace *place = &reader->place;
    const struct spwd *account = getspnam(user);
    long day = account ? first_refused_day(account) : G_MAXLONG;

    if (day == 0) {
        reader->why_disabled =
            import_printf(place, "the account or password of %s has expired", user);
        import_warn(place, "%s, so cron does not run this job, and it is disabled",
                    reader->why_disabled);
    } else if (day < LAST_DAY && job->keys[KEY_SCHEDULE]) {
        g_autoptr(GDateTime) last = g_date_time_new_from_unix_utc((gint64)day * DAY_SECONDS - 1);
        g_autofree char *text = g_date_time_format_iso8601(last);

        job->keys[KEY_UNTIL] = import_keep(place, text);
        import_warn(place, "the account of %s expires, so this job runs until %s", user, text);
    }
}

void machine_apply_login(CrontabReader *reader, ImportJob *job)
{
    const char *user = job->keys[KEY_USER];

    add_env_files(reader, job);
    if (!user)
        return;
    apply_expiry(reader, job, user);
    if (import_is_first(&reader->place, "limits", user))
        review_limits(reader, user);
}
