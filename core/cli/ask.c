/* Finds the daemon for a command line, and turns its answer into output and an exit status. */

#include "cli/ask.h"

#include <stdio.h>

#include "control/socket.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/calendar/instant.h"

/* How long a daemon may take to accept a question, and one whose answer is only for a warning. */
#define ACCEPT_TIMEOUT (30 * ROTA_SECOND)
#define SHORT_ACCEPT_TIMEOUT (3 * ROTA_SECOND)

typedef struct {
    const Question *question;
    JsonForm form;
    JsonList list; /* for FORM_ARRAY */
    ExitStatus status;

    /* How the answer can be had from the next daemon, once this one has said; otherwise NULL. */
    json_t *resume;
    GHashTable *shown; /* the ids of the runs that have been printed since */
} AnswerPrinter;

Json *job_arguments(const Invocation *invocation)
{
    Json *json = json_begin();

    json_put_text(json, "job", invocation->arguments[0]);
    return json;
}

void put_params(Json *arguments, const Values *params)
{
    json_open_object(arguments, "params");
    for (const char *const *pair = values_pairs(params); *pair; pair += 2)
        json_put_text(arguments, value_name_after(pair[0], VALUE_PARAM), pair[1]);
    json_close_object(arguments);
}

static bool is_new(const AnswerPrinter *answer, json_t *object)
{
    int64_t id = json_number_of(object, "id");

    return !answer->resume || !json_text_of(object, "cause") ||
           g_hash_table_add(answer->shown, GSIZE_TO_POINTER(id));
}

static void print_object(AnswerPrinter *answer, const char *text, json_t *object)
{
    const Question *question = answer->question;

    if (answer->form == FORM_ARRAY)
        list_add_text(&answer->list, text);
    if (answer->form == FORM_LINES) {
        puts(text);
        fflush(stdout);
    }
    if (question->copy)
        question->copy(text, question->data);
    if (object && answer->form == FORM_NONE && question->show)
        question->show(object, question->data);
}

static bool take_object(const char *text, gpointer data)
{
    AnswerPrinter *answer = data;
    const Question *question = answer->question;
    bool shows = answer->form == FORM_NONE && question->show;
    g_autoptr(json_t) object = shows || question->judge ? json_parse_object(text, NULL) : NULL;

    if (json_object_of(object, "resume")) {
        json_decref(answer->resume);
        answer->resume = json_incref(json_object_of(object, "resume"));
        return true;
    }
    if (is_new(answer, object))
        print_object(answer, text, object);
    if (object && question->judge)
        answer->status = question->judge(object, question->data);
    return !ferror(stdout);
}

static bool ask_next_daemon(const ClientCall *first, GError **error)
{
    const AnswerPrinter *answer = first->data;
    g_autofree char *arguments =
        json_dumps(json_object_of(answer->resume, "arguments"), JSON_COMPACT);
    ClientCall request = *first;

    request.operation = json_text_of(answer->resume, "operation");
    request.arguments = arguments;
    return client_ask(&request, ACCEPT_TIMEOUT, error);
}

/* The error is the hang-up, if no other daemon follows. */
static bool ask_each_daemon(const ClientCall *request, GError **error)
{
    const AnswerPrinter *answer = request->data;
    bool is_answered = client_ask(request, ACCEPT_TIMEOUT, error);

    while (!is_answered && (*error)->domain == HANG_UP_ERROR && answer->resume) {
        g_autoptr(GError) cause = NULL;

        is_answered = ask_next_daemon(request, &cause);
        if (cause && cause->domain == NO_DAEMON_ERROR)
            break;
        g_clear_error(error);
        *error = g_steal_pointer(&cause);
    }
    return is_answered;
}

/* NULL if all went well. A folder with no history in it leaves the error that names the socket. */
static GError *get_answer(const ClientCall *request, const Question *question)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GError) folder_error = NULL;

    if (ask_each_daemon(request, &error) || error->domain != NO_DAEMON_ERROR ||
        !question->reads_history)
        return g_steal_pointer(&error);
    if (client_ask_folder(request, &folder_error) || folder_error->domain != NO_DAEMON_ERROR)
        return g_steal_pointer(&folder_error);

    g_prefix_error(&error, "%s, and ", folder_error->message);
    return g_steal_pointer(&error);
}

static ExitStatus complain_of(const char *operation, const GError *error)
{
    if (error->domain == NO_DAEMON_ERROR)
        return complain(STATUS_FAILED,
                        "%s; start one with `rota run`, or say which is meant with -f or --state",
                        error->message);
    if (error->code == ROTA_ERROR_INVALID && g_str_equal(operation, "restart"))
        return complain(complain_of_file(error), "not restarted: the daemon goes on as it was");
    if (error->code != ROTA_ERROR_INVALID || !g_str_equal(operation, "reload"))
        return complain(error->code == ROTA_ERROR_FAILED ? STATUS_FAILED : STATUS_USAGE, "%s",
                        error->message);
    return complain(complain_of_file(error), "not reloaded: the earlier file stays in force");
}

ExitStatus ask(const Invocation *invocation, const Question *question)
{
    g_autofree char *arguments =
        json_finish(question->arguments ? question->arguments : json_begin());
    g_autofree char *folder = where_is_state(invocation, NULL);

    if (g_str_equal(folder, "none"))
        return complain(STATUS_USAGE,
                        "with --state none a daemon has no socket and no history; give it and this "
                        "command a state folder");

    g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);
    AnswerPrinter answer = { question, .shown = shown,
                             .form =
                                 invocation_flag(invocation, "json") ? question->form : FORM_NONE };
    g_autoptr(GError) error = get_answer(
        &(ClientCall){ folder, question->operation, arguments, take_object, &answer }, question);
    json_decref(answer.resume);
    if (answer.form == FORM_ARRAY && (answer.list.count > 0 || !error))
        list_end(&answer.list);
    return error ? complain_of(question->operation, error) : answer.status;
}

static bool check_if_running(const char *text, gpointer is_running)
{
    g_autoptr(json_t) job = json_parse_object(text, NULL);

    *(bool *)is_running = job && g_strcmp0(json_text_of(job, "state"), "running") == 0;
    return true;
}

bool daemon_runs_job(const Invocation *invocation)
{
    g_autofree char *folder = where_is_state(invocation, NULL);
    g_autofree char *arguments = json_finish(job_arguments(invocation));
    bool is_running = false;

    if (!g_str_equal(folder, "none"))
        client_ask(&(ClientCall){ folder, "job", arguments, check_if_running, &is_running },
                   SHORT_ACCEPT_TIMEOUT, NULL);
    return is_running;
}

void report(const char *subject, const char *format, ...)
{
    g_autoptr(GString) line = g_string_append(g_string_new(subject), ": ");
    va_list arguments;

    va_start(arguments, format);
    g_string_append_vprintf(line, format, arguments);
    va_end(arguments);

    g_autofree char *printable = rota_text_printable(line->str);
    puts(printable);
    fflush(stdout);
}

RotaInstant instant_of(json_t *object, const char *key)
{
    const char *text = json_text_of(object, key);
    g_autoptr(RotaZone) utc = rota_zone_get("UTC", NULL);
    RotaInstant instant;

    return text && rota_instant_parse(text, utc, &instant, NULL) ? instant : ROTA_NEVER;
}

/* A zone that cannot be read must not keep anyone from seeing an answer, so UTC stands in for it.
 */
RotaInstantText local_time(RotaInstant instant)
{
    if (instant == ROTA_NEVER)
        return (RotaInstantText){ "-" };

    g_autoptr(RotaZone) zone = rota_zone_get(NULL, NULL);
    return rota_instant_format_at(rota_floor_div(instant, ROTA_SECOND) * ROTA_SECOND,
                                  zone ? rota_zone_offset(zone, instant) : 0);
}

char *phrase_duration(json_t *run)
{
    bool is_running = g_strcmp0(json_text_of(run, "status"), "running") == 0;
    RotaInstant started = instant_of(run, "started");
    RotaInstant finished = is_running ? rota_clock_wall() : instant_of(run, "finished");

    if (started == ROTA_NEVER || finished == ROTA_NEVER)
        return g_strdup("-");
    return g_strdup(rota_duration_format_rough(MAX(finished - started, 0)).text);
}

char *phrase_cpu(json_t *run)
{
    double seconds = json_number_value(json_object_get(run, "cpu_seconds"));

    if (seconds <= 0)
        return NULL;
    return g_strdup(rota_duration_format_rough((RotaDuration)(seconds * ROTA_SECOND)).text);
}

char *phrase_peak_memory(json_t *run)
{
    static const char *const units[] = { "KiB", "MiB", "GiB", "TiB" };
    double amount = (double)json_number_of(run, "peak_memory") / 1024;
    size_t unit = 0;

    for (; amount >= 1024 && unit + 1 < G_N_ELEMENTS(units); unit++)
        amount /= 1024;
    return amount > 0 ? g_strdup_printf("%.*f%s", amount < 10, amount, units[unit]) : NULL;
}

char *phrase_outcome(json_t *run)
{
    g_autofree char *duration = phrase_duration(run);
    const char *node = json_text_of(run, "node");
    const char *message = json_text_of(run, "message");
    GString *words = g_string_new(NULL);

    g_string_printf(words, "run %" G_GINT64_FORMAT " %s", json_number_of(run, "id"),
                    json_text_of(run, "status"));
    if (json_truth_of(run, "has_slot") && g_strcmp0(json_text_of(run, "cause"), "schedule") != 0)
        g_string_append_printf(words, " for %s", local_time(instant_of(run, "due")).text);
    if (node)
        g_string_append_printf(words, " on %s", node);
    if (!g_str_equal(duration, "-"))
        g_string_append_printf(words, " after %s", duration);
    if (message)
        g_string_append_printf(words, ": %s", message);
    return g_string_free(words, FALSE);
}

/* As text if it is text, and otherwise in hexadecimal. */
static void append_head(GString *words, const char *encoded, int64_t whole_size)
{
    enum { MOST_IN_HEX = 32 };
    size_t size;
    g_autofree guchar *bytes = g_base64_decode(encoded, &size);
    size_t shown = rota_text_whole_size((const char *)bytes, size);

    if (shown > 0 && g_utf8_validate_len((const char *)bytes, shown, NULL)) {
        g_string_append_printf(words, ": \"%.*s\"", (int)shown, bytes);
    } else {
        shown = MIN(size, MOST_IN_HEX);
        for (size_t i = 0; i < shown; i++)
            g_string_append_printf(words, "%s%02x", i ? " " : ": ", bytes[i]);
    }
    if ((int64_t)shown < whole_size)
        g_string_append(words, "...");
}

char *phrase_checkpoint(json_t *answer)
{
    json_t *checkpoint = json_object_of(answer, "checkpoint");

    if (!checkpoint)
        return g_strdup("none");

    int64_t size = json_number_of(checkpoint, "size");
    GString *words = g_string_new(NULL);

    g_string_printf(words, "%" G_GINT64_FORMAT " byte%s from run %" G_GINT64_FORMAT, size,
                    size == 1 ? "" : "s", json_number_of(checkpoint, "run"));
    append_head(words, json_text_of(answer, "head_base64"), size);
    if (json_truth_of(checkpoint, "in_doubt"))
        g_string_append(words, " (saved under other options; see `rota checkpoint --help`)");
    return g_string_free(words, FALSE);
}
