/* A plugin that keeps busy until a file appears, or for a time, in one of three manners. */

#include <rota/plugin.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static RotaDuration clock_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * ROTA_SECOND + now.tv_nsec;
}

static bool is_done(RotaRun *run)
{
    const RotaDuration *began = rota_run_state(run);

    return access(rota_option_path(run, "until"), F_OK) == 0 ||
           clock_time() - *began >= rota_option_duration(run, "for");
}

static RotaStep work(RotaRun *run)
{
    const char *manner = rota_option_string(run, "manner");

    while (!is_done(run)) {
        if (strcmp(manner, "sleep") == 0)
            return rota_sleep(run, 10 * ROTA_MILLISECOND, work);
        if (strcmp(manner, "hold") == 0)
            usleep(1000);
        else if (rota_should_yield(run))
            return rota_yield(run, work);
    }
    return rota_done(run);
}

static RotaStep start(RotaRun *run)
{
    *(RotaDuration *)rota_run_state(run) = clock_time();
    rota_log(run, ROTA_LOG_INFO, "getting busy");
    rota_progress(run, 40, 100);
    return work(run);
}

static const RotaOption options[] = {
    { .name = "manner", .required = true, .help = "yield, sleep, or hold the loop" },
    { .name = "until", .type = ROTA_OPTION_PATH, .fallback = "enough" },
    { .name = "for", .type = ROTA_OPTION_DURATION, .fallback = "2m" },
    { 0 },
};

ROTA_PLUGIN(.name = "busy", .options = options, .state_size = sizeof(RotaDuration), .start = start);
