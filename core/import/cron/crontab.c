/* Reads a crontab of any dialect, line by line, into jobs. */

#include "import/cron/crontab.h"

#include <glib-unix.h>
#include <pwd.h>
#include <string.h>

#include "lib/base/text.h"

static const Dialect *const dialects[] = {
    [FROM_CRON] = &dialect_vixie,      [FROM_CRONIE] = &dialect_vixie,
    [FROM_BUSYBOX] = &dialect_busybox, [FROM_SUPERCRONIC] = &dialect_supercronic,
    [FROM_ANACRON] = &dialect_anacron,
};

/* What the dialects share */

bool crontab_read_name(CrontabReader *reader, const char **at, ImportJob *job)
{
    const ImportPlace *place = &reader->place;
    const char *name = import_take_word(place, at);
    g_autoptr(GError) error = NULL;

    if (g_ascii_strcasecmp(name, "@every") == 0)
        return import_refuse(place, "cron has no @every; write this job in YAML, with `every`");
    if (strpbrk(name, G_CSET_A_2_Z))
        crontab_note_rejected(reader, "it cannot read capitals after an @");
    if (g_ascii_strcasecmp(name, "@reboot") == 0) {
        job->keys[KEY_AT] = "boot";
        return true;
    }
    job->keys[KEY_SCHEDULE] = name;
    return import_is_schedule(name, &error) || import_refuse(place, "%s", error->message);
}

void crontab_leave_unscheduled(CrontabReader *reader, const char *times)
{
    g_autofree char *printable = rota_text_printable(times);

    import_warn(&reader->place, "cron never runs \"%s\", so the job has no schedule", times);
    g_string_append_printf(reader->place.import->comments,
                           "# Runs only when asked for, since cron never ran \"%s\".\n", printable);
}

bool crontab_set_command(CrontabReader *reader, ImportJob *job, const char *command)
{
    g_autoptr(GString) text = g_string_new(command);

    /* Blanks at the end mean nothing to a shell, unless a backslash protects the first. */
    while (text->len > 1 && strchr(BLANKS, text->str[text->len - 1]) &&
           text->str[text->len - 2] != '\\')
        g_string_truncate(text, text->len - 1);
    job->keys[KEY_RUN] = import_keep(&reader->place, text->str);
    return *command ||
           import_refuse(&reader->place, "this job has no command; write one after its times");
}

void crontab_set_user(CrontabReader *reader, ImportJob *job)
{
    const char *home = crontab_variable(reader, "HOME");

    if (!job->keys[KEY_USER]) {
        g_autofree struct passwd *me = g_unix_get_passwd_entry(g_get_user_name(), NULL);

        job->keys[KEY_USER] = me ? g_get_user_name() : NULL;
        if (!home && !(me && g_str_equal(me->pw_dir, g_get_home_dir())))
            import_set_variable(&reader->place, job->variables, "HOME", home = g_get_home_dir());
    }
    job->keys[KEY_DIR] = home;
}

/* Jobs */

/* Blanks out what a shell takes as plain text, and cuts off a comment. The caller frees it. */
static char *shell_syntax_of(const char *command)
{
    char *syntax = g_strdup(command);
    char quote = '\0';

    for (char *at = syntax; *at; at++) {
        if (!quote && *at == '#' && (at == syntax || strchr(BLANKS "&;", at[-1]))) {
            *at = '\0';
            break;
        }
        if (*at == '\\' && at[1] && quote != '\'') {
            *at++ = '_';
            *at = '_';
        } else if (quote || *at == '"' || *at == '\'') {
            quote = (char)(!quote ? *at : *at == quote ? '\0' : quote);
            *at = '_';
        }
    }
    return g_strchomp(syntax);
}

/* rota starts a boot run again if its own stop has cut it short, so the run has to last as long as
 * the server that it starts. `wait` does not see what a subshell has started. */
static void keep_server_running(CrontabReader *reader, ImportJob *job)
{
    static const char detaches[] =
        "\\b(screen|tmux|setsid|daemon|daemonize|pm2|forever|start|disown)(\\s|$)|"
        "--(daemon|detach|fork)|&\\s*[)\"']";
    const char *command = job->keys[KEY_RUN];
    g_autofree char *syntax = shell_syntax_of(command);
    g_autofree char *code = g_strndup(command, strlen(syntax));

    if (g_regex_match_simple("(?<![&|<>])&(?![&>]|\\s*\\))", syntax, 0, 0) &&
        !g_regex_match_simple("\\bwait\\b", syntax, 0, 0))
        job->keys[KEY_RUN] =
            import_printf(&reader->place, "%s%s wait%s%s", code,
                          strchr("&;", syntax[strlen(syntax) - 1]) ? "" : ";",
                          command[strlen(code)] == '#' ? " " : "", command + strlen(code));
    if (g_regex_match_simple(detaches, code, 0, 0))
        import_warn(&reader->place,
                    "a server that puts itself in the background ends with rota's service; to "
                    "have it started again, keep it in the foreground, or write `at: startup`");
}

/* Such a line failed under its own scheduler too, unless it is from another. */
static void warn_if_misplaced(CrontabReader *reader, const char *command)
{
    if (reader->format != FROM_BUSYBOX && reader->format != FROM_SUPERCRONIC)
        return;
    if (g_regex_match_simple("^root\\s", command, 0, 0))
        import_warn(&reader->place, "\"root\" is taken for the program; for a crontab whose lines "
                                    "name a user, write --system in place of --from");
    if (g_regex_match_simple("^[\\d*?][\\d*?,/-]*\\s", command, 0, 0))
        import_warn(&reader->place, "a sixth field is taken for the program; for seconds or years, "
                                    "write --from supercronic");
}

static bool begins_like_job(const ImportPlace *place, const char *line)
{
    if (g_regex_match_simple("^[^ \t]*\u00a0", line, 0, 0))
        return import_refuse(place, "a non-breaking space stands where a plain one belongs");
    if (g_regex_match_simple("^-?[0-9*@~?]", line, 0, 0))
        return true;
    if (g_str_has_prefix(line, "export "))
        return import_refuse(place, "a crontab has no `export`; write NAME=value");
    return import_refuse(place, "this line is no job, variable or comment; a job begins with its "
                                "times, and cannot go on from the line above");
}

/* The shell is always named, since rota's own stops at a failure where cron's goes on. */
static void read_job(CrontabReader *reader, const char *line)
{
    const char *shell = crontab_variable(reader, "SHELL");
    ImportJob job = { .keys[KEY_SHELL] = shell ? shell : "/bin/sh",
                      .variables = g_array_copy(reader->variables) };

    reader->why_disabled = NULL;
    if (!begins_like_job(&reader->place, line) ||
        !dialects[reader->format]->read_job(reader, line, &job)) {
        g_array_unref(job.variables);
        return;
    }

    g_autofree char *name =
        job.name ? import_name_like(job.name) : import_name_for(job.keys[KEY_RUN]);
    GArray *jobs = reader->place.import->jobs;

    warn_if_misplaced(reader, job.keys[KEY_RUN]);
    if (job.keys[KEY_AT])
        keep_server_running(reader, &job);
    import_add_job(&reader->place, &job, name);
    if (reader->why_disabled)
        import_disable(&reader->place, &g_array_index(jobs, ImportJob, jobs->len - 1),
                       reader->why_disabled);
}

/* Lines */

static void read_comment(CrontabReader *reader, const char *text)
{
    g_autofree char *line = g_strdup(text);
    GString *comments = reader->place.import->comments;

    if (!g_utf8_validate(line, -1, NULL))
        import_warn(&reader->place,
                    "this comment is not UTF-8, so some of its bytes are spelt out");
    g_strchomp(line);
    rota_text_append_printable(comments, line, strlen(line));
    g_string_append_c(comments, '\n');
}

/* Comments that a blank line or a variable follows are not about the next job alone. */
static void end_paragraph(Import *import)
{
    GString *comments = import->comments;

    if (comments->len > 0 && !g_str_has_suffix(comments->str + comments->len - 2, "\n\n"))
        g_string_append_c(comments, '\n');
    if (import->jobs->len == 0) {
        g_string_append(import->preamble, comments->str);
        g_string_truncate(comments, 0);
    }
}

static void read_line(CrontabReader *reader, const ImportLine *line)
{
    reader->place.line = line->number;
    if (*line->text == '#') {
        read_comment(reader, line->text);
    } else if (*line->text && !crontab_find_equals(line->text)) {
        read_job(reader, line->text);
    } else {
        if (*line->text && dialects[reader->format]->read_variable)
            dialects[reader->format]->read_variable(reader, line->text);
        end_paragraph(reader->place.import);
    }
}

static void disable_from(CrontabReader *reader, unsigned first)
{
    GArray *jobs = reader->place.import->jobs;
    ImportPlace place = reader->place;

    place.line = reader->ignored_line;
    import_warn(&place, "cron ignores this file, because %s; so its jobs are disabled",
                reader->why_ignored);
    for (unsigned i = first; i < jobs->len; i++)
        import_disable(
            &place, &g_array_index(jobs, ImportJob, i),
            import_printf(&place, "cron ignored %s, because %s", place.file, reader->why_ignored));
}

void crontab_read(const ImportPlace *place, const ImportOrigin *origin, const GArray *lines,
                  const char *why_ignored)
{
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(ImportVariable));
    g_autofree char *path = g_canonicalize_filename(origin->path, NULL);
    unsigned first = place->import->jobs->len;
    CrontabReader reader = {
        .place = *place,
        .origin = origin,
        .format = crontab_format(origin),
        .path = g_str_equal(origin->path, "-") ? "" : path,
        .lines = lines,
        .variables = variables,
        .why_ignored = why_ignored,
        .ignored_line = 1,
    };

    reader.owner = import_keep(place, crontab_owner(reader.path));
    if (dialects[reader.format]->start)
        dialects[reader.format]->start(&reader);
    for (unsigned i = 0; i < lines->len; i++)
        read_line(&reader, &g_array_index(lines, ImportLine, i));
    end_paragraph(place->import);
    if (reader.why_ignored)
        disable_from(&reader, first);
}
