/* Takes out of an answer what it tells of the jobs that a token may not see. */

#pragma once

#include "control/rights.h"

typedef struct Redactor Redactor;

/* For one answer, under rights that are limited to some jobs. The caller owns it. */
Redactor *redactor_new(Rights *rights, Config *config);
void redactor_free(Redactor *self);

/* What is left of one object of an answer; NULL if it is about a hidden job. The caller frees it.
 */
char *redact_object(Redactor *self, const char *json);

/* A text that rota has written about `job`, or a stand-in if it names a hidden one. The caller's
 * own words must not be in it, or they could be used to guess at names. */
const char *redact_text(Redactor *self, const char *job, const char *text);
