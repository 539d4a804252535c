/* Lays out a line of the log. printf would cost more than a short run does, so the pieces are
 * appended by hand. */

#include "daemon/log-layout.h"

#include <inttypes.h>
#include <unistd.h>

#include "lib/base/digits.h"
#include "lib/base/json.h"
#include "lib/base/print.h"
#include "lib/base/text.h"
#include "lib/calendar/zone.h"
#include "model/record.h"

/* In columns. A source is a job's name and its run's id; a wider one pushes only its own line. */
enum { WIDEST_SOURCE = 36, FIRST_RUNS_WIDTH = sizeof " #99" - 1, LEVEL_WIDTH = sizeof "warning" };

enum { DATE_LENGTH = sizeof "2027-01-01T" - 1, SECOND_LENGTH = sizeof "2027-01-01T00:00:00" - 1 };

#define PLAIN "\033[0m"
#define BOLD "\033[0;1m"
#define DIM "\033[0;2m"
#define RED "\033[0;31m"
#define GREEN "\033[0;32m"
#define YELLOW "\033[0;33m"

static const struct {
    const char *colour;
    const char *journal_prefix; /* the priority, as sd-daemon(3) spells it */
} levels[] = {
    [ROTA_LOG_DEBUG] = { DIM, "<7>" },
    [ROTA_LOG_INFO] = { PLAIN, "<6>" },
    [ROTA_LOG_WARNING] = { YELLOW, "<4>" },
    [ROTA_LOG_ERROR] = { RED, "<3>" },
};

struct LogLayout {
    LogFormat format;
    bool has_colour;
    bool is_journal;
    RotaZone *local; /* for text on a terminal, where the time of day is enough; otherwise NULL */
    size_t source_width;
    int64_t second; /* the last that was spelt, since 1970 */
    RotaInstantText second_text;
    GString *out;
    GString *printable;
};

static void append_number(GString *out, uint64_t number, size_t fewest_digits)
{
    char digits[ROTA_DIGITS_SIZE];

    g_string_append_len(out, digits, rota_digits(digits, number, fewest_digits) - digits);
}

/* With its milliseconds even when they are zero, so that all times are as wide. */
static void append_time(LogLayout *layout, GString *out, RotaInstant time)
{
    int64_t second = rota_floor_div(time, ROTA_SECOND);
    gssize from = layout->local ? DATE_LENGTH : 0;

    if (second != layout->second) {
        layout->second = second;
        layout->second_text =
            rota_instant_format_at(time, layout->local ? rota_zone_offset(layout->local, time) : 0);
    }
    g_string_append_len(out, layout->second_text.text + from, SECOND_LENGTH - from);
    g_string_append_c(out, '.');
    append_number(out, (uint64_t)(time - second * ROTA_SECOND) / ROTA_MILLISECOND, 3);
    if (!layout->local)
        g_string_append_c(out, 'Z');
}

static void paint(LogLayout *layout, const char *colour)
{
    if (layout->has_colour)
        g_string_append(layout->out, colour);
}

static void pad(GString *out, size_t used, size_t width)
{
    for (; used < width; used++)
        g_string_append_c(out, ' ');
}

static void append_time_and_level(LogLayout *layout, RotaLogLevel level, RotaInstant now)
{
    const char *name = rota_log_level_name(level);

    paint(layout, DIM);
    append_time(layout, layout->out, now);
    g_string_append_c(layout->out, ' ');
    if (level > ROTA_LOG_INFO)
        paint(layout, levels[level].colour);
    pad(g_string_append(layout->out, name), strlen(name), LEVEL_WIDTH);
}

/* The job and the run, or "rota". The column grows as run ids do. */
static void append_source(LogLayout *layout, const RotaLogLine *line)
{
    GString *out = layout->out;
    size_t from = out->len;
    const char *name = line->job ? line->job : "rota";

    rota_text_append_printable(out, name, strlen(name));
    if (line->run)
        append_number(g_string_append(out, " #"), (uint64_t)line->run, 1);

    size_t width = rota_text_width(out->str + from);
    if (width <= WIDEST_SOURCE)
        layout->source_width = MAX(layout->source_width, width);
    pad(out, width, layout->source_width);
}

/* Starts and successes are routine, and must not drown what the runs have to say. */
static const char *colour_of(const RotaLogLine *line, RotaLogLevel level)
{
    if (line->record && line->record->status == ROTA_STATUS_RUNNING)
        return DIM;
    if (line->record && line->record->status == ROTA_STATUS_OK)
        return GREEN;
    return levels[level].colour;
}

static void lay_out_text(LogLayout *layout, const RotaLogLine *line, RotaInstant now)
{
    RotaLogLevel level = MIN(line->level, ROTA_LOG_ERROR);

    if (layout->is_journal)
        g_string_append(layout->out, levels[level].journal_prefix);
    else
        append_time_and_level(layout, level, now);
    paint(layout, BOLD);
    append_source(layout, line);
    paint(layout, colour_of(line, level));
    g_string_append(layout->out, line->is_output ? "  | " : "  ");
    rota_text_append_printable(layout->out, line->message, strlen(line->message));
    paint(layout, PLAIN);
}

/* The text is spelt out as in the other format, so that both say the same. */
static void put_printable(LogLayout *layout, Json *json, const char *key, const char *text)
{
    GString *printable = g_string_truncate(layout->printable, 0);

    rota_text_append_printable(printable, text, strlen(text));
    json_put_bytes(json, key, printable->str, printable->len);
}

static void put_time(LogLayout *layout, Json *json, const char *key, RotaInstant time)
{
    if (time == ROTA_NEVER)
        return;
    append_time(layout, g_string_truncate(layout->printable, 0), time);
    json_put_text(json, key, layout->printable->str);
}

static void put_record(LogLayout *layout, Json *json, const RotaRecord *record)
{
    json_put_text(json, "status", rota_status_name(record->status));
    json_put_text(json, "cause", rota_cause_name(record->cause));
    put_time(layout, json, "due", record->due);
    put_time(layout, json, "started", record->started);
    put_time(layout, json, "finished", record->finished);
    json_put_number(json, "attempt", record->attempt);
    json_put_number(json, "count", record->count);
}

static void lay_out_json(LogLayout *layout, const RotaLogLine *line, RotaInstant now)
{
    Json json = { g_string_append_c(layout->out, '{') };

    put_time(layout, &json, "time", now);
    json_put_text(&json, "level", rota_log_level_name(line->level));
    if (line->job)
        put_printable(layout, &json, "job", line->job);
    if (line->run)
        json_put_number(&json, "run", line->run);
    if (line->record)
        put_record(layout, &json, line->record);
    if (line->is_output)
        json_put_truth(&json, "output", true);
    put_printable(layout, &json, "message", line->message);
    json_close_object(&json);
}

const GString *log_layout_line(LogLayout *layout, const RotaLogLine *line, RotaInstant now)
{
    g_string_truncate(layout->out, 0);
    if (layout->format == LOG_FORMAT_JSON)
        lay_out_json(layout, line, now);
    else
        lay_out_text(layout, line, now);
    return g_string_append_c(layout->out, '\n');
}

void log_layout_fit(LogLayout *layout, const char *job)
{
    size_t width = rota_text_width(job) + FIRST_RUNS_WIDTH;

    if (width <= WIDEST_SOURCE)
        layout->source_width = MAX(layout->source_width, width);
}

LogLayout *log_layout_new(LogFormat format, int fd)
{
    LogLayout *layout = g_new(LogLayout, 1);

    *layout = (LogLayout){
        .format = format,
        .has_colour = wants_colour(fd),
        .is_journal = leads_to_journal(fd),
        .local = format == LOG_FORMAT_TEXT && isatty(fd) ? rota_zone_get(NULL, NULL) : NULL,
        .second = ROTA_NEVER,
        .out = g_string_sized_new((size_t)8 * LOG_SHORT_TEXT),
        .printable = g_string_sized_new((size_t)4 * LOG_SHORT_TEXT),
    };
    return layout;
}

void log_layout_free(LogLayout *layout)
{
    g_clear_pointer(&layout->local, rota_zone_unref);
    g_string_free(layout->out, TRUE);
    g_string_free(layout->printable, TRUE);
    g_free(layout);
}
