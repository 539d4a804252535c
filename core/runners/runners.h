/* Executes a run's steps where its job's mode says: on the loop, on a thread or in a process.
 * The supervisor executes commands and process mode, so those runs can pass to the next daemon.
 *
 * Everything here, callbacks included, happens on the scheduler's thread. */

#pragma once

#include "config/config.h"
#include "lib/plugin/input.h"
#include "lib/plugin/message.h"
#include "model/record.h"
#include "runners/link.h"

typedef struct Runners Runners;

/* How the message of a run ends, if that is so. */
#define LEFT_MESSAGE "it left processes running"

/* One run, from its start until its listener hears that it has finished. */
typedef struct Execution Execution;

/* The job state that a job's runs hand on. A job whose options change needs a new one. */
typedef struct JobCache JobCache;

/* What to run. It is copied, but what it points to must last until the run has finished. */
typedef struct {
    const JobSpec *job;
    RotaRunFacts facts;
    Values *values;          /* that it is given; they take the place of `facts.values` */
    Values *results;         /* that it begins with */
    GBytes *checkpoint;      /* NULL for none */
    JobCache *cache;         /* NULL for none */
    bool is_isolated;        /* use a helper process of its own, whatever the job's mode */
    bool yield_always;       /* make every rota_should_yield() true */
    bool skips_sleep;        /* make rota_sleep() take no time, but for a child or in a stop */
    bool split_output;       /* keep children's standard error apart, at the cost of its order */
    bool is_watcher;         /* begin at the plugin's .events */
    bool checks_file;        /* see first whether VALUE_FILE_VERSION still holds */
    RotaDuration time_spent; /* of its job's timeout, by attempts that were deferred */
    bool is_leased;          /* it is stopped when its node's lease runs out */
    RotaUptime safe_until;   /* but not before this */

    /* Stops the run, for its job's timeout has passed during a step on the loop, where no timer
     * could fire. It gets the listener's data, and may be NULL. */
    void (*time_out)(gpointer data);
} RunParams;

/* Hears what the processes that a run left running print after it has finished. */
typedef struct {
    void (*output)(gpointer data, const char *bytes, size_t size);

    /* Exactly once. `why_early` is NULL unless they may print more, which nobody will read. */
    void (*ended)(gpointer data, const char *why_early);

    /* The rest are for a daemon's supervisor. This comes in place of `ended`, if the next daemon is
     * to go on. */
    void (*left)(gpointer data);

    /* What the run itself has logged, after runners_adopt_background(). */
    void (*log)(gpointer data, RotaLogLevel level, const char *text);

    GBytes *(*save)(gpointer data); /* as in RunListener */
} BackgroundListener;

/* What a run reports. Nothing is called from within runners_start() or execution_stop(), and
 * nothing after `finished`. Arguments last for the call alone. Secrets are masked in messages and
 * in output. A callback may start and stop runs, but not free the Runners. */
typedef struct {
    /* Any kind but ROTA_MESSAGE_LEFT and ROTA_MESSAGE_RESULT. A text is followed by a NUL. The
     * stream of output is STDOUT_FILENO, or STDERR_FILENO under split_output. */
    RotaMessageFunc message;

    /* All of its results, if they have changed: before a checkpoint, and before `finished`. The
     * callee may release `params.results`. This may be NULL. */
    void (*results)(gpointer data, Values *results);

    /* Just before `finished`, if processes that the run leaves may still print. It gives a listener
     * for that, and its data. Without this function their output is thrown away. */
    const BackgroundListener *(*leaves_output)(gpointer data, gpointer *background_data);

    /* Exactly once, after .cleanup. The Execution is gone, and the callee may free what the params
     * point to. `message` may be NULL. */
    void (*finished)(gpointer data, Ending ending, const char *message);

    /* The supervisor has begun to stop it: for its timeout, for the lease, or for an earlier
     * daemon. This may be NULL. */
    void (*stopping)(gpointer data, RotaStatus status, const char *reason);

    /* Before `finished`, if it leaves processes running. This may be NULL. */
    void (*leaves_processes)(gpointer data);

    /* In loop mode, a step or .cleanup is about to be called. This may be NULL. */
    void (*calling)(gpointer data, gconstpointer function);

    /* A step in loop mode has returned, and has named another. This may be NULL. */
    void (*stepped)(gpointer data);

    /* The rest are needed only with a daemon's supervisor. That gets the run now, under an id for
     * runners_confirm(). The result is a note for the next daemon, which the caller owns. */
    GBytes *(*held)(gpointer data, int64_t id);

    /* What the run's messages so far have come to, in bounded room. The caller owns it. */
    GBytes *(*save)(gpointer data);

    /* Before `finished`, which may come much later. This may be NULL. */
    void (*ended_at)(gpointer data, RotaUptime time);
} RunListener;

/* The caller owns it, and frees it before the scheduler, when every run has finished or is given up
 * on. A run whose thread is stuck in a step is then left behind, and its listener hears no more.
 * `link` must outlast it. With NULL, a private supervisor is started when one is needed. */
Runners *runners_new(RotaScheduler *scheduler, SupervisorLink *link);
void runners_free(Runners *runners);

/* From now on, masks in every run those secrets of the file that any job may come upon. */
void runners_learn_secrets(Runners *runners, const Config *config);

/* The same, for what secrets_list_shared() has found. */
void runners_add_secrets(Runners *runners, const GPtrArray *values);

/* Starts a run. A run that cannot start is reported as one that failed. */
Execution *runners_start(Runners *runners, const RunParams *params, const RunListener *listener,
                         gpointer data);

/* Asks a run to stop, and ends it after its job's grace. Only a step that never returns, outside
 * process mode, can outlast that. Asking again changes nothing. The rest is for the next daemon's
 * RunListener.stopping; `reason` may be NULL. */
void execution_stop(Execution *execution, RotaStatus status, const char *reason);

/* Ends the grace of a run that was asked to stop, in `time` at the latest. */
void execution_hurry(Execution *execution, RotaDuration time);

/* Answers the ROTA_MESSAGE_SYNC or ROTA_MESSAGE_FIRE of that number. */
void execution_confirm_sync(Execution *execution, int64_t number);

/* For any but ENDING_STOPPED, where it is the cause of the stop that counts. */
RotaStatus status_of_ending(Ending ending);

/* Changes RunParams.safe_until. */
void execution_set_safe_until(Execution *execution, RotaUptime time);

/* Whether the supervisor gets each run of the job before it does any work. */
bool job_is_supervised(const JobSpec *job);

/* A run that the supervisor has from an earlier daemon. */
typedef struct {
    int64_t id;
    bool has_ended, is_confirmed, has_late_output;
    GBytes *note;  /* from RunListener.held */
    GBytes *saved; /* from `save`, or empty. The messages that follow it come again */
    GVariant *whole_note, *summary; /* for runners/ */
} InheritedRun;

/* The caller owns the array. Before it returns to the main loop, it adopts those that it wants. */
GPtrArray *runners_inherit(Runners *runners);

/* As runners_start(). Of the params, only the job, the facts and the values are used. */
Execution *runners_adopt(Runners *runners, const InheritedRun *run, const RunParams *params,
                         const RunListener *listener, gpointer data);

/* For a run whose end is stored. */
void runners_adopt_background(Runners *runners, const InheritedRun *run,
                              const BackgroundListener *listener, gpointer data);

/* For one that no daemon wants: has the supervisor kill it and forget it. */
void runners_discard(Runners *runners, const InheritedRun *run);

/* Tells the supervisor that the end of the run of that id is stored. */
void runners_confirm(Runners *runners, int64_t id);

/* Leaves all that the supervisor has to the next daemon. Those Executions are gone, and their
 * listeners hear no more. */
void runners_leave(Runners *runners);

/* Tells whose turn the scheduler's running step is. */
typedef void (*TurnHook)(const RunParams *params, gpointer data);

/* Sets the one hook, or removes it for NULL. False if another is set. */
bool runners_set_turn_hook(Runners *runners, TurnHook hook, gpointer data);

/* Freeing it closes the job state: at once, or when the run that has it on loan finishes. */
JobCache *job_cache_new(void);
void job_cache_free(JobCache *cache);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runners, runners_free)
