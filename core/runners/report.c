/* The one way from a run to its listener, in every mode, so that no secret has a way around it. */

#include <unistd.h>

#include "runners/execution.h"
#include "runners/mask.h"

void report_log(gpointer data, RotaLogLevel level, const char *message)
{
    Execution *execution = data;
    g_autofree char *masked = mask_text(execution->input->secrets, message);

    if (execution->listener->log)
        execution->listener->log(execution->data, level, masked);
}

static void tell_output(Execution *execution, int stream, const char *bytes, size_t size)
{
    if (size && execution->listener->output)
        execution->listener->output(execution->data, stream, bytes, size);
}

static void settle(Execution *execution, int stream, bool is_end)
{
    GString *held = execution->unsettled[stream - STDOUT_FILENO];
    g_autoptr(GString) out = g_string_sized_new(held->len);
    size_t settled = mask_bytes(execution->input->secrets, held->str, held->len, is_end, out);

    g_string_erase(held, 0, (gssize)settled);
    tell_output(execution, stream, out->str, out->len);
}

void report_output(gpointer data, int stream, const char *bytes, size_t size)
{
    Execution *execution = data;

    if (!execution->order.split_output)
        stream = STDOUT_FILENO;
    if (!execution->input->secrets) {
        tell_output(execution, stream, bytes, size);
        return;
    }

    GString **held = &execution->unsettled[stream - STDOUT_FILENO];
    *held = g_string_append_len(*held ? *held : g_string_new(NULL), bytes, (gssize)size);
    settle(execution, stream, false);
}

void report_last_output(Execution *execution)
{
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        if (execution->unsettled[stream - STDOUT_FILENO])
            settle(execution, stream, true);
    }
}

void report_progress(gpointer data, int64_t done, int64_t total)
{
    Execution *execution = data;

    if (execution->listener->progress)
        execution->listener->progress(execution->data, done, total);
}

void report_checkpoint(gpointer data, GBytes *bytes)
{
    Execution *execution = data;

    if (execution->listener->checkpoint)
        execution->listener->checkpoint(execution->data, bytes);
}

void report_spawned(gpointer data, pid_t pid)
{
    Execution *execution = data;

    if (execution->listener->spawned)
        execution->listener->spawned(execution->data, pid);
}

void execution_conclude(Execution *execution, Ending ending, const char *message)
{
    if (execution->has_concluded)
        return;
    execution->has_concluded = true;
    execution->ending = ending == ENDING_STOPPED && !execution->stop ? ENDING_FAILED : ending;
    execution->message = mask_text(execution->input ? execution->input->secrets : NULL, message);
}

void report_message(Execution *execution, const Message *message)
{
    g_autofree char *text = NULL;
    g_autoptr(GBytes) bytes = NULL;

    switch (message->kind) {
    case WIRE_LOG:
        text = message_text(message);
        report_log(execution, (RotaLogLevel)message->first, text ? text : "");
        break;
    case WIRE_OUTPUT:
        report_output(execution, (int)message->first, message->bytes, message->size);
        break;
    case WIRE_PROGRESS:
        report_progress(execution, message->first, message->second);
        break;
    case WIRE_CHECKPOINT:
        bytes = g_bytes_new(message->bytes, message->size);
        report_checkpoint(execution, bytes);
        break;
    case WIRE_SPAWNED:
        report_spawned(execution, (pid_t)message->first);
        break;
    case WIRE_END:
        text = message_text(message);
        execution_conclude(execution, (Ending)message->first, text);
        break;
    default:
        break;
    }
}
