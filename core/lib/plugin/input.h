/* All that one run is given, copied, so that it can go to another thread or process. */

#pragma once

#include "lib/base/arena.h"
#include "lib/plugin/info.h"
#include "lib/plugin/settings.h"

/* For a handler: the run that it is told about. */
typedef struct {
    const char *job;
    int64_t run;
    const char *status;
    const char *message;
    const char *output;
    const char *due;
    const char *date;
    bool is_failure; /* or a recovery from one, so it also has the names that begin "failed." */
} RotaAboutFacts;

/* For rota_run_info() and a command's environment. Text that does not apply is NULL. */
typedef struct {
    const char *job;
    int64_t run;
    unsigned attempt;
    RotaInstant due;
    const char *date;
    const char *timezone;
    const char *cause;
    const char *dir; /* the folder of the job's YAML file */
    const char *node;
    int64_t fence;

    /* Children get it as ROTA_TAG, by which a later daemon finds what a crash left running. */
    const char *tag;

    /* Name, text and so on, up to a NULL; or NULL. The run gets those whose names begin "param."
     * or "result.", and no others. */
    const char *const *values;

    RotaAboutFacts about;
} RotaRunFacts;

typedef enum {
    ROTA_FACT_JOB,
    ROTA_FACT_RUN,
    ROTA_FACT_ATTEMPT,
    ROTA_FACT_DUE,
    ROTA_FACT_DATE,
    ROTA_FACT_TIMEZONE,
    ROTA_FACT_CAUSE,
    ROTA_FACT_DIR,
    ROTA_FACT_NODE,
    ROTA_FACT_FENCE,
    ROTA_FACT_ABOUT_JOB,
    ROTA_FACT_ABOUT_RUN,
    ROTA_FACT_ABOUT_STATUS,
    ROTA_FACT_ABOUT_MESSAGE,
    ROTA_FACT_ABOUT_OUTPUT,
    ROTA_FACT_ABOUT_DUE,
    ROTA_FACT_ABOUT_DATE,
    ROTA_FACT_FAILED_JOB, /* these seven are in the order of the last */
    ROTA_FACT_FAILED_RUN,
    ROTA_FACT_FAILED_STATUS,
    ROTA_FACT_FAILED_MESSAGE,
    ROTA_FACT_FAILED_OUTPUT,
    ROTA_FACT_FAILED_DUE,
    ROTA_FACT_FAILED_DATE,
    ROTA_FACT_TAG,
    ROTA_FACT_COUNT
} RotaFact;

typedef struct {
    const char *key;      /* for rota_run_info(); may be NULL */
    const char *variable; /* for a child; may be NULL */
} RotaFactName;

extern const RotaFactName fact_names[ROTA_FACT_COUNT];

/* An option's value as text that suits its type. */
typedef struct {
    GStrv items; /* NULL if it has no value */
    GStrv keys;  /* NULL unless it is a map */
    size_t count;
} RotaValue;

/* An item that stands for a {file:} secret or an `env-file`, and still holds the file's path. */
typedef struct {
    const RotaOption *option;
    char **item;
    bool is_env_file;
} RotaUnreadFile;

/* It owns everything that it points to. */
typedef struct {
    RotaPluginInfo *plugin;
    RotaValue *values; /* one for each of the plugin's options */
    char *facts[ROTA_FACT_COUNT];
    GStrv given; /* its params, and the results from above: name, text and so on; or NULL */
    uint64_t given_digest; /* of those that its options have taken */
    GPtrArray *secrets;    /* the secret ones among the values' items; NULL for none */
    GPtrArray *guesses;    /* those of them that may as well be settings; NULL for none */
    GArray *unread;        /* of RotaUnreadFile; NULL for none */
    GBytes *checkpoint;    /* NULL for none */
    GStrv condition;       /* the argv of the job's `if`; NULL for none */
    GBytes *command;       /* only for rota_command_plugin */
    RotaDuration grace;
    RotaPriority priority;
    bool needs_check; /* a value was read just now, so the plugin's .check has yet to see it */
    bool yield_always, skips_sleep;
    bool split_output;
    bool is_watcher; /* it begins at .events */
    RotaArena arena; /* it holds the values and the facts */
} RotaRunInput;

/* An input with no values yet. `facts` may be NULL. The caller owns it. */
RotaRunInput *rota_input_new(RotaPluginInfo *plugin, const RotaRunFacts *facts);
void rota_input_free(RotaRunInput *input);

/* A copy of a text, or NULL for NULL; and a zeroed array for `count` texts and a NULL after them.
 * The input owns both. */
char *rota_input_keep(RotaRunInput *input, const char *text);
GStrv rota_input_new_list(RotaRunInput *input, size_t count);

/* Likewise a copy of a list, or NULL for NULL. */
GStrv rota_input_keep_list(RotaRunInput *input, GStrv texts);

/* Has a text masked in what the run reports. The input must own it. */
void rota_input_add_secret(RotaRunInput *input, char *text);

static inline bool rota_is_given_name(const char *name)
{
    return g_str_has_prefix(name, "param.") || g_str_has_prefix(name, "result.");
}

/* The text of "param.NAME" or "result.JOB.NAME"; NULL if the run was not given that. */
const char *rota_input_find_given(const RotaRunInput *input, const char *name);

/* Fills in the values: reads {env:} now, and takes fallbacks for what is left out. It touches no
 * disk, and so leaves each {file:} unread. */
bool rota_input_resolve(RotaRunInput *input, const RotaSettings *settings, GError **error);

/* Completes the values, but reads no `env-file`. It may block for as long as a disk does. */
bool rota_input_read_files(RotaRunInput *input, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(RotaRunInput, rota_input_free)
