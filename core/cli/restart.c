/* rota restart: has the daemon make way for the installed one, and waits until that is ready. */

#include <inttypes.h>

#include "cli/ask.h"
#include "control/socket.h"

/* How long a new daemon may take to start. */
#define START_TIMEOUT (2 * ROTA_MINUTE)

#define POLL_PAUSE (10 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_PAUSE (500 * G_TIME_SPAN_MILLISECOND)

static void keep_text(const char *text, gpointer data)
{
    char **kept = data;

    g_free(*kept);
    *kept = g_strdup(text);
}

static bool keep_answer(const char *text, gpointer kept)
{
    keep_text(text, kept);
    return true;
}

/* The description of the first daemon that is not `old`. The caller frees it. */
static char *await_next_daemon(const char *folder, int64_t old, GError **error)
{
    for (gulong pause = POLL_PAUSE;; pause = MIN(pause + pause / 4, LONGEST_PAUSE)) {
        g_autofree char *text = NULL;
        g_autoptr(GError) cause = NULL;

        client_ask(&(ClientCall){ folder, "daemon", "{}", keep_answer, &text }, START_TIMEOUT,
                   &cause);
        if (cause && cause->domain != HANG_UP_ERROR) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }

        g_autoptr(json_t) daemon = text ? json_parse_object(text, NULL) : NULL;
        if (daemon && json_number_of(daemon, "daemon_pid") != old)
            return g_steal_pointer(&text);
        g_usleep(pause);
    }
}

static void print_as_array(const char *object)
{
    JsonList list = { 0 };

    list_add_text(&list, object);
    list_end(&list);
}

static ExitStatus follow(const Invocation *invocation, const json_t *old)
{
    g_autofree char *folder = where_is_state(invocation, NULL);
    g_autoptr(GError) error = NULL;
    bool is_json = invocation_flag(invocation, "json");
    int64_t waits = json_number_of(old, "waits_for");

    if (waits > 0 && !is_json)
        report("restarting", "waiting for %" PRId64 " run%s inside the daemon, for at most `drain`",
               waits, waits == 1 ? "" : "s");

    g_autofree char *text = await_next_daemon(folder, json_number_of(old, "daemon_pid"), &error);
    if (error && error->domain == NO_DAEMON_ERROR)
        return complain(STATUS_FAILED,
                        "rota has stopped before a new daemon was ready; see its log");
    if (error)
        return complain(STATUS_FAILED, "%s", error->message);

    g_autoptr(json_t) daemon = json_parse_object(text, NULL);
    if (is_json)
        print_as_array(text);
    else
        report("restarted", "rota %s is ready, as process %" PRId64,
               json_text_of(daemon, "version"), json_number_of(daemon, "daemon_pid"));
    return STATUS_OK;
}

static ExitStatus restart(const Invocation *invocation)
{
    g_autofree char *text = NULL;
    ExitStatus status = ask(
        invocation, &(Question){ "restart", .form = FORM_NONE, .copy = keep_text, .data = &text });

    if (status != STATUS_OK)
        return status;

    g_autoptr(json_t) old = json_parse_object(text, NULL);
    return follow(invocation, old);
}

const Command command_restart = {
    .name = "restart",
    .summary = "Replace the daemon with the installed one; commands go on",
    .flags = (const Flag[]){ FLAG_JSON, FLAG_STATE, { 0 } },
    .run = restart,
};
