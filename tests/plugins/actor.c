/* A plugin that acts out a run by the scheduler's clock alone, so that the clock may be virtual. */

#include <rota/plugin.h>
#include <stdlib.h>
#include <unistd.h>

static RotaStep end(RotaRun *run)
{
    int64_t attempt = strtoll(rota_run_info(run, "attempt"), NULL, 10);

    if (attempt > rota_option_int(run, "fails") && access(rota_option_path(run, "fails-if"), F_OK))
        return rota_done(run);
    rota_output(run, "last words", 10);
    return rota_fail(run, "as rehearsed");
}

/* Whoever hears this message moves the clock. */
static RotaStep compute(RotaRun *run)
{
    do
        rota_log(run, ROTA_LOG_DEBUG, "computing");
    while (!rota_should_yield(run));
    return rota_yield(run, compute);
}

static RotaStep start(RotaRun *run)
{
    rota_log(run, ROTA_LOG_DEBUG, "first step");
    if (rota_option_bool(run, "sets-result"))
        rota_result(run, "run", rota_run_info(run, "run"));
    if (rota_option_bool(run, "saves"))
        rota_checkpoint_save(run, "half", 4);
    if (rota_option_bool(run, "computes"))
        return compute(run);
    if (rota_option_duration(run, "takes") == 0)
        return end(run);
    return rota_sleep(run, rota_option_duration(run, "takes"), end);
}

static RotaStep stop(RotaRun *run)
{
    return rota_sleep(run, rota_option_duration(run, "stop-takes"), rota_done);
}

static const RotaOption options[] = {
    { .name = "takes", .type = ROTA_OPTION_DURATION },
    { .name = "stop-takes", .type = ROTA_OPTION_DURATION },
    { .name = "computes", .type = ROTA_OPTION_BOOL, .help = "Compute without end" },
    { .name = "saves", .type = ROTA_OPTION_BOOL, .help = "Save a checkpoint" },
    { .name = "sets-result", .type = ROTA_OPTION_BOOL, .help = "Set the result \"run\" to its id" },
    { .name = "fails", .type = ROTA_OPTION_INT, .help = "Fail in the first so many attempts" },
    { .name = "fails-if", .type = ROTA_OPTION_PATH, .fallback = "broken", .help = "If it exists" },
    { 0 },
};

ROTA_PLUGIN(.name = "actor", .options = options, .start = start, .stop = stop);
