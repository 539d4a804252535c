/* Decides which lines reach the log, and owns up to those that found no room. */

#include "cli/logger.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "cli/log-sink.h"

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

static void confess_dropped(Logger *logger)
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
        confess_dropped(logger);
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
        confess_dropped(logger);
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
