/* The one way from a run to its listener, in every mode, so that no secret has a way around it. */

#include <string.h>
#include <unistd.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "runners/execution.h"

enum { LONGEST_STRAY_LINE = 64 << 10 };

static void tell(const Execution *execution, const RotaMessage *message)
{
    execution->listener->message(execution->data, message);
}

static void tell_text(const Execution *execution, RotaMessage message)
{
    g_autofree char *text = message_text(&message);
    g_autofree char *masked = mask_message(&execution->mask, text);

    message.bytes = masked ? masked : "";
    message.size = strlen(message.bytes);
    tell(execution, &message);
}

static void tell_output(gpointer execution, int stream, const char *bytes, size_t size)
{
    tell(execution,
         &(RotaMessage){ ROTA_MESSAGE_OUTPUT, .stream = stream, .bytes = bytes, .size = size });
}

static void report_output(Execution *execution, int stream, const char *bytes, size_t size)
{
    mask_output(&execution->mask, execution->params.split_output ? stream : STDOUT_FILENO, bytes,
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
    background_add(execution, listener, data);
}

void execution_conclude(Execution *execution, Ending ending, const char *message)
{
    if (execution->has_concluded)
        return;
    execution->has_concluded = true;
    execution->ending = ending == ENDING_STOPPED && !execution->stop ? ENDING_FAILED : ending;
    execution->message = mask_message(&execution->mask, message);
}

void report_message(gpointer data, const RotaMessage *message)
{
    Execution *execution = data;
    g_autofree char *text = NULL;

    switch (message->kind) {
    case ROTA_MESSAGE_LOG:
        std_streams_deliver(); /* what a plugin has printed comes before what it logs next */
        tell_text(execution, *message);
        break;
    case ROTA_MESSAGE_OUTPUT:
        report_output(execution, (int)message->stream, message->bytes, message->size);
        break;
    case ROTA_MESSAGE_CHECKPOINT: /* it goes back to the plugin as it is */
        tell(execution, message);
        break;
    case ROTA_MESSAGE_LEFT:
        background_keep_pipe(execution, (int)message->fd, (int)message->stream);
        break;
    case WIRE_END:
        text = message_text(message);
        execution_conclude(execution, (Ending)message->first, text);
        break;
    default:
        if (message->kind < ROTA_MESSAGE_KINDS)
            tell_text(execution, *message);
    }
}

/* What plugins in this process print goes to its run, or else to the log. */

/* `excepted` will mask its own, and may be NULL. */
static void mask_for_all_runs(const Runners *runners, const Execution *excepted, char *bytes,
                              size_t size)
{
    for (const GList *link = runners->executions.head; link; link = link->next) {
        const Execution *execution = link->data;

        if (execution != excepted && execution->mask.own)
            mask_in_place(&(Mask){ .own = execution->mask.own }, bytes, size);
    }
}

static void mask_everything(gpointer data, char *bytes, size_t size)
{
    const Runners *runners = data;

    mask_in_place(&(Mask){ .shared = runners->secrets, .others = std_streams_secrets() }, bytes,
                  size);
    mask_for_all_runs(runners, NULL, bytes, size);
}

static void log_stray_line(Runners *runners)
{
    GString *line = runners->stray_line;
    g_autoptr(GString) text = g_string_new(NULL);

    mask_everything(runners, line->str, line->len);
    rota_text_append_printable(text, line->str, line->len);
    rota_log_line(
        &(RotaLogLine){ .level = ROTA_LOG_INFO, .is_output = true, .message = text->str });
    g_string_truncate(line, 0);
}

static void log_stray(Runners *runners, const Printed *printed)
{
    for (const char *at = printed->bytes; at < printed->bytes + printed->size; at++) {
        if (*at != '\n')
            g_string_append_c(runners->stray_line, *at);
        if (*at == '\n' || runners->stray_line->len == LONGEST_STRAY_LINE)
            log_stray_line(runners);
    }
}

/* A run on a thread that is the only run, as under `rota once`. */
static Execution *sole_thread_run(const Runners *runners)
{
    Execution *first = runners->executions.length == 1 ? runners->executions.head->data : NULL;

    return first && first->runner == &thread_runner && first->has_started ? first : NULL;
}

static void on_printed(gpointer data, Printed *printed)
{
    Runners *runners = data;
    Execution *execution = printed->run ? printed->run : sole_thread_run(runners);

    if (!execution) {
        log_stray(runners, printed);
        return;
    }
    if (printed->is_guessed) {
        mask_for_all_runs(runners, execution, printed->bytes, printed->size);
        execution->mask.others = std_streams_secrets();
    }
    report_output(execution, printed->stream, printed->bytes, printed->size);
    execution->mask.others = NULL;
}

void printed_listen(Runners *runners)
{
    static const PrintListener listener = { on_printed, mask_everything };

    runners->stray_line = g_string_new(NULL);
    std_streams_listen(&listener, runners);
}

void printed_unlisten(Runners *runners)
{
    std_streams_deliver();
    std_streams_listen(NULL, NULL);
    if (runners->stray_line->len)
        log_stray_line(runners);
    g_string_free(runners->stray_line, TRUE);
}
