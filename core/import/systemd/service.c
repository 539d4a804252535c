/* Turns the settings of a service into those keys of a job that say how it runs. */

#include <glib-unix.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <string.h>

#include "config/env-file.h"
#include "import/systemd/unit.h"
#include "lib/base/quantity.h"

/* Identity */

static bool is_own_group(const char *user, const char *group)
{
    g_autofree struct passwd *entry = g_unix_get_passwd_entry(user, NULL);
    const struct group *own = entry ? getgrgid(entry->pw_gid) : NULL;

    return g_str_equal(own ? own->gr_name : user, group) ||
           (entry && import_read_number(group) == (int)entry->pw_gid);
}

/* A command that begins with + or ! keeps root's rights. */
static const Setting *find_privileged(UnitFile *service)
{
    for (unsigned i = 0; i < service->settings->len; i++) {
        const Setting *setting = &g_array_index(service->settings, Setting, i);

        if (g_str_has_prefix(setting->key, "Service.Exec") &&
            g_regex_match_simple("^[-@:]*(\\+|!(?!!))", setting->value, 0, 0))
            return setting;
    }
    return unit_is_true(service, "Service.PermissionsStartOnly")
               ? unit_last(service, "Service.PermissionsStartOnly")
               : NULL;
}

static const char *refuse_to_run(const Setting *setting, const char *reason)
{
    import_warn(&setting->place, "the job is disabled, since %s", reason);
    return reason;
}

static const char *convert_user(UnitFile *service, ImportJob *job)
{
    const Setting *user = unit_last(service, "Service.User");
    const Setting *group = unit_last(service, "Service.Group");
    const Setting *privileged = find_privileged(service);
    const char *name = user ? value_expand(service, user, user->value) : "";

    if (!*name)
        name = service->is_users ? g_get_user_name() : "root";
    job->keys[KEY_USER] = name;
    if (group && !is_own_group(name, value_expand(service, group, group->value)))
        return refuse_to_run(group, "it would have its user's groups in place of Group=");
    if (privileged && !service->is_users && !g_str_equal(name, "root"))
        return refuse_to_run(privileged,
                             "some of its commands ran as root, and a job has one user");
    return NULL;
}

/* A job with a user starts in that user's home. process.c enters a folder that may be missing. */
static void convert_folder(UnitFile *service, ImportJob *job)
{
    const Setting *setting = unit_last(service, "Service.WorkingDirectory");
    const char *folder = setting ? value_expand(service, setting, setting->value) : "-";

    if (*folder == '/')
        job->keys[KEY_DIR] = folder;
    else if (!g_str_equal(folder + (*folder == '-'), "~") && !service->is_users)
        job->keys[KEY_DIR] = "/";
}

/* Environment */

static void add_variables(const UnitFile *service, const Setting *setting, ImportJob *job)
{
    g_auto(GStrv) words = value_words(service, setting);

    for (char **word = words; *word; word++) {
        g_auto(GStrv) pair = g_strsplit(*word, "=", 2);

        if (g_regex_match_simple("^[a-zA-Z_][a-zA-Z0-9_]*=", *word, 0, 0))
            import_set_variable(&setting->place, job->variables, pair[0], pair[1]);
        else
            import_warn(&setting->place,
                        "systemd ignores \"%s\", which is no NAME=value, and so "
                        "does this job; quote a value that has blanks",
                        *word);
    }
}

/* In systemd a file wins over Environment=, and in rota `env` wins. */
static void drop_overridden(UnitFile *service, const Setting *setting, const char *item,
                            ImportJob *job)
{
    g_autoptr(GPtrArray) paths = env_file_find(item, NULL);

    for (unsigned i = 0; paths && i < paths->len; i++) {
        g_autoptr(EnvFile) file = env_file_read(paths->pdata[i], NULL);

        for (unsigned v = 0; file && v < file->variables->len; v++) {
            const char *name = g_array_index(file->variables, EnvVariable, v).name;

            service->has_own_path |= g_str_equal(name, "PATH");
            import_set_variable(&setting->place, job->variables, name, NULL);
        }
    }
    if (job->variables->len > 0)
        import_warn(&setting->place, "`env` wins over this file, where Environment= did not; so it "
                                     "has only the variables that the file does not set today");
}

static void convert_environment(UnitFile *service, ImportJob *job)
{
    g_autoptr(GPtrArray) lines = unit_all(service, "Service.Environment");
    g_autoptr(GPtrArray) files = unit_all(service, "Service.EnvironmentFile");

    job->keys[KEY_ENV_FILE] = LOCALE_FILES;
    for (unsigned i = 0; i < lines->len; i++)
        add_variables(service, lines->pdata[i], job);
    service->has_own_path = import_variable(job->variables, "PATH");
    for (unsigned i = 0; i < files->len; i++) {
        const Setting *setting = files->pdata[i];
        const char *item = value_expand(service, setting, setting->value);

        if (item[*item == '-'] != '/' || strchr(item, '\n')) {
            import_warn(&setting->place, "systemd ignores a relative path, and so does this job");
            continue;
        }
        import_append(&setting->place, job, KEY_ENV_FILE, item);
        drop_overridden(service, setting, item, job);
    }
}

static void convert_input(UnitFile *service, ImportJob *job)
{
    g_autoptr(GPtrArray) lines = unit_all(service, "Service.StandardInputText");
    g_autoptr(GString) input = g_string_new(NULL);

    for (unsigned i = 0; i < lines->len; i++) {
        const Setting *line = lines->pdata[i];

        g_string_append_printf(input, "%s\n", value_expand(service, line, value_unescape(line)));
    }
    job->keys[KEY_STDIN] = input->len > 0 ? import_keep(&service->place, input->str) : NULL;
}

/* Limits */

static const char *format_memory(const ImportPlace *place, const char *text)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
    int64_t size = value_size(text);
    size_t unit = 0;

    for (; size > 0 && size % 1024 == 0 && unit + 1 < G_N_ELEMENTS(units); unit++)
        size /= 1024;
    return size > 0 ? import_printf(place, "%" PRId64 "%s", size, units[unit]) : NULL;
}

static const char *format_share(const ImportPlace *place G_GNUC_UNUSED, const char *text)
{
    return g_regex_match_simple("^[1-9][0-9]{0,4}(\\.[0-9]+)?%$", text, 0, 0) ? text : NULL;
}

static const char *format_count(const ImportPlace *place G_GNUC_UNUSED, const char *text)
{
    return import_read_number(text) > 0 ? text : NULL;
}

static void convert_limits(UnitFile *service, ImportJob *job)
{
    static const struct {
        const char *keys, *name;
        const char *(*format)(const ImportPlace *place, const char *text);
    } limits[] = {
        { "Service.Memory(Max|Limit)", "memory", format_memory },
        { "Service.CPUQuota", "cpu", format_share },
        { "Service.TasksMax", "processes", format_count },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        const Setting *setting = unit_last(service, limits[i].keys);

        if (!setting || g_str_equal(setting->value, "infinity"))
            continue;

        const ImportPlace *place = &setting->place;
        const char *value = limits[i].format(place, setting->value);
        if (value)
            import_append(place, job, KEY_LIMITS,
                          import_printf(place, "%s: %s", limits[i].name, value));
        else
            import_warn(place,
                        "`limits` cannot say %s, so the job has no such limit; write its "
                        "`%s` yourself",
                        setting->value, limits[i].name);
    }
}

static void convert_niceness(UnitFile *service, ImportJob *job)
{
    const Setting *setting = unit_last(service, "Service.Nice");
    gint64 niceness;

    if (setting && g_ascii_string_to_signed(setting->value, 10, -20, 19, &niceness, NULL))
        job->keys[KEY_NICE] = import_printf(&setting->place, "%d", (int)niceness);
    else if (setting)
        import_error(&setting->place, "Nice= must be a number from -20 to 19");
}

/* Time */

/* NULL for no limit, which both 0 and infinity are. */
static const char *format_timeout(const Setting *setting)
{
    RotaDuration span = value_span(setting);

    return span > 0 && span != ROTA_NEVER
               ? import_keep(&setting->place, rota_duration_format(span).text)
               : NULL;
}

/* A service of another type has started as soon as its program has. */
static void convert_timeouts(UnitFile *service, ImportJob *job)
{
    const Setting *type = unit_last(service, "Service.Type");
    const Setting *stop = unit_last(service, "Service.Timeout(Stop)?Sec");
    bool is_oneshot = type && g_str_equal(type->value, "oneshot");

    job->keys[KEY_TIMEOUT] = format_timeout(
        unit_last(service, is_oneshot ? "Service.Timeout(Start)?Sec" : "Service.RuntimeMaxSec"));
    job->keys[KEY_GRACE] = format_timeout(stop);
    if (stop && !job->keys[KEY_GRACE])
        import_warn(&stop->place,
                    "`grace` cannot be endless, so it has its default; set a long one");
    if (type && g_str_equal(type->value, "forking"))
        import_warn(&type->place, "a run ends with its first process, and leaves the others "
                                  "running; keep the program in the foreground");
}

/* systemd gives up after five starts in ten seconds, and so never if they are further apart. */
static void convert_restart(UnitFile *service, ImportJob *job)
{
    const Setting *restart = unit_last(service, "Service.Restart");
    const Setting *pause = unit_last(service, "Service.RestartSec");
    int burst = import_read_number(unit_value(service, "(Unit|Service).StartLimitBurst"));
    int attempts = burst > 0 ? MIN(burst, 1000) : 5;

    if (!restart || g_str_equal(restart->value, "no"))
        return;

    const char *delay = format_timeout(pause);
    job->keys[KEY_RETRY] = import_printf(&restart->place, "attempts: %d\ndelay: %s\nbackoff: 1",
                                         attempts, delay ? delay : "100ms");
    import_warn(&restart->place,
                "Restart= becomes `retry`, which tries a run that fails in any "
                "way up to %d times in all",
                attempts);
}

const char *service_convert(UnitFile *service, ImportJob *job)
{
    const char *why_disabled = convert_user(service, job);

    convert_folder(service, job);
    convert_environment(service, job);
    convert_input(service, job);
    convert_limits(service, job);
    convert_niceness(service, job);
    convert_timeouts(service, job);
    convert_restart(service, job);
    if (!unit_is_true(service, "Service.RemainAfterExit"))
        return why_disabled;
    return refuse_to_run(unit_last(service, "Service.RemainAfterExit"),
                         "with RemainAfterExit= the timer started its service only once");
}
