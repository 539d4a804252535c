/* What an operation declares, and how it gives its answer.
 *
 * Everything here, callbacks included, happens on the scheduler's thread. */

#pragma once

#include "control/control.h"
#include "control/redact.h"
#include "lib/base/json.h"

typedef enum {
    PARAMETER_TEXT,     /* char *; NULL if it is not given */
    PARAMETER_TRUTH,    /* bool */
    PARAMETER_COUNT,    /* int64_t, from 1; 0 if it is not given */
    PARAMETER_DURATION, /* RotaDuration above zero, from text such as "5s"; 0 if it is not given */
    PARAMETER_PARAMS,   /* Values *, as VALUE_PARAM, from an object; NULL if it is not given */
} ParameterType;

typedef struct {
    const char *name;
    ParameterType type;
    size_t offset; /* of its field in the operation's state */
    bool is_required;
} Parameter;

typedef struct {
    const char *name;
    const Parameter *parameters; /* ends with a row of zeros; may be NULL */
    size_t state_size;           /* each call gets so many zeroed bytes, with the arguments set */
    Action action;               /* of one that only passes an action on to a job */

    /* Sets the operation off. It may answer at once, or later. NULL for call_wake_when_fresh(). */
    void (*begin)(Call *call, gpointer state);

    /* Optional. After call_wake(), gives the next small part of a long answer. It is called again
     * and again, within slices and while the caller keeps up, until it returns false or the call
     * ends. */
    bool (*more)(Call *call, gpointer state);

    /* Without `more`, call_wake() ends the answer. Before that, this optional function gets the
     * call and the view of the job that the state begins with, as OneJob does. */
    JobViewFunc give;

    /* Optional. Gets a job's events, from call_follow() until the call ends. */
    void (*on_event)(Call *call, gpointer state, const RotaEvent *event);

    /* Optional. Frees what the state has gained, even if `begin` was never called. */
    void (*clear)(gpointer state);
} Operation;

/* The state and the parameters of an operation that takes a job and nothing else. */
typedef struct {
    char *job;
} OneJob;

extern const Parameter one_job_parameters[];

/* The table in operations.c. NULL if there is no such operation. */
const Operation *operation_find(const char *name, GError **error);

/* Writes each argument to its field of `state`. `arguments` may be NULL. */
bool arguments_read(const Operation *operation, json_t *arguments, gpointer state, GError **error);

/* Frees those fields, however far the reading came. */
void arguments_clear(const Operation *operation, gpointer state);

/* The events of one job's runs, on whichever node they happen. */
typedef struct Subscription Subscription;

/* Of another node's run, `listener` gets STARTED, PRINTED and ENDED, up to a second late. The
 * caller owns the result. Neither function may be called from within an event. */
Subscription *subscription_new(Jobs *jobs, const char *name, RotaListener listener, gpointer data);
void subscription_free(Subscription *self);

struct Call {
    const Daemon *daemon;
    const Operation *operation; /* NULL for an unknown one */
    gpointer state;
    bool has_ended;
    char *by; /* who asks; NULL if that is not known */

    /* An operation that lists or counts jobs leaves out those that the rights do not see. What
     * it gives is filtered as well. */
    Rights *rights;     /* NULL for a caller who needs no token */
    Redactor *redactor; /* NULL unless the rights are limited to some jobs */

    /* The rest is private to call.c. */
    CallFunc func; /* NULL once the caller has hung up */
    gpointer data;
    Subscription *subscription;
    unsigned holds;

    RotaTaskId task;  /* 0 while it has nothing to do */
    GQueue objects;   /* given, and not yet taken */
    size_t ahead;     /* their bytes */
    size_t given;     /* bytes in all */
    bool has_more;    /* the operation's `more` is to be called */
    bool must_notify; /* for `func` */
    GError *error;
};

/* Sends the events of this job's runs to the operation's `on_event`. At most once for a call. */
void call_follow(Call *call, const char *job);

/* The values for a run that the call asks for: `params`, and who asks. The caller owns a reference.
 */
Values *call_make_values(const Call *call, const Values *params);

/* Calls call_wake() once the views of jobs show what other nodes have done. */
void call_wake_when_fresh(Call *call);

/* The next five may be called from anywhere, even an event, and do nothing after the end. */

/* Adds an object to the answer, and takes `json`. */
void call_give(Call *call, Json *json);

/* Has the operation's `more` called. */
void call_wake(Call *call);

/* Ends the answer. `error` is copied, and NULL if all went well. */
void call_end(Call *call, const GError *error);

/* The same, with an error in rota's domain. */
void call_fail(Call *call, RotaError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Gives the answer's last object, and ends it. */
void call_answer(Call *call, Json *json);

/* Keeps the call and its state for a callback that is owed, even if the caller hangs up. It returns
 * `call`. A call whose caller has hung up has ended. */
Call *call_hold(Call *call);
void call_release(Call *call);

/* `g_autoptr(HeldCall) call = data;` releases it at the end of a callback. */
typedef Call HeldCall;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeldCall, call_release)

/* Reads the history through the store, or from its folder while no daemon has that. `func` gets the
 * call, held. */
void call_read_history(Call *call, const HistoryQuery *query, HistoryFunc func);

/* For HistoryQuery.statuses: those that `on-failure` is for. */
unsigned failure_statuses(void);

/* Ends a call that has found no run, with an error if `job` or `run` stands for nothing. Either may
 * be NULL or 0. */
void call_end_without_runs(Call *call, const char *job, int64_t run);

/* job-json.c: each adds members of a run or of a job to the object that is open. */

void put_run(Json *json, const RotaRecord *run);

/* `output`, and `output_base64` too if the bytes are not text. */
void put_output(Json *json, const char *bytes, size_t size);

void put_job(Json *json, Jobs *jobs, const JobView *view);

/* Its settings with secrets hidden, and its links to the other jobs of `config`. */
void put_job_details(Json *json, const JobView *view, const Config *config);

/* What is known of a job's checkpoint, without its bytes. */
void put_checkpoint(Json *json, const JobView *view);

/* backfill-progress.c: how far the job's latest backfill has come. */
void put_backfill(Json *json, const JobView *view);

/* overview.c: a job, with what the dashboard needs for its buttons. */
void put_row(Json *json, Jobs *jobs, const JobView *view);

/* The dashboard counts in milliseconds. This one is in 2200, which is past every schedule. */
#define LAST_MILLISECOND INT64_C(7258118400000)
