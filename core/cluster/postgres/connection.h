/* One connection to PostgreSQL, for one thread at a time. Its functions block.
 *
 * The first failure is kept, and every later statement does nothing and has no rows. So a series of
 * statements needs one check, at its end. Any failure but a lock's timeout closes it. */

#pragma once

#include <libpq-fe.h>

#include "cluster/db.h"
#include "lib/base/json.h"

struct DbConnection {
    const char *url;
    RotaDuration timeout; /* for each statement */
    int cancel_fd;        /* when it is readable, a statement fails at once; -1 for none */
    PGconn *pg;           /* NULL while it is closed */
    char *failure;        /* NULL for none */
};

void connection_close(DbConnection *db);

/* Reads what the server has sent unasked. True if another connection has notified this one. */
bool connection_take_notices(DbConnection *db);

/* Fails the connection if the tables are in a format that this rota does not know. Each transaction
 * reads the version, so a migration that locks rota_cluster has no older writer beside it. */
bool schema_refuse_newer(DbConnection *db, int64_t version);

/* The rows of a statement, read from left to right. */
typedef struct {
    DbConnection *db;
    PGresult *result;
    int row, column;
} Answer;

/* Sends one statement, through fields_expand(). Each parameter is text, or NULL for SQL's. */
Answer connection_ask(DbConnection *db, const char *sql, const char *const *parameters,
                      size_t count);

#define ASK(db, sql, ...)                                                                          \
    connection_ask(db, sql, (const char *const[]){ __VA_ARGS__ },                                  \
                   sizeof((const char *const[]){ __VA_ARGS__ }) / sizeof(char *))

/* The same, where the rows do not matter. */
#define TELL(db, sql, ...) PQclear(ASK(db, sql, __VA_ARGS__).result)

/* The first column of the first row of a statement without parameters; 0 if there is none. */
int64_t connection_ask_number(DbConnection *db, const char *sql);

/* Sends statements that have no parameters. */
void connection_run(DbConnection *db, const char *sql);

/* Sends a statement whose one parameter is `rows`, unless there are none. Takes them. */
void connection_write(DbConnection *db, const char *sql, Json *rows);

/* Returned by value, so that a call can stand among the parameters. */
typedef struct {
    char text[24];
} NumberText;

NumberText number_text(int64_t number);

#define NUMBER(number) number_text((int64_t)(number)).text
#define TRUTH(truth) ((truth) ? "true" : "false")

/* Moves to the next row; false if there is none. */
bool answer_next(Answer *answer);

/* SQL's NULL reads as 0, ROTA_NEVER, false or NULL. Text lasts as long as the answer, and the
 * caller owns bytes. */
int64_t answer_number(Answer *answer);
RotaInstant answer_instant(Answer *answer);
bool answer_truth(Answer *answer);
const char *answer_text(Answer *answer);
GBytes *answer_bytes(Answer *answer);

void answer_clear(Answer *answer);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)
