/* Prints the edition of its private library. With EDITION defined, this file is that library. */

#include <rota/plugin.h>

int library_edition(void);

#ifdef EDITION
int library_edition(void)
{
    return EDITION;
}
#else
static RotaStep start(RotaRun *run)
{
    rota_log(run, ROTA_LOG_INFO, "edition %d", library_edition());
    return rota_done(run);
}

ROTA_PLUGIN(.name = "linked", .start = start);
#endif
