/* Sends answers: those that are at hand, and those that the main loop makes bit by bit. */

#include "web/request.h"

#include <glib-unix.h>
#include <poll.h>

#include "lib/base/json.h"
#include "lib/sched/host.h"

/* A main loop that gives a reply no turn for this long is stuck. */
#define FIRST_TURN_TIMEOUT (3 * ROTA_SECOND)

/* Well below the time after which proxies close a silent connection: a minute, in nginx. */
#define HEARTBEAT_PERIOD (10 * ROTA_SECOND)

static const struct {
    const char *name, *value;
} usual_headers[] = {
    { "Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'" },
    { "Cache-Control", "no-store" },
    { "Cross-Origin-Resource-Policy", "same-origin" },
    { "Referrer-Policy", "same-origin" },
    { "X-Content-Type-Options", "nosniff" },
};

static void suspend(WebRequest *request)
{
    request->is_suspended = true;
    MHD_suspend_connection(request->connection);
}

/* With no thread of its own, libmicrohttpd does not wake up for this by itself. */
static void resume(WebRequest *request)
{
    if (!request->is_suspended)
        return;
    request->is_suspended = false;
    MHD_resume_connection(request->connection);
    rota_timer_start(request->driver, 0, 0);
}

void http_break_off(WebRequest *request)
{
    request->is_broken = true;
    resume(request);
}

static gboolean on_hang_up(int fd G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                           gpointer request)
{
    http_break_off(request);
    return G_SOURCE_REMOVE;
}

/* libmicrohttpd does not look at a suspended connection, and a quiet job can be followed for days.
 */
static void watch_for_hang_up(WebRequest *request)
{
    request->hang_up = g_unix_fd_source_new(request->client->fd, (GIOCondition)POLLRDHUP);
    g_source_set_callback(request->hang_up, G_SOURCE_FUNC(on_hang_up), request, NULL);
    g_source_attach(request->hang_up, rota_scheduler_context(request->site->scheduler));
}

static void on_first_turn_timeout(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    WebRequest *request = data;

    if (!reply_withdraw(request->reply)) {
        watch_for_hang_up(request);
        return;
    }
    request->reply = NULL;
    resume(request);
}

static void on_heartbeat(RotaTimer *timer G_GNUC_UNUSED, gpointer data)
{
    WebRequest *request = data;

    request->is_heartbeat_due = true;
    resume(request);
}

WebRequest *http_new(const Site *site, RotaTimer *driver, struct MHD_Connection *connection,
                     const char *method, const char *path)
{
    WebRequest *request = g_new(WebRequest, 1);

    *request = (WebRequest){ site, connection, driver, .method = method, .path = path };
    request->client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    request->body = g_string_new(NULL);
    rota_timer_init(&request->first_turn_timeout, site->scheduler, on_first_turn_timeout, request);
    rota_timer_init(&request->heartbeat, site->scheduler, on_heartbeat, request);
    return request;
}

void http_free(WebRequest *request)
{
    client_end(request->client);
    rota_timer_stop(&request->first_turn_timeout);
    rota_timer_stop(&request->heartbeat);
    if (request->hang_up)
        g_source_destroy(request->hang_up);
    g_clear_pointer(&request->hang_up, g_source_unref);
    g_clear_pointer(&request->reply, reply_drop);
    g_clear_pointer(&request->rights, rights_unref);
    g_string_free(request->body, TRUE);
    g_free(request);
}

void http_add_body(WebRequest *request, const char *bytes, size_t size)
{
    size_t room = http_most_body_bytes(request) + 1 - request->body->len;

    g_string_append_len(request->body, bytes, (gssize)MIN(size, room));
}

const char *http_header(const WebRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

static struct MHD_Response *typed(struct MHD_Response *response, const char *content_type)
{
    MHD_add_response_header(response, "Content-Type", content_type);
    return response;
}

struct MHD_Response *response_new(const char *content_type, const char *text)
{
    return typed(MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY),
                 content_type);
}

struct MHD_Response *response_new_error(const char *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    Json *json = json_begin();
    json_put_text(json, "error", error);
    json_put_text(json, "message", message);

    g_autofree char *text = json_finish(json);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    return response_new(JSON_TYPE, line);
}

void http_answer(WebRequest *request, unsigned status, struct MHD_Response *response)
{
    for (size_t i = 0; i < G_N_ELEMENTS(usual_headers); i++) {
        if (!MHD_get_response_header(response, usual_headers[i].name))
            MHD_add_response_header(response, usual_headers[i].name, usual_headers[i].value);
    }
    if (MHD_queue_response(request->connection, status, response) != MHD_YES)
        request->is_broken = true;
    MHD_destroy_response(response);
}

static void on_progress(RotaScheduler *scheduler G_GNUC_UNUSED, gpointer request)
{
    resume(request);
}

void http_defer(WebRequest *request, const ReplyKind *kind, gpointer state)
{
    request->kind = kind;
    request->reply = reply_new(request->site->replies, kind, state, on_progress, request);
    rota_timer_start(&request->first_turn_timeout, FIRST_TURN_TIMEOUT, 0);
    if (request->kind->is_stream)
        rota_timer_start(&request->heartbeat, HEARTBEAT_PERIOD, HEARTBEAT_PERIOD);
    suspend(request);
}

/* A heartbeat is a space before the next object. An empty line would break a client that parses
 * each line as JSON. */
static ssize_t fill_silence(WebRequest *request, char *buffer)
{
    if (!request->is_heartbeat_due || request->is_mid_line) {
        suspend(request);
        return 0;
    }
    request->is_heartbeat_due = false;
    *buffer = ' ';
    return 1;
}

static ssize_t read_on(void *data, uint64_t position G_GNUC_UNUSED, char *buffer, size_t room)
{
    WebRequest *request = data;
    ReplyProgress progress = reply_progress(request->reply);
    size_t size = MIN(progress.size, room);

    if (request->is_broken || (progress.status != MHD_HTTP_OK && !request->kind->is_stream))
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (size == 0 && progress.is_over)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (size == 0)
        return fill_silence(request, buffer);
    reply_take(request->reply, buffer, size);
    request->is_mid_line = buffer[size - 1] != '\n';
    request->is_heartbeat_due = false;
    return (ssize_t)size;
}

static struct MHD_Response *take_whole(WebRequest *request, size_t size)
{
    g_autofree char *text = g_malloc0(size + 1);

    reply_take(request->reply, text, size);
    return response_new(request->kind->content_type, text);
}

static struct MHD_Response *take_in_parts(WebRequest *request)
{
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, TURN_SIZE, read_on, request, NULL);

    /* libmicrohttpd 0.9.75 ends even the answer to a HEAD with a last chunk, which the client would
     * take for the start of the next answer. This has it use no chunks, and close. */
    if (g_str_equal(request->method, "HEAD"))
        MHD_set_response_options(response, MHD_RF_HTTP_1_0_COMPATIBLE_STRICT, MHD_RO_END);

    /* Otherwise nginx holds the lines back until its buffer is full. */
    if (request->kind->is_stream)
        MHD_add_response_header(response, "X-Accel-Buffering", "no");
    return typed(response, request->kind->content_type);
}

void http_proceed(WebRequest *request)
{
    if (request->is_broken)
        return;
    if (!request->reply) {
        http_answer(request, MHD_HTTP_SERVICE_UNAVAILABLE,
                    response_new_error("unavailable", "the main loop is stuck"));
        return;
    }

    ReplyProgress progress = reply_progress(request->reply);
    if (progress.is_over)
        http_answer(request, progress.status, take_whole(request, progress.size));
    else if (progress.size > 0)
        http_answer(request, progress.status, take_in_parts(request));
    else if (request->is_heartbeat_due)
        http_answer(request, MHD_HTTP_OK, take_in_parts(request));
    else
        suspend(request);
}
