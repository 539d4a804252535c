/* One run of a plugin, as its host drives it. The run never blocks, but for what its steps do. */

#pragma once

#include "lib/plugin/input.h"
#include "lib/plugin/message.h"
#include "lib/plugin/usage.h"

/* All that a run asks of its host, always on the thread that advances it. */
typedef struct {
    RotaUptime (*now)(gpointer data);
    bool (*slice_is_over)(gpointer data);
    bool (*overdue)(gpointer data);
    RotaMessageFunc send;

    /* May be NULL. That function of the plugin, a step or .cleanup, is about to be called. */
    void (*calling)(gpointer data, gconstpointer function);

    /* May be NULL. A stop that is asked for now still counts, even after the last step. */
    void (*step_returned)(gpointer data, bool was_last);

    /* May be NULL. Takes over a command that is all that is left of the run, as
     * RotaRunInput.command has it. The run then ends as done. */
    void (*take_command)(gpointer data, GBytes *command);
} RotaRunHost;

/* A job's state. It starts as zeros, and gets its bytes when a run first asks for them. */
typedef struct {
    void *bytes;
    void (*close)(void *bytes);
} RotaJobState;

/* Calls .close if there is anything to close, and leaves zeros. */
void rota_job_state_clear(RotaJobState *state);

typedef enum { ROTA_PAUSE_YIELD, ROTA_PAUSE_WAIT, ROTA_PAUSE_END } RotaPauseKind;

/* When a run wants to be advanced again. Doing so earlier is harmless. */
typedef struct {
    RotaPauseKind kind;
    struct pollfd *fds; /* for a wait; they last until the next advance */
    size_t count;
    RotaUptime deadline; /* for a wait; ROTA_NEVER for none */
} RotaPause;

/* The stages of a stop, in order. */
typedef enum { STOP_NONE, STOP_ASKED, STOP_GRACE_OVER, STOP_OVERDUE } StopStage;

/* After the grace, how long a run has to reap its children and clean up. */
#define ROTA_CLEANUP_TIME ROTA_SECOND

/* The caller owns the run. All that it is given must last as long as it does. */
RotaRun *rota_run_new(const RotaPlugin *plugin, const RotaRunInput *input, RotaJobState *job_state,
                      const RotaRunHost *host, gpointer data);
void rota_run_free(RotaRun *run);

/* Before the first advance: lends it the folder of a cgroup that holds this run alone. Its children
 * start there, and a stop ends all that is in it. `is_inside` says that this process is there too.
 */
void rota_run_set_cgroup(RotaRun *run, int fd, bool is_inside);

/* What the children that it has reaped have used. */
RotaUsage rota_run_usage(const RotaRun *run);

/* Does a bounded piece of work: attends to the children, and takes a step if one is due. */
RotaPause rota_run_advance(RotaRun *run);

/* Once rota_run_advance() has told of the end. The message may be NULL, and is the run's. */
Ending rota_run_ending(const RotaRun *run, const char **message);

/* Any thread may call these two, during a step too; the host should then advance the run. The first
 * asks it to stop. The second ends its grace, which a run that is advanced does by itself. */
void rota_run_stop(RotaRun *run);
void rota_run_kill(RotaRun *run);

/* Any thread may call this too. It answers the ROTA_MESSAGE_SYNC or _FIRE of that number. */
void rota_run_confirm_sync(RotaRun *run, int64_t number);

/* Takes the plugin's .check, if it has one. The error is the step's own message. */
bool rota_run_check(const RotaPlugin *plugin, const RotaRunInput *input, GError **error);

/* Calls the plugin's .next, which it must have. The error is the plugin's own message. */
bool rota_run_next(const RotaPlugin *plugin, const RotaRunInput *input, RotaJobState *job_state,
                   RotaInstant after, RotaInstant *slot, GError **error);
