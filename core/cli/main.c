/* Hands the command line to the subcommand that it names. */

#include <errno.h>

#include "base/suggest.h"
#include "cli/help.h"
#include "cli/invocation.h"
#include "cli/print.h"
#include "cli/process.h"

/* In the order of the help. */
static const Command *const commands[] = {
    &command_run,    &command_check,   &command_once,       &command_next,    &command_agenda,
    &command_status, &command_history, &command_logs,       &command_trigger, &command_cancel,
    &command_pause,  &command_resume,  &command_reload,     &command_nodes,   &command_web,
    &command_trace,  &command_plugins, &command_new_plugin, &command_import,  NULL,
};

static const Command *find_command(const char *name)
{
    RotaSuggestion suggestion = { .typed = name };

    for (const Command *const *command = commands; *command; command++) {
        if (g_str_equal((*command)->name, name))
            return *command;
        rota_suggestion_offer(&suggestion, (*command)->name);
    }

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "; see `rota --help`");
    complain(STATUS_USAGE, "there is no command \"%s\"%s", name, hint);
    return NULL;
}

static bool names_flag(const char *word, const Flag *flag)
{
    if (g_str_has_prefix(word, "--"))
        return g_str_equal(word + 2, flag->name);
    return flag->letter && word[1] == flag->letter && word[2] == '\0';
}

static bool takes_value(const char *word, const Flag *flags)
{
    for (; flags && flags->name; flags++) {
        if (flags->value && names_flag(word, flags))
            return true;
    }
    return false;
}

/* The subcommand is the first word that is neither a flag nor a flag's value. */
static char **find_command_word(char **words)
{
    for (; *words && **words == '-'; words++) {
        bool skip = takes_value(*words, common_flags);

        for (const Command *const *command = commands; *command; command++)
            skip = skip || takes_value(*words, (*command)->flags);
        if (skip && words[1])
            words++;
    }
    return words;
}

static ExitStatus answer_without_command(const char *const *words)
{
    if (g_strv_contains(words, "--version") || g_strv_contains(words, "-V")) {
        puts("rota " PACKAGE_VERSION);
        return STATUS_OK;
    }

    bool asked = g_strv_contains(words, "--help") || g_strv_contains(words, "-h") ||
                 g_strv_contains(words, "help");
    help_print_overview(asked ? stdout : stderr, commands);
    return asked ? STATUS_OK : STATUS_USAGE;
}

static ExitStatus dispatch(char **words)
{
    char **word = find_command_word(words + 1);
    bool wants_help = *word && g_str_equal(*word, "help");

    word += wants_help;
    if (!*word)
        return answer_without_command((const char *const *)words + 1);

    const Command *command = find_command(*word);
    if (!command)
        return STATUS_USAGE;

    g_autoptr(GError) error = NULL;
    g_autoptr(Invocation) invocation = NULL;
    if (!wants_help && !(invocation = invocation_parse(command, words, word, &error)))
        return complain(STATUS_USAGE, "%s", error->message);
    if (wants_help || invocation_flag(invocation, "help")) {
        help_print_command(command);
        return STATUS_OK;
    }
    return command->run(invocation);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    process_prepare();

    ExitStatus status = dispatch(argv);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = complain(STATUS_FAILED, "cannot write the output: %s", g_strerror(errno));
    return (int)status;
}
