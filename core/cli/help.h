/* Help, made from the subcommands' declarations. */

#pragma once

#include <stdio.h>

#include "cli/command.h"

/* `commands` ends with NULL. */
void help_print_overview(FILE *out, const Command *const *commands);

void help_print_command(const Command *command);
