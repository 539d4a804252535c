/* Gives what plugins in this process have printed to its run, or else to the log. */

#include <string.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "runners/execution.h"

enum { LONGEST_STRAY_LINE = 64 << 10 };

/* `spared` will mask its own, and may be NULL. */
static void mask_for_all_runs(const Runners *runners, const Execution *spared, char *bytes,
                              size_t size)
{
    for (const GList *link = runners->executions.head; link; link = link->next) {
        const Execution *execution = link->data;

        if (execution != spared && execution->mask.own)
            mask_in_place(&(Mask){ .own = execution->mask.own }, bytes, size);
    }
}

static void mask_everything(gpointer data, char *bytes, size_t size)
{
    const Runners *runners = data;

    mask_in_place(&(Mask){ .shared = runners->secrets }, bytes, size);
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

    /* The rest of the line may come when the run that knows these secrets has gone. */
    mask_everything(runners, runners->stray_line->str, runners->stray_line->len);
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
    if (printed->is_guessed)
        mask_for_all_runs(runners, execution, printed->bytes, printed->size);
    report_output(execution, printed->stream, printed->bytes, printed->size);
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
