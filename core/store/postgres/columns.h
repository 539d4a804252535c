/* The groups of columns that several statements share, each with the way to read it.
 *
 * Rows are written as JSON objects whose members are named after the columns, so that a statement
 * writes any number of rows from one parameter. */

#pragma once

#include "store/cluster.h"
#include "store/postgres/connection.h"

/* The rows of a parameter, with the columns of a table. */
#define ROWS_OF(table) "json_populate_recordset(NULL::" table ", $1)"

/* The texts or numbers of a parameter that is a JSON array. */
#define TEXTS_OF(parameter) "ARRAY(SELECT json_array_elements_text(" parameter "))"
#define NUMBERS_OF(parameter) TEXTS_OF(parameter) "::bigint[]"

/* Sets these columns to their namesakes in `source`. */
#define SET_FROM(source, columns)                                                                  \
    "SET (" columns ") = (SELECT " columns " FROM (SELECT " source ".*) AS s)"

/* The boot is missing, for each node has its own. */
#define STATE_COLUMNS                                                                              \
    "schedule_digest, cursor, newest_slot, every, last_tick, started_stamp, succeeded_stamp, "     \
    "last_success, paused, disabled, failing, retired"

JobState read_state(Answer *answer);
void put_state(Json *row, const JobState *state);

/* Of rota_runs or rota_history, as `r`. */
#define RECORD_COLUMNS                                                                             \
    "r.id, r.job, r.status, r.cause, r.attempt, r.resumes, r.due, r.started, r.finished, "         \
    "r.count, r.message, r.node"

/* The same for a run that has not ended, which also has a row of rota_queue, as `q`. */
#define OPEN_RECORD_COLUMNS                                                                        \
    "r.id, r.job, r.status, r.cause, r.attempt, r.resumes, r.due, q.started, r.finished, "         \
    "r.count, r.message, q.node"

/* It lasts as long as the answer. */
RotaRecord read_record(Answer *answer);
void put_record(Json *row, const RotaRecord *record);

/* These leave a column NULL for ROTA_NEVER, and for NULL. */
void put_instant(Json *row, const char *column, RotaInstant instant);
void put_bytes(Json *row, const char *column, GBytes *bytes);
