/* The daemon as a whole. */

#pragma once

#include "config/config.h"
#include "daemon/logger.h"
#include "lib/base/print.h"

typedef struct {
    char **words; /* all of argv */
    char *file;
    char *folder; /* NULL for --state none */
    const char *node;
    const char *const *labels;
    RotaDuration duration; /* ROTA_NEVER without --for */
    WebAddress web;        /* empty without --web */
    bool watches;
    int log_format; /* a LogFormat */
    int log_level;  /* the least RotaLogLevel that is logged */

    /* Options that spell out what was left to a search or a default, so that every later daemon has
     * the same file, folder and name. */
    GStrv found;
} DaemonOptions;

/* The file's, with the address of `--web` if there is one. */
static inline WebSpec daemon_web_spec(const DaemonOptions *options, const Config *config)
{
    WebSpec spec = config->web;

    if (*options->web.host)
        spec.listen = options->web;
    return spec;
}

/* Runs the file's jobs until a signal or the time limit stops them. It prints why if it fails, and
 * STATUS_USAGE means a bad file. Call it before any thread exists. The process becomes the
 * supervisor, and it is its child that gets here again and returns. */
ExitStatus daemon_run(const DaemonOptions *options);
