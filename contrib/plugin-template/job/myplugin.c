/* myplugin: a rota plugin. It adds up numbers; put your own work in its place.
 * `man rota-plugin` lists all that a step may call. */

#include <inttypes.h>
#include <rota/plugin.h>
#include <stdio.h>

/* What must survive from one step to the next. Each run gets its own, zeroed. */
typedef struct {
    int64_t next, sum;
} State;

/* A step works until rota wants the processor back, then names the step to go on with. */
static RotaStep work(RotaRun *run)
{
    State *state = rota_run_state(run);
    int64_t limit = rota_option_int(run, "limit");

    while (state->next < limit) {
        state->sum += ++state->next;
        if (rota_should_yield(run)) {
            rota_progress(run, state->next, limit);
            return rota_yield(run, work);
        }
    }

    /* A result is for the jobs that follow, and is what `rota test` compares. */
    char sum[32];
    snprintf(sum, sizeof sum, "%" PRId64, state->sum);
    rota_result(run, "sum", sum);
    rota_log(run, ROTA_LOG_INFO, "the sum is %s", sum);
    return rota_done(run);
}

/* rota checks these when it reads the YAML file, so a mistake shows before any job starts. */
static const RotaOption options[] = {
    { .name = "limit",
      .type = ROTA_OPTION_INT,
      .fallback = "1000",
      .help = "The last number",
      .min = "1",
      .max = "4000000000" },
    { 0 },
};

ROTA_PLUGIN(.name = "myplugin", .summary = "Adds up numbers", .options = options,
            .state_size = sizeof(State), .start = work);
