/* The groups of columns that several statements share, each with the way to read it.
 *
 * Rows are written as JSON objects whose members are named after the columns, so that a statement
 * writes any number of rows from one parameter. */

#pragma once

#include "cluster/postgres/connection.h"
#include "model/fields.h"

/* The items of a parameter that is a JSON array, and of the first. */
#define TEXTS_OF(parameter) "ARRAY(SELECT json_array_elements_text(" parameter "))"
#define GIVEN_TEXTS TEXTS_OF("$1")
#define GIVEN_NUMBERS GIVEN_TEXTS "::bigint[]"

/* Deletes the runs whose ids a query gives, but for those that another transaction has locked. */
#define DELETE_RUNS(query)                                                                         \
    "DELETE FROM rota_runs WHERE id = ANY(ARRAY(SELECT id FROM rota_runs"                          \
    " WHERE id = ANY(ARRAY(" query ")) FOR UPDATE SKIP LOCKED))"

/* rota_status_is_failure() of a row of rota_runs. An index has this very text. */
#define IS_FAILURE "(status IN (2, 3, 5, 7))"

/* Whether such a row is a success for a slot. Format 1 does not say which runs have one. */
#define IS_SLOT_SUCCESS "(status = 1 AND slot_kind IS DISTINCT FROM 0)"

/* Ends a statement that begins "WITH gone AS (" and DELETE_RUNS. */
#define COUNT_OFF_GONE                                                                             \
    " RETURNING job, scope, due, " IS_FAILURE " AS is_failure, " IS_SLOT_SUCCESS " AS is_done)"    \
    " UPDATE rota_jobs j SET kept = kept - g.others, kept_failures = kept_failures - g.failures,"  \
    "  pruned_to = greatest(pruned_to, g.latest)"                                                  \
    " FROM (SELECT job, scope, count(*) FILTER (WHERE is_failure) AS failures,"                    \
    "  max(due) FILTER (WHERE is_done) AS latest,"                                                 \
    "  count(*) FILTER (WHERE NOT is_failure) AS others FROM gone GROUP BY job, scope) g"          \
    " WHERE (j.name, j.scope) = (g.job, g.scope)"

#define STATE_COLUMNS "{shared_state:%}"

/* Of rota_runs, as `r`. The last three are a run's status, start and node as they are now. */
#define RECORD_COLUMNS "{run:r.%}, r.status, r.started, r.node"

/* The same for a run that has not ended, which also has a row of rota_queue, as `q`. */
#define OPEN_RECORD_COLUMNS "{run:r.%}, r.status, q.started, q.node"

/* A column that its field cannot hold, such as an unknown status, fails the connection. The caller
 * owns a record, and a reference to values. */
JobState read_state(Answer *answer);
RotaRecord *read_record(Answer *answer);
RotaStatus read_status(Answer *answer);
Values *read_values(Answer *answer);

/* A list that ends with NULL, or is NULL, as a parameter for TEXTS_OF(). The caller frees it. */
char *names_to_json(const char *const *names);

/* The first column of each row. It takes the answer, and the caller owns the result. */
GStrv read_names(Answer answer);

/* These leave a column NULL for ROTA_NEVER, and for NULL. */
void put_instant(Json *row, const char *column, RotaInstant instant);
void put_bytes(Json *row, const char *column, GBytes *bytes);
