/* Writes the log from a thread of its own, so that a stalled reader stalls no job. */

#include "daemon/logger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "lib/base/print.h"
#include "lib/base/thread.h"

enum {
    ROOM = 8 << 20,
    ROOM_FOR_BULK = 4 << 20,
    PIECE = 16 << 10, /* small enough that a slow reader is seen to make progress */
};

/* How long a flush waits for the reader to take one piece. */
#define FLUSH_TIMEOUT (2 * G_TIME_SPAN_SECOND)

/* A pause after each batch, so that a busy daemon's lines share a write and a wake-up. */
#define BATCH_PAUSE (2 * G_TIME_SPAN_MILLISECOND)

/* A bounded buffer, and the thread that empties it. Any thread may use it. */
typedef struct {
    int fd;
    GThread *thread;
    int pieces;  /* atomic: how many have been written */
    int is_busy; /* atomic: some lines are yet to be written */

    GMutex lock; /* guards the rest */
    GCond changed;
    GString *waiting; /* NULL for nothing */
    bool is_writing;
    bool is_stalled; /* a flush gave up, and no batch has ended since */
    bool is_closing;
} LogSink;

/* What cannot be written, to a closed pipe or a full disk, is lost. */
static void write_batch(LogSink *sink, const GString *batch)
{
    for (size_t done = 0; done < batch->len; done += PIECE) {
        if (!write_all(sink->fd, batch->str + done, MIN(batch->len - done, PIECE)))
            return;
        g_atomic_int_inc(&sink->pieces);
    }
}

/* NULL once the sink is closed. */
static GString *take_batch(LogSink *sink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    sink->is_writing = sink->is_stalled = false;
    g_atomic_int_set(&sink->is_busy, sink->waiting != NULL);
    g_cond_broadcast(&sink->changed);
    while (!sink->waiting && !sink->is_closing)
        g_cond_wait(&sink->changed, &sink->lock);
    sink->is_writing = true;
    return g_steal_pointer(&sink->waiting);
}

static gpointer write_until_closed(gpointer sink)
{
    for (GString *batch; (batch = take_batch(sink));) {
        write_batch(sink, batch);
        g_string_free(batch, TRUE);
        g_usleep(BATCH_PAUSE);
    }
    return NULL;
}

static LogSink *log_sink_new(int fd)
{
    LogSink *sink = g_new0(LogSink, 1);
    g_autoptr(GError) error = NULL;

    sink->fd = fd;
    g_mutex_init(&sink->lock);
    g_cond_init(&sink->changed);
    sink->thread = rota_thread_start("rota-log", write_until_closed, sink, &error);
    if (!sink->thread)
        _exit((int)complain(STATUS_FAILED, "%s", error->message));
    return sink;
}

/* Bulk lines run out of room first. */
static bool log_sink_has_room(LogSink *sink, bool is_bulk)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    return !sink->waiting || sink->waiting->len < (is_bulk ? ROOM_FOR_BULK : ROOM);
}

static void log_sink_write(LogSink *sink, const GString *line)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    if (!sink->waiting) {
        sink->waiting = g_string_new(NULL);
        g_atomic_int_set(&sink->is_busy, true);
        g_cond_broadcast(&sink->changed);
    }
    g_string_append_len(sink->waiting, line->str, (gssize)line->len);
}

/* Gives the earlier lines a moment to be written, then writes this one itself. */
static void log_sink_write_last(LogSink *sink, const GString *line)
{
    enum { MOST_MILLISECONDS = 200 };

    for (int i = 0; i < MOST_MILLISECONDS && g_atomic_int_get(&sink->is_busy); i++)
        poll(NULL, 0, 1);
    write_all(sink->fd, line->str, line->len);
}

/* False if the reader has stopped reading. */
static bool log_sink_flush(LogSink *sink)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sink->lock);

    while ((sink->waiting || sink->is_writing) && !sink->is_stalled) {
        int pieces = g_atomic_int_get(&sink->pieces);

        if (!g_cond_wait_until(&sink->changed, &sink->lock, g_get_monotonic_time() + FLUSH_TIMEOUT))
            sink->is_stalled = sink->is_writing && pieces == g_atomic_int_get(&sink->pieces);
    }
    return !sink->is_stalled;
}

static void log_sink_free(LogSink *sink)
{
    /* A thread that is stuck in write(2) keeps the sink, and ends with the process. */
    if (!log_sink_flush(sink))
        return;

    g_mutex_lock(&sink->lock);
    sink->is_closing = true;
    g_cond_broadcast(&sink->changed);
    g_mutex_unlock(&sink->lock);
    g_thread_join(sink->thread);
    g_mutex_clear(&sink->lock);
    g_cond_clear(&sink->changed);
    g_free(sink);
}

struct Logger {
    RotaLogLevel least;
    int fd; /* a copy of standard error, which is taken over for what plugins print */
    LogSink *sink;
    LogLayout *spare_layout; /* for the last line, which cannot wait for the lock */

    GMutex lock; /* guards the rest */
    LogLayout *layout;
    uint64_t dropped;
};

static void write_line(Logger *logger, const RotaLogLine *line)
{
    log_sink_write(logger->sink, log_layout_line(logger->layout, line, rota_clock_wall()));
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
    if (!log_sink_has_room(logger->sink, line->is_output)) {
        logger->dropped++;
        return;
    }

    /* Only once there is room for every kind of line, or the notices would use up the rest. */
    if (logger->dropped && log_sink_has_room(logger->sink, true))
        report_dropped(logger);
    write_line(logger, line);
}

Logger *logger_new(LogFormat format, RotaLogLevel least)
{
    Logger *logger = g_new0(Logger, 1);

    logger->least = least;
    logger->fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    logger->sink = log_sink_new(logger->fd);
    logger->layout = log_layout_new(format, STDERR_FILENO);
    logger->spare_layout = log_layout_new(format, STDERR_FILENO);
    g_mutex_init(&logger->lock);
    rota_log_set_handler(handle_line, logger);
    return logger;
}

void logger_fit(Logger *logger, const Config *config)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger->lock);

    for (size_t i = 0; i < config->job_count; i++)
        log_layout_fit(logger->layout, config->jobs[i].name);
}

void logger_flush(Logger *logger)
{
    g_mutex_lock(&logger->lock);
    if (logger->dropped)
        report_dropped(logger);
    g_mutex_unlock(&logger->lock);
    log_sink_flush(logger->sink);
}

void logger_write_last(Logger *logger, const RotaLogLine *line)
{
    log_sink_write_last(logger->sink,
                        log_layout_line(logger->spare_layout, line, rota_clock_wall()));
}

void logger_free(Logger *logger)
{
    rota_log_set_handler(NULL, NULL);
    log_sink_free(logger->sink);
    close(logger->fd);
    log_layout_free(logger->layout);
    log_layout_free(logger->spare_layout);
    g_mutex_clear(&logger->lock);
    g_free(logger);
}
