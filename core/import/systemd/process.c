/* Writes the shell's lines for those settings of a service's process that a job has no key for. */

#include <inttypes.h>
#include <string.h>

#include "import/systemd/unit.h"

/* Each row has the values that it takes, and arguments in which @ stands for the value. */
static const struct {
    const char *key, *values, *command, *arguments;
    bool is_program; /* and not the shell's own */
} commands[] = {
    { "Service.UMask", "^0?[0-7]{1,3}$", "umask", "@", false },
    { "Service.CPUSchedulingPolicy", "^(other|batch|idle)$", "chrt", "--@ --pid 0 $$", true },
    { "Service.UnsetEnvironment", "^[a-zA-Z0-9_ ]+$", "unset", "@", false },
};

static void leave_out(const Setting *setting)
{
    import_warn(&setting->place, "%s=%s is not carried over", setting_name(setting),
                setting->value);
}

static void add_commands(UnitFile *service, GString *script)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(GPtrArray) settings = unit_all(service, commands[i].key);
        const char *command = commands[i].is_program ? value_program(service, commands[i].command)
                                                     : commands[i].command;

        for (unsigned s = 0; s < settings->len; s++) {
            const Setting *setting = settings->pdata[s];
            g_autoptr(GString) line = g_string_new(commands[i].arguments);

            g_string_replace(line, "@", setting->value, 0);
            if (g_regex_match_simple(commands[i].values, setting->value, 0, 0))
                g_string_append_printf(script, "%s %s\n", command, line->str);
            else
                leave_out(setting);
        }
    }
}

static void add_io_priority(UnitFile *service, GString *script)
{
    const Setting *class = unit_last(service, "Service.IOSchedulingClass");
    const Setting *level = unit_last(service, "Service.IOSchedulingPriority");
    const char *name = class ? class->value : "best-effort";
    const char *ionice = value_program(service, "ionice");

    if (!class && !level)
        return;
    if (g_regex_match_simple("^(idle|3)$", name, 0, 0))
        g_string_append_printf(script, "%s -c idle -p $$\n", ionice);
    else if (g_regex_match_simple("^(best-effort|2)$", name, 0, 0))
        g_string_append_printf(script, "%s -c best-effort -n %d -p $$\n", ionice,
                               level ? CLAMP(import_read_number(level->value), 0, 7) : 4);
    else if (class)
        leave_out(class);
}

/* One of a soft and a hard limit, as prlimit takes it. NULL if it is in another form. */
static const char *format_bound(const Setting *setting, const char *text)
{
    if (g_str_equal(text, "infinity"))
        return "unlimited";
    return value_size(text) < 0 ? NULL
                                : import_printf(&setting->place, "%" PRId64, value_size(text));
}

/* Where a limit may not be raised so far, systemd goes on with the closest. `flag` is ulimit's. */
static void add_resource_limit(const UnitFile *service, const Setting *setting, char flag,
                               GString *script)
{
    g_autofree char *resource = g_ascii_strdown(setting_name(setting) + strlen("Limit"), -1);
    g_auto(GStrv) bounds = g_strsplit(setting->value, ":", 2);
    const char *soft = format_bound(setting, bounds[0]);
    const char *hard = bounds[1] ? format_bound(setting, bounds[1]) : soft;
    const char *prlimit = import_printf(&setting->place, "%s --pid $$ --%s",
                                        value_program(service, "prlimit"), resource);

    if (!soft || !hard) {
        leave_out(setting);
        return;
    }
    g_string_append_printf(script, "%s=%s:%s", prlimit, soft, hard);
    if (!g_str_equal(soft, hard))
        g_string_append_printf(script, " || %s=%s:", prlimit, soft);
    g_string_append_printf(script, " || ulimit -S%c hard\n", flag);
}

static void add_resource_limits(UnitFile *service, GString *script)
{
    static const struct {
        const char *name;
        char flag;
    } resources[] = {
        { "AS", 'v' },     { "CORE", 'c' },   { "CPU", 't' },        { "DATA", 'd' },
        { "FSIZE", 'f' },  { "LOCKS", 'x' },  { "MEMLOCK", 'l' },    { "MSGQUEUE", 'q' },
        { "NICE", 'e' },   { "NOFILE", 'n' }, { "NPROC", 'u' },      { "RSS", 'm' },
        { "RTPRIO", 'r' }, { "RTTIME", 'R' }, { "SIGPENDING", 'i' }, { "STACK", 's' },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++) {
        const Setting *setting = unit_last(
            service, import_printf(&service->place, "Service.Limit%s", resources[i].name));

        if (setting)
            add_resource_limit(service, setting, resources[i].flag, script);
    }
}

/* The shell's operator and word for a stream; NULL for one that the run itself provides. `file` is
 * the operator that neither empties nor appends. */
static const char *format_target(UnitFile *service, const Setting *setting, const char *file)
{
    const struct {
        const char *prefix, *sign;
    } kinds[] = { { "file:", file }, { "append:", ">>" }, { "truncate:", ">" } };
    const char *value = setting ? value_expand(service, setting, setting->value) : "inherit";

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_str_has_prefix(value, kinds[i].prefix))
            return import_printf(&service->place, "%s%s", kinds[i].sign,
                                 value_quote(&service->place, strchr(value, ':') + 1));
    }
    if (g_str_equal(value, "null"))
        return "<>/dev/null";
    if (setting &&
        !g_regex_match_simple("^(inherit|data|(journal|syslog|kmsg)(\\+console)?)$", value, 0, 0))
        leave_out(setting);
    return NULL;
}

/* Standard error follows standard output, unless it is set. */
static void add_redirections(UnitFile *service, GString *script)
{
    const Setting *error = unit_last(service, "Service.StandardError");
    const char *targets[] = {
        format_target(service, unit_last(service, "Service.StandardInput"), "<"),
        format_target(service, unit_last(service, "Service.StandardOutput"), "<>"),
        format_target(service, error, "<>"),
    };

    if (targets[1] &&
        (!error || g_str_equal(error->value, "inherit") || g_strcmp0(targets[1], targets[2]) == 0))
        targets[2] = ">&1";
    if (!targets[0] && !targets[1] && !targets[2])
        return;
    g_string_append(script, "exec");
    for (size_t fd = 0; fd < G_N_ELEMENTS(targets); fd++) {
        if (targets[fd])
            g_string_append_printf(script, " %zu%s", fd, targets[fd]);
    }
    g_string_append_c(script, '\n');
}

static void warn_of_stream_files(UnitFile *service, const char *user)
{
    static const char *const keys[] = { "Service.StandardInput", "Service.StandardOutput",
                                        "Service.StandardError" };

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const Setting *setting = unit_last(service, keys[i]);

        if (setting && g_regex_match_simple("^(file|append|truncate):", setting->value, 0, 0))
            import_warn(&setting->place,
                        "systemd opened this file as root, but the job opens it as %s; give that "
                        "user access to it",
                        user);
    }
}

static void enter_optional_folder(UnitFile *service, GString *script)
{
    const Setting *setting = unit_last(service, "Service.WorkingDirectory");

    if (setting && *setting->value == '-' && setting->value[1] != '~')
        g_string_append_printf(
            script, "cd %s 2>/dev/null || true\n",
            value_quote(&setting->place, value_expand(service, setting, setting->value + 1)));
}

void process_write_setup(UnitFile *service, const char *user, GString *script)
{
    add_commands(service, script);
    add_io_priority(service, script);
    add_resource_limits(service, script);
    enter_optional_folder(service, script);
    add_redirections(service, script);
    if (!service->is_users && !g_str_equal(user, "root"))
        warn_of_stream_files(service, user);
}
