/* The log: one place that every message passes through. Any thread may write to it. */

#pragma once

#include <rota/plugin.h>

#include "lib/base/time.h"

typedef struct {
    RotaLogLevel level;
    const char *job;     /* NULL if it is about no job */
    int64_t run;         /* 0 if it is about no run */
    bool is_output;      /* a line that the run printed, as opposed to a word about it */
    const char *message; /* any bytes: the handler makes them safe to show */
    const struct RotaRecord
        *record; /* on the lines that tell of a run's start and end; otherwise NULL */
} RotaLogLine;

typedef void (*RotaLogHandler)(const RotaLogLine *line, gpointer data);

/* Replaces the handler, while no other thread logs. NULL restores the first, which is g_log(). */
void rota_log_set_handler(RotaLogHandler handler, gpointer data);

void rota_log_line(const RotaLogLine *line);

void rota_log_about(RotaLogLevel level, const char *job, int64_t run, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* "debug", "info", "warning" or "error". */
const char *rota_log_level_name(RotaLogLevel level);
