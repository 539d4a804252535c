/* Turns a request into a call of an operation, and the call's objects into a body. */

#include "web/request.h"

#include "lib/base/error.h"
#include "lib/base/json.h"
#include "lib/base/quantity.h"

typedef enum { BODY_OBJECT, BODY_ARRAY, BODY_LINES } BodyFormat;

typedef struct {
    const Daemon *daemon;
    const char *operation;
    json_t *arguments;
    Rights *rights;
    BodyFormat format;
    Call *call;   /* NULL until the first turn */
    size_t count; /* of the objects that have gone into the body */
    char *object; /* one that has gone in only up to `copied`; NULL for none */
    size_t copied;
} ApiCall;

/* On the main loop */

static void api_call_free(gpointer data)
{
    ApiCall *api = data;

    g_clear_pointer(&api->call, call_free);
    json_decref(api->arguments);
    rights_unref(api->rights);
    g_free(api->object);
    g_free(api);
}

/* False if the call has none just now. */
static bool begin_object(ApiCall *api, GString *text)
{
    api->object = call_take(api->call);
    api->copied = 0;
    if (!api->object)
        return false;
    if (api->format == BODY_ARRAY)
        g_string_append(text, api->count == 0 ? "[\n" : ",\n");
    api->count++;
    return true;
}

/* One object may hold megabytes of output, so it too goes in by turns. */
static void append_object(ApiCall *api, GString *text)
{
    const char *rest = api->object + api->copied;
    size_t size = strnlen(rest, TURN_SIZE);

    g_string_append_len(text, rest, (gssize)size);
    api->copied += size;
    if (rest[size])
        return;
    g_clear_pointer(&api->object, g_free);
    if (api->format != BODY_ARRAY)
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
static void append_error(const ApiCall *api, ReplyPart *part, const GError *error)
{
    g_autofree char *object = call_error_json(error);

    if (api->format != BODY_LINES || api->count == 0) {
        part->status = status_of(error);
        g_string_truncate(part->text, 0);
    }
    g_string_append_printf(part->text, "%s\n", object);
}

static void append_end(const ApiCall *api, ReplyPart *part)
{
    g_autoptr(GError) nothing =
        g_error_new_literal(ROTA_ERROR, ROTA_ERROR_NOT_FOUND, "there is no such run");

    if (call_error(api->call))
        append_error(api, part, call_error(api->call));
    else if (api->format == BODY_ARRAY)
        g_string_append(part->text, api->count == 0 ? "[]\n" : "\n]\n");
    else if (api->format == BODY_OBJECT && api->count == 0)
        append_error(api, part, nothing);
}

static NextTurn take_turn(Reply *reply, gpointer state, ReplyPart *part)
{
    ApiCall *api = state;

    if (!api->call)
        api->call = call_new_with_rights(api->daemon, api->operation, api->arguments, api->rights,
                                         reply_wake, reply);
    while (api->object || begin_object(api, part->text)) {
        append_object(api, part->text);
        if (part->text->len >= TURN_SIZE)
            return TURN_AGAIN;
    }
    if (!call_is_over(api->call))
        return TURN_WHEN_WOKEN;
    append_end(api, part);
    return TURN_WAS_LAST;
}

/* The end of a run is what lets a draining daemon stop, so its last lines are still to be sent. */
static void finish_lines(gpointer state, ReplyPart *part)
{
    ApiCall *api = state;
    g_autoptr(GError) stopped =
        g_error_new_literal(ROTA_ERROR, ROTA_ERROR_FAILED, "the daemon has stopped");

    call_hurry(api->call);
    while (api->object || begin_object(api, part->text)) {
        append_object(api, part->text);
        call_hurry(api->call);
    }
    if (call_is_over(api->call))
        append_end(api, part);
    else
        append_error(api, part, stopped);
}

static const ReplyKind as_json = { JSON_TYPE, take_turn, .free = api_call_free };
static const ReplyKind as_lines = { "application/x-ndjson", take_turn, api_call_free, finish_lines,
                                    .is_stream = true };

/* On the server's thread */

typedef struct {
    json_t *object;
    GError *error;
} ApiArguments;

/* NULL unless it decodes to UTF-8 with no NUL. The caller frees the result. */
static char *decode(const char *escaped)
{
    g_autofree char *text = g_uri_unescape_string(escaped, NULL);

    return text && g_utf8_validate(text, -1, NULL) ? g_steal_pointer(&text) : NULL;
}

static bool add_argument(ApiArguments *arguments, const char *escaped_name,
                         const char *escaped_value)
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
static void add_from_path(ApiArguments *arguments, const WebRequest *request)
{
    g_auto(GStrv) names = g_strsplit(request->route->path, "/", 0);
    g_auto(GStrv) values = g_strsplit(request->path, "/", 0);

    for (size_t i = 0; names[i] && !arguments->error; i++) {
        if (*names[i] == ':' &&
            !(g_str_equal(values[i], "-") && json_object_get(arguments->object, names[i] + 1)))
            add_argument(arguments, names[i] + 1, values[i]);
    }
}

static json_t *gather_arguments(const WebRequest *request, GError **error)
{
    g_autoptr(json_t) object =
        request->body->len ? json_parse_object(request->body->str, NULL) : json_object();
    ApiArguments arguments = { object, NULL };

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

void serve_api(WebRequest *request)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) arguments = gather_arguments(request, &error);

    if (!arguments) {
        http_answer(request, MHD_HTTP_BAD_REQUEST,
                    response_new_error("invalid", "%s", error->message));
        return;
    }

    /* A chosen slot runs the past again, with its followers. */
    const json_t *due = json_object_get(arguments, "due");
    if (request->route->access == ACCESS_TRIGGER && due && !json_is_null(due) &&
        !routes_check_access(request, ACCESS_ALL, "`due`"))
        return;

    const char *const *switches = request->route->streams_with;
    bool streams = is_true(arguments, switches[0]) || is_true(arguments, switches[1]);
    BodyFormat format = request->route->is_array ? BODY_ARRAY : BODY_OBJECT;
    ApiCall *api = g_new(ApiCall, 1);
    *api = (ApiCall){ request->site->daemon, request->route->operation, json_incref(arguments),
                      rights_ref(request->rights), .format = streams ? BODY_LINES : format };
    http_defer(request, streams ? &as_lines : &as_json, api);
}
