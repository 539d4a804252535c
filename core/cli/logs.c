/* rota logs: what a job's run printed, or is printing. */

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli/ask.h"
#include "cli/console.h"

typedef struct {
    Console *console;
    bool follows;
    int64_t current; /* the run that was last heard of */
} Viewer;

/* What is said about a run goes to standard error, so that standard output is the run's alone. */
static void remark(const Viewer *viewer, json_t *run, const char *message)
{
    RotaLogLine line = { ROTA_LOG_INFO, json_text_of(run, "job"), .message = message };

    console_log(&line, viewer->console);
}

static void introduce(const Viewer *viewer, json_t *run)
{
    RotaInstant started = instant_of(run, "started");
    g_autofree char *words =
        g_strdup_printf("run %" PRId64 ", started %s", viewer->current, local_time(started).text);

    if (started != ROTA_NEVER)
        remark(viewer, run, words);
}

static void print_output(const Viewer *viewer, json_t *run)
{
    const char *encoded = json_text_of(run, "output_base64");
    const char *text = json_text_of(run, "output");
    size_t size = strlen(text);
    g_autofree char *decoded = encoded ? (char *)g_base64_decode(encoded, &size) : NULL;

    if (size > 0 && !console_output(viewer->console, STDOUT_FILENO, decoded ? decoded : text, size))
        exit((int)complain(STATUS_FAILED, "cannot write the output: %s", g_strerror(errno)));
}

static void show(json_t *run, gpointer data)
{
    Viewer *viewer = data;
    int64_t id = json_number_of(run, "id");
    bool is_another = id != viewer->current;

    viewer->current = id;
    if (viewer->follows && is_another)
        introduce(viewer, run);
    print_output(viewer, run);
    if (viewer->follows && !g_str_equal(json_text_of(run, "status"), "running")) {
        g_autofree char *outcome = phrase_outcome(run);
        remark(viewer, run, outcome);
    }
}

static ExitStatus run(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Console) console = console_new(ROTA_LOG_INFO);
    Viewer viewer = { console, .follows = invocation_flag(invocation, "follow") != NULL };
    const char *due = invocation_flag(invocation, "due");
    int64_t id = 0;

    if (!invocation_count(invocation, "run", &id, &error))
        return complain(STATUS_USAGE, "%s", error->message);

    Question question = {
        .operation = "logs",
        .arguments = job_arguments(invocation),
        .reads_history = true,
        .form = viewer.follows ? FORM_LINES : FORM_ARRAY,
        .show = show,
        .data = &viewer,
    };
    json_put_text(question.arguments, "run", invocation_flag(invocation, "run"));
    json_put_text(question.arguments, "due", due);
    json_put_truth(question.arguments, "follow", viewer.follows);

    ExitStatus status = ask(invocation, &question);
    if (status == STATUS_OK && !viewer.current && !invocation_flag(invocation, "json"))
        complain(STATUS_OK, "the history has no run of \"%s\"%s%s", invocation->arguments[0],
                 due ? " for " : "", due ? due : "");
    return status;
}

static const Flag flags[] = {
    { "follow", 0, NULL, "Go on printing, through the job's later runs too" },
    { "run", 0, "ID", "This run alone (default: the one that is going, or else the last)" },
    { "due", 0, "SLOT", "The newest run for this slot, or for this date" },
    FLAG_JSON,
    FLAG_STATE,
    { 0 },
};

const Command command_logs = {
    .name = "logs",
    .arguments = "JOB",
    .fewest = 1,
    .most = 1,
    .summary = "Print the output of a job's run",
    .flags = flags,
    .run = run,
};
