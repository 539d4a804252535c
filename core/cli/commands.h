/* The table of subcommands. */

#pragma once

#include "cli/command.h"

/* Those that are for people, in the order of the help. It ends with NULL. */
extern const Command *const commands[];

/* NULL if there is none of that name. */
const Command *commands_find(const char *name);

/* The flag of any subcommand that `word` names, if the next word is its value; else NULL. */
const Flag *commands_find_valued_flag(const char *word);

/* The first of `words` that is neither a flag nor a flag's value, or else their closing NULL. */
char **commands_skip_flags(char **words);
