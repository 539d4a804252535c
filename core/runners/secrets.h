/* A set of secrets, each in every form in which a job is likely to print it. */

#pragma once

#include "config/config.h"

typedef struct Secrets Secrets;

/* The caller owns it. */
Secrets *secrets_new(void);
void secrets_free(Secrets *secrets);

/* Adds each of `values`, which are strings, without the white space around it; and so each of its
 * lines, also as a shell prints that when it is not quoted. */
void secrets_add(Secrets *secrets, const GPtrArray *values);

/* Adds those that any job may come upon: every {env:} value, and the database's password. */
void secrets_add_shared(Secrets *secrets, const Config *config);

/* These two take NULL for an empty set. */
bool secrets_are_empty(const Secrets *secrets);

/* The length of the longest secret that stands at `bytes`, or 0. Unless `whole_only`, it is more
 * than `size` if the bytes end in what may be the beginning of one. */
size_t secrets_match(const Secrets *secrets, const char *bytes, size_t size, bool whole_only);
