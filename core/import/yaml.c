/* Writes imported jobs as YAML. libyaml's emitter cannot, since it writes no comments. */

#include <string.h>

#include "config/bounds.h"
#include "import/import.h"
#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"

/* The columns at which things begin. */
enum { IN_TOP = 2, IN_JOB = 4, INDENT = 2 };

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

/* Values. Each is written after its key, and ends its line. */

static void write_plain(GString *out, const char *value)
{
    g_string_append_printf(out, " %s\n", value);
}

static void write_scalar(GString *out, const char *value)
{
    write_text(g_string_append_c(out, ' '), value, false);
    g_string_append_c(out, '\n');
}

static void write_items(GString *out, const char *lines, const char *brackets, bool is_text)
{
    g_auto(GStrv) items = g_strsplit(lines, "\n", -1);

    g_string_append_printf(out, " %c", brackets[0]);
    for (char **item = items; *item; item++) {
        g_string_append(out, item > items ? ", " : "");
        if (is_text)
            write_text(out, *item, true);
        else
            g_string_append(out, *item);
    }
    g_string_append_printf(out, "%c\n", brackets[1]);
}

static void write_list(GString *out, const char *lines)
{
    write_items(out, lines, "[]", true);
}

static void write_numbers(GString *out, const char *lines)
{
    write_items(out, lines, "[]", false);
}

static void write_map(GString *out, const char *lines)
{
    write_items(out, lines, "{}", false);
}

static void write_one_or_list(GString *out, const char *lines)
{
    (strchr(lines, '\n') ? write_list : write_scalar)(out, lines);
}

/* One alone is always in quotes, since many would need them. */
static void write_schedules(GString *out, const char *lines)
{
    if (strchr(lines, '\n')) {
        write_list(out, lines);
        return;
    }
    write_double_quoted(g_string_append_c(out, ' '), lines);
    g_string_append_c(out, '\n');
}

/* Each line of the text ends with a newline. */
static void write_lines(GString *out, int column, const char *text)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1)
        g_string_append_printf(out, "%*s%.*s\n", end > text ? column : 0, "", (int)(end - text),
                               text);
}

/* Text that ends with a newline is a block, if that can hold it exactly. */
static void write_block(GString *out, const char *text)
{
    g_autofree char *one_line = g_strdelimit(g_strdup(text), "\n", ' ');

    if (!g_str_has_suffix(text, "\n") || !rota_text_is_printable(one_line) || *one_line == ' ' ||
        g_str_has_suffix(one_line, "  "))
        write_scalar(out, text);
    else
        write_lines(g_string_append(out, " |\n"), IN_JOB + INDENT, text);
}

typedef void (*WriteValue)(GString *out, const char *value);

/* Writes nothing for NULL. */
static void write_pair(GString *out, int column, const char *key, WriteValue write,
                       const char *value)
{
    if (!value)
        return;
    write_key(out, column, key);
    write(out, value);
}

static const struct {
    const char *name;
    WriteValue write;
} keys[KEY_COUNT] = {
    [KEY_DESCRIPTION] = { "description", write_scalar },
    [KEY_ENABLED] = { "enabled", write_plain },
    [KEY_SCHEDULE] = { "schedule", write_schedules },
    [KEY_EXCEPT] = { "except", write_list },
    [KEY_EVERY] = { "every", write_scalar },
    [KEY_FROM] = { "from", write_scalar },
    [KEY_UNTIL] = { "until", write_scalar },
    [KEY_AT] = { "at", write_one_or_list },
    [KEY_DELAY] = { "delay", write_scalar },
    [KEY_IF] = { "if", write_block },
    [KEY_RUN] = { "run", write_block },
    [KEY_STDIN] = { "stdin", write_block },
    [KEY_OK_EXIT] = { "ok-exit", write_numbers },
    [KEY_NICE] = { "nice", write_plain },
    [KEY_TIMEOUT] = { "timeout", write_scalar },
    [KEY_GRACE] = { "grace", write_scalar },
    [KEY_RETRY] = { "retry", write_map },
    [KEY_LIMITS] = { "limits", write_map },
    [KEY_POOL] = { "pool", write_scalar },
    [KEY_TIMEZONE] = { "timezone", write_scalar },
    [KEY_JITTER] = { "jitter", write_scalar },
    [KEY_CATCH_UP] = { "catch-up", write_scalar },
    [KEY_OVERLAP] = { "overlap", write_scalar },
    [KEY_USER] = { "user", write_scalar },
    [KEY_DIR] = { "dir", write_scalar },
    [KEY_SHELL] = { "shell", write_scalar },
    [KEY_ON_OUTPUT] = { "on-output", write_list },
    [KEY_ENV_FILE] = { "env-file", write_list },
};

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

static const char *value_of(const ImportJob *job, const char *name)
{
    for (unsigned i = 0; i < job->variables->len; i++) {
        const ImportVariable *variable = &g_array_index(job->variables, ImportVariable, i);

        if (variable->name == name)
            return variable->value;
    }
    return NULL;
}

static void choose_defaults(const ImportJob *jobs, size_t count, ImportJob *defaults)
{
    g_autofree const char **values = g_new(const char *, count);

    for (size_t key = KEY_TIMEZONE; key < KEY_COUNT; key++) {
        for (size_t i = 0; i < count; i++)
            values[i] = jobs[i].keys[key];
        defaults->keys[key] = choose_default(values, count);
    }
    for (unsigned v = 0; v < jobs[0].variables->len; v++) {
        ImportVariable variable = g_array_index(jobs[0].variables, ImportVariable, v);

        for (size_t i = 0; i < count; i++)
            values[i] = value_of(&jobs[i], variable.name);
        variable.value = choose_default(values, count);
        if (variable.value)
            g_array_append_val(defaults->variables, variable);
    }
}

/* Jobs */

static void write_variables(GString *out, int column, const ImportJob *job,
                            const ImportJob *defaults)
{
    bool begun = false;

    for (unsigned i = 0; i < job->variables->len; i++) {
        const ImportVariable *variable = &g_array_index(job->variables, ImportVariable, i);

        if (defaults && value_of(defaults, variable->name) == variable->value)
            continue;
        if (!begun)
            write_heading(out, column, "env");
        begun = true;
        write_pair(out, column + INDENT, variable->name, write_scalar, variable->value);
    }
}

/* Writes what `job` does not get from `defaults`, which may be NULL. */
static void write_settings(GString *out, int column, const ImportJob *job,
                           const ImportJob *defaults)
{
    for (size_t key = 0; key < KEY_COUNT; key++) {
        const char *value = job->keys[key];
        const char *usual = defaults ? defaults->keys[key] : NULL;

        if (value && !g_str_equal(value, usual ? usual : ""))
            write_pair(out, column, keys[key].name, keys[key].write, value);
    }
    write_variables(out, column, job, defaults);
}

static void write_job(GString *out, const ImportJob *job, const ImportJob *defaults)
{
    write_lines(out, IN_TOP, job->comments);
    write_heading(out, IN_TOP, job->name);
    write_settings(out, IN_JOB, job, defaults);
}

static void write_mailer(GString *out, const ImportMailer *mailer, const ImportJob *defaults)
{
    const char *usual = defaults->keys[KEY_ON_OUTPUT];

    write_heading(out, IN_TOP, mailer->name);
    if (mailer->only_failures)
        write_pair(out, IN_JOB, "if", write_scalar, "test \"$ROTA_ABOUT_STATUS\" != ok");
    write_pair(out, IN_JOB, "plugin", write_scalar, "mail");
    write_heading(out, IN_JOB, "with");
    write_pair(out, IN_JOB + INDENT, "to", write_list, mailer->to);
    write_pair(out, IN_JOB + INDENT, "from", write_scalar, mailer->from);
    if (usual && *usual && usual != mailer->name)
        write_pair(out, IN_JOB, "on-output", write_list, "");
}

/* Imported jobs have at most one pool among them, in which they take turns. */
static void write_pool(GString *out, const ImportJob *jobs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (jobs[i].keys[KEY_POOL]) {
            g_string_append_printf(out, "pools: {%s: 1}\n\n", jobs[i].keys[KEY_POOL]);
            return;
        }
    }
}

static void write_jobs(GString *out, const Import *import)
{
    const ImportJob *jobs = &g_array_index(import->jobs, ImportJob, 0);
    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(ImportVariable));
    ImportJob defaults = { .variables = variables };

    write_pool(out, jobs, import->jobs->len);

    size_t start = out->len;
    choose_defaults(jobs, import->jobs->len, &defaults);
    write_settings(out, IN_TOP, &defaults, NULL);
    if (out->len > start)
        g_string_append_c(g_string_insert(out, (gssize)start, "defaults:\n"), '\n');
    g_string_append(out, "jobs:");
    for (unsigned i = 0; i < import->jobs->len && out->len <= MOST_FILE_BYTES; i++)
        write_job(g_string_append_c(out, '\n'), &jobs[i], &defaults);
    for (unsigned i = 0; i < import->mailers->len && out->len <= MOST_FILE_BYTES; i++)
        write_mailer(g_string_append_c(out, '\n'), &g_array_index(import->mailers, ImportMailer, i),
                     &defaults);
}

char *import_to_yaml(const Import *import, GError **error)
{
    g_autoptr(GString) out = g_string_new(import->preamble->str);

    if (import->jobs->len > 0)
        write_jobs(out, import);
    else
        g_string_append(out, "jobs: {}\n");

    /* Without the blank line that ends them. */
    if (import->comments->len > 0)
        g_string_append_len(g_string_append_c(out, '\n'), import->comments->str,
                            (gssize)import->comments->len - 1);
    if (out->len <= MOST_FILE_BYTES && import->jobs->len + import->mailers->len <= MOST_JOBS)
        return g_string_free(g_steal_pointer(&out), FALSE);
    rota_error_set(error, ROTA_ERROR_INVALID,
                   "the YAML would be past rota's limits of %d MB and %d jobs; import less at once",
                   MOST_FILE_BYTES / MEGABYTE, MOST_JOBS);
    return NULL;
}
