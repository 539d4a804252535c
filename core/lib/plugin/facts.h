/* What a run can learn about itself, through rota_run_info() or a command's environment. */

#pragma once

#include <rota/rota.h>

/* Text that does not apply is NULL. */
typedef struct {
    const char *job;
    int64_t run;
    unsigned attempt;
    RotaInstant due;
    const char *cause;
    const char *dir; /* the folder of the job's YAML file */
    const char *node;
    int64_t fence;

    /* Children get it as ROTA_TAG, by which a later daemon finds what a crash left running. */
    const char *tag;

    /* For a handler under on-failure: the run that it is told about. */
    struct {
        const char *job;
        int64_t run;
        const char *status;
        const char *message;
        const char *output;
    } failed;
} RotaRunFacts;
