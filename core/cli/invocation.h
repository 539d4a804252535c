/* One command line, taken apart by the declaration of its subcommand. */

#pragma once

#include <rota/rota.h>

#include "cli/command.h"

struct Invocation {
    const Command *command;
    char **arguments; /* ends with NULL */
    unsigned count;
    GHashTable *flags; /* name to values, for those that were given */
};

/* The flags that every subcommand takes. */
extern const Flag common_flags[];

/* The row for a name with its dashes, such as "-f" or "--file"; NULL if the table has none. */
const Flag *flags_find(const Flag *flags, const char *name);

/* `words` is argv, and `name` the place of the subcommand in it. The caller owns the result, which
 * borrows the words. */
Invocation *invocation_parse(const Command *command, char **words, char **name, GError **error);
void invocation_free(Invocation *invocation);

/* A flag's value: NULL if it was not given, and empty for a switch that was. */
const char *invocation_flag(const Invocation *invocation, const char *name);

/* All the values of a flag that may be given more than once, up to a NULL. */
const char *const *invocation_flags(const Invocation *invocation, const char *name);

/* These leave the result as it is if the flag was not given. */
bool invocation_duration(const Invocation *invocation, const char *name, RotaDuration *duration,
                         GError **error);
bool invocation_count(const Invocation *invocation, const char *name, int64_t *count,
                      GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Invocation, invocation_free)
