/* A schedule of evenly spaced slots, which goes wrong in the way that it is told to. */

#include <rota/plugin.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static bool has_fault(RotaRun *run, const char *fault)
{
    return strcmp(rota_option_string(run, "fault"), fault) == 0;
}

static int64_t next(RotaRun *run, int64_t after)
{
    RotaDuration period = rota_option_duration(run, "period");

    if (has_fault(run, "crash"))
        raise(SIGKILL);
    while (has_fault(run, "hang"))
        pause();
    if (has_fault(run, "fail"))
        rota_fail(run, "no slots in %s", rota_run_info(run, "timezone"));
    if (has_fault(run, "creep"))
        return after + 1;
    if (has_fault(run, "stand") || (has_fault(run, "repeat") && after % period == 0))
        return after;
    return (after / period + 1) * period;
}

static const RotaOption options[] = {
    { .name = "period", .type = ROTA_OPTION_DURATION, .fallback = "200ms" },
    { .name = "fault", .fallback = "none" },
    { .name = "key", .secret = true },
    { 0 },
};

ROTA_PLUGIN(.name = "ticker", .options = options, .next = next);
