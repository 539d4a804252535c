/* Finds the daemon for a command line, and turns its answer into output and an exit status. */

#include "cli/ask.h"

#include <stdio.h>

#include "cli/print.h"
#include "cli/where.h"
#include "control/client.h"
#include "lib/base/error.h"

/* How long a daemon may take to accept a question, and one that is asked only in passing. */
#define PATIENCE (30 * ROTA_SECOND)
#define PASSING_PATIENCE (3 * ROTA_SECOND)

typedef struct {
    const Question *question;
    JsonForm form;
    JsonList list; /* for FORM_ARRAY */
    ExitStatus status;
} Answer;

Json *job_arguments(const Invocation *invocation)
{
    Json *json = json_begin();

    json_put_text(json, "job", invocation->arguments[0]);
    return json;
}

static bool take_object(const char *text, gpointer data)
{
    Answer *answer = data;
    const Question *question = answer->question;
    bool shows = answer->form == FORM_NONE && question->show;
    g_autoptr(json_t) object = shows || question->judge ? json_parse_object(text, NULL) : NULL;

    if (answer->form == FORM_ARRAY)
        list_add_text(&answer->list, text);
    if (answer->form == FORM_LINES) {
        puts(text);
        fflush(stdout);
    }
    if (question->copy)
        question->copy(text, question->data);
    if (object && shows)
        question->show(object, question->data);
    if (object && question->judge)
        answer->status = question->judge(object, question->data);
    return !ferror(stdout);
}

static char *find_folder(const Invocation *invocation, GError **error)
{
    g_autofree char *folder = where_is_state(invocation, NULL);

    if (!g_str_equal(folder, "none"))
        return g_steal_pointer(&folder);
    rota_error_set(error, ROTA_ERROR_INVALID,
                   "with --state none a daemon has no socket and no history; give it and this "
                   "command a state folder");
    return NULL;
}

/* NULL if all went well. A folder with no history in it leaves the error that names the socket. */
static GError *get_answer(const Request *request, bool reads_history)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GError) folder_error = NULL;

    if (client_ask(request, PATIENCE, &error) || error->domain != NO_DAEMON_ERROR || !reads_history)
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
    if (error->code != ROTA_ERROR_INVALID || !g_str_equal(operation, "reload"))
        return complain(error->code == ROTA_ERROR_FAILED ? STATUS_FAILED : STATUS_USAGE, "%s",
                        error->message);
    return complain(complain_of_file(error), "not reloaded: the earlier file stays in force");
}

ExitStatus ask(const Invocation *invocation, const Question *question)
{
    g_autofree char *arguments =
        json_finish(question->arguments ? question->arguments : json_begin());
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = find_folder(invocation, &error);

    if (!folder)
        return complain(STATUS_USAGE, "%s", error->message);

    Answer answer = { question,
                      .form = invocation_flag(invocation, "json") ? question->form : FORM_NONE };
    error = get_answer(&(Request){ folder, question->operation, arguments, take_object, &answer },
                       question->reads_history);
    if (answer.form == FORM_ARRAY && (answer.list.count > 0 || !error))
        list_end(&answer.list);
    return error ? complain_of(question->operation, error) : answer.status;
}

static bool note_whether_running(const char *text, gpointer is_running)
{
    g_autoptr(json_t) job = json_parse_object(text, NULL);

    *(bool *)is_running = job && g_strcmp0(json_text_of(job, "state"), "running") == 0;
    return true;
}

bool daemon_runs_job(const Invocation *invocation)
{
    g_autofree char *folder = find_folder(invocation, NULL);
    g_autofree char *arguments = json_finish(job_arguments(invocation));
    bool is_running = false;

    if (folder)
        client_ask(&(Request){ folder, "job", arguments, note_whether_running, &is_running },
                   PASSING_PATIENCE, NULL);
    return is_running;
}
