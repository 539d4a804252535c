/* The params that a job declares, the results that it names, and whether a run's values suit them.
 * Any thread may call these. */

#pragma once

#include "model/spec.h"

/* A run has at most so many params, and so many results; and so many bytes of both together. */
enum { MOST_VALUES = 64, MOST_VALUE_BYTES = 64 << 10 };

typedef struct {
    const char *name;
    const char *fallback;       /* NULL if it is required */
    const char *const *choices; /* ends with NULL; or NULL */
    const char *pattern;        /* as the file has it; NULL for none */
    GRegex *regex;              /* that pattern, for a whole value */
} ParamSpec;

struct Inputs {
    const ParamSpec *params;
    size_t param_count;
    Values *defaults;           /* "param.NAME" for each that has one */
    const char *const *results; /* those that it names, as "result.JOB.NAME"; ends with NULL */
};

/* Whether its runs may have an event's params, which need no declaration. */
static inline bool job_has_events(const JobSpec *job)
{
    return job->when.watcher || job->chain.has_events;
}

/* NULL if the job declares none of that name. */
const ParamSpec *params_find(const JobSpec *job, const char *name);

/* Whether the param may have that value. The error says what it may be. */
bool param_check(const ParamSpec *param, const char *value, GError **error);

/* `values`, with the default of each param that they lack. The caller owns a reference. */
Values *params_add_defaults(const JobSpec *job, Values *values);

/* Whether the params among `values`, which come from outside, are declared, fit and not too large.
 */
bool params_check_given(const JobSpec *job, const Values *values, GError **error);

/* Whether a run with these values has every param that the job declares, fit and undisputed, and
 * every result that it names. A missing result is a ROTA_ERROR_NOT_FOUND. */
bool params_check_whole(const JobSpec *job, const Values *values, GError **error);
