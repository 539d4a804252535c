/* The daemon's log on standard error. It never waits for its reader, but at the end. */

#pragma once

#include "config/config.h"
#include "lib/base/log.h"
#include "supervisor/protocol.h"

typedef enum { LOG_FORMAT_TEXT, LOG_FORMAT_JSON } LogFormat;

/* A line whose job and message are each shorter than this is laid out with no allocation. */
enum { LOG_SHORT_TEXT = 1024 };

typedef struct Logger Logger;

/* Becomes the log's handler. The caller owns it, and frees it when no other thread logs. */
Logger *logger_new(LogFormat format, RotaLogLevel least);
void logger_free(Logger *logger);

/* Makes the column of job names wide enough for this file. */
void logger_fit(Logger *logger, const Config *config);

/* From now on, records in the page how far the supervisor's messages have been written, and leaves
 * out what an earlier daemon has. */
void logger_continue(Logger *logger, SharedPage *page);

/* A PositionFunc: what this thread logs comes of the supervisor's message of that sequence. */
void logger_set_position(int64_t sequence, gpointer data);

/* Waits until all is written, or the reader has stopped reading. */
void logger_flush(Logger *logger);

/* For the one last line of a process that is dying; see LOG_SHORT_TEXT. It is async-signal-safe. */
void logger_write_last(Logger *logger, const RotaLogLine *line);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Logger, logger_free)
