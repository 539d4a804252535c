/* Lays out each line of the daemon's log. */

#include "cli/logger.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "base/time.h"
#include "cli/log-sink.h"
#include "cli/print.h"

enum { WIDEST_NAME = 24, RUN_WIDTH = 5 };

#define PLAIN "\033[0m"
#define DIM "\033[2m"
#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"

struct Logger {
    LogFormat format;
    RotaLogLevel least;
    bool has_colour;
    RotaZone *local; /* on a terminal, where the time of day is enough; otherwise NULL */
    LogSink *sink;

    GMutex lock; /* for the rest */
    GString *line;
    size_t source_width;
    uint64_t dropped;
};

/* With its milliseconds even when they are zero, so that all stamps are as wide. */
static void append_time(GString *out, RotaInstant now, const RotaZone *local)
{
    RotaInstant second = rota_floor_div(now, ROTA_SECOND) * ROTA_SECOND;
    RotaInstantText text = rota_instant_format_at(second, local ? rota_zone_offset(local, now) : 0);
    size_t from = local ? strlen("2027-01-01T") : 0;
    int ms = (int)((now - second) / ROTA_MILLISECOND);
    char fraction[] = { '.',
                        (char)('0' + ms / 100),
                        (char)('0' + ms / 10 % 10),
                        (char)('0' + ms % 10),
                        local ? '\0' : 'Z',
                        '\0' };

    g_string_append_len(out, text.text + from, (gssize)(strlen("2027-01-01T00:00:00") - from));
    g_string_append(out, fraction);
}

static void paint(Logger *logger, const char *colour)
{
    if (logger->has_colour)
        g_string_append(logger->line, colour);
}

static void pad(GString *out, size_t from, size_t width)
{
    for (size_t used = rota_text_width(out->str + from); used < width; used++)
        g_string_append_c(out, ' ');
}

/* The job and the run, or "rota". The column grows as run ids do. */
static void append_source(Logger *logger, const RotaLogLine *line)
{
    GString *out = logger->line;
    size_t from = out->len;
    const char *name = line->job ? line->job : "rota";

    rota_text_append_printable(out, name, strlen(name));
    if (line->run)
        g_string_append_printf(out, " #%" PRId64, line->run);
    if (out->len - from <= WIDEST_NAME + 2 * RUN_WIDTH)
        logger->source_width = MAX(logger->source_width, rota_text_width(out->str + from));
    pad(out, from, logger->source_width);
}

static const char *colour_of(const RotaLogLine *line)
{
    static const char *const colours[] = { DIM, PLAIN, YELLOW, RED };

    return line->record && line->record->status == ROTA_STATUS_OK ? GREEN : colours[line->level];
}

static void lay_out_text(Logger *logger, const RotaLogLine *line, RotaInstant now)
{
    GString *out = logger->line;

    paint(logger, DIM);
    append_time(out, now, logger->local);
    paint(logger, PLAIN);
    paint(logger, line->level > ROTA_LOG_INFO ? colour_of(line) : DIM);
    g_string_append_c(out, ' ');
    g_string_append(out, rota_log_level_name(line->level));
    pad(out, out->len - strlen(rota_log_level_name(line->level)), strlen("warning "));
    paint(logger, PLAIN BOLD);
    append_source(logger, line);
    paint(logger, PLAIN);
    paint(logger, colour_of(line));
    g_string_append(out, line->is_output ? "  | " : "  ");
    rota_text_append_printable(out, line->message, strlen(line->message));
    paint(logger, PLAIN);
}

/* Printable text has only these three characters left that JSON must escape. json-glib's tree costs
 * several times what a short run does. */
static void append_member(GString *out, const char *name, const char *text)
{
    g_autofree char *printable = rota_text_printable(text);

    g_string_append(g_string_append(g_string_append(out, ",\""), name), "\":\"");
    for (const char *at = printable; *at; at++) {
        if (*at == '"' || *at == '\\' || *at == '\t')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at == '\t' ? 't' : *at);
    }
    g_string_append_c(out, '"');
}

static void append_record(GString *out, const RotaRecord *record)
{
    append_member(out, "status", rota_status_name(record->status));
    append_member(out, "cause", rota_cause_name(record->cause));
    append_member(out, "due", rota_instant_format(record->due).text);
    if (record->started != ROTA_NEVER)
        append_member(out, "started", rota_instant_format(record->started).text);
    g_string_append_printf(out, ",\"attempt\":%u,\"count\":%" PRId64, record->attempt,
                           record->count);
}

static void lay_out_json(GString *out, const RotaLogLine *line, RotaInstant now)
{
    g_string_append(out, "{\"time\":\"");
    append_time(out, now, NULL);
    g_string_append_c(out, '"');
    append_member(out, "level", rota_log_level_name(line->level));
    if (line->job)
        append_member(out, "job", line->job);
    if (line->run)
        g_string_append_printf(out, ",\"run\":%" PRId64, line->run);
    if (line->record)
        append_record(out, line->record);
    if (line->is_output)
        g_string_append(out, ",\"output\":true");
    append_member(out, "message", line->message);
    g_string_append_c(out, '}');
}

static bool write_line(Logger *logger, const RotaLogLine *line, bool is_bulk)
{
    g_string_truncate(logger->line, 0);
    if (logger->format == LOG_FORMAT_JSON)
        lay_out_json(logger->line, line, rota_clock_wall());
    else
        lay_out_text(logger, line, rota_clock_wall());
    return log_sink_write(logger->sink, g_string_append_c(logger->line, '\n'), is_bulk);
}

/* As bulk, the notice waits until there is room for every kind of line again. */
static void confess_dropped(Logger *logger, bool is_bulk)
{
    char message[96];

    g_snprintf(message, sizeof message,
               "%" PRIu64 " lines were dropped: the log was not read in time", logger->dropped);
    if (write_line(logger, &(RotaLogLine){ .level = ROTA_LOG_WARNING, .message = message },
                   is_bulk))
        logger->dropped = 0;
}

static void handle_line(const RotaLogLine *line, gpointer data)
{
    Logger *logger = data;

    if (line->level < logger->least)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger->lock);
    if (logger->dropped)
        confess_dropped(logger, true);
    if (!write_line(logger, line, line->is_output))
        logger->dropped++;
}

Logger *logger_new(LogFormat format, RotaLogLevel least)
{
    Logger *logger = g_new0(Logger, 1);

    logger->format = format;
    logger->least = least;
    logger->has_colour = wants_colour(STDERR_FILENO);
    logger->local = isatty(STDERR_FILENO) ? rota_zone_get(NULL, NULL) : NULL;
    logger->sink = log_sink_new(STDERR_FILENO);
    logger->line = g_string_new(NULL);
    g_mutex_init(&logger->lock);
    rota_log_set_handler(handle_line, logger);
    return logger;
}

void logger_fit(Logger *logger, const Config *config)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger->lock);

    for (size_t i = 0; i < config->job_count; i++) {
        size_t width = rota_text_width(config->jobs[i].name);
        logger->source_width = MAX(logger->source_width, MIN(width, WIDEST_NAME) + RUN_WIDTH);
    }
}

void logger_free(Logger *logger)
{
    if (logger->dropped)
        confess_dropped(logger, false);
    rota_log_set_handler(NULL, NULL);
    log_sink_free(logger->sink);
    g_clear_pointer(&logger->local, rota_zone_unref);
    g_string_free(logger->line, TRUE);
    g_mutex_clear(&logger->lock);
    g_free(logger);
}
