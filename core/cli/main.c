/* Hands the command line to the subcommand that it names, or prints help. */

#include <errno.h>
#include <stdio.h>

#include "cli/command.h"
#include "daemon/process.h"
#include "lib/base/suggest.h"
#include "runners/crash.h"

static void help_print_overview(FILE *out)
{
    fputs("Usage: rota COMMAND [OPTION...]\n\n"
          "Runs the jobs of a YAML file on their schedules.\n\n"
          "Commands:\n",
          out);
    for (const Command *const *command = commands; *command; command++) {
        g_autofree char *usage = g_strjoin(" ", (*command)->name, (*command)->arguments, NULL);
        fprintf(out, "  %-20s %s\n", usage, (*command)->summary);
    }
    fputs("\n`rota COMMAND --help` lists a command's options, and `rota --version` the version.\n"
          "Exit status: 0 fine, 1 the job or the request failed, 2 bad usage or a bad file.\n",
          out);
}

static void print_flags(const Flag *flags)
{
    for (; flags && flags->name; flags++) {
        g_autofree char *usage = g_strjoin(" ", flags->name, flags->value, NULL);
        const char letter[] = { '-', flags->letter, ',', '\0' };

        printf("  %3s --%-22s %s\n", flags->letter ? letter : "", usage, flags->help);
    }
}

static void help_print_command(const Command *command)
{
    g_autofree char *usage = g_strjoin(" ", command->name, command->arguments, NULL);

    printf("Usage: rota %s [OPTION...]\n\n%s.\n\nOptions:\n", usage, command->summary);
    print_flags(command->flags);
    print_flags(common_flags);
}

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
    help_print_overview(asked ? stdout : stderr);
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
