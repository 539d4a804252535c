/* What a subcommand declares. One declaration drives its dispatch, its parsing and its help. */

#pragma once

#include "lib/base/print.h"
#include "runners/catalog.h"

typedef struct {
    const char *name;  /* without its dashes */
    char letter;       /* 0 for none */
    const char *value; /* what help calls its value; NULL for a switch */
    const char *help;
} Flag;

/* clang-format off */
#define FLAG_JSON { "json", 0, NULL, "Print JSON, for scripts" }
#define FLAG_STATE \
    { "state", 0, "DIR", "The state folder (default: $ROTA_STATE, or one for the file)" }
/* clang-format on */

typedef struct Invocation Invocation;
typedef struct Question Question;

typedef struct {
    const char *name;
    const char *arguments; /* as help shows them: "[FILE]"; NULL for none */
    unsigned fewest, most; /* arguments */
    const char *summary;
    const Flag *flags; /* beyond --file and --help; ends with a row of zeros; may be NULL */
    ExitStatus (*run)(const Invocation *invocation);
    const Question *question; /* of one in actions.c: how its answer is shown */
} Command;

/* The subcommands that are for people, in the order of the help. It ends with NULL. */
extern const Command *const commands[];

/* NULL if there is none of that name. */
const Command *commands_find(const char *name);

/* The flag of any subcommand that `word` names, if the next word is its value; else NULL. */
const Flag *commands_find_valued_flag(const char *word);

/* The first of `words` that is neither a flag nor a flag's value, or else their closing NULL. */
char **commands_skip_flags(char **words);

/* One command line, taken apart by the declaration of its subcommand. */
struct Invocation {
    const Command *command;
    char **words;     /* all of argv */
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

/* Each --set NAME=VALUE as a VALUE_PARAM; NULL for none. The caller owns a reference. */
bool invocation_params(const Invocation *invocation, Values **params, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Invocation, invocation_free)

/* files.c: the file and the state folder that a command line means. The caller frees each. */

/* `argument` if it is not NULL; else --file, $ROTA_FILE, or the first usual place that has one. */
char *where_is_file(const Invocation *invocation, const char *argument, GError **error);

/* Whether what stands in place of a file may have been meant as the name of a job. */
bool could_name_job(const char *argument);

/* --state, $ROTA_STATE, or the folder that belongs to the file. It may be "none". The file need not
 * be sound, or be there: if no usual place has one that this user can see, it is the system's. */
char *where_is_state(const Invocation *invocation, const char *argument);

typedef enum {
    LOAD_PLAIN,
    LOAD_WITH_WARNINGS,
} LoadKind;

/* `argument` is as for where_is_file(). The caller owns a reference. If the file cannot be found or
 * has errors, prints why and is NULL: the command then ends with STATUS_USAGE. */
Config *load_or_complain(const Invocation *invocation, const char *argument, CatalogKind plugins,
                         LoadKind kind);
