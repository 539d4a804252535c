/* Hands each line of the log to the one handler. */

#include "lib/base/log.h"

#include "lib/base/text.h"

static struct {
    RotaLogHandler func;
    gpointer data;
} current;

/* G_LOG_LEVEL_ERROR would abort, and a critical means a bug in the caller. */
static void pass_to_glib(const RotaLogLine *line)
{
    GLogLevelFlags level = line->level >= ROTA_LOG_WARNING ? G_LOG_LEVEL_WARNING : G_LOG_LEVEL_INFO;
    g_autofree char *message = rota_text_printable(line->message);

    g_log(G_LOG_DOMAIN, level, "%s%s%s", line->job ? line->job : "", line->job ? ": " : "",
          message);
}

void rota_log_set_handler(RotaLogHandler handler, gpointer data)
{
    current.func = handler;
    current.data = data;
}

void rota_log_line(const RotaLogLine *line)
{
    if (current.func)
        current.func(line, current.data);
    else
        pass_to_glib(line);
}

void rota_log_about(RotaLogLevel level, const char *job, int64_t run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    rota_log_line(&(RotaLogLine){ .level = level, .job = job, .run = run, .message = message });
}

const char *rota_log_level_name(RotaLogLevel level)
{
    static const char *const names[] = { "debug", "info", "warning", "error" };

    return names[MIN(level, ROTA_LOG_ERROR)];
}
