/* What the readers of the kinds of crontab share. */

#pragma once

#include "import/import.h"

typedef struct {
    ImportPlace place;
    const ImportOrigin *origin;
    ImportFormat format; /* never FROM_UNNAMED */
    const char *path;    /* absolute, or empty for standard input */
    const char *owner;   /* of a file in a spool; otherwise NULL */
    const GArray *lines;

    /* What the lines so far have set. */
    GArray *variables;
    const char *zone;
    RotaDuration random_delay;

    const char *why_ignored; /* by cron, which then runs none of the file's jobs; or NULL */
    unsigned ignored_line;
    const char *why_disabled; /* the same, for the job of the current line */
} CrontabReader;

/* How one scheduler reads its crontab. */
typedef struct {
    /* These two may be NULL. */
    void (*start)(CrontabReader *reader);
    void (*read_variable)(CrontabReader *reader, const char *line);

    /* The job comes with its shell and variables. It may be given a name. False after an error. */
    bool (*read_job)(CrontabReader *reader, const char *line, ImportJob *job);
} Dialect;

extern const Dialect dialect_vixie, dialect_busybox, dialect_supercronic, dialect_anacron;

/* crontab.c */

void crontab_read(const ImportPlace *place, const ImportOrigin *origin, const GArray *lines,
                  const char *why_ignored);

/* Takes a name such as @daily at the cursor, and sets when the job runs. */
bool crontab_read_name(CrontabReader *reader, const char **at, ImportJob *job);

/* Says that those times never come. */
void crontab_leave_unscheduled(CrontabReader *reader, const char *times);

bool crontab_set_command(CrontabReader *reader, ImportJob *job, const char *command);

/* Sets the job's folder. A job that has no user yet gets whoever is importing it. */
void crontab_set_user(CrontabReader *reader, ImportJob *job);

/* variables.c */

/* The = of a line that sets a variable, or tries to; NULL for any other line. */
const char *crontab_find_equals(const char *line);

/* NULL if the variable is not set, or is empty. */
const char *crontab_variable(const CrontabReader *reader, const char *name);

/* The name before the =, or NULL after an error. */
const char *crontab_variable_name(CrontabReader *reader, const char *line);

/* Takes off the blanks around the text, and then a pair of quotes. NULL if a quote is unpaired. */
const char *crontab_unquote(const CrontabReader *reader, const char *text);

/* Sets a variable, and acts on CRON_TZ and RANDOM_DELAY. */
void crontab_set_variable(CrontabReader *reader, const char *name, const char *value);

/* Whether the line may use something that cronie has and Debian's cron lacks. If not, that is an
 * error. */
bool crontab_allow_cronie(CrontabReader *reader, const char *feature);

void vixie_read_variable(CrontabReader *reader, const char *line);

/* times.c */

/* Takes the five fields or the @ name at the cursor, and sets when the job runs. */
bool vixie_read_times(CrontabReader *reader, const char **at, ImportJob *job);

/* mail.c */

/* Has the job's output sent to MAILTO, or else to its user. */
void mail_set(CrontabReader *reader, ImportJob *job, bool only_failures);

/* installed.c */

/* The user that a file in a spool is named after, which is part of the absolute `path`; or NULL. */
const char *crontab_owner(const char *path);

/* Why cron would not read a file that is in one of its folders; otherwise NULL. */
const char *crontab_why_ignored(const ImportPlace *place, const ImportOrigin *origin,
                                GBytes *bytes);

/* Debian's cron ignores the whole of such a file for one line that it cannot read, like this one.
 */
void crontab_note_rejected(CrontabReader *reader, const char *why);

/* machine.c */

/* Whether this machine runs that distribution, or one that is derived from it. */
bool machine_is_like(const char *distribution);

/* The format that was named, or else that of this machine's cron. */
ImportFormat crontab_format(const ImportOrigin *origin);

/* Gives a job what cron gets from PAM for its user, and warns of the rest. */
void machine_apply_login(CrontabReader *reader, ImportJob *job);
