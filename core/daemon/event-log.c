/* Turns each event of a run into a line of the log. */

#include "daemon/event-log.h"

#include <inttypes.h>

#include "lib/base/log.h"
#include "lib/base/print.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "rules/rules.h"

/* A longer line of output is logged in pieces. */
enum { LONGEST_LINE = 4096 };

/* A longer value of a param is cut short. */
enum { LONGEST_PARAM = 200 };

/* What is remembered of a run that has printed, or reported its progress. */
typedef struct {
    int64_t run;
    int64_t progress; /* as last logged: in per cent, or the count itself if it has no total */
    size_t size;
    char line[LONGEST_LINE]; /* since its last newline */
} LoggedRun;

struct EventLog {
    RotaEvents *events;
    GHashTable *runs; /* by the run's id */
    GString *text;
};

static void log_about_run(const RotaRecord *run, RotaLogLine line)
{
    line.job = run->job;
    line.run = run->id;
    rota_log_line(&line);
}

static LoggedRun *logged_run_of(EventLog *event_log, const RotaRecord *run)
{
    LoggedRun *logged = g_hash_table_lookup(event_log->runs, &run->id);

    if (!logged) {
        logged = g_new0(LoggedRun, 1);
        logged->run = run->id;
        g_hash_table_insert(event_log->runs, &logged->run, logged);
    }
    return logged;
}

/* Logs the first `size` bytes of the line, made printable here since they may hold NULs. */
static void log_line(EventLog *event_log, const RotaRecord *run, LoggedRun *logged, size_t size)
{
    GString *text = g_string_truncate(event_log->text, 0);

    rota_text_append_printable(text, logged->line, size - (size && logged->line[size - 1] == '\r'));
    logged->size -= size;
    memmove(logged->line, logged->line + size, logged->size);
    log_about_run(run,
                  (RotaLogLine){ .level = ROTA_LOG_INFO, .is_output = true, .message = text->str });
}

static void log_output(EventLog *event_log, const RotaEvent *event)
{
    LoggedRun *logged = logged_run_of(event_log, event->run);

    for (const char *at = event->text; at < event->text + event->size; at++) {
        if (*at == '\n') {
            log_line(event_log, event->run, logged, logged->size);
            continue;
        }
        if (logged->size == LONGEST_LINE)
            log_line(event_log, event->run, logged,
                     rota_text_whole_size(logged->line, logged->size));
        logged->line[logged->size++] = *at;
    }
}

static void finish_output(EventLog *event_log, const RotaRecord *run)
{
    LoggedRun *logged = g_hash_table_lookup(event_log->runs, &run->id);

    if (logged && logged->size > 0)
        log_line(event_log, run, logged, logged->size);
    if (logged)
        g_hash_table_remove(event_log->runs, &run->id);
}

/* Only a new per cent or a doubled count is logged, so a run of hours takes few lines. */
static void log_progress(EventLog *event_log, const RotaEvent *event)
{
    LoggedRun *logged = logged_run_of(event_log, event->run);
    int64_t now = event->total ? progress_percent(event->done, event->total) : event->done;

    if (event->total ? now == logged->progress : now == 0 || now / 2 < logged->progress)
        return;
    logged->progress = now;
    log_about_run(event->run,
                  (RotaLogLine){ .level = ROTA_LOG_INFO,
                                 .message = progress_format(event->done, event->total).text });
}

/* In quotes, which nothing in it can close. The log itself spells out control characters. */
static void append_quoted(GString *text, const char *value)
{
    size_t size = strnlen(value, LONGEST_PARAM + 1);
    size_t shown = size > LONGEST_PARAM ? rota_text_whole_size(value, LONGEST_PARAM) : size;

    g_string_append_c(text, '"');
    for (size_t i = 0; i < shown; i++) {
        if (value[i] == '"' || value[i] == '\\')
            g_string_append_c(text, '\\');
        g_string_append_c(text, value[i]);
    }
    g_string_append(text, shown < size ? "\"..." : "\"");
}

static void append_params(GString *text, const RotaRecord *run)
{
    const char *separator = " with ";

    for (const char *const *pair = values_pairs(run->values); *pair; pair += 2) {
        const char *name = value_name_after(pair[0], VALUE_PARAM);

        if (!name || g_str_equal(pair[0], VALUE_FILE_VERSION))
            continue;
        g_string_append_printf(text, "%s%s=", separator, name);
        append_quoted(text, pair[1]);
        separator = " ";
    }
}

static void log_start(GString *text, const RotaRecord *run)
{
    g_string_assign(text, "started");
    if (run->cause == ROTA_CAUSE_CATCH_UP)
        g_string_append_printf(text, " (catch-up for %s)", rota_instant_format(run->due).text);
    else if (run->attempt > 1)
        g_string_append_printf(text, " (%s, attempt %u)", rota_cause_name(run->cause),
                               run->attempt);
    else if (record_about(run) && !news_from_values(run->values).run)
        g_string_append_printf(text, " (%s of %s)", rota_cause_name(run->cause), record_about(run));
    else if (record_about(run))
        g_string_append_printf(text, " (%s of %s #%" PRId64 ")", rota_cause_name(run->cause),
                               record_about(run), news_from_values(run->values).run);
    else if (run->cause != ROTA_CAUSE_SCHEDULE)
        g_string_append_printf(text, " (%s)", rota_cause_name(run->cause));
    if (run->slot_kind != SLOT_NONE && !record_is_for_slot(run))
        g_string_append_printf(text, " for %s", rota_instant_format(run->due).text);
    append_params(text, run);
    log_about_run(run,
                  (RotaLogLine){ .level = ROTA_LOG_INFO, .message = text->str, .record = run });
}

static bool is_to_be_resumed(const RotaEvent *event)
{
    return event->successor && event->successor->cause == ROTA_CAUSE_RESUME;
}

/* An error is a job's own last failure. An interrupted run did nothing wrong. */
static RotaLogLevel level_of_end(const RotaEvent *event)
{
    RotaStatus status = event->run->status;

    if (record_is_done(event->run) || is_to_be_resumed(event))
        return ROTA_LOG_INFO;
    if (!rota_status_is_failure(status) || status == ROTA_STATUS_INTERRUPTED || event->successor)
        return ROTA_LOG_WARNING;
    return ROTA_LOG_ERROR;
}

/* A record that keeps growing is logged again at 10 slots, at 100, and so on. */
static bool is_worth_logging(const RotaEvent *event)
{
    int64_t before = event->run->count - event->added;
    int64_t milestone = 1;

    while (milestone <= before)
        milestone *= 10;
    return event->run->count >= milestone;
}

static void log_end(GString *text, const RotaEvent *event)
{
    const RotaRecord *run = event->run;

    g_string_assign(text, rota_status_name(run->status));
    if (run->count > 1) {
        g_string_append_printf(text, " %" PRId64 " slots from %s", run->count,
                               rota_instant_format(run->due).text);
    } else if (run->status == ROTA_STATUS_MISSED ||
               (record_was_passed_over(run) && run->slot_kind != SLOT_NONE &&
                !record_is_for_slot(run))) {
        g_string_append_printf(text, " the slot of %s", rota_instant_format(run->due).text);
    } else if (run->started != ROTA_NEVER) {
        g_string_append(text, run->status == ROTA_STATUS_OK ? " in " : " after ");
        g_string_append(text, rota_duration_format_rough(run->finished - run->started).text);
    }
    if (run->message)
        g_string_append_printf(text, ": %s", run->message);

    if (run->status == ROTA_STATUS_DEFERRED)
        g_string_append_printf(text, "; it goes on in %s",
                               rota_duration_format_rough(event->successor_delay).text);
    else if (is_to_be_resumed(event))
        g_string_append(text, "; it will go on from its checkpoint");
    else if (event->successor)
        g_string_append_printf(text, "; trying again in %s",
                               rota_duration_format_rough(event->successor_delay).text);
    log_about_run(
        run, (RotaLogLine){ .level = level_of_end(event), .message = text->str, .record = run });
}

static void on_event(const RotaEvent *event, gpointer data)
{
    EventLog *event_log = data;

    if (event->kind == ROTA_EVENT_STARTED) {
        log_start(event_log->text, event->run);
    } else if (event->kind == ROTA_EVENT_ADOPTED) {
        log_about_run(event->run, (RotaLogLine){ .level = ROTA_LOG_INFO,
                                                 .message = "taken over from the last daemon" });
    } else if (event->kind == ROTA_EVENT_LOGGED) {
        log_about_run(event->run, (RotaLogLine){ .level = event->level, .message = event->text });
    } else if (event->kind == ROTA_EVENT_PRINTED || event->kind == ROTA_EVENT_PRINTED_LATE) {
        log_output(event_log, event);
        if (event->size == 0)
            finish_output(event_log, event->run);
    } else if (event->kind == ROTA_EVENT_PROGRESSED) {
        log_progress(event_log, event);
    } else if (event->kind == ROTA_EVENT_EXECUTED) {
        finish_output(event_log, event->run);
    } else if (event->kind == ROTA_EVENT_ENDED && is_worth_logging(event)) {
        log_end(event_log->text, event);
    }
}

EventLog *event_log_new(RotaEvents *events)
{
    EventLog *event_log = g_new(EventLog, 1);

    event_log->events = events;
    event_log->runs = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    event_log->text = g_string_new(NULL);
    rota_events_listen(events, on_event, event_log);
    return event_log;
}

void event_log_free(EventLog *event_log)
{
    rota_events_unlisten(event_log->events, on_event, event_log);
    g_hash_table_unref(event_log->runs);
    g_string_free(event_log->text, TRUE);
    g_free(event_log);
}
