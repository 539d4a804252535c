/* Calls an operation on a live daemon, whatever carries the call. docs/control.md has the JSON.
 *
 * An answer is a series of JSON objects, then an end or an error. It is made a slice at a time, and
 * only a little ahead of what its caller has taken, so a slow caller costs neither time nor memory.
 * Everything here, callbacks included, happens on the scheduler's thread. */

#pragma once

#include "control/rights.h"
#include "jobs/jobs.h"
#include "lib/base/json.h"

/* Room for a request with all the params that a run may have, even if each byte is escaped. */
enum { MOST_REQUEST_BYTES = 400 << 10 };

typedef struct Reloader Reloader;
typedef struct Restarter Restarter;

/* `error` is NULL if the restart has begun. */
typedef void (*RestartFunc)(const GError *error, gpointer data);

/* Exactly one of `changes` and `error` is set, and it lasts for the call alone. */
typedef void (*ReloadedFunc)(const JobChanges *changes, const GError *error, gpointer data);

/* `is_fresh` is false if the disk has not answered within a second, or no thread could start. */
typedef void (*CheckedFunc)(bool is_fresh, gpointer data);

typedef struct {
    bool has_changed;         /* the file, an include or a plugin, as of the last check */
    const char *reload_error; /* why the last reload was refused; NULL if it was not */
} FileStatus;

/* The parts of a live daemon that its operations act on. `history` and `logs` also work with only
 * `scheduler`, `folder` and `abandoned`, and then read what a daemon has left in the folder. */
typedef struct {
    RotaScheduler *scheduler;
    RotaEvents *events;
    Store *store;
    Jobs *jobs;
    const char *folder; /* NULL for --state none */
    const char *node;
    uint16_t web_port;    /* that was asked for; 0 for any, or for no dashboard */
    const char *web_link; /* with its token; NULL if there is no dashboard */
    GHashTable *abandoned;

    /* From daemon/reloader.c, which this folder may not include. */
    Reloader *reloader;
    void (*reload)(Reloader *reloader, ReloadedFunc func, gpointer data);
    void (*check_files)(Reloader *reloader, CheckedFunc func, gpointer data);
    FileStatus (*file_status)(const Reloader *reloader);

    /* Likewise from daemon/restarter.c. */
    Restarter *restarter;
    void (*restart)(Restarter *restarter, RestartFunc func, gpointer data);
} Daemon;

/* Keeps the calls that were freed while a callback was owed to them. The caller owns it, and frees
 * it once no callback can come. */
GHashTable *abandoned_calls_new(void);

typedef struct Call Call;

/* Tells that there are objects to take, or that the answer has ended. It comes from a task of its
 * own, never from within a function of this header, and may free the call. */
typedef void (*CallFunc)(gpointer data);

/* Begins the operation of that name. `arguments` may be NULL, and a number or a truth value in it
 * may be text, as a URL's query has them. A wrong name or argument ends the answer with an error.
 * `by` is who asks, and may be NULL. The caller owns the result, and frees it before the daemon's
 * parts go. */
Call *call_new(const Daemon *daemon, const char *operation, json_t *arguments, const char *by,
               CallFunc func, gpointer data);

/* The same for the holder of a token. The call and its answer are kept to the jobs that it sees,
 * but whether it may use the operation at all is for the caller to judge. */
Call *call_new_with_rights(const Daemon *daemon, const char *operation, json_t *arguments,
                           Rights *rights, CallFunc func, gpointer data);

/* Hangs up, at any time. What the operation has set off goes on. */
void call_free(Call *call);

/* The answer's next object, as JSON on one line with no newline; NULL if there is none just now.
 * The caller frees it. `func` is not called again for objects that the caller has left. */
char *call_take(Call *call);

/* Makes at once what a task would have made soon, for a daemon whose main loop has stopped. */
void call_hurry(Call *call);

/* Whether the answer has ended, and all of its objects are taken. */
bool call_is_over(const Call *call);

/* Why the answer ended early, or NULL. The code is ROTA_ERROR_INVALID for a bad argument or a bad
 * file, ROTA_ERROR_NOT_FOUND for an unknown operation, job or run, and else ROTA_ERROR_FAILED. */
const GError *call_error(const Call *call);

/* An error as one line of JSON, {"error":"not-found","message":"…"}. The caller frees it. */
char *call_error_json(const GError *error);

/* The other way round. The caller frees the result. */
GError *call_error_from_json(json_t *object);

/* Adds an object with the `default`, `choices` and `pattern` of each param. `inputs` may be NULL.
 */
void put_declared(Json *json, const char *key, const Inputs *inputs);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_free)
