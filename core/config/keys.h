/* The keys of the file. One row for each drives its reading, its "did you mean" and its schema.
 * That of a job's key also drives the comparing of two jobs, and the settings that are shown. */

#pragma once

#include "config/node.h"
#include "lib/base/json.h"

typedef struct ConfigReader ConfigReader;
typedef struct Key Key;

/* Judges a value that is not null, and writes it to `field` if it is sound. */
typedef void ReadValue(ConfigReader *reader, const Key *key, const Node *value, void *field);

/* How a key's field is read, compared and shown. */
typedef struct {
    ReadValue *read;
    size_t size; /* of a field that is compared byte by byte; otherwise `equal` does it */
    bool (*equal)(const Key *key, const void *a, const void *b);
    void (*show)(const Key *key, const void *field, Json *json); /* NULL if it is not shown */
} KeyType;

extern const KeyType type_text, type_truth, type_count, type_factor, type_duration, type_limit,
    type_choice, type_section, type_retry, type_zone, type_pool, type_jobs, type_nodes, type_plugin,
    type_trigger, type_params, type_limits, type_memory, type_cpu, type_processes;

struct Key {
    const char *name;
    const KeyType *type; /* NULL if it is read together with another key */
    const char *schema;  /* its definition in the JSON Schema; NULL if `choices` or `keys` say it */
    size_t offset;       /* of its field, in what the table fills */
    const char *help;
    const char *fallback;       /* the default, as YAML would have it */
    int least;                  /* the smallest number allowed, or the value of the first choice */
    const char *const *choices; /* ends with NULL */
    const Key *keys;            /* of the map that it holds */
    const char *mistaken_for;   /* other programs' words for it, with a space around each */
    bool main_file_only;
    bool may_hold_secrets;
    bool is_no_setting; /* keys_show() leaves it out */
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

/* A job's key that no code names needs no entry here, if its row comes after these. */
enum {
    JOB_DESCRIPTION,
    JOB_TIMEZONE,
    JOB_EVERY,
    JOB_SCHEDULE,
    JOB_AT,
    JOB_AFTER,
    JOB_EVENTS,
    JOB_EXCEPT, /* from here to JOB_UNTIL: the filter of slots */
    JOB_SHIFT,
    JOB_FROM,
    JOB_UNTIL,
    JOB_DELAY,
    JOB_JITTER,
    JOB_ENABLED,
    JOB_PLUGIN,
    JOB_WITH,
    JOB_RUN,
    JOB_ENV, /* from here to JOB_OK_EXIT: the options of exec */
    JOB_ENV_FILE,
    JOB_DIR,
    JOB_USER,
    JOB_SHELL,
    JOB_STDIN,
    JOB_NICE,
    JOB_OK_EXIT,
    JOB_IF,
    JOB_PRIORITY,
    JOB_MODE,
    JOB_TIMEOUT,
    JOB_GRACE,
    JOB_OVERLAP,
    JOB_POOL,
    JOB_RETRY,
    JOB_CATCH_UP,
    JOB_ON_FAILURE, /* from here to JOB_ON_LATE: handlers */
    JOB_ON_SUCCESS,
    JOB_ON_OUTPUT,
    JOB_ON_LATE,
    JOB_WARN_AFTER,
    JOB_EXPECT_SUCCESS,
    JOB_NOTIFY,
    JOB_NODES,
    JOB_LIMITS,
    JOB_PARAMS,
};

/* No table has more rows. The compiler objects to one that does. */
enum { MOST_KEYS = 48 };

/* Each ends with a row of zeros. The first fills a Config, and the second a JobSpec. */
extern const Key file_keys[FILE_KEY_COUNT + 1];
extern const Key job_keys[MOST_KEYS + 1];

/* Of a param that is written as a map. */
extern const Key param_keys[];

/* Of a named token. */
extern const Key token_keys[];

/* Of a schedule or a watcher, which names its plugin in a map of its own. */
enum { MAP_PLUGIN, MAP_WITH, MAP_KEY_COUNT };
extern const Key plugin_map_keys[MAP_KEY_COUNT + 1];

/* NULL if the table has no such key. */
const Key *keys_find(const Key *keys, const char *name);

/* Puts the fields of such a struct into the object that is open, under the names of their keys. */
void keys_show(const Key *keys, const void *fields, Json *json);
