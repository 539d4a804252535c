/* Writes a service's commands and conditions as text for rota's shell, which stops at a failure. */

#include <string.h>

#include "import/systemd/unit.h"

#define NAME "[a-zA-Z_][a-zA-Z0-9_]*"

typedef struct {
    UnitFile *service;
    const ImportJob *job;
    const Setting *setting;
    bool splits_variables; /* a command has $NAME, which must not be taken for wildcards */
} ScriptWriter;

/* Commands */

/* A word that is $NAME becomes the words of its value. A shell would keep the quotes in that. */
static void append_split(ScriptWriter *writer, GString *line, const char *name)
{
    const ImportPlace *place = &writer->setting->place;
    const char *value = import_variable(writer->job->variables, name);

    if (value && strpbrk(value, "\"'\\")) {
        g_auto(GStrv) words = value_split(writer->setting, value);

        for (char **word = words; *word; word++)
            g_string_append_printf(line, " %s", value_quote(place, *word));
    } else if (g_regex_match_simple("^" NAME "$", name, 0, 0)) {
        g_string_append_printf(line, " $%s", name);
        writer->splits_variables = true;
    } else {
        import_warn(place, "systemd leaves out the word $%s, and so does this job", name);
    }
}

/* Within a word, only ${NAME} and $$ mean anything. Braces that hold no name give nothing. */
static void append_joined(const ImportPlace *place, GString *line, const char *word)
{
    /* The parts are in turn plain text and what follows a $. */
    g_auto(GStrv) parts = g_regex_split_simple("\\$(\\$|\\{[^}:]*\\})", word, 0, 0);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t start = g_string_append_c(line, ' ')->len;

    for (size_t i = 0; parts[i]; i++) {
        if (i % 2 == 0 || *parts[i] == '$') {
            g_string_append(text, parts[i]);
        } else if (g_regex_match_simple("^\\{" NAME "\\}$", parts[i], 0, 0)) {
            g_string_append_printf(line, "%s\"$%s\"",
                                   text->len ? value_quote(place, text->str) : "", parts[i]);
            g_string_truncate(text, 0);
        }
    }
    if (text->len > 0 || line->len == start)
        g_string_append(line, value_quote(place, text->str));
}

static void append_argument(ScriptWriter *writer, GString *line, const char *word, bool expands)
{
    if (!expands)
        g_string_append_printf(line, " %s", value_quote(&writer->setting->place, word));
    else if (*word == '$' && word[1] != '{' && word[1] != '$')
        append_split(writer, line, word + 1);
    else
        append_joined(&writer->setting->place, line, word);
}

/* The words up to `end`. Signs before the program say that it may fail (-), that the next word is
 * its name (@), and that variables stay as they are (:). */
static const char *format_command(ScriptWriter *writer, char **word, char **end)
{
    const ImportPlace *place = &writer->setting->place;
    g_autofree char *signs = g_strndup(*word, strspn(*word, "-@:+!"));
    const char *program = *word++ + strlen(signs);
    bool is_renamed = strchr(signs, '@') && word < end;
    g_autoptr(GString) line = g_string_new(NULL);

    if (!*program || strchr(program, '='))
        import_error(place, "\"%s\" is no program; begin the command with one", program);
    if (is_renamed)
        g_string_append_printf(line, "(exec -a %s ", value_quote(place, *word++));
    g_string_append(line, value_program(writer->service, program));
    for (; word < end; word++)
        append_argument(writer, line, g_str_equal(*word, "\\;") ? ";" : *word, !strchr(signs, ':'));
    return import_printf(place, "%s%s%s", line->str, is_renamed ? ")" : "",
                         strchr(signs, '-') ? " || true" : "");
}

/* Adds a line for each command of those settings. A ; between blanks parts two commands. */
static void add_commands(ScriptWriter *writer, const char *key, GPtrArray *lines)
{
    g_autoptr(GPtrArray) settings = unit_all(writer->service, key);

    for (unsigned i = 0; i < settings->len; i++) {
        writer->setting = settings->pdata[i];

        g_auto(GStrv) words = value_words(writer->service, writer->setting);
        for (char **word = words, **end; *word; word = *end ? end + 1 : end) {
            for (end = word + 1; *end && !g_str_equal(*end, ";");)
                end++;
            g_ptr_array_add(lines, (gpointer)format_command(writer, word, end));
        }
        if (g_regex_match_simple("SERVICE_RESULT|EXIT_(CODE|STATUS)|MAINPID",
                                 writer->setting->value, 0, 0))
            import_warn(&writer->setting->place, "rota does not set $SERVICE_RESULT, $EXIT_CODE, "
                                                 "$EXIT_STATUS or $MAINPID, so they are empty");
    }
}

static void append_lines(GString *script, const GPtrArray *lines, const char *ending)
{
    for (unsigned i = 0; i < lines->len; i++)
        g_string_append_printf(script, "%s%s\n", (const char *)lines->pdata[i], ending);
}

/* A single line needs no newline. */
static const char *finish(const ScriptWriter *writer, GString *script)
{
    if (writer->splits_variables)
        g_string_prepend(script, "set -f\n");
    if (script->len > 0 && strchr(script->str, '\n') == script->str + script->len - 1)
        g_string_truncate(script, script->len - 1);
    return import_keep(&writer->service->place, script->str);
}

/* The shell does not stop at a command that is turned round by !, so each of several lines says so.
 */
static void convert_conditions(ScriptWriter *writer, UnitFile *timer, ImportJob *job)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    g_autoptr(GString) script = g_string_new(NULL);

    conditions_add(timer, "Condition", lines);
    conditions_add(writer->service, "Condition", lines);
    add_commands(writer, "Service.ExecCondition", lines);
    if (lines->len == 0)
        return;
    append_lines(script, lines, lines->len > 1 ? " || exit" : "");
    job->keys[KEY_IF] = finish(writer, script);
}

/* Statuses */

/* Negative for a signal, or anything else that is no status. */
static int read_status(const char *word)
{
    enum { FIRST_BSD = 64 };
    static const char *const lsb[] = { "SUCCESS",        "FAILURE",      "INVALIDARGUMENT",
                                       "NOTIMPLEMENTED", "NOPERMISSION", "NOTINSTALLED",
                                       "NOTCONFIGURED",  "NOTRUNNING" };
    static const char *const bsd[] = { "USAGE",       "DATAERR",  "NOINPUT",  "NOUSER", "NOHOST",
                                       "UNAVAILABLE", "SOFTWARE", "OSERR",    "OSFILE", "CANTCREAT",
                                       "IOERR",       "TEMPFAIL", "PROTOCOL", "NOPERM", "CONFIG" };

    for (size_t i = 0; i < G_N_ELEMENTS(bsd); i++) {
        if (g_str_equal(word, bsd[i]))
            return FIRST_BSD + (int)i;
        if (i < G_N_ELEMENTS(lsb) && g_str_equal(word, lsb[i]))
            return (int)i;
    }
    return import_read_number(word) <= G_MAXUINT8 ? import_read_number(word) : -1;
}

/* 0 and the other statuses of a success, as a list; NULL if there are no others. */
static const char *list_statuses(UnitFile *service)
{
    g_autoptr(GPtrArray) settings = unit_all(service, "Service.SuccessExitStatus");
    g_autoptr(GString) list = g_string_new("0");

    for (unsigned i = 0; i < settings->len; i++) {
        const Setting *setting = settings->pdata[i];
        g_auto(GStrv) words = value_split(setting, setting->value);

        for (char **word = words; *word; word++) {
            if (read_status(*word) > 0)
                g_string_append_printf(list, "\n%d", read_status(*word));
            else if (read_status(*word) < 0)
                import_warn(&setting->place, "%s is no exit status, so it fails the run", *word);
        }
    }
    return list->len > 1 ? import_keep(&service->place, list->str) : NULL;
}

/* `ok-exit` is for a whole text, but these statuses are only for the commands of ExecStart=. */
static const char *format_acceptance(const ImportPlace *place, const char *statuses)
{
    g_autofree char *pattern = g_strdelimit(g_strdup(statuses), "\n", '|');

    return import_printf(place, " || case $? in %s) ;; *) exit ;; esac", pattern);
}

/* The whole */

/* These run however the others have ended. */
static void append_cleanup(ScriptWriter *writer, GString *script)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new();

    add_commands(writer, "Service.ExecStopPost", lines);
    if (lines->len == 0)
        return;
    g_string_append(script, "stop_post() {\n");
    append_lines(script, lines, "");
    g_string_append(script, "}\ntrap stop_post EXIT\n");
}

static void convert_commands(ScriptWriter *writer, UnitFile *timer, ImportJob *job)
{
    UnitFile *service = writer->service;
    g_autoptr(GPtrArray) asserts = g_ptr_array_new();
    g_autoptr(GPtrArray) before = g_ptr_array_new();
    g_autoptr(GPtrArray) work = g_ptr_array_new();
    g_autoptr(GPtrArray) after = g_ptr_array_new();
    g_autoptr(GString) script = g_string_new(NULL);
    const char *statuses = list_statuses(service);

    conditions_add(timer, "Assert", asserts);
    conditions_add(service, "Assert", asserts);
    add_commands(writer, "Service.ExecStartPre", before);
    add_commands(writer, "Service.ExecStart", work);
    add_commands(writer, "Service.ExecStartPost", after);
    add_commands(writer, "Service.ExecStop", after);
    if (work->len == 0)
        import_error(&service->place, "%s has no ExecStart=; add one", service->name);
    if (work->len + before->len + after->len == 1 && !unit_last(service, "Service.ExecStopPost") &&
        asserts->len == 0)
        job->keys[KEY_OK_EXIT] = g_steal_pointer(&statuses);

    append_lines(script, asserts, " || exit");
    process_write_setup(service, job->keys[KEY_USER], script);
    append_cleanup(writer, script);
    append_lines(script, before, "");
    append_lines(script, work, statuses ? format_acceptance(&service->place, statuses) : "");
    append_lines(script, after, "");
    job->keys[KEY_RUN] = finish(writer, script);
}

void script_convert(UnitFile *timer, UnitFile *service, ImportJob *job)
{
    timer->has_own_path = service->has_own_path;
    convert_conditions(&(ScriptWriter){ .service = service, .job = job }, timer, job);
    convert_commands(&(ScriptWriter){ .service = service, .job = job }, timer, job);
}
