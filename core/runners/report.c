/* The one way from a run to its listener, in every mode, so that no secret has a way around it. */

#include <fcntl.h>
#include <unistd.h>

#include "runners/execution.h"

void report_log(gpointer data, RotaLogLevel level, const char *message)
{
    Execution *execution = data;
    g_autofree char *masked = mask_message(&execution->mask, message);

    /* What a plugin has printed comes before what it logs next. */
    std_streams_deliver();
    if (execution->listener->log)
        execution->listener->log(execution->data, level, masked);
}

static void tell_output(gpointer data, int stream, const char *bytes, size_t size)
{
    Execution *execution = data;

    if (execution->listener->output)
        execution->listener->output(execution->data, stream, bytes, size);
}

void report_output(gpointer data, int stream, const char *bytes, size_t size)
{
    Execution *execution = data;

    mask_output(&execution->mask, execution->order.split_output ? stream : STDOUT_FILENO, bytes,
                size, tell_output, execution);
}

void report_last_output(Execution *execution)
{
    const BackgroundListener *listener = NULL;
    gpointer data = NULL;

    if (!execution->left_pipes || !execution->left_pipes->len) {
        mask_end_output(&execution->mask, tell_output, execution);
        return;
    }
    if (execution->listener->leaves_output)
        listener = execution->listener->leaves_output(execution->data, &data);
    else
        mask_end_output(&execution->mask, tell_output, execution);
    background_add(&execution->runners->background, g_steal_pointer(&execution->left_pipes),
                   &execution->mask, listener, data);
}

void report_left(gpointer data, int stream, int fd)
{
    Execution *execution = data;

    if (!execution->left_pipes)
        execution->left_pipes = pipes_new();
    if (fd < 0)
        return;

    /* It may have come from a helper, which could have sent anything. */
    fcntl(fd, F_SETFL, O_NONBLOCK);
    g_array_append_val(execution->left_pipes, ((Pipe){ fd, stream }));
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
    execution->message = mask_message(&execution->mask, message);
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
    case WIRE_LEFT:
        report_left(execution, (int)message->first, (int)message->second);
        break;
    case WIRE_END:
        text = message_text(message);
        execution_conclude(execution, (Ending)message->first, text);
        break;
    default:
        break;
    }
}
