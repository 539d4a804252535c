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

static void review_script(Reader *reader, const Node *run)
{
    if (pipes_a_failure(run->text) && !mentions_pipefail(run) &&
        !mentions_pipefail(reader->job.values[JOB_SHELL]))
        warn(reader, run,
             "a pipeline has the status of its last command, so the first could fail unseen; add "
             "shell: [bash, -o, pipefail, -c]");
    if (strstr(run->text, "\u201c") && !strpbrk(run->text, "\"'"))
        warn(reader, run, "the shell does not take curly quotes for quotes; type straight ones");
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
    if (run && node_is_scalar(run))
        review_script(reader, run);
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
