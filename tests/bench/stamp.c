/* A plugin that notes when each run reaches it.
 *
 * It writes the job, the slot and the time, in nanoseconds since 1970, to the file that $STAMPS
 * names. The lines are buffered, so they are all there only when the daemon has exited. */

#include <inttypes.h>
#include <rota/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static FILE *stamps;

static const char *open_stamps(void)
{
    const char *path = getenv("STAMPS");

    stamps = path ? fopen(path, "ae") : NULL;
    return stamps ? NULL : "$STAMPS must name a file to write";
}

static RotaStep compute(RotaRun *run)
{
    while (!rota_should_yield(run))
        continue;
    return rota_yield(run, compute);
}

static RotaStep stamp(RotaRun *run)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    fprintf(stamps, "%s %s %" PRId64 "\n", rota_run_info(run, "job"), rota_run_info(run, "due"),
            now.tv_sec * ROTA_SECOND + now.tv_nsec);
    return rota_option_bool(run, "endless") ? compute(run) : rota_done(run);
}

static const RotaOption options[] = {
    { .name = "endless", .type = ROTA_OPTION_BOOL, .help = "Then compute until stopped" },
    { 0 },
};

ROTA_PLUGIN(.name = "stamp", .summary = "Notes when it runs", .options = options, .start = stamp,
            .load = open_stamps);
