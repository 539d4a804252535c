/* Puts each event of a run into words. */

#include "cli/event-log.h"

#include <inttypes.h>

#include "cli/progress.h"
#include "lib/base/log.h"
#include "lib/base/quantity.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

/* A longer line of output is logged in pieces. */
enum { LONGEST_LINE = 4096 };

/* What is remembered of a run that has printed, or told its progress. */
typedef struct {
    int64_t run;
    int64_t progress; /* as last logged: in per cent, or the count itself if it has no total */
    size_t size;
    char line[LONGEST_LINE]; /* since its last newline */
} Story;

struct EventLog {
    RotaEvents *events;
    GHashTable *stories; /* by the run's id */
    GString *text;
};

static void say(const RotaRecord *run, RotaLogLine line)
{
    line.job = run->job;
    line.run = run->id;
    rota_log_line(&line);
}

static Story *story_of(EventLog *event_log, const RotaRecord *run)
{
    Story *story = g_hash_table_lookup(event_log->stories, &run->id);

    if (!story) {
        story = g_new0(Story, 1);
        story->run = run->id;
        g_hash_table_insert(event_log->stories, &story->run, story);
    }
    return story;
}

/* Logs the first `size` bytes of the line, made printable here since they may hold NULs. */
static void tell_line(EventLog *event_log, const RotaRecord *run, Story *story, size_t size)
{
    GString *text = g_string_truncate(event_log->text, 0);

    rota_text_append_printable(text, story->line, size - (size && story->line[size - 1] == '\r'));
    story->size -= size;
    memmove(story->line, story->line + size, story->size);
    say(run, (RotaLogLine){ .level = ROTA_LOG_INFO, .is_output = true, .message = text->str });
}

static void tell_output(EventLog *event_log, const RotaEvent *event)
{
    Story *story = story_of(event_log, event->run);

    for (const char *at = event->text; at < event->text + event->size; at++) {
        if (*at == '\n') {
            tell_line(event_log, event->run, story, story->size);
            continue;
        }
        if (story->size == LONGEST_LINE)
            tell_line(event_log, event->run, story, rota_text_whole_size(story->line, story->size));
        story->line[story->size++] = *at;
    }
}

static void finish_story(EventLog *event_log, const RotaRecord *run)
{
    Story *story = g_hash_table_lookup(event_log->stories, &run->id);

    if (story && story->size > 0)
        tell_line(event_log, run, story, story->size);
    g_hash_table_remove(event_log->stories, &run->id);
}

/* Only a new per cent or a doubled count is news, so a run of hours takes few lines. */
static void tell_progress(EventLog *event_log, const RotaEvent *event)
{
    Story *story = story_of(event_log, event->run);
    int64_t now = event->total ? progress_percent(event->done, event->total) : event->done;

    if (event->total ? now == story->progress : now == 0 || now / 2 < story->progress)
        return;
    story->progress = now;
    say(event->run, (RotaLogLine){ .level = ROTA_LOG_INFO,
                                   .message = progress_format(event->done, event->total).text });
}

static void tell_start(GString *text, const RotaRecord *run)
{
    g_string_assign(text, "started");
    if (run->cause == ROTA_CAUSE_CATCH_UP)
        g_string_append_printf(text, " (catch-up for %s)", rota_instant_format(run->due).text);
    else if (run->attempt > 1)
        g_string_append_printf(text, " (%s, attempt %u)", rota_cause_name(run->cause),
                               run->attempt);
    else if (record_failed_job(run))
        g_string_append_printf(text, " (%s of %s #%" PRId64 ")", rota_cause_name(run->cause),
                               record_failed_job(run), failure_from_values(run->values).run);
    else if (run->cause != ROTA_CAUSE_SCHEDULE)
        g_string_append_printf(text, " (%s)", rota_cause_name(run->cause));
    say(run, (RotaLogLine){ .level = ROTA_LOG_INFO, .message = text->str, .record = run });
}

static bool is_to_be_resumed(const RotaEvent *event)
{
    return event->successor && event->successor->cause == ROTA_CAUSE_RESUME;
}

/* An error is a job's own last failure. An interrupted run did nothing wrong. */
static RotaLogLevel level_of_end(const RotaEvent *event)
{
    RotaStatus status = event->run->status;

    if (status == ROTA_STATUS_OK || is_to_be_resumed(event))
        return ROTA_LOG_INFO;
    if (!rota_status_is_failure(status) || status == ROTA_STATUS_INTERRUPTED || event->successor)
        return ROTA_LOG_WARNING;
    return ROTA_LOG_ERROR;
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
    if (run->count > 1) {
        g_string_append_printf(text, " %" PRId64 " slots from %s", run->count,
                               rota_instant_format(run->due).text);
    } else if (run->status == ROTA_STATUS_MISSED) {
        g_string_append_printf(text, " the slot of %s", rota_instant_format(run->due).text);
    } else if (run->started != ROTA_NEVER) {
        g_string_append(text, run->status == ROTA_STATUS_OK ? " in " : " after ");
        g_string_append(text, rota_duration_format_rough(run->finished - run->started).text);
    }
    if (run->message)
        g_string_append_printf(text, ": %s", run->message);

    if (is_to_be_resumed(event))
        g_string_append(text, "; it will go on from its checkpoint");
    else if (event->successor)
        g_string_append_printf(text, "; trying again in %s",
                               rota_duration_format_rough(event->successor_delay).text);
    say(run, (RotaLogLine){ .level = level_of_end(event), .message = text->str, .record = run });
}

static void on_event(const RotaEvent *event, gpointer data)
{
    EventLog *event_log = data;

    if (event->kind == ROTA_EVENT_STARTED) {
        tell_start(event_log->text, event->run);
    } else if (event->kind == ROTA_EVENT_LOGGED) {
        say(event->run, (RotaLogLine){ .level = event->level, .message = event->text });
    } else if (event->kind == ROTA_EVENT_PRINTED || event->kind == ROTA_EVENT_PRINTED_LATE) {
        tell_output(event_log, event);
        if (event->size == 0)
            finish_story(event_log, event->run);
    } else if (event->kind == ROTA_EVENT_PROGRESSED) {
        tell_progress(event_log, event);
    } else if (event->kind == ROTA_EVENT_ENDED && is_news(event)) {
        finish_story(event_log, event->run);
        tell_end(event_log->text, event);
    }
}

EventLog *event_log_new(RotaEvents *events)
{
    EventLog *event_log = g_new(EventLog, 1);

    event_log->events = events;
    event_log->stories = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    event_log->text = g_string_new(NULL);
    rota_events_listen(events, on_event, event_log);
    return event_log;
}

void event_log_free(EventLog *event_log)
{
    rota_events_unlisten(event_log->events, on_event, event_log);
    g_hash_table_unref(event_log->stories);
    g_string_free(event_log->text, TRUE);
    g_free(event_log);
}
