/* Writes lines to a descriptor from a thread of its own, so that a stalled reader stalls no job. */

#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct LogSink LogSink;

/* The caller owns it. */
LogSink *log_sink_new(int fd);

/* Waits for the rest to be written, but not for a reader that has stopped reading. */
void log_sink_free(LogSink *sink);

/* From any thread. False if there is no room for the line. Bulk lines run out of room first. */
bool log_sink_write(LogSink *sink, const GString *line, bool is_bulk);
