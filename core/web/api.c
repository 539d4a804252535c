/* Turns a request into a call of an operation, and the call's objects into a body. */

#include "web/api.h"

#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/base/quantity.h"
#include "web/routes.h"

typedef enum { SHAPE_OBJECT, SHAPE_ARRAY, SHAPE_LINES } Shape;

typedef struct {
    const Daemon *daemon;
    const char *operation;
    json_t *arguments;
    Shape shape;
    Call *call;   /* NULL until the first turn */
    size_t count; /* of the objects that have gone into the body */
    char *object; /* one that has gone in only up to `copied`; NULL for none */
    size_t copied;
} Exchange;

/* On the main loop */

static void exchange_free(gpointer data)
{
    Exchange *exchange = data;

    g_clear_pointer(&exchange->call, call_free);
    json_decref(exchange->arguments);
    g_free(exchange->object);
    g_free(exchange);
}

static void on_news(Call *call G_GNUC_UNUSED, gpointer errand)
{
    errand_wake(errand);
}

/* False if the call has none just now. */
static bool begin_object(Exchange *exchange, GString *text)
{
    exchange->object = call_take(exchange->call);
    exchange->copied = 0;
    if (!exchange->object)
        return false;
    if (exchange->shape == SHAPE_ARRAY)
        g_string_append(text, exchange->count == 0 ? "[\n" : ",\n");
    exchange->count++;
    return true;
}

/* One object may hold megabytes of output, so it too goes in by turns. */
static void append_object(Exchange *exchange, GString *text)
{
    const char *rest = exchange->object + exchange->copied;
    size_t size = strnlen(rest, TURN_SIZE);

    g_string_append_len(text, rest, (gssize)size);
    exchange->copied += size;
    if (rest[size])
        return;
    g_clear_pointer(&exchange->object, g_free);
    if (exchange->shape != SHAPE_ARRAY)
        g_string_append_c(text, '\n');
}

static unsigned status_of(const GError *error)
{
    if (g_error_matches(error, ROTA_ERROR, ROTA_ERROR_INVALID))
        return MHD_HTTP_BAD_REQUEST;
    if (g_error_matches(error, ROTA_ERROR, ROTA_ERROR_NOT_FOUND))
        return MHD_HTTP_NOT_FOUND;
    return MHD_HTTP_SERVICE_UNAVAILABLE;
}

/* A stream that has begun has sent its status, so there an error is the last line. */
static void append_error(const Exchange *exchange, Part *part, const GError *error)
{
    g_autofree char *object = call_error_json(error);

    if (exchange->shape != SHAPE_LINES || exchange->count == 0) {
        part->status = status_of(error);
        g_string_truncate(part->text, 0);
    }
    g_string_append_printf(part->text, "%s\n", object);
}

static void append_end(const Exchange *exchange, Part *part)
{
    g_autoptr(GError) nothing =
        g_error_new_literal(ROTA_ERROR, ROTA_ERROR_NOT_FOUND, "there is no such run");

    if (call_error(exchange->call))
        append_error(exchange, part, call_error(exchange->call));
    else if (exchange->shape == SHAPE_ARRAY)
        g_string_append(part->text, exchange->count == 0 ? "[]\n" : "\n]\n");
    else if (exchange->shape == SHAPE_OBJECT && exchange->count == 0)
        append_error(exchange, part, nothing);
}

static NextTurn take_turn(Errand *errand, gpointer state, Part *part)
{
    Exchange *exchange = state;

    if (!exchange->call)
        exchange->call =
            call_new(exchange->daemon, exchange->operation, exchange->arguments, on_news, errand);
    while (exchange->object || begin_object(exchange, part->text)) {
        append_object(exchange, part->text);
        if (part->text->len >= TURN_SIZE)
            return TURN_AGAIN;
    }
    if (!call_is_over(exchange->call))
        return TURN_WHEN_WOKEN;
    append_end(exchange, part);
    return TURN_WAS_LAST;
}

/* The end of a run is what lets a draining daemon stop, so its last lines are still to be sent. */
static void finish_lines(gpointer state, Part *part)
{
    Exchange *exchange = state;
    g_autoptr(GError) stopped =
        g_error_new_literal(ROTA_ERROR, ROTA_ERROR_FAILED, "the daemon has stopped");

    call_hurry(exchange->call);
    while (exchange->object || begin_object(exchange, part->text)) {
        append_object(exchange, part->text);
        call_hurry(exchange->call);
    }
    if (call_is_over(exchange->call))
        append_end(exchange, part);
    else
        append_error(exchange, part, stopped);
}

static const ErrandKind as_json = { JSON_TYPE, take_turn, .free = exchange_free };
static const ErrandKind as_lines = { "application/x-ndjson", take_turn, exchange_free, finish_lines,
                                     .is_stream = true };

/* On the server's thread */

typedef struct {
    json_t *object;
    GError *error;
} Arguments;

/* NULL unless it decodes to UTF-8 with no NUL. The caller frees the result. */
static char *decode(const char *escaped)
{
    g_autofree char *text = g_uri_unescape_string(escaped, NULL);

    return text && g_utf8_validate(text, -1, NULL) ? g_steal_pointer(&text) : NULL;
}

static bool add_argument(Arguments *arguments, const char *escaped_name, const char *escaped_value)
{
    g_autofree char *name = decode(escaped_name);
    g_autofree char *value = decode(escaped_value);

    if (!name || !value)
        return rota_invalid(&arguments->error, "the URL is not UTF-8 in percent-encoding");
    if (json_object_get(arguments->object, name))
        return rota_invalid(&arguments->error, "\"%s\" is given twice", name);
    json_object_set_new(arguments->object, name, json_string(value));
    return true;
}

/* A name alone, as in ?wait, is true. */
static enum MHD_Result add_from_query(void *arguments, enum MHD_ValueKind kind G_GNUC_UNUSED,
                                      const char *name, const char *value)
{
    return !*name || add_argument(arguments, name, value ? value : "true") ? MHD_YES : MHD_NO;
}

/* No URL can have "." or ".." as a segment, so "-" stands for a name that is in the query. */
static void add_from_path(Arguments *arguments, const Request *request)
{
    g_auto(GStrv) names = g_strsplit(request->route->path, "/", 0);
    g_auto(GStrv) values = g_strsplit(request->path, "/", 0);

    for (size_t i = 0; names[i] && !arguments->error; i++) {
        if (*names[i] == ':' &&
            !(g_str_equal(values[i], "-") && json_object_get(arguments->object, names[i] + 1)))
            add_argument(arguments, names[i] + 1, values[i]);
    }
}

/* NULL if the body is no object. The caller owns a reference. */
static json_t *parse_body(const GString *body)
{
    if (body->len == 0)
        return json_object();
    return json_parse_object(body->str, NULL);
}

static json_t *gather_arguments(const Request *request, GError **error)
{
    g_autoptr(json_t) object = parse_body(request->body);
    Arguments arguments = { object, NULL };

    if (!object) {
        rota_error_set(error, ROTA_ERROR_INVALID, "a body must be a JSON object of arguments");
        return NULL;
    }
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, add_from_query,
                              &arguments);
    add_from_path(&arguments, request);
    if (!arguments.error)
        return g_steal_pointer(&object);
    g_propagate_error(error, arguments.error);
    return NULL;
}

static bool is_true(json_t *arguments, const char *name)
{
    const json_t *value = name ? json_object_get(arguments, name) : NULL;
    g_autofree char *text = json_scalar_text(value);
    bool truth = false;

    return text && rota_bool_parse(text, &truth, NULL) && truth;
}

static void call_operation(Request *request, Shape shape)
{
    g_autoptr(GError) error = NULL;
    json_t *arguments = gather_arguments(request, &error);

    if (!arguments) {
        request_answer(request, MHD_HTTP_BAD_REQUEST,
                       response_new_error("invalid", "%s", error->message));
        return;
    }

    bool streams = is_true(arguments, request->route->streams_with);
    Exchange *exchange = g_new(Exchange, 1);
    *exchange = (Exchange){ request->site->daemon, request->route->operation, arguments,
                            .shape = streams ? SHAPE_LINES : shape };
    request_defer(request, streams ? &as_lines : &as_json, exchange);
}

void serve_object(Request *request)
{
    call_operation(request, SHAPE_OBJECT);
}

void serve_array(Request *request)
{
    call_operation(request, SHAPE_ARRAY);
}
