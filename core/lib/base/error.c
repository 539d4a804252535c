/* rota's error domain. */

#include "lib/base/error.h"

GQuark rota_error_quark(void)
{
    return g_quark_from_static_string("rota-error-quark");
}

void rota_error_set(GError **error, RotaError code, const char *format, ...)
{
    if (!error)
        return;

    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(ROTA_ERROR, (int)code, format, arguments));
    va_end(arguments);
}
