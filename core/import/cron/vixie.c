/* Reads a job's line as Debian's cron and cronie do, which both descend from Vixie cron. */

#include <glib-unix.h>
#include <pwd.h>
#include <string.h>

#include "import/cron/crontab.h"
#include "lib/plugin/command.h"

enum { LONGEST_DEBIAN_COMMAND = 998 };

/* The flags of cronie and the BSDs. */
static bool read_flags(CrontabReader *reader, const char **at, ImportJob *job, bool *only_failures)
{
    while ((*at)[0] == '-' && (*at)[1] && strchr("nqs", (*at)[1]) && strchr(BLANKS, (*at)[2])) {
        const char *flag = import_take_word(&reader->place, at);

        if (!crontab_allow_cronie(reader, flag))
            return false;
        if (flag[1] == 'n')
            *only_failures = true;
        else if (flag[1] == 's')
            job->keys[KEY_OVERLAP] = "skip";
        else
            import_warn(&reader->place, "rota logs every run, so -q is left out");
    }
    return true;
}

static bool is_in_path(const CrontabReader *reader, const char *program)
{
    const char *path = crontab_variable(reader, "PATH");
    g_auto(GStrv) folders = g_strsplit(path ? path : ROTA_DEFAULT_PATH, ":", -1);

    for (char **folder = folders; *folder; folder++) {
        g_autofree char *file = g_build_filename(*folder, program, NULL);

        if (g_file_test(file, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
}

/* Only a warning, because the jobs may be for another machine, where it is a program. */
static void warn_if_user(CrontabReader *reader, const char *command)
{
    const char *word = import_take_word(&reader->place, &command);

    if (!*command || strpbrk(word, "/=") || is_in_path(reader, word))
        return;

    g_autofree struct passwd *entry = g_unix_get_passwd_entry(word, NULL);
    if (entry)
        import_warn(&reader->place,
                    "\"%s\" is a user, and no program in PATH; for a crontab whose lines name a "
                    "user, add --system",
                    word);
}

static bool read_user(CrontabReader *reader, const char **at, ImportJob *job)
{
    if (!reader->origin->is_system || reader->owner) {
        job->keys[KEY_USER] = reader->owner;
        if (g_str_has_prefix(*at, "root") && strspn(*at + strlen("root"), BLANKS) > 0)
            return import_refuse(&reader->place, "\"root\" stands where the command belongs; for a "
                                                 "crontab whose lines name a user, add --system");
        warn_if_user(reader, *at);
        return true;
    }

    const char *user = job->keys[KEY_USER] = import_take_word(&reader->place, at);
    if (**at == '\0' || strpbrk(user, "/=*\"'"))
        return import_refuse(&reader->place,
                             "a user and then a command must follow the times; for a "
                             "crontab whose lines name no user, leave out --system");
    if (g_str_has_prefix(reader->path, "/etc/") && !getpwnam(user))
        crontab_note_rejected(reader, "it knows no such user");
    return true;
}

/* Copies up to the first % that no backslash protects. Returns what follows it, or NULL. */
static const char *unescape_command(CrontabReader *reader, const char *at, GString *command)
{
    bool has_double_backslash = false;

    for (; *at && *at != '%'; at++) {
        if (at[0] == '\\' && at[1] == '\\' && reader->format == FROM_CRONIE)
            g_string_append_c(command, *at);
        if (at[0] == '\\' && (at[1] == '%' || at[1] == '\\'))
            has_double_backslash |= *++at == '\\';
        g_string_append_c(command, *at);
    }
    if (has_double_backslash && reader->origin->format == FROM_UNNAMED)
        import_warn(&reader->place,
                    "crons differ on \\\\: Debian's passes one backslash, and cronie "
                    "both; choose with --from cron or --from cronie");
    return *at ? at + 1 : NULL;
}

static const char *unescape_input(CrontabReader *reader, const char *at)
{
    g_autoptr(GString) input = g_string_new(NULL);

    for (; *at; at++) {
        if (at[0] == '\\' && at[1] == '%')
            g_string_append_c(input, *++at);
        else
            g_string_append_c(input, *at == '%' ? '\n' : *at);
    }
    if (!g_str_has_suffix(input->str, "\n"))
        g_string_append_c(input, '\n');
    return import_keep(&reader->place, input->str);
}

/* Whether a % cuts a command short: in a quotation, a substitution, a date's format or a URL. */
static bool is_cut_short(const char *command)
{
    const char *last_word = command + strlen(command);
    const char *bracket = strrchr(command, '(');
    const char *backquote = strchr(command, '`');
    g_autoptr(GError) error = NULL;

    while (last_word > command && !strchr(BLANKS, last_word[-1]))
        last_word--;
    g_shell_parse_argv(command, NULL, NULL, &error);
    return g_error_matches(error, G_SHELL_ERROR, G_SHELL_ERROR_BAD_QUOTING) ||
           (bracket && !strchr(bracket, ')')) || (backquote && !strchr(backquote + 1, '`')) ||
           *last_word == '+' || strstr(last_word, "://");
}

static bool read_command(CrontabReader *reader, const char *at, ImportJob *job)
{
    g_autoptr(GString) command = g_string_new(NULL);
    size_t first_word = strcspn(at, BLANKS);

    if (*at && *at != '/' && strspn(at, G_CSET_DIGITS "*?,-/") == first_word)
        return import_refuse(&reader->place,
                             "\"%.*s\" looks like a sixth field, but cron has five; "
                             "remove it, or add --from supercronic",
                             (int)first_word, at);

    const char *input = unescape_command(reader, at, command);
    if (input && is_cut_short(command->str))
        import_warn(&reader->place,
                    "cron ends the command at the %%, and so does this job; a %% that "
                    "belongs to the command is \\%% in a crontab, unless that is for --from "
                    "busybox or --from supercronic");
    if (strlen(at) > LONGEST_DEBIAN_COMMAND)
        crontab_note_rejected(reader, "the command is too long for it");
    job->keys[KEY_STDIN] = input && *input ? unescape_input(reader, input) : NULL;
    return crontab_set_command(reader, job, command->str);
}

/* A container's scheduler passes on its own PATH and folder, where cron has others. */
static void warn_if_container(CrontabReader *reader, const ImportJob *job)
{
    const char *command = job->keys[KEY_RUN];
    const char *program = import_take_word(&reader->place, &command);
    const char *home = job->keys[KEY_DIR] ? job->keys[KEY_DIR] : g_get_home_dir();
    g_autofree char *at_home = g_build_filename(home, program, NULL);
    g_autofree char *found = strchr(program, '/') ? NULL : g_find_program_in_path(program);

    if (reader->origin->format != FROM_UNNAMED || reader->origin->is_system)
        return;
    if (strstr(job->keys[KEY_RUN], "/etc/periodic/") &&
        import_is_first(&reader->place, "periodic", reader->place.file))
        import_warn(&reader->place,
                    "/etc/periodic is Alpine's; for its crontab, add --from busybox");
    if (reader->owner)
        return;
    if (found && !is_in_path(reader, program))
        import_warn(&reader->place,
                    "%s is not in cron's PATH; for a container's crontab, add --from busybox or "
                    "--from supercronic",
                    found);
    if (g_str_has_prefix(program, "./") && !g_file_test(at_home, G_FILE_TEST_EXISTS))
        import_warn(&reader->place,
                    "%s is not in the home folder, where cron starts a job; for a container's "
                    "crontab, add --from supercronic",
                    program);
}

static bool read_job(CrontabReader *reader, const char *line, ImportJob *job)
{
    const char *at = line + (*line == '-');
    bool only_failures = false;

    if (!vixie_read_times(reader, &at, job))
        return false;
    if (*line == '-')
        import_warn(&reader->place, "rota logs every run, so the leading - is left out");
    job->keys[KEY_OVERLAP] = "allow";

    /* Crons differ on which side of the user the flags stand. */
    if (!read_flags(reader, &at, job, &only_failures) || !read_user(reader, &at, job) ||
        !read_flags(reader, &at, job, &only_failures) || !read_command(reader, at, job))
        return false;
    crontab_set_user(reader, job);
    machine_apply_login(reader, job);
    mail_set(reader, job, only_failures);
    warn_if_container(reader, job);
    return true;
}

/* Ubuntu's cron sets no PATH, so a job has the one of /etc/environment. */
static void start(CrontabReader *reader)
{
    import_set_variable(&reader->place, reader->variables, "SHELL", "/bin/sh");
    if (reader->format == FROM_CRONIE)
        import_set_variable(&reader->place, reader->variables, "PATH",
                            "/usr/bin:/bin:/usr/sbin:/sbin");
    else if (!machine_is_like("ubuntu"))
        import_set_variable(&reader->place, reader->variables, "PATH", "/usr/bin:/bin");
}

const Dialect dialect_vixie = { start, vixie_read_variable, read_job };
