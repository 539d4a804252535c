/* Talks to PostgreSQL through libpq, and never waits without end. */

#include "cluster/postgres/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>

#include "cluster/postgres/url.h"
#include "lib/base/quantity.h"
#include "lib/base/time.h"
#include "model/fields.h"

/* Whatever the role's own are. A commit that is not on disk could lose a claim. */
#define SETTINGS                                                                                   \
    "SET jit = off; SET lock_timeout = 0; SET default_transaction_isolation = 'read committed';"   \
    " SELECT set_config('synchronous_commit', 'on', false)"                                        \
    " WHERE current_setting('synchronous_commit') = 'off'"

#define LOCK_NOT_AVAILABLE "55P03"

void connection_close(DbConnection *db)
{
    g_clear_pointer(&db->pg, PQfinish);
    g_clear_pointer(&db->failure, g_free);
}

const char *db_failure(const DbConnection *db)
{
    return db->failure;
}

void db_fail(DbConnection *db, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!db->failure)
        db->failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_clear_pointer(&db->pg, PQfinish);
}

/* libpq gives a line for each host that it has tried. Its indented lines are advice. */
static void fail_as_libpq_says(DbConnection *db)
{
    g_autofree char *masked = url_mask(db->url, PQerrorMessage(db->pg));
    g_auto(GStrv) lines = g_strsplit(masked, "\n", 0);
    g_autoptr(GString) causes = g_string_new(NULL);

    for (char **line = lines; *line; line++) {
        if (**line && !g_ascii_isspace(**line))
            g_string_append_printf(causes, "%s%s", causes->len ? "; " : "", *line);
    }
    db_fail(db, "%s", causes->str);
}

/* The further lines quote the statement. */
static void fail_as_server_says(DbConnection *db, const PGresult *result)
{
    g_autofree char *masked = url_mask(db->url, PQresultErrorMessage(result));

    masked[strcspn(masked, "\n")] = '\0';
    if (g_strcmp0(PQresultErrorField(result, PG_DIAG_SQLSTATE), LOCK_NOT_AVAILABLE) == 0)
        db->failure = g_steal_pointer(&masked);
    else
        db_fail(db, "%s", masked);
}

bool db_recover(DbConnection *db)
{
    if (!db->failure || !db->pg)
        return false;
    g_clear_pointer(&db->failure, g_free);
    connection_run(db, "ROLLBACK; RESET enable_sort");
    return true;
}

static void ignore_notice(void *unused G_GNUC_UNUSED, const char *message G_GNUC_UNUSED)
{
}

/* The server gives up a moment later, or each new try would leave it one more waiting process. */
static void set_server_timeout(DbConnection *db)
{
    TELL(db, "SELECT set_config('statement_timeout', $1, false)",
         NUMBER((db->timeout + ROTA_SECOND) / ROTA_MILLISECOND));
}

bool db_open(DbConnection *db)
{
    /* The URL overrides what stands before it. */
    const char *const keys[] = {
        "connect_timeout", "fallback_application_name", "target_session_attrs",
        "dbname",          "client_encoding",           NULL,
    };
    const char *const values[] = { "5", "rota", "read-write", db->url, "UTF8", NULL };

    g_clear_pointer(&db->failure, g_free);
    if (db->pg)
        return false;

    db->pg = PQconnectdbParams(keys, values, TRUE);
    if (PQstatus(db->pg) != CONNECTION_OK || PQsetnonblocking(db->pg, TRUE) != 0) {
        fail_as_libpq_says(db);
        return false;
    }
    PQsetNoticeProcessor(db->pg, ignore_notice, NULL);
    connection_run(db, SETTINGS);
    set_server_timeout(db);
    return db->pg != NULL;
}

void db_set_timeouts(DbConnection *db, RotaDuration statement, RotaDuration idle)
{
    db->timeout = statement;
    set_server_timeout(db);
    TELL(db, "SELECT set_config('idle_in_transaction_session_timeout', $1, false)",
         NUMBER(idle / ROTA_MILLISECOND));
}

bool connection_take_notices(DbConnection *db)
{
    bool is_notified = false;

    if (db->pg && !PQconsumeInput(db->pg))
        fail_as_libpq_says(db);
    for (PGnotify *notice; db->pg && (notice = PQnotifies(db->pg));) {
        is_notified = is_notified || notice->be_pid != PQbackendPID(db->pg);
        PQfreemem(notice);
    }
    return is_notified;
}

static void wait_for_server(DbConnection *db, short events, RotaUptime deadline)
{
    struct pollfd fds[] = {
        { PQsocket(db->pg), events, 0 },
        { db->cancel_fd, POLLIN, 0 },
    };
    RotaDuration left = deadline - rota_clock_uptime();
    int ready = poll(fds, G_N_ELEMENTS(fds), (int)(MAX(left, 0) / ROTA_MILLISECOND));

    if (ready < 0 && errno != EINTR)
        db_fail(db, "cannot wait for the database: %s", g_strerror(errno));
    else if (ready == 0)
        db_fail(db, "it has not answered for %s", rota_duration_format_rough(db->timeout).text);
    else if (fds[1].revents)
        db_fail(db, "the daemon is stopping");
    else if (!PQconsumeInput(db->pg))
        fail_as_libpq_says(db);
}

static PGresult *next_result(DbConnection *db, RotaUptime deadline)
{
    while (db->pg) {
        int unsent = PQflush(db->pg);

        if (unsent < 0)
            fail_as_libpq_says(db);
        else if (unsent || PQisBusy(db->pg))
            wait_for_server(db, unsent ? POLLIN | POLLOUT : POLLIN, deadline);
        else
            return PQgetResult(db->pg);
    }
    return NULL;
}

/* The result of the last statement that was sent, or NULL after a failure. */
static PGresult *collect(DbConnection *db, bool is_sent)
{
    RotaUptime deadline = rota_clock_uptime() + db->timeout;
    PGresult *last = NULL;

    if (!is_sent)
        fail_as_libpq_says(db);
    for (PGresult *result; (result = next_result(db, deadline));) {
        PQclear(last);
        last = result;
        if (PQresultStatus(result) == PGRES_FATAL_ERROR)
            fail_as_server_says(db, result);
    }
    if (db->failure)
        g_clear_pointer(&last, PQclear);
    return last;
}

Answer connection_ask(DbConnection *db, const char *sql, const char *const *parameters,
                      size_t count)
{
    g_autofree char *expanded = fields_expand(sql);
    Answer answer = { db, .row = -1 };

    if (db->pg && !db->failure)
        answer.result = collect(
            db, PQsendQueryParams(db->pg, expanded, (int)count, NULL, parameters, NULL, NULL, 0));
    return answer;
}

int64_t connection_ask_number(DbConnection *db, const char *sql)
{
    g_auto(Answer) answer = connection_ask(db, sql, NULL, 0);

    return answer_next(&answer) ? answer_number(&answer) : 0;
}

void connection_run(DbConnection *db, const char *sql)
{
    if (db->pg && !db->failure)
        PQclear(collect(db, PQsendQuery(db->pg, sql)));
}

void connection_write(DbConnection *db, const char *sql, Json *rows)
{
    bool is_empty = json_is_empty(rows);
    g_autofree char *text = json_finish(rows);

    if (!is_empty)
        TELL(db, sql, text);
}

NumberText number_text(int64_t number)
{
    NumberText result;

    g_snprintf(result.text, sizeof result.text, "%" PRId64, number);
    return result;
}

bool answer_next(Answer *answer)
{
    answer->column = 0;
    return answer->result && ++answer->row < PQntuples(answer->result);
}

const char *answer_text(Answer *answer)
{
    int column = answer->column++;

    return PQgetisnull(answer->result, answer->row, column)
               ? NULL
               : PQgetvalue(answer->result, answer->row, column);
}

int64_t answer_number(Answer *answer)
{
    const char *text = answer_text(answer);

    return text ? g_ascii_strtoll(text, NULL, 10) : 0;
}

RotaInstant answer_instant(Answer *answer)
{
    const char *text = answer_text(answer);

    return text ? g_ascii_strtoll(text, NULL, 10) : ROTA_NEVER;
}

bool answer_truth(Answer *answer)
{
    return g_strcmp0(answer_text(answer), "t") == 0;
}

GBytes *answer_bytes(Answer *answer)
{
    const char *text = answer_text(answer);
    size_t size = 0;
    unsigned char *bytes = text ? PQunescapeBytea((const unsigned char *)text, &size) : NULL;

    return bytes ? g_bytes_new_with_free_func(bytes, size, PQfreemem, bytes) : NULL;
}

void answer_clear(Answer *answer)
{
    g_clear_pointer(&answer->result, PQclear);
}
