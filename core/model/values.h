/* The named texts that a run is given, such as what a handler is told of a failure.
 *
 * They are immutable and counted, so any thread may use them. NULL stands for none. */

#pragma once

#include <glib.h>

typedef struct Values Values;

/* Copies name, text, name, text and so on, up to a NULL. The caller owns a reference. */
Values *values_new(const char *const *pairs);
Values *values_ref(Values *values);
void values_unref(Values *values);

/* As values_new() took them. They last as long as the values do. */
const char *const *values_pairs(const Values *values);

/* As a JSON object, which lasts likewise; NULL for none. */
const char *values_json(const Values *values);

/* The caller owns a reference. NULL unless `json` is an object whose members are all strings. */
Values *values_from_json(const char *json);

/* NULL if there is no such name. */
const char *values_get(const Values *values, const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Values, values_unref)
