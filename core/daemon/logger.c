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

struct Logger {
    RotaLogLevel least;
    int fd; /* a copy of standard error, which is taken over for what plugins print */
    LogLayout *spare_layout; /* for the last line, which cannot wait for the lock */
    GThread *thread;
    int pieces;  /* atomic: how many have been written */
    int is_busy; /* atomic: some lines are yet to be written */

    GMutex lock; /* guards the rest */
    GCond changed;
    LogLayout *layout;
    GString *waiting; /* NULL for nothing */
    uint64_t dropped;
    bool is_stalled; /* a flush gave up, and no batch has ended since */
    bool is_writing;
    bool is_closing;
};

/* What cannot be written, to a closed pipe or a full disk, is lost. */
static void write_batch(Logger *logger, const GString *batch)
{
    for (size_t done = 0; done < batch->len; done += PIECE) {
        if (!write_all(logger->fd, batch->str + done, MIN(batch->len - done, PIECE)))
            return;
        g_atomic_int_inc(&logger->pieces);
    }
}

/* NULL once the logger is closed. */
static GString *take_batch(Logger *logger)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&logger->lock);

    logger->is_writing = logger->is_stalled = false;
    g_atomic_int_set(&logger->is_busy, logger->waiting != NULL);
    g_cond_broadcast(&logger->changed);
    while (!logger->waiting && !logger->is_closing)
        g_cond_wait(&logger->changed, &logger->lock);
    logger->is_writing = true;
    return g_steal_pointer(&logger->waiting);
}

static gpointer write_until_closed(gpointer logger)
{
    for (GString *batch; (batch = take_batch(logger));) {
        write_batch(logger, batch);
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
    const GString *text = log_layout_line(logger->layout, line, rota_clock_wall());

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
    logger->layout = log_layout_new(format, STDERR_FILENO);
    logger->spare_layout = log_layout_new(format, STDERR_FILENO);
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
        log_layout_fit(logger->layout, config->jobs[i].name);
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
    const GString *text = log_layout_line(logger->spare_layout, line, rota_clock_wall());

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
    log_layout_free(logger->layout);
    log_layout_free(logger->spare_layout);
    g_mutex_clear(&logger->lock);
    g_free(logger);
}
