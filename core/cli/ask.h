/* Puts a subcommand's question to the daemon, and prints its answer or its error. */

#pragma once

#include "cli/command.h"
#include "lib/base/json.h"
#include "lib/base/time.h"

typedef enum {
    FORM_ARRAY, /* with --json, the answer is printed as one array */
    FORM_LINES, /* as an object a line, for an answer that may never end */
    FORM_NONE,  /* it goes to `show` even with --json */
} JsonForm;

struct Question {
    const char *operation;
    Json *arguments;    /* taken; NULL for none */
    bool reads_history; /* it is answered from the state folder if no daemon is running */
    JsonForm form;

    /* Optional. Gets each object unless it is printed as JSON. */
    void (*show)(json_t *object, gpointer data);

    /* Optional. Gets each object in any case; what it says of the last one is the exit status. */
    ExitStatus (*judge)(json_t *object, gpointer data);

    /* Optional. Gets each object as text, unparsed. */
    void (*copy)(const char *text, gpointer data);

    gpointer data;
};

/* Arguments that name the invocation's job, if it has one. More may be put into them. */
Json *job_arguments(const Invocation *invocation);

/* Adds the argument `params`, from what invocation_params() has made. */
void put_params(Json *arguments, const Values *params);

/* Prints why if it fails. */
ExitStatus ask(const Invocation *invocation, const Question *question);

/* Whether a daemon of this invocation's state folder has a run of its job going. It gives up soon
 * on a daemon that does not answer, and prints nothing. */
bool daemon_runs_job(const Invocation *invocation);

/* Prints "subject: words" at once, for more may be a long time coming. */
void report(const char *subject, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Parts of an answer, for people to read. The caller frees each string. */

/* ROTA_NEVER for null. */
RotaInstant instant_of(json_t *object, const char *key);

/* To the second, in this process's zone; "-" for ROTA_NEVER. */
RotaInstantText local_time(RotaInstant instant);

/* How long a run took, or has taken so far; "-" if that is not known. */
char *phrase_duration(json_t *run);

/* What a run used: "3.2s" and "1.5MiB". NULL if that is not known. */
char *phrase_cpu(json_t *run);
char *phrase_peak_memory(json_t *run);

/* How a run ended: "run 12 failed after 3.2s: exit status 1". */
char *phrase_outcome(json_t *run);

/* From the answer of the checkpoint operation: "8 bytes from run 12: 2a00000000000000". */
char *phrase_checkpoint(json_t *answer);

/* backfill.c: from a job's `backfill`: "going at slot 3 of 7". */
char *phrase_backfill(json_t *backfill);
