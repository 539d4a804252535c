/* Tells some progress, waits for ./go, then prints the EDITION that it was built with. */

#include <rota/plugin.h>
#include <unistd.h>

#ifndef EDITION
#define EDITION 0
#endif

static RotaStep wait_for_go(RotaRun *run)
{
    rota_progress(run, 1, 4);
    if (access("go", F_OK) != 0)
        return rota_sleep(run, 10 * ROTA_MILLISECOND, wait_for_go);
    rota_log(run, ROTA_LOG_INFO, "edition %d", EDITION);
    return rota_done(run);
}

ROTA_PLUGIN(.name = "edition", .summary = "Prints which build it is", .start = wait_for_go);
