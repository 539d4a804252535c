/* myplugin: a rota schedule. Its slots are evenly spaced; put your own rule in its place.
 * `man rota-plugin` lists all that it may call. */

#include <rota/plugin.h>

/* The first slot that is later than `after`, or INT64_MAX if there is none. Both are nanoseconds
 * since 1970. rota also asks about the past, so the same question must get the same answer. */
static int64_t next(RotaRun *run, int64_t after)
{
    RotaDuration period = rota_option_duration(run, "period");

    return (after / period + 1) * period;
}

/* rota checks these when it reads the YAML file, so a mistake shows before any job starts. */
static const RotaOption options[] = {
    { .name = "period",
      .type = ROTA_OPTION_DURATION,
      .fallback = "1h",
      .help = "The time between two slots",
      .min = "1s" },
    { 0 },
};

ROTA_PLUGIN(.name = "myplugin", .summary = "Evenly spaced slots", .options = options, .next = next);
