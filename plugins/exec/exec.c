/* The exec plugin: runs a command.
 *
 * It needs no .stop, because rota itself ends the children of a run that is stopped. */

#include <glib.h>
#include <rota/plugin.h>
#include <string.h>

enum { HIGHEST_STATUS = 255 };

/* The first command that fails ends the text, in a pipeline too. --norc and -p keep bash from
 * reading ~/.bashrc or $BASH_ENV, and from taking functions and options from its environment. */
#define DEFAULT_SHELL "[/bin/bash, --norc, -p, -O, inherit_errexit, -eo, pipefail, -c]"

static void add_items(GStrvBuilder *words, RotaRun *run, const char *option)
{
    for (size_t i = 0; i < rota_option_count(run, option); i++)
        g_strv_builder_add(words, rota_option_item(run, option, i));
}

/* An exit status, or -1 for text that is none. */
static int parse_status(const char *text)
{
    guint64 status;

    if (!g_ascii_string_to_unsigned(text, 10, 0, HIGHEST_STATUS, &status, NULL))
        return -1;
    return (int)status;
}

static bool has_default_shell(RotaRun *run)
{
    g_autoptr(GString) words = g_string_new(NULL);
    const char *item;

    for (size_t i = 0; (item = rota_option_item(run, "shell", i)); i++)
        g_string_append_printf(words, "%s%s", i ? ", " : "[", item);
    return g_str_equal(g_string_append_c(words, ']')->str, DEFAULT_SHELL);
}

/* Under -e, any command that gave a status in `ok-exit` would end the text, and half of the work
 * would count as a success. So traps take the place of -e: after such a status, which must be that
 * of a whole pipeline, the text fails if it has another command to run. They share the text's first
 * line, which keeps the line numbers in bash's messages right. */
#define OK_EXIT_TRAPS                                                                              \
    "rota_judge() { for rota_status; do case $rota_status in 0%s) ;; *) exit $rota_status ;; "     \
    "esac;"                                                                                        \
    " done; }; rota_refuse() { [[ $BASH_COMMAND == \"$rota_last\" ]] || { echo 'rota: a command"   \
    " failed, and ok-exit is only for the last' >&2; exit 125; }; }; set +e -E; trap 'rota_judge"  \
    " \"${PIPESTATUS[@]}\"; rota_last=$BASH_COMMAND; trap rota_refuse DEBUG' ERR; "

static char *make_script(RotaRun *run, const char *command)
{
    g_autoptr(GString) statuses = g_string_new(NULL);
    const char *item;

    for (size_t i = 0; (item = rota_option_item(run, "ok-exit", i)); i++) {
        if (parse_status(item) > 0)
            g_string_append_printf(statuses, "|%d", parse_status(item));
    }
    if (statuses->len == 0 || !has_default_shell(run))
        return g_strdup(command);
    return g_strdup_printf(OK_EXIT_TRAPS "%s", statuses->str, command);
}

static GStrv make_argv(RotaRun *run)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    const char *command = rota_option_string(run, "command");

    if (command) {
        g_autofree char *script = make_script(run, command);

        add_items(words, run, "shell");
        if (rota_option_count(run, "shell") == 1)
            g_strv_builder_add(words, "-c");
        g_strv_builder_add(words, script);
    } else {
        add_items(words, run, "argv");
    }
    return g_strv_builder_end(words);
}

static GStrv make_env(RotaRun *run)
{
    size_t count = rota_option_count(run, "env");
    GStrv env = g_new0(char *, count + 1);

    for (size_t i = 0; i < count; i++)
        env[i] =
            g_strconcat(rota_option_key(run, "env", i), "=", rota_option_item(run, "env", i), NULL);
    return env;
}

/* The caller frees the array of int. */
static GArray *make_ok_statuses(RotaRun *run)
{
    GArray *statuses = g_array_new(FALSE, FALSE, sizeof(int));

    for (size_t i = 0; i < rota_option_count(run, "ok-exit"); i++) {
        int status = parse_status(rota_option_item(run, "ok-exit", i));

        g_array_append_val(statuses, status);
    }
    return statuses;
}

static RotaStep start(RotaRun *run)
{
    g_autoptr(GArray) ok = make_ok_statuses(run);
    g_auto(GStrv) argv = make_argv(run);
    g_auto(GStrv) env = make_env(run);
    const char *input = rota_option_string(run, "stdin");
    RotaSpawn spawn = {
        .argv = (const char *const *)argv,
        .env = (const char *const *)env,
        .dir = rota_option_path(run, "dir"),
        .user = rota_option_string(run, "user"),
        .input = input,
        .input_size = input ? strlen(input) : 0,
        .nice = (int)rota_option_int(run, "nice"),
    };

    return rota_exec(run, &spawn, (const int *)(void *)ok->data, ok->len);
}

static const char *find_bad_status(RotaRun *run)
{
    const char *item;

    for (size_t i = 0; (item = rota_option_item(run, "ok-exit", i)); i++) {
        if (parse_status(item) < 0)
            break;
    }
    return item;
}

static const char *find_bad_variable(RotaRun *run)
{
    const char *name;

    for (size_t i = 0; (name = rota_option_key(run, "env", i)); i++) {
        if (!*name || strchr(name, '='))
            break;
    }
    return name;
}

/* Of the options that name something, the first whose name is there but empty. */
static const char *find_empty_name(RotaRun *run)
{
    if (g_strcmp0(rota_option_item(run, "argv", 0), "") == 0)
        return "the program";
    if (g_strcmp0(rota_option_item(run, "shell", 0), "") == 0)
        return "\"shell\"";
    return g_strcmp0(rota_option_string(run, "user"), "") == 0 ? "\"user\"" : NULL;
}

static RotaStep check(RotaRun *run)
{
    bool has_command = rota_option_is_set(run, "command");
    const char *bad;

    if (has_command && rota_option_is_set(run, "argv"))
        return rota_fail(run, "\"command\" and \"argv\" both say what to run; leave out one");
    if (!has_command && rota_option_count(run, "argv") == 0)
        return rota_fail(run, "there is nothing to run; give \"command\" or \"argv\"");
    if (has_command && rota_option_count(run, "shell") == 0)
        return rota_reject(run, "shell", "it is empty; name one, or leave it out for bash");
    if ((bad = find_empty_name(run)))
        return rota_fail(run, "%s has an empty name; write one", bad);
    if (rota_option_count(run, "ok-exit") == 0)
        return rota_reject(run, "ok-exit", "it is empty, so no run could succeed; list a status");
    if ((bad = find_bad_status(run)))
        return rota_reject(run, "ok-exit", "it has \"%s\"; an exit status is from 0 to %d", bad,
                           HIGHEST_STATUS);
    if ((bad = find_bad_variable(run)))
        return rota_reject(run, "env", "it has a name that is empty or holds \"=\": \"%.*s\"",
                           (int)strcspn(bad, "="), bad);
    return rota_done(run);
}

static const RotaOption options[] = {
    { .name = "command", .type = ROTA_OPTION_STRING, .help = "A command line for the shell" },
    { .name = "argv", .type = ROTA_OPTION_LIST, .help = "A program and its arguments; no shell" },
    { .name = "env", .type = ROTA_OPTION_MAP, .help = "Variables to add to the environment" },
    /* rota reads the files, since a step must not wait for a disk, and adds what they set to "env".
     */
    { .name = "env-file",
      .type = ROTA_OPTION_LIST,
      .help = "Files of NAME=value lines, which are read at each run" },
    { .name = "dir", .type = ROTA_OPTION_PATH, .help = "The folder to start in" },
    { .name = "user", .type = ROTA_OPTION_STRING, .help = "The user to run as" },
    { .name = "shell",
      .type = ROTA_OPTION_LIST,
      .fallback = DEFAULT_SHELL,
      .help = "The shell, or all the words that go before the command" },
    { .name = "stdin", .type = ROTA_OPTION_STRING, .help = "Text for standard input" },
    /* Niceness goes from -20 to 19, so no greater change means anything. */
    { .name = "nice",
      .type = ROTA_OPTION_INT,
      .help = "How much to add to the niceness",
      .min = "-39",
      .max = "39" },
    { .name = "ok-exit",
      .type = ROTA_OPTION_LIST,
      .fallback = "0",
      .help = "The exit statuses that count as success" },
    { 0 },
};

ROTA_PLUGIN(.name = "exec", .summary = "Runs a command", .options = options, .start = start,
            .check = check);
