/* The daemon's log on standard error, as aligned text or as JSON lines. */

#pragma once

#include "config/config.h"

typedef enum { LOG_FORMAT_TEXT, LOG_FORMAT_JSON } LogFormat;

typedef struct Logger Logger;

/* Becomes the log's handler. The caller owns it, and frees it when no other thread logs. */
Logger *logger_new(LogFormat format, RotaLogLevel least);
void logger_free(Logger *logger);

/* Makes the column of job names wide enough for this file. */
void logger_fit(Logger *logger, const Config *config);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Logger, logger_free)
