/* Sets a result that is a number. */

#pragma once

#include <glib.h>
#include <inttypes.h>
#include <rota/plugin.h>

static inline void set_count(RotaRun *run, const char *name, int64_t count)
{
    g_autofree char *digits = g_strdup_printf("%" PRId64, count);

    rota_result(run, name, digits);
}
