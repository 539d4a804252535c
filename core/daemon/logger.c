/* Writes the log, as text or JSON, from a thread of its own: a stalled reader stalls no job. */

#include "daemon/logger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/digits.h"
#include "lib/base/json.h"
#include "lib/base/print.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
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

/* Lays out lines, for one thread at a time. printf would cost more than a short run does, so the
 * pieces are appended by hand. */
typedef struct {
    LogFormat format;
    bool has_colour;
    bool is_journal;
    RotaZone *local; /* for text on a terminal, where the time of day is enough; otherwise NULL */
    size_t source_width;
    int64_t second; /* the last that was spelt, since 1970 */
    RotaInstantText second_text;
    GString *out;
    GString *printable;
} LogLayout;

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

    char *text = layout->second_text.text;
    uint64_t milliseconds = (uint64_t)(time - second * ROTA_SECOND) / ROTA_MILLISECOND;
    char *end = rota_digits(text + SECOND_LENGTH + 1, milliseconds, 3);

    text[SECOND_LENGTH] = '.';
    if (!layout->local)
        *end++ = 'Z';
    g_string_append_len(out, text + from, end - text - from);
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

static void widen_source(LogLayout *layout, size_t width)
{
    if (width <= WIDEST_SOURCE)
        layout->source_width = MAX(layout->source_width, width);
}

/* The job and the run, or "rota". The column grows as run ids do. */
static void append_source(LogLayout *layout, const RotaLogLine *line)
{
    GString *out = layout->out;
    size_t from = out->len;
    const char *name = line->job ? line->job : "rota";
    char id[2 + ROTA_DIGITS_SIZE] = " #";

    rota_text_append_printable(out, name, strlen(name));
    if (line->run)
        g_string_append_len(out, id, rota_digits(id + 2, (uint64_t)line->run, 1) - id);

    size_t width = rota_text_width(out->str + from);
    widen_source(layout, width);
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
    put_time(layout, json, "ready", record_ready(record));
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

/* The line with its newline. It lasts until the next call. */
static const GString *lay_out(LogLayout *layout, const RotaLogLine *line, RotaInstant now)
{
    g_string_truncate(layout->out, 0);
    if (layout->format == LOG_FORMAT_JSON)
        lay_out_json(layout, line, now);
    else
        lay_out_text(layout, line, now);
    return g_string_append_c(layout->out, '\n');
}

/* Text suits itself to where it goes: a terminal, the journal, or anything else. */
static LogLayout layout_for(LogFormat format, int fd)
{
    return (LogLayout){
        .format = format,
        .has_colour = wants_colour(fd),
        .is_journal = leads_to_journal(fd),
        .local = format == LOG_FORMAT_TEXT && isatty(fd) ? rota_zone_get(NULL, NULL) : NULL,
        .second = ROTA_NEVER,
        .out = g_string_sized_new((size_t)8 * LOG_SHORT_TEXT),
        .printable = g_string_sized_new((size_t)4 * LOG_SHORT_TEXT),
    };
}

static void layout_clear(LogLayout *layout)
{
    g_clear_pointer(&layout->local, rota_zone_unref);
    g_string_free(layout->out, TRUE);
    g_string_free(layout->printable, TRUE);
}

enum {
    ROOM = 8 << 20,
    ROOM_FOR_BULK = 4 << 20,
    PIECE = 16 << 10, /* small enough that a slow reader is seen to make progress */
};

/* How long a flush waits for the reader to take one piece. */
#define FLUSH_TIMEOUT (2 * G_TIME_SPAN_SECOND)

/* A pause after each batch, so that a busy daemon's lines share a write and a wake-up. */
#define BATCH_PAUSE (2 * G_TIME_SPAN_MILLISECOND)

struct Logger {
    RotaLogLevel least;
    int fd; /* a copy of standard error, which is taken over for what plugins print */
    LogLayout spare_layout; /* for the last line, which cannot wait for the lock */
    GThread *thread;
    int pieces;  /* atomic: how many have been written */
    int is_busy; /* atomic: some lines are yet to be written */

    GMutex lock; /* guards the rest */
    GCond changed;
    LogLayout layout;
    GString *waiting; /* NULL for nothing */
    uint64_t dropped;
    bool is_stalled; /* a flush gave up, and no batch has ended since */
    bool is_writing;
    bool is_closing;

    SharedPage *page;      /* NULL until logger_continue() */
    int64_t logged_before; /* by earlier daemons */
    int64_t position;      /* of the message that is being handled; 0 between two */
    GThread *handler;      /* the thread that does so */
    int64_t last_position; /* of the last that was handled whole */
};

/* Whole lines if it can be, so that a kill between two pieces leaves no half line. */
static size_t size_of_piece(const char *bytes, size_t left)
{
    const char *end = left > PIECE ? memrchr(bytes, '\n', PIECE) : NULL;

    return end ? (size_t)(end + 1 - bytes) : MIN(left, PIECE);
}

/* What cannot be written, to a closed pipe or a full disk, is lost. */
static void write_batch(Logger *logger, const GString *batch)
{
    for (size_t done = 0, size; done < batch->len; done += size) {
        size = size_of_piece(batch->str + done, batch->len - done);
        if (!write_all(logger->fd, batch->str + done, size))
            return;
        g_atomic_int_inc(&logger->pieces);
    }
}

/* For messages that have given no line. The caller has the lock. */
static void note_if_all_written(Logger *logger)
{
    if (logger->page && !logger->waiting && !logger->is_writing)
        logger->page->logged = logger->last_position;
}

/* NULL once the logger is closed. It has all the lines of the messages up to `position`, and none
 * of a later one. */
static GString *take_batch(Logger *logger, int64_t *position)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger->lock);

    logger->is_writing = logger->is_stalled = false;
    note_if_all_written(logger);
    g_atomic_int_set(&logger->is_busy, logger->waiting != NULL);
    g_cond_broadcast(&logger->changed);
    while ((!logger->waiting || logger->position) && !logger->is_closing)
        g_cond_wait(&logger->changed, &logger->lock);
    logger->is_writing = true;
    *position = logger->last_position;
    return g_steal_pointer(&logger->waiting);
}

static gpointer write_until_closed(gpointer data)
{
    Logger *logger = data;
    int64_t position;

    for (GString *batch; (batch = take_batch(logger, &position));) {
        write_batch(logger, batch);
        if (position)
            logger->page->logged = position;
        g_string_free(batch, TRUE);
        g_usleep(BATCH_PAUSE);
    }
    return NULL;
}

/* Bulk lines run out of room first. */
static bool has_room(const Logger *logger, bool is_bulk)
{
    return !logger->waiting || logger->waiting->len < (is_bulk ? ROOM_FOR_BULK : ROOM);
}

/* False if the reader has stopped reading. */
static bool wait_until_written(Logger *logger)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger->lock);

    while ((logger->waiting || logger->is_writing) && !logger->is_stalled) {
        int pieces = g_atomic_int_get(&logger->pieces);

        if (!g_cond_wait_until(&logger->changed, &logger->lock,
                               g_get_monotonic_time() + FLUSH_TIMEOUT))
            logger->is_stalled = logger->is_writing && pieces == g_atomic_int_get(&logger->pieces);
    }
    return !logger->is_stalled;
}

static void write_line(Logger *logger, const RotaLogLine *line)
{
    const GString *text = lay_out(&logger->layout, line, rota_clock_wall());

    if (!logger->waiting) {
        logger->waiting = g_string_new(NULL);
        g_atomic_int_set(&logger->is_busy, true);
        g_cond_broadcast(&logger->changed);
    }
    g_string_append_len(logger->waiting, text->str, (gssize)text->len);
}

static void report_dropped(Logger *logger)
{
    g_autofree char *message = g_strdup_printf(
        "%" PRIu64 " lines were dropped: the log was not read in time", logger->dropped);

    write_line(logger, &(RotaLogLine){ .level = ROTA_LOG_WARNING, .message = message });
    logger->dropped = 0;
}

static void handle_line(const RotaLogLine *line, gpointer data)
{
    Logger *logger = data;

    if (line->level < logger->least)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger->lock);
    if (logger->position && logger->position <= logger->logged_before &&
        logger->handler == g_thread_self())
        return;
    if (!has_room(logger, line->is_output)) {
        logger->dropped++;
        return;
    }

    /* Only once there is room for every kind of line, or the notices would use up the rest. */
    if (logger->dropped && has_room(logger, true))
        report_dropped(logger);
    write_line(logger, line);
}

Logger *logger_new(LogFormat format, RotaLogLevel least)
{
    Logger *logger = g_new0(Logger, 1);
    g_autoptr(GError) error = NULL;

    logger->least = least;
    logger->fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    logger->layout = layout_for(format, STDERR_FILENO);
    logger->spare_layout = layout_for(format, STDERR_FILENO);
    g_mutex_init(&logger->lock);
    g_cond_init(&logger->changed);
    logger->thread = rota_thread_start("rota-log", write_until_closed, logger, &error);
    if (!logger->thread)
        _exit((int)complain(STATUS_FAILED, "%s", error->message));
    rota_log_set_handler(handle_line, logger);
    return logger;
}

void logger_fit(Logger *logger, const Config *config)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger->lock);

    for (size_t i = 0; i < config->job_count; i++)
        widen_source(&logger->layout, rota_text_width(config->jobs[i].name) + FIRST_RUNS_WIDTH);
}

void logger_continue(Logger *logger, SharedPage *page)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger->lock);

    logger->page = page;
    logger->logged_before = logger->last_position = page->logged;
}

void logger_set_position(int64_t sequence, gpointer data)
{
    Logger *logger = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger->lock);

    logger->last_position = MAX(logger->last_position, logger->position);
    logger->position = sequence;
    logger->handler = g_thread_self();
    note_if_all_written(logger);
    if (!sequence && logger->waiting && !logger->is_writing)
        g_cond_broadcast(&logger->changed);
}

void logger_flush(Logger *logger)
{
    g_mutex_lock(&logger->lock);
    if (logger->dropped)
        report_dropped(logger);
    g_mutex_unlock(&logger->lock);
    wait_until_written(logger);
}

/* Gives the earlier lines a moment to be written, then writes this one itself. */
void logger_write_last(Logger *logger, const RotaLogLine *line)
{
    enum { MOST_MILLISECONDS = 200 };
    const GString *text = lay_out(&logger->spare_layout, line, rota_clock_wall());

    for (int i = 0; i < MOST_MILLISECONDS && g_atomic_int_get(&logger->is_busy); i++)
        poll(NULL, 0, 1);
    write_all(logger->fd, text->str, text->len);
}

void logger_free(Logger *logger)
{
    rota_log_set_handler(NULL, NULL);

    /* A thread that is stuck in write(2) keeps the logger, and ends with the process. */
    if (!wait_until_written(logger))
        return;

    g_mutex_lock(&logger->lock);
    logger->is_closing = true;
    g_cond_broadcast(&logger->changed);
    g_mutex_unlock(&logger->lock);
    g_thread_join(logger->thread);
    g_cond_clear(&logger->changed);
    close(logger->fd);
    layout_clear(&logger->layout);
    layout_clear(&logger->spare_layout);
    g_mutex_clear(&logger->lock);
    g_free(logger);
}
