/* The keys of the file. One row for each drives its reading, its "did you mean" and its schema. */

#pragma once

#include "config/node.h"

typedef struct Reader Reader;
typedef struct Key Key;

/* Judges a value that is not null, and writes it to `field` if it is sound. */
typedef void ReadValue(Reader *reader, const Key *key, const Node *value, void *field);

struct Key {
    const char *name;
    ReadValue *read;   /* NULL if it is read together with another key */
    const char *shape; /* its definition in the JSON Schema; NULL if `choices` or `keys` say it */
    size_t offset;     /* of its field, in what the table fills */
    const char *help;
    const char *fallback;       /* the default, as YAML would have it */
    int least;                  /* the smallest number allowed, or the value of the first choice */
    const char *const *choices; /* ends with NULL */
    const Key *keys;            /* of the map that it holds */
    const char *mistaken_for;   /* other programs' words for it, with a space around each */
    bool main_file_only;
    bool may_hold_secrets;
};

/* Keys are read in the order of their table, so each stands below those that it needs. */
enum {
    FILE_INCLUDE,
    FILE_PLUGIN_PATH,
    FILE_PLUGINS,
    FILE_POOLS,
    FILE_JOBS,
    FILE_TIMEZONE,
    FILE_DEFAULTS,
    FILE_MAX_RUNNING,
    FILE_DRAIN,
    FILE_HISTORY,
    FILE_CLUSTER,
    FILE_WEB,
    FILE_KEY_COUNT
};

enum {
    JOB_DESCRIPTION,
    JOB_TIMEZONE,
    JOB_EVERY,
    JOB_SCHEDULE,
    JOB_AT,
    JOB_AFTER,
    JOB_DELAY,
    JOB_JITTER,
    JOB_ENABLED,
    JOB_PLUGIN,
    JOB_WITH,
    JOB_RUN,
    JOB_ENV, /* from here to JOB_OK_EXIT: the options of exec */
    JOB_DIR,
    JOB_USER,
    JOB_SHELL,
    JOB_STDIN,
    JOB_NICE,
    JOB_OK_EXIT,
    JOB_PRIORITY,
    JOB_MODE,
    JOB_TIMEOUT,
    JOB_GRACE,
    JOB_OVERLAP,
    JOB_POOL,
    JOB_RETRY,
    JOB_CATCH_UP,
    JOB_ON_FAILURE,
    JOB_NOTIFY,
    JOB_NODES,
    JOB_KEY_COUNT
};

/* No table is longer than that of a job. */
enum { MOST_KEYS = JOB_KEY_COUNT };

/* Each ends with a row of zeros. The first fills a Config, and the second a JobSpec. */
extern const Key file_keys[FILE_KEY_COUNT + 1];
extern const Key job_keys[JOB_KEY_COUNT + 1];

/* NULL if the table has no such key. */
const Key *keys_find(const Key *keys, const char *name);
