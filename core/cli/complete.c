/* rota __complete: tells contrib/completions what may stand at the cursor of a command line.
 *
 * It is private to those scripts. Its first line is "files", "folders", "words" or "prefixes"
 * (words that take no space after them), and its second the part of the word that has been typed,
 * unquoted. Each further line is a word, and perhaps a tab and its description. The shell picks the
 * words that fit, and quotes them. */

#include <stdio.h>
#include <string.h>

#include "cli/command.h"

typedef struct {
    GStrv before, after; /* the words on each side of the cursor's, without the program's name */
    char *typed;
} CommandLine;

static void clear_line(CommandLine *line)
{
    g_strfreev(line->before);
    g_strfreev(line->after);
    g_free(line->typed);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandLine, clear_line)

/* Splits unfinished shell text, and expands nothing. A dot is added to stand for the cursor, so the
 * last word is never empty, and a backslash has something to escape. NULL if it cannot be split. */
static GStrv split_to_cursor(const char *text)
{
    static const char *const endings[] = { ".", ".'", ".\"" };
    GStrv words = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(endings) && !words; i++) {
        g_autofree char *closed = g_strconcat(text, endings[i], NULL);
        g_shell_parse_argv(closed, NULL, &words, NULL);
    }
    return words;
}

/* Makes "--flag=val" read as "--flag val". */
static GStrv part_values(char **words)
{
    g_autoptr(GStrvBuilder) parted = g_strv_builder_new();

    for (; words && *words; words++) {
        const char *sign = g_str_has_prefix(*words, "--") ? strchr(*words, '=') : NULL;
        g_autofree char *flag = sign ? g_strndup(*words, (size_t)(sign - *words)) : NULL;

        g_strv_builder_add_many(parted, flag ? flag : *words, flag ? sign + 1 : NULL, NULL);
    }
    return g_strv_builder_end(parted);
}

static bool read_line(CommandLine *line, const char *before, const char *after)
{
    g_auto(GStrv) left = split_to_cursor(before);
    g_auto(GStrv) right = NULL;

    if (!left || !left[1])
        return false;
    g_shell_parse_argv(after, NULL, &right, NULL);
    line->before = part_values(left + 1);
    line->after = part_values(right);
    line->typed = g_steal_pointer(&line->before[g_strv_length(line->before) - 1]);

    /* The dot is lost if the cursor is in a comment. */
    if (!g_str_has_suffix(line->typed, "."))
        return false;
    line->typed[strlen(line->typed) - 1] = '\0';
    return !strchr(line->typed, '\n');
}

static void begin_answer(const char *kind, const CommandLine *line)
{
    printf("%s\n%s\n", kind, line->typed);
}

static void offer_commands(const CommandLine *line)
{
    begin_answer("words", line);
    for (const Command *const *command = commands; *command; command++)
        printf("%s\t%s\n", (*command)->name, (*command)->summary);
}

static void print_flags(const Flag *flags)
{
    for (; flags && flags->name; flags++)
        printf("--%s\t%s\n", flags->name, flags->help);
}

static void offer_flags(const CommandLine *line, const Command *command)
{
    begin_answer("words", line);
    print_flags(common_flags);
    if (command)
        print_flags(command->flags);
    else
        puts("--version\tShow the version");
}

static void offer_words(const CommandLine *line, char **words)
{
    begin_answer("words", line);
    for (; *words; words++)
        puts(*words);
}

/* The last value of --file among `words`, or else `earlier`. */
static const char *find_file(char **words, const char *earlier)
{
    for (; *words; words++) {
        const Flag *flag = commands_find_valued_flag(*words);

        if (flag && words[1] && g_str_equal(flag->name, "file"))
            earlier = words[1];
    }
    return earlier;
}

/* NULL unless it is a regular file: a pipe would keep the shell waiting. The caller frees it. */
static char *find_path(const CommandLine *line, const Invocation *invocation)
{
    const char *named = find_file(line->after, find_file(line->before, NULL));
    g_autofree char *path = named && g_str_has_prefix(named, "~/")
                                ? g_build_filename(g_get_home_dir(), named + 2, NULL)
                                : where_is_file(invocation, named, NULL);

    return path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

static void offer_jobs(const CommandLine *line, const Invocation *invocation)
{
    g_autofree char *path = find_path(line, invocation);
    g_auto(GStrv) names = path ? config_job_names(path) : NULL;

    if (names)
        offer_words(line, names);
}

/* The subcommand's argument, on either side of the cursor; NULL if it has none yet. */
static const char *find_job(const CommandLine *line)
{
    char **name = commands_skip_flags(line->before);
    const char *job = *name ? *commands_skip_flags(name + 1) : NULL;

    return job ? job : *commands_skip_flags(line->after);
}

/* The names, and once one has been typed, its choices. */
static void offer_params(const CommandLine *line, const Invocation *invocation)
{
    g_autofree char *path = find_path(line, invocation);
    g_auto(GStrv) words = path && find_job(line) ? config_param_words(path, find_job(line)) : NULL;
    bool has_name = strchr(line->typed, '=');

    begin_answer(has_name ? "words" : "prefixes", line);
    for (char **word = words; word && *word; word++) {
        if (has_name == (strchr(*word, '=')[1] != '\0'))
            puts(*word);
    }
}

/* `placeholder` is what help calls the value or the argument. */
static void offer_value(const CommandLine *line, const char *placeholder,
                        const Invocation *invocation)
{
    g_auto(GStrv) choices = g_strsplit(placeholder, "|", -1);

    if (strstr(placeholder, "JOB"))
        offer_jobs(line, invocation);
    else if (g_str_equal(placeholder, "NAME=VALUE"))
        offer_params(line, invocation);
    else if (strstr(placeholder, "FILE"))
        begin_answer("files", line);
    else if (strstr(placeholder, "DIR"))
        begin_answer("folders", line);
    else if (g_strv_length(choices) > 1)
        offer_words(line, choices);
}

static unsigned count_arguments(char **words)
{
    unsigned count = 0;

    for (; *(words = commands_skip_flags(words)); words++)
        count++;
    return count;
}

static void offer(const CommandLine *line, const Invocation *invocation)
{
    unsigned count = g_strv_length(line->before);
    const Flag *flag = count ? commands_find_valued_flag(line->before[count - 1]) : NULL;
    char **name = commands_skip_flags(line->before);
    const Command *command = *name ? commands_find(*name) : NULL;

    if (flag)
        offer_value(line, flag->value, invocation);
    else if (*line->typed == '-' && !g_strv_contains((const char *const *)line->before, "--"))
        offer_flags(line, command);
    else if (!*name || (g_str_equal(*name, "help") && !name[1]))
        offer_commands(line);
    else if (command && count_arguments(name + 1) < command->most)
        offer_value(line, command->arguments, invocation);
}

static ExitStatus complete(const Invocation *invocation)
{
    g_auto(CommandLine) line = { 0 };

    if (read_line(&line, invocation->arguments[0], invocation->arguments[1]))
        offer(&line, invocation);
    return STATUS_OK;
}

const Command command_complete = {
    .name = "__complete",
    .arguments = "BEFORE AFTER",
    .fewest = 2,
    .most = 2,
    .summary = "Complete a command line, given its text on each side of the cursor",
    .run = complete,
};
