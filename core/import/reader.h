/* What the parts of the crontab reader share. */

#pragma once

#include "import/crontab.h"

#define BLANKS " \t"

typedef struct {
    Crontabs *crontabs;
    const CrontabOrigin *origin;
    unsigned line; /* from 1 */

    /* What the lines so far have set. */
    GArray *variables;
    RotaDuration random_delay;
    unsigned mailto_line;
    bool warned_of_mail; /* since MAILTO was last set */
} CrontabReader;

/* reader.c */

/* It speaks of the current line. */
void crontab_report(const CrontabReader *reader, bool is_error, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

#define crontab_warn(reader, ...) crontab_report(reader, false, __VA_ARGS__)
#define crontab_error(reader, ...) crontab_report(reader, true, __VA_ARGS__)
#define crontab_refuse(reader, ...) (crontab_error(reader, __VA_ARGS__), false)

/* The one copy of that text, which lasts as long as the Crontabs. NULL for NULL. */
const char *crontab_keep(const CrontabReader *reader, const char *text);

/* Takes the word at the cursor, with the blanks after it. It is empty at the end of the line. */
const char *crontab_take_word(const CrontabReader *reader, const char **at);

/* Makes the reader's array of variables, with those that cron sets by itself. */
void crontab_start_variables(CrontabReader *reader);

/* If the line sets a variable, or tries to, deals with it and is true. */
bool crontab_read_variable(CrontabReader *reader, const char *line);

/* NULL if the variable is not set, or is empty. */
const char *crontab_variable(const CrontabReader *reader, const char *name);

/* times.c */

/* Takes the five fields or the @ name at the cursor, and sets when the job runs. */
bool crontab_read_times(CrontabReader *reader, const char **at, CrontabJob *job);

/* names.c */

/* A short name for what a command does, such as "certbot-renew". The caller frees it. */
char *crontab_name_for(const char *command);
