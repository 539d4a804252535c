/* Hands the command line to the subcommand that it names. */

#include <errno.h>

#include "cli/commands.h"
#include "cli/crash-report.h"
#include "cli/help.h"
#include "cli/invocation.h"
#include "cli/print.h"
#include "cli/process.h"
#include "lib/base/suggest.h"

static ExitStatus refuse_command(const char *name)
{
    RotaSuggestion suggestion = { .typed = name };

    for (const Command *const *command = commands; *command; command++)
        rota_suggestion_offer(&suggestion, (*command)->name);

    g_autofree char *hint = rota_suggestion_hint(&suggestion, "; see `rota --help`");
    return complain(STATUS_USAGE, "there is no command \"%s\"%s", name, hint);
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
    char **word = commands_skip_flags(words + 1);
    bool wants_help = *word && g_str_equal(*word, "help");

    word += wants_help;
    if (!*word)
        return answer_without_command((const char *const *)words + 1);

    const Command *command = commands_find(*word);
    if (!command)
        return refuse_command(*word);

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
    crash_set_handler(crash_report_plainly, NULL);

    ExitStatus status = dispatch(argv);
    crash_set_handler(NULL, NULL);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = complain(STATUS_FAILED, "cannot write the output: %s", g_strerror(errno));
    return (int)status;
}
