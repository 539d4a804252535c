/* Writes lines to a descriptor from a thread of its own, so that a stalled reader stalls no job. */

#pragma once

#include <glib.h>
#include <stdbool.h>

/* Any thread may use it. */
typedef struct LogSink LogSink;

/* The caller owns it. Freeing it flushes it. */
LogSink *log_sink_new(int fd);
void log_sink_free(LogSink *sink);

/* Whether another line should be written. Bulk lines run out of room first. */
bool log_sink_has_room(LogSink *sink, bool is_bulk);

void log_sink_write(LogSink *sink, const GString *line);

/* Gives the earlier lines a moment to be written, then writes this one itself. It is
 * async-signal-safe. */
void log_sink_write_last(LogSink *sink, const GString *line);

/* Waits until all is written. False if the reader has stopped reading. */
bool log_sink_flush(LogSink *sink);
