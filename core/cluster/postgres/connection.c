/* Talks to PostgreSQL through libpq, and never waits without end. */

#include "cluster/postgres/connection.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cluster/postgres/url.h"
#include "lib/base/error.h"
#include "lib/base/quantity.h"
#include "lib/base/thread.h"
#include "lib/base/time.h"

/* Whatever the role's own are. A commit that is not on disk could lose a claim. */
#define SETTINGS                                                                                   \
    "SET jit = off; SET lock_timeout = 0; SET default_transaction_isolation = 'read committed';"   \
    " SELECT set_config('synchronous_commit', 'on', false)"                                        \
    " WHERE current_setting('synchronous_commit') = 'off'"

#define LOCK_NOT_AVAILABLE "55P03"

void connection_close(Connection *connection)
{
    g_clear_pointer(&connection->pg, PQfinish);
    g_clear_pointer(&connection->failure, g_free);
}

void connection_fail(Connection *connection, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!connection->failure)
        connection->failure = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_clear_pointer(&connection->pg, PQfinish);
}

/* libpq gives a line for each host that it has tried. Its indented lines are advice. */
static void fail_as_libpq_says(Connection *connection)
{
    g_autofree char *masked = url_mask(connection->url, PQerrorMessage(connection->pg));
    g_auto(GStrv) lines = g_strsplit(masked, "\n", 0);
    g_autoptr(GString) causes = g_string_new(NULL);

    for (char **line = lines; *line; line++) {
        if (**line && !g_ascii_isspace(**line))
            g_string_append_printf(causes, "%s%s", causes->len ? "; " : "", *line);
    }
    connection_fail(connection, "%s", causes->str);
}

/* The further lines quote the statement. */
static void fail_as_server_says(Connection *connection, const PGresult *result)
{
    g_autofree char *masked = url_mask(connection->url, PQresultErrorMessage(result));

    masked[strcspn(masked, "\n")] = '\0';
    if (g_strcmp0(PQresultErrorField(result, PG_DIAG_SQLSTATE), LOCK_NOT_AVAILABLE) == 0)
        connection->failure = g_steal_pointer(&masked);
    else
        connection_fail(connection, "%s", masked);
}

bool connection_recover(Connection *connection)
{
    if (!connection->failure || !connection->pg)
        return false;
    g_clear_pointer(&connection->failure, g_free);
    connection_run(connection, "ROLLBACK");
    return true;
}

static void ignore_notice(void *unused G_GNUC_UNUSED, const char *message G_GNUC_UNUSED)
{
}

bool connection_open(Connection *connection)
{
    /* The URL overrides what stands before it. */
    const char *const keys[] = {
        "connect_timeout", "fallback_application_name", "target_session_attrs",
        "dbname",          "client_encoding",           NULL,
    };
    const char *const values[] = { "5", "rota", "read-write", connection->url, "UTF8", NULL };

    g_clear_pointer(&connection->failure, g_free);
    if (connection->pg)
        return false;

    connection->pg = PQconnectdbParams(keys, values, TRUE);
    if (PQstatus(connection->pg) != CONNECTION_OK || PQsetnonblocking(connection->pg, TRUE) != 0) {
        fail_as_libpq_says(connection);
        return false;
    }
    PQsetNoticeProcessor(connection->pg, ignore_notice, NULL);
    connection_run(connection, SETTINGS);
    connection_set_patience(connection, connection->patience);
    return connection->pg != NULL;
}

GThread *connection_start_thread(Connection *connection, GThreadFunc func, gpointer data,
                                 GError **error)
{
    connection->cancel_fd = eventfd(0, EFD_CLOEXEC);
    if (connection->cancel_fd >= 0)
        return rota_thread_start("rota-postgres", func, data, error);
    rota_error_set(error, ROTA_ERROR_FAILED, "cannot start a thread: %s", g_strerror(errno));
    return NULL;
}

void connection_stop_thread(Connection *connection, GThread *thread)
{
    if (thread) {
        eventfd_write(connection->cancel_fd, 1);
        g_thread_join(thread);
    }
    if (connection->cancel_fd >= 0)
        close(connection->cancel_fd);
    connection->cancel_fd = -1;
}

/* The server gives up a moment later, or each new try would leave it one more waiting process. */
void connection_set_patience(Connection *connection, RotaDuration patience)
{
    connection->patience = patience;
    TELL(connection, "SELECT set_config('statement_timeout', $1, false)",
         NUMBER((patience + ROTA_SECOND) / ROTA_MILLISECOND));
}

bool connection_take_notices(Connection *connection)
{
    bool is_notified = false;

    if (connection->pg && !PQconsumeInput(connection->pg))
        fail_as_libpq_says(connection);
    for (PGnotify *notice; connection->pg && (notice = PQnotifies(connection->pg));) {
        is_notified = is_notified || notice->be_pid != PQbackendPID(connection->pg);
        PQfreemem(notice);
    }
    return is_notified;
}

static void wait_for_server(Connection *connection, short events, RotaUptime deadline)
{
    struct pollfd fds[] = {
        { PQsocket(connection->pg), events, 0 },
        { connection->cancel_fd, POLLIN, 0 },
    };
    RotaDuration left = deadline - rota_clock_uptime();
    int ready = poll(fds, G_N_ELEMENTS(fds), (int)(MAX(left, 0) / ROTA_MILLISECOND));

    if (ready < 0 && errno != EINTR)
        connection_fail(connection, "cannot wait for the database: %s", g_strerror(errno));
    else if (ready == 0)
        connection_fail(connection, "it has not answered for %s",
                        rota_duration_format(connection->patience).text);
    else if (fds[1].revents)
        connection_fail(connection, "the daemon is stopping");
    else if (!PQconsumeInput(connection->pg))
        fail_as_libpq_says(connection);
}

static PGresult *next_result(Connection *connection, RotaUptime deadline)
{
    while (connection->pg) {
        int unsent = PQflush(connection->pg);

        if (unsent < 0)
            fail_as_libpq_says(connection);
        else if (unsent || PQisBusy(connection->pg))
            wait_for_server(connection, unsent ? POLLIN | POLLOUT : POLLIN, deadline);
        else
            return PQgetResult(connection->pg);
    }
    return NULL;
}

/* The result of the last statement that was sent, or NULL after a failure. */
static PGresult *collect(Connection *connection, bool is_sent)
{
    RotaUptime deadline = rota_clock_uptime() + connection->patience;
    PGresult *last = NULL;

    if (!is_sent)
        fail_as_libpq_says(connection);
    for (PGresult *result; (result = next_result(connection, deadline));) {
        PQclear(last);
        last = result;
        if (PQresultStatus(result) == PGRES_FATAL_ERROR)
            fail_as_server_says(connection, result);
    }
    if (connection->failure)
        g_clear_pointer(&last, PQclear);
    return last;
}

Answer connection_ask(Connection *connection, const char *sql, const char *const *parameters,
                      size_t count)
{
    Answer answer = { .row = -1 };

    if (connection->pg && !connection->failure)
        answer.result = collect(connection, PQsendQueryParams(connection->pg, sql, (int)count, NULL,
                                                              parameters, NULL, NULL, 0));
    return answer;
}

void connection_run(Connection *connection, const char *sql)
{
    if (connection->pg && !connection->failure)
        PQclear(collect(connection, PQsendQuery(connection->pg, sql)));
}

void connection_write(Connection *connection, const char *sql, Json *rows)
{
    bool is_empty = json_is_empty(rows);
    g_autofree char *text = json_finish(rows);

    if (!is_empty)
        TELL(connection, sql, text);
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
