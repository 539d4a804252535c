/* Warns of what a job may do, but probably does not mean to. */

#include <glib-unix.h>
#include <string.h>

#include "config/env-file.h"
#include "config/reader.h"
#include "lib/base/civil.h"
#include "lib/base/quantity.h"
#include "lib/calendar/words.h"

static bool is_reviewing(const ConfigReader *reader)
{
    return reader->reviews && reader->job.name;
}

G_GNUC_PRINTF(3, 4)
static void warn(ConfigReader *reader, const Node *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    const JobSpec *job = reader->job.spec;
    g_autofree char *message = g_strdup_printf("warning: job \"%s\": %s", job->name, what);
    char *line = problems_format_line(reader->problems, node->place, message);
    ConfigWarning warning = { job, rota_arena_take(&reader->loaded->arena, line) };
    g_array_append_val(reader->loaded->warnings, warning);
}

static const char *const *find_warnings(ConfigReader *reader, const RotaSchedule *schedule)
{
    g_autofree char **found = rota_schedule_warnings(schedule, reader->now);
    const char **kept = rota_arena_new(&reader->scratch, const char *, g_strv_length(found) + 1);

    for (size_t i = 0; found[i]; i++)
        kept[i] = rota_arena_take(&reader->scratch, found[i]);
    return kept;
}

void review_schedule(ConfigReader *reader, const Node *node, const RotaSchedule *schedule,
                     const char *const **known)
{
    if (!is_reviewing(reader))
        return;
    if (!*known)
        *known = find_warnings(reader, schedule);
    for (const char *const *warning = *known; *warning; warning++)
        warn(reader, node, "%s", *warning);
}

void review_plugin_schedule(ConfigReader *reader, const Node *node, const RotaSchedule *schedule)
{
    g_autoptr(GError) error = NULL;

    if (!is_reviewing(reader))
        return;

    /* The second question finds a .next that gives a slot again when it is asked at that slot. */
    RotaInstant slot = rota_schedule_next(schedule, reader->now);
    if (!rota_schedule_can_tell(schedule, reader->now, &error) ||
        !rota_schedule_can_tell(schedule, slot, &error))
        warn(reader, node, "it will fail: %s", error->message);
    else if (slot == ROTA_NEVER)
        warn(reader, node, "this schedule has no slot left, so it starts no run");
}

void review_excepted_days(ConfigReader *reader, const Node *node, const RotaSchedule *schedule)
{
    if (!is_reviewing(reader))
        return;

    g_autoptr(GError) error = NULL;
    unsigned year = date_from_days(rota_floor_div(reader->now, ROTA_DAY)).year;
    RotaInstant end = rota_zone_from_local(rota_schedule_zone(schedule),
                                           days_from_date((Date){ year + 1, 1, 1 }) * ROTA_DAY) -
                      1;

    if (!rota_schedule_can_tell(schedule, end, &error))
        warn(reader, node, "it will fail: %s", error->message);
    else if (rota_schedule_next(schedule, end) == ROTA_NEVER)
        warn(reader, node,
             "this has no date after %u, so from then on it leaves nothing out; get a newer "
             "calendar",
             year);
}

void review_instant(ConfigReader *reader, const Node *node, RotaInstant instant)
{
    if (!is_reviewing(reader) || instant > reader->now)
        return;

    int offset = rota_zone_offset(reader->job.spec->when.zone, instant);
    warn(reader, node, "%s is in the past, so it starts no run; mend or remove it",
         rota_instant_format_at(instant, offset).text);
}

void review_path(ConfigReader *reader, const Node *node, const char *path)
{
    if (is_reviewing(reader) && expansion_hint(node->text) &&
        !g_file_test(path, G_FILE_TEST_EXISTS))
        warn(reader, node, "there is no %s%s", path, expansion_hint(node->text));
}

void review_refusal(ConfigReader *reader, const char *cause)
{
    if (is_reviewing(reader))
        warn(reader, reader->job.name, "its runs will fail: %s", cause);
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

static void review_script(ConfigReader *reader, const Node *run)
{
    if (strstr(run->text, "\u201c") && !strpbrk(run->text, "\"'"))
        warn(reader, run, "the shell does not take curly quotes for quotes; type straight ones");
    if (has_open_quote(run->text))
        warn(reader, run,
             "a quote in the command never closes; if YAML took a \" #\" in it for a comment, put "
             "the command on a line of its own below \"run: |\"");
}

/* `words` is a list that no shell splits or expands. A path may have blanks, but hardly a flag. */
static void review_program(ConfigReader *reader, const char *key, const Node *words)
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

/* Whether the text has "${NAME", as a shell, systemd or Docker Compose would expand it. */
static bool has_braced_variable(const char *text)
{
    for (const char *at = text; (at = strstr(at, "${")); at++) {
        if ((g_ascii_isalpha(at[2]) || at[2] == '_') && strchr(at, '}'))
            return true;
    }
    return false;
}

/* A password may well hold a $, so a bare $NAME counts only in a path or if it names itself. */
static bool wants_expansion(const char *name, const char *value)
{
    g_autofree char *itself = g_strconcat("$", name, NULL);

    if (g_str_equal(name, "PATH") || g_str_equal(name, "HOME"))
        return expansion_hint(value) != NULL;
    return has_braced_variable(value) || strstr(value, itself);
}

/* No value is shown, for it may be a secret. */
static void review_env(ConfigReader *reader, const Node *env)
{
    for (size_t i = 0; env && env->kind == NODE_MAP && i < env->count; i++) {
        const Node *value = node_value(env, i);
        const char *name = node_key_of(value)->text;

        if (node_is_scalar(value) && wants_expansion(name, value->text))
            warn(reader, value,
                 "%s is taken as it stands; rota expands neither ~ nor ${NAME}, so write the value "
                 "out, fetch it whole with {env: NAME}, or set it in the command",
                 name);
    }
}

/* Whether no earlier job has asked for this user, program or file. */
static bool is_first_mention(ConfigReader *reader, const char *name)
{
    return g_hash_table_add(reader->reviewed, (gpointer)name);
}

/* Whoever checks the YAML may well not be allowed to read the secrets. */
static void review_env_error(ConfigReader *reader, const Node *node, const GError *error)
{
    if (!g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_ACCES))
        warn(reader, node, "its runs will fail: %s", error->message);
}

/* Not even a name is shown, for a line may be part of a secret. */
static void review_variables(ConfigReader *reader, const Node *node, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(EnvFile) file = env_file_read(path, &error);

    if (!file) {
        review_env_error(reader, node, error);
        return;
    }
    if (file->ignored_line)
        warn(reader, node,
             "%s:%u: this line has no \"=\", and is ignored; write NAME=value, or put # before it",
             path, file->ignored_line);
    for (unsigned i = 0; i < file->variables->len; i++) {
        const EnvVariable *variable = &g_array_index(file->variables, EnvVariable, i);

        if (variable->has_comment)
            warn(reader, node,
                 "%s:%u: the # and what follows are part of the value; give a comment a line of "
                 "its own, or quote the whole value",
                 path, variable->line);
        if (wants_expansion(variable->name, variable->value))
            warn(reader, node,
                 "%s:%u: this value is taken as it stands; rota expands neither ~ nor ${NAME}, so "
                 "write it out",
                 path, variable->line);
    }
}

void review_env_file(ConfigReader *reader, const Node *node, const char *item)
{
    if (!is_reviewing(reader) || !is_first_mention(reader, item))
        return;

    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) paths = env_file_find(item, &error);
    bool is_optional = *item == '-';
    const char *hint = expansion_hint(node->text + (*node->text == '-'));

    if (hint && (paths ? paths->len == 0 : error->domain == ROTA_ERROR))
        warn(reader, node, "there is no %s%s", item + is_optional, hint);
    else if (!paths)
        review_env_error(reader, node, error);
    for (unsigned i = 0; paths && i < paths->len; i++)
        review_variables(reader, node, paths->pdata[i]);
}

/* Each name is looked up once, as that may ask a server. A number is a user id. */
static void review_user(ConfigReader *reader, const Node *user)
{
    if (strspn(user->text, G_CSET_DIGITS) == user->count || !is_first_mention(reader, user->text))
        return;

    g_autofree struct passwd *entry = g_unix_get_passwd_entry(user->text, NULL);
    if (!entry)
        warn(reader, user, "this machine has no user \"%s\"; add the account, or mend the name",
             user->text);
}

/* The first word that the job gives its plugin for an option, or else the option's fallback. NULL
 * if it is not known before a run, or is from a list that an earlier job fell back on. */
static const char *first_word(ConfigReader *reader, const char *name)
{
    const JobSpec *job = reader->job.spec;
    const RotaOption *option = rota_plugin_info_find(job->plugin, name);

    for (size_t i = 0; i < job->settings.count; i++) {
        const RotaSetting *setting = &job->settings.items[i];

        if (setting->option == option)
            return setting->count && setting->items->source == ROTA_TEXT_LITERAL
                       ? setting->items->text
                       : NULL;
    }
    if (!option || !option->fallback || *option->fallback != '[')
        return option ? option->fallback : NULL;
    if (!is_first_mention(reader, option->fallback))
        return NULL;

    g_auto(GStrv) words = rota_option_split_fallback(option, NULL);
    return *words ? rota_arena_take(&reader->scratch, g_strdup(*words)) : NULL;
}

/* For an option that names a program which every run needs. The file may be meant for another
 * machine, so its lack is no error. */
static void review_needed_program(ConfigReader *reader, const char *option, const char *remedy)
{
    const char *path = first_word(reader, option);

    if (path && g_path_is_absolute(path) && is_first_mention(reader, path) &&
        !g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
        warn(reader, reader->job.name, "this machine has no %s, so every run would fail; %s", path,
             remedy);
}

static void review_shell(ConfigReader *reader)
{
    const Node *shell = job_draft_command_value(&reader->job, JOB_SHELL);
    const Node *variable = node_find(job_draft_command_value(&reader->job, JOB_ENV), "SHELL");

    review_program(reader, "shell", shell);
    review_needed_program(reader, "shell", "install it, or name another in \"shell\"");
    if (variable && !shell)
        warn(reader, variable,
             "SHELL does not choose the shell, so this runs by bash -eo pipefail; to run it as "
             "cron did, name the shell in \"shell\" too");
}

static void review_command(ConfigReader *reader)
{
    const Node *run = job_draft_command_value(&reader->job, JOB_RUN);
    const Node *user = job_draft_command_value(&reader->job, JOB_USER);

    if (!run)
        return;

    bool is_text = run->kind != NODE_LIST && !g_str_equal(node_key_of(run)->text, "argv");
    if (is_text)
        review_shell(reader);
    else
        review_program(reader, node_key_of(run)->text, run);
    if (is_text && node_is_scalar(run))
        review_script(reader, run);
    review_env(reader, job_draft_command_value(&reader->job, JOB_ENV));
    if (user && node_is_scalar(user))
        review_user(reader, user);
}

static void review_condition(ConfigReader *reader, const Node *condition)
{
    if (condition->kind == NODE_LIST)
        review_program(reader, "if", condition);
    else
        review_script(reader, condition);
}

static bool takes_delay(const Triggers *when)
{
    for (unsigned i = 0; i < when->count; i++) {
        if (when->items[i].kind->takes_delay)
            return true;
    }
    return false;
}

static bool has_instant(const Triggers *when)
{
    ScheduleList schedules = triggers_schedules(when);

    for (size_t i = 0; i < schedules.count; i++) {
        if (rota_schedule_kind(schedules.items[i]) == ROTA_SCHEDULE_INSTANT)
            return true;
    }
    return false;
}

static void review_slots(ConfigReader *reader)
{
    const JobDraft *job = &reader->job;
    const Triggers *when = &job->spec->when;
    const SlotFilter *filter = when->filter;
    RotaDuration every = interval_of(when);

    if (every && has_instant(when))
        warn(reader, job->values[JOB_AT],
             "\"at\" adds one run, and the interval does not count from it; for that, write "
             "\"from\"");
    if (!filter)
        return;
    if (every && ((every % (7 * ROTA_DAY) == 0 && filter->weekdays && !filter->shift) ||
                  (every % ROTA_DAY == 0 && filter->times.count)))
        warn(
            reader, job->values[JOB_EXCEPT],
            "the interval counts from the daemon's first start, so each slot may fall in what this "
            "leaves out; say where it begins with \"from\"");
    else if (series_has_ended(&(SlotSeries){ when, every, reader->now }, reader->now))
        warn(reader, job->name, "it has no slot left%s, so it starts no run by the clock",
             filter->until.time == ROTA_NEVER ? "" : " before its \"until\"");
}

/* A week's slots are enough to find a weekend. */
static void review_expectation(ConfigReader *reader)
{
    enum { MOST_GAPS = 200 };
    const JobSpec *job = reader->job.spec;
    const Triggers *when = &job->when;
    SlotSeries slots = { when, interval_of(when), reader->now };
    RotaInstant slot = series_after(&slots, reader->now);

    for (int i = 0;
         i < MOST_GAPS && slot != ROTA_NEVER && (i == 0 || slot < reader->now + 8 * ROTA_DAY);
         i++) {
        RotaInstant next = series_after(&slots, slot);

        if (next != ROTA_NEVER && next - slot > job->policy.expect_success) {
            warn(reader, reader->job.values[JOB_EXPECT_SUCCESS],
                 "it has no slot for %s after %s, so it will be late; give it a longer "
                 "\"expect-success\"",
                 rota_duration_format_rough(next - slot).text,
                 rota_instant_format_at(slot, rota_zone_offset(when->zone, slot)).text);
            return;
        }
        slot = next;
    }
}

static void review_lateness(ConfigReader *reader)
{
    const JobDraft *job = &reader->job;
    const Policy *policy = &job->spec->policy;
    const Triggers *when = &job->spec->when;

    if (job->own[JOB_ON_LATE] && policy->handlers[ON_LATE].count && !policy->warn_after &&
        policy->expect_success == ROTA_NEVER)
        warn(reader, job->own[JOB_ON_LATE],
             "nothing says when this job is late; give it \"warn-after\" or \"expect-success\"");
    if (job->own[JOB_WARN_AFTER] && policy->warn_after != ROTA_NEVER &&
        policy->warn_after >= policy->timeout)
        warn(reader, job->own[JOB_WARN_AFTER],
             "its \"timeout\" stops a run before it has lasted this long");
    if (policy->expect_success != ROTA_NEVER && when->enabled && !when->after.count &&
        !when->watcher)
        review_expectation(reader);
}

void review_job(ConfigReader *reader)
{
    const JobDraft *job = &reader->job;

    if (!is_reviewing(reader) || !job->spec->plugin)
        return;
    review_slots(reader);
    if (reader_job_uses(reader, "exec"))
        review_command(reader);
    if (reader_job_uses(reader, "mail") && !node_find(job->values[JOB_WITH], "url"))
        review_needed_program(reader, "sendmail",
                              "install a sendmail, or name an SMTP server in \"url\"");
    if ((job->own[JOB_NODES] || job->spec->policy.nodes.label_count) &&
        !reader->loaded->config.cluster.url)
        warn(reader, job->values[JOB_NODES],
             "without \"cluster\" this machine runs the job, whatever \"nodes\" says");
    if (job->spec->condition.argv)
        review_condition(reader, job->values[JOB_IF]);
    review_lateness(reader);
    if (job->own[JOB_DELAY] && !takes_delay(&job->spec->when))
        warn(reader, job->own[JOB_DELAY],
             "\"delay\" holds back only a first every, startup or boot run, and this job has "
             "none%s; "
             "remove it, or use \"jitter\"",
             job->values[JOB_EVERY] && job->values[JOB_FROM] ? " but what \"from\" fixes" : "");
}
