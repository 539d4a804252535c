/* Reads a crontab, line by line, into jobs. */

#include <glib-unix.h>
#include <string.h>

#include "import/reader.h"
#include "lib/base/text.h"

static void clear_job(gpointer job)
{
    g_array_unref(((CrontabJob *)job)->variables);
}

Crontabs *crontabs_new(void)
{
    Crontabs *crontabs = g_new(Crontabs, 1);

    *crontabs = (Crontabs){
        .jobs = g_array_new(FALSE, FALSE, sizeof(CrontabJob)),
        .mailers = g_array_new(FALSE, FALSE, sizeof(CrontabMailer)),
        .preamble = g_string_new(NULL),
        .comments = g_string_new(NULL),
        .warnings = g_string_new(NULL),
        .errors = g_string_new(NULL),
        .strings = g_string_chunk_new(4096),
        .names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    g_array_set_clear_func(crontabs->jobs, clear_job);
    return crontabs;
}

void crontabs_free(Crontabs *crontabs)
{
    g_array_unref(crontabs->jobs);
    g_array_unref(crontabs->mailers);
    g_string_free(crontabs->preamble, TRUE);
    g_string_free(crontabs->comments, TRUE);
    g_string_free(crontabs->warnings, TRUE);
    g_string_free(crontabs->errors, TRUE);
    g_string_chunk_free(crontabs->strings);
    g_hash_table_unref(crontabs->names);
    g_free(crontabs);
}

static bool begins_like_job(CrontabReader *reader, const char *line)
{
    if (g_ascii_isdigit(*line) || strchr("*@~", *line))
        return true;
    if (g_str_has_prefix(line, "\033["))
        return crontab_refuse(reader, "this line has a terminal's colour codes; remove them");
    if (g_str_has_prefix(line, "export "))
        return crontab_refuse(reader, "a crontab has no `export`; write NAME=value");
    return crontab_refuse(reader, "this line is no job, variable or comment; a job begins with its "
                                  "minute, and cannot go on from the line above");
}

/* The flags of cronie and the BSDs. */
static void read_flags(CrontabReader *reader, const char **at, CrontabJob *job, bool *only_failures)
{
    while ((*at)[0] == '-' && (*at)[1] && strchr("nqs", (*at)[1]) && strchr(BLANKS, (*at)[2])) {
        char flag = crontab_take_word(reader, at)[1];

        if (flag == 'n')
            *only_failures = true;
        else if (flag == 's')
            job->shared[SHARED_OVERLAP] = crontab_keep(reader, "skip");
        else
            crontab_warn(reader, "rota logs every run, so -q is left out");
    }
}

static bool is_in_path(const CrontabReader *reader, const char *program)
{
    const char *path = crontab_variable(reader, "PATH");
    g_auto(GStrv) folders = g_strsplit(path ? path : "", ":", -1);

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
    const char *word = crontab_take_word(reader, &command);

    if (!*command || strpbrk(word, "/=") || is_in_path(reader, word))
        return;

    g_autofree struct passwd *entry = g_unix_get_passwd_entry(word, NULL);
    if (entry)
        crontab_warn(reader,
                     "\"%s\" is a user, and no program in PATH; for a crontab whose lines name a "
                     "user, add --system",
                     word);
}

static bool read_user(CrontabReader *reader, const char **at, CrontabJob *job)
{
    if (!reader->origin->is_system) {
        job->shared[SHARED_USER] = crontab_keep(reader, reader->origin->user);
        if (g_str_has_prefix(*at, "root") && strspn(*at + strlen("root"), BLANKS) > 0)
            return crontab_refuse(reader, "\"root\" stands where the command belongs; for a "
                                          "crontab whose lines name a user, add --system");
        warn_if_user(reader, *at);
        return true;
    }

    const char *user = job->shared[SHARED_USER] = crontab_take_word(reader, at);
    if (**at == '\0' || strpbrk(user, "/=*\"'"))
        return crontab_refuse(reader, "a user and then a command must follow the times; for a "
                                      "crontab whose lines name no user, leave out --system");
    return true;
}

/* Copies up to the first % that no backslash protects. Returns what follows it, or NULL. */
static const char *unescape_command(CrontabReader *reader, const char *at, GString *command)
{
    bool has_double_backslash = false;

    for (; *at && *at != '%'; at++) {
        if (at[0] == '\\' && (at[1] == '%' || at[1] == '\\'))
            has_double_backslash |= *++at == '\\';
        g_string_append_c(command, *at);
    }
    if (has_double_backslash)
        crontab_warn(reader, "crons differ on \\\\: this job gets one backslash, where cronie "
                             "passes both");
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
    return crontab_keep(reader, input->str);
}

/* Blanks at the end mean nothing to a shell, unless a backslash protects the first. */
static void trim(GString *command)
{
    while (command->len > 1 && strchr(BLANKS, command->str[command->len - 1]) &&
           command->str[command->len - 2] != '\\')
        g_string_truncate(command, command->len - 1);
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

static bool read_command(CrontabReader *reader, const char *at, CrontabJob *job)
{
    g_autoptr(GString) command = g_string_new(NULL);
    size_t first_word = strcspn(at, BLANKS);

    if (*at == '\0' || *at == '%')
        return crontab_refuse(reader, "this job has no command; write one after its five fields");
    if (*at != '/' && strspn(at, G_CSET_DIGITS "*?,-/") == first_word)
        return crontab_refuse(reader,
                              "\"%.*s\" looks like a sixth field, but cron has five; "
                              "remove it, or write this job in YAML",
                              (int)first_word, at);

    const char *input = unescape_command(reader, at, command);
    if (input && is_cut_short(command->str))
        crontab_warn(reader, "cron ends the command at the %%, and so does this job; a %% that "
                             "belongs to the command is \\%% in a crontab");
    trim(command);
    job->command = crontab_keep(reader, command->str);
    job->input = input && *input ? unescape_input(reader, input) : NULL;
    return true;
}

/* `wanted`, or "wanted-2" if that is taken. */
static const char *take_name(CrontabReader *reader, const char *wanted)
{
    GHashTable *names = reader->crontabs->names;
    const char *name = crontab_keep(reader, wanted);
    unsigned *uses = g_hash_table_lookup(names, name);

    while (uses && g_hash_table_contains(names, name)) {
        g_autofree char *numbered = g_strdup_printf("%s-%u", wanted, ++*uses);
        name = crontab_keep(reader, numbered);
    }
    g_hash_table_insert(names, (gpointer)name, g_memdup2(&(unsigned){ 1 }, sizeof(unsigned)));
    return name;
}

/* People separate bare addresses with blanks and semicolons too, where `mail` takes only commas. */
static const char *list_recipients(CrontabReader *reader, const char *to)
{
    g_autofree char *list = g_strdup(to);

    return crontab_keep(reader, strchr(list, '<') ? list : g_strdelimit(list, BLANKS ";", ','));
}

/* The name of the job that mails these recipients, which is added if there is none. */
static const char *find_mailer(CrontabReader *reader, const char *to)
{
    GArray *mailers = reader->crontabs->mailers;
    CrontabMailer mailer = { .to = list_recipients(reader, to),
                             .from = crontab_variable(reader, "MAILFROM") };

    for (unsigned i = 0; i < mailers->len; i++) {
        const CrontabMailer *known = &g_array_index(mailers, CrontabMailer, i);

        if (known->to == mailer.to && known->from == mailer.from)
            return known->name;
    }

    g_autofree char *wanted = g_strdup_printf("mail-%.*s", (int)MIN(strcspn(to, "@, "), 40), to);
    mailer.name =
        take_name(reader, g_strcanon(wanted, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '-'));
    g_array_append_val(mailers, mailer);
    return mailer.name;
}

static void warn_of_mail(CrontabReader *reader)
{
    CrontabReader at_mailto = *reader;

    at_mailto.line = reader->mailto_line;
    reader->warned_of_mail = true;
    if (reader->mailto_line)
        crontab_warn(&at_mailto, "cron mails whenever a job prints something; rota mails when one "
                                 "fails, and keeps all output for `rota logs`");
    else
        crontab_warn(reader, "with no MAILTO, cron mails a job's output to its user; rota keeps it "
                             "for `rota logs`, and sends no mail");
}

static void set_mail(CrontabReader *reader, CrontabJob *job, bool only_failures)
{
    const char *to = crontab_variable(reader, "MAILTO");

    job->shared[SHARED_ON_FAILURE] = crontab_keep(reader, "");
    if (reader->mailto_line && (!to || to[strspn(to, BLANKS ",")] == '\0'))
        return;
    if (!only_failures && !reader->warned_of_mail)
        warn_of_mail(reader);
    if (!to && only_failures)
        to = job->shared[SHARED_USER] ? job->shared[SHARED_USER] : g_get_user_name();
    if (to)
        job->shared[SHARED_ON_FAILURE] = find_mailer(reader, to);
}

/* A job with a user starts in that user's home by itself. The shell is always named, since rota's
 * own stops at a failure where cron's goes on. */
static void set_environment(CrontabReader *reader, CrontabJob *job)
{
    const char *shell = crontab_variable(reader, "SHELL");
    const char *home = crontab_variable(reader, "HOME");

    if (!home && !job->shared[SHARED_USER])
        home = crontab_keep(reader, reader->origin->home);
    job->shared[SHARED_DIR] = home;
    job->shared[SHARED_SHELL] = shell ? shell : crontab_keep(reader, "/bin/sh");
    job->variables = g_array_copy(reader->variables);
}

static void add_job(CrontabReader *reader, CrontabJob *job)
{
    g_autofree char *wanted = crontab_name_for(job->command);

    job->name = take_name(reader, wanted);
    job->comments = crontab_keep(reader, reader->crontabs->comments->str);
    g_string_truncate(reader->crontabs->comments, 0);
    g_array_append_vals(reader->crontabs->jobs, job, 1);
}

static void read_job(CrontabReader *reader, const char *line)
{
    CrontabJob job = { .shared[SHARED_OVERLAP] = crontab_keep(reader, "allow") };
    const char *at = line + (*line == '-');
    bool only_failures = false;

    if (!begins_like_job(reader, at) || !crontab_read_times(reader, &at, &job))
        return;
    if (*line == '-')
        crontab_warn(reader, "rota logs every run, so the leading - is left out");

    /* Crons differ on which side of the user the flags stand. */
    read_flags(reader, &at, &job, &only_failures);
    if (!read_user(reader, &at, &job))
        return;
    read_flags(reader, &at, &job, &only_failures);
    if (!read_command(reader, at, &job))
        return;
    set_mail(reader, &job, only_failures);
    set_environment(reader, &job);
    add_job(reader, &job);
}

static void read_comment(CrontabReader *reader, char *line)
{
    GString *comments = reader->crontabs->comments;

    if (!g_utf8_validate(line, -1, NULL))
        crontab_warn(reader, "this comment is not UTF-8, so some of its bytes are spelt out");
    g_strchomp(line);
    rota_text_append_printable(comments, line, strlen(line));
    g_string_append_c(comments, '\n');
}

/* Comments that a blank line or a variable follows are not about the next job alone. */
static void end_paragraph(Crontabs *crontabs)
{
    GString *comments = crontabs->comments;

    if (comments->len > 0 && !g_str_has_suffix(comments->str + comments->len - 2, "\n\n"))
        g_string_append_c(comments, '\n');
    if (crontabs->jobs->len == 0) {
        g_string_append(crontabs->preamble, comments->str);
        g_string_truncate(comments, 0);
    }
}

static void read_line(CrontabReader *reader, char *line)
{
    line += strspn(line, BLANKS);
    if (*line == '#')
        read_comment(reader, line);
    else if (!g_utf8_validate(line, -1, NULL))
        crontab_error(reader, "this line is not UTF-8; convert the file, as with "
                              "`iconv -f latin1 -t utf-8`");
    else if (*line == '\0' || crontab_read_variable(reader, line))
        end_paragraph(reader->crontabs);
    else
        read_job(reader, line);
}

/* A line ends with LF, CRLF, CR or the file. */
static void read_lines(CrontabReader *reader, char *text)
{
    for (; *text; reader->line++) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");

        if (reader->line > MOST_CRONTAB_LINES) {
            crontab_error(reader, "the crontab is past the limit of %d lines; split it",
                          MOST_CRONTAB_LINES);
            return;
        }
        text = end + (end[0] == '\r' && end[1] == '\n') + (*end != '\0');
        *end = '\0';
        read_line(reader, line);
    }
    end_paragraph(reader->crontabs);
}

void crontabs_read(Crontabs *crontabs, const CrontabOrigin *origin, const char *bytes, size_t size)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    CrontabReader reader = { .crontabs = crontabs, .origin = origin, .line = 1 };

    if (size > MOST_CRONTAB_BYTES) {
        crontab_error(&reader, "the crontab is larger than the limit of 1 MB; split it");
        return;
    }
    if (memchr(bytes, '\0', size)) {
        crontab_error(&reader, "the file has NUL bytes, so it is UTF-16 or no text at all; "
                               "save it as UTF-8");
        return;
    }

    if (origin->is_passed_over)
        crontab_warn(&reader, "Debian's cron passes over a file of this name, and other crons over "
                              "backups; leave it out, unless its jobs are to run");

    g_autofree char *text = g_strndup(bytes, size);
    crontab_start_variables(&reader);
    read_lines(&reader, text + (g_str_has_prefix(text, byte_order_mark) ? 3 : 0));
    g_array_unref(reader.variables);
}
