#include <inttypes.h>
#include <rota/plugin.h>

typedef struct {
    int64_t next, sum;
} Count;

static RotaStep count(RotaRun *run)
{
    Count *c = rota_run_state(run); /* zeroed, private to this run */
    int64_t limit = rota_option_int(run, "limit");

    while (c->next < limit) {
        c->sum += c->next++;
        if (rota_should_yield(run))
            return rota_yield(run, count); /* the continuation */
    }
    rota_log(run, ROTA_LOG_INFO, "the sum is %" PRId64, c->sum);
    return rota_done(run);
}

static const RotaOption options[] = {
    { .name = "limit", .type = ROTA_OPTION_INT, .fallback = "1000", .help = "How far to count" },
    { 0 },
};

ROTA_PLUGIN(.name = "count", .summary = "Adds up numbers", .options = options,
            .state_size = sizeof(Count), .start = count);
