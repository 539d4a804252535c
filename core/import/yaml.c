/* Writes imported jobs as YAML. libyaml's emitter cannot, since it writes no comments. */

#include <string.h>

#include "config/bounds.h"
#include "import/crontab.h"
#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

/* The columns at which things begin. */
enum { IN_TOP = 2, IN_JOB = 4, INDENT = 2 };

static const char *const shared_keys[SHARED_COUNT] = {
    [SHARED_TIMEZONE] = "timezone",
    [SHARED_JITTER] = "jitter",
    [SHARED_OVERLAP] = "overlap",
    [SHARED_USER] = "user",
    [SHARED_DIR] = "dir",
    [SHARED_SHELL] = "shell",
    [SHARED_ON_FAILURE] = "on-failure",
};

/* Scalars */

/* rota reads a number or "yes" as the text that it is, but an editor's checker would not. */
static bool looks_like_other_type(const char *text)
{
    bool truth;

    return text[strspn(text, G_CSET_DIGITS ".+-_:")] == '\0' ||
           rota_bool_parse(text, &truth, NULL) || g_ascii_strcasecmp(text, "null") == 0;
}

static bool can_be_plain(const char *text, bool in_brackets)
{
    return !looks_like_other_type(text) && !strchr("-?:,[]{}#&*!|>'\"%@`~<= ", *text) &&
           !strchr(": ", text[strlen(text) - 1]) && !strstr(text, ": ") && !strstr(text, " #") &&
           !(in_brackets && strpbrk(text, ",[]{}:?")) && (guchar)*text < 0x80;
}

static void write_double_quoted(GString *out, const char *text)
{
    g_string_append_c(out, '"');
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);

        if (c == '"' || c == '\\')
            g_string_append_printf(out, "\\%c", *text);
        else if (c == '\n' || c == '\t')
            g_string_append(out, c == '\n' ? "\\n" : "\\t");
        else if (c == ' ' || (g_unichar_isprint(c) && !g_unichar_isspace(c)))
            g_string_append_unichar(out, c);
        else
            g_string_append_printf(out, c > 0xffff ? "\\U%08x" : "\\u%04x", c);
    }
    g_string_append_c(out, '"');
}

/* In the style that needs the least quoting. */
static void write_text(GString *out, const char *text, bool in_brackets)
{
    bool printable = rota_text_is_printable(text);

    if (printable && can_be_plain(text, in_brackets)) {
        g_string_append(out, text);
    } else if (printable && strpbrk(text, "\"\\")) {
        g_autoptr(GString) doubled = g_string_new(text);

        g_string_replace(doubled, "'", "''", 0);
        g_string_append_printf(out, "'%s'", doubled->str);
    } else {
        write_double_quoted(out, text);
    }
}

static void write_key(GString *out, int column, const char *key)
{
    enum { LONGEST_BARE_KEY = 1024 }; /* YAML wants a "?" before a longer one */
    g_autoptr(GString) text = g_string_new(NULL);

    write_text(text, key, false);
    if (text->len < LONGEST_BARE_KEY)
        g_string_append_printf(out, "%*s%s:", column, "", text->str);
    else
        g_string_append_printf(out, "%*s? %s\n%*s:", column, "", text->str, column, "");
}

static void write_heading(GString *out, int column, const char *key)
{
    write_key(out, column, key);
    g_string_append_c(out, '\n');
}

/* Writes nothing for NULL. */
static void write_pair(GString *out, int column, const char *key, const char *value)
{
    if (!value)
        return;
    write_key(out, column, key);
    g_string_append_c(out, ' ');
    write_text(out, value, false);
    g_string_append_c(out, '\n');
}

/* Always in quotes, since many would need them. */
static void write_schedule(GString *out, const char *schedule)
{
    g_string_append_printf(out, "%*sschedule: ", IN_JOB, "");
    write_double_quoted(out, schedule);
    g_string_append_c(out, '\n');
}

/* `items` are separated by commas. */
static void write_list(GString *out, int column, const char *key, const char *items)
{
    g_auto(GStrv) parts = g_strsplit(items, ",", -1);
    const char *separator = "";

    write_key(out, column, key);
    g_string_append(out, " [");
    for (char **part = parts; *part; part++) {
        if (*g_strstrip(*part) == '\0')
            continue;
        g_string_append(out, separator);
        write_text(out, *part, true);
        separator = ", ";
    }
    g_string_append(out, "]\n");
}

/* Each line of the text ends with a newline. */
static void write_lines(GString *out, int column, const char *text)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        g_string_append_printf(out, "%*s%.*s\n", end > text ? column : 0, "", (int)(end - text),
                               text);
}

static void write_input(GString *out, const char *input)
{
    g_autofree char *one_line = g_strdelimit(g_strdup(input), "\n", ' ');

    if (!rota_text_is_printable(one_line) || *one_line == ' ' || g_str_has_suffix(one_line, "  ")) {
        write_pair(out, IN_JOB, "stdin", input);
        return;
    }
    g_string_append_printf(out, "%*sstdin: |\n", IN_JOB, "");
    write_lines(out, IN_JOB + INDENT, input);
}

/* Defaults */

/* A default cannot be unset, so only what every job sets can have one. It is the value that most
 * of them give, if more than half agree. */
static const char *choose_default(const char *const *values, size_t count)
{
    const char *candidate = NULL;
    size_t lead = 0, votes = 0;

    for (size_t i = 0; i < count; i++) {
        if (!values[i])
            return NULL;
        if (lead == 0)
            candidate = values[i];
        lead = values[i] == candidate ? lead + 1 : lead - 1;
    }
    for (size_t i = 0; i < count; i++)
        votes += values[i] == candidate;
    return 2 * votes > count ? candidate : NULL;
}

static const char *value_of(const CrontabJob *job, const char *name)
{
    for (unsigned i = 0; i < job->variables->len; i++) {
        const CrontabVariable *variable = &g_array_index(job->variables, CrontabVariable, i);

        if (variable->name == name)
            return variable->value;
    }
    return NULL;
}

static void choose_defaults(const CrontabJob *jobs, size_t count, CrontabJob *defaults)
{
    g_autofree const char **values = g_new(const char *, count);

    for (size_t key = 0; key < SHARED_COUNT; key++) {
        for (size_t i = 0; i < count; i++)
            values[i] = jobs[i].shared[key];
        defaults->shared[key] = choose_default(values, count);
    }
    for (unsigned v = 0; v < jobs[0].variables->len; v++) {
        CrontabVariable variable = g_array_index(jobs[0].variables, CrontabVariable, v);

        for (size_t i = 0; i < count; i++)
            values[i] = value_of(&jobs[i], variable.name);
        variable.value = choose_default(values, count);
        if (variable.value)
            g_array_append_val(defaults->variables, variable);
    }
}

/* Jobs */

static void write_variables(GString *out, int column, const CrontabJob *job,
                            const CrontabJob *defaults)
{
    bool begun = false;

    for (unsigned i = 0; i < job->variables->len; i++) {
        const CrontabVariable *variable = &g_array_index(job->variables, CrontabVariable, i);

        if (defaults && value_of(defaults, variable->name) == variable->value)
            continue;
        if (!begun)
            write_heading(out, column, "env");
        begun = true;
        write_pair(out, column + INDENT, variable->name, variable->value);
    }
}

/* Writes what `job` does not get from `defaults`, which may be NULL. */
static void write_settings(GString *out, int column, const CrontabJob *job,
                           const CrontabJob *defaults)
{
    for (size_t key = 0; key < SHARED_COUNT; key++) {
        const char *value = job->shared[key];
        const char *usual = defaults ? defaults->shared[key] : NULL;

        if (!value || g_str_equal(value, usual ? usual : ""))
            continue;
        if (key == SHARED_ON_FAILURE)
            write_list(out, column, shared_keys[key], value);
        else
            write_pair(out, column, shared_keys[key], value);
    }
    write_variables(out, column, job, defaults);
}

static void write_job(GString *out, const CrontabJob *job, const CrontabJob *defaults)
{
    write_lines(out, IN_TOP, job->comments);
    write_heading(out, IN_TOP, job->name);
    if (job->schedule)
        write_schedule(out, job->schedule);
    write_pair(out, IN_JOB, "at", job->at_boot ? "boot" : NULL);
    write_pair(out, IN_JOB, "run", job->command);
    if (job->input)
        write_input(out, job->input);
    write_settings(out, IN_JOB, job, defaults);
}

static void write_mailer(GString *out, const CrontabMailer *mailer, const CrontabJob *defaults)
{
    const char *usual = defaults->shared[SHARED_ON_FAILURE];

    write_heading(out, IN_TOP, mailer->name);
    write_pair(out, IN_JOB, "plugin", "mail");
    write_heading(out, IN_JOB, "with");
    write_list(out, IN_JOB + INDENT, "to", mailer->to);
    write_pair(out, IN_JOB + INDENT, "from", mailer->from);
    if (usual && *usual && usual != mailer->name)
        write_list(out, IN_JOB, "on-failure", "");
}

static void write_jobs(GString *out, const Crontabs *crontabs)
{
    const CrontabJob *jobs = &g_array_index(crontabs->jobs, CrontabJob, 0);
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(CrontabVariable));
    CrontabJob defaults = { .variables = variables };
    size_t start = out->len;

    choose_defaults(jobs, crontabs->jobs->len, &defaults);
    write_settings(out, IN_TOP, &defaults, NULL);
    if (out->len > start)
        g_string_append_c(g_string_insert(out, (gssize)start, "defaults:\n"), '\n');
    g_string_append(out, "jobs:");
    for (unsigned i = 0; i < crontabs->jobs->len && out->len <= MOST_FILE_BYTES; i++)
        write_job(g_string_append_c(out, '\n'), &jobs[i], &defaults);
    for (unsigned i = 0; i < crontabs->mailers->len && out->len <= MOST_FILE_BYTES; i++)
        write_mailer(g_string_append_c(out, '\n'),
                     &g_array_index(crontabs->mailers, CrontabMailer, i), &defaults);
}

char *crontabs_to_yaml(const Crontabs *crontabs, GError **error)
{
    g_autoptr(GString) out = g_string_new(crontabs->preamble->str);

    if (crontabs->jobs->len > 0)
        write_jobs(out, crontabs);
    else
        g_string_append(out, "jobs: {}\n");

    /* Without the blank line that ends them. */
    if (crontabs->comments->len > 0)
        g_string_append_len(g_string_append_c(out, '\n'), crontabs->comments->str,
                            (gssize)crontabs->comments->len - 1);
    if (out->len <= MOST_FILE_BYTES && crontabs->jobs->len + crontabs->mailers->len <= MOST_JOBS)
        return g_string_free(g_steal_pointer(&out), FALSE);
    rota_error_set(error, ROTA_ERROR_INVALID,
                   "the YAML would be past rota's limits of %d MB and %d jobs; import less at once",
                   MOST_FILE_BYTES / MEGABYTE, MOST_JOBS);
    return NULL;
}
