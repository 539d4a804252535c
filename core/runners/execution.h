/* What the three runners share, and what each of them has to provide. */

#pragma once

#include "runners/mask.h"
#include "runners/runners.h"
#include "runners/std-streams.h"
#include "supervisor/left-pipes.h"
#include "supervisor/wire.h"

typedef struct Watchdog Watchdog;
typedef struct InputRead InputRead;
typedef struct Supervised Supervised;
typedef struct Background Background;

typedef struct {
    GQueue waiting; /* runs, by expiration */
    unsigned threads, sleeping;
} ThreadPool;

struct Runners {
    RotaScheduler *scheduler;
    GQueue executions;
    Watchdog *watchdog;
    ThreadPool threads;
    SupervisorLink *link;     /* NULL until a private one is needed */
    GQueue supervised;        /* what is listened for on it */
    uint64_t attached_plugin; /* the id of the one whose copy was last sent on it */
    LeftPipes *left_pipes;    /* of the children of plugins in this process */
    GHashTable *file_queues;  /* NULL until a file is read; freeing it waits for no disk */
    Secrets *secrets;         /* those that every run masks */
    GString *stray_line;      /* printed by no known run, and not yet logged */
    TurnHook turn_hook;
    gpointer turn_hook_data;
};

/* What a run has set. It starts as zeros. */
typedef struct {
    ValuesBuilder *all; /* NULL until it sets one */
    size_t size;        /* of those and of its params */
    bool have_changed;  /* since the listener was told */
    GStrv guesses;      /* as in its input, from an earlier daemon; otherwise NULL */
    char *refusal;      /* why one could not be set, for which the run will fail */
} Results;

/* One mode. Its own struct begins with an Execution, and starts as zeros. */
typedef struct {
    size_t size;
    bool (*start)(Execution *execution, GError **error);

    /* Before ROTA_PAUSE_END it calls execution_conclude(). */
    RotaPause (*turn)(Execution *execution);

    /* Acts on a new stage of the stop. A turn follows. */
    void (*stop)(Execution *execution);

    /* As execution_confirm_sync(). A turn follows. */
    void (*confirm_sync)(Execution *execution, int64_t number);

    /* Follows every start, even one that failed, and need not wait for the run's end. */
    void (*clear)(Execution *execution);
} Runner;

extern const Runner loop_runner, thread_runner, supervised_runner;

struct Execution {
    Runners *runners;
    const Runner *runner;
    RunParams params;
    const RunListener *listener;
    gpointer data;

    GList link;            /* in Runners.executions */
    RotaRunInput *input;   /* NULL until it is gathered */
    InputRead *reading;    /* NULL unless it waits for its files */
    uint64_t given_digest; /* as in its input */
    RotaUptime began;      /* from when its timeout counts */
    bool has_continuation; /* the listener has had ROTA_MESSAGE_DEFER */
    RotaUptime expires;
    PollTask task;
    bool has_started;
    bool has_reported;
    GBytes *command;        /* that the plugin has ended with; NULL for none */
    Supervised *supervised; /* NULL unless the supervisor has it */
    StopStage stop;
    RotaStatus stop_status;
    char *stop_reason;
    RotaTimer stop_timer;
    Mask mask;
    Results results;
    GArray *left_pipes; /* NULL unless it leaves processes running */

    bool has_concluded;
    Ending ending;
    char *message;
};

/* runners.c */

/* One that takes no turn yet. */
Execution *execution_new(Runners *runners, const Runner *runner, const RunParams *params,
                         const RunListener *listener, gpointer data);

/* Frees one that is concluded, and tells its listener. The second tells nobody. */
void execution_finish(Execution *execution);
void execution_free(Execution *execution);

/* Sets how the run ended, unless that is already known. `message` may be NULL. */
void execution_conclude(Execution *execution, Ending ending, const char *message);

/* Tells the listener, with secrets masked; WIRE_END concludes the run. `data` is the Execution. */
void report_message(gpointer data, const RotaMessage *message);
void report_output(Execution *execution, int stream, const char *bytes, size_t size);

/* Reports the output that the mask held back, or hands the pipes that the run's processes still
 * have open to the background. */
void report_last_output(Execution *execution);

/* job-cache.c */

/* What the job's last run kept, if it had the same code, mode and options; or zeros. The caller
 * owns it. In process mode, the state names the idle helper that has the plugin's. */
RotaJobState job_cache_take(const Execution *execution);

/* Takes the state, and leaves zeros. If it cannot be kept for the next run, it is closed. */
void job_cache_keep(const Execution *execution, RotaJobState *state);

/* results.c */

/* Takes a ROTA_MESSAGE_RESULT. */
void results_take(Execution *execution, const RotaMessage *message);

/* The caller owns a reference. NULL if the run has set none. */
Values *results_get(const Results *results);

/* Takes those, as JSON, and Results.refusal from an earlier daemon. Either may be NULL. */
void results_restore(Execution *execution, const char *json, const char *refusal);

/* Tells the listener, if there is news. */
void results_tell(Execution *execution);

void results_clear(Results *results);

/* input-files.c */

/* What has become of the file of an event. The last is known to be the same file. */
typedef enum { FILE_UNCHANGED, FILE_REPLACED, FILE_REWRITTEN } FileChange;

/* Gives the input back. `error` is NULL if all of its files were read. */
typedef void (*InputReadFunc)(gpointer data, RotaRunInput *input, FileChange change,
                              const GError *error);

/* Takes the input, which owns `event_file` unless that is NULL. The result lasts until `func` is
 * called, which is later. */
InputRead *input_files_read(Runners *runners, RotaRunInput *input, const char *event_file,
                            InputReadFunc func, gpointer data);

/* Its function is then not called, and its input is freed. */
void input_read_cancel(InputRead *read);

/* variables.c */

/* Reads the items of `env-file` among `unread`. The input's other files must have been read. It may
 * block for as long as a disk does. */
bool variables_read(RotaRunInput *input, const GArray *unread, GError **error);

/* background.c */

/* Takes the mask of a run that has finished. `listener` may be NULL. */
Background *background_new(Mask *mask, const BackgroundListener *listener, gpointer data);

/* As in PipeListener. The second frees it, as the third does for BackgroundListener.left. */
void background_take(gpointer data, const RotaMessage *message);
void background_end(gpointer data, const char *why_early);
void background_leave(Background *background);

/* For a run's end that is heard again: it ends an unfinished line, as it did the first time. */
void background_end_line(Background *background);

/* As BackgroundListener.save. It also lends its mask. */
GBytes *background_save(const Background *background, const Mask **mask);

/* loop.c */

Watchdog *watchdog_new(void);
void watchdog_free(Watchdog *watchdog);

/* supervised.c */

/* Whether the run, which has ended, leaves processes that may print. It takes NULL. */
bool supervised_may_print(const Supervised *self);

/* Takes the background, which gets what they do print. */
void supervised_go_on(Supervised *self, Background *background);

/* Frees all of Runners.supervised, with their executions. */
void supervised_leave_all(Runners *runners);
