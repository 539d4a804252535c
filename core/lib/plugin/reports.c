/* Passes what a step has to tell on to the run's host. A .check has no host, and is not heard. */

#include <string.h>
#include <unistd.h>

#include "lib/plugin/run-private.h"

void rota_log(RotaRun *run, RotaLogLevel level, const char *format, ...)
{
    if (!format) {
        run_misuse(run, "gave rota_log() a null format");
        return;
    }

    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = run_format(format, arguments);
    va_end(arguments);

    /* From the habit of printf(). */
    if (g_str_has_suffix(message, "\n"))
        message[strlen(message) - 1] = '\0';
    if (run->host)
        run->host->log(run->host_data, MIN(level, ROTA_LOG_ERROR), message);
}

void rota_output(RotaRun *run, const void *data, size_t size)
{
    if (size && !data) {
        run_misuse(run, "gave rota_output() a size, but no bytes");
        return;
    }
    for (size_t done = 0; run->host && done < size; done += ROTA_LARGEST_OUTPUT)
        run->host->output(run->host_data, STDOUT_FILENO, (const char *)data + done,
                          MIN(size - done, ROTA_LARGEST_OUTPUT));
}

void rota_progress(RotaRun *run, int64_t done, int64_t total)
{
    if (run->host)
        run->host->progress(run->host_data, MAX(done, 0), MAX(total, 0));
}
