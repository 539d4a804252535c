/* Tallies the runs that end. */

#include "cli/summary.h"

#include "lib/base/quantity.h"

typedef struct {
    int64_t runs, ok, failed, stopped, not_run;
    RotaDuration total_time;
    RotaDuration worst_delay; /* from a slot to its start; negative if no slot ran */
} Tally;

struct Summary {
    RotaEvents *events;
    GHashTable *tallies; /* by the job's name */
};

static void count_run(Tally *tally, const RotaRecord *run)
{
    tally->runs++;
    tally->total_time += run->finished - run->started;
    if (run->cause == ROTA_CAUSE_SCHEDULE)
        tally->worst_delay = MAX(tally->worst_delay, run->started - run->due);

    if (run->status == ROTA_STATUS_OK)
        tally->ok++;
    else if (run->status == ROTA_STATUS_FAILED || run->status == ROTA_STATUS_TIMEOUT)
        tally->failed++;
    else
        tally->stopped++;
}

static void on_event(const RotaEvent *event, gpointer data)
{
    Summary *summary = data;

    if (event->kind != ROTA_EVENT_ENDED)
        return;

    Tally *tally = g_hash_table_lookup(summary->tallies, event->run->job);
    if (!tally) {
        tally = g_new0(Tally, 1);
        tally->worst_delay = -1;
        g_hash_table_insert(summary->tallies, g_strdup(event->run->job), tally);
    }
    if (event->run->started == ROTA_NEVER)
        tally->not_run += event->added;
    else
        count_run(tally, event->run);
}

Summary *summary_new(RotaEvents *events)
{
    Summary *summary = g_new(Summary, 1);

    summary->events = events;
    summary->tallies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    rota_events_listen(events, on_event, summary);
    return summary;
}

void summary_free(Summary *summary)
{
    rota_events_unlisten(summary->events, on_event, summary);
    g_hash_table_unref(summary->tallies);
    g_free(summary);
}

static RotaDurationText duration_if_any(RotaDuration duration)
{
    return duration < 0 ? (RotaDurationText){ "-" } : rota_duration_format_rough(duration);
}

Table *summary_table(const Summary *summary, const Config *config)
{
    static const Tally none = { .worst_delay = -1 };
    Table *table = table_new("JOB", "RUNS", "OK", "FAILED", "STOPPED", "NOT RUN", "MEAN TIME",
                             "WORST DELAY", NULL);

    for (size_t i = 0; i < config->job_count; i++) {
        const Tally *found = g_hash_table_lookup(summary->tallies, config->jobs[i].name);
        const Tally *tally = found ? found : &none;

        table_add_row(table, config->jobs[i].name, number_cell(tally->runs).text,
                      number_cell(tally->ok).text, number_cell(tally->failed).text,
                      number_cell(tally->stopped).text, number_cell(tally->not_run).text,
                      duration_if_any(tally->runs ? tally->total_time / tally->runs : -1).text,
                      duration_if_any(tally->worst_delay).text, NULL);
    }
    return table;
}
