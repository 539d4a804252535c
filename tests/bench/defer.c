/* A plugin that saves eight bytes, and then defers itself for three days or is done. */

#include <rota/plugin.h>

static RotaStep start(RotaRun *run)
{
    int64_t position = 1;

    rota_checkpoint_save(run, &position, sizeof position);
    return rota_option_bool(run, "defers") ? rota_defer(run, 3 * ROTA_DAY) : rota_done(run);
}

static const RotaOption options[] = { { .name = "defers", .type = ROTA_OPTION_BOOL }, { 0 } };

ROTA_PLUGIN(.name = "defer", .options = options, .start = start);
