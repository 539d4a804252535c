/* The inside of a run, for the files that implement <rota/plugin.h>. */

#pragma once

#include <stdatomic.h>

#include "lib/plugin/children.h"
#include "lib/plugin/context.h"
#include "lib/plugin/run.h"

typedef enum {
    PHASE_CHECKING,
    PHASE_SCHEDULING, /* in .next */
    PHASE_NEW,
    PHASE_STEPPING,
    PHASE_WINDING_DOWN, /* no step is left, but children are */
    PHASE_CLEANING_UP,
} StepPhase;

/* What has to happen before the next step. */
typedef struct {
    enum { WAIT_TURN, WAIT_EVENTS, WAIT_WAKE, WAIT_CHILD, WAIT_ANY_CHILD, WAIT_SYNC } kind;
    RotaUptime deadline;
    struct pollfd *fds; /* with what the last poll said of each */
    size_t count;
    RotaChild *child;
    unsigned ended_before; /* how many children had ended when the last step began */
} StepWait;

/* How a run has asked to end. It starts as zeros. */
typedef struct {
    Ending ending;
    char *reason; /* NULL for none */
    RotaDuration delay;
} Intent;

struct RotaRun {
    const RotaPlugin *plugin;
    const RotaRunInput *input;
    const RotaRunHost *host;
    gpointer host_data;

    StepPhase phase;
    RotaStepFunc next;
    RotaStepFunc promised; /* from the running step's last rota_done(), rota_yield() or the like */
    StepWait wait;
    RunContext *context; /* NULL unless the plugin has a use for one */
    GArray *watched; /* struct pollfd: the wait's and the children's; NULL until it first waits */

    bool has_started;      /* the plugin has taken a step */
    RotaStepFunc if_holds; /* what follows the condition, while that is going; otherwise NULL */
    bool has_met_condition;
    bool is_retry;
    GBytes *command; /* as in its input; or else rota_exec() has packed it, and `lent` keeps it */
    bool is_stopping;
    bool has_failed;
    bool was_misused;
    char *message;
    Intent intent;
    int64_t syncs;         /* how many it has asked for */
    RotaUptime grace_ends; /* ROTA_NEVER until the grace has begun */
    RotaUptime settled_by; /* 0 until processes are seen to be left; see SETTLING_TIME */

    void *state;
    RotaJobState *job_state;
    GBytes *checkpoint;
    bool owes_checkpoint; /* a watcher's, which its host has yet to get */
    GPtrArray *lent;      /* GBytes that the plugin may still point into; NULL for none */
    const char *spawn_error;
    GBytes *ok_statuses;      /* of rota_exec(), which also has `lent` keep them */
    GHashTable *unknown_keys; /* of rota_run_info(), each warned of once; NULL for none */

    /* Other threads reach only these. */
    Children children;
    atomic_bool stop_asked;
    atomic_bool kill_asked;
    _Atomic int64_t syncs_done;
};

/* The continuation that stands for the end of a run. It is never called. */
RotaStep run_end_step(RotaRun *run);

/* Formats a message and cuts it to ROTA_LONGEST_MESSAGE. The caller frees it. */
char *run_format(const char *format, va_list arguments) G_GNUC_PRINTF(1, 0);

/* Fails the run when the step returns. The first message stays. It takes `message`. */
void run_set_failure(RotaRun *run, char *message);

/* The same for a mistake in the plugin. The text goes on from the plugin's name, as a sentence. */
void run_misuse(RotaRun *run, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Has the run end so, unless it is stopped; and but for ENDING_GAVE_UP, unless it fails. It takes
 * `reason`. A later call replaces an earlier one, but not one that gave up. */
void run_intend(RotaRun *run, Ending ending, char *reason, RotaDuration delay);

/* Gives the run a context, unless it has one. It fails the run if it cannot. */
bool run_need_context(RotaRun *run);

/* Between a watcher's steps: hands its host a new checkpoint, if every event before it is stored.
 */
void run_offer_checkpoint(RotaRun *run);

/* Keeps bytes until the run is freed. It takes the reference. */
const void *run_lend(RotaRun *run, GBytes *bytes);

/* exec.c */

/* The first step of a plugin whose job has a condition. A command's is left to rota_exec(), which
 * knows its user and its variables. */
RotaStep run_begin_with_condition(RotaRun *run);

/* command.c */

/* Reads a plugin's RotaSpawn into this version's layout. If it will not do, rota_spawn_error() says
 * why. `caller` is for a message. */
bool run_read_spawn(RotaRun *run, const RotaSpawn *spec, size_t spec_size, const char *caller,
                    RotaSpawn *known);

/* NAME=value for the run's facts and params, then the plugin's own. `report` may be NULL. The
 * caller frees the array. */
GStrv run_list_variables(const RotaRun *run, const RotaSpawn *spec, const char *report);
