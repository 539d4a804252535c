/* The forms that a line of the daemon's log can take. */

#pragma once

#include "lib/base/log.h"
#include "lib/base/time.h"

typedef enum { LOG_FORMAT_TEXT, LOG_FORMAT_JSON } LogFormat;

/* A line whose job and message are each shorter than this is laid out with no allocation. */
enum { LOG_SHORT_TEXT = 1024 };

/* One thread at a time may use it. */
typedef struct LogLayout LogLayout;

/* Text suits itself to what `fd` leads to: a terminal, the journal, or anything else. The caller
 * owns the result. */
LogLayout *log_layout_new(LogFormat format, int fd);
void log_layout_free(LogLayout *layout);

/* Makes the column of sources wide enough for this job's first runs. */
void log_layout_fit(LogLayout *layout, const char *job);

/* The line with its newline. It lasts until the next call. */
const GString *log_layout_line(LogLayout *layout, const RotaLogLine *line, RotaInstant now);
