/* A plugin that saves one more than its checkpoint, then waits for a file to say how it ends. */

#include <rota/plugin.h>
#include <stdio.h>
#include <unistd.h>

static RotaStep await_order(RotaRun *run)
{
    char order[1000];

    snprintf(order, sizeof order, "%s/succeed", rota_run_info(run, "dir"));
    if (unlink(order) == 0)
        return rota_done(run);
    snprintf(order, sizeof order, "%s/fail", rota_run_info(run, "dir"));
    if (unlink(order) == 0)
        return rota_fail(run, "as ordered");
    return rota_sleep(run, 10 * ROTA_MILLISECOND, await_order);
}

static RotaStep start(RotaRun *run)
{
    const unsigned char *saved = rota_checkpoint_load(run, NULL);
    unsigned char next = (unsigned char)(saved ? *saved + 1 : 1);

    if (!saved)
        rota_result(run, "began", "yes");
    rota_checkpoint_save(run, &next, sizeof next);
    rota_log(run, ROTA_LOG_INFO, "reached %d", next);
    return await_order(run);
}

static const RotaOption options[] = {
    { .name = "text" },
    { .name = "password", .secret = true },
    { .name = "batch", .type = ROTA_OPTION_INT, .tuning = true },
    { 0 },
};

#ifdef CURSOR
ROTA_PLUGIN(.name = "cursor", .options = options, .start = start,
            .flags = ROTA_PLUGIN_KEEPS_CHECKPOINT);
#else
ROTA_PLUGIN(.name = "resume", .options = options, .start = start);
#endif
