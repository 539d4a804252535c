/* Crontabs, read into what their jobs would be in rota's terms. */

#pragma once

#include <rota/rota.h>

/* For each crontab. docs/import.md states these. */
enum { MOST_CRONTAB_BYTES = 1000 * 1000, MOST_CRONTAB_LINES = 10000, MOST_VARIABLES = 1000 };

/* The job keys that jobs may share, in the order in which they are written. */
typedef enum {
    SHARED_TIMEZONE,
    SHARED_JITTER,
    SHARED_OVERLAP,
    SHARED_USER,
    SHARED_DIR,
    SHARED_SHELL,
    SHARED_ON_FAILURE, /* never NULL in a job, but empty for none, which can undo a default */
    SHARED_COUNT,
} SharedKey;

typedef struct {
    const char *name, *value;
} CrontabVariable;

typedef struct {
    const char *name;
    const char *comments; /* whole lines, or empty */
    const char *schedule; /* NULL for none */
    bool at_boot;
    const char *command;
    const char *input;                /* NULL for none */
    const char *shared[SHARED_COUNT]; /* NULL where rota's default will do */
    GArray *variables;                /* of CrontabVariable */
} CrontabJob;

/* A job that sends mail. */
typedef struct {
    const char *name;
    const char *to;   /* separated by commas */
    const char *from; /* NULL for the default */
} CrontabMailer;

/* All that has been read. It owns every string in it, and equal strings are one pointer. */
typedef struct {
    GArray *jobs;      /* of CrontabJob */
    GArray *mailers;   /* of CrontabMailer */
    GString *preamble; /* the comments that stand apart above the first job */
    GString *comments; /* those below the last job */

    /* A line for each, which begins "file:line: ". With any error, the jobs are not complete. */
    GString *warnings, *errors;

    GStringChunk *strings;
    GHashTable *names; /* those that are taken, each with how often it was asked for */
} Crontabs;

/* The caller owns the result. */
Crontabs *crontabs_new(void);
void crontabs_free(Crontabs *crontabs);

/* Where a crontab comes from, which decides whose jobs it holds. */
typedef struct {
    const char *name;    /* for messages */
    bool is_system;      /* each line names its user */
    const char *user;    /* else its owner; NULL for whoever runs the daemon */
    const char *home;    /* of the latter */
    bool is_passed_over; /* cron may not be reading it, because of its name */
} CrontabOrigin;

/* Adds the jobs of one crontab, which may be any bytes. */
void crontabs_read(Crontabs *crontabs, const CrontabOrigin *origin, const char *bytes, size_t size);

/* The jobs as a YAML file, which the caller frees. NULL if it would be too large to load. */
char *crontabs_to_yaml(const Crontabs *crontabs, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Crontabs, crontabs_free)
