/* Makes the GErrors that the bundled plugins fail with. */

#include "failure.h"

#include <errno.h>

void set_failure(GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_propagate_error(error,
                      g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_FAILED, format, arguments));
    va_end(arguments);
}

void set_system_failure(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, G_FILE_ERROR, (int)g_file_error_from_errno(cause), "%s: %s", what,
                g_strerror(cause));
}

bool is_shortage(const GError *error)
{
    return g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_MFILE) ||
           g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NFILE) ||
           g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOMEM);
}

RotaStep end_run(RotaRun *run, const GError *error)
{
    return error ? rota_fail(run, "%s", error->message) : rota_done(run);
}
