/* What a subcommand declares. One declaration drives its dispatch, its parsing and its help. */

#pragma once

#include <glib.h>

typedef enum {
    STATUS_OK = 0,
    STATUS_FAILED = 1, /* the job or the request failed */
    STATUS_USAGE = 2,  /* bad usage or a bad file */
} ExitStatus;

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

typedef struct {
    const char *name;
    const char *arguments; /* as help shows them: "[FILE]"; NULL for none */
    unsigned fewest, most; /* arguments */
    const char *summary;
    const Flag *flags; /* beyond --file and --help; ends with a row of zeros; may be NULL */
    ExitStatus (*run)(const Invocation *invocation);
} Command;

/* Each is defined in the file of its name. */
extern const Command command_agenda;
extern const Command command_check;
extern const Command command_checkpoint;
extern const Command command_complete;
extern const Command command_history;
extern const Command command_import;
extern const Command command_logs;
extern const Command command_new_plugin;
extern const Command command_next;
extern const Command command_nodes;
extern const Command command_once;
extern const Command command_plugins;
extern const Command command_run;
extern const Command command_status;
extern const Command command_trace;
extern const Command command_web;

/* These are in steer.c. */
extern const Command command_cancel;
extern const Command command_pause;
extern const Command command_reload;
extern const Command command_resume;
extern const Command command_trigger;
