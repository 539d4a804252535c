/* Puts each event of a run into words. */

#include "cli/narrator.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/time.h"

/* A longer line of output is logged in pieces. */
enum { LONGEST_LINE = 4096 };

/* What a run has printed since its last newline. */
typedef struct {
    int64_t run;
    size_t size;
    char bytes[LONGEST_LINE];
} OpenLine;

struct Narrator {
    RotaEvents *events;
    GHashTable *open_lines; /* by the run's id, for those that have printed */
    GString *text;
};

static void say(const RotaRecord *run, RotaLogLine line)
{
    line.job = run->job;
    line.run = run->id;
    rota_log_line(&line);
}

/* The text is made printable here because it may hold NULs. */
static void close_line(Narrator *narrator, const RotaRecord *run, OpenLine *line)
{
    size_t size = line->size - (line->size > 0 && line->bytes[line->size - 1] == '\r');

    rota_text_append_printable(g_string_truncate(narrator->text, 0), line->bytes, size);
    line->size = 0;
    say(run,
        (RotaLogLine){ .level = ROTA_LOG_INFO, .is_output = true, .message = narrator->text->str });
}

static void tell_output(Narrator *narrator, const RotaRecord *run, const char *bytes, size_t size)
{
    OpenLine *line = g_hash_table_lookup(narrator->open_lines, &run->id);

    if (!line) {
        line = g_new0(OpenLine, 1);
        line->run = run->id;
        g_hash_table_insert(narrator->open_lines, &line->run, line);
    }
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n' || line->size == LONGEST_LINE)
            close_line(narrator, run, line);
        if (bytes[i] != '\n')
            line->bytes[line->size++] = bytes[i];
    }
}

static void finish_output(Narrator *narrator, const RotaRecord *run)
{
    OpenLine *line = g_hash_table_lookup(narrator->open_lines, &run->id);

    if (line && line->size > 0)
        close_line(narrator, run, line);
    g_hash_table_remove(narrator->open_lines, &run->id);
}

static void tell_start(GString *text, const RotaRecord *run)
{
    g_string_assign(text, "started");
    if (run->cause == ROTA_CAUSE_CATCH_UP)
        g_string_append_printf(text, " (catch-up for %s)", rota_instant_format(run->due).text);
    else if (run->attempt > 1)
        g_string_append_printf(text, " (%s, attempt %u)", rota_cause_name(run->cause),
                               run->attempt);
    else if (run->failure)
        g_string_append_printf(text, " (%s of %s #%" PRId64 ")", rota_cause_name(run->cause),
                               run->failure->job, run->failure->run);
    else if (run->cause != ROTA_CAUSE_SCHEDULE)
        g_string_append_printf(text, " (%s)", rota_cause_name(run->cause));
    say(run, (RotaLogLine){ .level = ROTA_LOG_INFO, .message = text->str, .record = run });
}

static RotaLogLevel level_of_end(const RotaEvent *event)
{
    if (event->run->status == ROTA_STATUS_OK)
        return ROTA_LOG_INFO;
    return rota_status_is_failure(event->run->status) && !event->successor ? ROTA_LOG_ERROR
                                                                           : ROTA_LOG_WARNING;
}

/* A record that keeps growing is told again at 10 slots, at 100, and so on. */
static bool is_news(const RotaEvent *event)
{
    int64_t before = event->run->count - event->added;
    int64_t milestone = 1;

    while (milestone <= before)
        milestone *= 10;
    return event->run->count >= milestone;
}

static void tell_end(GString *text, const RotaEvent *event)
{
    const RotaRecord *run = event->run;

    g_string_assign(text, rota_status_name(run->status));
    if (run->count > 1)
        g_string_append_printf(text, " %" PRId64 " slots from %s", run->count,
                               rota_instant_format(run->due).text);
    else if (run->status == ROTA_STATUS_MISSED)
        g_string_append_printf(text, " the slot of %s", rota_instant_format(run->due).text);
    else if (run->started != ROTA_NEVER)
        g_string_append(g_string_append(text, run->status == ROTA_STATUS_OK ? " in " : " after "),
                        rota_duration_format_rough(run->finished - run->started).text);
    if (run->message)
        g_string_append(g_string_append(text, ": "), run->message);

    if (event->successor && event->successor->cause == ROTA_CAUSE_RESUME)
        g_string_append(text, "; it will go on from its checkpoint");
    else if (event->successor)
        g_string_append_printf(text, "; trying again in %s",
                               rota_duration_format_rough(event->successor_delay).text);
    say(run, (RotaLogLine){ .level = level_of_end(event), .message = text->str, .record = run });
}

static void on_event(const RotaEvent *event, gpointer data)
{
    Narrator *narrator = data;

    if (event->kind == ROTA_EVENT_STARTED) {
        tell_start(narrator->text, event->run);
    } else if (event->kind == ROTA_EVENT_LOGGED) {
        say(event->run, (RotaLogLine){ .level = event->level, .message = event->text });
    } else if (event->kind == ROTA_EVENT_PRINTED) {
        tell_output(narrator, event->run, event->text, event->size);
    } else if (event->kind == ROTA_EVENT_ENDED && is_news(event)) {
        finish_output(narrator, event->run);
        tell_end(narrator->text, event);
    }
}

Narrator *narrator_new(RotaEvents *events)
{
    Narrator *narrator = g_new(Narrator, 1);

    narrator->events = events;
    narrator->open_lines = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    narrator->text = g_string_new(NULL);
    rota_events_listen(events, on_event, narrator);
    return narrator;
}

void narrator_free(Narrator *narrator)
{
    rota_events_unlisten(narrator->events, on_event, narrator);
    g_hash_table_unref(narrator->open_lines);
    g_string_free(narrator->text, TRUE);
    g_free(narrator);
}
