/* Replaces secrets with "***" in what a run reports. */

#pragma once

#include "config/config.h"

/* A set of secrets, each in every form in which a job is likely to print it. */
typedef struct Secrets Secrets;

/* The caller owns it. */
Secrets *secrets_new(void);
void secrets_free(Secrets *secrets);

/* `values` are strings. */
void secrets_add(Secrets *secrets, const GPtrArray *values);

/* Those that any job may come upon: every {env:} value, and the database's password. Any thread may
 * call it, and the caller owns the result. */
GPtrArray *secrets_list_shared(const Config *config);

/* Adds `values`, which are strings, to a set that forgets those added longest ago once it has some
 * megabytes. The set may start as NULL, and may be replaced. */
void secrets_add_recent(Secrets **recent, const GPtrArray *values);

/* What has to be masked of a variable from an `env-file`, where settings such as DEBUG=1 stand
 * among the secrets. The caller owns the array and its strings. Any thread may call it. */
GPtrArray *secrets_in_variable(const char *name, const char *value);

/* Whether such a value is masked only for its length. */
bool secret_is_guessed(const char *name, const char *value);

/* It may start as zeros. */
typedef struct {
    const Secrets *shared; /* those of every job; it must outlast the mask */
    const Secrets *others; /* set only while it gets output that may be another run's */
    Secrets *own;
    GString *held[2]; /* by stream: output that may be the beginning of a secret */
} Mask;

/* `values` holds strings, or is NULL. */
void mask_set_own(Mask *mask, const GPtrArray *values);
void mask_clear(Mask *mask);

typedef void (*OutputFunc)(gpointer data, int stream, const char *bytes, size_t size);

/* Passes on as much of STDOUT_FILENO or STDERR_FILENO as is settled, and holds back the rest. */
void mask_output(Mask *mask, int stream, const char *bytes, size_t size, OutputFunc func,
                 gpointer data);

/* The output has ended: passes on what was held back. */
void mask_end_output(Mask *mask, OutputFunc func, gpointer data);

/* A message, which may be NULL. The caller frees the result. */
char *mask_message(const Mask *mask, const char *text);

/* The same for a text that cannot have been cut off, however long it is. */
char *mask_whole(const Mask *mask, const char *text);

/* The same outside a run. `secrets` holds strings, or is NULL. */
char *mask_text(const GPtrArray *secrets, const char *text);

/* Overwrites each byte of a secret with "*". It allocates nothing, so a signal handler may call it.
 */
void mask_in_place(const Mask *mask, char *bytes, size_t size);
