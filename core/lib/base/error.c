/* rota's error domain. */

#include "lib/base/error.h"

GQuark rota_error_quark(void)
{
    return g_quark_from_static_string("rota-error-quark");
}
