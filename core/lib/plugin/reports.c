/* Passes what a step has to tell on to the run's host. A .check has no host, and is not heard. */

#include <string.h>
#include <unistd.h>

#include "lib/plugin/run-private.h"

static void tell_host(const RotaRun *run, RotaMessage message)
{
    if (run->host)
        run->host->send(run->host_data, &message);
}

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
    tell_host(run, (RotaMessage){ ROTA_MESSAGE_LOG, .level = MIN(level, ROTA_LOG_ERROR),
                                  .bytes = message, .size = strlen(message) });
}

void rota_output(RotaRun *run, const void *data, size_t size)
{
    if (size && !data) {
        run_misuse(run, "gave rota_output() a size, but no bytes");
        return;
    }
    for (size_t done = 0; done < size; done += ROTA_LARGEST_OUTPUT)
        tell_host(run, (RotaMessage){ ROTA_MESSAGE_OUTPUT, .stream = STDOUT_FILENO,
                                      .bytes = (const char *)data + done,
                                      .size = MIN(size - done, ROTA_LARGEST_OUTPUT) });
}

void rota_progress(RotaRun *run, int64_t done, int64_t total)
{
    tell_host(run,
              (RotaMessage){ ROTA_MESSAGE_PROGRESS, .done = MAX(done, 0), .total = MAX(total, 0) });
}
