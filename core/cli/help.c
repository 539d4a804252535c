/* Prints help. */

#include "cli/help.h"

#include "cli/invocation.h"

void help_print_overview(FILE *out, const Command *const *commands)
{
    fputs("Usage: rota COMMAND [OPTION...]\n\n"
          "Runs the jobs of a YAML file on their schedules.\n\n"
          "Commands:\n",
          out);
    for (; *commands; commands++) {
        g_autofree char *usage = g_strjoin(" ", (*commands)->name, (*commands)->arguments, NULL);
        fprintf(out, "  %-20s %s\n", usage, (*commands)->summary);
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

void help_print_command(const Command *command)
{
    g_autofree char *usage = g_strjoin(" ", command->name, command->arguments, NULL);

    printf("Usage: rota %s [OPTION...]\n\n%s.\n\nOptions:\n", usage, command->summary);
    print_flags(command->flags);
    print_flags(common_flags);
}
