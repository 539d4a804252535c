/* The named texts that a run is given or sets: params, results, what a handler is told of a
 * failure.
 *
 * They are immutable and counted, so any thread may use them. NULL stands for none. */

#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Values Values;

/* How the names of the values that a run is given begin. They are stored. */
#define VALUE_PARAM "param."       /* NAME */
#define VALUE_RESULT "result."     /* JOB.NAME: of a run above it */
#define VALUE_CONFLICT "conflict." /* NAME: how the runs above it disagree on that param */
#define VALUE_ABOVE "above."       /* one of those three, which it only passes on */
#define VALUE_ORIGIN "origin."     /* JOB: "ID DUE" of a run above it that followed no other */

/* Two params by which an event says that it is for a file, as that was then. */
#define VALUE_FILE_PATH VALUE_PARAM "path"
#define VALUE_FILE_VERSION VALUE_PARAM "file_version"

/* Whole names. */
#define VALUE_LEADERS "leaders" /* the ids of the runs that it follows, with spaces between */
#define VALUE_FOLLOWS "follows" /* present if those set it off, and nobody asked for it */
#define VALUE_DATE "date"       /* of its slot, if that is in another job's zone */
#define VALUE_ASKED "asked"     /* when its first attempt was asked for, if that is not `due` */
#define VALUE_BEGAN "began"   /* from when its timeout counts, if an earlier attempt was deferred */
#define VALUE_BY "by"         /* who asked */
#define VALUE_REASON "reason" /* for a pause */
#define VALUE_EVENT "event"   /* present if an event set it off, or set off the run above it */

/* Copies name, text, name, text and so on, up to a NULL. The caller owns a reference. */
Values *values_new(const char *const *pairs);
Values *values_ref(Values *values);
void values_unref(Values *values);

/* As values_new() took them. They last as long as the values do. */
const char *const *values_pairs(const Values *values);

/* As a JSON object, which lasts likewise; NULL for none. values_from_json() gives back any bytes.
 */
const char *values_json(const Values *values);

/* The caller owns a reference. NULL for NULL, and unless `json` is an object whose members are all
 * strings. */
Values *values_from_json(const char *json);

/* NULL if there is no such name. */
const char *values_get(const Values *values, const char *name);

/* The same for the name that is `prefix` and then `name`. */
const char *values_get_in(const Values *values, const char *prefix, const char *name);

/* What follows `prefix` in `name`; NULL if it does not begin so. */
const char *value_name_after(const char *name, const char *prefix);

/* The bytes of the values whose names begin so, with the rest of their names. */
size_t values_size(const Values *values, const char *prefix);

/* Of the values whose names begin so, in any order; 0 for none. It is stored. */
guint64 values_digest(const Values *values, const char *prefix);

/* Values in the making, in the order of their names. The last text that is set for a name stays. */
typedef GTree ValuesBuilder;

ValuesBuilder *values_builder_new(void);
void values_builder_set(ValuesBuilder *builder, const char *prefix, const char *name,
                        const char *text);
void values_builder_set_number(ValuesBuilder *builder, const char *name, gint64 number);
void values_builder_add(ValuesBuilder *builder, const Values *values);

/* Frees the builder. The caller owns a reference to the result, which is NULL for none. */
Values *values_builder_end(ValuesBuilder *builder);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Values, values_unref)
