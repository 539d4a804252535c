/* rota trace: writes a live daemon's slices in the Trace Event format. */

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/ask.h"
#include "lib/base/quantity.h"

typedef struct {
    char *path; /* NULL for standard output */
    FILE *file; /* NULL until the first event, so that a failed request leaves no file */
    int failure;
    bool was_cut_short;
} TraceFile;

static void write_event(const char *event, gpointer data)
{
    TraceFile *output = data;
    bool is_first = !output->file && !output->failure;

    if (is_first && !(output->file = output->path ? fopen(output->path, "wxe") : stdout))
        output->failure = errno;
    if (output->file)
        fprintf(output->file, "%s\n%s", is_first ? "{\"traceEvents\": [" : ",", event);
    output->was_cut_short = strstr(event, "\"cat\":\"full\"");
}

static ExitStatus finish(TraceFile *output)
{
    if (output->file)
        fputs("\n]}\n", output->file);
    if (output->path && output->file && (ferror(output->file) | fclose(output->file)))
        output->failure = errno;
    if (output->failure)
        return complain(STATUS_FAILED, "cannot write %s: %s", output->path,
                        g_strerror(output->failure));
    if (output->was_cut_short)
        complain(STATUS_OK, "the trace filled up before its time was over, and ends there");
    if (output->path)
        complain(STATUS_OK, "wrote %s; open it in Perfetto", output->path);
    return STATUS_OK;
}

static ExitStatus run_trace(const Invocation *invocation)
{
    g_autoptr(GError) error = NULL;
    RotaDuration duration = 5 * ROTA_SECOND;

    if (!invocation_duration(invocation, "for", &duration, &error))
        return complain(STATUS_USAGE, "%s", error->message);
    if (duration < ROTA_MILLISECOND)
        return complain(STATUS_USAGE, "--for: that is too short; write at least 1ms");

    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *path =
        isatty(STDOUT_FILENO) ? g_date_time_format(now, "rota-trace-%Y%m%d-%H%M%S.json") : NULL;
    TraceFile output = { .path = path };
    Json *arguments = json_begin();

    json_put_text(arguments, "for", rota_duration_format(duration).text);

    ExitStatus status =
        ask(invocation, &(Question){ "trace", arguments, .copy = write_event, .data = &output });
    return status == STATUS_OK ? finish(&output) : status;
}

static const Flag flags[] = {
    { "for", 0, "DURATION", "How long to record (default: 5s)" },
    FLAG_STATE,
    { 0 },
};

const Command command_trace = {
    .name = "trace",
    .summary = "Record the daemon's slices, for Perfetto",
    .flags = flags,
    .run = run_trace,
};
