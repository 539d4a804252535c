/* Prints the EDITION that it was built with, which it keeps in an inline function's static. */

#include <rota/plugin.h>

#ifndef EDITION
#define EDITION 0
#endif

inline int &edition()
{
    static int number = EDITION;
    return number;
}

static RotaStep start(RotaRun *run)
{
    rota_log(run, ROTA_LOG_INFO, "edition %d", edition());
    return rota_done(run);
}

ROTA_PLUGIN(.name = "statics", .start = start);
