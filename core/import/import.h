/* Other schedulers' files, read into what their jobs would be in rota's terms. */

#pragma once

#include <rota/rota.h>

#define BLANKS " \t"

/* As an `env-file`, the locale that systemd gives a service. */
#define LOCALE_FILES "-/etc/default/locale\n-/etc/locale.conf"

/* For each file. docs/import.md states these. */
enum { MOST_IMPORT_BYTES = 1000 * 1000, MOST_IMPORT_LINES = 10000, MOST_VARIABLES = 1000 };

/* The keys of a job, in the order in which they are written. */
typedef enum {
    KEY_DESCRIPTION,
    KEY_ENABLED,
    KEY_SCHEDULE,
    KEY_EXCEPT,
    KEY_EVERY,
    KEY_FROM,
    KEY_UNTIL,
    KEY_AT,
    KEY_DELAY,
    KEY_IF,
    KEY_RUN,
    KEY_STDIN,
    KEY_OK_EXIT,
    KEY_NICE,
    KEY_TIMEOUT,
    KEY_GRACE,
    KEY_RETRY,
    KEY_LIMITS,
    KEY_POOL,

    /* These may go into `defaults`. */
    KEY_TIMEZONE,
    KEY_JITTER,
    KEY_CATCH_UP,
    KEY_OVERLAP,
    KEY_USER,
    KEY_DIR,
    KEY_SHELL,
    KEY_ON_OUTPUT,
    KEY_ENV_FILE,
    KEY_COUNT,
} ImportKey;

typedef struct {
    const char *name, *value;
} ImportVariable;

typedef struct {
    const char *name;
    const char *comments; /* whole lines, or empty */

    /* NULL where rota's default will do. A list, or a map of "name: value", has an item on each
     * line. It may be empty, which can undo a default. */
    const char *keys[KEY_COUNT];
    GArray *variables; /* of ImportVariable */
} ImportJob;

/* A job that sends mail. */
typedef struct {
    const char *name;
    const char *to;   /* an address on each line */
    const char *from; /* NULL for the default */
    bool only_failures;
} ImportMailer;

/* All that has been read. It owns every string in it, and equal strings are one pointer. */
typedef struct {
    GArray *jobs;      /* of ImportJob */
    GArray *mailers;   /* of ImportMailer */
    GString *preamble; /* the comments that stand apart above the first job */
    GString *comments; /* those below the last job */

    /* A line for each, which begins "file:line: ". With any error, the jobs are not complete. */
    GString *warnings, *errors;

    GStringChunk *strings;
    GHashTable *names; /* those that are taken, each with how often it was asked for */
    GHashTable *said;  /* the topics of import_is_first() */
} Import;

typedef enum {
    FROM_UNNAMED, /* a crontab, for the cron that this machine's distribution has */
    FROM_CRON,
    FROM_CRONIE,
    FROM_BUSYBOX,
    FROM_SUPERCRONIC,
    FROM_ANACRON,
    FROM_SYSTEMD,
} ImportFormat;

typedef struct {
    const char *path; /* "-" for standard input */
    ImportFormat format;
    bool is_system; /* each line names its user, unless the file is in a spool */
} ImportOrigin;

/* A line of a file that is being read. */
typedef struct {
    Import *import;
    const char *file;
    unsigned line;  /* from 1 */
    bool is_unused; /* its scheduler ignores the file, so an error in it is only a warning */
} ImportPlace;

/* import.c */

/* The caller owns the result. */
Import *import_new(void);
void import_free(Import *import);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Import, import_free)

void import_report(const ImportPlace *place, bool is_error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#define import_warn(place, ...) import_report(place, false, __VA_ARGS__)
#define import_error(place, ...) import_report(place, true, __VA_ARGS__)
#define import_refuse(place, ...) (import_error(place, __VA_ARGS__), false)

/* True once for each pair of texts, so that a warning is not repeated for every job. */
bool import_is_first(const ImportPlace *place, const char *topic, const char *subject);

/* The one copy of a text, which lasts as long as the Import. NULL for NULL. */
const char *import_keep(const ImportPlace *place, const char *text);
const char *import_printf(const ImportPlace *place, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* `wanted`, or "wanted-2" if that is taken. */
const char *import_take_name(const ImportPlace *place, const char *wanted);

/* Adds a job under such a name, with the comments above it. It takes over the job's variables. */
void import_add_job(const ImportPlace *place, ImportJob *job, const char *wanted);

/* Adds an item to one of the job's lists. */
void import_append(const ImportPlace *place, ImportJob *job, ImportKey key, const char *item);

/* Disables a job that has been added. The reason goes into a comment above it. */
void import_disable(const ImportPlace *place, ImportJob *job, const char *reason);

/* NULL if the variable is not set. */
const char *import_variable(const GArray *variables, const char *name);

/* NULL for `value` removes the variable. */
void import_set_variable(const ImportPlace *place, GArray *variables, const char *name,
                         const char *value);

/* lines.c */

typedef struct {
    unsigned number;
    const char *text; /* without the blanks before it */
} ImportLine;

/* What a backslash at the end of a line does. */
typedef enum {
    JOIN_NEVER,
    JOIN_PLAIN, /* the next line takes its place */
    JOIN_UNIT,  /* a space and the next line do, but comments are left out first */
} LineJoining;

/* Reads at most one byte past the limit, so that an endless input ends too. The caller owns the
 * result. */
GBytes *import_read_bytes(const char *path, GError **error);

/* The lines of a file, which may be any bytes. Only a comment may be other than UTF-8. The caller
 * frees the array of ImportLine. */
GArray *import_split_lines(ImportPlace place, GBytes *bytes, LineJoining joining);

/* Takes the word at the cursor, with the blanks after it. It is empty at the end of the line. */
const char *import_take_word(const ImportPlace *place, const char **at);

/* formats.c */

/* For the value of --from. */
bool import_format_parse(const char *name, ImportFormat *format, GError **error);

/* Adds the jobs of one file. It also reads the files that go with it, such as a timer's service. */
void import_read(Import *import, const ImportOrigin *origin, GBytes *bytes);

/* fields.c */

/* The values that a field of a cron expression matches. A year is the widest. */
typedef struct {
    int first, last;
    bool has[256]; /* for each value, less `first` */
} FieldValues;

/* Adds every `step`th value from one to the other. */
void field_add(FieldValues *set, int from, int until, int step);

int field_count(const FieldValues *set);

/* The field as rota writes it; empty for no values. It may begin with a star only if `may_star`. */
const char *field_format(const ImportPlace *place, const FieldValues *set, bool may_star);

/* Whether rota takes a cron expression. */
bool import_is_schedule(const char *expression, GError **error);

/* Decimal digits alone; otherwise -1. */
int import_read_number(const char *text);

/* names.c. The caller frees the results. */

/* A short name for what a command does, such as "certbot-renew". */
char *import_name_for(const char *command);

/* A name that the other scheduler had for a job, made fit for rota. */
char *import_name_like(const char *name);

/* yaml.c */

/* The jobs as a YAML file, which the caller frees. NULL if it would be too large to load. */
char *import_to_yaml(const Import *import, GError **error);
