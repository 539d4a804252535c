/* Names a job, if need be by guessing which words of its command say what it does. */

#include <string.h>

#include "config/bounds.h"
#include "import/import.h"
#include "lib/base/text.h"

enum { LONGEST_NAME = 40 };

/* These only prepare for the real work, or decide whether to do it. */
static const char *const setup_commands[] = {
    ".",   ":",     "[",      "[[",   "cd",   "command", "export", "fi",    "for", "mkdir",
    "set", "sleep", "source", "test", "type", "umask",   "ulimit", "which", NULL,
};

/* These run a later word. They are compared without a version, as in python3.11. */
static const char *const wrappers[] = {
    "bash",   "chronic", "dash", "do",    "else", "env",     "exec",   "flock", "if",
    "ionice", "nice",    "node", "nohup", "perl", "php",     "python", "ruby",  "run-parts",
    "setsid", "sh",      "sudo", "then",  "time", "timeout", "zsh",    NULL,
};

/* The options of wrappers that are followed by a program's text, and by a user's name. */
static const char *const code_options[] = { "-c", "-e", "-r", NULL };
static const char *const user_options[] = { "-u", NULL };

static const char *base_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash && slash[1] ? slash + 1 : path;
}

static bool is_wrapper(const char *word)
{
    const char *base = base_of(word);
    g_autofree char *plain = g_strndup(base, strcspn(base, G_CSET_DIGITS));

    return g_strv_contains(wrappers, plain) &&
           strspn(base + strlen(plain), G_CSET_DIGITS ".") == strlen(base + strlen(plain));
}

/* An option, a number, an assignment, a lock file or a bracket. */
static bool is_noise(const char *word)
{
    return strchr("-{}()!", *word) || g_ascii_isdigit(*word) || strchr(word, '=') ||
           g_str_has_suffix(word, ".lock") || g_str_has_suffix(word, ".lockfile");
}

static bool is_separator(const char *word)
{
    return *word && word[strspn(word, "&|;")] == '\0';
}

static bool is_redirection(const char *word)
{
    return strpbrk(word, "<>") != NULL;
}

/* One past the last word of the simple command that begins here. */
static char **end_of_command(char **words)
{
    while (*words && !is_separator(*words) && !g_str_has_suffix(*words, ";"))
        words++;
    return *words ? words + 1 : words;
}

/* flock's first operand is its lock, whatever that is called. */
static char **skip_lock(char **word, char **end)
{
    while (word + 1 < end && (word[1][0] == '-' || g_ascii_isdigit(word[1][0])))
        word++;
    return word + 1 < end ? word + 1 : word;
}

/* The word that names the program, or NULL if the command does no work of its own. */
static char **find_program(char **word, char **end)
{
    for (; word < end && !is_separator(*word) && !is_redirection(*word); word++) {
        if (g_strv_contains(setup_commands, base_of(*word + (**word == '('))))
            return NULL;
        if (g_strv_contains(code_options, *word) && word + 1 < end && strchr(word[1], ' '))
            return NULL;
        if (g_strv_contains(user_options, *word) && word + 1 < end && !strchr(word[1], '.'))
            word++;
        else if (g_str_equal(base_of(*word), "flock"))
            word = skip_lock(word, end);
        else if (!is_wrapper(*word) && !is_noise(*word))
            return word;
    }
    return NULL;
}

/* The first argument that is no option, if it is a plain word, as in "certbot -q renew". */
static const char *find_verb(char **word, char **end)
{
    while (word < end && **word == '-')
        word++;
    if (word < end && strlen(*word) > 1 && (*word)[strspn(*word, G_CSET_a_2_z ":-")] == '\0')
        return *word;
    return "";
}

/* Keeps letters, digits and underscores, with one hyphen for whatever is between them. */
static void append_words(GString *name, const char *text)
{
    for (bool apart = true; *text && name->len < LONGEST_NAME; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        bool is_kept = g_unichar_isalnum(c) || c == '_';

        if (is_kept && apart && name->len > 0)
            g_string_append_c(name, '-');
        if (is_kept)
            g_string_append_unichar(name, g_unichar_tolower(c));
        apart = !is_kept;
    }
}

static void append_program(GString *name, const char *path)
{
    static const char *const endings[] = {
        ".sh", ".bash", ".py", ".pl", ".rb", ".js", ".php", NULL
    };
    g_autofree char *base = g_strdup(base_of(path));
    char *ending = strrchr(base, '.');

    if (ending && g_strv_contains(endings, ending))
        *ending = '\0';
    append_words(name, base);
}

/* The YAML reader ignores a key that begins with x-, which "x" and its namesakes would be. */
static char *finish(GString *name)
{
    if (name->len == 0 || g_str_equal(name->str, "x") || g_str_has_prefix(name->str, "x-"))
        g_string_prepend(name, name->len ? "job-" : "job");
    return g_string_free(name, FALSE);
}

char *import_name_for(const char *command)
{
    GString *name = g_string_new(NULL);
    g_auto(GStrv) words = NULL;

    if (!g_shell_parse_argv(command, NULL, &words, NULL))
        words = g_strsplit_set(command, BLANKS, -1);
    for (char **word = words, **end; *word && name->len == 0; word = end) {
        end = end_of_command(word);

        char **program = find_program(word, end);
        if (program) {
            append_program(name, *program);
            append_words(name, find_verb(program + 1, end));
        }
    }
    if (name->len == 0 && *words)
        append_program(name, *words);
    return finish(name);
}

char *import_name_like(const char *name)
{
    g_autofree char *printable = rota_text_printable(name);
    g_autofree char *start =
        g_utf8_substring(printable, 0, MIN(g_utf8_strlen(printable, -1), LONGEST_JOB_NAME / 2));

    return finish(g_string_new(g_strstrip(g_strdelimit(start, "\t<", '-'))));
}
