/* Warns of what a job may do, but probably does not mean to. */

#include <glib-unix.h>
#include <string.h>

#include "base/time.h"
#include "calendar/words.h"
#include "config/reader.h"

static bool is_reviewing(const Reader *reader)
{
    return reader->reviews && reader->job.name;
}

G_GNUC_PRINTF(3, 4) static void warn(Reader *reader, const Node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    const JobSpec *job = reader->job.spec;
    g_autofree char *message = g_strdup_printf("warning: job \"%s\": %s", job->name, what);
    char *line = problems_format_line(reader->problems, node->place, message);
    ConfigWarning warning = { job, arena_take(&reader->loaded->arena, line) };
    g_array_append_val(reader->loaded->warnings, warning);
}

static const char *const *find_warnings(Reader *reader, const RotaSchedule *schedule)
{
    g_autofree char **found = rota_schedule_warnings(schedule, reader->now);
    const char **kept = arena_new(&reader->scratch, const char *, g_strv_length(found) + 1);

    for (size_t i = 0; found[i]; i++)
        kept[i] = arena_take(&reader->scratch, found[i]);
    return kept;
}

void review_schedule(Reader *reader, const Node *node, const RotaSchedule *schedule,
                     const char *const **known)
{
    if (!is_reviewing(reader))
        return;
    if (!*known)
        *known = find_warnings(reader, schedule);
    for (const char *const *warning = *known; *warning; warning++)
        warn(reader, node, "%s", *warning);
}

void review_instant(Reader *reader, const Node *node, RotaInstant instant)
{
    if (!is_reviewing(reader) || instant > reader->now)
        return;

    int offset = rota_zone_offset(reader->job.spec->when.zone, instant);
    warn(reader, node, "%s is in the past, so it starts no run; mend or remove it",
         rota_instant_format_at(instant, offset).text);
}

void review_path(Reader *reader, const Node *node, const char *path)
{
    if (is_reviewing(reader) && expansion_hint(node->text) &&
        !g_file_test(path, G_FILE_TEST_EXISTS))
        warn(reader, node, "there is no %s%s", path, expansion_hint(node->text));
}

/* The last character of the quotation, escape or comment that begins at `at`; or else `at`. */
static const char *skip_inert(const char *at, bool begins_word)
{
    if (*at == '\\' && at[1])
        return at + 1;
    if (*at == '#' && begins_word)
        return at + strcspn(at, "\n") - 1;
    if (*at != '\'' && *at != '"')
        return at;

    const char *end = at + 1;
    while (*end && *end != *at)
        end += *at == '"' && *end == '\\' && end[1] ? 2 : 1;
    return *end ? end : end - 1;
}

static bool can_fail(const char *command)
{
    command += strspn(command, " \t");
    return !g_str_has_prefix(command, "echo ") && !g_str_has_prefix(command, "printf ");
}

/* Whether a | has a command before it whose failure matters. In a `case` pattern a | is no pipe,
 * which shows in a ) that closes nothing. */
static bool pipes_a_failure(const char *script)
{
    const char *command = script;
    int depth = 0;

    for (const char *at = script; *at; at++) {
        const char *last = skip_inert(at, at == script || g_ascii_isspace(at[-1]));
        if (last > at) {
            at = last;
            continue;
        }
        depth += (*at == '(') - (*at == ')' && depth > 0);

        bool is_pipe = *at == '|' && at > script && at[1] != '|' && !strchr("|>", at[-1]);
        if (is_pipe && can_fail(command) && (depth > 0 || at[strcspn(at, "();\n\"'")] != ')'))
            return true;
        if (strchr("|&;(\n", *at) && !(*at == '&' && at > script && at[-1] == '>'))
            command = at + 1;
    }
    return false;
}

static bool mentions_pipefail(const Node *node)
{
    for (size_t i = 0; node && i < node_item_count(node); i++) {
        if (node_is_scalar(node_item(node, i)) && strstr(node_item(node, i)->text, "pipefail"))
            return true;
    }
    return false;
}

/* Quotes within quotes, as in "$(echo "it's")", and those of a here-document are beyond it. */
static bool has_open_quote(const char *script)
{
    size_t doubles = 0;
    g_autoptr(GError) error = NULL;

    for (const char *at = script; *at; at++)
        doubles += *at == '"';
    if (strchr(script, '\n') || strstr(script, "$'") ||
        (doubles ? doubles % 2 == 0 : !strchr(script, '\'')))
        return false;
    g_shell_parse_argv(script, NULL, NULL, &error);
    return g_error_matches(error, G_SHELL_ERROR, G_SHELL_ERROR_BAD_QUOTING);
}

static void review_script(Reader *reader, const Node *run)
{
    if (pipes_a_failure(run->text) && !mentions_pipefail(run) &&
        !mentions_pipefail(reader->job.values[JOB_SHELL]))
        warn(reader, run,
             "a pipeline has the status of its last command, so the first could fail unseen; add "
             "shell: [bash, -o, pipefail, -c]");
    if (strstr(run->text, "\u201c") && !strpbrk(run->text, "\"'"))
        warn(reader, run, "the shell does not take curly quotes for quotes; type straight ones");
    if (has_open_quote(run->text))
        warn(reader, run,
             "a quote in the command never closes; if YAML took a \" #\" in it for a comment, put "
             "the command on a line of its own below \"run: |\"");
}

/* `words` is a list that no shell splits or expands. A path may have blanks, but hardly a flag. */
static void review_program(Reader *reader, const char *key, const Node *words)
{
    const Node *program = words && node_item_count(words) ? node_item(words, 0) : NULL;

    if (!program || !node_is_scalar(program))
        return;
    if (program->text[strcspn(program->text, " /")] == ' ' || strstr(program->text, " -"))
        warn(reader, program,
             "all of this is taken for a program's name; give each word an item of its own, as in "
             "%s: [bash, -e, %s]",
             key, g_str_equal(key, "shell") ? "-c" : "script");
    else if (*program->text == '~' || *program->text == '$')
        warn(reader, program, "this program's name is taken as it stands%s",
             expansion_hint(program->text));
}

/* Other values may well hold a $, so those count only if they name their own variable. */
static bool wants_expansion(const char *name, const char *value)
{
    const char *dollar = strchr(value, '$');

    if (g_str_equal(name, "PATH") || g_str_equal(name, "HOME"))
        return expansion_hint(value) != NULL;
    for (; dollar; dollar = strchr(dollar + 1, '$')) {
        if (strncmp(dollar + 1 + (dollar[1] == '{'), name, strlen(name)) == 0)
            return true;
    }
    return false;
}

/* No value is shown, for it may be a secret. */
static void review_env(Reader *reader, const Node *env)
{
    for (size_t i = 0; env && env->kind == NODE_MAP && i < env->count; i++) {
        const Node *value = node_value(env, i);
        const char *name = node_key_of(value)->text;

        if (node_is_scalar(value) && wants_expansion(name, value->text))
            warn(reader, value, "%s is taken as it stands%s", name, expansion_hint(value->text));
    }
}

static void review_command(Reader *reader, const Node *const *values)
{
    if (node_is_scalar(values[JOB_RUN])) {
        review_script(reader, values[JOB_RUN]);
        review_program(reader, "shell", values[JOB_SHELL]);
    } else if (values[JOB_RUN]->kind == NODE_LIST) {
        review_program(reader, "run", values[JOB_RUN]);
    }
    review_env(reader, values[JOB_ENV]);
}

/* Each name is looked up once, as that may ask a server. A number is a user id. */
static void review_user(Reader *reader, const Node *user)
{
    if (strspn(user->text, G_CSET_DIGITS) == user->count ||
        !g_hash_table_add(reader->reviewed_users, (gpointer)user->text))
        return;

    g_autofree struct passwd *entry = g_unix_get_passwd_entry(user->text, NULL);
    if (!entry)
        warn(reader, user, "this machine has no user \"%s\"; add the account, or mend the name",
             user->text);
}

void review_job(Reader *reader)
{
    const Draft *job = &reader->job;
    const Triggers *when = &job->spec->when;
    const Node *run = job->values[JOB_RUN];
    const Node *user = job->values[JOB_USER];

    if (!is_reviewing(reader))
        return;
    if (run)
        review_command(reader, job->values);
    if (run && user && node_is_scalar(user))
        review_user(reader, user);
    if (job->own[JOB_NODES] && !reader->loaded->config.cluster.url)
        warn(reader, job->own[JOB_NODES],
             "without \"cluster\" this machine runs the job, whatever \"nodes\" says");
    if (job->own[JOB_DELAY] && !when->every && !when->at_startup && !when->at_boot)
        warn(reader, job->own[JOB_DELAY],
             "\"delay\" holds back only a first every, startup or boot run, and this job has none; "
             "remove it, or use \"jitter\"");
}
