/* The interface between rota and a job plugin. See rota-plugin(3).
 *
 * A run is a chain of steps. Each step does a little work, then returns what comes next. A run's
 * steps never overlap and stay on one thread; the steps of two runs may overlap. Call these
 * functions from a step or from .cleanup, on the thread that rota called it on. rota owns every
 * pointer that it returns, and keeps it valid until .cleanup has returned.
 *
 * A mistake, such as asking for an undeclared option, gets a harmless answer, makes
 * rota_should_yield() true, and fails the run when the step returns. */

#ifndef ROTA_PLUGIN_H
#define ROTA_PLUGIN_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
/* Structs here are meant to be filled in part, which g++ -Wextra warns of and gcc does not. */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#define ROTA_EXTERN extern "C"
extern "C" {
#else
#define ROTA_EXTERN extern
#endif

/* A length of time, in nanoseconds. */
typedef int64_t RotaDuration;

#define ROTA_MILLISECOND INT64_C(1000000)
#define ROTA_SECOND (1000 * ROTA_MILLISECOND)
#define ROTA_MINUTE (60 * ROTA_SECOND)
#define ROTA_HOUR (60 * ROTA_MINUTE)
#define ROTA_DAY (24 * ROTA_HOUR)

typedef struct RotaRun RotaRun;
typedef struct RotaStep RotaStep;
typedef RotaStep (*RotaStepFunc)(RotaRun *run);

/* What a step returns. Only the functions below make one. */
struct RotaStep {
    RotaStepFunc next;
};

/* Ending a step. The step must return the result, so most warn if it is dropped. */

RotaStep rota_done(RotaRun *run) __attribute__((warn_unused_result));

/* The run has failed from this call on, whatever the step returns; the first message stays. */
RotaStep rota_fail(RotaRun *run, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* There was nothing to do: the run is `skipped`, and calls no job but those of `on-output`. */
RotaStep rota_skip(RotaRun *run, const char *format, ...)
    __attribute__((warn_unused_result, format(printf, 2, 3)));

/* As rota_fail(), and the run is not tried again. */
RotaStep rota_give_up(RotaRun *run, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Ends this attempt. After `time`, even across restarts, another begins at .start, with the same
 * checkpoint, slot, params and results. */
RotaStep rota_defer(RotaRun *run, RotaDuration time) __attribute__((warn_unused_result));

/* Goes on with `next` when it is this run's turn again. */
RotaStep rota_yield(RotaRun *run, RotaStepFunc next) __attribute__((warn_unused_result));

/* Goes on with `next` after a while. */
RotaStep rota_sleep(RotaRun *run, RotaDuration time, RotaStepFunc next)
    __attribute__((warn_unused_result));

/* Goes on with `next` when a descriptor is ready, or after `timeout`; a negative one is for ever.
 * The array is copied. */
RotaStep rota_wait(RotaRun *run, const struct pollfd *fds, size_t count, RotaDuration timeout,
                   RotaStepFunc next) __attribute__((warn_unused_result));

/* The poll(2) events of `fd` that ended the last wait; 0 if it had none. */
int rota_ready(RotaRun *run, int fd);

/* Goes on with `next` after rota_wake(), or after `timeout`; a negative one is for ever. A wake
 * that has come since the last suspension counts. */
RotaStep rota_suspend(RotaRun *run, RotaDuration timeout, RotaStepFunc next)
    __attribute__((warn_unused_result));

/* Names the run for rota_wake(), and needs no freeing. */
typedef struct RotaWaker RotaWaker;
RotaWaker *rota_waker(RotaRun *run);

/* Any thread or callback may call it, harmlessly after the run's end. */
void rota_wake(RotaWaker *waker);

/* Whether the slice is over, or the run was asked to stop: so it is always true under .stop. Cheap
 * enough for an inner loop. */
bool rota_should_yield(RotaRun *run);

/* Whether this step began past the run's expiration. */
bool rota_overdue(RotaRun *run);

/* Options */

typedef enum {
    ROTA_OPTION_STRING,
    ROTA_OPTION_INT,
    ROTA_OPTION_BOOL,
    ROTA_OPTION_DURATION,
    ROTA_OPTION_SIZE, /* bytes */
    ROTA_OPTION_PATH, /* written relative to the YAML file; the plugin gets it absolute */
    ROTA_OPTION_LIST, /* of text; a single value is a list of one */
    ROTA_OPTION_MAP,  /* from text to text, in the order of the file */
    ROTA_OPTION_REAL
} RotaOptionType;

typedef struct {
    const char *name;
    RotaOptionType type;
    const char *fallback; /* for a job that leaves it out: "10s", "[a, b]", "{key: value}" */
    const char *help;
    bool required;
    bool secret;                /* never shown, and masked in the run's messages and output */
    const char *const *choices; /* the only values allowed, ending with NULL */
    bool hidden;                /* may hold a secret: never shown, but not masked */
    const char *min, *max;      /* for a number, size or duration, as in the file: "1", "10ms" */
    bool tuning;                /* a change of its value leaves a checkpoint good */
} RotaOption;

/* Whether the option has a value, from the job or from its fallback. */
bool rota_option_is_set(RotaRun *run, const char *name);

/* An option with no value gives NULL, 0 or false. A path may also be read as a string. */
const char *rota_option_string(RotaRun *run, const char *name);
const char *rota_option_path(RotaRun *run, const char *name);
int64_t rota_option_int(RotaRun *run, const char *name);
double rota_option_real(RotaRun *run, const char *name);
bool rota_option_bool(RotaRun *run, const char *name);
RotaDuration rota_option_duration(RotaRun *run, const char *name);
int64_t rota_option_size(RotaRun *run, const char *name);

/* The items of a list or a map, and the keys of a map. Past the end they give NULL. */
size_t rota_option_count(RotaRun *run, const char *name);
const char *rota_option_item(RotaRun *run, const char *name, size_t index);
const char *rota_option_key(RotaRun *run, const char *name, size_t index);

/* As rota_fail(), for the fault of one option. From .check, the error points at its line. */
RotaStep rota_reject(RotaRun *run, const char *option, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Reporting */

typedef enum { ROTA_LOG_DEBUG, ROTA_LOG_INFO, ROTA_LOG_WARNING, ROTA_LOG_ERROR } RotaLogLevel;

/* Secrets are masked in messages and in output. A message is one line, needs no newline at its end,
 * and is cut off after 16 KiB. */
void rota_log(RotaRun *run, RotaLogLevel level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds bytes to the run's captured output, as printing to standard output or error does. */
void rota_output(RotaRun *run, const void *data, size_t size);

/* Tells how far the run is, in any unit. A total of 0 means that it is not known. */
void rota_progress(RotaRun *run, int64_t done, int64_t total);

/* Sets a result, for the history and the jobs that follow; the last value of a name stays. A name
 * is like [a-z][a-z0-9_]*, and a value is UTF-8, in which secrets are masked. A run may have 64,
 * and 64 KiB with its params. A run that goes on from a checkpoint has those set before it.
 */
void rota_result(RotaRun *run, const char *name, const char *value);

/* One of job, run, attempt, due, date, timezone, cause, dir, node, fence, param.NAME,
 * result.JOB.NAME, about.job, about.run, about.status, about.message, about.output, about.due and
 * about.date, as text; NULL where it does not apply. A failure's handler has each about.X as
 * failed.X too. */
const char *rota_run_info(RotaRun *run, const char *key);

/* Memory */

/* .state_size bytes, zeroed at first and private to this run. */
void *rota_run_state(RotaRun *run);

/* .job_state_size bytes, kept warm between a job's runs and lent to one run at a time. They may be
 * closed and zeroed between any two runs, and are after one that was stopped. The next run may be
 * on another thread. */
void *rota_job_state(RotaRun *run);

/* Copies up to 1 MB that outlive the process. They reach the disk within a second, so work that
 * resumes from them may repeat a little. Saving no bytes drops the checkpoint. */
void rota_checkpoint_save(RotaRun *run, const void *data, size_t size);

/* Ends a step: goes on with `next` when the checkpoint is on disk. If it cannot be, the run fails.
 */
RotaStep rota_checkpoint_sync(RotaRun *run, RotaStepFunc next) __attribute__((warn_unused_result));

/* The bytes last saved, by this run or by one that it goes on from; NULL if there are none. */
const void *rota_checkpoint_load(RotaRun *run, size_t *size);

/* Child processes */

typedef struct RotaChild RotaChild;

/* All but `argv` may be left zero. */
typedef struct {
    const char *const *argv; /* ends with NULL; the program is looked up in the child's PATH */
    const char *const *env;  /* NAME=value, ending with NULL: added to the environment */
    const char *dir;         /* by default the YAML file's folder, or the home of `user` */
    const char *user;        /* run as this user, with their groups and a clean environment */
    const void *input;       /* copied, and given to the child as its standard input */
    size_t input_size;
    int nice;      /* added to the child's niceness */
    int stdout_fd; /* takes the child's standard output, in place of the run's captured output */
} RotaSpawn;

RotaChild *rota_spawn_sized(RotaRun *run, const RotaSpawn *spec, size_t spec_size);

/* Starts a child in a session of its own. When the run is stopped or fails, it and all that it has
 * started get TERM, then KILL after the job's grace; so does a child that still runs when the steps
 * end. NULL if it cannot start; rota_spawn_error() then says why. With .user or .nice that is only
 * known later, and rota itself then fails the run with the cause. */
static inline RotaChild *rota_spawn(RotaRun *run, const RotaSpawn *spec)
{
    return rota_spawn_sized(run, spec, sizeof *spec);
}

const char *rota_spawn_error(RotaRun *run);

/* Ends a step: goes on with `next` when the child has exited and its output has been captured. */
RotaStep rota_wait_child(RotaRun *run, RotaChild *child, RotaStepFunc next)
    __attribute__((warn_unused_result));

/* The same, when any child has done so since this step began, or none is left running. */
RotaStep rota_wait_any_child(RotaRun *run, RotaStepFunc next) __attribute__((warn_unused_result));

/* The child's status, as waitpid(2) gives it; -1 while it runs. */
int rota_child_status(RotaRun *run, RotaChild *child);

RotaStep rota_exec_sized(RotaRun *run, const RotaSpawn *spec, size_t spec_size, const int *ok,
                         size_t ok_count) __attribute__((warn_unused_result));

/* Ends the last step: the rest of the run is this command. It succeeds if the exit status is among
 * `ok`, or is 0 if `ok_count` is. All is copied. In loop mode the command goes on through a restart
 * of the daemon, unless the plugin has .stop or .cleanup, has spawned a child or gives .stdout_fd.
 */
static inline RotaStep rota_exec(RotaRun *run, const RotaSpawn *spec, const int *ok,
                                 size_t ok_count)
{
    return rota_exec_sized(run, spec, sizeof *spec, ok, ok_count);
}

/* Events */

/* Ends a step of .events: asks for a run of the job, unless the job has had `key`, which may be
 * NULL. `params` is NAME=value strings ending with NULL, or is NULL. Goes on with `next` once the
 * request is stored, and fewer than 1,000 are waiting. A checkpoint from this step counts only from
 * then. */
RotaStep rota_fire(RotaRun *run, const char *key, const char *const *params, RotaStepFunc next)
    __attribute__((warn_unused_result));

/* Declaring a plugin */

enum {
    ROTA_PLUGIN_BLOCKS = 1 << 0,          /* steps may block: default to thread mode, refuse loop */
    ROTA_PLUGIN_KEEPS_CHECKPOINT = 1 << 1 /* keep the checkpoint after success, as a cursor */
};

/* Only .name is needed, with .start, .next or .events. C++ must give the fields in this order.
 *
 * .check is taken when the file is read, with state of its own, and no .cleanup follows it. If an
 * option comes from {file:}, {env:}, {param:} or {result:}, it is also taken before each run. */
typedef struct {
    size_t size;        /* filled by ROTA_PLUGIN */
    size_t option_size; /* filled by ROTA_PLUGIN */
    const char *name;
    const char *summary;
    const RotaOption *options; /* ends with a row of zeros */
    size_t state_size;
    RotaStepFunc start;
    RotaStepFunc check; /* one step that judges the options; ends done or failed */
    RotaStepFunc stop;  /* replaces the pending continuation on cancel, timeout or shutdown */
    void (*cleanup)(RotaRun *run); /* once for every run that started, when its children are gone */
    size_t job_state_size;
    void (*close)(void *job_state); /* for job state that a run asked for; it should not block */
    const char *(*load)(void);      /* once in each process; returns NULL, or why it cannot work */
    uint32_t checkpoint_version;    /* changing it puts stored checkpoints out of use */
    uint32_t flags;

    /* A schedule: its first slot after `after`, in nanoseconds since 1970, or INT64_MAX for none.
     * The answer may depend only on `after`, the options and the job's timezone. */
    int64_t (*next)(RotaRun *run, int64_t after);

    /* The first step of a watcher, which goes on while its job is in force and calls rota_fire().
     * Its checkpoint is a cursor, from which it begins again after a failure or a restart. */
    RotaStepFunc events;
} RotaPlugin;

/* Declares the plugin of a shared object: ROTA_PLUGIN(.name = "count", .start = count); */
#define ROTA_PLUGIN(...)                                                                           \
    ROTA_EXTERN __attribute__((visibility("default"))) const RotaPlugin rota_plugin;               \
    const RotaPlugin rota_plugin = { .size = sizeof(RotaPlugin),                                   \
                                     .option_size = sizeof(RotaOption),                            \
                                     __VA_ARGS__ }

#ifdef __cplusplus
}
#endif

#endif
