/* Counts the runs that end. */

#include "daemon/summary.h"

#include "lib/base/quantity.h"

typedef struct {
    int64_t runs, ok, failed, stopped, not_run;
    RotaDuration total_time;
    RotaDuration worst_delay; /* from when a slot was ready to its start; negative if no slot ran */
} RunCounts;

static void count_run(RunCounts *counts, const RotaRecord *run)
{
    counts->runs++;
    counts->total_time += run->finished - run->started;
    if (run->cause == ROTA_CAUSE_SCHEDULE)
        counts->worst_delay = MAX(counts->worst_delay, run->started - record_ready(run));

    if (record_is_done(run) || run->status == ROTA_STATUS_DEFERRED)
        counts->ok++;
    else if (run->status == ROTA_STATUS_FAILED || run->status == ROTA_STATUS_TIMEOUT)
        counts->failed++;
    else
        counts->stopped++;
}

void summary_count(const RotaEvent *event, gpointer by_job)
{
    if (event->kind != ROTA_EVENT_ENDED)
        return;

    RunCounts *counts = g_hash_table_lookup(by_job, event->run->job);
    if (!counts) {
        counts = g_new0(RunCounts, 1);
        counts->worst_delay = -1;
        g_hash_table_insert(by_job, g_strdup(event->run->job), counts);
    }
    if (event->run->started == ROTA_NEVER)
        counts->not_run += event->added;
    else
        count_run(counts, event->run);
}

static RotaDurationText duration_if_any(RotaDuration duration)
{
    return duration < 0 ? (RotaDurationText){ "-" } : rota_duration_format_rough(duration);
}

Table *summary_table(GHashTable *by_job, const Config *config)
{
    static const RunCounts none = { .worst_delay = -1 };
    Table *table = table_new("JOB", "RUNS", "OK", "FAILED", "STOPPED", "NOT RUN", "MEAN TIME",
                             "WORST DELAY", NULL);

    for (size_t i = 0; i < config->job_count; i++) {
        const RunCounts *found = g_hash_table_lookup(by_job, config->jobs[i].name);
        const RunCounts *counts = found ? found : &none;

        table_add_row(table, config->jobs[i].name, number_cell(counts->runs).text,
                      number_cell(counts->ok).text, number_cell(counts->failed).text,
                      number_cell(counts->stopped).text, number_cell(counts->not_run).text,
                      duration_if_any(counts->runs ? counts->total_time / counts->runs : -1).text,
                      duration_if_any(counts->worst_delay).text, NULL);
    }
    return table;
}
